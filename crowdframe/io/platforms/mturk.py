"""Amazon Mechanical Turk's batch results."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from crowdframe.io.formats.json import parse_cell
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.rows import Columns, status_cause
from crowdframe.io.platforms.submissions import Submission, as_id
from crowdframe.tables.columns import plain_name

_CAUSES = {"approved": None, "submitted": None, "rejected": "rejected"}


def recognises(columns: Columns) -> bool:
    is_export = columns.has("HITId") or columns.has("AssignmentStatus")
    return is_export and columns.has("WorkerId") and bool(columns.under("Answer."))


def n_unfilled(header: Sequence[str]) -> int:
    """Count the last columns, which are there for the requester to fill and which rows lack."""
    return 2 if [name.lower() for name in header[-2:]] == ["approve", "reject"] else 0


def reader(columns: Columns, options: ReadOptions) -> Callable[[Any], Iterator[Submission]]:
    worker = columns.find(options.chosen.get("worker", "WorkerId"))
    chosen = options.chosen.get("example", "HITId")
    example = columns.find(chosen, f"Input.{chosen}")
    status, time = columns.optional("AssignmentStatus"), columns.optional("SubmitTime")
    reject = columns.optional("Reject")
    if not (questions := columns.under("Answer.")):
        columns.find("Answer.<question>")
    json_columns = [question for question in questions if plain_name(question) == "taskanswers"]

    def read(row: dict[str, Any]) -> Iterator[Submission]:
        answers: dict[str, Any] = {}
        for question, column in questions.items():
            cell = None if row[column] == "{}" else row[column]
            if question not in json_columns:
                answers[question] = cell.split("|") if cell and "|" in cell else cell
            elif cell:
                forms = parse_cell(cell)
                for form in forms if isinstance(forms, list) else [forms]:
                    answers |= {name: _ticked(value) for name, value in form.items()}
        yield Submission(
            as_id(row[example], "example"),
            as_id(row[worker], "worker"),
            _join_boxes(answers),
            "rejected" if row.get(reject) else status_cause(row.get(status), _CAUSES),
            _sortable(row.get(time)),
        )

    return read


def _ticked(value: Any) -> Any:
    """Read a form element: Booleans by choice, or a classifier's ``label`` or ``labels``."""
    if not isinstance(value, dict):
        return value
    if all(isinstance(ticked, bool) for ticked in value.values()):
        return [choice for choice, ticked in value.items() if ticked]
    return value.get("label", value.get("labels", value))


def _join_boxes(answers: dict[str, Any]) -> dict[str, Any]:
    """Join columns such as ``kind.keep`` and ``kind.toss``, each true or false, to one question."""
    boxes: dict[str, dict[str, bool]] = {}
    for name, cell in answers.items():
        question, _, choice = name.rpartition(".")
        if question and (cell is None or str(cell).lower() in ("true", "false")):
            boxes.setdefault(question, {})[choice] = str(cell).lower() == "true"
    for question, ticks in boxes.items():
        if len(ticks) > 1 and len(ticks) == sum(n.startswith(f"{question}.") for n in answers):
            answers = {n: cell for n, cell in answers.items() if not n.startswith(f"{question}.")}
            answers[question] = _ticked(ticks)
    return answers


@lru_cache(maxsize=1024)
def _sortable(time: str | None) -> str | None:
    """Rewrite ``Mon Mar 03 10:00:00 PST 2025``."""
    with contextlib.suppress(ValueError):
        _, month, day, clock, _, year = (time or "").split()
        return datetime.strptime(f"{year} {month} {day} {clock}", "%Y %b %d %X").isoformat()
    return None
