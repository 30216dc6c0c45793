"""Turning ids into codes, and grouping responses by example."""
