"""Modes and highest-density regions of a density that is an integral.

Nothing can be proved of its slope far out in the tails. But it is enough to know where it turns
within a window, and that outside the window it stays below the heights that matter.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from refbayes.distributions import Gamma, Normal
from refbayes.distributions.continuous import Continuous
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undecided
from refbayes.exact import (
    HALF,
    Number,
    Stretch,
    derivative,
    exp,
    is_evidently_positive,
    is_infinite,
    is_open,
    maximum,
    minimum,
    monotone_stretches,
    number,
    rough,
)

if TYPE_CHECKING:
    from refbayes.models.averaged import AveragedDensity

_MOST_WIDENINGS, _NEWTON_STEPS = 40, 10


def _ceiling(law: Univariate, x: Number, upper: bool) -> Number:
    """A smooth bound on the density from x outwards."""
    if isinstance(law, Normal):
        # The last sd before a point holds at least sd times the density there.
        return (law._sf(x - law.sd) if upper else law._cdf(x + law.sd)) / law.sd
    if isinstance(law, Gamma) and not is_open(law.shape) and law.shape > 1:
        # The density is the rate times the gap between its cdf and that of one shape less.
        return law.rate * (law._sf(x) if upper else Gamma(law.shape - 1, rate=law.rate)._cdf(x))
    raise Undecided(f"the peaks of an average of {type(law).__name__} densities have no proof")


class Window(Continuous):
    """A marginal, taken to have no turns where its density is proved below `ceiling`."""

    def __init__(self, dist: AveragedDensity, tail: Number) -> None:
        self.dist, self.tail = dist, tail
        self._inner = [dist._quantile_estimate(tail / 2, upper) for upper in (False, True)]
        floor = minimum(map(dist._density, self._inner))
        self._ends, ceilings = zip(*(self._widened(up, floor) for up in (False, True)), strict=True)
        self.ceiling = maximum(ceilings)

    def _widened(self, upper: bool, floor: Number) -> tuple[Number, Number]:
        x, end = self._inner[upper], self.support()[upper]
        step = (x - self._inner[not upper]) / 4
        for _ in range(_MOST_WIDENINGS):
            x = x + step if is_infinite(end) or abs(step) < abs(end - x) / 2 else (3 * end + x) / 4
            ceiling = self.dist._average(lambda law, x=x: _ceiling(law, x, upper))  # type: ignore[misc]
            if is_evidently_positive(floor - ceiling):
                return x, ceiling
            step *= number("3/2")
        raise Undecided(f"the density of {self.dist.name} has no proved bound in its tails")

    def support(self) -> tuple[Number, Number]:
        return self.dist.support()

    def _density(self, x: Number) -> Number:
        return self.dist._density(x)

    def _cdf(self, x: Number) -> Number:
        return self.dist._cdf(x)

    def _sf(self, x: Number) -> Number:
        return self.dist._sf(x)

    def _quantile_estimate(self, p: Number, upper: bool) -> Number:
        return self._near_ends[upper]

    @cached_property
    def _near_ends(self) -> list[Number]:
        """A single peak's region by Newton's method, unproved. It spares the proof its search."""
        ends, slope = self._inner, derivative(self._density)
        for _ in range(_NEWTON_STEPS if len(self._monotone) == 2 else 0):
            (low, high), (rise, fall) = (
                [rough(function(end)) for end in ends] for function in (self._density, slope)
            )
            excess = rough(self._cdf(ends[0]) + self._sf(ends[1]) - self.tail)
            if not rise > 0 > fall:
                return self._inner
            # Both ends move to the height at which, on their tangents, the tails are right.
            height = (low**2 / rise - high**2 / fall - excess) / (low / rise - high / fall)
            moves = (height - low) / rise, (height - high) / fall
            ends = [rough(end + move) for end, move in zip(ends, moves, strict=True)]
            if not self._ends[0] < ends[0] < ends[1] < self._ends[1]:
                return self._inner
            if abs(moves[0]) + abs(moves[1]) < (ends[1] - ends[0]) / 2**60:
                break
        return ends

    def _steady_density(self, x: Number) -> Number:
        """Over a range of x, an integral is bounded far better if it hardly varies with x.

        So gammas are divided by a typical one. Normals may differ too much in spread for that.
        """
        if not isinstance(self.dist._law, Gamma):
            return self._density(x)
        typical = self.dist.given(self.dist.mixing._quantile_estimate(HALF, upper=False))
        relative = self.dist._average(
            lambda law: (law.rate / typical.rate) ** law.shape * exp((typical.rate - law.rate) * x)
        )
        return typical._density(x) * relative  # type: ignore[no-any-return]

    def _stretches(self) -> list[Stretch]:
        found, density = monotone_stretches(self._steady_density, *self._ends), self._density
        stretches = [stretch._replace(function=density) for stretch in found]
        # A stretch that falls from the window's edge lies under the ceiling, and joins the tail.
        stretches = stretches[stretches[0].sign < 0 : len(stretches) - (stretches[-1].sign > 0)]
        stretches[0] = stretches[0]._replace(start=self.support()[0])
        stretches[-1] = stretches[-1]._replace(stop=self.support()[1])
        return stretches

    def confirm(self, point: Number) -> None:
        """That an answer at the height of this point owes nothing to the tails."""
        if not self._density(point) > self.ceiling:
            raise Undecided(f"the density of {self.dist.name} may be as high in its tails")
