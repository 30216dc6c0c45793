"""Kernels for spans and boxes."""
