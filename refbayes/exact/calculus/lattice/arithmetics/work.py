"""The one account of an integral's work.

Each arithmetic pays as it goes, so no stage can pass the limit. The unit is one addition in a long
array of doubles.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from refbayes.errors import TooLarge
from refbayes.exact.core.work import WORK, Budget

SECOND = 6e9  # about, on the machine of docs/lattice.md
# What one operation of Arb costs, and one call of NumPy.
BALL, _CALL = 800, 3_000
_LONG_DOUBLE = 11
_LEEWAY = 2.5  # how many times its estimate an answer may take


class Account(Budget):
    spent = 0.0  # a running total, from which each stage measures its own work

    def pay(self, work: float) -> None:
        self.spend(work)
        WORK.spend(work * (1e6 / SECOND))
        self.spent += work

    def pay_passes(self, count: float, array: Any) -> None:
        """For so many operations on all of an array of floats."""
        self.pay(count * (_CALL + array.size * (_LONG_DOUBLE if array.itemsize > 8 else 1)))

    @property
    def is_low(self) -> bool:
        """Whether too much has gone for another attempt to start."""
        return (self._left.get() or [math.inf])[0] < 0.65 * self.limit

    @contextmanager
    def shared(self, estimate: float = 0) -> Iterator[None]:
        """The outermost block sets the limit, for all the attempts at one answer."""
        multiple = max(1, _LEEWAY * estimate / self.limit)
        with nullcontext() if self.is_open else self.opened(multiple):
            yield

    @contextmanager
    def waived(self) -> Iterator[None]:
        """For wording a refusal; and for shared tables, so that no integral pays for another."""
        spent = self.spent
        with self.opened(math.inf), WORK.opened(math.inf):
            yield
        self.spent = spent


ACCOUNT = Account(20 * SECOND, lambda: TooLarge("an integral would take too long"))
