"""A group's log G, or a moment of its z, in each of the lattice's arithmetics."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, ctx

from refbayes.exact.calculus.lattice.arithmetics.growth import Growth
from refbayes.exact.calculus.lattice.arithmetics.intervals import (
    EVERYTHING,
    NOTHING,
    Interval,
    Symmetric,
)
from refbayes.exact.calculus.lattice.arithmetics.jets import Jet
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array, epsilon
from refbayes.exact.calculus.lattice.arithmetics.precise import Balls
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip
from refbayes.exact.calculus.lattice.inner.bounds import MOST_HEIGHT, Contour, Groups, above
from refbayes.exact.calculus.lattice.inner.trapezoid import draws, integrals
from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.calculus.lattice.terms import Terms
from refbayes.exact.core.number import HALF, rational

_NARROW = 2.0**-12


@dataclass(frozen=True)
class Inner:
    """A function of m, log s, y and n, of which the last two are constants. Order 0 is log G."""

    is_logistic: bool
    order: int
    cost = 30

    def __call__(self, m: Any, u: Any, y: Any, n: Any) -> Any:
        if isinstance(m, Strip):
            return self._strip(m, u, y.real, n.real)
        if isinstance(m, Jet):
            return self._jet(m, u, y.value, n.value)
        if isinstance(m, Growth):
            return self._growth(m, u, y.range, n.range)
        return self._values([m, u, y, n], [self.order])[0]

    def ball(self, m: arb, s: arb, y: arb, n: arb) -> arb:
        with np.errstate(all="ignore"):
            return self(*map(Balls, (m, s.log(), y, n))).array[()]

    def log_ceiling(self, terms: Terms, m: Term, u: Term, y: Term, n: Term) -> Term:
        """Above the logarithm of a moment's size, even where that overflows.

        The mode of z lies between -m / s and s h'(0).
        """
        order, size = terms.constant(rational(self.order)), terms.sum(terms.one, terms.power(m, 2))
        far = terms.minus(terms.product(terms.constant(HALF), terms.log(size)), u)
        steep = terms.sum(u, terms.log(terms.sum(n, terms.folded(abs, y))))
        return terms.product(order, terms.log_sum([far, steep, terms.log(order)]))

    def draw(self, rng: Any, m: Array, s: Array, y: Array, n: Array) -> Array:
        with np.errstate(all="ignore"):
            return draws(Groups(self.is_logistic, *map(Interval, (m, np.log(s), y, n))), rng)

    def _values(self, args: list[Any], orders: list[int]) -> list[Any]:
        """By the trapezoid rule where the arguments are narrow, and by bounds elsewhere."""
        shape, rows = np.broadcast_shapes(*(x.shape for x in args)), (args[2] + args[3]).shape

        def flat(x: Array) -> Array:
            return np.broadcast_to(x, shape).reshape(-1)

        dtype = object if isinstance(args[0], Balls) else (args[0].lo + args[1].lo).dtype.type
        bits = ctx.prec - 16 if dtype is object else -math.log2(epsilon(np.dtype(dtype))) - 4
        groups = Groups(self.is_logistic, *(x.map(flat) for x in args))
        rough = groups.doubles()
        is_served = (rough.m.hi - rough.m.lo < _NARROW) & (rough.u.hi - rough.u.lo < _NARROW)
        found = []
        if is_served.any():
            rows = flat(np.arange(math.prod(rows)).reshape(rows))[is_served]
            found = integrals(groups[is_served], rows, dtype, max(orders), min(0.7 * bits, 600))
            logs = found[0].doubles()
            is_served[is_served] = is_good = logs.hi - logs.lo < 0.25
            found = [x[is_good] for x in found]
        wide, results = rough[~is_served], []
        places = np.argsort(np.argsort(~is_served, kind="stable"))
        for order in orders:
            parts = found[order : order + 1]
            if not is_served.all():
                bound = wide.moment(order) if order else wide.log_mass()
                bound = bound.where(~np.isnan(wide.m.size + wide.u.size), Interval(np.nan))
                parts.append(Balls(bound.balls()) if dtype is object else bound)
            results.append(parts[0].joined(parts)[places].map(lambda x: x.reshape(shape)))
        return results

    def _strip(self, m: Strip, u: Strip, y: Interval, n: Interval) -> Strip:
        """A contour on the real line serves a large s, and one through m a small one."""
        args = m.real, u.real, y, n, Interval(m.height), Interval(u.height)
        shape = np.broadcast_shapes(*(x.shape for x in args))
        *reals, height, turn = (x.map(lambda end: np.broadcast_to(end, shape)) for x in args)
        groups, found = Groups(self.is_logistic, *reals), np.full((3, *shape), np.nan)
        # A sum over many rows is a log density, of which only the imaginary part is wanted.
        has_size = math.prod((y + n).shape) == 1
        is_near = (turn.hi < 0.5) & (height.hi < 1.5 * np.exp(groups.u.lo))
        for is_shifted in (False, True):
            is_left = (turn.hi < 0.5) & (height.hi <= MOST_HEIGHT) & np.isnan(found[2])
            if (wanted := is_left & (height.hi > 0) if is_shifted else is_near).any():
                left, shift = (height.hi[wanted] * (x == is_shifted) for x in (False, True))
                contour = Contour(groups[wanted], left, shift, turn.hi[wanted])
                z = contour.moment(self.order) if self.order else contour.log_mass(has_size)
                found[:, wanted] = z.real.lo, z.real.hi, z.imag.hi
        return Strip(Interval(found[0], found[1]), Symmetric(found[2]))

    def _jet(self, m: Jet, u: Jet, y: Interval, n: Interval) -> Jet:
        args = [m.value, u.value, y, n]
        if self.order:
            return Jet(self(*args), EVERYTHING, Interval(np.nan))
        value, mean, square = self._values(args, [0, 1, 2])
        groups = Groups(self.is_logistic, *args)
        by_m, by_u = groups.mean_slope().within(*[mean / groups.s] * 2), square - 1
        bend = Interval(-np.inf, above(square * u.slope.power(2) * 2))
        return Jet(
            value, by_m * m.slope + by_u * u.slope, by_m * m.curvature + by_u * u.curvature + bend
        )

    def _growth(self, m: Growth, u: Growth, y: Interval, n: Interval) -> Growth:
        """Only its size is bounded, so that it proves no divergence."""
        groups, one = Groups(self.is_logistic, m.range, u.range, y, n), m.lift(Interval(1.0))
        if not self.order:
            return _log_mass_far(groups, m, u)
        # The mode of z lies between (c - m) / s and s h'(c), and c is m or else zero.
        rate = one if self.is_logistic else m.exp()
        steepest = rate.scaled(n) + m.lift(abs(y))
        is_tame = steepest.factor.is_finite & steepest.rates.is_finite.all(-2, keepdims=True)
        by_zero = _size(m) * (-u).exp() + u.exp().scaled(n + abs(y))
        norm = (u.exp() * steepest).where(is_tame, by_zero) + one.scaled(Interval(1.0 * self.order))
        far = (norm.power(self.order) if self.order > 1 else norm).scaled(Interval(-1.0, 1.0))
        near = groups.moment(self.order)
        return m.lift(near).where(near.is_finite, far)


def _log_mass_far(groups: Groups, m: Growth, u: Growth) -> Growth:
    """By a tangent while s is bounded, and else by a Cauchy density."""
    below, bound = Interval(-np.inf, 0.0), m.lift(groups.log_mass())
    is_bounded = groups.u.hi < np.inf
    if (is_wide := ~is_bounded & (groups.cauchy.hi < np.inf)).any():
        width = m.lift(NOTHING).logaddexp(u, u)
        spread = (width.scaled(Interval(2.0)).exp() + m.power(2)).log()
        bound = Growth.sum([width, -spread, m.lift(groups.cauchy + below)]).where(is_wide, bound)
    height, slope, c = groups.tangent()
    is_falling = is_bounded & ~groups.m.is_finite & (above(slope * groups.m) < np.inf)
    return (m.scaled(slope) + m.lift(height - slope * c + below)).where(is_falling, bound)


def _size(x: Growth) -> Growth:
    return Growth.of(monomial=(abs(x.factor), x.rates))
