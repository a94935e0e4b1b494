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
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_SEES_LOCALS = {"locals", "vars", "eval", "exec", "f_locals"}
_NO_NEXT = ("JUMP_FORWARD", "JUMP_BACKWARD", "RETURN_VALUE", "RETURN_CONST", "RAISE", "RERAISE")
_JUMPS = {*dis.hasjrel, *dis.hasjabs}


class Returned(BaseException):
    """The step is where it was after `depth` choices."""

    def __init__(self, depth: int) -> None:
        self.depth = depth


def _live(code: CodeType, start: int) -> list[str]:
    """The variables that may be read, from this offset on, before they are written."""
    bytecode: Any = dis.Bytecode(code)
    steps = list(bytecode)
    places = {step.offset: place for place, step in enumerate(steps)}

    def is_read(name: str) -> bool:
        queue = [places[start]]
        for place in queue:
            step = steps[place]
            following = [
                places[x.target]
                for x in bytecode.exception_entries
                if x.start <= step.offset < x.end
            ]
            names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            is_named = "FAST" in step.opname and name in names
            if is_named and not step.opname.startswith("STORE_FAST"):
                return True
            if is_named and "LOAD" in step.opname and names[0] != name:
                return True
            if not is_named and step.opcode in _JUMPS:
                following.append(places[step.argval])
            if not is_named and not step.opname.startswith(_NO_NEXT):
                following.append(place + 1)
            queue += [x for x in following if x not in queue]
        return False

    return [*filter(is_read, code.co_varnames), *code.co_cellvars, *code.co_freevars]


@lru_cache(maxsize=256)
def while_loops(code: CodeType) -> dict[int, tuple[int, list[str]]]:
    """By the offset of each loop's head, that of its last jump back and its live variables."""
    if code.co_flags & _SUSPENDS or not code.co_flags & inspect.CO_OPTIMIZED:
        return {}
    if _SEES_LOCALS & set(code.co_names):
        return {}
    steps = list(dis.get_instructions(code))

    def is_for(head: int) -> bool:
        names = (x.opname for x in steps if x.offset >= head and x.opname != "EXTENDED_ARG")
        return next(names) == "FOR_ITER"

    ends = {x.argval: x.offset for x in steps if x.opcode in _JUMPS and x.argval <= x.offset}
    return {head: (end, _live(code, head)) for head, end in ends.items() if not is_for(head)}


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
        visits: dict[int, dict[bytes, int]] = {}

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            place = frame.f_lasti
            for head in [x for x in visits if not x <= place <= loops[x][0]]:
                del visits[head]
            if event == "line" and place in loops:
                seen = visits.setdefault(place, {})
                if (now := _snapshot(frame, loops[place][1], kept)) in seen:
                    raise Returned(seen[now])
                if now is not None:
                    seen[now] = depth()
            return on_line

        return on_line

    before = sys.gettrace()
    sys.settrace(on_call if codes else before)
    try:
        yield
    finally:
        sys.settrace(before)
