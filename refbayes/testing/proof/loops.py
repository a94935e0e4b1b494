"""Seeing that a step's `while` loop has come back to exactly where it was.

What a frame does next depends on its place, its live variables, and the values on its stack. While
it stays within a `while` loop, the stack at the loop's head cannot change, nor can its callers'.
"""

from __future__ import annotations

import contextlib
import dis
import inspect
import io
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import zip_longest
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_SEES_LOCALS = {"locals", "vars", "eval", "exec", "f_locals"}
_NO_NEXT = ("JUMP_FORWARD", "JUMP_BACKWARD", "RETURN_VALUE", "RETURN_CONST", "RAISE", "RERAISE")
_JUMPS = {*dis.hasjrel, *dis.hasjabs}


class Returned(BaseException):
    """The step is where it was after `depth` choices."""

    def __init__(self, depth: int) -> None:
        self.depth = depth


class Loop(NamedTuple):
    """The offsets from which the loop can still go round, and the variables live at its head."""

    inside: frozenset[int]
    live: list[str]


class _Flow:
    """A function's instructions by offset, and where each can lead."""

    def __init__(self, code: CodeType) -> None:
        bytecode: Any = dis.Bytecode(code)
        self.code, self.steps = code, {step.offset: step for step in bytecode}
        self.onward: dict[int, list[int]] = {}
        self.handlers: dict[int, list[int]] = {}
        for at, following in zip_longest(self.steps, list(self.steps)[1:]):
            step = self.steps[at]
            self.onward[at] = [step.argval] if step.opcode in _JUMPS else []
            if following is not None and not step.opname.startswith(_NO_NEXT):
                self.onward[at].append(following)
            entries = bytecode.exception_entries
            self.handlers[at] = [x.target for x in entries if x.start <= at < x.end]

    def live(self, start: int) -> list[str]:
        """The variables that may be read, from this offset on, before they are written."""

        def is_read(name: str) -> bool:
            queue = [start]
            for at in queue:
                step = self.steps[at]
                names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
                is_named = "FAST" in step.opname and name in names
                if is_named and not step.opname.startswith("STORE_FAST"):
                    return True
                if is_named and "LOAD" in step.opname and names[0] != name:
                    return True
                following = self.handlers[at] + ([] if is_named else self.onward[at])
                queue += [x for x in following if x not in queue]
            return False

        code = self.code
        return [*filter(is_read, code.co_varnames), *code.co_cellvars, *code.co_freevars]

    def inside(self, head: int) -> frozenset[int]:
        """What leads back to the head with nothing before it, such as an outer `for`, between.

        It is not one stretch of code, since exception handlers are kept at a function's end.
        """
        found, later = {head}, [at for at in reversed(self.steps) if at > head]
        while True:
            size = len(found)
            for at in later:
                if not found.isdisjoint(self.onward[at] + self.handlers[at]):
                    found.add(at)
            if len(found) == size:
                return frozenset(found)

    def is_for(self, head: int) -> bool:
        names = (x.opname for at, x in self.steps.items() if at >= head)
        return bool(next(name for name in names if name != "EXTENDED_ARG") == "FOR_ITER")


@lru_cache(maxsize=256)
def while_loops(code: CodeType) -> dict[int, Loop]:
    """By each offset at which a tracer may be told that a loop is at its head."""
    if code.co_flags & _SUSPENDS or not code.co_flags & inspect.CO_OPTIMIZED:
        return {}
    if _SEES_LOCALS & set(code.co_names):
        return {}
    flow = _Flow(code)
    back = [x for x in flow.steps.values() if x.opcode in _JUMPS and x.argval <= x.offset]
    heads = {x.argval for x in back if not flow.is_for(x.argval)}
    loops = {head: Loop(flow.inside(head), flow.live(head)) for head in heads}
    # From Python 3.12 on, a jump back within one line is reported at the jump, not at its target.
    for jump in (x for x in back if x.opname == "JUMP_BACKWARD" and x.argval in heads):
        if jump.positions.lineno == flow.steps[jump.argval].positions.lineno:
            loops.setdefault(jump.offset, loops[jump.argval])
    return loops


def _globals_named(code: CodeType, scope: dict[str, Any]) -> list[Any]:
    inner = [_globals_named(x, scope) for x in code.co_consts if isinstance(x, CodeType)]
    return [scope.get(name) for name in code.co_names] + inner


class _Snapshot(pickle.Pickler):
    """Writes all that a frame can reach, down through the functions of its own module."""

    def __init__(self, file: io.BytesIO, scope: dict[str, Any], kept: list[Any]) -> None:
        super().__init__(file)
        self.scope, self.kept = scope, kept

    def reducer_override(self, value: Any) -> Any:
        if value is tuple or not isinstance(value, FunctionType | ModuleType | type):
            return NotImplemented
        parts: list[Any] = []
        known: list[Any] = [value]
        if isinstance(value, FunctionType):
            known = [value.__code__, value.__globals__]
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            parts += [cells, value.__defaults__, value.__kwdefaults__, vars(value)]
            if value.__globals__ is self.scope:
                parts.append(_globals_named(value.__code__, self.scope))
        self.kept += known  # so that their ids are not used again
        return tuple, ([id(x) for x in known],), parts


def _snapshot(frame: FrameType, live: list[str], kept: list[Any]) -> bytes | None:
    file, variables = io.BytesIO(), frame.f_locals
    try:
        _Snapshot(file, frame.f_globals, kept).dump(
            [
                {name: variables[name] for name in live if name in variables},
                _globals_named(frame.f_code, frame.f_globals),
            ]
        )
    except Exception:  # what cannot be written down, such as a generator, may have changed
        return None
    return file.getvalue()


@contextlib.contextmanager
def watching(codes: set[CodeType], depth: Callable[[], int]) -> Iterator[None]:
    """Raise Returned in these functions when a loop is back at a point that it has been at."""
    kept: list[Any] = []

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code not in codes:
            return None
        loops = while_loops(frame.f_code)
        visits: dict[int, dict[bytes, list[int]]] = {}

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            place = frame.f_lasti
            for head in [x for x in visits if place not in loops[x].inside]:
                del visits[head]
            if event == "line" and place in loops:
                seen = visits.setdefault(place, {})
                if (now := _snapshot(frame, loops[place].live, kept)) is not None:
                    depths = seen.setdefault(now, [])
                    depths.append(depth())
                    # One visit to a jump can be reported twice: as a new line, and as a jump.
                    if depths[-1] > depths[0] or len(depths) > 2:
                        raise Returned(depths[0])
            return on_line

        return on_line

    before = sys.gettrace()
    sys.settrace(on_call if codes else before)
    try:
        yield
    finally:
        sys.settrace(before)
