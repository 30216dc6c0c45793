"""Replacing a file or a folder only when the new one is complete."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crowdframe.io.files.paths import FilePath, as_path

UNFINISHED = ".*.partial"
"""Matches the hidden folders in which output is written."""


@contextmanager
def replacing(path: FilePath, *, folder: bool = False) -> Iterator[Path]:
    """Yield a temporary path, which replaces ``path`` if the block ends without error.

    Permissions are kept, and a link is followed. A pipe or a device cannot be replaced, so it is
    sent the finished content. With ``folder``, the temporary path is an empty folder.
    """
    given = as_path(path)
    if not folder and (given.is_dir() or os.fspath(path).endswith(("/", os.sep))):
        raise IsADirectoryError(errno.EISDIR, "This is a folder; name a file", str(given))
    is_stream = given.as_posix().startswith(("/dev/std", "/dev/fd/"))  # Even if sent to a file.
    if not folder and (is_stream or (given.exists() and not given.is_file())):
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch, given.name)
            with Path(scratch, given.name).open("rb") as finished, given.open("ab") as device:
                shutil.copyfileobj(finished, device)
        return
    target = Path(os.path.realpath(given))
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(given))
    staging = target.with_name(UNFINISHED.replace("*", secrets.token_hex(8)))
    new, old = staging / "new", staging / "old"
    try:
        staging.mkdir()
    except OSError as error:
        cause = "Its folder does not exist" if error.errno == errno.ENOENT else error.strerror
        raise type(error)(error.errno, cause, str(given)) from None
    try:
        if folder:
            new.mkdir()
        yield new
        if not folder:
            with new.open("rb+") as written:
                os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, new)
            if folder:  # A folder that has files cannot be replaced in one step.
                target.rename(old)
        new.replace(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(staging, ignore_errors=True)
