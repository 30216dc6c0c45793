"""doccano's zip of JSON Lines, a file a member of the project."""

from collections.abc import Iterator
from typing import Any

from crowdframe.errors import InputError
from crowdframe.io.files.sources import Part
from crowdframe.io.options import Request
from crowdframe.io.platforms.submissions import Submission, as_id, field_of
from crowdframe.tables.columns import LABELS_SYNONYMS, candidates


def recognises(record: dict[str, Any]) -> bool:
    return (
        "id" in record
        and isinstance(record.get("label"), list)
        and not record.keys().isdisjoint(("text", "data", "filename", "Comments"))
        and not candidates(list(record), "worker", LABELS_SYNONYMS)
    )


def worker_of(part: Part) -> str:
    """Name the member whose file this is."""
    worker = part.file_name.rpartition(".")[0] or part.file_name
    if worker.rpartition(".")[2].lower() == "all" or not part.is_member:
        raise InputError(
            f"{part.name} is a doccano file that names no workers. Pass the whole zip, which has a "
            "file a member; a project that shares annotations among its members exports only "
            "all.jsonl, which does not say who gave a label."
        )
    return worker


def read(record: dict[str, Any], request: Request, worker: str) -> Iterator[Submission]:
    example = as_id(field_of(request.chosen.get("example", "id"), record), "example")
    labels = record["label"]
    # Every member's file lists every example, so an empty list is no answer at all.
    yield Submission(example, worker, {"label": labels}) if labels else Submission(example)
