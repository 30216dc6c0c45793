"""One quick pass over delimited text, to learn which of the slow steps it can be spared."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crowdframe.io.files.limits import Bytes

_CHUNK = 1 << 18  # Small enough to stay in the processor's cache through every test.
_QUOTE, _CR, _LF = b'"\r\n'
_ASCII_PADDING = b"\0\x1a"
_WIDE_PADDING = b"\xc2\xe2\xe3\xef"  # The first bytes, in UTF-8, of the padding beyond ASCII.


@dataclass
class Survey:
    n_separators: int = 0
    n_returns: int = 0
    n_quotes: int = 0
    has_lone_return: bool = False
    has_stray_quote: bool = False
    """A quote that is neither around a whole cell nor doubled within one."""
    may_be_padded: bool = False
    is_ascii: bool = True
    has_capitals: bool = False


def survey(data: Bytes, start: int, separator: str) -> Survey:
    """Look over the bytes from ``start``."""
    found = Survey()
    for offset in range(start, len(data), _CHUNK):
        # With a byte of its neighbours on each side; the ends of the file count as line ends.
        chunk = data[max(offset - 1, start) : offset + _CHUNK + 1]
        chunk = b"\n" + chunk if offset == start else chunk
        chunk = chunk + b"\n" if offset + _CHUNK >= len(data) else chunk
        _add_chunk(found, chunk, ord(separator))
    found.has_stray_quote |= found.n_quotes % 2 == 1
    return found


def _add_chunk(found: Survey, chunk: bytes, separator: int) -> None:
    codes = np.frombuffer(chunk, np.uint8)
    is_edge = codes == separator
    found.n_separators += int(np.count_nonzero(is_edge[1:-1]))
    is_ascii = bool(codes.max() < 128)
    found.is_ascii &= is_ascii
    found.has_capitals = found.has_capitals or bool((codes - np.uint8(ord("A"))).min() < 26)
    rare = _ASCII_PADDING if is_ascii else _ASCII_PADDING + _WIDE_PADDING
    found.may_be_padded |= any(byte in chunk for byte in rare)
    blanks = [blank for blank in b" \t" if blank != separator and blank in chunk]
    if not blanks and _QUOTE not in chunk and _CR not in chunk:
        return
    is_break = codes == _LF
    if _CR in chunk:
        is_return = codes == _CR
        found.n_returns += int(np.count_nonzero(is_return[1:-1]))
        found.has_lone_return |= bool((is_return[1:-1] > is_break[2:]).any())
        is_break |= is_return
    is_edge |= is_break
    if _QUOTE in chunk:
        is_quote = codes == _QUOTE
        is_edge |= is_quote
        _add_quotes(found, is_quote[1:-1], is_edge, is_break)
    for blank in blanks:
        found.may_be_padded |= bool(((codes[1:-1] == blank) & (is_edge[:-2] | is_edge[2:])).any())


def _add_quotes(
    found: Survey,
    is_quote: NDArray[np.bool_],
    is_edge: NDArray[np.bool_],
    is_break: NDArray[np.bool_],
) -> None:
    """Check what stands beside each quote, on masks of a bit a byte."""
    quotes = _bits(is_quote)
    inside = quotes.copy()  # To be the running parity of the quotes: 1 from each opening one on.
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << np.uint64(shift)
    counts = np.bitwise_count(quotes)
    before = np.cumsum(counts, dtype=np.int64) - counts + found.n_quotes
    inside ^= (-(before & 1)).view(np.uint64)
    opening, closing = quotes & inside, quotes & ~inside
    found.n_quotes += int(counts.sum())
    found.has_stray_quote |= bool(
        (opening & ~_bits(is_edge[:-2]) | closing & ~_bits(is_edge[2:])).any()
    )
    if (inside & _bits(is_break[1:-1])).any():  # Spreadsheet cells often end in a line break.
        found.may_be_padded = True


def _bits(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
    packed = np.packbits(flags, bitorder="little")
    return (np.pad(packed, (0, -len(packed) % 8)) if len(packed) % 8 else packed).view("<u8")
