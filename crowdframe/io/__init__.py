"""Reading and writing files.

A file is read in one direction, which ``pipeline`` spells out. ``files`` turns a path into bytes
and text. ``formats`` parses those into a ``RawTable`` or a JSON ``Document``. ``platforms`` (for
exports) or ``shaping`` (for plain tables) finds the workers, examples and labels. ``shaping`` then
gives each column its type and checks for likely mistakes.
"""

from crowdframe.io.arff import read_arff, write_arff
from crowdframe.io.dataset import read_dataset, write_dataset
from crowdframe.io.platforms.coco_writer import write_coco
from crowdframe.io.read import read_gold, read_labels, read_table
from crowdframe.io.write import write_gold, write_labels, write_table

__all__ = [
    "read_arff",
    "read_dataset",
    "read_gold",
    "read_labels",
    "read_table",
    "write_arff",
    "write_coco",
    "write_dataset",
    "write_gold",
    "write_labels",
    "write_table",
]
