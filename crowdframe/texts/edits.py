"""Edit distances and alignments of word sequences, by RapidFuzz.

RapidFuzz is fastest on strings, so each word is written as one character.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from crowdframe._checks import import_extra
from crowdframe._threads import thread_count
from crowdframe._typing import Array
from crowdframe.texts.tokens import cut

MAX_DISTINCT_WORDS = 0x110000
"""The number of Unicode code points."""


def _rapidfuzz() -> Any:
    return import_extra("rapidfuzz", "texts", "Comparing texts")


def as_strings(codes: Array, offsets: Array) -> Array:
    """Write each run of ``uint32`` codes as a string; return an array of objects."""
    strings = np.empty(len(offsets) - 1, object)
    strings[:] = cut(codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass"), offsets)
    return strings


def distances(first: Array | Sequence[str], second: Array | Sequence[str]) -> Array:
    """The edit distance of each pair of strings."""
    library, threads = _rapidfuzz(), thread_count() if len(first) > 10_000 else 1
    scorer = library.distance.Levenshtein.distance
    found = library.process.cpdist(list(first), list(second), scorer=scorer, workers=threads)
    return found.astype(np.int64).ravel()


def insertions_and_deletions(sources: Array, targets: Array, starts: Array) -> tuple[Array, Array]:
    """Align each target with its source; return the targets' extra words and missing words.

    Both are positions in the targets, counted from ``starts``. A missing word has the position of
    the word that follows it.
    """
    editops = _rapidfuzz().distance.Levenshtein.editops
    scripts = [editops(*pair).as_list() for pair in zip(sources, targets, strict=True)]
    steps = list(chain.from_iterable(scripts))
    places = np.array([step[2] for step in steps], np.int64)
    places += np.repeat(starts, list(map(len, scripts))) if scripts else 0
    kinds = np.frombuffer("".join([step[0][0] for step in steps]).encode(), np.uint8)
    return places[kinds == ord("i")], places[kinds == ord("d")]
