"""Tables with one row per response or gold label: which column is which."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from crowdframe._messages import counted, listing
from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import RawTable, as_text, empty_as_null, is_filled, with_nulls
from crowdframe.io.layouts import ID_ROLES, layout_of
from crowdframe.io.messages import option
from crowdframe.io.options import ReadOptions
from crowdframe.io.shaping.kinds import tags
from crowdframe.tables.columns import (
    GOLD_NAMES,
    LABELS_SYNONYMS,
    LAST_RESORTS,
    Synonyms,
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
    names = [name for name in raw.frame.columns if name not in taken]
    names = without_rivals(names, [n for n in names if n not in raw.untyped], options.chosen)
    if options.kind == "tags" and "label" not in options.chosen:
        raw, names = _with_tag_columns(raw, names, options)
    found = _find_roles(raw, names, options)
    for role, name in found.items():
        if name in whole.objects and (role != "label" or _is_flattened(raw, name)):
            raise InputError(
                f"{whole.where(whole.objects[name])}, has an object for its {role}. Give text or a "
                "number."
            )
    frame = raw.frame
    columns = [frame.get_column(name).alias(role) for role, name in found.items()]
    if options.kind == "tags" and not columns[-1].dtype.is_nested() and columns[-1].has_nulls():
        columns[-1] = as_text(columns[-1]).fill_null("")  # An empty answer is "none apply".
    if raw.worker is not None:
        columns.insert(0, pl.repeat(raw.worker, frame.height, eager=True).alias("worker"))
        raw = replace(raw, untyped=raw.untyped | {"worker"})
    roles = [column.name for column in columns]
    for column in frame:
        is_spare = column.name not in {*roles, *found.values(), *raw.unnamed, *by.values()}
        if column.name in by or (is_spare and not options.wants_gold):
            columns.append(column.alias(by.get(column.name, column.name)))
    raw = replace(
        raw,
        frame=with_nulls(pl.DataFrame(columns), options.null_values),
        untyped=raw.untyped | {role for role, name in found.items() if name in raw.untyped},
        roles=roles,
    )
    return _with_ids(raw, found, options)


def without_rivals(
    names: Sequence[str], stored: Sequence[str], chosen: Mapping[str, str | None]
) -> list[str]:
    """Drop a partition such as ``task=pets`` if a ``stored`` column can play that role."""
    roles = [role for role in LABELS_SYNONYMS if candidates(stored, role, LABELS_SYNONYMS)]
    rivals = {name for role in roles for name in names if plain_name(name) in LABELS_SYNONYMS[role]}
    return [n for n in names if n in stored or n in chosen.values() or n not in rivals]


def _is_flattened(raw: RawTable, name: str) -> bool:
    return any(other.startswith(f"{name}.") for other in raw.frame.columns)


def _with_tag_columns(
    raw: RawTable, names: list[str], options: ReadOptions
) -> tuple[RawTable, list[str]]:
    """Without a column of labels, look for one column of ticks per tag."""
    roles = layout_of(names, options)
    if candidates(names, "label", roles):
        return raw, names
    ids = {name for role in roles for name in candidates(names, role, roles)}
    ids |= {*options.chosen.values(), *raw.unnamed, *spelled_like("id", names)}
    joined = tags.from_columns(raw, [name for name in names if name not in ids], options.notes)
    kept = joined.frame.columns
    return joined, [name for name in (*names, "label") if name in kept]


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
    present = questions.drop_nulls().unique().to_list()
    options.questions.update(present)
    alike = [each for each in present if each.casefold() == options.question.casefold()]
    wanted = alike[0] if len(alike) == 1 else options.question
    return raw.keep(questions.eq_missing(wanted)), fitting[0]


def _find_roles(raw: RawTable, names: Sequence[str], options: ReadOptions) -> dict[str, str]:
    chosen = {role: column_named(raw, name, role) for role, name in options.chosen.items()}
    free = [name for name in names if name not in chosen.values()]
    roles = layout_of(names, options)
    if unused := [role for role in chosen if role not in roles]:
        raise InputError(f"{option(unused[0])} does not apply to the {options.kind} in {raw.name}.")
    fitting = {role: candidates(free, role, roles) for role in roles if role not in chosen}
    missing = [role for role, columns in fitting.items() if not columns]
    used = {*raw.unnamed, *raw.untyped, *(name for each in fitting.values() for name in each)}
    spare = [name for name in free if name not in used]
    if len(missing) == 1:
        vague = [name for name in spare if plain_name(name) in LAST_RESORTS.get(missing[0], ())]
        is_gold_id = options.wants_gold and list(map(plain_name, vague)) == ["id"]
        if vague and (len(spare) == 1 or is_gold_id):
            chosen[missing.pop()] = vague[0]
    advice = _advice(raw, missing, roles, options)
    found = find_columns([*names, *chosen.values()], roles, raw.name, chosen, advice)
    truths = [
        name for name in free if plain_name(name) in GOLD_NAMES and name not in found.values()
    ]
    if options.wants_gold and truths and "label" in found.keys() - chosen:
        options.notes.append(f"Took the labels from {found['label']!r}, not from {truths[0]!r}.")
    return found


def _advice(raw: RawTable, missing: Sequence[str], roles: Synonyms, options: ReadOptions) -> str:
    """Say what to do about a column that is missing, given what the table looks like."""
    advice, names = "Say which to use with {role}= (--{role}).", raw.frame.columns
    if options.wants_gold:
        advice = "Rename the right one to {role!r}, or name it with {role}=."
    if not missing:
        return advice
    if options.kind == "preferences":
        if options.wants_gold:
            return "Name the item's column with example=, and the score's with label=."
        return f"Name the columns with {option('left')}, {option('right')} and {option('label')}."
    if missing[0] not in options.roles:
        return "Rename the right one to {role!r}."
    if options.kind == "classes":
        for kind in ("preferences", "boxes", "spans"):
            other = replace(options, kind=kind, chosen={})
            layout = layout_of(names, other)
            is_special = layout.keys() - {"worker", "example", "label"}
            if is_special and all(candidates(names, role, layout) for role in layout):
                return (
                    f"It looks like {kind}: pass {option('kind', kind)}. Otherwise {advice.lower()}"
                )
        if "label" in missing and candidates(list(raw.objects), "label", roles):
            advice += f" If the answers are objects, such as boxes, pass {option('kind')}."
    if missing[0] == "worker":
        if raters := _rater_columns(raw.frame):
            shown = listing(raters, 4).replace("{", "{{").replace("}", "}}")
            advice = (
                f"It looks like a wide sheet, with one column per worker ({shown}): pass "
                f"{option('format', 'wide')}, and {option('workers')} if other columns stand "
                f"beside theirs. If each row is a worker, pass {option('format', 'survey')}. "
                f"Otherwise name the column with {option('worker')}."
            )
        if not raters or "label" not in missing:
            advice += (
                f" If each worker has their own file, pass {option('worker_from', 'file')}; for a "
                f"folder each, {option('worker_from', 'folder')}."
            )
    elif missing == ["example", "label"] and not options.wants_gold and _rater_columns(raw.frame):
        advice += f" If each column is an example, pass {option('format', 'survey')}."
    if len(missing) == len(roles):
        advice += f" If the file has no header, pass {option('header', False)}."
    return advice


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
    ids = {role: name for role, name in found.items() if role in ID_ROLES}
    raw = raw.with_columns(
        *(as_ids(raw.frame[r].alias(n), raw.name).alias(r) for r, n in ids.items())
    )
    if all(raw.frame[role].has_nulls() for role in ids):
        filled = is_filled(empty_as_null(raw.frame[list(found)]))
        if not filled.all():
            options.notes.append(
                f"Left out {counted(int((~filled).sum()), 'row')} with no {' or '.join(found)}, "
                f"such as {raw.place((~filled).arg_true()[0])}."
            )
        raw = raw.keep(filled)
    for role, name in ids.items():
        check_filled(raw, role, name)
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
