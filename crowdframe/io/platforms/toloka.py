"""Toloka's assignments."""

from collections.abc import Callable, Iterator
from typing import Any

from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.rows import Columns, status_cause
from crowdframe.io.platforms.submissions import Submission, as_id, iso_time

_CAUSES = {
    **dict.fromkeys(["approved", "accepted", "submitted"]),
    **{status: status for status in ("rejected", "skipped", "expired")},
    "active": "unfinished",
}


def recognises(columns: Columns) -> bool:
    has_answers = columns.under("OUTPUT:") or columns.under("GOLDEN:")
    return bool(has_answers and (columns.under("ASSIGNMENT:") or columns.under("INPUT:")))


def reader(columns: Columns, options: ReadOptions) -> Callable[[Any], Iterator[Submission]]:
    example_of = _example_reader(columns, options)
    prefix = "GOLDEN:" if options.wants_gold else "OUTPUT:"
    if not (questions := columns.under(prefix)):
        columns.find(f"{prefix}<question>")
    worker = (
        ""
        if options.wants_gold
        else columns.find(options.chosen.get("worker", "ASSIGNMENT:worker_id"))
    )
    status = columns.optional("ASSIGNMENT:status")
    time = columns.optional("ASSIGNMENT:submitted", "ASSIGNMENT:started")

    def read(row: dict[str, Any]) -> Iterator[Submission]:
        answers = {question: row[column] for question, column in questions.items()}
        if not (row.get(worker) or any(answers.values())):
            return  # The blank row between two assignments, or a task with no known answer.
        if options.wants_gold:
            yield Submission(example_of(row), answers=answers)
            return
        yield Submission(
            example_of(row),
            as_id(row[worker], "worker"),
            answers,
            status_cause(row.get(status), _CAUSES),
            iso_time(row.get(time)),
        )

    return read


def _example_reader(columns: Columns, options: ReadOptions) -> Callable[[dict[str, Any]], str]:
    if chosen := options.chosen.get("example"):
        names = [columns.find(chosen, f"INPUT:{chosen}")]
    elif columns.has("ASSIGNMENT:task_id") or not columns.under("INPUT:"):
        names = [columns.find("ASSIGNMENT:task_id")]
    else:
        names = sorted(columns.under("INPUT:").values())
    if len(names) == 1:
        return lambda row: as_id(row[names[0]], "example")
    # Escaped, so that two different rows of inputs never give one id.
    return lambda row: " | ".join(
        (row[name] or "").replace("\\", "\\\\").replace("|", "\\|") for name in names
    )
