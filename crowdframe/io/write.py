"""The writers. A file's name chooses its format, and it is replaced only when complete."""

import gzip
import shutil
from pathlib import Path

import polars as pl

from crowdframe._checks import check_choice, checks_options
from crowdframe._messages import listing
from crowdframe._typing import By, Table
from crowdframe.errors import InputError
from crowdframe.io.ceka import write_ceka
from crowdframe.io.files.atomic import replacing
from crowdframe.io.files.paths import FilePath, as_path
from crowdframe.io.formats.ceka import CEKA_ROLES
from crowdframe.io.formats.csv.writer import write_delimited
from crowdframe.io.formats.excel import write_workbook
from crowdframe.io.layouts import CORNERS, SPAN
from crowdframe.io.messages import as_input_error
from crowdframe.tables.columns import GOLD_NAMES
from crowdframe.tables.frames import to_frame
from crowdframe.tables.groups import by_columns
from crowdframe.tables.schemas import as_labels, example_labels, gold_table

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t"}
_GOLD_COLUMNS = ("example", "item", *SPAN, *CORNERS, "label", "score")
_SUFFIXES = (*CEKA_ROLES, *_SEPARATORS, ".parquet", ".pq", ".jsonl", ".ndjson", ".json", ".xlsx")


@checks_options
def write_labels(labels: Table, path: FilePath, *, escape_formulas: bool = False) -> None:
    """Write responses, with any other columns, as ``write_table`` does.

    Parameters
    ----------
    labels : DataFrame
        One row per response: ``worker, example, label`` and any other columns.
    path : str or path
        The file to write. Its suffix chooses the format.
    escape_formulas : bool, default False
        In CSV and TSV, put an apostrophe before cells that a spreadsheet would run as formulas.

    Returns
    -------
    None
        An existing file is replaced only when the new one is complete.

    Examples
    --------
    >>> import tempfile
    >>> path = Path(tempfile.mkdtemp(), "cats.response.txt")
    >>> write_labels(pl.DataFrame({"worker": ["ann"], "example": ["007"], "label": [1]}), path)
    >>> path.read_text()
    'ann\\t007\\t1\\n'
    """
    table = to_frame(labels, "labels")
    is_other = _is_other_kind(table) and ("worker" in table.columns or "left" in table.columns)
    write_table(table if is_other else as_labels(table), path, escape_formulas=escape_formulas)


@checks_options
def write_gold(
    gold: Table, path: FilePath, *, by: By = None, escape_formulas: bool = False
) -> None:
    """Write ``example, label`` and the columns named in ``by``, as ``write_table`` does.

    Parameters
    ----------
    gold : DataFrame
        One row per example: ``example, label``.
    path : str or path
        The file to write. Its suffix chooses the format.
    by : str or list of str, optional
        Other columns to write, such as a question.
    escape_formulas : bool, default False
        In CSV and TSV, put an apostrophe before cells that a spreadsheet would run as formulas.

    Returns
    -------
    None
        An existing file is replaced only when the new one is complete.

    Examples
    --------
    >>> import tempfile
    >>> path = Path(tempfile.mkdtemp(), "gold.csv")
    >>> write_gold(pl.DataFrame({"item": [7], "truth": ["cat"]}), path)
    >>> path.read_text()
    'example,label\\n7,cat\\n'
    """
    others = by_columns(by, gold, "gold")
    table = to_frame(gold, "gold")
    if _is_other_kind(table):
        own = [name for name in table.columns if name in _GOLD_COLUMNS]
        table = to_frame(table, "gold", list(dict.fromkeys([*own, *others])))
    else:
        table = example_labels(table, "gold", others) if others else gold_table(table)
    write_table(table, path, escape_formulas=escape_formulas)


@checks_options
def write_table(table: Table, path: FilePath, *, escape_formulas: bool = False) -> None:
    """Write any table, such as a consensus, in the format that the file's name ends in.

    That is ``.csv``, ``.tsv``, ``.parquet``, ``.jsonl``, ``.json``, ``.xlsx``, ``.response.txt`` or
    ``.gold.txt``, and then ``.gz`` for gzip. CSV and TSV keep values exactly and warn of cells that
    a spreadsheet would run as formulas. In those and in workbooks, a list of tags is JSON text.

    Parameters
    ----------
    table : DataFrame
        The table to write.
    path : str or path
        The file to write. Its suffix chooses the format.
    escape_formulas : bool, default False
        In CSV and TSV, put an apostrophe before cells that a spreadsheet would run as formulas.

    Returns
    -------
    None
        An existing file is replaced only when the new one is complete.

    Examples
    --------
    >>> import tempfile
    >>> path = Path(tempfile.mkdtemp(), "consensus.csv")
    >>> write_table(pl.DataFrame({"label": ["=1+1", "-1"]}), path, escape_formulas=True)
    >>> path.read_text().split()
    ['label', "'=1+1", '-1']
    """
    check_choice("escape_formulas", escape_formulas, (True, False))
    frame, name = to_frame(table, "table"), str(as_path(path))
    suffix = output_suffix(path)
    with replacing(path) as temporary, as_input_error(f"{name} cannot be written"):
        _write(frame, temporary, name, suffix, escape_formulas)
        if name.lower().endswith(".gz"):
            plain = temporary.rename(temporary.with_name(".plain"))
            with (
                plain.open("rb") as source,
                temporary.open("wb") as target,
                gzip.GzipFile("", "wb", 6, target, mtime=0) as compressed,
            ):
                shutil.copyfileobj(source, compressed)


def _is_other_kind(table: pl.DataFrame) -> bool:
    """Whether a table holds ratings, tags, preferences, spans or boxes under their own names."""
    names = set(table.columns)
    if not {"example", "label"} <= names:
        return {"left", "right", "label"} <= names or (
            {"item", "score"} <= names and len(names & {"label", *GOLD_NAMES}) == 0
        )
    label = table["label"]
    has_fractions = label.dtype.is_float() and (label.drop_nans() % 1 != 0).any()
    # A class may come with a clip's start and end, but then once per example, and before them.
    has_objects = any(
        names >= shape.keys()
        and (
            table.columns.index("label") > min(map(table.columns.index, shape))
            or ("worker" not in names and table["example"].is_duplicated().any())
        )
        for shape in (SPAN, CORNERS)
    )
    return bool(has_fractions or has_objects or isinstance(label.dtype, pl.List))


def output_suffix(path: FilePath) -> str:
    """Choose the format from a name. One with no suffix, such as a pipe's, gets CSV."""
    name = as_path(path).name.lower().removesuffix(".gz")
    suffix = next((suffix for suffix in _SUFFIXES if name.endswith(suffix)), None)
    if suffix is None and "." in name.lstrip(".") and not as_path(path).is_dir():
        hint = " For ARFF there is cf.write_arff." if name.endswith((".arff", ".arffx")) else ""
        raise InputError(
            f"The name {str(path)!r} does not say which format to write. End it in one of "
            f"{listing(_SUFFIXES)}.{hint}"
        )
    return suffix or ".csv"


def _write(table: pl.DataFrame, path: Path, name: str, suffix: str, escape_formulas: bool) -> None:
    if suffix in CEKA_ROLES:
        write_ceka(table, path, name, suffix)
    elif suffix in _SEPARATORS:
        write_delimited(table, path, _SEPARATORS[suffix], escape_formulas)
    elif suffix == ".xlsx":
        write_workbook(table, path, name)
    elif suffix == ".json":
        table.write_json(path)
    elif suffix in (".jsonl", ".ndjson"):
        table.write_ndjson(path)
    else:
        table.write_parquet(path)
