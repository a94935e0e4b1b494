"""A sign of life during long work."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

DELAY = 1.5


@dataclass
class Progress:
    """Set `doing` to change what the line says."""

    doing: str


@contextmanager
def progress(doing: str = "working") -> Iterator[Progress]:
    """In a terminal, show what is going on and for how long, once the block has been slow.

    The line is erased when the block ends, so print after it. The cursor is never hidden, since
    Ctrl-C ends the process with no chance to restore it.
    """
    state, finished, start = Progress(doing), threading.Event(), time.monotonic()
    if not sys.stderr.isatty():
        yield state
        return

    def tick() -> None:
        line = ""
        while not finished.wait(0.25 if line else DELAY):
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
