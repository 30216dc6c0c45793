"""The inner loops of the inference methods."""
