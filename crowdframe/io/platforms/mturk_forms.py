"""Undoing what MTurk's columns do to a form: one column per option, and one per item of a HIT."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from crowdframe.io.messages import option
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.answers import json_in
from crowdframe.io.platforms.questions import wanted_question
from crowdframe.io.platforms.rows import as_cell
from crowdframe.io.platforms.submissions import Submission, joined_id
from crowdframe.tables.columns import plain_name

Slots = dict[int, str]
"""The column of each position on the page."""


def join_options(submissions: Sequence[Submission]) -> None:
    """Join columns such as ``kind.keep`` and ``kind.toss``, each true or false, to one question."""
    is_flag: dict[str, bool] = {}
    for each in submissions:
        for name, answer in each.answers.items():
            is_flag[name] = is_flag.get(name, True) and all(
                str(item).lower() in ("true", "false") for item in answer
            )
    groups: dict[str, dict[str, str]] = {}
    for name in is_flag:
        question, _, choice = name.rpartition(".")
        groups.setdefault(question, {})[name] = choice
    alone: dict[str, dict[str, str]] = {}
    for question, choices in groups.items():
        if question and len(choices) > 1 and all(map(is_flag.get, choices)):
            _join(submissions, question, choices, keep=False)
        elif not question or len(choices) == 1:
            for name in filter(is_flag.get, choices):
                parts = re.fullmatch(r"(.+?)[_-]?(\d+)|(.+)[_-](.+)", question or name)
                stem, choice = (
                    filter(None, parts.groups()) if parts else ("choice", question or name)
                )
                alone.setdefault(stem, {})[name] = choice
    # Radio buttons may each have their own name, such as "stars_1.on". Only one is ever ticked.
    for stem, choices in alone.items():
        n_ticked = {len(_ticked(each, choices)) for each in submissions if not each.cause}
        least = 2 if all("." in name for name in choices) else 3
        if len(choices) >= least and max(n_ticked, default=0) == 1 and stem not in is_flag:
            _join(submissions, stem, choices, keep=True)


def _ticked(each: Submission, choices: Mapping[str, str]) -> list[Any]:
    ticks = {choice: each.answers.get(name) for name, choice in choices.items()}
    return [choice for choice, tick in ticks.items() if tick and str(tick[0]).lower() == "true"]


def _join(
    submissions: Sequence[Submission], question: str, choices: Mapping[str, str], *, keep: bool
) -> None:
    for each in submissions:
        if not each.answers.keys().isdisjoint(choices):
            each.answers[question] = _ticked(each, choices)
            if keep:
                each.on_request = {*each.on_request, *choices}
            else:
                each.answers = {k: v for k, v in each.answers.items() if k not in choices}


def split_slots(submissions: list[Submission], options: ReadOptions) -> list[Submission]:
    """Make ``kind_1``, ``kind_2`` one question, ``kind``, about each of a HIT's items."""
    names = dict.fromkeys(n for s in submissions for n in s.answers if n not in s.on_request)
    inputs = _numbered(dict.fromkeys(name for s in submissions for name in s.inputs or ()))
    questions = {stem: slots for stem, slots in _numbered(names).items() if stem not in names}
    wanted = re.sub(r"(?i)^Answer\.", "", wanted_question(options) or "")
    if not questions or wanted in names:
        return submissions
    items = {stem: _items(submissions, slots, inputs, options) for stem, slots in questions.items()}
    # Without inputs to match, Q1 and Q2 may as well be two questions about one item.
    stacked = {name for stem, ids in items.items() if ids for name in questions[stem].values()}
    unsure = {
        stem for stem, ids in items.items() if not ids and stacked >= {*questions[stem].values()}
    }
    split: list[Submission] = []
    for row, each in enumerate(submissions):
        for stem, slots in questions.items():
            for position, (slot, name) in enumerate(slots.items()):
                ids = items[stem]
                item = ids[row][position] if ids else (f"{each.example}/{slot}", None)
                if item and name in each.answers:  # The last HIT may have fewer items.
                    split.append(
                        replace(
                            each,
                            example=item[0],
                            answers={stem: each.answers[name]},
                            page=stem,
                            on_request=unsure,
                            inputs=item[1],
                        )
                    )
        each.on_request = {*each.on_request, *stacked}
        each.page = each.file, "HIT"
    return submissions + split


def _numbered(names: Iterable[str]) -> dict[str, Slots]:
    """Group the names that differ only in a number."""
    groups: dict[str, Slots] = {}
    for name in names:
        for number in re.finditer(r"\d{1,6}", name):
            before, after = name[: number.start()].rstrip("_-. "), name[number.end() :]
            stem = (before + after).strip("_-. ") or "answer"
            groups.setdefault(stem, {})[int(number[0])] = name
    return {stem: dict(sorted(slots.items())) for stem, slots in groups.items() if len(slots) > 1}


_Item = tuple[str, dict[str, Any]] | None


def _items(
    submissions: Sequence[Submission], slots: Slots, inputs: dict[str, Slots], options: ReadOptions
) -> list[list[_Item]] | None:
    """For each submission and slot, find the item's id and its inputs."""
    rows = [each.inputs or {} for each in submissions]
    fields: dict[str, list[list[Any]]] = {}
    for stem, columns in inputs.items():
        if columns.keys() >= slots.keys() or len(columns) == len(slots):
            names = (
                [columns[s] for s in slots] if columns.keys() >= slots.keys() else columns.values()
            )
            fields[stem] = [[row.get(name) for name in names] for row in rows]
    for name in rows[0]:
        lists = [_listed(row.get(name)) for row in rows]
        if max(map(len, lists)) == len(slots) and all(lists):
            fields[name] = [each + [None] * (len(slots) - len(each)) for each in lists]
    if not fields:
        return None
    cells = [
        [{name: values[row][i] for name, values in fields.items()} for i in range(len(slots))]
        for row in range(len(rows))
    ]
    keys = _id_fields([item for row in cells for item in row], options)
    if keys and options.kind != "preferences":
        _note_shared_inputs(submissions, inputs, fields, options)
    return [
        [
            (joined_id([item[k] for k in keys]) if keys else f"{each.example}/{slot}", item)
            if any(item[key] for key in keys or item)
            else None
            for slot, item in zip(slots, row, strict=True)
        ]
        for each, row in zip(submissions, cells, strict=True)
    ]


def _id_fields(items: Sequence[dict[str, Any]], options: ReadOptions) -> list[str]:
    """Choose the input that tells all items apart, or else all. None means HIT and slot."""
    names = list(items[0])
    if chosen := options.chosen.get("example"):
        return [n for n in names if plain_name(chosen) in (plain_name(n), plain_name(f"Input.{n}"))]
    n_items = len({tuple(item.values()) for item in items})
    keys = [name for name in names if len({item[name] for item in items}) == n_items]
    return (
        [name for name in keys if plain_name(name).endswith(("id", "ids"))][:1] or keys[:1] or names
    )


def _note_shared_inputs(
    submissions: Sequence[Submission],
    numbered: dict[str, Slots],
    fields: Mapping[str, list[list[Any]]],
    options: ReadOptions,
) -> None:
    """Note HITs that list the same items but differ in another input, such as a prompt."""
    own = {*fields, *(name for stem in fields for name in numbered.get(stem, {}).values())}
    contexts: dict[str, set[str]] = {}
    for row, each in enumerate(submissions):
        listed = repr([sorted(map(str, values[row])) for values in fields.values()])
        others = {k: v for k, v in (each.inputs or {}).items() if k not in own}
        contexts.setdefault(listed, set()).add(repr(others))
    if any(len(found) > 1 for found in contexts.values()) and "example" not in options.chosen:
        options.notes.append(
            "HITs with the same items differ in other inputs. To keep their answers apart, pass "
            f"{option('example', 'HITId')}."
        )


def _listed(cell: str | None) -> list[Any]:
    """Read an input that lists ids: as JSON, as Python prints a list, or joined without spaces."""
    if isinstance(items := json_in(cell or ""), list):
        return [as_cell(item.get("id", item) if isinstance(item, dict) else item) for item in items]
    if cell and cell[0] + cell[-1] == "[]":
        return [part.strip(" '\"") for part in cell[1:-1].split(",")]
    return re.split(r"[,;|]", cell) if cell and " " not in cell else []
