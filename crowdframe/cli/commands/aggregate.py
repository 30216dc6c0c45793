"""Infer each example's true label, with a confidence, from several noisy labels.

With --kind, it merges ratings, tags, preferences, spans, boxes or texts instead.
"""

import argparse
import sys
from functools import partial
from typing import Any

import polars as pl

from crowdframe._messages import listing
from crowdframe.analysis.decisions.history import faded, with_batch
from crowdframe.analysis.workers.confusions import confusion
from crowdframe.cli.fitting import add_fit_arguments, fit_options
from crowdframe.cli.kinds import (
    add_kind_argument,
    add_order_argument,
    package_of,
    refuse,
)
from crowdframe.cli.options import (
    VALUE_OPTIONS,
    TableOutput,
    UpdatedTable,
    add_labels_arguments,
    add_output_arguments,
    given,
    labels_from,
    table_from,
    write_output,
)
from crowdframe.errors import InputError
from crowdframe.inference import infer
from crowdframe.inference.api import check_history
from crowdframe.io import write_table
from crowdframe.io.files.paths import as_path

_METHOD_OPTIONS = ("max_iter", "tol", "positive", "smoothing", "progress", "order")
_KIND_OPTIONS = ("iou", "resample", "splice")
_CLASSES_ONLY = ("history", "save_history", "update_history", "allow_unmatched", "costs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_fit_arguments(parser, "known labels, which are kept and help to rate the workers")
    add_kind_argument(parser)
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
    add(
        "--update-history",
        metavar="FILE",
        type=UpdatedTable,
        help="use this history if it exists, and then add this batch to it",
    )
    add("--fade", type=float, help="multiply its old counts by this first (default: 1)")

    add = parser.add_argument_group("options of the method").add_argument
    add_order_argument(parser)
    add("--iou", type=float, help="for boxes, the least overlap of two boxes of one object")
    add("--resample", metavar="COLUMN", help="for preferences, resample the intervals by this")
    add("--splice", action=argparse.BooleanOptionalAction, help="for texts, merge word by word")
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
    refuse(args, _KIND_OPTIONS if args.kind == "classes" else _CLASSES_ONLY)
    options = fit_options(args) | given(args, *_METHOD_OPTIONS, *_KIND_OPTIONS)
    if args.costs is not None:
        options["costs"] = table_from(args.costs, args)
    if args.fade is not None and args.update_history is None:
        raise InputError("--fade is for --update-history. Add that, or leave it out.")
    if args.scheduler is not None:
        _run_on_cluster(args, options)
        return

    if args.partitions is not None:
        raise InputError("--partitions is for a cluster. Add --scheduler, or leave it out.")
    if args.kind != "classes":
        _run_on_kind(args, options)
        return
    labels = labels_from(args, args.by)
    old = _history_to_update(args, options) if args.update_history else None
    if old is not None and old["label"].dtype == pl.String and labels["label"].dtype.is_integer():
        # A batch with only some of the classes, such as 1 and 2 but no "skip", is read as numbers.
        labels = labels.with_columns(pl.col("label").cast(pl.String))
    fit = infer(labels, **options)
    save = partial(write_table, escape_formulas=args.escape_formulas)
    if args.save_probabilities:
        save(fit.probabilities, args.save_probabilities)
    if args.save_history:
        save(confusion(labels, fit.probabilities, by=args.by), args.save_history)
    write_output(fit.consensus, args)
    if args.update_history:
        # Last, so that a failed run can be repeated without counting its batch twice.
        sys.stdout.flush()
        write_table(with_batch(old, labels, fit), args.update_history)


def _run_on_kind(args: argparse.Namespace, options: dict[str, Any]) -> None:
    refuse(args, [] if args.kind == "tags" else ["save_probabilities"])
    del options["allow_unmatched"]
    own = [] if args.resample in (None, "auto", "worker", "row", "ranking") else [args.resample]
    fit = package_of(args.kind).infer(labels_from(args, [*(args.by or ()), *own]), **options)
    if args.save_probabilities:
        write_table(
            fit.probabilities, args.save_probabilities, escape_formulas=args.escape_formulas
        )
    write_output(fit.consensus, args)


def _history_to_update(args: argparse.Namespace, options: dict[str, Any]) -> pl.DataFrame | None:
    """Put the history into ``options``, if its file exists, and return it faded."""
    if args.history is not None:
        raise InputError("--update-history also reads its file. Leave out --history.")
    if args.update_history == "-":
        raise InputError("--update-history needs a file, not standard input.")
    check_history(args.method, args.update_history)
    if as_path(args.update_history).exists():
        options["history"] = table_from(args.update_history, args)
    fade = 1.0 if args.fade is None else args.fade
    return faded(options.get("history"), fade, list(dict.fromkeys(args.by or ())))


def _run_on_cluster(args: argparse.Namespace, options: dict[str, Any]) -> None:
    from crowdframe.distributed import aggregate_to

    if args.output is None:
        raise InputError("With --scheduler, name a folder for the consensus with -o.")
    layout = ["format", "question", "workflow", "sheet", "header"]
    layout += ["workers", "examples", "worker_from"]
    local_only = "by", "save_history", "update_history", "allow_unmatched", *layout, *VALUE_OPTIONS
    if unusable := [f"--{name.replace('_', '-')}" for name in local_only if getattr(args, name)]:
        raise InputError(f"{listing(unusable)} cannot be used with --scheduler.")
    del options["allow_unmatched"]
    aggregate_to(
        args.file,
        args.output,
        client=None if args.scheduler == "local" else args.scheduler,
        probabilities=args.save_probabilities,
        **given(args, "worker", "example", "label", "partitions", "kind"),
        **options,
    )
