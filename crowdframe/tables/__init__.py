"""The rules for tables, and their encoding as arrays."""
