"""Reading and writing files, a module a format."""
