"""Write an audit of a labelling project as one HTML page, which opens offline."""

import argparse

from crowdframe.cli.options import Output, add_labels_arguments, given, gold_from, labels_from
from crowdframe.errors import InputError
from crowdframe.report import write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_labels_arguments(parser)
    parser.add_argument("--gold", metavar="GOLD", help="known answers, to test the consensus")
    parser.add_argument("--title", default="Labelling audit", help="the page's heading")
    parser.add_argument("--method", default="auto", help="how to infer the labels (default: auto)")
    parser.add_argument("--seed", type=int, default=0, help="seed for ties and random starts")
    parser.add_argument(
        "-o", "--output", metavar="OUT", type=Output, required=True, help="the .html to write"
    )


def run(args: argparse.Namespace) -> None:
    if args.output == "-":
        raise InputError("The report is written to a file. Name one, such as -o report.html.")
    gold = None if args.gold is None else gold_from(args.gold, args)
    options = given(args, "title", "method", "seed")
    write_report(labels_from(args), args.output, gold=gold, **options)
