"""Infer each example's true label, with a confidence, from several noisy labels."""

import argparse
from functools import partial
from typing import Any

from crowdframe._messages import listing
from crowdframe.cli.options import (
    VALUE_OPTIONS,
    TableOutput,
    add_labels_arguments,
    add_output_arguments,
    given,
    gold_from,
    labels_from,
    table_from,
    write_output,
)
from crowdframe.cli.printing import add_by_argument
from crowdframe.errors import InputError
from crowdframe.inference import METHODS, infer
from crowdframe.io import write_table

_METHOD_OPTIONS = ("max_iter", "tol", "positive", "smoothing", "progress", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", default="auto", help=f"one of {', '.join(METHODS)} (default: auto)")
    add("--gold", metavar="FILE", help="known labels, which are kept and help to rate the workers")
    add("--history", metavar="FILE", help="the workers' confusion table from earlier work")
    add_by_argument(parser)
    add_output_arguments(parser)
    add(
        "--save-probabilities",
        metavar="FILE",
        type=TableOutput,
        help="also write every class's probability",
    )
    add(
        "--save-history",
        metavar="FILE",
        type=TableOutput,
        help="also write this batch's confusion table",
    )

    add = parser.add_argument_group("options of the method").add_argument
    add("--seed", type=int, help="seed for ties and random starts (default: 0)")
    add("--max-iter", type=int, metavar="N", help="the maximum number of iterations")
    add("--tol", type=float, help="stop when no probability changes by more than this")
    add("--smoothing", type=float, help="pseudo-counts, for Dawid-Skene and ZenCrowd")
    add("--positive", metavar="CLASS", help="the positive class, for raykar, plat and awmv")
    add("--costs", metavar="FILE", help="a table of true_label, label, cost; for gal_dawid_skene")
    add("--progress", action=argparse.BooleanOptionalAction, help="show a progress bar")

    title = "on a cluster (FILE is a folder or pattern of Parquet files, and OUT is a folder)"
    add = parser.add_argument_group(title).add_argument
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, or 'local' to start a cluster")
    add("--partitions", type=int, metavar="N", help="default: one per two million responses")
    add_labels_arguments(parser)


def run(args: argparse.Namespace) -> None:
    options: dict[str, Any] = given(args, *_METHOD_OPTIONS)
    if args.gold is not None:
        options["gold"] = gold_from(args.gold, args, args.by)
    for name, path in given(args, "history", "costs").items():
        options[name] = table_from(path, args)
    if args.scheduler is not None:
        _run_on_cluster(args, options)
        return

    if args.partitions is not None:
        raise InputError("--partitions is for a cluster. Add --scheduler, or leave it out.")
    labels = labels_from(args, args.by)
    fit = infer(labels, args.method, by=args.by, **options)
    save = partial(write_table, escape_formulas=args.escape_formulas)
    if args.save_probabilities:
        save(fit.probabilities, args.save_probabilities)
    if args.save_history:
        from crowdframe.analysis.workers.confusions import confusion

        save(confusion(labels, fit.probabilities, by=args.by), args.save_history)
    write_output(fit.consensus, args)


def _run_on_cluster(args: argparse.Namespace, options: dict[str, Any]) -> None:
    from crowdframe.distributed import aggregate_to

    if args.output is None:
        raise InputError("With --scheduler, name a folder for the consensus with -o.")
    layout = "format", "question", "workers", "workflow", "sheet", "header"
    local_only = "by", "save_history", *layout, *VALUE_OPTIONS
    if unusable := [f"--{name.replace('_', '-')}" for name in local_only if getattr(args, name)]:
        raise InputError(f"{listing(unusable)} cannot be used with --scheduler.")
    aggregate_to(
        args.file,
        args.output,
        method=args.method,
        client=None if args.scheduler == "local" else args.scheduler,
        probabilities=args.save_probabilities,
        **given(args, "worker", "example", "label", "partitions"),
        **options,
    )
