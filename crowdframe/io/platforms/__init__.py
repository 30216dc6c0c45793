"""The exports of labelling platforms, one module per platform.

Each module turns a record or a row into ``Submission``s, and raises ``LookupError`` for one that
lacks something; this one adds the file and the line.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from crowdframe.errors import InputError
from crowdframe.io.formats.json import Document
from crowdframe.io.formats.raw_table import RawTable
from crowdframe.io.options import PLATFORMS, ReadOptions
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
from crowdframe.io.platforms.submissions import Submission, to_gold, to_labels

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


def platform_of(content: RawTable | Document, options: ReadOptions) -> str | None:
    """Name the platform that was asked for, or that the content shows."""
    if options.format is not None or not options.roles:
        return options.format if options.format in PLATFORMS else None
    if isinstance(content, RawTable):
        return table_platform(content.frame.columns)
    if "worker" in options.chosen and "label" in options.chosen:
        return None
    records = [record for record in content.records[:20] if isinstance(record, dict)]
    names = [name for name, module in _RECORDS.items() if any(map(module.recognises, records))]
    if names == ["doccano"] and (options.wants_gold or "worker" in options.chosen):
        return None  # One member's file, or a shared one, is a plain table of ids and labels.
    return names[0] if names else None


class Export:
    """The submissions of all files of a source."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name, self.options = name, options
        self.platform: str | None = None
        self._submissions: list[Submission] = []

    def add(self, platform: str, content: RawTable | Document) -> None:
        self._check_options(platform)
        self.platform = platform
        index = None
        try:
            read, records = self._reader(platform, content)
            for index, record in enumerate(records):  # noqa: B007 - the handler names the record.
                self._submissions.extend(read(record))
        except (LookupError, AttributeError, TypeError) as error:
            name = content.name if isinstance(content, RawTable) else content.file.name
            causes: dict[type, str] = {
                LookupError: str(error),
                KeyError: f"it lacks the field {error}",
            }
            raise InputError(
                f"{name if index is None else content.where(index) + ','} does not fit the format "
                f"{platform}: {causes.get(type(error), 'a field has the wrong shape')}."
            ) from error

    def _check_options(self, platform: str) -> None:
        if self.platform not in (None, platform):
            raise InputError(f"{self.name} mixes {self.platform} and {platform}. Read them apart.")
        if self.options.wants_gold and platform != "toloka":
            raise InputError(
                f"{self.name} is an export of {platform}, which holds responses but no gold. Give "
                "gold as a table of example and label."
            )
        if self.options.by:
            raise InputError(
                f"{self.name} is an export of {platform}, which is read one question at a time. "
                "Pass question= (--question) in place of by."
            )
        if "worker" in self.options.chosen and platform not in _TABLES:
            raise InputError(f"An export of {platform} names its workers; worker= does not apply.")

    def _reader(
        self, platform: str, content: RawTable | Document
    ) -> tuple[Callable[[Any], Iterator[Submission]], Iterable[Any]]:
        if isinstance(content, RawTable) != (platform in _TABLES):
            raise LookupError("it is not JSON" if isinstance(content, RawTable) else "it is JSON")
        if isinstance(content, RawTable):
            flat = [
                column.cast(pl.String) for column in content.frame if not column.dtype.is_nested()
            ]
            read = _TABLES[platform].reader(Columns(c.name for c in flat), self.options)
            return read, pl.DataFrame(flat).iter_rows(named=True)
        read = partial(_RECORDS.get(platform, peerannot).read, options=self.options)
        if platform == "doccano":
            read = partial(read, worker=doccano.worker_of(content.file))
        return read, content.records

    def raw_table(self) -> RawTable:
        """Decide which submissions count."""
        submissions: Sequence[Submission] = self._submissions
        keep_first = self.platform == "zooniverse"
        if select := _SELECTIONS.get(self.platform or ""):
            submissions = select(submissions, self.options, self.name)
        if self.options.wants_gold:
            frame = to_gold(submissions, self.options, self.name)
        else:
            frame = to_labels(submissions, self.options, self.name, keep_first=keep_first)
        return RawTable(self.name, frame, lambda row: f"among its {self.platform} answers")
