"""doccano's zip of JSON Lines, one file per member of the project."""

from collections.abc import Iterator
from typing import Any

from crowdframe.errors import InputError
from crowdframe.io.files.file import File
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.submissions import Submission, as_id, field_of
from crowdframe.tables.columns import LABELS_SYNONYMS, candidates


def recognises(record: dict[str, Any]) -> bool:
    return (
        "id" in record
        and isinstance(record.get("label"), list)
        and not record.keys().isdisjoint(("text", "data", "filename", "Comments"))
        and not candidates(list(record), "worker", LABELS_SYNONYMS)
    )


def worker_of(file: File) -> str:
    """Name the member whose file this is."""
    worker = file.file_name.rpartition(".")[0] or file.file_name
    if worker.rpartition(".")[2].lower() == "all" or not file.is_member:
        raise InputError(
            f"{file.name} is a doccano file that names no workers. Pass the whole zip, which has "
            "one file per member. A project that shares annotations among its members exports only "
            "all.jsonl, which does not say who gave a label."
        )
    return worker


def read(record: dict[str, Any], options: ReadOptions, worker: str) -> Iterator[Submission]:
    example = as_id(field_of(options.chosen.get("example", "id"), record), "example")
    labels = record["label"]
    # Every member's file lists every example, so an empty list is no answer at all.
    yield Submission(example, worker, {"label": labels}) if labels else Submission(example)
