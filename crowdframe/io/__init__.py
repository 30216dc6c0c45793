"""Reading and writing files, a module a format."""

from crowdframe.io.reading import read_gold, read_labels, read_table
from crowdframe.io.writing import write_gold, write_labels, write_table

__all__ = ["read_gold", "read_labels", "read_table", "write_gold", "write_labels", "write_table"]
