"""CEKA's response and gold files, which have no header and no way to quote."""

import polars as pl

from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import PADDING
from crowdframe.tables.columns import GOLD_SYNONYMS, LABELS_SYNONYMS

CEKA_ROLES = {".response.txt": LABELS_SYNONYMS, ".gold.txt": GOLD_SYNONYMS}


def check_plain(column: pl.Series, name: str) -> None:
    """Raise unless each value can stand on a line without quotes."""
    if column.dtype.is_integer():
        return
    text = column.cast(pl.String)
    problems = {
        "holds a tab": r"\t",
        "holds a line break": r"[\r\n]",
        "is empty": "^$",
        "starts or ends with a space": f"^[{PADDING}]|[{PADDING}]$",
    }
    if text.str.contains("|".join(problems.values())).any():
        for problem, pattern in problems.items():
            if len(bad := text.filter(text.str.contains(pattern))):
                raise InputError(
                    f"{name} cannot be written: the {column.name} {listing([bad[0]])} {problem}, "
                    f"which CEKA's format cannot hold. Change it, or write CSV or Parquet."
                )
