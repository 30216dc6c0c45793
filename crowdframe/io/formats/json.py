"""JSON and JSON Lines. Numbers stay as they were typed."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdframe.errors import InputError
from crowdframe.io.files.charset import text_of
from crowdframe.io.files.limits import MAX_JSON_DEPTH, check_line_lengths
from crowdframe.io.files.sources import Part

_LINES_SUFFIXES = (".jsonl", ".ndjson")
# What may stand between records: commas, comment lines and the fence of a pasted code block.
_GAP = re.compile(r"(?:[\s,\ufeff\0\x1a\x1e]++|(?://|#|```)[^\r\n]*+)*+")
_START = re.compile(r'\{\s*["}]|\[\s*[\[{\]]')
_NO_MARKS = bytes(set(range(256)) - set(b'"[]{}'))
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if found[key] != value:
                raise ValueError(f"an object has the key {key!r} twice, with different values")
    return found


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_float=str,
    parse_int=str,
    parse_constant=lambda name: None if name == "NaN" else name,
    strict=False,
)


@dataclass(frozen=True)
class Document:
    """A JSON file's records: its lines, or the items of its one array."""

    part: Part
    records: list[Any]
    place: Callable[[int], str]

    def where(self, index: int) -> str:
        return f"{self.part.name}, {self.place(index)}"


def is_json(part: Part) -> bool:
    start = str(part.data[:4096], "utf-8", "ignore")
    first = _skip_gap(start, 0)
    if part.is_named(".json", *_LINES_SUFFIXES):
        return start[first : first + 1] in "{[" or "," not in start.partition("\n")[0]
    return not part.is_named(".response.txt", ".gold.txt") and bool(_START.match(start, first))


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def read_json(part: Part) -> Document:
    text = text_of(part)
    if part.is_named(*_LINES_SUFFIXES) and not text.startswith("["):
        check_line_lengths(part.data, part.name)
    _check_depth(text, part.name)
    try:
        values, starts = _values(text, part.name)
    except InputError:
        # Only now, as it is slow: commas before a closing bracket, which hand editing leaves.
        text = _TRAILING_COMMA.sub(lambda match: match[1] or " ", text)
        values, starts = _values(text, part.name)
    if len(values) == 1 and (items := _items(values[0])) is not None:
        return Document(part, items, lambda index: f"record {index + 1}")
    return Document(part, values, lambda index: f"line {_line(text, starts[index])}")


def parse_cell(cell: str) -> Any:
    """Parse the JSON inside a cell of an export; the export's reader names the line."""
    try:
        _check_depth(cell, "the cell")
        return _DECODER.decode(cell)
    except ValueError as error:
        problem = str(error).removesuffix(".")
        raise LookupError(f"the JSON {cell[:30]!r} is not valid ({problem})") from None


def _values(text: str, name: str) -> tuple[list[Any], list[int]]:
    values, starts = [], []
    position = _skip_gap(text, 0)
    while position < len(text):
        starts.append(position)
        try:
            value, position = _DECODER.raw_decode(text, position)
        except ValueError as error:
            is_own_line = (
                text.startswith("{", position) and text[position + 1 : position + 2].strip()
            )
            at = position if is_own_line else getattr(error, "pos", position)
            raise InputError(
                f"{name}, line {_line(text, at)}, is not valid JSON "
                f"({getattr(error, 'msg', error)}). Mend it, or export the file again."
            ) from None
        values.append(value)
        position = _skip_gap(text, position)
    return values, starts


def _line(text: str, position: int) -> int:
    return (text.count("\n", 0, position) or text.count("\r", 0, position)) + 1


def _check_depth(text: str, name: str) -> None:
    if text.count("[") + text.count("{") <= MAX_JSON_DEPTH:
        return
    unescaped = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NO_MARKS), np.uint8)
    brackets = marks[(marks != ord('"')) & ~np.logical_xor.accumulate(marks == ord('"'))]
    steps = np.where((brackets == ord("[")) | (brackets == ord("{")), np.int8(1), np.int8(-1))
    if np.cumsum(steps, dtype=np.int32).max(initial=0) > MAX_JSON_DEPTH:
        raise InputError(
            f"{name} nests JSON deeper than the limit of {MAX_JSON_DEPTH} levels, or leaves "
            "brackets open. Check that this is the right file."
        )


def _items(value: Any) -> list[Any] | None:
    """Find the records of a lone value: an array, or one wrapped as in ``{"data": [...]}``."""
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
            return [value["columns"], *value["data"]]
        wrapped = [value.get(key) for key in ("data", "records", "rows", "items", "results")]
        wrapped += value.values() if len(value) == 1 else ()
        for items in wrapped:
            if isinstance(items, list) and items and isinstance(items[0], dict):
                return items
    return None
