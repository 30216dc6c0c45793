"""From the cells of a table to the values of each kind of answer, with errors that name the row.

A table comes here with its roles named, from a plain file or from a platform.
"""

from collections.abc import Callable

from crowdframe.io.formats.raw_table import RawTable
from crowdframe.io.options import ReadOptions
from crowdframe.io.shaping.kinds import classes, objects, preferences, ratings, tags, texts

_Step = Callable[[RawTable, ReadOptions], RawTable]

# Each file has its own layout and its own way to write numbers.
_PER_FILE: dict[str, _Step] = {
    "classes": classes.parse,
    "ratings": ratings.parse,
    "preferences": preferences.parse,
    "spans": objects.parse,
    "boxes": objects.parse,
    "texts": texts.parse,
}
# These judge by all the labels, and an answer's ticks may lie in several files.
_JOINED: dict[str, _Step] = {"classes": classes.refuse_structures, "tags": tags.parse}


def parse_file(raw: RawTable, options: ReadOptions) -> RawTable:
    """Take the kind's step for one file."""
    return _PER_FILE[options.kind](raw, options) if options.kind in _PER_FILE else raw


def parse_joined(raw: RawTable, options: ReadOptions) -> RawTable:
    """Take the kind's step for all files together."""
    return _JOINED[options.kind](raw, options) if options.kind in _JOINED else raw
