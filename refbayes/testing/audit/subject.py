"""The library under audit, in a process of its own that may raise, hang or crash."""

from __future__ import annotations

import contextlib
import json
import math
import os
import queue
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Sequence
from typing import IO, Any, Literal, NamedTuple, cast

from refbayes.errors import InvalidInput

GREETING = {"protocol": 1}
_START_SECONDS = 60
_MAX_LINE = 65_536


class Reply(NamedTuple):
    kind: Literal["value", "unsupported", "error", "hang", "crash"]
    value: float = math.nan
    message: str = ""

    def __str__(self) -> str:
        return repr(self.value) if self.kind == "value" else self.message


def _printable(message: Any) -> str:
    """One short line, with nothing in it that a terminal would obey."""
    return "".join(filter(str.isprintable, " ".join(str(message).split())))[:200]


def _reply(answer: dict[str, Any]) -> Reply:
    if answer.get("unsupported"):
        return Reply("unsupported")
    if answer.get("error") is not None:
        return Reply("error", message=_printable(answer["error"]))
    value = answer.get("value", "")
    # Many JSON writers turn NaN into null, and R has a second name for it.
    shown = "nan" if value in (None, "NA") else str(value)
    try:
        return Reply("value", float.fromhex(shown) if "x" in shown.lower() else float(shown))
    except (ValueError, OverflowError):
        return Reply("error", message=_printable(f"a reply with no number: {json.dumps(answer)}"))


class _Process:
    """One run of the command. Threads empty its pipes, so that it never blocks on them."""

    def __init__(self, command: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(
            command, bufsize=-1, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self._requests = cast("IO[bytes]", self._child.stdin)
        if os.name == "posix":
            # A subject that never reads must not block us once the pipe is full.
            os.set_blocking(self._requests.fileno(), False)
        self._replies: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._awaited = threading.Event()
        self._awaited.set()
        self._last_words: deque[bytes] = deque(maxlen=2)
        self._readers = [
            threading.Thread(target=self._read_replies, args=[self._child.stdout], daemon=True),
            threading.Thread(target=self._read_errors, args=[self._child.stderr], daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def _read_replies(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(_MAX_LINE):
                try:
                    answer = json.loads(line)
                except (ValueError, RecursionError):
                    answer = None
                if isinstance(answer, dict) and self._awaited.is_set():
                    self._awaited.clear()
                    self._replies.put(answer)
                elif line.strip():
                    self._last_words.append(line)
        self._replies.put(None)

    def _read_errors(self, stream: IO[bytes]) -> None:
        with stream:
            self._last_words.extend(iter(lambda: stream.readline(_MAX_LINE), b""))

    def exchange(self, request: dict[str, Any], seconds: float) -> dict[str, Any] | Reply:
        """The JSON object that answers a request, or else how the process failed and was ended."""
        if request is not GREETING:
            self._last_words.clear()
            self._awaited.set()
        with contextlib.suppress(OSError, ValueError):
            self._requests.write(json.dumps(request).encode() + b"\n")
            self._requests.flush()
        try:
            answer = self._replies.get(timeout=seconds)
        except queue.Empty:
            self.end()
            return Reply("hang", message=f"no answer in {seconds:g} s{self._words()}")
        if answer is not None:
            return answer
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(1)
        status = self.end()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Reply("crash", message=f"the process ended ({how}){self._words()}")

    def _words(self) -> str:
        words = b" ".join(self._last_words.copy()).decode(errors="replace")
        return f", after writing: {_printable(words)}" if words.strip() else ""

    def end(self) -> int:
        """End the process, and any that it started, as a wrapper script does."""
        with contextlib.suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.kill()
        with contextlib.suppress(OSError):
            self._requests.close()
        for reader in self._readers:
            reader.join(1)
        return self._child.wait()


class Subject:
    """A command that answers each JSON line with one. It is started again whenever it fails."""

    def __init__(self, command: Sequence[str], name: str) -> None:
        self._command, self.name = command, name
        self._process: _Process | None = None
        self._is_closed = False

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def start(self) -> _Process:
        if self._is_closed:
            raise InvalidInput("the audit has been stopped")
        if self._process is None:
            try:
                self._process = _Process(self._command)
            except OSError as problem:
                raise InvalidInput(f"{self.name} could not be started: {problem}") from None
            answer = self._process.exchange(GREETING, _START_SECONDS)
            if isinstance(answer, Reply):
                self._process = None
                raise InvalidInput(
                    f"{self.name} must answer {json.dumps(GREETING)} with one flushed line "
                    f"of JSON, but did not: {answer}"
                )
            if "refuse" in answer:
                raise InvalidInput(f"{self.name} cannot be audited: {_printable(answer['refuse'])}")
            self.name = _printable(answer.get("name", self.name))
        return self._process

    def ask(self, request: dict[str, Any], seconds: float) -> Reply:
        answer = self.start().exchange(request, seconds)
        if isinstance(answer, Reply):
            self._process = None
            return answer
        return _reply(answer)

    def close(self) -> None:
        self._is_closed = True
        if (process := self._process) is not None:
            process.end()
