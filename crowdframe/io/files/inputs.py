"""Keeping a command from replacing a file that it reads.

Within ``protecting_inputs``, the readers record each file that they open and the writers check each
file that they replace. Files are compared by device and inode, so it does not matter how they were
named.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from crowdframe.errors import InputError
from crowdframe.io.files.paths import FilePath, as_path

_Identity: TypeAlias = tuple[int, int]


class InPlace(str):
    """The name of a file that is read in order to be replaced, as a history is.

    Reading it under this name does not protect it. Reading it under another name still does.
    """


@dataclass
class _Files:
    inputs: set[_Identity] = field(default_factory=set)
    outputs: list[Path] = field(default_factory=list)


_FILES: ContextVar[_Files | None] = ContextVar("files", default=None)


@contextmanager
def protecting_inputs(*outputs: FilePath) -> Iterator[None]:
    """Refuse to replace any file that is read in this block, or in a block around it.

    Naming the ``outputs`` is optional. It moves the error from the write to the read, before any
    work is done and before any other output is replaced.
    """
    outer = _FILES.get() or _Files()
    token = _FILES.set(_Files(outer.inputs, [*outer.outputs, *map(as_path, outputs)]))
    try:
        for output in outputs:
            check_not_input(as_path(output))
        yield
    finally:
        _FILES.reset(token)


def record_input(file: Path | int) -> None:
    """Remember a file that is being read, given by its path or its descriptor."""
    if (files := _FILES.get()) is not None and (identity := _identity(file)) is not None:
        files.inputs.add(identity)
        for output in files.outputs:
            if _identity(output) == identity:
                raise _would_be_lost(output)


def check_not_input(output: Path) -> None:
    """Raise if replacing this file or folder would lose a file that was read."""
    if (files := _FILES.get()) is not None and files.inputs:
        for path in output.rglob("*") if output.is_dir() else [output]:
            if _identity(path) in files.inputs:
                raise _would_be_lost(path)


def _identity(file: Path | int) -> _Identity | None:
    """Identify a regular file. A terminal or a pipe may be both input and output."""
    with suppress(OSError):
        if stat.S_ISREG((status := os.stat(file)).st_mode):
            return status.st_dev, status.st_ino
    return None


def _would_be_lost(path: Path) -> InputError:
    return InputError(f"{path} is also an input, and would be lost. Choose another output.")
