"""Checks that had to be put off, because the number to be checked had a free variable.

They are gathered while a function is traced, and made once the variable's range is known.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from refbayes.exact.number import Number

# A number, and what refuses each value that it may not take.
Condition = tuple["Number", Callable[["Number"], object]]

PENDING: ContextVar[list[Condition] | None] = ContextVar("pending checks", default=None)


@contextmanager
def gathered() -> Iterator[list[Condition]]:
    found: list[Condition] = []
    token = PENDING.set(found)
    try:
        yield found
    finally:
        PENDING.reset(token)


def put_off(value: Number, check: Callable[[Number], object]) -> None:
    if (pending := PENDING.get()) is not None:
        pending.append((value, check))


def forget() -> None:
    """At a choice: what has been checked so far may lie on the branch that is not taken."""
    if pending := PENDING.get():
        pending.clear()
