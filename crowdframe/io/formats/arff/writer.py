"""Writing ARFF and ARFFX.

liac-arff's writer is not used: it writes the text "?" as a missing value and leaves braces bare.
"""

from pathlib import Path

import numpy as np
import polars as pl

from crowdframe._checks import checks_options
from crowdframe._messages import listing, warn
from crowdframe._typing import Table
from crowdframe.errors import InputError
from crowdframe.io.files.atomic import FilePath, as_path, replacing
from crowdframe.io.formats.arff import dates
from crowdframe.io.formats.arff.reader import unused_name
from crowdframe.io.formats.ceka import check_plain
from crowdframe.io.options import blaming, counted
from crowdframe.tables.ids import shared_positions, take
from crowdframe.tables.schemas import features_table, gold_table

_BARE = r"^[A-Za-z0-9_.+\-]+$"
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t", "%": "\\%"}
# Readers take the doubled backslash as the sign that this file's backslashes are escapes.
_ESCAPES_REMARK = "% Within quotes, a backslash starts an escape and is itself written \\\\."


@checks_options
def write_arff(features: Table, gold: Table | None, path: FilePath) -> None:
    """Write features, with the gold labels as the last attribute, to ``.arff`` or ``.arffx``.

    Only ARFFX holds ids, so ARFF needs examples that count from 0. Text becomes nominal attributes.
    An example without gold gets a missing class.

    Examples
    --------
    >>> import tempfile
    >>> path = Path(tempfile.mkdtemp(), "shelf.arffx")
    >>> features = pl.DataFrame({"example": ["jug"], "size": [2.5]})
    >>> write_arff(features, pl.DataFrame({"example": ["jug"], "label": ["throw away"]}), path)
    >>> print(path.read_text())
    @relation shelf
    @attribute size numeric
    @attribute class {'throw away'}
    @data
    2.5,'throw away'
    @ID-MAP
    jug
    """
    target = as_path(path)
    if target.suffix.lower() not in (".arff", ".arffx"):
        raise InputError(f"The name {str(target)!r} must end in .arff or .arffx.")
    features = features_table(features)
    known = None if gold is None else gold_table(gold).drop_nulls("label")
    labels = labels_of(features, known)
    with replacing(target) as temporary:
        dump_arff(features, labels, labels if known is None else known["label"], temporary, target)
    if known is not None and (n_left := known.height - labels.count()):
        warn(f"{target}: left out the gold of {counted(n_left, 'example')} without features.")


def labels_of(features: pl.DataFrame, gold: pl.DataFrame | None) -> pl.Series:
    """Line gold up with the rows of the features."""
    if gold is None or gold.is_empty() or features.is_empty():
        return pl.Series("label", [None] * features.height, pl.String)
    rows = shared_positions(features["example"], gold["example"], "features", "gold")
    return take(gold["label"], rows)


def dump_arff(
    features: pl.DataFrame, labels: pl.Series, classes: pl.Series, path: Path, target: Path
) -> None:
    """Write to ``path`` the file that is to be ``target``; ``classes`` may hold repeats."""
    ids, *columns = features
    has_ids = target.suffix.lower() == ".arffx"
    if has_ids:
        check_plain(ids, str(target))
    elif not ids.cast(pl.String).equals(pl.Series(np.arange(len(ids))).cast(pl.String)):
        raise InputError(
            f"{target} cannot hold the ids {listing(ids.head(3))}: ARFF's rows count from 0. End "
            "the name in .arffx, which keeps them."
        )
    with blaming(f"{target} cannot be written"):
        attributes = [*map(_attribute, columns), _nominal(labels, classes)]
        names = [column.name for column in columns]
        relation, *names = _quoted(pl.Series([target.stem, *names, unused_name("class", names)]))
        header = [f"@relation {relation}"]
        header += [f"@attribute {n} {kind}" for n, (kind, _) in zip(names, attributes, strict=True)]
        if any("\\" in line for line in header):
            header.insert(0, _ESCAPES_REMARK)
        cells = pl.DataFrame({str(i): cells for i, (_, cells) in enumerate(attributes)})
        with path.open("wb") as file:
            file.write("\n".join([*header, "@data\n"]).encode())
            cells.write_csv(file, include_header=False, quote_style="never", null_value="?")
            if has_ids:
                file.write(b"@ID-MAP\n")
                ids.to_frame().write_csv(file, include_header=False, quote_style="never")


def _attribute(column: pl.Series) -> tuple[str, pl.Series]:
    """Give a column's declared type and its cells."""
    name, dtype, column = column.name, column.dtype, column.alias("")
    if dtype.is_integer():
        return "integer", column
    if dtype.is_numeric():
        numbers = column.cast(pl.Float64).fill_nan(None)
        if numbers.is_infinite().any():
            numbers = numbers.cast(pl.String).str.replace("inf", "Infinity")
        return "numeric", numbers
    if dtype in (pl.Date, pl.Datetime):
        pattern, text = dates.as_text(column)
        return f'date "{pattern}"', _quoted(text)
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Null):
        return _nominal(column, column)
    raise InputError(
        f"The column {name!r} of features has the type {dtype}, which ARFF cannot hold. "
        "Cast it to numbers or text."
    )


def _nominal(column: pl.Series, values: pl.Series) -> tuple[str, pl.Series]:
    declared = _quoted(values.drop_nulls().unique().sort())
    return f"{{{','.join(declared)}}}" if len(declared) else "string", _quoted(column)


def _quoted(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    quoted = "'" + text.str.replace_many(_ESCAPES) + "'"
    return text.zip_with(text.str.contains(_BARE).fill_null(True), quoted)
