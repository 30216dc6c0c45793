"""Texts: one text per answer, exactly as typed."""

import polars as pl

from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import PADDING, RawTable, as_text, empty_as_null
from crowdframe.io.options import ReadOptions


def parse(raw: RawTable, options: ReadOptions) -> RawTable:
    label = raw.frame["label"]
    if label.dtype == pl.List(pl.String):
        if (several := label.list.len() > 1).any():
            raise InputError(
                f"{raw.where(several.arg_true()[0])}, has several texts in a list. Join them, or "
                "give each its own record."
            )
        label = label.list.first()
    if not raw.is_typed:  # For this kind, the formats leave the spaces around cells.
        others = raw.frame.select(pl.exclude("label")).select(
            pl.col(pl.String).str.strip_chars(PADDING)
        )
        raw = raw.with_columns(*empty_as_null(others))
    return raw.with_columns(as_text(label))
