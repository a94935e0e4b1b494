"""The sum, the product and the larger of two independent variables with densities."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

from refbayes.distributions.continuous import Continuous
from refbayes.distributions.derived import races
from refbayes.distributions.derived.averages import Compound
from refbayes.distributions.derived.closed_forms import named_line
from refbayes.distributions.derived.convolution_peaks import one_peak
from refbayes.distributions.derived.fourier import BySeries, by_series
from refbayes.distributions.derived.independent import joint_mean, too_deep
from refbayes.distributions.derived.larger import mean_excess
from refbayes.distributions.derived.mixing import Mixing
from refbayes.distributions.derived.pairs import PRODUCT, SUM, Pair, is_convolution, powers_in
from refbayes.distributions.derived.shapes import (
    has_partial_moments,
    height_at_zero,
    is_log_concave,
    nesting,
)
from refbayes.distributions.derived.splines import PolynomialSum, spline_of
from refbayes.distributions.families.normal import Normal
from refbayes.distributions.moments import Order
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undecided, Undefined
from refbayes.exact import (
    HALF,
    INFINITY,
    ONE,
    ZERO,
    Number,
    SignInterval,
    brief,
    has_free_variable,
    inside,
    integral,
    is_analytic_at,
    is_evidently_positive,
    is_infinite,
    log,
    product,
    solve,
    total,
    valid_by_construction,
    where,
)

# A quantity at a point (x, y) of the curve on which the result is constant.
Height = Callable[[Number, Number], Number]

MAX_NESTING = 2


class Convolution(Pair, Continuous):
    """P(Z <= z) is the mean over Y of X's cdf, where X is `first` and Y is `second`.

    The curve on which Z = z leaves the rectangle of the two supports at an end of Y's or of X's.
    Which it is changes at two values of z, and between those every formula is smooth.
    """

    is_integral = True
    bottom: Number  # an end of X's that no finite Y can make up for

    def _jacobian(self, y: Number) -> Number:
        """dx / dz, at a fixed y."""
        raise NotImplementedError

    @cached_property
    def _switches(self) -> tuple[Number, Number]:
        """Above the first, the curve starts at X's top. Below the second, it ends at X's foot."""
        (foot, top), (low, high), of = (
            self.first.support(),
            self.second.support(),
            self.operation.of,
        )
        return (
            INFINITY if is_infinite(top) else of(top, low),
            -INFINITY if same(foot, self.bottom) else of(foot, high),
        )

    @cached_property
    def cuts(self) -> list[Number]:
        """The ends of the smooth pieces."""
        lower, upper = self.support()
        first, second = self._switches
        inner = [z for z in [first] + [second] * (not same(first, second)) if lower < z < upper]
        return [lower, *sorted(inner), upper]

    @cached_property
    def _has_smooth_ends(self) -> bool:
        ends = [x for x in self.first.support() if not (is_infinite(x) or same(x, self.bottom))]
        return all(is_analytic_at(self.first.cdf_inside, x) for x in ends)

    def _limits(self, z: Number, near: Number) -> list[Number | None]:
        """The values of Y at which the curve leaves X's range, in the form it has at `near`."""
        meets = near > self._switches[0], near < self._switches[1]
        ends = self.first.support()[::-1]
        return [self.operation.other(z, x) if m else None for x, m in zip(ends, meets, strict=True)]

    def _along(self, height: Height, z: Number, limits: list[Number | None]) -> Number:
        """The mean over Y of a height on the curve.

        An integral can be singular only at a fixed limit, so near X's ends it is taken over X.
        """
        second, other, (foot, top) = self.second, self.operation.other, self.first.support()
        low, high = (
            own if y is None else y for y, own in zip(limits, second.support(), strict=True)
        )

        def over_y(*ends: Number) -> Number:
            @valid_by_construction()
            def term(y: Number) -> Number:
                return height(other(z, y), y)

            return second.partial_mean(term, *ends)

        def over_x(*ends: Number) -> Number:
            @valid_by_construction()
            def term(x: Number) -> Number:
                y = other(z, x)
                return height(x, y) * second.pdf_inside(y) * self._jacobian(x) / self._jacobian(y)

            return integral(term, *ends)

        is_moving = [y is not None for y in limits]
        if self._has_smooth_ends or not any(is_moving):
            return over_y(low, high)
        if all(is_moving):
            return over_x(foot, top)
        middle = (
            low + 1 if is_infinite(high) else high - 1 if is_infinite(low) else (low + high) / 2
        )
        if is_moving[0]:
            return over_x(other(z, middle), top) + over_y(middle, high)
        return over_y(low, middle) + over_x(foot, other(z, middle))

    def _by_piece(self, formula: Callable[[Number, Number, Number], Number], z: Number) -> Number:
        """formula(z, near, factor), where `near` is a number in the same smooth piece as z.

        For a free z every piece is written down. One that does not hold z is given a harmless
        point, and a factor of zero that saves its work.
        """
        if not has_free_variable(z):
            return formula(z, z, ONE)
        pieces = [(*ends, inside(*ends, HALF)) for ends in pairwise(self.cuts)]
        if len(pieces) == 1:
            return formula(z, pieces[0][2], ONE)
        result = None
        for start, stop, near in reversed(pieces):
            margin = product(gap for gap in (z - start, stop - z) if not is_infinite(gap))
            value = formula(where(margin, z, near), near, where(margin, ONE))
            result = value if result is None else where(stop - z, value, result)
        return result  # type: ignore[return-value]

    def density_near(self, z: Number, near: Number, factor: Number) -> Number:
        def height(x: Number, y: Number) -> Number:
            return factor * self.first.pdf_inside(x) * self._jacobian(y)

        return self._along(height, z, self._limits(z, near))

    @cached_property
    def _is_nested(self) -> bool:
        """Whether its own formulas would need integrals inside integrals."""
        is_long = any(
            is_convolution(law) or isinstance(law, PolynomialSum) for law in self.operands
        )
        return is_long or nesting(self) > MAX_NESTING

    @cached_property
    def _series(self) -> BySeries | None:
        return by_series(self, is_plain=not self._is_nested)

    @property
    def has_stages(self) -> bool:
        """Whether its density has a closed form."""
        return bool(self._series and self._series.stages)

    @cached_property
    def _searched(self) -> BySeries | None:
        """The series, if searches need it, or are much quicker with it."""
        series = self._series
        is_wanted = series and (self._is_nested or series.stages or series.law.is_short)
        return series if is_wanted else None

    def _of_three(self, method: str, z: Number) -> Number:
        """If one operand is made of two plain ones, a double integral over those."""
        plain, inner = sorted(self.operands, key=is_convolution)
        if nesting(plain) or nesting(inner) > 1 or not is_convolution(inner):
            raise too_deep(self)

        @valid_by_construction()
        def given(y: Number) -> Number:
            value: Number = getattr(plain, method)(self.operation.other(z, y))
            return value * self._jacobian(y) if method == "pdf_at" else value

        return inner.partial_mean(given, *inner.support())

    def pdf_inside(self, z: Number) -> Number:
        if self._is_nested or self.has_stages:
            return self._series.pdf_inside(z) if self._series else self._of_three("pdf_at", z)
        try:
            return self._by_piece(self.density_near, z)
        except Undefined:
            if has_free_variable(z) or not any(same(z, cut) for cut in self.cuts):
                raise
            return INFINITY  # two poles meet

    def _tail(self, order: int, upper: bool) -> Callable[..., Number]:
        """The mean of Z**order on one side of z."""
        first, second, terms = *self.operands, powers_in(self.operation, order)

        def formula(z: Number, near: Number, factor: Number) -> Number:
            def height(x: Number, y: Number) -> Number:
                return factor * total(c * _beyond(first, i, x, upper) * y**j for c, i, j in terms)

            limits = self._limits(z, near)
            inside = self._along(height, z, limits)
            if (y := limits[upper]) is None:
                return inside
            return inside + total(
                c * first.moment(i) * _beyond(second, j, y, upper) for c, i, j in terms
            )

        return formula

    def moment_beyond(self, order: int, z: Number, upper: bool) -> Number:
        if not has_free_variable(z) and (closed := races.tail(self, order, z, upper)) is not None:
            return closed
        if (self._is_nested or self.has_stages) and not order:
            tail = "sf" if upper else "cdf"
            return (
                _beyond(self._series, 0, z, upper)
                if self._series
                else self._of_three(f"{tail}_at", z)
            )
        if self._is_nested:
            return Convolution._without_partial_moments(self, order, z, upper)
        if order and has_partial_moments(self.second) and not has_partial_moments(self.first):
            return type(self)(self.second, self.first).moment_beyond(order, z, upper)  # type: ignore[call-arg]
        if order and not has_partial_moments(self.first):
            return self._without_partial_moments(order, z, upper)
        return self._by_piece(self._tail(order, upper), z)

    def _without_partial_moments(self, order: int, z: Number, upper: bool) -> Number:
        if self._series and not has_free_variable(z):
            return _beyond(self._series, order, z, upper)
        raise Undecided(f"the moments of {brief(self)} over part of its range have no proved bound")

    def cdf_inside(self, z: Number) -> Number:
        return HALF if self.is_halfway(z) else self.moment_beyond(0, z, upper=False)

    def sf_inside(self, z: Number) -> Number:
        return HALF if self.is_halfway(z) else self.moment_beyond(0, z, upper=True)

    _quantile_guess = Pair.quantile_estimate

    def tail_in(self, interval: SignInterval | None, x: Number, upper: bool) -> Number:
        return _beyond(self._searched or self, 0, x, upper)

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        """The smooth piece is found first."""
        if has_free_variable(p) or self._is_nested:
            return super().quantile_inside(p, upper)
        if is_evidently_positive(p - HALF):
            p, upper = 1 - p, not upper
        tail, start = self.sf_inside if upper else self.cdf_inside, self.cuts[0]
        for stop in self.cuts[1:]:
            if stop is self.cuts[-1] or (excess := (tail(stop) - p) * (-1 if upper else 1)) > 0:
                break
            if not excess:
                return stop
            start = stop
        formula, near = self._tail(0, upper), inside(start, stop, HALF)
        guess = self.quantile_estimate(p, upper)
        guess = guess if start < guess < stop else near
        smooth: Callable[[Number], Number] = partial(formula, near=near, factor=ONE)
        if p > HALF**20 and self._searched:
            smooth = partial(_beyond, self._searched, 0, upper=upper)
        return solve(smooth, p, start, stop, guess=guess, decreasing=upper)

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        if not isinstance(order, int):
            return super().partial_moment(order, lower, upper)
        from_bottom, to_top = map(same, (lower, upper), self.support())
        if from_bottom and to_top:
            return self.moment(order)  # type: ignore[no-any-return]
        with self.over_a_part():
            if to_top:
                return self.moment_beyond(order, lower, upper=True)
            head = self.moment_beyond(order, upper, upper=False)
            return head if from_bottom else head - self.moment_beyond(order, lower, upper=False)

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        """Polynomial pieces need single integrals, and any other function a multiple one."""
        if (mean := self.mean_by_pieces(function, lower, upper)) is not None:
            return mean
        if self._series and self._series.stages and self.operation is SUM:
            return self._series.partial_mean(function, lower, upper)
        if not all(map(same, (lower, upper), self.support())):
            if self._is_nested:
                raise too_deep(self)
            return super().partial_mean(function, lower, upper)
        return joint_mean(self, function)

    def entropy_within(self, lower: Number, upper: Number, kept: Number) -> Number:
        is_whole = same((lower, upper), self.support())
        if (
            self.operation is SUM
            and not (is_whole and self._searched)
            and (spline := spline_of(self))
        ):
            return spline.entropy(lower, upper) / kept + log(kept)
        if is_whole and self._series:
            with contextlib.suppress(Undecided):
                return self._series.entropy()
        for noise, other in (self.operands, self.operands[::-1]):
            if self.operation is SUM and isinstance(noise, Normal) and not self._is_nested:
                average = Compound(Mixing(other), partial(named_line, noise, scale=ONE))
                return average.entropy_within(lower, upper, kept)
        raise Undecided(
            f"the entropy of {brief(self)} is a double integral that has no proved bound"
        )

    def pdf_at_end(self, z: Number) -> Number:
        """The curve shrinks to a corner, so the density vanishes if either operand's is bounded."""
        side = not same(z, self.support()[0])
        if all(is_infinite(law.pdf_at(law.support()[side])) for law in self.operands):
            raise Undecided(f"the density of {brief(self)} has no proved limit at {brief(z)}")
        return ZERO

    def height_beside(self, interval: SignInterval, x: Number, inwards: int) -> Number:
        return self.pdf_inside(x)

    def is_log_concave(self, in_logs: bool) -> bool:
        """By Prékopa's theorem."""
        is_own_scale = in_logs == (self.operation is PRODUCT)
        return is_own_scale and all(is_log_concave(law, in_logs) for law in self.operands)

    def _monotone_intervals(self) -> list[SignInterval]:
        if (series := self._searched) and series.has_one_peak:
            return series.monotone_intervals
        if self._is_nested and self.symmetry_centre() is None:
            raise Undecided(f"the peaks of {brief(self)} have no proof")
        return one_peak(self)


def _beyond(law: Univariate, order: int, x: Number, upper: bool) -> Number:
    """The mean of X**order on one side of a point inside the support."""
    if not order:
        return law.sf_inside(x) if upper else law.cdf_inside(x)
    lower, top = law.support()
    return law.partial_moment(order, *((x, top) if upper else (lower, x)))


class Sum(Convolution):
    bottom = -INFINITY

    def __init__(self, first: Univariate, second: Univariate) -> None:
        super().__init__(SUM, first, second)

    def _jacobian(self, y: Number) -> Number:
        return ONE

    def _without_partial_moments(self, order: int, z: Number, upper: bool) -> Number:
        if order > 1 or has_free_variable(z):
            return super()._without_partial_moments(order, z, upper)
        self.mean()  # refuses where there is none
        distance = mean_excess(self.first, self.second, z, upper)
        return z * self.moment_beyond(0, z, upper) + (distance if upper else -distance)


class Product(Convolution):
    """Neither operand is ever negative."""

    bottom = ZERO

    def __init__(self, first: Univariate, second: Univariate) -> None:
        super().__init__(PRODUCT, first, second)

    def _jacobian(self, y: Number) -> Number:
        return 1 / y

    def pdf_at_end(self, z: Number) -> Number:
        return height_at_zero(*self.operands) if same(z, ZERO) else super().pdf_at_end(z)
