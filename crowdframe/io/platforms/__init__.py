"""The exports of labelling platforms, one module per platform.

A platform's ``reader`` turns each record or row into ``Submission``s, and raises ``LookupError``
for one that lacks something; ``Export`` adds the file and the line. Its ``select`` decides what
only the whole export shows. Then ``questions`` chooses the question, and ``tables`` makes the
table of the kind asked for.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from crowdframe.errors import InputError
from crowdframe.io.formats.json import Document
from crowdframe.io.formats.raw_table import RawTable
from crowdframe.io.messages import option
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms import (
    appen,
    argilla,
    coco,
    doccano,
    label_studio,
    mturk,
    peerannot,
    prodigy,
    toloka,
    zooniverse,
)
from crowdframe.io.platforms.checkboxes import join_checkboxes
from crowdframe.io.platforms.identity import (
    check_copies,
    check_examples,
    check_workers,
    name_workers,
)
from crowdframe.io.platforms.questions import choose_question, wanted_question
from crowdframe.io.platforms.rows import Columns, ExportFile, Reader, Record, text_rows
from crowdframe.io.platforms.slots import read_form
from crowdframe.io.platforms.submissions import Submission
from crowdframe.io.platforms.tables import gold_table, labels_table

_Select = Callable[[list[Submission], ReadOptions, str], list[Submission]]


@dataclass(frozen=True)
class _Platform:
    reader: Callable[[ExportFile], Reader]
    is_header: Callable[[Columns], bool] | None = None
    is_record: Callable[[Record], bool] | None = None
    select: _Select | None = None
    keeps_first: bool = False
    """Whether a worker's first answer to an example counts, and not the last."""
    has_local_ids: bool = False
    """Whether each project numbers its own examples, so that files may disagree on them."""


_PLATFORMS = {
    "mturk": _Platform(mturk.reader, mturk.is_header, select=mturk.select),
    "toloka": _Platform(toloka.reader, toloka.is_header, select=read_form),
    "zooniverse": _Platform(
        zooniverse.reader, zooniverse.is_header, select=zooniverse.select, keeps_first=True
    ),
    "appen": _Platform(appen.reader, appen.is_header, appen.is_record, read_form),
    "coco": _Platform(coco.reader, is_record=coco.is_record, select=coco.select),
    "label_studio": _Platform(
        label_studio.reader, label_studio.is_header, label_studio.is_record, has_local_ids=True
    ),
    "prodigy": _Platform(prodigy.reader, is_record=prodigy.is_record, select=prodigy.select),
    "argilla": _Platform(
        argilla.reader, argilla.is_header, argilla.is_record, argilla.select, has_local_ids=True
    ),
    "doccano": _Platform(
        doccano.reader, doccano.is_header, doccano.is_record, doccano.select, has_local_ids=True
    ),
    "peerannot": _Platform(peerannot.reader, is_record=lambda record: False),
}
_N_RECORDS_TO_RECOGNISE = 500


def table_platform(header: Sequence[str]) -> str | None:
    """Name the platform whose header this is."""
    columns = Columns(header)
    return next(
        (name for name, p in _PLATFORMS.items() if p.is_header and p.is_header(columns)), None
    )


def platform_of(content: RawTable | Document, options: ReadOptions) -> str | None:
    """Name the platform that was asked for, or that the content shows."""
    if options.format is not None or not options.roles:
        return options.format if options.format in _PLATFORMS else None
    if isinstance(content, RawTable):
        name, keys = table_platform(content.frame.columns), content.frame.columns
    elif "worker" in options.chosen and "label" in options.chosen:
        return None
    else:
        records = [r for r in content.records[:_N_RECORDS_TO_RECOGNISE] if isinstance(r, dict)]
        tests = ((name, p.is_record) for name, p in _PLATFORMS.items() if p.is_record)
        name = next((name for name, is_record in tests if any(map(is_record, records))), None)
        keys = list(records[0]) if records else []
    # These layouts are also long tables, and some options can only mean that.
    if name == "doccano":
        return None if doccano.is_read_as_table(content, keys, options) else name
    if appen.is_header(Columns(keys)) or label_studio.is_header(Columns(keys)):
        names_gold = options.wants_gold and "label" in options.chosen
        names_value = "question" in keys and options.question not in (None, *keys)
        names_field = "worker" in options.chosen and isinstance(content, Document)
        return None if options.by or names_gold or names_value or names_field else name
    return name


@contextmanager
def _fitting(platform: str | None, place: Callable[[], str]) -> Iterator[None]:
    """Turn a failure on a record that has another shape into an ``InputError``."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, AttributeError, TypeError, ValueError, RecursionError) as error:
        causes: dict[type, str] = {LookupError: str(error), KeyError: f"it lacks the field {error}"}
        cause = causes.get(type(error), "a field has the wrong shape")
        raise InputError(f"{place()} does not fit the format {platform}: {cause}.") from error


class Export:
    """The submissions of all files of a source."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name, self.options = name, options
        self.platform: str | None = None
        self._submissions: list[Submission] = []

    def add(self, platform: str, content: RawTable | Document) -> None:
        is_table = isinstance(content, RawTable)
        self._check_options(platform, is_table)
        self.platform, reads = platform, _PLATFORMS[platform]
        file = self._file(content)
        submissions: list[Submission] = []
        with _fitting(platform, lambda: file.name):
            if not (reads.is_header if is_table else reads.is_record):
                raise LookupError("it is not JSON" if is_table else "it is JSON")
            read = reads.reader(file)
        index = 0
        with _fitting(platform, lambda: f"{content.where(index)},"):
            for index, record in enumerate(file.records):  # noqa: B007 - the message names it.
                submissions.extend(read(record))
        name_workers(submissions, file, content.worker)
        self._submissions += submissions

    def _file(self, content: RawTable | Document) -> ExportFile:
        if isinstance(content, Document):
            name, is_member = content.file.name, content.file.is_member
            return ExportFile(name, content.records, Columns([]), self.options, is_member)
        rows = text_rows(content.frame)
        columns = Columns(rows[0] if rows else content.frame.columns)
        return ExportFile(content.name, rows, columns, self.options, content.name != self.name)

    def _check_options(self, platform: str, is_table: bool) -> None:
        if self.platform not in (None, platform):
            raise InputError(f"{self.name} mixes {self.platform} and {platform}. Read them apart.")
        if self.options.by:
            raise InputError(
                f"{self.name} is an export of {platform}, which is read one question at a time. "
                f"Pass {option('question')} in place of by."
            )
        if self.options.examples is not None:
            raise InputError(
                f"examples is for surveys, and {self.name} is an export of {platform}."
            )
        if "worker" in self.options.chosen and (not is_table or platform in ("argilla", "doccano")):
            raise InputError(f"An export of {platform} names its workers; worker= does not apply.")

    def raw_table(self) -> RawTable:
        """Decide which submissions count, and lay them out as the kind asked for."""
        submissions, options, name = self._submissions, self.options, self.name
        platform = _PLATFORMS[self.platform or ""]
        with _fitting(self.platform, lambda: name):
            if platform.has_local_ids:
                check_examples(submissions, options, name)
            check_copies(submissions, options, across_files=not platform.has_local_ids)
            if platform.select:
                submissions = platform.select(submissions, options, name)
        if options.wants_gold:
            submissions = self._gold(submissions)
        else:
            check_workers(submissions, options)
        if options.kind == "tags" and wanted_question(options) in (None, "ticked"):
            join_checkboxes(submissions)
        question = choose_question(submissions, options, name)
        if options.wants_gold:
            return gold_table(submissions, question, options, name)
        return labels_table(submissions, question, options, name, keep_first=platform.keeps_first)

    def _gold(self, submissions: list[Submission]) -> list[Submission]:
        """Keep the answers that are marked as gold, or else those of the only worker."""
        if self.options.kind == "preferences":
            raise InputError(
                f"{self.name} is an export of {self.platform}. Gold for preferences is a table of "
                "item and score, which no export holds."
            )
        if gold := [each for each in submissions if each.is_gold]:
            return gold
        answered = [each for each in submissions if each.worker is not None and not each.cause]
        if len({(each.worker or each.file) for each in answered}) != 1:
            raise InputError(
                f"{self.name} is an export of {self.platform} that holds responses but no gold. "
                "Give gold as a table of example and label or, if a column holds it, pass "
                'format="long" with example= and label=.'
            )
        if self.platform not in ("coco", "doccano"):  # Their files are one person's by design.
            self.options.notes.append("No answer is marked as gold, so its only worker's are read.")
        return [replace(each, is_gold=True) for each in answered]
