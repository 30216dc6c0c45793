"""Auditing the workers."""
