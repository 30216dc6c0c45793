"""The readers: from any source and format to one checked table, with at most one warning."""

from collections.abc import Sequence

import polars as pl

from crowdframe._checks import checks_options
from crowdframe.io.files.sources import Source, source_name
from crowdframe.io.formats.csv.reader import CEKA_ROLES
from crowdframe.io.options import Request, checked_request
from crowdframe.io.pipeline import load
from crowdframe.tables.columns import GOLD_SYNONYMS, LABELS_SYNONYMS


@checks_options
def read_labels(
    path: Source,
    *,
    worker: str | None = None,
    example: str | None = None,
    label: str | None = None,
    format: str | None = None,
    question: str | int | None = None,
    workflow: str | int | None = None,
    workers: Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    null_values: str | Sequence[str] | None = None,
    fold_case: bool = False,
) -> pl.DataFrame:
    """Read responses as ``worker, example, label``, from a file as it was saved.

    Reads delimited text, CEKA's response files, Parquet, JSON, workbooks and the exports of
    labelling platforms, packed or not. A long table's other columns follow the three. Whatever was
    left out or looks like a slip is told in one ``CrowdWarning``.

    Parameters
    ----------
    path
        A file, a folder or glob pattern of parts, an open file, or "-" for standard input.
    worker, example, label
        The columns to use, where their names do not tell.
    format
        "wide" for a column a worker, "peerannot", or, to overrule what the content suggests,
        "long", "ceka" or the name of a platform.
    question, workflow
        Which to read, where the file holds several. Workflows are Zooniverse's.
    workers
        The workers' columns of a wide sheet.
    by
        Columns that tell questions apart, so that answers to two of them are no repeats.
    sheet, header, encoding
        A workbook's sheet, whether there is a header, and the text's encoding, if not as detected.
    null_values
        What counts as missing besides an empty cell.
    fold_case
        Put ids and labels in lower case.

    Examples
    --------
    >>> import io
    >>> read_labels(io.StringIO("Item;Annotator;Answer\\n007;ann;cat\\n7;bob;None\\n")).rows()
    [('ann', '007', 'cat'), ('bob', '7', 'None')]
    """
    request = checked_request(
        LABELS_SYNONYMS,
        {"worker": worker, "example": example, "label": label},
        format=format,
        question=question,
        workflow=workflow,
        workers=workers,
        by=by,
        sheet=sheet,
        header=header,
        encoding=encoding,
        null_values=null_values,
        fold_case=fold_case,
    )
    return _read(path, request)


@checks_options
def read_gold(
    path: Source,
    *,
    example: str | None = None,
    label: str | None = None,
    format: str | None = None,
    question: str | int | None = None,
    by: str | Sequence[str] | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    null_values: str | Sequence[str] | None = None,
    fold_case: bool = False,
) -> pl.DataFrame:
    """Read gold, or a consensus, as ``example, label`` and the columns named in ``by``.

    Takes the files and options of ``read_labels``, and the ``GOLDEN`` column of a Toloka export. An
    example that has two different labels is an error.

    Examples
    --------
    >>> import io
    >>> read_gold(io.StringIO("id,truth\\n1,cat\\n2,\\n")).rows()
    [(1, 'cat'), (2, None)]
    """
    request = checked_request(
        GOLD_SYNONYMS,
        {"example": example, "label": label},
        format=format,
        question=question,
        by=by,
        sheet=sheet,
        header=header,
        encoding=encoding,
        null_values=null_values,
        fold_case=fold_case,
    )
    return _read(path, request)


@checks_options
def read_table(
    path: Source,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    null_values: str | Sequence[str] | None = None,
    fold_case: bool = False,
) -> pl.DataFrame:
    """Read any other table with a header, such as a consensus, probabilities or a confusion table.

    Ids and labels are typed as ``read_labels`` does. Other columns become numbers or Booleans where
    all of their values are such.

    Examples
    --------
    >>> import io
    >>> read_table(io.StringIO("example,label,confidence,tied\\n3.10,1,0.5,true\\n")).rows()
    [('3.10', 1, 0.5, True)]
    """
    name = source_name(path).lower().removesuffix(".gz")
    request = checked_request(
        next((roles for suffix, roles in CEKA_ROLES.items() if name.endswith(suffix)), {}),
        {},
        sheet=sheet,
        encoding=encoding,
        null_values=null_values,
        fold_case=fold_case,
    )
    return _read(path, request)


def _read(source: Source, request: Request) -> pl.DataFrame:
    table = load(source, request)
    request.tell(source_name(source))
    return table
