"""What the caller asked of a reader, and what the reader has to tell in return."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from crowdframe._checks import check_choice
from crowdframe._messages import listing, warn
from crowdframe.errors import InputError
from crowdframe.tables.columns import GOLD_SYNONYMS, Synonyms

PLATFORMS = (
    "mturk", "label_studio", "toloka", "prodigy", "doccano", "argilla", "zooniverse", "peerannot",
)  # fmt: skip
FORMATS = ("long", "wide", "ceka", *PLATFORMS)
_FILE_TYPES = ("csv", "tsv", "json", "jsonl", "parquet", "xlsx", "excel")
"""Accepted as formats, though the content tells them apart anyway."""


@dataclass(frozen=True)
class Request:
    """The options of one call. ``roles`` are the columns to find, ``chosen`` those named."""

    roles: Synonyms = field(default_factory=dict)
    chosen: Mapping[str, str] = field(default_factory=dict)
    format: str | None = None
    question: str | None = None
    workflow: str | None = None
    workers: Sequence[str] | None = None
    by: Sequence[str] = ()
    sheet: str | None = None
    header: bool | None = None
    encoding: str | None = None
    null_values: Sequence[str] = ()
    fold_case: bool = False
    notes: list[str] = field(default_factory=list)
    """Sentences for the call's one warning."""

    @property
    def wants_gold(self) -> bool:
        return self.roles is GOLD_SYNONYMS

    def for_roles(self, roles: Synonyms) -> "Request":
        """Ask for another table of the same call, which shares its notes."""
        return replace(self, roles=roles, chosen={})

    def tell(self, name: str) -> None:
        """Give the one warning, if there is anything to say."""
        notes = list(dict.fromkeys(self.notes))
        if len(notes) > 10:
            notes[10:] = [f"And {len(notes) - 10:,} more remarks."]
        if notes:
            warn(f"{name}: {' '.join(notes)}")


def checked_request(roles: Synonyms, chosen: dict[str, Any], **options: Any) -> Request:
    """Check the options of a call."""
    chosen = {role: _text(role, name) for role, name in chosen.items() if name is not None}
    options = {name: value for name, value in options.items() if value is not None}
    for name, value in options.items():
        if name in ("header", "fold_case"):
            check_choice(name, value, (True, False))
        elif name in ("workers", "by", "null_values"):
            many = isinstance(value, list | tuple | set | frozenset | pl.Series)
            options[name] = list(
                dict.fromkeys(_text(name, v) for v in (value if many else [value]))
            )
        else:
            options[name] = _text(name, value)
    if "format" in options:
        options["format"] = options["format"].lower().replace("-", "_")
        if options["format"] in _FILE_TYPES:
            del options["format"]
        else:
            check_choice("format", options["format"], FORMATS)
    request = Request(roles, chosen, **options)
    if request.format != "wide" and request.workers is not None:
        raise InputError(f"workers is for wide sheets. Pass {option('format', 'wide')} with it.")
    if request.format == "wide":
        if request.wants_gold:
            raise InputError("Gold is never wide. Name its column with label=.")
        if request.question or request.by or chosen.keys() - {"example"} or request.workers == []:
            raise InputError(
                f"A wide sheet takes {option('example')} and at least one of {option('workers')}, "
                "but no worker, label, question or by."
            )
    return request


def _text(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InputError(f"{name} must be text, not {value!r}.")
    return str(value)


def option(name: str, value: str | bool | None = None) -> str:
    """Spell an option for a message, for both Python and the command line.

    >>> option("format", "wide"), option("fold_case", True), option("sheet")
    ('format="wide" (--format wide)', 'fold_case=True (--fold-case)', 'sheet= (--sheet)')
    """
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{flag})"
    return f"{name}= (--{flag})" if value is None else f'{name}="{value}" (--{flag} {value})'


def counted(count: int, noun: str) -> str:
    """Put a number before a noun: ``1 row``, ``2 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
def blaming(problem: str, *errors: type[BaseException]) -> Iterator[None]:
    """Report what a library cannot do with a user's file as an ``InputError``."""
    errors += (pl.exceptions.PolarsError, pl.exceptions.PanicException, UnicodeError)
    try:
        yield
    except InputError:
        raise
    except errors as error:
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"{problem}: {cause}") from error
