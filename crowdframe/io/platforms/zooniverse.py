"""Zooniverse's classifications."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from crowdframe._messages import listing
from crowdframe.io.formats.json import parse_cell
from crowdframe.io.messages import choose
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.rows import Columns
from crowdframe.io.platforms.submissions import Submission, as_id, field_of, iso_time
from crowdframe.io.shaping.types import whole_number

_NO_ANSWER = "unknown answer label"  # What the exporter writes for a choice that it cannot name.


def recognises(columns: Columns) -> bool:
    return columns.has("user_name", "annotations", "subject_ids")


def reader(columns: Columns, options: ReadOptions) -> Callable[[Any], Iterator[Submission]]:
    worker = columns.find(options.chosen.get("worker", "user_name"))
    chosen = options.chosen.get("example", "subject_ids")
    example = columns.optional(chosen) or columns.find("subject_data")
    annotations, time = columns.find("annotations"), columns.optional("created_at")
    workflow = [columns.optional(f"workflow_{part}") for part in ("id", "name", "version")]

    def read(row: dict[str, Any]) -> Iterator[Submission]:
        subject = row[example]
        if not columns.has(chosen):
            subject = field_of(chosen, *parse_cell(subject or "{}").values())
        key, title, version = (row.get(column) or "" for column in workflow)
        answers: dict[str, list[Any]] = {}
        _collect(parse_cell(row[annotations] or "[]"), answers)
        yield Submission(
            as_id(subject, "example"),
            as_id(row[worker], "worker"),
            answers,
            time=iso_time(row.get(time)),
            batch=(whole_number(key), title, version),
        )

    return read


def _collect(annotations: Sequence[Any], answers: dict[str, list[Any]]) -> None:
    for annotation in annotations:
        value = annotation.get("value")
        values = value if isinstance(value, list) else [value]
        if values and all(isinstance(each, dict) and "task" in each for each in values):
            _collect(values, answers)  # A combo task.
        elif annotation.get("task_type", annotation.get("taskType")) != "combo":
            choices = [_choice(each) for each in values if each != _NO_ANSWER]
            answers.setdefault(as_id(annotation["task"], "task"), []).extend(choices)


def _choice(value: Any) -> Any:
    """Survey and dropdown tasks wrap their choice in an object."""
    if isinstance(value, dict) and ("choice" in value or "option" in value):
        return value.get("choice", value.get("label", value.get("value")))
    return value


def select(
    submissions: Sequence[Submission], options: ReadOptions, name: str
) -> Sequence[Submission]:
    """Keep the workflow that was asked for by id or name, or the only one."""
    titles = {each.batch[0]: each.batch[1] for each in submissions}
    if not titles:
        return []
    by_title = [key for key, title in titles.items() if title == options.workflow]
    is_title = options.workflow not in titles and len(by_title) == 1
    wanted = choose("workflow", by_title[0] if is_title else options.workflow, list(titles), name)
    kept = [each for each in submissions if each.batch[0] == wanted]
    if len(versions := dict.fromkeys(each.batch[2] for each in kept)) > 1:
        options.notes.append(f"The workflow's versions {listing(versions)} are read together.")
    return kept
