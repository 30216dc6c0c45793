"""Lists and objects inside a cell, as JSON or as Python prints them."""

import ast
import re
import warnings
from contextlib import suppress
from typing import Any

from crowdframe.io.formats.json import parse_cell

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_NUMPY_LIST = re.compile(rf"\[(?:{_QUOTED.pattern})(?:\s++(?:{_QUOTED.pattern}))++\]")
_MAX_LITERAL_LENGTH = 1 << 20  # Python's parser needs far more memory than JSON's.


def structure_in(cell: str) -> list[Any] | dict[str, Any] | None:
    """Parse a cell that holds a list or an object, with numbers as text; None for any other cell.

    >>> [structure_in(cell) for cell in ('["a", 1]', "('a', 1)", "['a' 'b']", "[sic]", "a")]
    [['a', '1'], ['a', '1'], ['a', 'b'], None, None]
    """
    if cell[:1] + cell[-1:] not in ("[]", "{}", "()") and cell != "set()":
        return None
    with suppress(LookupError):
        return parse_cell(cell)
    if len(cell) > _MAX_LITERAL_LENGTH:
        return None
    if _NUMPY_LIST.fullmatch(cell):  # Without commas, Python would join the texts into one.
        cell = f"[{','.join(_QUOTED.findall(cell))}]"
    errors = ValueError, SyntaxError, TypeError, RecursionError, MemoryError
    with suppress(*errors), warnings.catch_warnings(action="ignore"):
        if isinstance(value := _like_json(ast.literal_eval(cell)), list | dict):
            return value
    return None


def _like_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _like_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set):
        items = sorted(value, key=str) if isinstance(value, set) else value
        return [_like_json(each) for each in items]
    return value if value is None or isinstance(value, str | bool) else str(value)
