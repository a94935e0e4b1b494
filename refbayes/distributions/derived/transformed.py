"""The law of a monotone function of a variable."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from refbayes.distributions.base import nesting_over
from refbayes.distributions.continuous import Continuous
from refbayes.distributions.moments import Order, shifted_moment
from refbayes.distributions.symmetry import Parts, same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undefined
from refbayes.exact import (
    HALF,
    INFINITY,
    ONE,
    ZERO,
    Number,
    SignInterval,
    derivative,
    has_free_variable,
    invalid,
    is_evidently_positive,
    is_infinite,
    is_whole,
    is_written_negative,
    limit,
    log,
    maximum,
    minimum,
    monotone_intervals,
    number,
    on_floats,
    polynomial_coefficients,
    positive,
    rough,
    sqrt,
)

if TYPE_CHECKING:
    from numpy.random import Generator


class Transformed(Continuous):
    """The law of g(X). A subclass gives g as `forward`, and its inverse as `backward`."""

    reverses = False  # whether g decreases
    _keeps_ranks = False  # whether the likelier of two points has the likelier image

    def __init__(self, dist: Univariate) -> None:
        if not (isinstance(dist, Univariate) and dist.is_proper) or dist.has_atoms > self.has_atoms:
            raise invalid("dist", dist, "a proper distribution of one number, with a density")
        self.dist, self.nesting = dist, nesting_over(dist)

    def forward(self, x: Number) -> Number:
        raise NotImplementedError

    def backward(self, y: Number) -> Number:
        raise NotImplementedError

    def _ends(self, through: Callable[[Number], Number], *ends: Number) -> tuple[Number, Number]:
        first, second = map(through, ends)
        return (second, first) if self.reverses else (first, second)

    def support(self) -> tuple[Number, Number]:
        return self._ends(self.forward, *self.dist.support())

    def preimage(self, lower: Number, upper: Number) -> tuple[Number, Number]:
        return self._ends(self.backward, lower, upper)

    def support_within(self, lower: Number, upper: Number) -> tuple[Number, Number] | None:
        ends = maximum(lower, self.support()[0]), minimum(upper, self.support()[1])
        if not (ends[0] <= ends[1] if self.has_atoms else ends[0] < ends[1]):
            return None
        if (held := self.dist.support_within(*(asked := self.preimage(*ends)))) is None:
            return None
        return ends if same(held, asked) else self._ends(self.forward, *held)

    def end_of_mass(self, last: bool) -> Number:
        return self.forward(self.dist.end_of_mass(last != self.reverses))

    def pieces(self) -> Parts:
        if (pieces := self.dist.pieces())[0][1] is self.dist:
            return super().pieces()
        return [(weight, self.of(piece)) for weight, piece in pieces]

    def of(self, dist: Univariate) -> Transformed:
        """The same function of another variable."""
        return type(self)(**self.parameters | {"dist": dist})

    def quantile_estimate(self, p: Number, upper: bool) -> Number:
        x = self.dist.quantile_estimate(p, upper != self.reverses)
        lower, top = self.dist.support()
        return rough(self.forward(x)) if lower < x < top else super().quantile_estimate(p, upper)

    def jacobian(self, y: Number) -> Number:
        """|dx / dy|."""
        return derivative(self.backward)(y) * (-1 if self.reverses else 1)

    def entropy(self) -> Number:
        return self.dist.entropy() - self.expect(lambda y: log(self.jacobian(y)))

    def pdf_inside(self, y: Number) -> Number:
        return self.dist.pdf_inside(self.backward(y)) * self.jacobian(y)

    def cdf_inside(self, y: Number) -> Number:
        return (self.dist.sf_inside if self.reverses else self.dist.cdf_inside)(self.backward(y))

    def sf_inside(self, y: Number) -> Number:
        return (self.dist.cdf_inside if self.reverses else self.dist.sf_inside)(self.backward(y))

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        x = self.dist.quantile_inside(p, upper != self.reverses)
        if (
            self.reverses
            and not has_free_variable(x)
            and is_evidently_positive(self.dist.support()[1] - x)
        ):
            # The least point of a gap is the image of its greatest.
            x = (self.dist.support_within(x, INFINITY) or [x])[0]
        return self.forward(x)

    def _held(self, lower: Number, upper: Number) -> tuple[Number, Number] | None:
        """The range of X to sum or integrate over. A sum must start and stop at values."""
        ends = self.preimage(lower, upper)
        return self.dist.support_within(*ends) if self.has_atoms else ends

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        ends = self._held(lower, upper)
        return self.dist.partial_mean(lambda x: function(self.forward(x)), *ends) if ends else ZERO

    def modes(self) -> list[Any]:
        if not self._keeps_ranks:
            return super().modes()
        return [self.forward(x) for x in self.dist.modes()[:: -1 if self.reverses else 1]]

    def hpd_at(self, level: Number) -> list[Any]:
        if not self._keeps_ranks:
            return super().hpd_at(level)
        region = self.dist.hpd_at(level)[:: -1 if self.reverses else 1]
        return [self._ends(self.forward, *ends) for ends in region]

    def _height_above(self, x: Number) -> Number:
        """The density at the image of x."""
        return self.dist.pdf_inside(x) / derivative(self.forward)(x) * (-1 if self.reverses else 1)

    def pdf_at_end(self, y: Number) -> Number:
        x = self.backward(y)
        return limit(self._height_above, x, 1 if same(x, self.dist.support()[0]) else -1)

    def _monotone_intervals(self) -> list[SignInterval]:
        return self._carried(monotone_intervals(self._height_above, *self.dist.support()), ONE)

    def _carried(self, intervals: list[SignInterval], factor: Number) -> list[SignInterval]:
        """Its intervals, from those of its density over `factor` as a function of x."""
        way = -1 if self.reverses else 1
        # Ends and formulas that two intervals share must stay shared.
        ends = {id(x): self.forward(x) for s in intervals for x in s[:2]}
        formulas = {id(s.function): partial(self._height, s.function, factor) for s in intervals}
        return [
            SignInterval(ends[id(start)], ends[id(stop)], s.sign * way, formulas[id(s.function)])
            for s in intervals[::way]
            for start, stop in [s[:2][::way]]
        ]

    def _height(self, formula: Callable[[Number], Number], factor: Number, y: Number) -> Number:
        return factor * formula(self.backward(y))

    def draw(self, rng: Generator, count: int) -> Any:
        return on_floats(self.forward)(self.dist.draw(rng, count))


class LocationScale(Transformed):
    """The law of loc + scale X. The scale may be negative.

    >>> LocationScale(Beta(2, 2), loc=1, scale=-2).support()
    (Fraction(-1, 1), Fraction(1, 1))
    """

    _keeps_ranks = True

    def __init__(self, dist: Univariate, loc: Any = 0, scale: Any = 1) -> None:
        super().__init__(dist)
        self.loc, self.scale = number(loc, "loc"), number(scale, "scale")
        if not has_free_variable(self.scale) and not self.scale:
            raise invalid("scale", scale, "other than zero")
        self.reverses = is_written_negative(self.scale)
        self._size = positive(-self.scale if self.reverses else self.scale, "a varying scale")

    def forward(self, x: Number) -> Number:
        if is_infinite(x):
            return -x if self.reverses else x
        return self.loc + self.scale * x

    def backward(self, y: Number) -> Number:
        return self.forward(y) if is_infinite(y) else (y - self.loc) / self.scale

    def jacobian(self, y: Number) -> Number:
        return 1 / self._size

    def pdf_at_end(self, y: Number) -> Number:
        side = same(y, self.support()[1]) != self.reverses
        return self.dist.pdf_at_end(self.dist.support()[side]) / self._size

    def log_density(self, y: Number) -> Number:
        return self.dist.log_density(self.backward(y)) - log(self._size)

    def var(self) -> Number:
        return self.scale**2 * self.dist.var()

    def entropy(self) -> Number:
        return self.dist.entropy() + log(self._size)

    def raw_moment(self, order: int) -> Number:
        return shifted_moment(order, self.loc, lambda k: self.scale**k * self.dist.moment(k))

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        if not isinstance(order, int):
            return super().partial_moment(order, lower, upper)
        if (ends := self._held(lower, upper)) is None:
            return ZERO
        return shifted_moment(
            order, self.loc, lambda k: self.scale**k * self.dist.partial_moment(k, *ends)
        )

    def _monotone_intervals(self) -> list[SignInterval]:
        return self._carried(self.dist.monotone_intervals, 1 / self._size)

    def symmetry_centre(self) -> Number | None:
        return None if (centre := self.dist.symmetry_centre()) is None else self.forward(centre)

    def draw(self, rng: Generator, count: int) -> Any:
        from refbayes.distributions.generic import draws

        return draws.located(self.loc, self.scale, self.dist.draw(rng, count))


class SquareRoot(Transformed):
    """The law of sqrt(X): a standard deviation, from the law of a variance.

    >>> SquareRoot(InverseGamma(3, scale=2)).moment(2)
    Fraction(1, 1)
    """

    def __init__(self, dist: Univariate) -> None:
        super().__init__(dist)
        if dist.support()[0] < 0:
            raise invalid("dist", dist, "a distribution with no mass below zero")

    def forward(self, x: Number) -> Number:
        return sqrt(x)

    def backward(self, y: Number) -> Number:
        return y**2

    def jacobian(self, y: Number) -> Number:
        return 2 * y

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        half = number(order) / 2 if order % 2 else int(order) // 2
        try:
            return self.dist.partial_moment(half, lower**2, upper**2)
        except Undefined:
            raise self._no_moment(order, f"one of order {half} for {self.dist}") from None


class Relabelled(Transformed):
    """What differs where X is a count."""

    has_atoms, has_density, _keeps_ranks = True, False, True
    log_density = Univariate.log_density

    def __repr__(self) -> str:
        return f"Mapped({self.dist!r}, <function>)"

    @cached_property
    def is_whole(self) -> bool:  # type: ignore[override]
        coefficients = polynomial_coefficients(self.forward) or [HALF]
        return all(map(is_whole, coefficients)) and self.dist.is_whole

    def pmf_at(self, y: Number) -> Number:
        is_inside = self.support()[0] <= y <= self.support()[1]
        return self.dist.pmf_at(self.backward(y)) if is_inside else ZERO

    def cdf_inside(self, y: Number) -> Number:
        return (self.dist.chance_from if self.reverses else self.dist.cdf_at)(self.backward(y))

    def sf_inside(self, y: Number) -> Number:
        return (self.dist.chance_below if self.reverses else self.dist.sf_at)(self.backward(y))

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        dist = self.dist
        x = dist.quantile_at(p, upper != self.reverses)
        if self.reverses and (dist.cdf_at if upper else dist.sf_at)(x) == p:
            # The level is met exactly, so the least image is that of the next value.
            x = _value_after(dist, x)
        return self.forward(x)

    def expect(self, function: Callable[[Number], Any]) -> Number:
        return self.dist.expect(lambda x: function(self.forward(x)))

    def entropy(self) -> Number:
        return self.dist.entropy()

    def draw(self, rng: Generator, count: int) -> Any:
        draws = on_floats(self.forward)(self.dist.draw(rng, count).astype(float))
        fits = self.is_whole and abs(draws).max(initial=0) < 2**53
        return draws.round().astype(int) if fits else draws


class MovedCount(Relabelled, LocationScale):
    """The law of loc + scale X."""


def _value_after(dist: Any, x: Number) -> Number:
    """A law whose values are not whole is a pair that has a table of them."""
    if dist.is_whole:
        return (dist.support_within(x + 1, INFINITY) or [x])[0]  # type: ignore[no-any-return]
    return next((y for y, chance in dist.law.items() if chance and y > x), x)
