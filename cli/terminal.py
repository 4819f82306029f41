"""Notes and progress on stderr: bars on a terminal, and an occasional line in a log."""

import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ptree.runtime.progress import Advance, Listener

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 0.5  # work that is over by then shows no progress
_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 10.0
_BAR_WIDTH = 24
_CLEAR_LINE = "\r\x1b[2K"


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal."""
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


class Terminal(Listener):
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._is_live = sys.stderr.isatty()
        self._next_draw = 0.0

    def note(self, text: str) -> None:
        self._write(printable(text) + "\n")

    @contextmanager
    def task(self, title: str, total: float) -> Iterator[Advance]:
        started, done = time.monotonic(), 0.0
        quiet = _QUIET_SECONDS if self._is_live else _LOG_SECONDS

        def advance(amount: float = 1, status: str = "") -> None:
            nonlocal done
            with self._turn:
                done, now = done + amount, time.monotonic()
                if now - started >= quiet and now >= self._next_draw:
                    self._next_draw = now + (_REDRAW_SECONDS if self._is_live else _LOG_SECONDS)
                    self._draw(title, min(done / (total or 1), 1), now - started, status)

        try:
            yield advance
        finally:
            self._write("")

    def _draw(self, title: str, share: float, seconds: float, status: str) -> None:
        bar = f"[{'#' * round(share * _BAR_WIDTH):<{_BAR_WIDTH}}] " if self._is_live else ""
        left = f", about {seconds * (1 - share) / share:.0f} s left" if share else ""
        line = printable(f"{title} {bar}{share:.0%}{left} {status}".rstrip())
        self._write(line if self._is_live else line + "\n")

    def _write(self, text: str) -> None:
        sys.stderr.write((_CLEAR_LINE if self._is_live else "") + text)
        sys.stderr.flush()
