"""WEKA's ARFF, and CEKA's ARFFX, which adds the examples' ids under ``@ID-MAP``."""
