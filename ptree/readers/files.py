"""Streams of bytes from paths, folders, standard input and archives."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from ptree.errors import InputError
from ptree.files.atomic import PathLike
from ptree.readers.limits import FREELY_UNPACKED, MOST_UNPACKED_A_BYTE

STANDARD_INPUT = "-"

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_WORKBOOK_PARTS = {"xl/workbook.xml", "content.xml"}
# zipfile raises RuntimeError for a password, or for a method that it lacks.
_FAILURES = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class File(NamedTuple):
    name: str  # as messages give it
    size: int  # bytes as stored, or 0 for a pipe
    open: Callable[[], AbstractContextManager[IO[bytes]]]

    @property
    def base(self) -> str:
        """The name in lower case, without its folders or a packer's extension."""
        base = Path(self.name).name.lower()
        return base.rpartition(".")[0] if base.endswith((".gz", ".bz2", ".xz")) else base


class Stream:
    """A file's contents, unpacked."""

    def __init__(self, file: File, stack: ExitStack) -> None:
        self.name, self._size, self._unpacked = file.name, file.size, 0
        self._stored = _Counted(stack.enter_context(file.open()))
        self._reader: Any = io.BufferedReader(self._stored)
        start = self._reader.peek()
        for magic, unpack in _UNPACKERS.items():
            if start.startswith(magic):
                self._reader = stack.enter_context(unpack(self._reader))

    @property
    def share_read(self) -> float:
        return min(self._stored.count / self._size, 1) if self._size else 0

    def read(self, size: int) -> bytes:
        data: bytes = self._reader.read(size)
        self._unpacked += len(data)
        check_unpacked(self.name, self._stored.count, self._unpacked)
        return data


class _Counted(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self._stream, self.count = stream, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto(buffer)
        self.count += size
        return size


@contextmanager
def opened(file: File) -> Iterator[Stream]:
    with _reporting(file.name), ExitStack() as stack:
        yield Stream(file, stack)


def files_at(path: PathLike) -> list[File]:
    """The file at a path, or all that are in a folder or a zip archive, in order of name."""
    name, place = os.fspath(path), Path(path).expanduser()
    with _reporting(name):
        if name == STANDARD_INPUT:
            return _piped("standard input", sys.stdin.buffer)
        if place.is_dir():
            return _in_folder(place)
        if not place.is_file():
            return _piped(name, place.open("rb"))
        with place.open("rb") as file:
            is_zip = file.read(4) in _ZIP
        return _in_archive(name, place) if is_zip else [_on_disk(place)]


def _on_disk(path: Path) -> File:
    return File(str(path), path.stat().st_size, lambda: path.open("rb"))


def _piped(name: str, stream: Any) -> list[File]:
    buffered = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
    if buffered.peek(4).startswith(_ZIP):
        return _in_archive(name, io.BytesIO(buffered.read()))
    return [File(name, 0, lambda: nullcontext(buffered))]


def _in_folder(folder: Path) -> list[File]:
    """Of the subfolders only Netflix's counts: others may hold copies, or anything at all."""
    paths = sorted([*folder.iterdir(), *folder.glob("training_set/*")])
    files = []
    for path in paths:
        if path.is_file() and not _is_hidden(path.name):
            files += files_at(path) if path.suffix.lower() == ".zip" else [_on_disk(path)]
    return files


def _in_archive(name: str, source: Path | IO[bytes]) -> list[File]:
    archive = zipfile.ZipFile(source)
    if _WORKBOOK_PARTS & set(archive.namelist()):
        raise InputError(f"{name} is a workbook: save the sheet as CSV")
    members = sorted(archive.infolist(), key=lambda member: member.filename)
    check_unpacked(name, sum(m.compress_size for m in members), sum(m.file_size for m in members))
    return [
        File(f"{name}/{member.filename}", member.file_size, partial(archive.open, member))
        for member in members
        if not member.is_dir() and not any(map(_is_hidden, Path(member.filename).parts))
    ]


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX", "~$"))


def check_unpacked(name: str, stored: int, unpacked: int) -> None:
    if unpacked > FREELY_UNPACKED + MOST_UNPACKED_A_BYTE * stored:
        raise InputError(
            f"{name} unpacks to over {MOST_UNPACKED_A_BYTE} times its size: "
            "if that is right, unpack it first"
        )


@contextmanager
def _reporting(name: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {name}: {cause}") from error
