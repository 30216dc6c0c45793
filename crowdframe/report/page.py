"""Rendering the report. Charts become SVG, so the page has no script and fetches nothing."""

import crowdframe.plot as plot
from crowdframe._checks import check_number, checks_options, import_extra
from crowdframe._messages import counted
from crowdframe._typing import Table
from crowdframe.errors import InputError
from crowdframe.inference import MethodLike, method_name
from crowdframe.io.files.atomic import replacing
from crowdframe.io.files.paths import FilePath
from crowdframe.plot.style import ZERO_WIDTH_SPACE, Chart
from crowdframe.report import audit as thresholds
from crowdframe.report.audit import Audit
from crowdframe.report.findings import findings, problems
from crowdframe.report.formatting import fixed, name, percent
from crowdframe.tables.schemas import gold_table, labels_table

_CHART_WIDTH = 400


@checks_options
def write_report(
    labels: Table,
    path: FilePath,
    *,
    gold: Table | None = None,
    title: str = "Labelling audit",
    method: MethodLike = "auto",
    seed: int = 0,
) -> None:
    """Write an audit of a labelling project as one HTML page, which opens offline.

    The page starts with findings in plain sentences. It then shows problems in the data, the
    consensus, agreement, the workers, suspect pairs and the review queue. It needs the extra
    ``plot``.

    Parameters
    ----------
    labels : Table
        One row per response, with the columns ``worker``, ``example`` and ``label``.
    path : str or path
        The HTML file to write. An existing file is replaced only when the new page is complete.
    gold : Table, optional
        Known labels (``example``, ``label``). They test the consensus, which is inferred without
        them, and help to estimate the workers' accuracy.
    title : str, default "Labelling audit"
        The heading of the page.
    method : str or callable, default "auto"
        The inference method: a name in ``cf.METHODS``, or a function from a labels table to a
        consensus, a probabilities table or an ``Inference``.
        A function must label every answered example, and use only the workers' classes.
    seed : int, default 0
        Seed for ties, random starts and the interval of alpha.

    Returns
    -------
    None
        The page is written to ``path``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import crowdframe as cf
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(cf.simulate.crowd(100).labels, path := pathlib.Path(folder, "audit.html"))
    ...     "Review queue" in path.read_text(encoding="utf-8")
    True
    """
    if not isinstance(title, str):
        raise InputError(f"title must be text, not {title!r}.")
    inferred_by = method_name(method)
    check_number("seed", seed, whole=True)
    for module in ("altair", "vl_convert", "jinja2"):
        import_extra(module, "plot", "Writing a report")
    audit = Audit(labels_table(labels), None if gold is None else gold_table(gold), method, seed)
    with replacing(path) as temporary:
        temporary.write_text(_render(audit, title, inferred_by), encoding="utf-8")


def _render(audit: Audit, title: str, method: str) -> str:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("crowdframe.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(percent=percent, fixed=fixed, counted=counted, name=name, svg=_svg)
    templates.globals.update(thresholds=thresholds, plot=plot)
    return templates.get_template("page.html").render(
        audit=audit, findings=findings(audit), problems=problems(audit), title=title, method=method
    )


def _svg(chart: Chart) -> str:
    """Draw a chart narrow enough for a phone. Vega escapes the text in it."""
    import vl_convert

    fitted = chart.properties(width=_CHART_WIDTH, autosize={"type": "fit-x", "contains": "padding"})
    spec = fitted.configure(font="Arial, sans-serif", view={"stroke": None}).to_dict()
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).replace(ZERO_WIDTH_SPACE, "")
