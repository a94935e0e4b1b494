"""Several parameters that are known by their joint density up to a constant."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from refbayes.distributions.base import Joint
from refbayes.distributions.continuous import Continuous
from refbayes.distributions.derived.density import Piece
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undecided, Undefined
from refbayes.exact import (
    INFINITY,
    Measure,
    Number,
    SignInterval,
    closed_form,
    exp,
    has_free_variable,
    has_kinks,
    invalid,
    is_collection,
    log,
    number,
    on_floats,
    replaced,
    sqrt,
)

if TYPE_CHECKING:
    from numpy.random import Generator


class JointDensity(Joint):
    """The density ∝ exp(log_density(*theta)), on a box whose ends may be infinite."""

    def __init__(
        self,
        log_density: Callable[..., Any],
        lowers: Sequence[Any],
        uppers: Sequence[Any],
        names: Sequence[str],
    ) -> None:
        self.measure = Measure(log_density, lowers, uppers, names)
        self.log_density, self.names = self.measure.log_density, self.measure.names
        self.lowers, self.uppers = self.measure.lowers, self.measure.uppers

    def __repr__(self) -> str:
        return f"<a joint density of {', '.join(self.names)}>"

    def keys(self) -> list[str]:
        return list(self.names)

    @property
    def mass(self) -> Number:
        return self.measure.mass

    @property
    def log_mass(self) -> Number:
        return log(self.mass)

    def logpdf(self, point: Any) -> Number:
        """At a list of values, or a mapping of them by name."""
        values = [point.get(x) for x in self.names] if isinstance(point, Mapping) else point
        if not is_collection(values) or len(values := list(values)) != len(self.names):
            raise invalid("the point", point, f"a value for each of {', '.join(self.names)}")
        theta = [number(x, "a parameter") for x in values]
        for x, lower, upper in zip(theta, self.lowers, self.uppers, strict=True):
            if not (has_free_variable(x) or lower <= x <= upper):
                return -INFINITY
        return self.log_density(*theta) - self.log_mass

    def pdf(self, point: Any) -> Number:
        return exp(self.logpdf(point))

    def _height(self, x: Number) -> Number:
        return exp(self.log_density(x))

    def expect(self, function: Callable[..., Any]) -> Number:
        """The mean of function(*theta)."""
        return self.measure.mean(function)

    def _marginal(self, name: str) -> Univariate:
        if len(self.names) == 1:
            return Piece(self.lowers[0], self.uppers[0], self._height)
        axis = self.names.index(name)
        return Marginal(self, closed_form(lambda *theta: theta[axis], len(self.names)), name)

    def law_of(self, formula: Number, variables: Mapping[str, Number]) -> Univariate:
        def function(*theta: Number) -> Number:
            values = dict(zip(self.names, theta, strict=True))
            return replaced(formula, ((x, values[name]) for name, x in variables.items()))

        if len(self.names) == 1:
            return self[self.names[0]].map(function)  # type: ignore[no-any-return]
        name = f"a function of {', '.join(self.names)}"
        closed = closed_form(function, len(self.names))
        if has_kinks(formula) and self.measure.along(closed) is None:  # it may have point masses
            return super().law_of(formula, variables)
        return Marginal(self, closed, name)

    def _covariance(self, first: str, second: str) -> Number:
        i, j = map(self.names.index, (first, second))
        a, b = (self.measure.typical(lambda *x, k=k: x[k]) for k in (i, j))
        product = self.expect(lambda *x: (x[i] - a) * (x[j] - b))
        return product - (self[first].mean() - a) * (self[second].mean() - b)

    def draw(self, rng: Generator, count: int) -> Any:
        return dict(zip(self.names, self.measure.draw(rng, count), strict=True))


class Marginal(Continuous):
    """The law of one parameter, or of a function of them all."""

    def __init__(self, joint: JointDensity, function: Callable[..., Number], name: str) -> None:
        self.joint, self.function, self.name = joint, function, name

    def __repr__(self) -> str:
        return f"<the law of {self.name}>"

    def expect(self, function: Callable[[Number], Any]) -> Number:
        return self.joint.expect(lambda *theta: function(self.function(*theta)))

    @cached_property
    def _mean(self) -> Number:
        return self.joint.expect(self.function)

    def raw_moment(self, order: int) -> Number:
        return self._mean if order == 1 else self.expect(lambda x: x**order)

    @cached_property
    def _variance(self) -> Number:
        centre = self.joint.measure.typical(self.function)
        return self.expect(lambda x: (x - centre) ** 2) - (self._mean - centre) ** 2

    def var(self) -> Number:
        return self._variance

    def std(self) -> Number:
        return sqrt(self._variance)

    @cached_property
    def _axis(self) -> tuple[Measure, int]:
        """The same measure, in variables of which this is one."""
        if (found := self.joint.measure.along(self.function)) is None:
            raise Undecided(
                f"{self.name} has moments and draws, but no proved cdf: for that, some parameter "
                "must appear in it just once"
            )
        return found

    def support(self) -> tuple[Number, Number]:
        measure, axis = self._axis
        return measure.range_of(axis)

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        if has_free_variable(lower) or has_free_variable(upper):
            raise Undecided(f"a mean of {self} between limits that vary has no proof")
        measure, axis = self._axis
        part = measure.between(axis, lower, upper)
        return part.integral(lambda *x: function(x[axis])) / self.joint.mass

    def pdf_inside(self, x: Number) -> Number:
        measure, axis = self._axis
        return measure.section(axis, x) / self.joint.mass

    pdf_at_end = pdf_inside

    def _tail(self, x: Number, upper: bool) -> Number:
        measure, axis = self._axis
        return measure.share(axis, x, upper)

    def cdf_inside(self, x: Number) -> Number:
        return self._tail(x, upper=False)

    def sf_inside(self, x: Number) -> Number:
        return self._tail(x, upper=True)

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        measure, axis = self._axis
        return measure.quantile(axis, p, upper)

    def _no_peaks(self) -> Undecided:
        return Undecided(
            f"the peaks of {self.name} have no proof: its density may be level, unbounded or have "
            "too many kinks. `interval` gives a credible interval"
        )

    def _monotone_intervals(self) -> list[SignInterval]:
        raise self._no_peaks()

    def _highest(self, level: Number | None = None) -> list[Number]:
        measure, axis = self._axis
        with suppress(Undefined, Undecided):  # the density's slope may have no finite integral
            if found := measure.highest(axis, level):
                return found
        raise self._no_peaks()

    def modes(self) -> list[Any]:
        return self._highest()

    def hpd_at(self, level: Number) -> list[Any]:
        found = self.support() if level == 1 else self._highest(level)
        return list(zip(found[::2], found[1::2], strict=True))

    def draw(self, rng: Generator, count: int) -> Any:
        names = self.joint.names
        return on_floats(self.function, len(names))(*self.joint.draw(rng, count).values())
