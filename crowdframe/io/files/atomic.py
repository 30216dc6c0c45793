"""Replacing a file only when its successor is complete."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from crowdframe.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]


def as_path(path: object) -> Path:
    """Check that an argument names a file, and expand a leading ``~``."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file's name, not {type(path).__name__}.")
    name = os.fsdecode(path)
    if not name or "\0" in name:
        raise InputError(f"{name!r} is not a file's name.")
    return Path(os.path.expanduser(name))


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of ``path`` if the block ends without error.

    The file keeps its permissions, and a link is followed. A pipe or a device, which cannot be
    replaced, is sent the finished content.
    """
    given = as_path(path)
    if given.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise IsADirectoryError(errno.EISDIR, "This is a folder; name a file", str(given))
    is_stream = given.as_posix().startswith(("/dev/std", "/dev/fd/"))  # Even if sent to a file.
    if is_stream or (given.exists() and not given.is_file()):
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, given.name)
            with Path(folder, given.name).open("rb") as finished, given.open("ab") as device:
                shutil.copyfileobj(finished, device)
        return
    target = Path(os.path.realpath(given))
    temporary = _create_beside(target, given)
    try:
        yield temporary
        with temporary.open("rb+") as finished:
            os.fsync(finished.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def _create_beside(target: Path, given: Path) -> Path:
    """Make an empty hidden file with the same suffix; errors name the file that was asked for."""
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(given))
    temporary = target.with_name(f".{secrets.token_hex(8)}.partial{given.suffix[:16]}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        cause = "Its folder does not exist" if error.errno == errno.ENOENT else error.strerror
        raise type(error)(error.errno, cause, str(given)) from None
    return temporary
