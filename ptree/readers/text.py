"""Bytes to text: a whole file, or pieces of whole lines."""

import codecs
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ptree.errors import InputError
from ptree.files.atomic import PathLike
from ptree.readers.files import File, Stream, files_at, opened
from ptree.readers.folders import only_file
from ptree.readers.limits import LARGEST_WHOLE_TEXT, LONGEST_LINE

PIECE_BYTES = 2 << 20

_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Span(NamedTuple):
    """Consecutive lines of one file."""

    name: str
    first: int  # counted from 1
    lines: int


class Piece(NamedTuple):
    """Whole lines in UTF-8, each ending in a line feed."""

    data: bytes
    spans: tuple[Span, ...]

    @property
    def lines(self) -> int:
        return sum(span.lines for span in self.spans)

    def place(self, line: int) -> str:
        """The file and line number of a line of this piece, counted from 0."""
        for span in self.spans:
            if line < span.lines:
                break
            line -= span.lines
        return f"{span.name}, line {span.first + line}"

    def after(self, lines: int) -> "Piece":
        if not lines:
            return self
        (span,) = self.spans
        rest = Span(span.name, span.first + lines, span.lines - lines)
        return Piece(self.data.split(b"\n", lines)[-1], (rest,))


def read_text(path: PathLike) -> str:
    """A file's text, whether it is packed or not, with line feeds for line ends."""
    return text_of(only_file(files_at(path), str(path)))


def text_of(file: File) -> str:
    with opened(file) as stream:
        return _as_utf_8(whole(stream), file.name).decode()


def whole(stream: Stream, start: bytes = b"") -> bytes:
    """All that is left of a stream, after the `start` that was read from it."""
    blocks = [start]
    while block := stream.read(PIECE_BYTES):
        blocks.append(block)
        if len(blocks) * PIECE_BYTES > LARGEST_WHOLE_TEXT:
            raise InputError(
                f"{stream.name} is over {LARGEST_WHOLE_TEXT >> 20} MB, the most that is read "
                "in one piece: only tables in UTF-8 or Latin-1 may be larger"
            )
    return b"".join(blocks)


def pieces(stream: Stream, start: bytes) -> Iterator[Piece]:
    """A stream's lines in pieces of a few megabytes, after the `start` that was read from it."""
    line = 1
    waiting = whole(stream, start) if start.startswith(_UTF_16) else start
    while waiting:
        following = stream.read(PIECE_BYTES)
        cut = _last_break(waiting) if following else len(waiting)
        if cut:
            data = _as_utf_8(waiting[:cut], stream.name)
            data += b"" if data.endswith(b"\n") else b"\n"
            lines = count_of(b"\n", data)
            yield Piece(data, (Span(stream.name, line, lines),))
            line += lines
        if len(waiting) - cut > LONGEST_LINE:
            raise InputError(f"{stream.name}, line {line}: longer than {LONGEST_LINE >> 20} MB")
        waiting = waiting[cut:] + following


def count_of(byte: bytes, data: bytes) -> int:
    """`data.count(byte)`, ten times as fast."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte[0]))


def _last_break(data: bytes) -> int:
    """Where the last whole line ends, and if possible not within quotes."""
    cut = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
    if b'"' not in data:
        return cut
    earlier, quotes = cut, count_of(b'"', data[:cut])
    for _ in range(1000):
        if quotes % 2 == 0:
            return earlier or cut
        start = data.rfind(b"\n", 0, earlier - 1) + 1
        earlier, quotes = start, quotes - data.count(b'"', start, earlier)
    return cut


def _as_utf_8(data: bytes, name: str) -> bytes:
    if not data.isascii():
        data = _decoded(data, name).encode()
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _decoded(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(data, cp_isolation=encodings, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(f"{name} is not text in a known encoding: save it as UTF-8")
    return str(match)
