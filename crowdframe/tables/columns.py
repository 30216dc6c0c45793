"""Which column holds the worker, the example or the label."""

import re
from collections.abc import Mapping, Sequence

from crowdframe.errors import InputError, listing

_WORKER = ("worker", "annotator", "rater", "coder", "labeler", "labeller", "judge", "user")
_EXAMPLE = ("example", "task", "item", "instance", "sample")
_LABEL = ("label", "answer", "response", "annotation", "rating", "class")

Synonyms = Mapping[str, Sequence[str]]

LABELS_SYNONYMS: Synonyms = {
    "worker": (*_WORKER, *(name + "id" for name in _WORKER)),
    "example": (*_EXAMPLE, *(name + "id" for name in _EXAMPLE)),
    "label": _LABEL,
}
GOLD_SYNONYMS: Synonyms = {
    "example": LABELS_SYNONYMS["example"],
    "label": (*_LABEL, "gold", "goldlabel", "truth", "truelabel", "groundtruth"),
}


def plain_name(name: str) -> str:
    """Reduce a column's name to what tells it apart: ``Worker ID`` is ``workerid``."""
    return re.sub(r"[\s_.\-]", "", name).casefold()


def candidates(names: Sequence[str], role: str, synonyms: Synonyms) -> list[str]:
    """List the columns that could play ``role``: its own name if present, else its synonyms."""
    if role in names:
        return [role]
    spelled_otherwise = [name for name in names if plain_name(name) == role]
    return spelled_otherwise or [name for name in names if plain_name(name) in synonyms[role]]


def find_columns(
    names: Sequence[str],
    synonyms: Synonyms,
    what: str,
    chosen: Mapping[str, str | None] | None = None,
    advice: str = "Rename the right one to {role!r}.",
) -> dict[str, str]:
    """Map each role of ``synonyms`` to its column, honouring those ``chosen`` by the caller."""
    found = {role: name for role, name in (chosen or {}).items() if name is not None}
    for role, name in found.items():
        if name not in names:
            raise InputError(
                f"{what} has no column {name!r} to use as {role}; it has {listing(names, 40)}."
            )
        if list(found.values()).count(name) > 1:
            raise InputError(f"The column {name!r} of {what} was chosen twice. Choose another.")
    for role in synonyms:
        if role in found:
            continue
        fitting = candidates([name for name in names if name not in found.values()], role, synonyms)
        if len(fitting) != 1:
            problem = (
                f"has several columns that could be the {role}: {listing(fitting)}"
                if fitting
                else f"has no column {role!r}; it has {listing(names, 40)}"
            )
            raise InputError(f"{what} {problem}. {advice.format(role=role)}")
        found[role] = fitting[0]
    return {role: found[role] for role in synonyms}
