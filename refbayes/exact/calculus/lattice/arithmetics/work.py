"""The one account of an integral's work. It counts, and reads no clock, so refusals repeat.

Each arithmetic pays as it goes, so no stage can pass the limit. The unit is one addition in a long
array of doubles. The precision's lock guards the account.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flint import ctx

from refbayes.errors import TooLarge
from refbayes.exact.core import balls

SECOND = 6e9  # about, on the machine of docs/lattice.md
# What one operation of Arb costs, and one call of NumPy.
BALL, _CALL = 800, 3_000
_LONG_DOUBLE = 11
# Any answer may take so much, or so many times its estimate.
_USUAL, _LEEWAY = 20 * SECOND, 2.5


class Account:
    def __init__(self) -> None:
        self.spent, self.limit = 0.0, math.inf

    def require(self, estimate: float) -> None:
        """Refuse now what would empty the account later."""
        if not self.spent + estimate <= self.limit:
            raise TooLarge("an integral would take too long")

    def pay(self, work: float) -> None:
        self.require(work)
        self.spent += work

    @property
    def is_low(self) -> bool:
        """Whether too much has gone for another attempt to start."""
        return self.limit - self.spent < 0.75 * _USUAL

    def pay_passes(self, count: float, array: Any) -> None:
        """For so many operations on all of an array of floats."""
        self.pay(count * (_CALL + array.size * (_LONG_DOUBLE if array.itemsize > 8 else 1)))

    @contextmanager
    def opened(self, estimate: float = 0) -> Iterator[None]:
        """The outermost block sets the limit, so that all attempts at one answer share it."""
        with balls.precision(ctx.prec):
            limit = self.limit
            try:
                if limit == math.inf:
                    self.limit = self.spent + max(_USUAL, _LEEWAY * estimate)
                yield
            finally:
                self.limit = limit

    @contextmanager
    def waived(self) -> Iterator[None]:
        """For wording a refusal; and for shared tables, so that no integral pays for another."""
        spent, limit = self.spent, self.limit
        try:
            self.limit = math.inf
            yield
        finally:
            self.spent, self.limit = spent, limit


ACCOUNT = Account()
