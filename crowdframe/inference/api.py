"""The calls that take a method, as a name or as a function."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

import polars as pl

from crowdframe._checks import check_choice, check_number, check_options
from crowdframe._typing import By, Table
from crowdframe.errors import InputError
from crowdframe.inference.engine.fitting import Model
from crowdframe.inference.engine.group_tables import without_unmatched
from crowdframe.inference.engine.method import Method
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.own_methods import FunctionModel
from crowdframe.inference.registry import METHODS, RECORDS
from crowdframe.inference.result import Inference
from crowdframe.tables.encoding import Crowd
from crowdframe.tables.order import Order, is_ordered

MethodLike: TypeAlias = str | Callable[..., Any]
MethodsLike: TypeAlias = MethodLike | Iterable[MethodLike] | Mapping[str, MethodLike]


def infer(
    labels: Table,
    method: MethodLike = "auto",
    *,
    gold: Table | None = None,
    order: Order = None,
    by: By = None,
    seed: int = 0,
    allow_unmatched: bool = False,
    **options: Any,
) -> Inference:
    """Run a method and return everything that it estimated.

    Parameters
    ----------
    labels : table
        One row per response, with the columns ``worker, example, label``.
    method : str or function
        A name in ``METHODS``, or a function from a labels table to a consensus, a probabilities
        table or an ``Inference``. A function is passed ``gold``, ``history`` and ``seed`` only if
        its signature names them.
    gold : table, optional
        Known labels, with the columns ``example, label``. These examples keep their label, and
        help to judge the workers.
    order : list or bool, optional
        For classes on a scale: the classes from lowest to highest, or True for numbers or an Enum.
        A near miss then counts as evidence. Of the built-in methods, only ``auto`` can use it.
    by : str or list of str, optional
        Columns whose groups are fitted separately, such as a question.
    seed : int
        Decides ties and random starts.
    allow_unmatched : bool
        Gold that has none of the examples, or a history that has none of the workers, usually has
        other ids, and is an error. If true, it is ignored with a warning, as suits a small batch.
    **options
        The method's own options, such as ``history`` or ``max_iter``.

    Returns
    -------
    Inference
        The consensus, the probabilities, and tables about the workers, classes and rounds.

    Examples
    --------
    >>> labels = pl.DataFrame({"worker": ["ann", "bob", "cy"], "example": 7, "label": [1, 1, 0]})
    >>> infer(labels, "majority_vote").classes["share"].round(2).to_list()
    [0.33, 0.67]
    """
    history = options.pop("history", None)
    check_history(method, history)
    if order is not None:
        options["order"] = order
    if allow_unmatched:
        gold, history = without_unmatched(labels, gold, history, by)
    return solve(model_of(method, **options), labels, gold, history, by, seed)


def aggregate(
    labels: Table,
    method: MethodLike = "auto",
    *,
    gold: Table | None = None,
    order: Order = None,
    by: By = None,
    seed: int = 0,
    allow_unmatched: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Infer each example's true label.

    Parameters
    ----------
    labels : table
        One row per response, with the columns ``worker, example, label``.
    method : str or function
        A name in ``METHODS``, or a function from a labels table to a consensus, a probabilities
        table or an ``Inference``. A function is passed ``gold``, ``history`` and ``seed`` only if
        its signature names them.
    gold : table, optional
        Known labels, with the columns ``example, label``. These examples keep their label, and
        help to judge the workers.
    order : list or bool, optional
        For classes on a scale: the classes from lowest to highest, or True for numbers or an Enum.
        A near miss then counts as evidence. Of the built-in methods, only ``auto`` can use it.
    by : str or list of str, optional
        Columns whose groups are fitted separately, such as a question.
    seed : int
        Decides ties and random starts.
    allow_unmatched : bool
        Gold that has none of the examples, or a history that has none of the workers, usually has
        other ids, and is an error. If true, it is ignored with a warning, as suits a small batch.
    **options
        The method's own options, such as ``history`` or ``max_iter``.

    Returns
    -------
    polars.DataFrame
        ``example, label, confidence, tied``, sorted by example: the ``consensus`` of ``infer``.

    Examples
    --------
    >>> labels = pl.DataFrame(
    ...     {"worker": ["ann", "bob", "cy"], "example": 7, "label": ["cat", "cat", "dog"]}
    ... )
    >>> aggregate(labels).select("example", "label").rows()
    [(7, 'cat')]
    """
    options |= {"allow_unmatched": allow_unmatched, "order": order}
    return infer(labels, method, gold=gold, by=by, seed=seed, **options).consensus


def infer_encoded(
    crowd: Crowd, method: MethodLike = "auto", *, seed: int = 0, **options: Any
) -> Inference:
    """As ``infer``, for a crowd that is already encoded with its gold and history."""
    check_number("seed", seed, whole=True)
    check_history(method, crowd.history)
    return model_of(method, **options).infer(crowd, seed)


def model_of(method: MethodLike, **options: Any) -> Model:
    """Check a method and its own options, and bind them."""
    name = method_name(method)
    if built_in := record_of(method):
        if not takes(method, "order") and is_ordered(options.pop("order", None)):
            raise InputError(
                f"{name} treats the classes as unordered, so it cannot use order=. Use 'auto', or "
                "cf.ratings.aggregate for the mean or median of numbers."
            )
        return built_in.model(**getattr(method, "keywords", {}) | options)
    assert callable(method)
    parameters = inspect.signature(method).parameters
    if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        check_options(name, options, parameters)
    return FunctionModel(name, method, options)


def record_of(method: MethodLike) -> Method | None:
    """The record of a built-in method: its name, its function, or a partial with own options."""
    if isinstance(method, str):
        return RECORDS[method_name(method)]
    if isinstance(method, partial):
        binds_data = method.args or method.keywords.keys() & {"gold", "history", "by", "seed"}
        return None if binds_data else record_of(method.func)
    return next((record for record in RECORDS.values() if record.function is method), None)


def method_name(
    method: MethodLike, argument: str = "method", known: Iterable[str] = METHODS
) -> str:
    """Check that this is a method, and give the name under which results show it."""
    if not callable(method):
        check_choice(argument, method, known)
        return method
    if isinstance(method, partial):
        return method_name(method.func)
    return getattr(method, "__name__", type(method).__name__)


def named_methods(methods: MethodsLike, known: Iterable[str] = METHODS) -> dict[str, MethodLike]:
    """Check one method, a list of them or a mapping; give each a different name."""
    named: dict[str, MethodLike] = {}
    if isinstance(methods, Mapping):
        named = {str(name): method for name, method in methods.items()}
        for method in named.values():
            method_name(method, "methods", known)
    else:
        is_one = isinstance(methods, str) or not isinstance(methods, Iterable)
        listed: list[Any] = [methods] if is_one else list(methods)  # type: ignore[arg-type]
        for method in listed:
            name = stem = method_name(method, "methods", known) + bound_options(method)
            while named.setdefault(name, method) != method:
                name = f"{stem} {len(named) + 1}"
    if not named:
        raise InputError("methods is empty. Name at least one, or leave it out to run them all.")
    return named


def bound_options(method: MethodLike) -> str:
    """The plain options of a partial, in brackets."""
    options = getattr(method, "keywords", {}).items()
    shown = [f"{k}={v!r}" for k, v in options if isinstance(v, int | float | str | tuple)]
    return f"({', '.join(shown)})" if shown else ""


def takes(method: MethodLike, option: str) -> bool:
    """Whether a method's signature names an option."""
    function = method if callable(method) else METHODS[method_name(method)]
    return option in inspect.signature(function).parameters


def check_history(method: MethodLike, history: object) -> None:
    """Raise if a history is given to a method that would ignore it."""
    if history is not None and not takes(method, "history"):
        able = ", ".join(name for name in METHODS if takes(name, "history"))
        raise InputError(f"{method_name(method)} cannot use history. These can: {able}.")
