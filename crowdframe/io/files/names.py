"""What the path of a file says about its rows: their worker, or their Hive partition."""

import operator
import os
import re
from itertools import takewhile
from pathlib import PurePath
from urllib.parse import unquote

from crowdframe.errors import InputError
from crowdframe.io.files.file import File

_PARTITION = re.compile(r"([^=]+)=(.*)")


def worker_of(file: File, worker_from: str) -> str:
    """Give the name of a file without its suffix, or the name of its folder."""
    if file.name in ("standard input", "the stream"):
        raise InputError(f"{file.name} has no {worker_from} name to take the worker from.")
    if worker_from == "file":
        return re.sub(r"(?i)(?<=.)(\.response)?\.[a-z][a-z0-9]*$", "", file.file_name)
    return re.sub(r"(?i)\.zip$", "", PurePath(os.path.abspath(file.name)).parent.name)


def partitions_of(path: str, source: str = "") -> dict[str, str | None]:
    """Read the folders such as ``question=a`` that lie between a source and one of its files."""
    folders, given = PurePath(path).parent.parts, PurePath(source).parts
    n_given = sum(takewhile(bool, map(operator.eq, folders, given)))
    found = filter(None, map(_PARTITION.fullmatch, folders[n_given:]))
    return {
        unquote(key): None if value in ("", "__HIVE_DEFAULT_PARTITION__") else unquote(value)
        for key, value in (match.groups() for match in found)
    }
