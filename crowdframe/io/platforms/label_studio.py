"""Label Studio's JSON export."""

from collections.abc import Iterator
from typing import Any

from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.submissions import Submission, as_id, field_of, iso_time


def recognises(task: dict[str, Any]) -> bool:
    annotations = task.get("annotations")
    return isinstance(annotations, list) and (
        isinstance(task.get("data"), dict)
        or any(isinstance(each, dict) and "completed_by" in each for each in annotations)
    )


def read(task: dict[str, Any], options: ReadOptions) -> Iterator[Submission]:
    chosen = options.chosen.get("example")
    example = field_of(chosen, task.get("data"), task) if chosen else task.get("id")
    example = as_id(example, "example")
    yield Submission(example)
    for annotation in task["annotations"] or ():
        worker = annotation.get("completed_by")
        if isinstance(worker, dict):
            worker = worker.get("id", worker.get("email"))
        is_cancelled = str(annotation.get("was_cancelled")).lower() in ("true", "1")
        yield Submission(
            example,
            as_id(worker, "worker"),
            _answers(annotation),
            "cancelled" if is_cancelled else None,
            iso_time(annotation.get("updated_at") or annotation.get("created_at")),
        )
    for cause, key in (("draft", "drafts"), ("predicted", "predictions")):
        for other in task.get(key) or ():  # Some versions list only their ids.
            answers = _answers(other) if isinstance(other, dict) else {}
            yield Submission(example, answers=answers, cause=cause)


def _answers(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    answers: dict[str, list[Any]] = {}
    for result in annotation.get("result") or ():
        if "from_name" in result:  # Relations between regions have none.
            question = as_id(result["from_name"], "from_name")
            answers.setdefault(question, []).extend(_choices(result["value"]))
    return answers


def _choices(value: dict[str, Any]) -> list[Any]:
    if not value.keys().isdisjoint(("start", "x", "points")):  # About a region, not the example.
        return [value]
    chosen = value.get("choices", value.get("taxonomy", value.get("rating", value)))
    chosen = chosen if isinstance(chosen, list) else [chosen]
    return [" / ".join(choice) if isinstance(choice, list) else choice for choice in chosen]
