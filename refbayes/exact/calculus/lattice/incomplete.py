"""The incomplete beta and gamma functions on arrays. Each rule gives the lower and upper tails."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from refbayes.exact.calculus.lattice.arithmetics.intervals import TINY, Interval, Symmetric
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array, epsilon
from refbayes.exact.calculus.lattice.arithmetics.specials import BINET, Opaque
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT
from refbayes.exact.calculus.lattice.panels import gauss_rule
from refbayes.exact.calculus.lattice.term import POSITIVE, Term
from refbayes.exact.calculus.lattice.terms import Terms
from refbayes.exact.special.tails import Tail

# From this shape on, a series is long near the centre, and a rule with so many nodes serves there.
_LARGE, _NODES = 5_000, 64
_STRIDE, _MOST_TERMS = 8, 2_000
_NARROW, _TIGHT, _FAINT = 2.0**-30, 2.0**-22, 1e-280
_STEEPEST = 1.57  # just below π/2
_CHANCE = Interval(0.0, 1.0)


def _series(p: Array, q: Array, r: Array, most: int) -> Interval:
    """1 + t_1 + t_2 + ..., where t_(k+1) / t_k = (p + k q) / (r + k), which tends to q."""
    sums, rests, counts = (np.zeros(p.shape, p.dtype) for _ in range(3))
    places, term, total, eps = np.arange(len(p)), 1 + sums, 1 + sums, epsilon(p.dtype)
    for start in itertools.count(0, _STRIDE):
        rate = np.maximum((p + start * q) / (r + start), q) * (1 + 4 * eps)
        rest = np.where(rate < 1, 1.001 * term * rate / (1 - rate) + TINY, np.inf)
        sums[places], rests[places], counts[places] = total, rest, start
        is_open = (rest > eps * total) & (total < 1e200)
        if start >= most or not is_open.any():
            break
        p, q, r, places, term, total = (x[is_open] for x in (p, q, r, places, term, total))
        ACCOUNT.pay_passes(12 * _STRIDE, p)
        for k in range(start, start + _STRIDE):
            term *= (p + k * q) / (r + k)
            total += term
    roundings = 3.01 * counts * eps * sums
    return Interval.outward(sums - roundings, sums + (roundings + rests), 2)


def _sum(p: Interval, q: Interval, r: Interval, is_wanted: Array, most: int) -> Interval:
    """The series where it is wanted, and elsewhere its first term and a bound on the rest."""
    rate = (p / r).maximum(q)
    found = Interval(1 + 0 * rate.lo, np.where(rate.hi < 1, (1 - rate).power(-1).hi, np.inf))
    p, q, r = (x[is_wanted] for x in (p, q, r))
    found.lo[is_wanted] = _series(p.lo, q.lo, r.hi, most).lo
    found.hi[is_wanted] = _series(p.hi, q.hi, r.lo, most).hi
    return found


def _area(factors: Sequence[tuple[Interval, Interval]], drift: Interval, places: Array) -> Interval:
    """The integral of g(v) = exp(drift v) Π (1 + c v)**p, from zero on, by Gauss's rule.

    `factors` holds pairs (c, p) with p >= 0, so that log g is concave. It is NaN outside `places`.
    """
    found = Interval(*np.full((2, len(places)), np.nan, drift.lo.dtype))
    if not places.any():
        return found
    factors, drift = [(c[places], p[places]) for c, p in factors], drift[places]
    slope = sum((c * p for c, p in factors), drift)
    bend = Interval.sum([c * c * p for c, p in factors])
    drop = 4 - 2.2 * np.log(epsilon(drift.lo.dtype))
    length = Interval(drop / (np.sqrt(slope.hi**2 + drop * bend.hi) - slope.hi))

    def log_heights(v: Interval) -> Interval:
        return sum(((c * v + 1).log() * p for c, p in factors), drift * v)

    nodes, weights = gauss_rule(_NODES, drift.lo.dtype.type)
    heights = log_heights((nodes[:, None] + 1) * 0.5 * length).exp()
    area = (heights * weights[:, None]).total() * 0.5
    # The ellipse with ρ = 4 lies within this radius of zero, where |log g| is at most `size`.
    radius, end = length * 1.5625, log_heights(length)
    reaches = [(abs(c) * radius, p) for c, p in factors]
    size = sum((p * x * x * 0.5 / (1 - x) for x, p in reaches), abs(slope) * radius)
    error = size.exp() * (2.85 * 16.0**-_NODES) + end.exp()
    is_valid = np.all([end.hi < -1, *((x.hi < 1) & (p.lo >= 0) for x, p in reaches)], 0)
    area = ((area + Symmetric(error.hi)) * length).where(is_valid, Interval(np.nan))
    found.lo[places], found.hi[places] = area.lo, area.hi
    return found


def _gamma(a: Interval, x: Interval, most: int) -> tuple[Interval, Interval]:
    above, eps = a + 1, epsilon(x.lo.dtype)
    # x**a exp(-x) / Γ(a), by Stirling's formula
    rest = (above * _tau(a)).log() * 0.5 + BINET.interval(above)
    front = (a * (x / above).log() + (above - x) - rest).exp() * a
    # Q is front / x times the mean of (1 + T / x)**(a - 1), for a standard exponential T.
    margin = x - (a - 1).maximum(Interval(0.0))
    upper = Interval(0.0, np.where(margin.lo > 0, (front / margin).hi, 1))
    is_long = (a.lo > _LARGE) & (abs(x.lo / a.lo - 1) < 0.1) & (most > _STRIDE)
    lower = front / a * _sum(x, Interval(0 * x.lo), above, (upper.hi > eps) & ~is_long, most)
    side = Interval(np.sign(x.lo - a.lo + 0.5))
    tail = front * _area([(side, a - 1)], -side * x, is_long & (front.hi > _FAINT))
    lower, upper = (
        y.within(tail, tail).where(side.lo == k, y) for y, k in ((lower, -1), (upper, 1))
    )
    return _complements(lower, upper)


def _beta(a: Interval, b: Interval, x: Interval, y: Interval, most: int) -> tuple[Interval, ...]:
    whole, first, second = a + b, a + 1, b + 1
    size = first + second
    # x**a y**b / B(a, b), by Stirling's formula
    powers = a * (x * size / first).log() + b * (y * size / second).log()
    rest = BINET.interval(size) - BINET.interval(first) - BINET.interval(second)
    rest += (size.power(3) / (first * second * _tau(a))).log() * 0.5
    front = (powers + rest).exp() * a * b / (whole * (whole + 1))
    # The smaller tail keeps its digits, but near the centre the other may have the shorter series.
    is_large = np.minimum(a.lo, b.lo) > _LARGE
    is_lower = x.lo * second.lo < y.lo * first.lo
    is_lower = np.where((front.hi > 1e-3) & ~is_large, x.lo < 0.5, is_lower)
    a, b, x, y = (u.where(is_lower, v) for u, v in ((a, b), (b, a), (x, y), (y, x)))
    is_wanted, is_long = (
        front.hi > _FAINT,
        is_large & (x.lo * whole.lo > 0.9 * a.lo) & (most > _STRIDE),
    )
    own = front / a * _sum(whole * x, x, a + 1, is_wanted & ~is_long, most)
    nothing = Interval(0 * x.lo)
    tail = front / y * _area([(nothing - 1, a - 1), (x / y, b - 1)], nothing, is_wanted & is_long)
    own, other = _complements(own.within(tail, tail), _CHANCE)
    return own.where(is_lower, other), other.where(is_lower, own)


def _tau(like: Interval) -> Interval:
    return Interval.outward(*[like.lo.dtype.type("6.28318530717958647692528676655900577")] * 2)


def _complements(x: Interval, y: Interval) -> tuple[Interval, Interval]:
    x, y = (z.within(Interval(0.0), Interval(1.0)) for z in (x, y))
    return x.within(1 - y, 1 - y), y.within(1 - x, 1 - x)


class Incomplete(Opaque):
    """Its arguments are a and x, or a, b, x and 1 - x. Then come three terms that serve its bounds.

    Those are the logarithms of the first two arguments, and of their ratio. With large shapes a
    tail is nearly a step in that ratio, which may vary far less than either of them does.
    """

    def __init__(self, op: Tail) -> None:
        super().__init__(op)
        self.side = op.direction < 0
        self.rule: Callable[..., Sequence[Interval]] = _gamma if op.shapes == 1 else _beta
        self.ball = lambda *args: op.ball(*args[: 2 * op.shapes])

    @staticmethod
    @cache
    def of(op: Tail) -> Incomplete:
        return Incomplete(op)

    def term(self, terms: Terms, *args: Term) -> Term:
        logs = [terms.log(x) if x.sign == POSITIVE else terms.node("log", x) for x in args[:2]]
        ratio = terms.minus(*(_factored(terms, x) for x in logs))
        return terms.apply(self, *args, *logs, ratio)

    def _at(self, args: Sequence[Interval], most: int) -> list[Interval]:
        shape = np.broadcast_shapes(*(x.shape for x in args))
        dtype = np.result_type(*(x.lo for x in args))
        lines = [x.map(lambda y: np.broadcast_to(y, shape).ravel().astype(dtype)) for x in args]
        # At a shape of zero the rules divide zero by zero.
        shapes = lines[: len(lines) // 2]
        is_valid = np.all([*(x.lo > 0 for x in shapes), *(x.lo >= 0 for x in lines)], 0)
        found = (x.where(is_valid, _CHANCE) for x in self.rule(*lines, most))
        return [x.map(lambda y: y.reshape(shape)) for x in found]

    def _log_bounds(self, args: Sequence[Interval], ratio: Interval, rate: Any = 0) -> list[Array]:
        """Above rate × a plus the logarithm of each tail, on wide intervals."""
        # The lower tail falls with a, and rises with b and x.
        ends = np.broadcast_arrays(*(end for x in args for end in (x.lo, x.hi)))
        order = [(0, 1), (3, 2), (5, 4), (6, 7)][: len(args)]
        corners, share = [Interval(np.stack([ends[j], ends[k]])) for j, k in order], Interval(1.0)
        if len(args) > 2:
            x, y = corners[2:]
            corners[2:] = x.where(x.lo < 0.5, 1 - y), (1 - x).where(x.lo < 0.5, y)
            share, ratio = args[3], ratio + (args[3] / args[2]).log()
        # Chernoff's bound on the smaller tail is below exp(-fall × a).
        fall = share * (1 - (ratio * -0.5).exp()).power(2)
        bounds, tails = [], self._at(corners, _STRIDE)
        for side, is_smaller in enumerate([ratio.lo > 0, ratio.hi < 0]):
            far = args[0] * (Interval(np.where(is_smaller, -fall.lo, 0)) + rate)
            bounds.append(np.fmin(far.hi, (tails[side][side].log() + args[0] * rate).hi))
        return bounds

    def interval(self, *given: Interval) -> Interval:
        args = given[:-3]
        if not all((x.hi - x.lo <= _NARROW * x.lo + _FAINT).all() for x in args):
            tops = (Interval(x).exp().hi for x in self._log_bounds(args, given[-1]))
            return _complements(*(Interval(0.0, top) for top in tops))[self.side]
        found = self._at(args, _MOST_TERMS)[self.side]
        # A series may be too long, or a tail lost beside 1.
        allowed = (_TIGHT + 64 * sum(x.hi - x.lo for x in args)) * found.lo.max(initial=0)
        if (is_wide := found.hi - found.lo > allowed + _FAINT).any():
            rows = (x.map(lambda y: np.broadcast_to(y, is_wide.shape)[is_wide]) for x in args)
            tight = super().interval(*rows).within(Interval(0.0), Interval(1.0))
            found.lo[is_wide], found.hi[is_wide] = tight.lo, tight.hi
        return found

    def strip(self, *given: Strip) -> Strip:
        """Each tail is at most its value at the real parts, times what its integrand can gain."""
        *args, first, second, ratio = given
        angles = [Interval(x.height) for x in (first, second)]
        slopes = [x / (1 - (x / _STEEPEST).power(2)) for x in angles]  # above their tangents
        secants = [1 + x.power(2) for x in slopes]
        logs = [
            x.real + (s.log() * Interval(-0.5, 0))
            for x, s in zip((first, second), secants, strict=True)
        ]
        reals = [z.real.within(*[x.exp()] * 2) for z, x in zip(args, logs, strict=False)]
        reals += [z.real for z in args[2:]]
        shift = Symmetric((slopes[0].maximum(slopes[1]) * ratio.height).hi)
        both, gap = secants[0] * secants[1], ratio.real + shift
        rate = both * Interval(ratio.height).power(2) * 0.5
        bounds = self._log_bounds(reals, gap, rate * (-gap).expit() if args[2:] else rate)
        gain = both.log() * 0.5
        for a, x in zip(args[:2], args[2:], strict=False):
            lean = x.real.power(-1) * x.height
            gain += (a.real * lean * 0.5 + a.height) * lean
        own, other = ((gain + bounds[side]).exp().hi for side in (self.side, not self.side))
        doubt = Symmetric(np.minimum(own, other))
        is_analytic = [x.hi < _STEEPEST for x in angles] + [z.real.lo > 0 for z in args[2:]]
        return Strip(doubt + 1.0 * (other < own), doubt).provided(
            np.all(np.broadcast_arrays(*is_analytic, gain.hi < np.inf), 0)
        )


def _factored(terms: Terms, x: Term) -> Term:
    """With log(exp(u) + c) as u + log(1 + c exp(-u)), so that u may cancel."""
    shift, parts = terms.expanded(x)
    for k, (scale, part) in enumerate(parts):
        if part.op == "logaddexp":
            small, large = sorted(part.args[:2], key=lambda y: not y.is_constant)
            rest = terms.logaddexp(terms.zero, terms.minus(small, large))
            parts[k] = scale, terms.sum(large, rest)
    return terms.sum(shift, terms.combination(parts))
