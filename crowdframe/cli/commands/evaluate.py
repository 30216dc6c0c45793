"""Score a consensus against gold: accuracy, precision, recall, F1, AUC and calibration."""

import argparse
from contextlib import suppress

import polars as pl

from crowdframe.analysis.scoring.evaluation import evaluate, evaluate_classes
from crowdframe.cli.options import add_output_arguments, add_value_arguments, gold_from, table_from
from crowdframe.cli.printing import add_by_argument, show
from crowdframe.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("consensus", metavar="CONSENSUS", help="the output of crowdframe aggregate")
    add_gold_arguments(parser)
    parser.add_argument(
        "--probabilities", metavar="FILE", help="example, label, probability: for AUC and log loss"
    )
    parser.add_argument("--per-class", action="store_true", help="give one row per class")
    add_value_arguments(parser)
    add_output_arguments(parser)


def add_gold_arguments(parser: argparse.ArgumentParser) -> None:
    """Add GOLD, which may also be given as --gold, and the scoring options."""
    parser.add_argument("gold_file", metavar="GOLD", nargs="?", help="the true labels")
    parser.add_argument("--gold", metavar="GOLD", help="another way to name GOLD")
    parser.add_argument("--positive", metavar="CLASS", help="the positive class, if there are two")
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
    if args.per_class and (args.probabilities or args.positive):
        raise InputError("--per-class uses neither --probabilities nor --positive. Leave them out.")
    gold = gold_from(gold_path(args), args, args.by)
    consensus = _consensus(args)
    if args.per_class:
        scores = evaluate_classes(consensus, gold, by=args.by)
    else:
        table = table_from(args.probabilities, args) if args.probabilities else None
        scores = evaluate(consensus, gold, probabilities=table, positive=args.positive, by=args.by)
    show(scores, args)
