"""Measure inter-annotator agreement, such as Krippendorff's alpha, for any kind of answer."""

import argparse
import importlib
import inspect

from crowdframe._messages import listing
from crowdframe.cli import options as files
from crowdframe.cli.printing import add_by_argument, show
from crowdframe.errors import InputError
from crowdframe.io.options import KINDS

_OPTIONS = ("level", "order", "weights", "per_class", "within", "iou", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files.add_labels_arguments(parser)
    add = parser.add_argument
    add("--kind", choices=KINDS, default="classes", help="the kind of answer (default: classes)")
    add("--level", help="nominal, ordinal, interval or ratio; for classes and ratings")
    add(
        "--order",
        metavar="CLASSES",
        action="append",
        help="the classes from lowest to highest, separated by commas; implies --level ordinal",
    )
    add("--weights", help="quadratic, linear or ordinal; for AC2 and weighted kappa")
    add("--per-class", action="store_true", default=None, help="give one row per class")
    add("--within", metavar="COLUMN", help="compare only preferences that share this column")
    add("--iou", type=float, help="the overlap at which two boxes match")
    add("--seed", type=int, help="seed for the intervals (default: 0)")
    add_by_argument(parser)
    files.add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    module = "crowdframe" if args.kind == "classes" else f"crowdframe.{args.kind}"
    agreement = importlib.import_module(module).agreement
    options = files.given(args, *_OPTIONS)
    if unusable := [
        name for name in options if name not in inspect.signature(agreement).parameters
    ]:
        flags = listing(f"--{name.replace('_', '-')}" for name in unusable)
        raise InputError(f"{flags} cannot be used with --kind {args.kind}.")
    if args.order:
        options = {"level": "ordinal"} | options | {"order": files.listed(args.order)}
    if args.kind == "classes" and args.level in ("interval", "ratio") and not args.order:
        args.kind = "ratings"  # Only so are decimals read as numbers.
    columns = [*(args.by or ()), *([args.within] if args.within else ())]
    show(agreement(files.labels_from(args, columns), by=args.by, **options), args)
