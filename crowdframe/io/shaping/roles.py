"""Finding the column for each role, or saying which option would."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import RawTable
from crowdframe.io.layouts import layout_of
from crowdframe.io.messages import option
from crowdframe.io.options import ReadOptions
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


def column_named(raw: RawTable, name: str, purpose: str) -> str:
    """Find the column that the caller named, in whatever case."""
    fitting = spelled_like(name, raw.frame.columns)
    if len(fitting) != 1:
        raise InputError(
            f"{raw.name} has {'several columns' if fitting else 'no column'} {name!r} to use as "
            f"{purpose}; it has {listing(raw.frame.columns, 40)}."
        )
    return fitting[0]


def without_rivals(
    names: Sequence[str], stored: Sequence[str], chosen: Mapping[str, str | None]
) -> list[str]:
    """Drop a partition such as ``task=pets`` if a ``stored`` column can play that role."""
    roles = [role for role in LABELS_SYNONYMS if candidates(stored, role, LABELS_SYNONYMS)]
    rivals = {name for role in roles for name in names if plain_name(name) in LABELS_SYNONYMS[role]}
    return [n for n in names if n in stored or n in chosen.values() or n not in rivals]


def find_roles(raw: RawTable, names: Sequence[str], options: ReadOptions) -> dict[str, str]:
    chosen = {role: column_named(raw, name, role) for role, name in options.chosen.items()}
    free = [name for name in names if name not in chosen.values()]
    roles = layout_of(names, options)
    if unused := [role for role in chosen if role not in roles]:
        raise InputError(f"{option(unused[0])} does not apply to the {options.kind} in {raw.name}.")
    fitting = {role: candidates(free, role, roles) for role in roles if role not in chosen}
    missing = [role for role, columns in fitting.items() if not columns]
    used = {*raw.unnamed, *raw.untyped, *(name for each in fitting.values() for name in each)}
    spare = [name for name in free if name not in used]
    if raw.worker and missing == ["label"]:  # People head their column with their own name.
        own = [name for name in spare if plain_name(raw.worker) in _name_parts(name)]
        if len(own) == 1:
            chosen[missing.pop()] = own[0]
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


def _name_parts(name: str) -> list[str]:
    return [plain_name(part) for part in (name, *re.split(r"[\W_]+", name))]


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
