"""Distributions that are known by their density up to a constant, and worked by integration."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

from refbayes.distributions.continuous import Continuous
from refbayes.distributions.derived.formulas import Formula, is_symmetric
from refbayes.distributions.derived.mixture_quantiles import mixture_quantile
from refbayes.distributions.symmetry import Parts, same
from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Measure,
    Number,
    Rational,
    SignInterval,
    brief,
    check_range,
    estimate,
    extended,
    has_free_variable,
    integral,
    invalid,
    is_evidently_positive,
    is_infinite,
    is_zero,
    landmarks,
    limit,
    log,
    maximum,
    may_have_gaps,
    measure_if_long,
    minimum,
    number,
    on_floats,
    polynomial,
    polynomial_coefficients,
    require_nonnegative,
    sign_intervals,
    simplified,
    solve,
    total,
)

# Quantiles further out than this are beyond the table of floats.
_TABLE_REACH = 1e-9
# A longer polynomial, multiplied out, loses too many digits to cancellation.
_MOST_TERMS = 16


class Unnormalised(Continuous):
    """A subclass supplies `height`, ∝ the density, and `stated_range` or `support`."""

    has_searched_turns = True

    def stated_range(self) -> tuple[Number, Number]:
        """One that holds all the mass, and that the mass need not fill."""
        return self.support()

    def support(self) -> tuple[Number, Number]:
        return (self._held[0].start, self._held[-1].stop) if self._held else self.stated_range()

    def height(self, x: Number) -> Number:
        raise NotImplementedError

    @cached_property
    def _rows(self) -> Measure | None:
        """With many rows of data, one set of nodes serves moments, quantiles and draws."""
        return measure_if_long(self.height, *self.support())

    @cached_property
    def area(self) -> Number:
        return self._rows.mass if self._rows else integral(self.height, *self.support())

    def pdf_inside(self, x: Number) -> Number:
        return self.height(x) / self.area

    def pdf_at_end(self, x: Number) -> Number:
        return limit(self.height, x, 1 if x == self.support()[0] else -1) / self.area

    def cdf_inside(self, x: Number) -> Number:
        return HALF if self._halves_at(x) else self._share(x, upper=False)

    def sf_inside(self, x: Number) -> Number:
        return HALF if self._halves_at(x) else self._share(x, upper=True)

    def _halves_at(self, x: Number) -> bool:
        """At a centre of symmetry, or at an edge of a gap around one."""
        gaps = (
            ((a.stop, b.start) for a, b in pairwise(self._held)) if isinstance(x, Rational) else ()
        )
        around = (ends for ends in gaps if any(same(x, end) for end in ends))
        return self._is_centre(next((total(ends) / 2 for ends in around), x))

    def _share(self, x: Number, upper: bool) -> Number:
        if self._rows:
            return self._rows.share(0, x, upper)
        if has_free_variable(x) and self._cut:  # an integral with a free limit is not cut at kinks
            return total(
                w * (piece.sf_at(x) if upper else piece.cdf_at(x)) for w, piece in self._cut
            )
        return self._area_beyond(x, upper) / self.area

    def tail_in(self, interval: SignInterval | None, x: Number, upper: bool) -> Number:
        """An integral with a free limit cannot be cut at kinks, so it is kept clear of them."""
        if interval is None or len(self.monotone_intervals) <= 2:
            return super().tail_in(interval, x, upper)
        if upper:
            return integral(interval.function, x, interval.stop) + self.sf_at(interval.stop)
        return self.cdf_at(interval.start) + integral(interval.function, interval.start, x)

    def _area_beyond(self, x: Number, upper: bool) -> Number:
        """A polynomial's tail is kept as one, so that an integral of it is a fraction."""
        end, way = self.support()[upper], -1 if upper else 1
        if has_free_variable(x) and not is_infinite(end):
            terms = polynomial_coefficients(lambda u: self.height(end + way * u))
            if terms and len(terms) <= _MOST_TERMS:
                return polynomial([ZERO, *(c / k for k, c in enumerate(terms, 1))], way * (x - end))
        return integral(self.height, *((x, end) if upper else (end, x)))

    @cached_property
    def _held(self) -> list[SignInterval]:
        """The smooth intervals that have mass, if the density may have gaps; or else none."""
        with contextlib.suppress(Undecided):
            lower, upper = self.stated_range()
            if (
                not (has_free_variable(lower) or has_free_variable(upper))
                and lower < upper
                and may_have_gaps(self.height)
            ):
                return [s for s in sign_intervals(self.height, lower, upper) if s.sign]
        return []

    @cached_property
    def _cut(self) -> Parts:
        pieces = [Piece(*interval[:2], interval.function) for interval in self._held]
        return [(piece.area / self.area if pieces[1:] else ONE, piece) for piece in pieces]

    def pieces(self) -> Parts:
        return self._cut or super().pieces()

    def support_within(self, lower: Number, upper: Number) -> tuple[Number, Number] | None:
        if not self._held:
            return super().support_within(lower, upper)
        inside = [s for s in self._held if s.start < upper and lower < s.stop and lower < upper]
        if not inside:
            return None
        return maximum(lower, inside[0].start), minimum(upper, inside[-1].stop)

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        if self._rows and all(map(same, (lower, upper), self.support())):
            with contextlib.suppress(Undecided):
                return self._rows.mean(function)
        return integral(lambda x: function(x) * self.height(x), lower, upper) / self.area

    def mean(self) -> Number:
        return self._mean

    @cached_property
    def _mean(self) -> Number:
        mean = super().raw_moment(1)
        if isinstance(mean, Rational):
            return mean
        nearby = Fraction(estimate(mean)) if abs(estimate(mean)) < 1e300 else Fraction(0)
        centre = number(nearby.limit_denominator(10**6))
        return centre if self._is_centre(centre) else mean

    def raw_moment(self, order: int) -> Number:
        moment = self._mean if order == 1 else super().raw_moment(order)
        return ZERO if order % 2 and self._is_centre(ZERO) else moment

    def _is_centre(self, x: Number) -> bool:
        """Whether an identity makes the density symmetric about x."""
        lower, upper = self.support()
        if not isinstance(x, Rational) or is_infinite(lower) != is_infinite(upper):
            return False
        if not (is_infinite(lower) or is_zero(lower + upper - 2 * x)):
            return False
        return is_symmetric(self.height, x, minimum(1, upper - x))

    def end_of_mass(self, last: bool) -> Number:
        try:
            held = self._held or [s for s in sign_intervals(self.height, *self.support()) if s.sign]
        except Undecided:
            if may_have_gaps(self.height):
                raise
            return super().end_of_mass(last)
        return held[-1].stop if last else held[0].start

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        if not has_free_variable(p) and self._held[1:]:
            with contextlib.suppress(Undecided):  # a tie at a kink that no identity proves
                return mixture_quantile(self, self._cut, p, upper)
        if self._rows:
            return self._rows.quantile(0, p, upper)
        if has_free_variable(p) or not _TABLE_REACH < estimate(p) < 1 - _TABLE_REACH:
            return super().quantile_inside(p, upper)
        start = number(self._quantile_guess(p, upper))
        if not self.support()[0] < start < self.support()[1]:
            return super().quantile_inside(p, upper)
        # One long integral reaches the guess, so that each step of the search needs a short one.
        head = integral(self.height, self.support()[0], start)
        level = (1 - p if upper else p) * self.area
        root = solve(
            lambda x: head + integral(self.height, start, x), level, *self.support(), guess=start
        )
        return simplified(root) if isinstance(level, Rational) else root

    def symmetry_centre(self) -> Number | None:
        """With a gap around it, the centre would not be the median, so it is then left unsaid."""
        lower, upper = self.support()
        if is_infinite(lower) != is_infinite(upper):
            return None
        try:
            centre = self._mean if is_infinite(lower) else (lower + upper) / 2
        except (Undefined, Undecided):
            centre = ZERO
        try:
            has_no_gap = self._is_centre(centre) and (
                is_evidently_positive(self.height(centre))
                or all(part.sign for part in sign_intervals(self.height, lower, upper))
            )
        except Undefined:
            has_no_gap = True  # the density is infinite there
        except Undecided:
            has_no_gap = False
        return centre if has_no_gap else None

    def _quantile_guess(self, p: Number, upper: bool) -> Any:
        import numpy as np

        points, shares = self._table
        if has_free_variable(p) or not np.isfinite(shares[-1]):
            return HALF
        return float(np.interp(1 - estimate(p) if upper else estimate(p), shares, points))

    def quantile_estimate(self, p: Number, upper: bool) -> Number:
        return (
            super().quantile_estimate(p, upper)
            if self._rows
            else number(self._quantile_guess(p, upper))
        )

    def entropy(self) -> Number:
        with contextlib.suppress(Undecided):
            if self._rows:
                return log(self.area) - self._rows.mean(self._rows.log_density)
        return super().entropy()

    def draw(self, rng: Any, count: int) -> Any:
        return self._rows.draw(rng, count)[0] if self._rows else super().draw(rng, count)

    @cached_property
    def _table(self) -> tuple[Any, Any]:
        """Points, and about the cdf at each, in floats. It only steers searches."""
        import numpy as np

        ends = [estimate(end) for end in self.support() if not is_infinite(end)]
        marks = np.unique([*landmarks(self.area), *ends])
        if len(marks) < 2:
            return marks, np.array([np.nan])
        steps = max(64, 4096 // len(marks))
        points = np.unique(np.linspace(marks[:-1], marks[1:], steps + 1))
        with np.errstate(all="ignore"):
            logs = on_floats(self.height, log=True)((points[:-1] + points[1:]) / 2)
            logs = np.where(np.isfinite(logs), logs + np.log(np.diff(points)), -np.inf)
            running = np.cumsum([0, *np.exp(logs - logs.max())])
            return points, running / running[-1]


class Piece(Unnormalised):
    """One smooth interval of a density, as a law of its own."""

    def __init__(self, lower: Number, upper: Number, function: Callable[[Number], Number]) -> None:
        self.lower, self.upper, self.function = lower, upper, function

    def __repr__(self) -> str:
        return f"Density(<function>, {brief(self.lower)}, {brief(self.upper)})"

    def support(self) -> tuple[Number, Number]:
        return self.lower, self.upper

    def height(self, x: Number) -> Number:
        return self.function(x)


class Density(Unnormalised):
    """The density ∝ function(x), between two ends that may be infinite.

    The function is written with arithmetic, `abs`, and refbayes's `exp`, `log`, `sqrt`, `minimum`
    and `maximum`.

    >>> triangle = Density(lambda t: minimum(t, 1 - t), 0, 1)
    >>> triangle.var(), evidence(triangle, FixedTrials(2), 1)
    (Fraction(1, 24), Fraction(5, 12))
    """

    def __init__(self, function: Callable[[Number], Any], lower: Any, upper: Any) -> None:
        self.function = Formula(function)
        self.lower, self.upper = extended(lower, "lower"), extended(upper, "upper")
        if not self.lower < self.upper:
            raise invalid("upper", upper, f"above lower, which is {brief(self.lower)}")
        check_range(function, self.lower, self.upper)
        require_nonnegative(self.function, self.lower, self.upper, "the density")
        if not self.area:
            raise InvalidInput("the density is zero throughout its range")

    def support(self) -> tuple[Number, Number]:
        return self.lower, self.upper

    def height(self, x: Number) -> Number:
        return self.function(x)
