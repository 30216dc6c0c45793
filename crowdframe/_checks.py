"""Checks of options that many functions share."""

import functools
import importlib
import inspect
import math
import numbers
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import ParamSpec, TypeVar

from crowdframe._messages import listing
from crowdframe.errors import InputError, MissingExtraError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def check_options(owner: str, given: Iterable[str], known: Iterable[str]) -> None:
    """Raise if ``owner`` was given an option that it does not have."""
    known = list(known)
    if unknown := [name for name in given if name not in known]:
        raise InputError(
            f"{owner} has no option {listing(unknown)}; it takes {listing(known, 40)}."
        )


def checks_options(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make a public function raise ``InputError`` for an unknown keyword argument."""
    known = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def checked(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        check_options(function.__name__, kwargs, known)
        return function(*args, **kwargs)

    return checked


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Raise unless the option ``name`` is one of ``choices``."""
    choices = list(choices)
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise InputError(f"{name} must be one of {listing(choices, 40)}, not {value!r}.")


def check_number(
    name: str,
    value: object,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    whole: bool = False,
    open_low: bool = False,
) -> None:
    """Raise unless the option ``name`` is a finite number from ``low`` to ``high``."""
    if isinstance(value, numbers.Integral if whole else numbers.Real) and not isinstance(
        value, bool
    ):
        number: float = value  # type: ignore[assignment]
        if low <= number <= high and abs(number) != math.inf and not (open_low and number == low):
            return
    bounds = [f" {'above' if open_low else 'of at least'} {low:g}"] if low > -math.inf else []
    bounds += [f" at most {high:g}"] if high < math.inf else []
    kind = "a whole number" if whole else "a number"
    raise InputError(f"{name} must be {kind}{' and'.join(bounds)}, not {value!r}.")


def check_probability(name: str, value: object) -> None:
    """Raise unless the option ``name`` is a number between 0 and 1, and neither of them."""
    if not (isinstance(value, numbers.Real) and 0 < float(value) < 1):
        raise InputError(f"{name} must be above 0 and below 1, such as 0.9, not {value!r}.")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional package, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the package {module}. Install crowdframe's extra {extra!r}: "
            f'in its folder, pip install ".[{extra}]".'
        ) from error
