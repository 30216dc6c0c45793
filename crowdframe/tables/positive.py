"""Which of two classes is the positive one."""

import polars as pl

from crowdframe._messages import listing
from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.tables.encoding import class_codes
from crowdframe.tables.ids import as_ids


def positive_code(classes: pl.Series, counts: Array, positive: object = None) -> int:
    """Find the positive class among one or two sorted ``classes`` that occur ``counts`` times.

    It defaults to 1 or True, and for other labels to the rarer class (the later one on a tie).
    """
    if positive is not None:
        code = int(class_codes(as_ids(pl.Series("positive", [positive]), "the call"), classes)[0])
        if code < 0:
            raise InputError(f"positive={positive!r} is not a class; they are {listing(classes)}.")
        return code
    for code, name in enumerate(classes.cast(pl.String)):
        if name.lower() in ("1", "true"):
            return code
    return 0 if len(classes) < 2 or counts[0] < counts[1] else 1
