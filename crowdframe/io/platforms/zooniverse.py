"""Zooniverse's classifications."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from crowdframe._messages import listing
from crowdframe.io.formats.json import parse_cell
from crowdframe.io.messages import choose
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.answers import Answer, answer_of, is_true, typed_text
from crowdframe.io.platforms.rows import Columns, ExportFile, Reader, Record
from crowdframe.io.platforms.shapes import NO_LABEL, Other, number, rotated, shape_of, span
from crowdframe.io.platforms.submissions import Submission, as_id, field_of, iso_time
from crowdframe.io.platforms.zooniverse_tasks import Task, read_tasks
from crowdframe.io.shaping.types import whole_number

_NO_ANSWER = "unknown answer label"  # What the exporter writes for a choice that it cannot name.


class _Classification(NamedTuple):
    workflow: str
    title: str
    version: str
    tasks: list[Task]


def is_header(columns: Columns) -> bool:
    return columns.has("user_name", "annotations", "subject_ids")


def reader(file: ExportFile) -> Reader:
    columns, worker_of = file.columns, file.worker_reader("user_name")
    chosen = file.options.chosen.get("example", "subject_ids")
    example = columns.optional(chosen) or columns.find("subject_data")
    annotations, time = columns.find("annotations"), columns.optional("created_at")
    workflow = [columns.optional(f"workflow_{part}") for part in ("id", "name", "version")]
    gold, data = columns.optional("gold_standard"), columns.optional("subject_data")
    needs_data = not columns.has(chosen) or file.options.kind == "preferences"

    def read(row: Record) -> Iterator[Submission]:
        subjects = list(parse_cell(row.get(data) or "{}").values()) if needs_data else []
        key, title, version = (row.get(column) or "" for column in workflow)
        tasks = list(_tasks(parse_cell(row[annotations] or "[]")))
        yield Submission(
            as_id(row[example] if columns.has(chosen) else field_of(chosen, *subjects), "example"),
            worker_of(row),
            time=iso_time(row.get(time)),
            is_gold=is_true(row.get(gold)),
            inputs=subjects[0] if subjects else None,
            details=_Classification(whole_number(key), title, version, tasks),
        )

    return read


def _tasks(annotations: Sequence[Any]) -> Iterator[Task]:
    for annotation in annotations:
        value = annotation.get("value")
        values = value if isinstance(value, list) else [value]
        task_type = annotation.get("task_type", annotation.get("taskType"))
        if values and all(isinstance(each, dict) and "task" in each for each in values):
            yield from _tasks(values)  # A combo task.
        elif task_type != "combo":
            key = as_id(annotation["task"], "task")
            task = Task(key, annotation.get("task_label") or "", isinstance(value, list), [])
            for position, each in enumerate(values):
                task.items.extend(_items(each, position, task_type))
            yield task


def _items(value: Any, position: int, task_type: Any) -> Iterator[tuple[str, str, Answer]]:
    """Yield the sub-question, the part of the subject that it is about, and the answer."""
    if not isinstance(value, dict):
        if value != _NO_ANSWER:
            yield "", "", typed_text(value) if task_type == "text" else answer_of(value)
    elif "choice" in value:  # A survey, with follow-up questions about each choice.
        yield "", "", answer_of(value["choice"])
        for follow_up, answer in (value.get("answers") or {}).items():
            yield follow_up, value["choice"], answer_of(answer)
    elif "select_label" in value or "option" in value:  # One select of a dropdown.
        select = value.get("select_label") or str(position + 1)
        yield f"select:{select}", "", answer_of(value.get("label", value.get("value")))
    else:
        yield "", f"frame {value['frame']}" if "frame" in value else "", [_mark(value)]


def _mark(value: Record) -> Any:
    if "labelInformation" in value:  # Highlighted text.
        end = number(value["start"]) + len(value["text"]) if "text" in value else value["end"]
        return span(value["start"], end, value["labelInformation"]["label"])
    if not {"width", "height"} <= value.keys():
        return shape_of(value)
    if None in (value["width"], value["height"], value.get("x", value.get("x_center"))):
        return Other("unfinished boxes")
    width, height = number(value["width"]), number(value["height"])
    if "x_center" in value:
        x, y = number(value["x_center"]) - width / 2, number(value["y_center"]) - height / 2
    else:
        x, y = number(value["x"]), number(value["y"])
    label = str(value.get("tool_label") or value.get("tool", value.get("toolIndex", NO_LABEL)))
    centre = x + width / 2, y + height / 2
    return rotated((x, y, width, height), number(value.get("angle") or 0), centre, label.strip())


def select(submissions: list[Submission], options: ReadOptions, name: str) -> list[Submission]:
    """Keep the workflow that was asked for by id or name, or the only one."""
    titles = {each.details.workflow: each.details.title for each in submissions}
    if not titles:
        return []
    by_title = [key for key, title in titles.items() if title == options.workflow]
    is_title = options.workflow not in titles and len(by_title) == 1
    wanted = choose("workflow", by_title[0] if is_title else options.workflow, list(titles), name)
    kept = [each for each in submissions if each.details.workflow == wanted]
    if len(versions := dict.fromkeys(each.details.version for each in kept)) > 1:
        options.notes.append(f"The workflow's versions {listing(versions)} are read together.")
    return read_tasks(kept, [each.details.tasks for each in kept], options)
