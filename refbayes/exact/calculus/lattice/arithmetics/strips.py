"""Complex rectangles that are symmetric about the real line.

One is finite only if the function is analytic on all of the region that it came from.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from refbayes.exact.calculus.lattice.arithmetics import kernels
from refbayes.exact.calculus.lattice.arithmetics.intervals import (
    NOTHING,
    TINY,
    Interval,
    Symmetric,
    balanced_sum,
    whole_power,
)
from refbayes.exact.calculus.lattice.arithmetics.jets import over_rows
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array

# Just above π/2, and just below π.
RIGHT_ANGLE, _HALF_TURN = 1.5708, 3.1415
# Off the real line bounds are crude, so these margins cover all the roundings of a few floats.
_AMPLY, _MARGIN = 1 + 2.0**-39, 2.0**-39
_NAN = Symmetric(np.nan)


def _below_cosine(turn: Array) -> Array:
    return (1 - 2.0**-50 - 0.5001 * turn * turn).clip(-1, 1)


@dataclass(slots=True)
class Strip:
    real: Interval
    imag: Interval = NOTHING

    def lift(self, constant: Interval) -> Strip:
        return Strip(constant)

    def provided(self, is_analytic: Array) -> Strip:
        is_analytic = is_analytic & ~np.isnan(self.real.size + self.imag.size)
        return Strip(self.real.where(is_analytic, _NAN), self.imag.where(is_analytic, _NAN))

    @property
    def height(self) -> Array:
        """A bound on the imaginary part; infinite where the function may not be analytic."""
        return np.where(np.isnan(self.real.size + self.imag.size), np.inf, self.imag.size)

    @property
    def modulus(self) -> Array:
        return np.nan_to_num((Interval(self.real.size) + self.height).hi, nan=np.inf, posinf=np.inf)

    def __add__(self, other: Strip) -> Strip:
        return Strip(self.real + other.real, self.imag + other.imag)

    def __neg__(self) -> Strip:
        return Strip(-self.real, self.imag)

    def scaled(self, factor: Interval) -> Strip:
        return Strip(self.real * factor, self.imag * factor)

    def __mul__(self, other: Strip) -> Strip:
        real = self.real * other.real - self.imag * other.imag
        return Strip(real, self.real * other.imag + self.imag * other.real)

    def power(self, count: int) -> Strip:
        x, y = self.real, self.imag
        if count == 2:
            return Strip(x.power(2) - y.power(2), x * (y + y))
        if count != -1:
            return whole_power(self, count)
        inverse = x.power(-1)
        height = np.minimum((y * inverse * inverse).size, inverse.size)
        real = (x + y.power(2) * inverse).power(-1)
        return Strip(real, Symmetric(height)).provided((x.lo > 0) | (x.hi < 0))

    def exp(self) -> Strip:
        size, cosine = self.real.exp(), Interval(_below_cosine(self.imag.size), 1.0)
        return Strip(size * cosine, size * self.imag.at_most(1))

    def log(self) -> Strip:
        angle = (self.imag / self.real).at_most(RIGHT_ANGLE)
        return Strip((self.real + abs(self.imag)).log(), angle).provided(self.real.lo > 0)

    def logaddexp(self, other: Strip, gap: Strip) -> Strip:
        """It is analytic if the two terms' angles differ by less than π, or one is the larger."""
        turn, ratios = gap.height, (-abs(gap.real)).exp()
        ratio, is_aligned = ratios.hi, turn < _HALF_TURN
        excess = np.where(ratio < 1, ratio / (1 - ratio) * _AMPLY, np.inf)
        # Below |1 + ratio × exp(i turn)|, by its real part or its distance from a line.
        cosine, sine = _below_cosine(turn), ((_HALF_TURN - turn) / RIGHT_ANGLE).clip(0, 1)
        ahead = 1 - _MARGIN + np.minimum(ratios.lo * cosine, ratio * cosine)
        least = np.maximum(-excess, kernels.log(np.maximum(ahead, sine)) - _MARGIN)
        real = self.real.maximum(other.real) + Interval(least, kernels.log1p(ratio) * _AMPLY)
        mine, its = self.height, other.height
        swing = (excess * turn.clip(0, 1)).clip(0, RIGHT_ANGLE) + TINY
        height = np.minimum(
            np.where(ratio < 1, (np.where(gap.real.lo > 0, its, mine) + swing) * _AMPLY, np.inf),
            np.where(is_aligned, np.maximum(mine, its), np.inf),
        )
        return Strip(real, Symmetric(height)).provided(height + mine + its + turn < np.inf)

    def choice(self, inside: Strip, outside: Strip) -> Strip:
        is_inside = self.real.lo > 0
        real = inside.real.where(is_inside, outside.real)
        chosen = Strip(real, inside.imag.where(is_inside, outside.imag))
        return chosen.provided(is_inside | (self.real.hi < 0))

    def maximum(self, other: Strip, gap: Strip) -> Strip:
        return gap.choice(other, self)

    def within(self, lower: Strip, upper: Strip) -> Strip:
        return self

    def apply(self, function: Any, *others: Strip) -> Strip:
        return function.strip(self, *others)

    sum = staticmethod(balanced_sum)

    def total(self) -> Strip:
        return Strip(self.real.total(), over_rows(self.imag, self.real.shape).total())
