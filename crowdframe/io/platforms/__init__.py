"""The exports of labelling platforms, a module a platform.

Each module turns a record or a row into ``Submission``s, and raises ``LookupError`` for one that
lacks something; this one adds the file and the line.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from crowdframe.errors import InputError
from crowdframe.io.formats.json import Document
from crowdframe.io.formats.raw_table import Sheet
from crowdframe.io.options import PLATFORMS, Request
from crowdframe.io.platforms import (
    argilla,
    doccano,
    label_studio,
    mturk,
    peerannot,
    prodigy,
    toloka,
    zooniverse,
)
from crowdframe.io.platforms.rows import Columns
from crowdframe.io.platforms.submissions import Submission, gold_of, settle

_TABLES: dict[str, Any] = {"mturk": mturk, "toloka": toloka, "zooniverse": zooniverse}
_RECORDS: dict[str, Any] = {
    "label_studio": label_studio,
    "prodigy": prodigy,
    "argilla": argilla,
    "doccano": doccano,
}
_SELECTIONS = {"zooniverse": zooniverse.select, "prodigy": prodigy.select}


def table_platform(header: Sequence[str]) -> str | None:
    """Name the platform whose header this is."""
    columns = Columns(header)
    return next((name for name, module in _TABLES.items() if module.recognises(columns)), None)


def platform_of(content: Sheet | Document, request: Request) -> str | None:
    """Name the platform that was asked for, or that the content shows."""
    if request.format is not None or not request.roles:
        return request.format if request.format in PLATFORMS else None
    if isinstance(content, Sheet):
        return table_platform(content.frame.columns)
    if "worker" in request.chosen and "label" in request.chosen:
        return None
    records = [record for record in content.records[:20] if isinstance(record, dict)]
    names = [name for name, module in _RECORDS.items() if any(map(module.recognises, records))]
    if names == ["doccano"] and (request.wants_gold or "worker" in request.chosen):
        return None  # One member's file, or a shared one, is a plain table of ids and labels.
    return names[0] if names else None


class Export:
    """The submissions of all parts of a source."""

    def __init__(self, name: str, request: Request) -> None:
        self.name, self.request = name, request
        self.platform: str | None = None
        self._submissions: list[Submission] = []

    def add(self, platform: str, content: Sheet | Document) -> None:
        self._check_request(platform)
        self.platform = platform
        index = None
        try:
            read, records = self._reader(platform, content)
            for index, record in enumerate(records):  # noqa: B007 - the handler names the record.
                self._submissions.extend(read(record))
        except (LookupError, AttributeError, TypeError) as error:
            name = content.name if isinstance(content, Sheet) else content.part.name
            causes: dict[type, str] = {
                LookupError: str(error),
                KeyError: f"it lacks the field {error}",
            }
            raise InputError(
                f"{name if index is None else content.where(index) + ','} does not fit the format "
                f"{platform}: {causes.get(type(error), 'a field has the wrong shape')}."
            ) from error

    def _check_request(self, platform: str) -> None:
        if self.platform not in (None, platform):
            raise InputError(f"{self.name} mixes {self.platform} and {platform}. Read them apart.")
        if self.request.wants_gold and platform != "toloka":
            raise InputError(
                f"{self.name} is an export of {platform}, which holds responses but no gold. Give "
                "gold as a table of example and label."
            )
        if self.request.by:
            raise InputError(
                f"{self.name} is an export of {platform}, which is read a question at a time. Pass "
                "question= (--question) in place of by."
            )
        if "worker" in self.request.chosen and platform not in _TABLES:
            raise InputError(f"An export of {platform} names its workers; worker= does not apply.")

    def _reader(
        self, platform: str, content: Sheet | Document
    ) -> tuple[Callable[[Any], Iterator[Submission]], Iterable[Any]]:
        if isinstance(content, Sheet) != (platform in _TABLES):
            raise LookupError("it is not JSON" if isinstance(content, Sheet) else "it is JSON")
        if isinstance(content, Sheet):
            flat = [
                column.cast(pl.String) for column in content.frame if not column.dtype.is_nested()
            ]
            read = _TABLES[platform].reader(Columns(c.name for c in flat), self.request)
            return read, pl.DataFrame(flat).iter_rows(named=True)
        read = partial(_RECORDS.get(platform, peerannot).read, request=self.request)
        if platform == "doccano":
            read = partial(read, worker=doccano.worker_of(content.part))
        return read, content.records

    def sheet(self) -> Sheet:
        """Settle which submissions count."""
        submissions: Sequence[Submission] = self._submissions
        keep_first = self.platform == "zooniverse"
        if select := _SELECTIONS.get(self.platform or ""):
            submissions = select(submissions, self.request, self.name)
        if self.request.wants_gold:
            frame = gold_of(submissions, self.request, self.name)
        else:
            frame = settle(submissions, self.request, self.name, keep_first=keep_first)
        return Sheet(self.name, frame, lambda row: f"among its {self.platform} answers")
