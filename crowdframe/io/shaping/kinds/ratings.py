"""Ratings: one number per answer."""

from crowdframe.io.formats.raw_table import RawTable
from crowdframe.io.options import ReadOptions
from crowdframe.io.shaping.kinds.numbers import numbers


def parse(raw: RawTable, options: ReadOptions) -> RawTable:
    return raw.with_columns(numbers(raw, "label", "rating"))
