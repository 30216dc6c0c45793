"""Tables with one row per response or gold label: which column is which."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from crowdframe._messages import counted, listing
from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import RawTable, is_filled, with_nulls
from crowdframe.io.messages import choose, option
from crowdframe.io.options import ReadOptions
from crowdframe.tables.columns import (
    GOLD_NAMES,
    LAST_RESORTS,
    candidates,
    find_columns,
    plain_name,
    spelled_like,
)
from crowdframe.tables.ids import as_ids


def column_named(raw: RawTable, name: str, purpose: str) -> str:
    """Find the column that the caller named, in whatever case."""
    fitting = spelled_like(name, raw.frame.columns)
    if len(fitting) != 1:
        raise InputError(
            f"{raw.name} has {'several columns' if fitting else 'no column'} {name!r} to use as "
            f"{purpose}; it has {listing(raw.frame.columns, 40)}."
        )
    return fitting[0]


def long_table(raw: RawTable, options: ReadOptions) -> RawTable:
    """Name the roles' columns and put them first. Gold keeps no others but those of ``by``."""
    by = {column_named(raw, name, "by"): name for name in options.by}
    if clash := [name for name in by.values() if name in options.roles]:
        raise InputError(f"by cannot be {clash[0]!r}. Name another column, such as a question.")
    whole, (raw, question_column) = raw, _one_question(raw, options)
    taken = {*by, question_column}
    found = _find_roles(raw, [name for name in raw.frame.columns if name not in taken], options)
    for role, name in found.items():
        if name in whole.objects:
            raise InputError(
                f"{whole.where(whole.objects[name])}, has an object for its {role}. Give text or a "
                "number."
            )
    frame = raw.frame
    columns = [frame.get_column(name).alias(role) for role, name in found.items()]
    for column in frame:
        is_spare = column.name not in {*found, *found.values(), *raw.unnamed, *by.values()}
        if column.name in by or (is_spare and not options.wants_gold):
            columns.append(column.alias(by.get(column.name, column.name)))
    raw = replace(raw, frame=with_nulls(pl.DataFrame(columns), options.null_values))
    return _with_ids(raw, found, options)


def _one_question(raw: RawTable, options: ReadOptions) -> tuple[RawTable, str | None]:
    if options.question is None:
        return raw, None
    names = raw.frame.columns
    fitting = spelled_like("question", names) or spelled_like("question_id", names)
    if not fitting and options.wants_gold:
        return raw, None
    if not fitting:
        raise InputError(
            f"{raw.name} has no column 'question' to find {options.question!r} in; it has "
            f"{listing(names, 40)}. If each question has its column, pass {option('label')}."
        )
    questions = raw.frame.get_column(fitting[0]).cast(pl.String)
    present = questions.drop_nulls().unique().sort().to_list()
    wanted = choose("question", options.question, present, raw.name)
    return raw.keep(questions.eq_missing(wanted)), fitting[0]


def _find_roles(raw: RawTable, names: Sequence[str], options: ReadOptions) -> dict[str, str]:
    chosen = {role: column_named(raw, name, role) for role, name in options.chosen.items()}
    free = [name for name in names if name not in chosen.values()]
    fitting = {r: candidates(free, r, options.roles) for r in options.roles if r not in chosen}
    missing = [role for role, columns in fitting.items() if not columns]
    spare = [n for n in free if n not in raw.unnamed and not any(n in c for c in fitting.values())]
    if len(missing) == 1:
        vague = [name for name in spare if plain_name(name) in LAST_RESORTS[missing[0]]]
        is_gold_id = options.wants_gold and list(map(plain_name, vague)) == ["id"]
        if vague and (len(spare) == 1 or is_gold_id):
            chosen[missing.pop()] = vague[0]
    if "worker" in missing and (raters := _rater_columns(raw.frame)):
        raise InputError(
            f"{raw.name} has no column 'worker'; it has {listing(names, 40)}. It looks like a "
            f"wide sheet, with one column per worker ({listing(raters, 4)}): pass "
            f"{option('format', 'wide')}, and {option('workers')} if other columns stand beside "
            f"theirs. Otherwise name the column with {option('worker')}."
        )
    advice = "Say which to use with {role}= (--{role})."
    if options.wants_gold:
        advice = "Rename the right one to {role!r}, or name it with {role}=."
    if len(missing) == len(options.roles):
        advice += f" If the file has no header, pass {option('header', False)}."
    found = find_columns([*names, *chosen.values()], options.roles, raw.name, chosen, advice)
    truths = [name for name in free if plain_name(name) in GOLD_NAMES and name != found["label"]]
    if options.wants_gold and truths and "label" not in chosen:
        options.notes.append(f"Took the labels from {found['label']!r}, not from {truths[0]!r}.")
    return found


def _rater_columns(frame: pl.DataFrame) -> list[str]:
    """Find columns that hold the same few values, or have names such as rater_1 and rater_2."""
    columns = [column for column in frame.head(1000)[:, :200] if not column.dtype.is_nested()]
    values = {column.name: set(map(str, column.alias("").drop_nulls())) for column in columns[1:]}
    stems = {name: re.sub(r"([\s_.-]\w|\d+)$", "", name) for name in values}
    return [
        name
        for name in values
        if any(
            other != name and (values[name] & values[other] or stems[name] == stems[other])
            for other in values
        )
    ]


def _with_ids(raw: RawTable, found: dict[str, str], options: ReadOptions) -> RawTable:
    """Check that the roles' columns can be ids, and that every row has its worker and example."""
    frame = raw.frame
    if frame["label"].dtype == pl.List(pl.String) and not raw.is_typed:
        several = frame["label"].list.len() > 1
        if several.any():
            raise InputError(
                f"{raw.where(several.arg_true()[0])}, has several labels in a list. Give each "
                "its own record."
            )
        frame = frame.with_columns(frame["label"].list.first())
    frame = frame.with_columns(
        as_ids(frame[role].alias(name), raw.name).alias(role) for role, name in found.items()
    )
    raw = replace(raw, frame=frame)
    if all(frame[role].has_nulls() for role in found):
        filled = is_filled(frame[list(found)])
        if not filled.all():
            options.notes.append(
                f"Left out {counted(int((~filled).sum()), 'row')} with no {' or '.join(found)}, "
                f"such as {raw.place((~filled).arg_true()[0])}."
            )
        raw = raw.keep(filled)
    for role in list(found)[:-1]:
        check_filled(raw, role, found[role])
    return raw


def check_filled(raw: RawTable, role: str, name: str) -> None:
    """Raise if the column ``role``, which the file calls ``name``, has an empty cell."""
    ids = raw.frame.get_column(role)
    if ids.has_nulls():
        raise InputError(
            f"{raw.where(ids.is_null().arg_true()[0])}, has no {role}: its cell under {name!r} "
            f"is empty ({counted(ids.null_count(), 'such row')} in all). Fill it in, unmerging "
            "cells if needed, or remove the row, as for a total or a note."
        )
