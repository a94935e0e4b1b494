"""Work that is counted as it goes, for jobs whose size cannot be known in advance.

The counts come from sizes alone, never from a clock, so a refusal is the same on every machine.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from refbayes.errors import TooLarge

_Item = TypeVar("_Item")


class Budget:
    """A limit on what is spent inside `opened`. Outside it, nothing is counted."""

    def __init__(self, limit: float, refusal: Callable[[], BaseException]) -> None:
        self.limit, self._refusal = limit, refusal
        self._left: ContextVar[list[float] | None] = ContextVar("work left", default=None)

    @property
    def is_open(self) -> bool:
        return self._left.get() is not None

    @contextmanager
    def opened(self, multiple: float = 1) -> Iterator[None]:
        token = self._left.set([self.limit * multiple])
        try:
            yield
        finally:
            self._left.reset(token)

    def spend(self, amount: float, ahead: float = 0) -> None:
        """`ahead` estimates what is still to come, so that the refusal need not wait."""
        if (left := self._left.get()) is not None:
            if amount + ahead > left[0]:
                raise self._refusal()
            left[0] -= amount

    def rounds(self, items: Sequence[_Item]) -> Iterator[_Item]:
        """A loop's items. After the first, a few show whether the rest are twice past the limit."""
        self.spend(len(items))
        left, trial = self._left.get() or [0], max(len(items) // 100, 3)
        yield from items[:1]
        before = left[0]
        yield from items[1 : trial + 1]
        self.spend(0, ahead=(before - left[0]) * (len(items) - trial - 1) / trial / 2)
        yield from items[trial + 1 :]


class _Exhausted(BaseException):
    """Like an interrupt, it passes the handlers that would try another route."""


# In estimated microseconds.
WORK = Budget(40e6, _Exhausted)


@contextmanager
def job(refusal: Callable[[], str], multiple: float = 1) -> Iterator[None]:
    """One question. A job inside another is a part of it."""
    if WORK.is_open:
        yield
        return
    try:
        with WORK.opened(multiple):
            yield
    except _Exhausted:
        raise TooLarge(f"the work is past the limit for one question: {refusal()}") from None


def job_at(bits: int, refusal: str) -> AbstractContextManager[None]:
    """For an enclosure. More digits need more points, and so have a larger limit."""
    return job(lambda: refusal, max(bits / 128, 1) ** 2)
