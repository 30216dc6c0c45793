"""JSON whose keys or nesting hold the workers and the examples."""

from dataclasses import replace
from typing import Any

from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.io.formats.json import Document
from crowdframe.io.layouts import layout_of, missing_roles
from crowdframe.io.messages import option
from crowdframe.io.options import ReadOptions
from crowdframe.tables.columns import EXAMPLE_NAMES, GOLD_SYNONYMS, candidates, plain_name

_OUTER_ROLES = {"wide": ("example", "worker"), "survey": ("worker", "example")}


def unnested(document: Document, options: ReadOptions) -> Document | None:
    """Give one record per answer; None if the document is not nested by worker or example."""
    top = document.records[0]
    if not options.roles or not isinstance(top, dict) or not top:
        return None
    is_map = len(document.records) == 1 and not _names_columns(top)
    if is_map and (options.wants_gold or options.worker_from):
        rows = [(key, _record(value, example=key)) for key, value in top.items()]
    elif is_map and all(isinstance(value, dict) for value in top.values()):
        rows = _from_objects(top, document.file.name, options)
    elif options.is_sheet:
        return None
    elif is_map and all(map(_is_records, top.values())):
        rows = _from_keyed_lists(top, options)
    else:
        return _from_inner_records(document, options)
    if not rows:
        return None
    return replace(document, records=[r for _, r in rows], place=lambda i: f"under {rows[i][0]!r}")


def _names_columns(record: dict[str, Any]) -> bool:
    """Whether this is one record, or a table saved column by column."""
    is_named = candidates(list(record), "label", GOLD_SYNONYMS)
    return bool(is_named) or any(plain_name(key) in EXAMPLE_NAMES for key in record)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _record(value: Any, **ids: str) -> dict[str, Any]:
    has_label = isinstance(value, dict) and candidates(list(value), "label", GOLD_SYNONYMS)
    return value | ids if has_label else {**ids, "label": value}


def _from_objects(top: dict[str, Any], name: str, options: ReadOptions) -> list[tuple[str, Any]]:
    if not options.is_sheet:
        raise InputError(
            f"{name} is an object of objects, with the outer keys {listing(top, 3)}. If those are "
            f"workers, pass {option('format', 'survey')}; if they are examples, pass "
            f"{option('format', 'wide')} or, for the same, {option('format', 'peerannot')}."
        )
    outer, inner = _OUTER_ROLES[options.format or ""]
    wanted = set(options.workers or options.examples or ())
    if unknown := wanted.difference(*top.values()):
        raise InputError(f"{name} has no {inner} {listing(sorted(unknown))}.")
    return [
        (key, _record(value, **{outer: key, inner: other}))
        for key, answers in top.items()
        for other, value in answers.items()
        if value is not None and (not wanted or other in wanted)
    ]


def _missing(names: list[str], options: ReadOptions) -> list[str]:
    return missing_roles(layout_of(names, options), names, options)


def _from_keyed_lists(top: dict[str, Any], options: ReadOptions) -> list[tuple[str, Any]]:
    """In ``{"ann": [{"example": ..., "label": ...}]}``, the key is the id that records lack."""
    first: dict[str, Any] = next((records[0] for records in top.values() if records), {})
    missing = _missing(list(first), options)
    if missing not in (["worker"], ["example"]):
        return []
    return [(key, {missing[0]: key} | record) for key, each in top.items() for record in each]


def _from_inner_records(document: Document, options: ReadOptions) -> Document | None:
    """Read records such as ``{"id": 7, "answers": [{"worker": ..., "label": ...}]}``."""
    records = document.records
    if not all(isinstance(record, dict) for record in records):
        return None
    lists = {k: v for r in reversed(records[:200]) for k, v in r.items() if v and _is_records(v)}
    outer = [name for name in records[0] if name not in lists]
    if not {"worker", "example"}.intersection(_missing(outer, options)):
        return None
    for field, (first, *_) in lists.items():
        missing = _missing([*dict.fromkeys([*outer, *first])], options)
        has_own_id = missing in (["worker"], ["example"]) and "id" in outer and "id" not in first
        if missing and not has_own_id:
            continue
        if not all(_is_records(record.get(field) or []) for record in records):
            continue
        names = {"id": missing[0]} if missing else {}
        rows = [
            (index, {names.get(k, k): v for k, v in record.items() if k not in lists} | inner)
            for index, record in enumerate(records)
            for inner in record.get(field) or ()
        ]
        if n_bare := sum(not record.get(field) for record in records):
            options.notes.append(f"Left out {n_bare:,} of the records, which have no {field!r}.")
        places = [index for index, _ in rows]
        return Document(document.file, [r for _, r in rows], lambda i: document.place(places[i]))  # noqa: B023
    return None
