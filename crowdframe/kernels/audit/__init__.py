"""The inner loops of the worker audit."""
