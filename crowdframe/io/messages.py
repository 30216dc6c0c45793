"""Wording the errors and warnings about files."""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from crowdframe._messages import listing
from crowdframe.errors import InputError


def option(name: str, value: str | bool | None = None) -> str:
    """Spell an option for a message, for both Python and the command line.

    >>> option("format", "wide"), option("fold_case", True), option("sheet")
    ('format="wide" (--format wide)', 'fold_case=True (--fold-case)', 'sheet= (--sheet)')
    """
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{flag})"
    if value is None:
        return f"{name}= (--{flag})"
    return f"{name}={json.dumps(value, ensure_ascii=False)} (--{flag} {shlex.quote(value)})"


def choose(kind: str, wanted: str | None, present: Sequence[str], name: str) -> str:
    """Pick a question, a sheet or a workflow: the one ``wanted``, or the only one."""
    if wanted is None and len(present) == 1:
        return present[0]
    if wanted is None:
        raise InputError(
            f"{name} holds several {kind}s: {listing(present, 40)}. Choose one with {option(kind)}."
        )
    fitting = [each for each in present if each.casefold() == wanted.casefold()]
    if wanted not in present and len(fitting) != 1:
        raise InputError(f"{name} has no {kind} {wanted!r}; it has {listing(present, 40)}.")
    return wanted if wanted in present else fitting[0]


@contextmanager
def as_input_error(problem: str, *errors: type[BaseException]) -> Iterator[None]:
    """Turn a library's failure on a user's file into an ``InputError``."""
    errors += (pl.exceptions.PolarsError, pl.exceptions.PanicException, UnicodeError)
    try:
        yield
    except InputError:
        raise
    except errors as error:
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"{problem}: {cause}") from error
