"""One versioned, checksummed file of named arrays and JSON, read only as far as it is used.

    magic (8) | version (4) | index length (8) | index CRC-32 (4) | JSON index | sections

The index holds the kind of file, its facts and, for each section, a type, a shape, an offset
and the CRC-32 of every block.
"""

import json
import math
import os
import struct
import threading
import weakref
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ptree.arrays import Array
from ptree.errors import InputError
from ptree.files.atomic import PathLike, replacing
from ptree.runtime.threads import chunks, parallel

FORMAT_VERSION = 1

_MAGIC = b"\x89PTREE\r\n"
_PREFIX = struct.Struct("<8sIQI")
BLOCK_BYTES = 1 << 18


def is_container(path: PathLike) -> bool:
    """Whether a file starts as ours do. One damaged byte is let through, to be reported as such."""
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            start = file.read(len(_MAGIC))
    except OSError:  # whoever reads it next says why
        return False
    return sum(a == b for a, b in zip(start, _MAGIC, strict=False)) >= len(_MAGIC) - 1


def json_section(value: Any) -> Array:
    """Text too long for the facts, which are read whenever the file is opened."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def write_container(
    path: PathLike, kind: str, facts: Mapping[str, Any], sections: Mapping[str, Array]
) -> None:
    contents = [
        np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in sections.values()
    ]
    entries, offset = {}, 0
    for (name, array), data in zip(sections.items(), contents, strict=True):
        entries[name] = {
            "type": array.dtype.str,
            "shape": array.shape,
            "offset": offset,
            "checksums": _checksums(data),
        }
        offset += len(data)
    index = json.dumps(
        {"kind": kind, "facts": facts, "bytes": offset, "sections": entries}
    ).encode()
    with replacing(path) as file:
        file.write(_PREFIX.pack(_MAGIC, FORMAT_VERSION, len(index), zlib.crc32(index)) + index)
        for data in contents:
            file.write(data.data)


def _checksums(data: Array) -> list[int]:
    return parallel(lambda block: zlib.crc32(data[block].data), chunks(len(data), BLOCK_BYTES))


class Container:
    """An open file. It stays readable, as it was, if another is renamed over it."""

    def __init__(self, path: PathLike, kind: str | None = None) -> None:
        self.path = path
        try:
            self._file = Path(path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        weakref.finalize(self, self._file.close)
        self._turn = threading.Lock()
        self.size = os.fstat(self._file.fileno()).st_size
        index = self._read_index()
        self._start = self._file.tell()
        if self._start + index["bytes"] != self.size:
            raise self.damaged("its length is wrong")
        self.kind: str = index["kind"]
        self.facts: dict[str, Any] = index["facts"]
        self._sections: dict[str, Any] = index["sections"]
        if kind not in (None, self.kind):
            raise InputError(f"{path} is a {self.kind} file, not a {kind} file")

    def __contains__(self, name: str) -> bool:
        return name in self._sections

    def damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path} is damaged: {cause}")

    def section(self, name: str) -> "Section":
        return Section(self, name)

    def array(self, name: str) -> Array:
        return self.section(name)[:]

    def json(self, name: str) -> Any:
        return json.loads(self.array(name).tobytes())

    def verify(self) -> None:
        """Check every byte."""
        for name in self._sections:
            self.array(name)

    def _read_index(self) -> dict[str, Any]:
        prefix = self._file.read(_PREFIX.size)
        if len(prefix) < _PREFIX.size or not prefix.startswith(_MAGIC):
            raise InputError(f"{self.path} is not a ptree file, or its start is damaged")
        _, version, length, checksum = _PREFIX.unpack(prefix)
        if version != FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {version} and this ptree reads version "
                f"{FORMAT_VERSION}: upgrade ptree, unless the file is damaged"
            )
        index = self._file.read(min(length, self.size))
        if len(index) != length or zlib.crc32(index) != checksum:
            raise self.damaged("its index fails its checksum")
        return dict(json.loads(index))

    def _read_blocks(self, name: str, first: int, size: int) -> Array:
        entry, data = self._sections[name], np.empty(size, np.uint8)
        with self._turn:
            self._file.seek(self._start + entry["offset"] + first * BLOCK_BYTES)
            self._file.readinto(data.data)
        checksums = _checksums(data)
        if checksums != entry["checksums"][first : first + len(checksums)]:
            raise self.damaged(f"section {name!r} fails its checksum")
        return data


class Section:
    """An array in a container. Slicing it reads and checks only the blocks under the slice."""

    def __init__(self, container: Container, name: str) -> None:
        self._container, self._name = container, name
        entry = container._sections[name]
        self.dtype, self.shape = np.dtype(entry["type"]), tuple(entry["shape"])
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize
        if self.dtype.hasobject or self.nbytes > container.size:
            raise container.damaged(f"section {name!r} has an impossible type or shape")

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(len(self))
        row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        first, skipped = divmod(start * row_bytes, BLOCK_BYTES)
        end = min(math.ceil(stop * row_bytes / BLOCK_BYTES) * BLOCK_BYTES, self.nbytes)
        data = self._container._read_blocks(self._name, first, end - first * BLOCK_BYTES)
        wanted = data[skipped : skipped + (stop - start) * row_bytes]
        return wanted.view(self.dtype).reshape(stop - start, *self.shape[1:])
