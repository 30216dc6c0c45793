"""Argilla's records, flattened or nested."""

from collections.abc import Iterator
from typing import Any

from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.rows import status_cause
from crowdframe.io.platforms.submissions import Submission, as_id, field_of

_USERS = ".responses.users"
_CAUSES = {"submitted": None, "draft": "draft", "discarded": "discarded"}


def recognises(record: dict[str, Any]) -> bool:
    is_nested = isinstance(record.get("responses"), dict) and "fields" in record
    return is_nested or "_server_id" in record or any(key.endswith(_USERS) for key in record)


def read(record: dict[str, Any], options: ReadOptions) -> Iterator[Submission]:
    holders = record, record.get("metadata"), record.get("fields")
    example = as_id(field_of(options.chosen.get("example", "id"), *holders), "example")
    yield Submission(example)
    for question, user, value, status in _responses(record):
        cause = status_cause(status, _CAUSES)
        yield Submission(example, as_id(user, "worker"), {question: value}, cause)
    flat = [key for key in record if key.endswith(".suggestion") and record[key] is not None]
    for name in [*flat, *(record.get("suggestions") or ())]:
        yield Submission(
            example, answers={name.removesuffix(".suggestion"): None}, cause="suggested"
        )


def _responses(record: dict[str, Any]) -> Iterator[tuple[str, Any, Any, Any]]:
    for question, responses in (record.get("responses") or {}).items():
        for each in responses or ():
            yield question, each.get("user_id"), each.get("value"), each.get("status")
    for key, values in record.items():
        if key.endswith(".responses") and values:
            users = record[f"{key}.users"]
            statuses = record.get(f"{key}.status") or [None] * len(values)
            lists = values, users, statuses
            if not all(isinstance(each, list) and len(each) == len(values) for each in lists):
                raise LookupError(f"its lists under {key!r} differ in length")
            for value, user, status in zip(*lists, strict=True):
                yield key.removesuffix(".responses"), user, value, status
