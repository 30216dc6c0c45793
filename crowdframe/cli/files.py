"""The arguments for reading and writing files, which all commands share."""

import argparse
import sys
from collections.abc import Sequence

import polars as pl

from crowdframe.io import read_gold, read_labels, read_table, write_table


def add_labels_arguments(parser: argparse.ArgumentParser) -> None:
    """Add FILE and the options that say how to read it."""
    parser.add_argument("file", metavar="FILE")
    for role in ("worker", "example", "label"):
        parser.add_argument(f"--{role}")


def labels_from(args: argparse.Namespace, by: Sequence[str] | None = None) -> pl.DataFrame:
    """Read the labels that the arguments name."""
    return read_labels(args.file, worker=args.worker, example=args.example, label=args.label)


def gold_from(path: str, args: argparse.Namespace, by: Sequence[str] | None = None) -> pl.DataFrame:
    """Read gold or a consensus."""
    return read_table(path) if by else read_gold(path)


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    """Add -o and the options that say how to write."""
    parser.add_argument("-o", "--output", metavar="OUT")


def write_output(table: pl.DataFrame, args: argparse.Namespace) -> None:
    """Write a table to the file of -o, or as CSV to standard output."""
    if args.output:
        write_table(table, args.output)
    else:
        sys.stdout.write(table.write_csv())
