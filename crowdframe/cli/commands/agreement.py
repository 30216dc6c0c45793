"""Measure inter-annotator agreement, such as Krippendorff's alpha, for any kind of answer."""

import argparse

from crowdframe.cli import options as files
from crowdframe.cli.kinds import add_kind_argument, options_for, package_of
from crowdframe.cli.printing import add_by_argument, show

_OPTIONS = ("level", "order", "weights", "per_class", "within", "iou", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files.add_labels_arguments(parser)
    add = parser.add_argument
    add_kind_argument(parser)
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
    agreement = package_of(args.kind).agreement
    options = options_for(agreement, args, *_OPTIONS)
    if args.order:
        options = {"level": "ordinal"} | options | {"order": files.listed(args.order)}
    if args.kind == "classes" and args.level in ("interval", "ratio") and not args.order:
        args.kind = "ratings"  # Only so are decimals read as numbers.
    columns = [*(args.by or ()), *([args.within] if args.within else ())]
    show(agreement(files.labels_from(args, columns), by=args.by, **options), args)
