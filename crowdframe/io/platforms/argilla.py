"""Argilla's records: version 2, flattened or nested, and version 1; as JSON or as Parquet."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crowdframe.io.files.sources import read_one_file
from crowdframe.io.formats.json import parse_cell
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.answers import (
    Answer,
    answer_of,
    as_records,
    json_in,
    ranking_of,
    typed_text,
)
from crowdframe.io.platforms.questions import find_rankings
from crowdframe.io.platforms.rows import Columns, ExportFile, Reader, Record, status_cause, stem_of
from crowdframe.io.platforms.submissions import Submission, as_id, as_worker, field_of

_USERS = ".responses.users"
_CAUSES = {"submitted": None, "draft": "draft", "discarded": "discarded"}
_OWN_FIELDS = ("id", "external_id", "status", "_server_id", "inserted_at", "updated_at")


def is_header(columns: Columns) -> bool:
    is_first_version = "external_id" in columns.names and any(
        name.endswith("-suggestion") for name in columns.names
    )
    return is_first_version or any(name.endswith(_USERS) for name in columns.names)


def is_record(record: Record) -> bool:
    is_nested = isinstance(record.get("responses"), dict | list) and "fields" in record
    has_responses = "external_id" in record and any(map(_first_version_responses, record.values()))
    return is_nested or has_responses or "_server_id" in record or is_header(Columns(record))


def reader(file: ExportFile) -> Reader:
    types = _question_types(file.name)
    positions = itertools.count()

    def read(record: Record) -> Iterator[Submission]:
        if file.is_table:
            record = {k: v if k in _OWN_FIELDS or not v else json_in(v) for k, v in record.items()}
        holders = [record, record.get("metadata"), record.get("fields")]
        holders = [json_in(each) if isinstance(each, str) else each for each in holders]
        example = _example(record, holders, file, next(positions))
        inputs = {
            key: value
            for holder in holders
            if isinstance(holder, dict)
            for key, value in holder.items()
            if key not in (*_OWN_FIELDS, "metadata") and "suggestion" not in key
        }
        yield Submission(example, inputs=inputs)
        by_user: dict[tuple[str, str | None], Submission] = {}
        for question, user, value, status in _responses(record):
            key = as_worker(user), status_cause(status, _CAUSES)
            if key not in by_user or question in by_user[key].answers:
                by_user[key] = Submission(
                    example, key[0], cause=key[1], page="record", inputs=inputs, details=types
                )
                yield by_user[key]
            by_user[key].answers[question] = _answer(value, types.get(question))
        for question in _suggested(record):
            yield Submission(example, answers={question: []}, cause="suggested")

    return read


def select(submissions: list[Submission], options: ReadOptions, name: str) -> list[Submission]:
    """Without the settings, only the answers can tell a ranking from several labels."""
    find_rankings([each for each in submissions if not each.details], options, least=2)
    return submissions


def _example(record: Record, holders: list[Any], file: ExportFile, position: int) -> str:
    if "example" in file.options.chosen or "external_id" not in record:
        return as_id(field_of(file.options.chosen.get("example", "id"), *holders), "example")
    # Version 1 has no id unless one was uploaded.
    row = f"{stem_of(file.name)}/{position}" if file.is_member else str(position)
    is_personal = file.options.worker_from is not None
    return as_id(record["external_id"] or (str(position) if is_personal else row), "example")


def _responses(record: Record) -> Iterator[tuple[str, Any, Any, Any]]:
    nested = record.get("responses")
    for question, responses in nested.items() if isinstance(nested, dict) else ():
        for each in responses or ():
            yield question, each.get("user_id"), each.get("value"), each.get("status")
    for each in nested if isinstance(nested, list) and "fields" in record else ():
        for question, answer in (each.get("values") or {}).items():
            yield question, each.get("user_id"), answer["value"], each.get("status")
    for key, values in record.items():
        if key.endswith(".responses") and values:
            users = record[f"{key}.users"]
            statuses = record.get(f"{key}.status") or [None] * len(values)
            lists = values, users, statuses
            if not all(isinstance(each, list) and len(each) == len(values) for each in lists):
                raise LookupError(f"it does not have three lists of one length under {key!r}")
            for value, user, status in zip(*lists, strict=True):
                yield key.removesuffix(".responses"), user, value, status
        elif key != "responses":
            for each in _first_version_responses(values):
                yield key, each["user_id"], each["value"], each.get("status")


def _first_version_responses(value: Any) -> list[Record]:
    responses = as_records(value)
    first = responses[0] if isinstance(responses, list) and responses else None
    return responses if isinstance(first, dict) and {"user_id", "value"} <= first.keys() else []


def _suggested(record: Record) -> Iterator[str]:
    for key, value in record.items():
        if key.endswith((".suggestion", "-suggestion")) and value is not None:
            yield key[: -len(".suggestion")]
    for each in record.get("suggestions") or ():
        yield each if isinstance(each, str) else each["question_name"]


def _answer(value: Any, question_type: str | None) -> Answer:
    value = as_records(value)
    if question_type == "ranking" and value and isinstance(value[0], str):
        return ranking_of(value)
    return typed_text(value) if question_type == "text" else answer_of(value)


def _question_types(name: str) -> dict[str, str]:
    """Read the settings that ``to_disk`` and the Hub keep beside the records, or one folder up."""
    for folder in Path(name).absolute().parents[:2] if Path(name).is_file() else ():
        if (path := folder / ".argilla" / "settings.json").is_file():
            questions = parse_cell(read_one_file(path).data.decode())["questions"]
            return {q["name"]: q.get("type") or q["settings"]["type"] for q in questions}
    return {}
