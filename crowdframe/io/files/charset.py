"""Text in any usual encoding, as UTF-8."""

import codecs
import re
from dataclasses import replace

import numpy as np

from crowdframe.errors import InputError
from crowdframe.io.files.limits import Bytes
from crowdframe.io.files.sources import Part
from crowdframe.io.options import Request, option

_MARKS = {  # UTF-32's little-endian mark starts with UTF-16's, so it comes first.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_OTHER_FILES = {
    b"%PDF": "a PDF file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format": "an SQLite database",
    b"ARROW1": "an Arrow file",
    b"\x93NUMPY": "a NumPy file",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard",
    b"7z\xbc\xaf": "packed with 7-Zip",
    b"Rar!\x1a": "packed with RAR",
}
# Whole words of accented letters, or a sign inside a word: another code page read as Windows-1252.
_NOT_WESTERN = re.compile(rb"(?<![\x80-\xff])[\xc0-\xff][\xa1-\xff]{4,}|[a-z][\x83\x86-\x8f\x98]")


def as_utf8(part: Part, request: Request) -> Part:
    """Recode a text file. One that is UTF-8 already is neither copied nor rid of its mark."""
    start = part.data[:4096]
    for magic, kind in _OTHER_FILES.items():
        if start.startswith(magic):
            raise InputError(f"{part.name} is {kind}. Save its table as CSV or Parquet.")
    marked = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
    encoding = marked or request.encoding or _unmarked_utf16(start)
    if encoding is None:
        if len(re.findall(rb"[\0-\x08\x0e-\x19]", start)) > max(3, len(start) // 20) and (
            not _is_utf8(part.data) or not start.strip(b"\0")
        ):
            raise InputError(f"{part.name} is not text, nor a table in a known format.")
        if _is_utf8(part.data):
            return part
        encoding = _legacy_encoding(part, request)
    elif encoding == "utf-8" and _is_utf8(part.data):
        return part
    return replace(part, data=_decode(part, encoding).encode(), path=None)


def text_of(part: Part) -> str:
    """Decode the result of ``as_utf8``."""
    return str(part.data, "utf-8").lstrip("\ufeff")


def _is_utf8(data: Bytes) -> bool:
    if np.frombuffer(data, np.uint8).max(initial=0) < 128:
        return True
    decoder, step = codecs.getincrementaldecoder("utf-8")(), 1 << 18
    try:
        for start in range(0, len(data), step):
            decoder.decode(data[start : start + step], start + step >= len(data))
    except UnicodeDecodeError:
        return False
    return True


def _unmarked_utf16(start: bytes) -> str | None:
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) // 6, 10 * min(even, odd)) and (
        b"\0\n" in start or b"\n\0" in start or b"\n" not in start
    ):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _legacy_encoding(part: Part, request: Request) -> str:
    text = str(part.data, "utf-8", "replace")
    n_broken = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) >= 2 * n_broken:
        return "utf-8"  # Mostly UTF-8, so damaged or mixed: decoding will name the line.
    if odd := _NOT_WESTERN.search(re.sub(rb"(?m)^%.*", b"", part.data)):
        request.notes.append(
            f"Read as Windows-1252, which gives odd text such as "
            f"{odd.group()[:20].decode('cp1252', 'replace')!r}; if that is wrong, pass "
            f"{option('encoding')}."
        )
    return "cp1252"


def _decode(part: Part, encoding: str) -> str:
    try:
        return str(part.data, encoding)
    except LookupError:
        raise InputError(
            f"There is no text encoding {encoding!r}. Try one such as 'cp1251' or 'shift_jis'."
        ) from None
    except UnicodeDecodeError as error:
        line = str(part.data[: error.start], encoding, "replace").count("\n") + 1
        raise InputError(
            f"{part.name}, line {line}, is not valid {encoding}: the file is cut short, mixes "
            f"encodings or has another. Save it as UTF-8, or pass {option('encoding')}."
        ) from None
