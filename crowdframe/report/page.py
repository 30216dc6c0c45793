"""The page itself. Charts are drawn beforehand, so it holds no script and fetches nothing."""

from importlib.resources import files

import crowdframe.plot as plot
from crowdframe._checks import check_choice, check_number, checks_options, import_extra
from crowdframe._typing import Table
from crowdframe.errors import InputError
from crowdframe.inference import METHODS
from crowdframe.io.files.atomic import FilePath, replacing
from crowdframe.plot.style import BREAK, Chart
from crowdframe.report import audit as thresholds
from crowdframe.report import wording
from crowdframe.report.audit import Audit
from crowdframe.report.findings import findings, problems
from crowdframe.tables.schemas import gold_table, labels_table

_CHART_WIDTH = 400
_PURPOSE = "Writing a report"


@checks_options
def write_report(
    labels: Table,
    path: FilePath,
    *,
    gold: Table | None = None,
    title: str = "Labelling audit",
    method: str = "auto",
    seed: int = 0,
) -> None:
    """Write an audit of a labelling project as one HTML page, which opens offline.

    It leads with findings in plain sentences, and then shows the data's problems, the consensus,
    agreement, the workers, suspect pairs and the review queue. ``gold`` tests the consensus, which
    is made without it, and helps to judge the workers. It needs the extra ``plot``.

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
    check_choice("method", method, METHODS)
    check_number("seed", seed, whole=True)
    for module in ("altair", "vl_convert", "jinja2"):
        import_extra(module, "plot", _PURPOSE)
    audit = Audit(labels_table(labels), None if gold is None else gold_table(gold), method, seed)
    with replacing(path) as temporary:
        temporary.write_text(_render(audit, title), encoding="utf-8")


def _render(audit: Audit, title: str) -> str:
    jinja = import_extra("jinja2", "plot", _PURPOSE)
    templates = jinja.Environment(
        autoescape=True, undefined=jinja.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(
        percent=wording.percent,
        fixed=wording.fixed,
        counted=wording.counted,
        name=wording.name,
        svg=_svg,
    )
    source, style = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.html", "page.css")
    )
    return templates.from_string(source).render(
        audit=audit,
        findings=findings(audit),
        problems=problems(audit),
        thresholds=thresholds,
        plot=plot,
        title=title,
        style=style,
    )


def _svg(chart: Chart) -> str:
    """Draw a chart narrow enough for a phone. Vega escapes the text in it."""
    fitted = chart.properties(width=_CHART_WIDTH, autosize={"type": "fit-x", "contains": "padding"})
    converter = import_extra("vl_convert", "plot", _PURPOSE)
    spec = fitted.configure(font="Arial, sans-serif", view={"stroke": None}).to_dict()
    return converter.vegalite_to_svg(spec, allowed_base_urls=[]).replace(BREAK, "")
