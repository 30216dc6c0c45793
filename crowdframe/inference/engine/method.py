"""The record that describes a built-in method."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from crowdframe._checks import check_options
from crowdframe._typing import By, Table
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.fitting import BlockModel
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.result import Inference

_COMMON = ("labels", "gold", "history", "by", "seed")


@dataclass(frozen=True)
class Method:
    """A built-in method and its traits."""

    function: Callable[..., Inference]
    """The public function. Its signature gives the name, the options and their defaults."""
    fit: Callable[..., Estimates]
    """Takes a run and the options, with ``max_iter``, ``tol`` and ``progress`` as one ``loop``."""
    checks: Mapping[str, Callable[[str, Any], object]] = field(default_factory=dict)
    """For each option that needs one, a function of its name and value that raises if it is bad."""
    two_class: bool = False
    on_cluster: bool = True
    may_collapse: bool = True
    """Whether overruling many unanimous examples of a class is a sign of failure."""
    is_one_kernel: bool = False
    """Whether a small group's fit is nearly all one kernel, and so gains from threads."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return {p.name: p.default for p in inspect.signature(self.function).parameters.values()}

    def model(self, **options: Any) -> BlockModel:
        """Check the method's own options, and bind them."""
        check_options(self.name, options, self.defaults)
        options = {k: v for k, v in self.defaults.items() if k not in _COMMON} | options
        for name, check in self.checks.items():
            check(name, options[name])
        if "max_iter" in options:
            options["loop"] = Loop(*map(options.pop, ("max_iter", "tol", "progress")))
        traits = self.two_class, self.may_collapse, self.is_one_kernel
        return BlockModel(self.name, partial(self.fit, **options), *traits)

    def infer(
        self,
        labels: Table,
        gold: Table | None,
        by: By,
        seed: int,
        history: Table | None = None,
        **options: Any,
    ) -> Inference:
        """The body of the public function, which passes on all its arguments."""
        return solve(self.model(**options), labels, gold, history, by, seed)
