"""From a path, folder, pattern, archive or stream to the plain files that it stands for."""

import errno
import glob
import importlib
import io
import mmap
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias

from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.io.files.atomic import FilePath, as_path
from crowdframe.io.files.limits import MAX_ARCHIVE_DEPTH, MIB, Bytes, UnpackBudget
from crowdframe.io.options import blaming

Source: TypeAlias = FilePath | IO[Any]

_PACKERS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh[1-9]1AY&SY", "lzma": rb"\xfd7zXZ\0"}
_PACKED_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz)$", re.IGNORECASE)
_PART_NAME = re.compile(
    r"\.(csv|tsv|tab|psv|txt|jsonl?|ndjson|parquet|pq|xls[xmb]?|ods|zip)$|^part[^.]*$", re.I
)
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True)
class Part:
    """One unpacked file. ``path`` is set if ``data`` is that file as it lies on disk."""

    name: str
    data: Bytes
    path: Path | None = None
    is_member: bool = False
    """Whether it is one of a folder's, a pattern's or an archive's files."""

    @property
    def file_name(self) -> str:
        """The name without its folder and without ``.gz``."""
        return _PACKED_SUFFIX.sub("", os.path.basename(self.name))

    def is_named(self, *suffixes: str) -> bool:
        return self.file_name.lower().endswith(suffixes)


def source_name(source: Source) -> str:
    """Name a source for a message."""
    if hasattr(source, "read"):
        name = getattr(source, "name", None)
        return name if isinstance(name, str) else "the stream"
    path = as_path(source)
    return "standard input" if source == "-" else str(path)


def parts(source: Source, notes: list[str]) -> Iterator[Part]:
    """Yield a source's files, in the natural order of their names."""
    name = source_name(source)
    if hasattr(source, "read") or source == "-":
        yield from _unpacked(Part(name, _read_stream(source)), notes)
        return
    path = as_path(source)
    for file in list_files(path, notes):
        yield from _unpacked(_read_file(file, is_member=file != path), notes)


def only_part(source: Source) -> Part:
    """Read a source that must be one file."""
    first, *others = parts(source, [])
    if others:
        raise InputError(f"{source_name(source)} holds several files. Name one of them.")
    return first


def _read_stream(source: Any) -> bytes:
    if source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Name a file, or pipe one in.")
        source = getattr(sys.stdin, "buffer", sys.stdin)
    content = source.read()
    return content.encode() if isinstance(content, str) else bytes(content)


def _read_file(path: Path, is_member: bool) -> Part:
    with path.open("rb") as file:
        if not path.is_file():
            return Part(str(path), file.read())
        large = os.fstat(file.fileno()).st_size > 8 * MIB
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()
    return Part(str(path), data, path.absolute(), is_member)


def list_files(path: Path, notes: list[str]) -> list[Path]:
    """The files that a path names: itself, those of a folder, or those that match a pattern."""
    if path.is_dir():
        inside = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
        return [path / name for name in _data_files(inside, str(path), notes)]
    if path.exists():
        return [path]
    if re.match(r"(https?|s3|gs|ftp):/", str(path)):
        raise InputError("crowdframe reads local files only. Download the file, and pass its path.")
    if not re.search(r"[*?[]", str(path)):
        raise FileNotFoundError(errno.ENOENT, "No such file or folder", str(path))
    matches = sorted(glob.glob(str(path), recursive=True), key=_natural_order)
    files = [Path(match) for match in matches if not os.path.basename(match).startswith("~$")]
    if not (files := [file for file in files if file.is_file()]):
        raise FileNotFoundError(errno.ENOENT, "No file matches", str(path))
    return files


def _data_files(names: list[str], holder: str, notes: list[str]) -> list[str]:
    """Keep the files of a folder or an archive that can hold a table."""
    litter = re.compile(r"(^|/)(\.|~\$|__MACOSX/|_SUCCESS$|_(common_)?metadata$|_temporary/)")
    visible = sorted((name for name in names if not litter.search(name)), key=_natural_order)
    kept, others = list[str](), list[str]()
    for name in visible:
        plain = _PACKED_SUFFIX.sub("", PurePosixPath(name).name)
        is_data = _PART_NAME.search(plain) and not plain.lower().startswith(("readme", "license"))
        (kept if is_data else others).append(name)
    if not kept:
        raise InputError(f"{holder} holds no file of a known type; it has {listing(visible)}.")
    if others:
        notes.append(f"Left out, as no tables: {listing(others)}.")
    return kept


def _natural_order(name: str) -> list[str]:
    """Put part-2 before part-10."""
    return [piece.zfill(24) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)]


def _unpacked(
    part: Part, notes: list[str], budget: UnpackBudget | None = None, depth: int = 0
) -> Iterator[Part]:
    budget = budget or UnpackBudget(len(part.data))
    if depth > MAX_ARCHIVE_DEPTH:
        raise InputError(
            f"{part.name} lies in more than {MAX_ARCHIVE_DEPTH} archives, one inside the other, "
            "which is the limit. Unpack it yourself."
        )
    for packer, magic in _PACKERS.items():
        if re.match(magic, part.data[:10]):
            inner = Part(part.name, _decompress(part, packer, budget), is_member=part.is_member)
            yield from _unpacked(inner, notes, budget, depth + 1)
            return
    if part.data[:4] not in (b"PK\x03\x04", b"PK\x05\x06"):
        yield part
        return
    damaged = f"{part.name} is a damaged or locked zip file or workbook"
    with blaming(damaged, *_ZIP_ERRORS):
        archive = zipfile.ZipFile(io.BytesIO(part.data))
    budget.spend(sum(member.file_size for member in archive.infolist()), part.name)
    names = [name for name in archive.namelist() if not name.endswith("/")]
    if _WORKBOOK_MEMBERS.intersection(names):
        yield part
        return
    if len(set(names)) < len(names):
        raise InputError(f"{part.name} holds two files of the same name. Unpack it yourself.")
    for name in _data_files(names, part.name, notes):
        member = Part(f"{part.name}/{name}", read_member(archive, name, damaged), is_member=True)
        yield from _unpacked(member, notes, budget, depth + 1)


def read_member(archive: zipfile.ZipFile, name: str, damaged: str) -> bytes:
    """Unpack a file of a zip, up to the size that the zip declares for it."""
    with blaming(damaged, *_ZIP_ERRORS), archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)


def _decompress(part: Part, packer: str, budget: UnpackBudget) -> bytes:
    module = importlib.import_module(packer)
    errors = (OSError, EOFError, getattr(module, "LZMAError", zlib.error))
    content = io.BytesIO()
    with (
        blaming(f"{part.name} is a damaged or incomplete {packer} file", *errors),
        module.open(io.BytesIO(part.data)) as packed,
    ):
        while piece := packed.read(4 * MIB):
            budget.spend(len(piece), part.name)
            content.write(piece)
    return content.getvalue()
