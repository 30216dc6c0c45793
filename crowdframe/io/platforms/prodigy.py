"""Prodigy's ``db-out``."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.rows import status_cause
from crowdframe.io.platforms.submissions import Submission, as_id, field_of

_CAUSES = {"accept": None, "reject": "rejected", "ignore": "skipped"}


def recognises(task: dict[str, Any]) -> bool:
    return "_input_hash" in task and ("answer" in task or "_task_hash" in task)


def read(task: dict[str, Any], options: ReadOptions) -> Iterator[Submission]:
    example = field_of(options.chosen.get("example", "_input_hash"), task, task.get("meta"))
    worker = task.get("_annotator_id") or task.get("_session_id")
    answer = task.get("answer")
    cause = status_cause(answer, _CAUSES) if answer else "unanswered"
    if "accept" in task or "options" in task:
        answers = {"accept": task.get("accept")}
    elif str(task.get("_view_id")).endswith("_manual"):
        answers = {"spans": [{}]}
    else:  # Each label that is proposed for a yes or no is its own question.
        label = task.get("label")
        answers = {label if isinstance(label, str) else "answer": answer}
        cause = None if cause == "rejected" else cause
    time = task.get("_timestamp")
    yield Submission(
        as_id(example, "example").removesuffix(".0"),
        as_id(worker, "worker (_annotator_id or _session_id)"),
        answers,
        cause,
        time.partition(".")[0].zfill(20) if isinstance(time, str) else None,
    )


def select(
    submissions: Sequence[Submission], options: ReadOptions, name: str
) -> Sequence[Submission]:
    """Make one question of yes-or-no tasks that propose only one label per example."""
    asked = {(each.example, question) for each in submissions for question in each.answers}
    is_binary = {"accept", "spans"}.isdisjoint(question for _, question in asked)
    if options.question or not is_binary or len(asked) > len({example for example, _ in asked}):
        return submissions
    return [replace(each, answers={"answer": [*each.answers.values()]}) for each in submissions]
