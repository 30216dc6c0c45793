"""The built-in methods. Each name is a module of ``methods/`` that has a ``METHOD`` record."""

from collections.abc import Callable, Mapping
from importlib import import_module
from types import MappingProxyType

from crowdframe.inference.engine.method import Method
from crowdframe.inference.result import Inference

_NAMES = (
    *("auto", "majority_vote", "dawid_skene", "gal_dawid_skene", "glad", "raykar", "zencrowd"),
    *("kos", "plat", "awmv", "gtic", "iwmv", "mace", "bwa", "ibcc", "ebcc"),
)

RECORDS: Mapping[str, Method] = {
    name: import_module(f"crowdframe.inference.methods.{name}").METHOD for name in _NAMES
}
METHODS: Mapping[str, Callable[..., Inference]] = MappingProxyType(
    {name: record.function for name, record in RECORDS.items()}
)
"""Every method by name. Each is ``function(labels, *, gold=, by=, seed=, ...) -> Inference``."""
