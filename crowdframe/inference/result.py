"""What a method returns."""

import html
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from crowdframe._messages import listing

_TABLES = (
    *("consensus", "probabilities", "workers", "classes", "trace"),
    *("members", "gold_use", "frequencies", "held_out"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Inference:
    """Everything that a method estimated, as tables. Each is built when it is first read.

    With ``by=``, the columns that it names come first in every table. A pickled ``Inference``
    holds these tables and nothing else.

    Attributes
    ----------
    method : str
        The name of the method.
    converged : bool
        Whether the last round changed no probability by more than ``tol``.
    threshold : float or None
        PLAT's and AWMV's threshold on the share of positive responses; otherwise None.

    Examples
    --------
    >>> import crowdframe as cf
    >>> labels = pl.DataFrame({"worker": ["ann", "bob", "cy"], "example": 7, "label": [1, 1, 0]})
    >>> cf.majority_vote(labels).workers.select("worker", "n_labels").row(0)
    ('ann', 1)
    """

    method: str
    converged: bool
    threshold: float | None
    _build: Callable[[str], pl.DataFrame | None]
    _by: tuple[str, ...] = ()
    _local: bool = True
    """False where the consensus may be too large to read for a summary."""
    _warning: str | None = None

    def _table(self, name: str) -> pl.DataFrame:
        table = self._build(name)
        assert table is not None  # Only members and frequencies are optional.
        return table

    @cached_property
    def consensus(self) -> pl.DataFrame:
        """``example, label, confidence, tied`` and the method's own columns, sorted by example."""
        return self._table("consensus")

    @cached_property
    def probabilities(self) -> pl.DataFrame:
        """``example, label, probability``; a missing row is 0."""
        return self._table("probabilities")

    @cached_property
    def workers(self) -> pl.DataFrame:
        """``worker, n_labels, accuracy`` and the method's own columns."""
        return self._table("workers")

    @cached_property
    def classes(self) -> pl.DataFrame:
        """``label, share``: each class's mean probability."""
        return self._table("classes")

    @cached_property
    def trace(self) -> pl.DataFrame:
        """``iteration, change`` and, where the method has one, ``objective``."""
        return self._table("trace")

    @cached_property
    def members(self) -> pl.DataFrame | None:
        """How ``auto`` weighed its models: ``member, weight``. None for other methods."""
        return self._build("members")

    @cached_property
    def gold_use(self) -> pl.DataFrame | None:
        """How ``auto`` used the gold: ``use, n_gold, reason``. None for other methods.

        ``use`` is "learned" if the gold corrected the result, "pinned" if it only helped to judge
        the workers, or "kept" if it only set its own examples. Without gold, the table is empty.
        """
        return self._build("gold_use")

    @cached_property
    def frequencies(self) -> pl.DataFrame | None:
        """PLAT's and AWMV's curve: ``frequency, n_examples, threshold``. None for other methods."""
        return self._build("frequencies")

    @cached_property
    def _held_out(self) -> pl.DataFrame:
        """``example, label, probability, chosen`` for the gold examples, as if they had no gold."""
        return self._table("held_out")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the tables alone, which any later release can open."""
        build = self._build
        if self._local:
            build = {name: self._build(name) for name in _TABLES}.get
        return type(self), (
            self.method,
            self.converged,
            self.threshold,
            build,
            self._by,
            self._local,
        )

    def _summary(self) -> list[tuple[str, str]]:
        n_labels, n_workers = self.workers["n_labels"].sum(), self.workers["worker"].n_unique()
        lines = [
            ("responses", f"{n_labels:,} from {n_workers:,} workers"),
            ("classes", listing(self.classes["label"].unique(maintain_order=True), 6)),
        ]
        if self._local:
            lines.append(
                ("examples", f"{self.consensus.height:,}, {self.consensus['tied'].sum():,} tied")
            )
            if len(confidence := self.consensus["confidence"].drop_nulls().to_numpy()):
                unsure = f"{(confidence < 0.8).sum():,} under 0.8"
                lines.append(("confidence", f"mean {confidence.mean():.3f}, {unsure}"))
        if self.members is not None and self.members.columns[0] == "member":
            weights = self.members.select("member", "weight").rows()
            lines.append(("members", ", ".join(f"{name} {weight:.2f}" for name, weight in weights)))
        if "role" in self.workers and not self._by:
            lines += _screening(self.workers)
        if self.gold_use is not None and self.gold_use.height == 1:
            use, n_gold, reason = self.gold_use.select("use", "n_gold", "reason").row(0)
            lines.append(("gold", f"{n_gold:,} examples, {use}: {reason}"))
        if self.threshold is not None:
            lines.append(("threshold", f"{self.threshold:.3f}"))
        if self.trace.height and self.members is None:
            ending = "converged" if self.converged else "stopped at max_iter"
            lines.append(("rounds", f"{self.trace.height:,}, {ending}"))
        return [*lines, ("tables", "consensus, probabilities, workers, classes, trace")]

    def __repr__(self) -> str:
        lines = [f"  {name:<11} {text}" for name, text in self._summary()]
        return "\n".join([f"Inference by {self.method}", *lines])

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th>{name}</th><td style="text-align: left">{html.escape(text)}</td></tr>'
            for name, text in self._summary()
        )
        return f"<table><caption>Inference by {html.escape(self.method)}</caption>{rows}</table>"


def _screening(workers: pl.DataFrame) -> list[tuple[str, str]]:
    """Describe the copies, rules and constant workers that ``auto`` found."""
    groups: dict[object, list[object]] = {}
    roles: dict[str, list[object]] = {"rule": [], "constant": []}
    for worker, role, first in workers.select("worker", "role", "merged_with").iter_rows():
        if first is not None:
            groups.setdefault(first, []).append(worker)
        if role in roles:
            roles[role].append(worker)
    lines = [("merged", listing(group, 6)) for group in list(groups.values())[:5]]
    return lines + [(role, listing(found, 6)) for role, found in roles.items() if found]
