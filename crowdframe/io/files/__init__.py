"""Paths, archives, character sets and atomic writes: bytes, with no knowledge of tables."""
