"""The error and the warning that crowdframe raises, and the checks that many calls share."""

import functools
import importlib
import inspect
import math
import numbers
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from types import FrameType, ModuleType
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and what to do."""


class CrowdWarning(UserWarning):
    """Something was tolerated that might surprise."""


class MissingExtraError(InputError, ImportError):
    """A feature needs an optional package that is not installed."""


def warn(message: str) -> None:
    """Give a ``CrowdWarning`` that points at the first caller outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CrowdWarning, stacklevel=level)


def listing(values: Iterable[object], limit: int = 12) -> str:
    """Quote values for a message, cutting a long list short.

    >>> listing(["a", 2, "c"], limit=2)
    "'a', 2 and 1 more"
    """
    values = list(values)
    shown = ", ".join(_shortened(repr(value)) for value in values[:limit]) or "none"
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"


def _shortened(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:76]}...{text[-1]}"


def check_options(owner: str, given: Iterable[str], known: Iterable[str]) -> None:
    """Raise if ``owner`` was given an option that it does not have."""
    known = list(known)
    if unknown := [name for name in given if name not in known]:
        raise InputError(
            f"{owner} has no option {listing(unknown)}; it takes {listing(known, 40)}."
        )


def checks_options(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make a public function answer an unknown keyword with an ``InputError``."""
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


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional package, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the package {module}. Install crowdframe's extra {extra!r}: "
            f'in its folder, pip install ".[{extra}]".'
        ) from error
