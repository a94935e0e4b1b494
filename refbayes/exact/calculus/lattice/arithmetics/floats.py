"""Arrays of floats that share one bound on their errors, which is several times quicker than
intervals. The bound is infinite or NaN where that is too crude, or a value may not exist.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from refbayes.exact.calculus.lattice.arithmetics import kernels
from refbayes.exact.calculus.lattice.arithmetics.intervals import (
    TINY,
    Interval,
    balanced_sum,
    pairwise,
    whole_power,
)
from refbayes.exact.calculus.lattice.arithmetics.kernels import (
    BLOCK,
    ERROR,
    EXP_RANGE,
    Array,
    epsilon,
)
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT

# It covers the rounding of the bounds themselves.
_SAFELY = 1 + 2.0**-40


@dataclass(slots=True)
class Floats:
    """Each true value is within `error` of its entry, and no entry is larger than `size`."""

    middle: Array
    error: float
    size: float

    @classmethod
    def rounded(cls, middle: Array, error: Any, roundings: float, size: Any = None) -> Floats:
        """For entries that are also off by so many times eps, relatively."""
        ACCOUNT.pay_passes(4, middle)
        size = float(abs(middle).max() if size is None else size) * _SAFELY + TINY
        error = float(error) + roundings * epsilon(middle.dtype) * size
        return cls(middle, error * _SAFELY + TINY, size)

    @classmethod
    def lift(cls, x: Interval) -> Floats:
        middle = x.middle
        return cls.rounded(middle, np.maximum(x.hi - middle, middle - x.lo).max(), 0)

    def interval(self) -> Interval:
        return Interval.around(self.middle, self.error)

    def __neg__(self) -> Floats:
        return Floats(-self.middle, self.error, self.size)

    def __abs__(self) -> Floats:
        return Floats(abs(self.middle), self.error, self.size)

    def __add__(self, other: Floats) -> Floats:
        error, size = self.error + other.error, self.size + other.size
        return self.rounded(self.middle + other.middle, error, 0.5, size)

    def __mul__(self, other: Floats) -> Floats:
        error = self.error * (other.size + other.error) + self.size * other.error
        return self.rounded(self.middle * other.middle, error, 0.5, self.size * other.size)

    def scaled(self, factor: Interval) -> Floats:
        return self * self.lift(factor)

    def power(self, count: int) -> Floats:
        if count == -1:
            return self.lift(self.interval().power(-1))
        return self * self if count == 2 else whole_power(self, count)

    def exp(self) -> Floats:
        values = kernels.exp(self.middle.clip(-EXP_RANGE, EXP_RANGE))
        size = values.max()
        is_safe = self.error < 1e-3 and size < 1e290
        return self.rounded(
            values, 1.01 * self.error * size if is_safe else np.inf, ERROR + 1, size
        )

    def log(self) -> Floats:
        least = self.middle.min() - self.error
        error = self.error / least if least > 0 else np.inf
        return self.rounded(kernels.log(self.middle), error, ERROR + 1)

    def maximum(self, other: Floats, gap: Any = None) -> Floats:
        error = np.maximum(self.error, other.error)
        return self.rounded(np.maximum(self.middle, other.middle), error, 0)

    def logaddexp(self, other: Floats, gap: Floats) -> Floats:
        rest = kernels.log1p(kernels.exp(np.maximum(-abs(gap.middle), -EXP_RANGE)))
        return self.maximum(other) + self.rounded(rest, gap.error / 2, 2 * ERROR + 1, 0.7)

    def log_size(self) -> Floats:
        return abs(self).log()

    def choice(self, inside: Floats, outside: Floats) -> Floats:
        return self.lift(self.interval().choice(inside.interval(), outside.interval()))

    def within(self, lower: Floats, upper: Floats) -> Floats:
        return self

    def apply(self, function: Any, *others: Floats) -> Floats:
        return function.floats(self, *others)

    sum = staticmethod(balanced_sum)

    def total(self) -> Floats:
        (middle, depth), rows = pairwise(self.middle), len(self.middle)
        return self.rounded(middle, rows * self.error, 0.51 * depth, rows * self.size)


def softplus_sum(summands: Sequence[Floats], rows: int, shape: Sequence[int]) -> Floats | None:
    """Σ log(1 + exp(u)) over the rows, where u is a sum with a small array for each axis.

    exp(u) is then a product, and the logarithms are added by multiplying. None unless u is narrow.
    """
    reach, error = sum(x.size for x in summands), sum(x.error for x in summands)
    if not (reach < EXP_RANGE / 4 and error < 2.0**-30):
        return None
    column = np.zeros((rows, *[1] * len(shape)))
    factors = [kernels.exp(x.middle + column) for x in summands]
    step, together = max(1, BLOCK // math.prod(shape)), int(EXP_RANGE / (reach + 1))
    step, logs = min(step, -(-rows // together)), []
    for start in range(0, rows, step * together):
        product = np.ones((step, *shape), factors[0].dtype)
        for row in range(start, min(rows, start + step * together), step):
            terms = functools.reduce(operator.mul, (x[row : row + step] for x in factors))
            product[: len(terms)] *= terms + 1
            ACCOUNT.pay_passes(4, terms)
        logs.append(Floats.rounded(kernels.log(product), 0, ERROR + 1).total())
    whole, roundings = Floats.sum(logs), (ERROR + 1) * len(factors) + 1
    error += roundings * epsilon(factors[0].dtype)
    return Floats.rounded(whole.middle, whole.error + rows * error, 0, whole.size)
