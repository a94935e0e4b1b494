"""Modes and highest-density regions of a density that is an integral.

Nothing can be proved of its slope far out in the tails. But it is enough to know where it turns
within a window, and that outside the window it stays below the heights that matter.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from functools import partial
from itertools import chain, pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from refbayes.distributions.continuous import Continuous
from refbayes.distributions.derived.delegates import delegated
from refbayes.distributions.families.binomial import Binomial
from refbayes.distributions.families.gamma import Gamma
from refbayes.distributions.families.inverse_gamma import InverseGamma
from refbayes.distributions.families.normal import Normal
from refbayes.distributions.families.poisson import Poisson
from refbayes.distributions.families.student_t import StudentT
from refbayes.distributions.univariate import Answer, Univariate
from refbayes.errors import TooLarge, Undecided
from refbayes.exact import (
    HALF,
    ZERO,
    Column,
    Number,
    SignInterval,
    closed_form,
    exp,
    has_free_variable,
    is_evidently_positive,
    is_infinite,
    maximum,
    may_jump,
    minimum,
    monotone_intervals,
    number,
    rough,
    row_sum,
    slope,
    variable,
)

if TYPE_CHECKING:
    from refbayes.distributions.derived.averages import Compound

MAX_COMPONENTS_FOR_MODES = 10_000
_MOST_WIDENINGS, _MOST_WINDOWS = 40, 4


def sum_of_peaks(family: Any, weights: Column, *columns: Column) -> Callable[[Number], Number]:
    """The density as a sum of positive terms, which a search for signs takes one by one."""

    def term(x: Number, weight: Number, *values: Number) -> Any:
        return weight * family.with_values(*values).pdf_inside(x)

    return row_sum(
        term, list(zip(weights * (1 / weights.sum()), *columns, strict=True)), is_positive=True
    )


def check_components(count: int) -> None:
    if count > MAX_COMPONENTS_FOR_MODES:
        raise TooLarge(
            f"the modes of {count:,} components are past the limit of {MAX_COMPONENTS_FOR_MODES:,}"
        )


def _ceiling(law: Univariate, x: Number, upper: bool) -> Number:
    """A smooth bound on the density from x outwards."""
    if isinstance(law, Normal | StudentT):
        # The last unit of scale before a point holds at least that unit times the density there.
        unit = law.sd if isinstance(law, Normal) else law.scale
        return (law.sf_inside(x - unit) if upper else law.cdf_inside(x + unit)) / unit
    if isinstance(law, Gamma) and not has_free_variable(law.shape) and law.shape > 1:
        # The density is the rate times the gap between its cdf and that of one shape less.
        return law.rate * (
            law.sf_inside(x) if upper else Gamma(law.shape - 1, rate=law.rate).cdf_inside(x)
        )
    if isinstance(law, InverseGamma) and not has_free_variable(a := law.shape):
        # It is a (a + 1) / scale times the density at 1 / x of a gamma with two shapes more.
        return a * (a + 1) / law.scale**2 * _ceiling(Gamma(a + 2, rate=law.scale), 1 / x, not upper)
    raise Undecided(f"the peaks of an average of {type(law).__name__} densities have no proof")


def bulk(dist: Univariate, tail: Number) -> tuple[Number, Number]:
    """Two points that leave about this mass outside them, with no proof."""
    low, high = (dist.quantile_estimate(tail / 2, upper) for upper in (False, True))
    if not low < high:
        raise Undecided(f"{dist} is too narrow for its distance from zero: shift the data")
    return low, high


class Window(Continuous):
    """`law`, taken to have no turns where its density is proved below `ceiling`.

    It is the marginal `whole`, or a truncation of it.
    """

    support, cdf_inside, sf_inside, quantile_inside = delegated(
        "support cdf_inside sf_inside quantile_inside"
    )

    def __init__(
        self, whole: Compound, dist: Univariate, tail: Number, lowest: Number | None
    ) -> None:
        self.whole, self.law, self._traced = whole, dist, closed_form(dist.pdf_inside)
        self._inner, self.kept_mass = (
            bulk(dist, minimum(tail, HALF)),
            whole.chance_between(*dist.support()),
        )
        lowest = minimum(map(self.pdf_inside, self._inner)) if lowest is None else lowest
        self._ends, ceilings = zip(
            *(self._widened(up, lowest) for up in (False, True)), strict=True
        )
        self.ceiling = maximum(ceilings)

    def _widened(self, upper: bool, lowest: Number) -> tuple[Number, Number]:
        """An end of the window, and a bound on the density beyond it."""
        x, end, cut = self._inner[upper], self.whole.support()[upper], self.support()[upper]
        step = (x - self._inner[not upper]) / 4
        for _ in range(_MOST_WIDENINGS):
            x = x + step if is_infinite(end) or abs(step) < abs(end - x) / 2 else (3 * end + x) / 4
            if x >= cut if upper else x <= cut:
                return cut, ZERO
            ceiling = self.whole.average(partial(_ceiling, x=x, upper=upper)) / self.kept_mass
            if is_evidently_positive(lowest - ceiling):
                return x, ceiling
            step *= number("3/2")
        raise Undecided(f"the density of {self.law} has no proved bound in its tails")

    def pdf_inside(self, x: Number) -> Number:
        return self._traced(x)

    def pdf_at_end(self, x: Number) -> Number:
        return super().pdf_at_end(x) if any(x is end for end in self._ends) else ZERO

    def quantile_estimate(self, p: Number, upper: bool) -> Number:
        return self._inner[upper]

    def _steady_density(self, x: Number) -> Number:
        """Over a range of x, an integral is bounded far better if it hardly varies with x.

        So gammas are divided by a typical one. Normals may differ too much in spread for that.
        """
        if not isinstance(self.whole.law, Gamma | InverseGamma):
            return self.pdf_inside(x)
        typical = self.whole.given(*self.whole.mixing.typical_points([HALF]))
        name, y = ("rate", x) if isinstance(typical, Gamma) else ("scale", 1 / x)
        rate = attrgetter(name)
        relative = self.whole.average(
            lambda law: (
                (rate(law) / rate(typical)) ** law.shape * exp((rate(typical) - rate(law)) * y)
            )
        )
        return typical.pdf_inside(x) * relative  # type: ignore[no-any-return]

    def _monotone_intervals(self) -> list[SignInterval]:
        # Measured from inside the window, a large offset costs no precision.
        origin = ZERO if isinstance(self.whole.law, Gamma | InverseGamma) else self._ends[0]
        found = monotone_intervals(
            lambda t: self._steady_density(origin + t), *(end - origin for end in self._ends)
        )
        cuts = [origin + interval.start for interval in found] + [self._ends[1]]
        pairs = zip(pairwise(cuts), found, strict=True)
        intervals = [SignInterval(*ends, interval.sign, self._traced) for ends, interval in pairs]
        # An interval that falls from the window's edge lies under the ceiling, and joins the tail.
        before, after = (x is not end for x, end in zip(self._ends, self.support(), strict=True))
        first, last = before and intervals[0].sign < 0, after and intervals[-1].sign > 0
        intervals = intervals[first : len(intervals) - last]
        intervals[0] = intervals[0]._replace(start=self.support()[0])
        intervals[-1] = intervals[-1]._replace(stop=self.support()[1])
        return intervals


def known_intervals(dist: Compound) -> list[SignInterval] | None:
    """Where it rises and falls, if the form of the laws given θ shows that."""
    law = dist.law
    if len(dist.recurrences) == 1 and (found := dist.recurrences[0].intervals(dist.by_recurrence)):
        return found
    if isinstance(law, Gamma) and not has_free_variable(law.shape) and law.shape <= 1:
        return dist.turning_at(ZERO)
    if isinstance(law, Normal | StudentT) and not has_free_variable(law.loc):
        return dist.turning_at(law.loc)
    return None


def has_one_peak_of_masses(dist: Compound) -> bool:
    """A Poisson or a binomial turns no more often than the density of its mean (docs/proofs.md)."""
    law, mixing = dist.law, dist.mixing
    if not (isinstance(law, Poisson | Binomial) and mixing.is_interval and mixing.chance is None):
        return False
    rise = slope(law.mean(), dist.theta)
    if (
        has_free_variable(rise)
        or has_free_variable(law.support()[1])
        or may_jump(law.mean(), dist.theta)
    ):
        return False
    with contextlib.suppress(Undecided, TooLarge):
        # Between two intervals it might jump, unless they meet at its peak.
        return [s.sign for s in mixing.law.monotone_intervals] in ([1], [-1], [1, -1])
    return False


def in_a_window(whole: Compound, dist: Univariate, tail: Number, answer: Answer) -> list[Any]:
    """An answer that owes nothing to the tails, since it lies above the window's ceiling."""
    _ceiling(whole.law, variable(), True)  # a table's rows may each have a bound, with none for all
    lowest = None
    for _ in range(_MOST_WINDOWS):
        found = answer(window := Window(whole, dist, tail, lowest))
        points = chain(*found) if isinstance(found[0], tuple) else found
        height = minimum(map(window.pdf_inside, points))
        if is_evidently_positive(height - window.ceiling):
            return found
        lowest = rough(height / 2)
    raise Undecided(f"the density of {dist} may be as high in its tails")
