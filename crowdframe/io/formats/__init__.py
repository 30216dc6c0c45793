"""One module per file format: bytes to raw tables, and back."""
