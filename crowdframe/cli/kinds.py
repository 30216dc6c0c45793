"""``--kind``: the package of each kind of answer, and which options its functions take."""

import argparse
import importlib
import inspect
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from crowdframe._messages import listing
from crowdframe.cli.options import given
from crowdframe.errors import InputError
from crowdframe.io.options import KINDS


def add_kind_argument(parser: argparse.ArgumentParser) -> None:
    """Add --kind."""
    parser.add_argument(
        "--kind", choices=KINDS, default="classes", help="the kind of answer (default: classes)"
    )


def add_order_argument(parser: argparse.ArgumentParser) -> None:
    """Add --order, for classes on a scale."""
    parser.add_argument(
        "--order",
        metavar="CLASSES",
        type=lambda text: text == "numbers" or [name.strip() for name in text.split(",")],
        help="for classes on a scale: all of them from lowest to highest, separated by commas, or "
        "'numbers'",
    )


def package_of(kind: str) -> ModuleType:
    """The module that has the kind's ``infer``, ``evaluate``, ``agreement`` and ``METHODS``."""
    return importlib.import_module("crowdframe" if kind == "classes" else f"crowdframe.{kind}")


def refuse(args: argparse.Namespace, names: Iterable[str], reason: str | None = None) -> None:
    """Raise if any of these options was given. ``reason`` defaults to the kind."""
    if used := [n for n, value in given(args, *names).items() if value is not False]:
        flags = listing(f"--{name.replace('_', '-')}" for name in used)
        raise InputError(f"{flags} cannot be used with {reason or f'--kind {args.kind}'}.")


def options_for(
    function: Callable[..., Any], args: argparse.Namespace, *names: str
) -> dict[str, Any]:
    """Those of the named options that were given; raise if the function lacks one."""
    refuse(args, (name for name in names if name not in inspect.signature(function).parameters))
    return given(args, *names)
