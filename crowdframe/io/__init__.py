"""Reading and writing files, a module a format.

A reader finds a source's files (``sources``), parses each into a ``Sheet`` or a JSON ``Document``,
gives the columns their roles (``long``, ``wide`` or ``platforms``), types them (``values``) and
looks for slips (``slips``).
"""

from crowdframe.io.dataset import read_dataset, write_dataset
from crowdframe.io.formats.arff.reader import read_arff
from crowdframe.io.formats.arff.writer import write_arff
from crowdframe.io.read import read_gold, read_labels, read_table
from crowdframe.io.write import write_gold, write_labels, write_table

__all__ = [
    "read_arff",
    "read_dataset",
    "read_gold",
    "read_labels",
    "read_table",
    "write_arff",
    "write_dataset",
    "write_gold",
    "write_labels",
    "write_table",
]
