"""A sign of life during long work."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

DELAY = 1.5

# One wait may span several blocks, such as reading and then working.
_waiting_since = time.monotonic()


def restart_clock() -> None:
    global _waiting_since
    _waiting_since = time.monotonic()


@dataclass
class Progress:
    """Set `doing` to change what the line says."""

    doing: str


@contextmanager
def progress(doing: str = "working") -> Iterator[Progress]:
    """In a terminal, show what is going on and for how long, once the wait has been long.

    The line is erased when the block ends, so print after it. The cursor is never hidden, since
    Ctrl-C ends the process with no chance to restore it.
    """
    state, finished, start = Progress(doing), threading.Event(), _waiting_since
    if not sys.stderr.isatty():
        yield state
        return

    def tick() -> None:
        line = ""
        while not finished.wait(max(0.25, start + DELAY - time.monotonic())):
            elapsed = time.monotonic() - start
            line = f"{state.doing}... {elapsed:.0f} s (Ctrl-C stops)".ljust(len(line))
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield state
    finally:
        finished.set()
        ticker.join()
