"""What all exports share: which of the workers' submissions count, and a note on the rest."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from crowdframe._messages import counted, listing
from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import PADDING
from crowdframe.io.messages import choose
from crowdframe.io.options import ReadOptions

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


@dataclass(slots=True)
class Submission:
    """What one worker submitted for one example. With no worker, only a sign of the example."""

    example: str
    worker: str | None = None
    answers: Mapping[str, Any] = field(default_factory=dict)
    """For each question a choice, a list of choices, or None."""
    cause: str | None = None
    """Why it does not count, such as "rejected"."""
    time: str | None = None
    """When it was given, as text that sorts by time."""
    batch: tuple[str, ...] = ()
    """The platform's own grouping, such as a workflow."""


def as_id(value: Any, role: str) -> str:
    """Check an id in a record. The reader adds the place to the message."""
    if not isinstance(value, str) or not value.strip(PADDING):
        raise LookupError(f"it has no {role}" if not value else f"its {role} is {listing([value])}")
    return value.strip(PADDING)


def iso_time(value: Any) -> str | None:
    """Pass a time on unless a spreadsheet has rewritten it in a form that does not sort."""
    return value if isinstance(value, str) and _ISO_TIME.match(value) else None


def field_of(name: str, *holders: Any) -> Any:
    """Find the field that ``example=`` names, in a record or in the objects within it."""
    objects = [holder for holder in holders if isinstance(holder, dict)]
    for holder in objects:
        for key in (name, name.partition(".")[2]):
            if key in holder:
                return holder[key]
    present = dict.fromkeys(key for holder in objects for key in holder)
    raise LookupError(f"it has no field {name!r} to use as example, only {listing(present, 40)}")


def to_labels(
    submissions: Sequence[Submission], options: ReadOptions, name: str, *, keep_first: bool = False
) -> pl.DataFrame:
    """Give one row per choice that counts, and note what was left out."""
    question = _question(submissions, options, name)
    left_out: Counter[str] = Counter()
    chosen: dict[tuple[str, str], tuple[Submission, list[str]]] = {}
    nothing = {"", *options.null_values}
    for each in submissions:
        if (each.answers and question not in each.answers) or not (each.worker or each.cause):
            continue
        labels = [c for c in _choices(each.answers.get(question)) or () if c not in nothing]
        if each.cause or not labels or not each.worker:
            left_out[each.cause or "empty"] += 1
            continue
        if earlier := chosen.get((each.worker, each.example)):
            left_out["answered again"] += 1
            is_later = not (each.time and earlier[0].time) or str(each.time) >= str(earlier[0].time)
            if is_later == keep_first:
                continue
        chosen[each.worker, each.example] = each, labels
    rows = [(*pair, label) for pair, (_, labels) in chosen.items() for label in labels]
    if left_out:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in left_out.most_common())
        options.notes.append(f"Left out {counted(left_out.total(), 'answer')}: {causes}.")
    labelled = {example for _, example in chosen}
    if bare := dict.fromkeys(s.example for s in submissions if s.example not in labelled):
        options.notes.append(
            f"No label is left for {counted(len(bare), 'example')}: {listing(bare, 5)}."
        )
    if n_several := sum(len(labels) > 1 for _, labels in chosen.values()):
        options.notes.append(
            f"{counted(n_several, 'answer')} ticked several choices: one row each."
        )
    return pl.DataFrame(
        rows, dict.fromkeys(("worker", "example", "label"), pl.String), orient="row"
    )


def to_gold(submissions: Sequence[Submission], options: ReadOptions, name: str) -> pl.DataFrame:
    """List the known answers, which an export repeats for each worker."""
    question = _question(submissions, options, name)
    rows = [(each.example, each.answers.get(question)) for each in submissions]
    known = [row for row in dict.fromkeys(rows) if row[1] not in (None, *options.null_values)]
    return pl.DataFrame(known, {"example": pl.String, "label": pl.String}, orient="row")


def _choices(answer: Any) -> list[str] | None:
    """List an answer's choices; None if it is something else, such as a box or a span."""
    choices = []
    for choice in answer if isinstance(answer, list) else [answer]:
        if isinstance(choice, str | bool):
            choices.append(
                choice.strip(PADDING) if isinstance(choice, str) else str(choice).lower()
            )
        elif choice is not None:
            return None
    return list(dict.fromkeys(choices))


def _question(submissions: Iterable[Submission], options: ReadOptions, name: str) -> str:
    is_choice: dict[str, bool] = {}
    predicted: dict[str, bool] = {}
    for each in submissions:
        seen = is_choice if each.worker else predicted
        for question, answer in each.answers.items():
            seen[question] = seen.get(question, True) and _choices(answer) is not None
    is_choice = is_choice or predicted
    questions = [question for question, usable in is_choice.items() if usable]
    wanted = options.question or options.chosen.get("label")
    if not is_choice:
        return wanted or ""
    if not questions or is_choice.get(wanted or "") is False:
        raise InputError(
            f"In {name}, the answers to {listing([wanted] if wanted else is_choice)} are not "
            "choices among classes, but spans, drawings, free text or the like."
        )
    return choose("question", _in_full(wanted, questions), questions, name)


def _in_full(wanted: str | None, questions: Sequence[str]) -> str | None:
    """Let ``Answer.category.label`` and ``category`` both mean the question ``category.label``."""
    if wanted is None or wanted in questions:
        return wanted
    wanted = re.sub(r"(?i)^(Answer\.|OUTPUT:|GOLDEN:)", "", wanted)
    longer = [question for question in questions if question.startswith(wanted + ".")]
    return longer[0] if len(longer) == 1 and wanted not in questions else wanted
