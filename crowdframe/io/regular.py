"""The fast way through delimited text: Polars parses, and a count of the bytes vouches for it.

Polars fills up short rows, reads ``007`` as 7 and has its own ideas about stray quotes, all in
silence. A file in which any of that may have happened is left to the slow reader.
"""

import string
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from crowdframe.io.limits import Bytes
from crowdframe.io.records import BLANKS, Dialect
from crowdframe.io.sources import Part
from crowdframe.io.values import written_length

_CHUNK = 1 << 18  # Small enough to stay in the processor's cache through every test.
_QUOTE, _CR, _LF = b'"\r\n'
_RARE_PADDING = b"\0\x1a\xc2\xe2\xe3\xef"  # For those beyond ASCII, their first bytes in UTF-8.


@dataclass
class Survey:
    """What one pass over a file's rows shows."""

    n_separators: int = 0
    n_returns: int = 0
    n_quotes: int = 0
    is_regular: bool = True
    """No lone carriage return, and quotes only around whole cells."""
    may_be_padded: bool = False
    is_ascii: bool = True
    capitals: set[int] = field(default_factory=set)

    def has_one_spelling(self, data: Bytes, start: int) -> bool:
        """Whether no letter occurs in both cases, and there are no accents or padding."""
        return (
            self.is_ascii
            and not self.may_be_padded
            and all(data.find(bytes([capital + 32]), start) < 0 for capital in self.capitals)
        )


def survey(data: Bytes, start: int, separator: str) -> Survey:
    found = Survey()
    for offset in range(start, len(data), _CHUNK):
        # With a byte of its neighbours on each side; the ends of the file count as line ends.
        chunk = data[max(offset - 1, start) : offset + _CHUNK + 1]
        chunk = b"\n" + chunk if offset == start else chunk
        chunk = chunk + b"\n" if offset + _CHUNK >= len(data) else chunk
        _survey_chunk(found, chunk, ord(separator))
    found.is_regular &= found.n_quotes % 2 == 0
    return found


def _survey_chunk(found: Survey, chunk: bytes, separator: int) -> None:
    padded = np.frombuffer(chunk, np.uint8)
    own = padded[1:-1]
    found.n_separators += int(np.count_nonzero(own == separator))
    found.is_ascii = found.is_ascii and chunk.isascii()
    if (own - np.uint8(ord("A"))).min() < 26:
        found.capitals.update(c for c in string.ascii_uppercase.encode() if c in chunk)
    if _CR in chunk:
        returns = own == _CR
        found.n_returns += int(np.count_nonzero(returns))
        found.is_regular &= not (returns & (padded[2:] != _LF)).any()
    blanks = [blank for blank in b" \t" if blank != separator and blank in chunk]
    found.may_be_padded |= any(
        byte in chunk for byte in _RARE_PADDING[: 2 if found.is_ascii else 6]
    )
    if not blanks and _QUOTE not in chunk:
        return
    is_edge = (padded == separator) | (padded == _LF) | (padded == _CR) | (padded == _QUOTE)
    for blank in blanks:
        found.may_be_padded |= bool(((own == blank) & (is_edge[:-2] | is_edge[2:])).any())
    quotes = np.flatnonzero(own == _QUOTE)
    opening, closing = quotes[found.n_quotes % 2 :: 2], quotes[1 - found.n_quotes % 2 :: 2]
    found.is_regular &= bool(is_edge[opening].all() and is_edge[2:][closing].all())
    found.n_quotes += len(quotes)


def read_regular(
    part: Part, start: int, dialect: Dialect, integers: Sequence[bool], found: Survey
) -> pl.DataFrame | None:
    """Parse the rows from byte ``start``, or give None. ``integers`` is a guess for each column."""
    if not found.is_regular and (dialect.has_quotes or found.n_returns):
        return None
    if dialect.separator == BLANKS and part.data.find(b"\t", start) >= 0:
        return None
    if b"\r" in part.data[:start].replace(b"\r\n", b""):
        return None
    frame = None
    if any(integers) and not found.n_quotes and not found.may_be_padded:
        frame = _parse(part, start, dialect, integers)
    if frame is None or not _accounts_for_every_byte(frame, part.data, start, found):
        frame = _parse(part, start, dialect, [False] * len(integers))
    if frame is None or not _has_whole_rows(frame, dialect, found):
        return None
    return frame


def _parse(
    part: Part, start: int, dialect: Dialect, integers: Sequence[bool]
) -> pl.DataFrame | None:
    from_disk = part.path is not None and not isinstance(part.data, bytes)
    try:
        return pl.read_csv(
            part.path if part.path and from_disk else part.data[:],
            has_header=False,
            separator=dialect.separator,
            quote_char='"' if dialect.has_quotes else None,
            skip_lines=part.data[:start].count(b"\n"),
            schema={str(i): pl.Int64 if whole else pl.String for i, whole in enumerate(integers)},
            glob=False,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None


def _accounts_for_every_byte(frame: pl.DataFrame, data: Bytes, start: int, found: Survey) -> bool:
    """Any other way to write an integer is longer than its own, so it leaves bytes over."""
    n_line_ends = frame.height - (data[-1:] != b"\n")
    in_cells = len(data) - start - found.n_separators - found.n_returns - n_line_ends
    return in_cells == sum(written_length(column) for column in frame)


def _has_whole_rows(frame: pl.DataFrame, dialect: Dialect, found: Survey) -> bool:
    if not any(column.has_nulls() for column in frame):
        return True
    is_filled = pl.any_horizontal(pl.all().is_not_null())
    has_gap = pl.any_horizontal(pl.all().is_null())
    if dialect.separator == BLANKS:
        return not frame.select((is_filled & has_gap).any()).item()
    if not frame.select((is_filled & pl.nth(-1).is_null()).any()).item():
        return True
    quoted = sum(
        int(column.str.count_matches(dialect.separator, literal=True).sum())
        for column in frame
        if found.n_quotes and column.dtype == pl.String
    )
    return found.n_separators - quoted == frame.height * (frame.width - 1)
