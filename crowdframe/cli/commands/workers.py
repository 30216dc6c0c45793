"""List each worker's accuracy, 95% interval and spam score, sorted by the interval's lower end."""

import argparse

from crowdframe.analysis.workers.quality import worker_quality
from crowdframe.cli import options as files
from crowdframe.cli.printing import add_by_argument, best_first, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files.add_labels_arguments(parser)
    parser.add_argument(
        "--gold", metavar="GOLD", help="score against these labels, not the other workers"
    )
    add_by_argument(parser)
    parser.add_argument("--seed", type=int, default=0, help="seed for random starts")
    files.add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    gold = None if args.gold is None else files.gold_from(args.gold, args, args.by)
    workers = worker_quality(files.labels_from(args, args.by), gold, by=args.by, seed=args.seed)
    show(best_first(workers, "low", args.by), args)
