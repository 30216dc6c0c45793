"""The methods by name, and the calls that take a name."""

import inspect
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

import polars as pl

from crowdframe._checks import check_choice
from crowdframe._typing import By, Table
from crowdframe.errors import InputError
from crowdframe.inference.methods.auto import auto
from crowdframe.inference.methods.awmv import awmv
from crowdframe.inference.methods.bwa import bwa
from crowdframe.inference.methods.dawid_skene import dawid_skene
from crowdframe.inference.methods.ebcc import ebcc
from crowdframe.inference.methods.gal_dawid_skene import gal_dawid_skene
from crowdframe.inference.methods.glad import glad
from crowdframe.inference.methods.gtic import gtic
from crowdframe.inference.methods.ibcc import ibcc
from crowdframe.inference.methods.iwmv import iwmv
from crowdframe.inference.methods.kos import kos
from crowdframe.inference.methods.mace import mace
from crowdframe.inference.methods.majority_vote import majority_vote
from crowdframe.inference.methods.plat import plat
from crowdframe.inference.methods.raykar import raykar
from crowdframe.inference.methods.zencrowd import zencrowd
from crowdframe.inference.result import Inference
from crowdframe.tables.encoding import Crowd

_FUNCTIONS: tuple[Callable[..., Inference], ...] = (
    auto,
    majority_vote,
    dawid_skene,
    gal_dawid_skene,
    glad,
    raykar,
    zencrowd,
    kos,
    plat,
    awmv,
    gtic,
    iwmv,
    mace,
    bwa,
    ibcc,
    ebcc,
)

METHODS: Mapping[str, Callable[..., Inference]] = MappingProxyType(
    {function.__name__: function for function in _FUNCTIONS}
)
"""Every method by name. Each is ``function(labels, *, gold=, by=, seed=, ...) -> Inference``."""

TWO_CLASS = frozenset({"raykar", "kos", "plat", "awmv"})


def infer(
    labels: Table,
    method: str = "auto",
    *,
    gold: Table | None = None,
    by: By = None,
    seed: int = 0,
    **options: Any,
) -> Inference:
    """Run a method of ``METHODS`` and return everything that it estimated.

    Examples with ``gold`` keep that label and inform the worker estimates. Each group of the ``by``
    columns is fitted alone. ``options`` are the method's own, such as ``history`` or ``max_iter``.

    Examples
    --------
    >>> labels = pl.DataFrame({"worker": ["ann", "bob", "cy"], "example": 7, "label": [1, 1, 0]})
    >>> infer(labels, "majority_vote").classes["share"].round(2).to_list()
    [0.33, 0.67]
    """
    check_choice("method", method, METHODS)
    if "history" in options and options["history"] is None:
        del options["history"]
    if "history" in options and not takes(method, "history"):
        able = ", ".join(name for name in METHODS if takes(name, "history"))
        raise InputError(f"{method} cannot use history. These can: {able}.")
    return METHODS[method](labels, gold=gold, by=by, seed=seed, **options)


def aggregate(
    labels: Table,
    method: str = "auto",
    *,
    gold: Table | None = None,
    by: By = None,
    seed: int = 0,
    **options: Any,
) -> pl.DataFrame:
    """Infer each example's true label: ``example, label, confidence, tied``, sorted by example.

    It takes the arguments of ``infer``, and returns that result's ``consensus``.

    Examples
    --------
    >>> labels = pl.DataFrame(
    ...     {"worker": ["ann", "bob", "cy"], "example": 7, "label": ["cat", "cat", "dog"]}
    ... )
    >>> aggregate(labels).select("example", "label").rows()
    [(7, 'cat')]
    """
    return infer(labels, method, gold=gold, by=by, seed=seed, **options).consensus


def infer_encoded(crowd: Crowd, method: str = "auto", **options: Any) -> Inference:
    """As ``infer``, on a crowd that is encoded already, with any gold and history inside it."""
    return infer(crowd, method, **options)


def takes(method: str, option: str) -> bool:
    """Whether a method has an option."""
    return option in inspect.signature(METHODS[method]).parameters
