"""Score a consensus against gold: accuracy, precision, recall, F1, AUC and calibration."""

import argparse
from contextlib import suppress

import polars as pl

from crowdframe.analysis.scoring.evaluation import evaluate, evaluate_classes
from crowdframe.cli.kinds import (
    add_kind_argument,
    add_order_argument,
    options_for,
    package_of,
    refuse,
)
from crowdframe.cli.options import (
    add_output_arguments,
    add_value_arguments,
    given,
    gold_from,
    table_from,
)
from crowdframe.cli.printing import add_by_argument, show
from crowdframe.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("consensus", metavar="CONSENSUS", help="the output of crowdframe aggregate")
    add_gold_arguments(parser)
    parser.add_argument(
        "--probabilities", metavar="FILE", help="example, label, probability: for AUC and log loss"
    )
    parser.add_argument("--per-class", action="store_true", help="give one row per class")
    add_kind_argument(parser)
    parser.add_argument("--iou", type=float, help="the overlap at which two boxes match")
    add_value_arguments(parser)
    add_output_arguments(parser)


def add_gold_arguments(parser: argparse.ArgumentParser) -> None:
    """Add GOLD, which may also be given as --gold, and the scoring options."""
    parser.add_argument("gold_file", metavar="GOLD", nargs="?", help="the true labels")
    parser.add_argument("--gold", metavar="GOLD", help="another way to name GOLD")
    parser.add_argument("--positive", metavar="CLASS", help="the positive class, if there are two")
    add_order_argument(parser)
    add_by_argument(parser)


def gold_path(args: argparse.Namespace) -> str:
    """The gold file, however it was named."""
    if (args.gold_file is None) == (args.gold is None):
        raise InputError("Name one gold file, either as the second argument or with --gold.")
    return args.gold if args.gold_file is None else args.gold_file


def _consensus(args: argparse.Namespace) -> pl.DataFrame:
    """Read the file with its confidence if it has one, and otherwise in any layout of gold."""
    if args.question is None:
        if args.consensus == "-":  # It can be read only once.
            return table_from(args.consensus, args)
        with suppress(InputError):
            if "confidence" in (table := table_from(args.consensus, args)).columns:
                return table
    return gold_from(args.consensus, args, args.by)


def run(args: argparse.Namespace) -> None:
    if args.kind != "classes":
        score = package_of(args.kind).evaluate
        options = options_for(
            score, args, "per_class", "probabilities", "positive", "order", "iou", "by"
        )
        options.pop("per_class", None)
        tables = (gold_from(path, args, args.by) for path in (args.consensus, gold_path(args)))
        show(score(*tables, **options), args)
        return
    refuse(args, ["iou", *["order"] * args.per_class], "classes or --per-class")
    if args.per_class and (args.probabilities or args.positive):
        raise InputError("--per-class uses neither --probabilities nor --positive. Leave them out.")
    gold = gold_from(gold_path(args), args, args.by)
    consensus = _consensus(args)
    if args.per_class:
        scores = evaluate_classes(consensus, gold, by=args.by)
    else:
        table = table_from(args.probabilities, args) if args.probabilities else None
        scores = evaluate(
            consensus, gold, probabilities=table, **given(args, "positive", "order", "by")
        )
    show(scores, args)
