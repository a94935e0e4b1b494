"""A density on a box, as the sum of the regions into which that is cut."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np
from flint import arb

from refbayes.exact.calculus.functions.function import Function
from refbayes.exact.calculus.lattice.arithmetics.work import SECOND
from refbayes.exact.calculus.lattice.levels import Levels
from refbayes.exact.calculus.lattice.regions import Limits, Region, working
from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.core import (
    arithmetic,
    balls,
    inputs,
    piecewise,
    powers,
)
from refbayes.exact.core.limits import FIRST_COSTLY_BITS
from refbayes.exact.core.number import INFINITY, ONE, ZERO, Number, has_free_variable

_NEAR = 32  # spreads from the peak
# By their estimates, the digits that are shown take at most the first, and any at most the second.
_QUICK_WORK, _MOST_WORK = 12 * SECOND, 120 * SECOND
# By the number of variables: 20, 10 and 6 digits.
_QUICK_BITS = {1: 74, 2: 41, 3: 27}


class Integrand:
    """A weight on each part of a space."""

    def __init__(self, space: Space, parts: list[tuple[Region, Term]]) -> None:
        self.space, self.parts, self.is_zero = space, parts, not parts
        self._best = 0, balls.NAN

    def ball(self, bits: int) -> arb:
        with self.space.working(bits):
            if self._best[0] < bits:
                found = (region.integral(weight, bits) for region, weight in self.parts)
                self._best = bits, sum(found, arb(0))
            return self._best[1]


class Space:
    """A density on a box."""

    def __init__(
        self,
        formula: Function,
        limits: Limits,
        names: Sequence[str],
        is_log: bool,
        fences: Sequence[Number] = (),
    ) -> None:
        self.region = Region(formula, limits, names, range(len(names)), is_log, fences)
        self._one = Function(formula.parameters, ONE)
        self._parts: dict[int, list[Region]] = {}
        self.estimates: dict[int, float] = {}  # of the work, by bits
        # Each entry holds its share, so that the id is not used again.
        self._highest: dict[tuple[int, int], tuple[int, Any, list[arb | Number]]] = {}

    def integrand(self, weight: Function) -> Integrand:
        with working():
            return Integrand(self, self.region.weighted(weight))

    def reach(self) -> tuple[int, int]:
        """About how many bits come quickly, and how many at all."""
        with working():
            if not self.estimates:
                parts = [region for region, _ in self.region.weighted(self._one)]
                works = {k: sum(x.work_for(k) for x in parts) for k in range(20, 400, 3)}
                self.estimates = {FIRST_COSTLY_BITS + 2: 0} | works
        quick, most = (
            max(bits for bits, work in self.estimates.items() if work < limit)
            for limit in (_QUICK_WORK, _MOST_WORK)
        )
        return min(quick, _QUICK_BITS[min(len(self.region.names), 3)]), most

    def working(self, bits: int) -> AbstractContextManager[None]:
        """With an account that suits so many bits."""
        estimate = next((work for most, work in self.estimates.items() if bits <= most), 0)
        return working(bits, min(estimate, _MOST_WORK))

    def _along(self, axis: int) -> list[Region]:
        """Parts in which the limits of one variable are numbers."""
        with working():
            if axis not in self._parts:
                parts, old = self.region.weighted(self._one), self.region
                if any(
                    has_free_variable(end) for region, _ in parts for end in region.limits[axis]
                ):
                    order = sorted(old.order, key=lambda j: j != axis)
                    parts = Region(
                        old.formula, old.limits, old.names, order, fences=old.fences
                    ).weighted(self._one)
                self._parts[axis] = [region for region, _ in parts]
            return self._parts[axis]

    def ceiling(self, variables: Sequence[Number]) -> Number:
        """A plain formula above a concave log density on all of space, or else infinity."""
        region = self.region
        with working():
            is_whole = [part for part, _ in region.weighted(self._one)] == [region]
            cone = region.far_field.cone if is_whole and not region.is_mapped.any() else None
            if cone is None or cone[0] is not region.terms.zero:
                return INFINITY
            chart = region.far_field.peak.chart()
            rates = 0.99 * cone[2] / len(variables) / abs(chart.matrix).sum(1)
        rows = zip(
            variables, map(inputs.double, chart.centre), map(inputs.double, rates), strict=True
        )
        falls = (powers.sqrt(1 + (rate * (x - centre)) ** 2) - 1 for x, centre, rate in rows)
        return inputs.double(float(cone[1].hi)) - arithmetic.total(falls)

    def range_of(self, axis: int) -> tuple[Number, Number]:
        lowers, uppers = zip(*(region.limits[axis] for region in self._along(axis)), strict=True)
        return piecewise.minimum(lowers), piecewise.maximum(uppers)

    def share(self, axis: int, x: arb, is_upper: bool, bits: int) -> arb:
        """Of the mass, on one side of a point."""
        with self.working(bits):
            below = above = arb(0)
            for part in self._along(axis):
                profile = part.profile(axis, part.terms.one, bits)
                mass = profile.below(*part.places(axis, x, x))
                below += mass + profile.error
                above += profile.whole - mass + profile.error
            own, other = (above, below) if is_upper else (below, above)
            ends = own.lower().max(0), own.upper()
            least, most = (
                ends[0] / (ends[0] + other.upper()),
                ends[1] / (ends[1] + other.lower().max(0)),
            )
            return least.union(most)

    def is_near(self, axis: int, x: arb) -> bool:
        """Whether the peak's own chart suits a tail that starts at x."""
        with working():
            return all(abs(part.distance(axis, x)) < _NEAR for part in self._along(axis))

    def tail(self, axis: int, x: arb, is_upper: bool, bits: int) -> arb:
        """The mass on one side of a point, to so many bits of itself."""
        with self.working(bits):
            return sum((part.tail(axis, x, is_upper, bits) for part in self._along(axis)), arb(0))

    def highest(self, axis: int, share: Number | None, bits: int) -> list[arb | Number]:
        """A marginal's modes, or the ends of a region. Those that are limits of parts are exact."""
        with self.working(bits):
            if self._highest.get(key := (axis, id(share)), (0,))[0] < bits:
                levels = Levels(self._along(axis), axis, bits)
                below = partial(self.share, axis, is_upper=False, bits=bits)
                found = levels.peaks() if share is None else levels.region(share, below)
                self._highest[key] = bits, share, [levels.exact.get(id(x), x) for x in found]
            return self._highest[key][2]

    def draw(self, rng: Any, count: int) -> Any:
        with working():
            parts = self.region.weighted(self._one)
            masses = [region.sampler.mass for region, _ in parts]
            chances = np.array([float(x / sum(masses)) for x in masses])
            counts = rng.multinomial(count, chances / chances.sum())
            found = [
                region.sampler.draw(rng, k) for (region, _), k in zip(parts, counts, strict=True)
            ]
        return rng.permutation(np.hstack(found), axis=1)

    def typical(self, weight: Function) -> Number:
        """A short number near a weight's value at the peak; zero if it has kinks or none."""
        with working():
            parts = self.region.weighted(weight)
            is_whole = len(parts) == 1 and parts[0][0] is self.region
            value = self.region.typical(parts[0][1]) if is_whole else 0.0
        return inputs.number(f"{value:.9g}") if 1e-100 < abs(value) < 1e100 else ZERO
