"""A density on a box, and the integrals of weights against it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from flint import arb

from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact.calculus.functions.function import Function, substituted, traced
from refbayes.exact.calculus.integration.integrals import single_integral
from refbayes.exact.calculus.lattice.cubature import Cubature, Highest, Share, fixed
from refbayes.exact.calculus.lattice.known_bounds import within
from refbayes.exact.calculus.lattice.solving import solved_for
from refbayes.exact.calculus.searches.roots import solve
from refbayes.exact.core import conditions, deciding, graph, inputs, piecewise, powers
from refbayes.exact.core.limits import FIRST_COSTLY_BITS, MAX_PRECISION
from refbayes.exact.core.number import (
    HALF,
    INFINITY,
    ONE,
    ZERO,
    Number,
    Real,
    has_free_variable,
    is_infinite,
)

if TYPE_CHECKING:
    from refbayes.exact.calculus.lattice.spaces import Space

MAX_DIMENSIONS = 5
# A smaller tail has an integral of its own, which keeps its relative accuracy.
_SMALL_TAIL, _FARTHEST = 1 / 256, 1e-100
_PEAK_BITS = 27  # with so many, peaks and intervals are counted


def _without_costly(function: Function) -> tuple[Function, list[Number]]:
    """Constants that are themselves such integrals become parameters, to get digits as needed."""
    args = (x for node in function.nodes for x in node.args if isinstance(x, Real) and not x.free)
    costly = {id(x): x for x in args if deciding.reach(x)}
    new = {key: graph.variable() for key in costly}
    parameters: Any = (*function.parameters, *(x.op for x in new.values()))
    for node in function.nodes if costly else ():
        if any(id(x) in new for x in node.args):
            new[id(node)] = Real(node.op, *(new.get(id(x), x) for x in node.args))
    body = new.get(id(function.body), function.body)
    return Function(parameters, body, function.checks), list(costly.values())


class Measure:
    """exp(log_density(*x)) dx, for x between `lowers` and `uppers`, which may be infinite.

    With `is_log` false the function is the density itself, and may change sign.
    """

    def __init__(
        self,
        log_density: Callable[..., Any],
        lowers: Sequence[Any],
        uppers: Sequence[Any],
        names: Sequence[str],
        *,
        is_log: bool = True,
    ) -> None:
        self.names, self.is_log = list(names), is_log
        if len(self.names) > MAX_DIMENSIONS:
            raise TooLarge(
                f"{len(names)} variables are past an integral's limit of {MAX_DIMENSIONS}"
            )
        self.lowers = [inputs.extended(end, "a lower limit") for end in lowers]
        self.uppers = [inputs.extended(end, "an upper limit") for end in uppers]
        if not 0 < len(self.names) == len(self.lowers) == len(self.uppers):
            raise InvalidInput("each variable needs one lower limit and one upper limit")
        for name, lower, upper in zip(names, self.lowers, self.uppers, strict=True):
            if has_free_variable(lower) or has_free_variable(upper) or not lower < upper:
                raise InvalidInput(f"the limits of {name} must be numbers, the lower one first")
        self.formula, self.given = traced(log_density, len(self.names))
        self.variables = [graph.variable(op) for op in self.formula.parameters[: len(self.names)]]

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in vars(self).items() if name != "space"}

    def space_for(self, given: Sequence[Number]) -> Space:
        from refbayes.exact.calculus.lattice.far_limits import space_of  # it needs NumPy

        limits = list(zip(self.lowers, self.uppers, strict=True))
        return space_of(fixed(self.formula, self.variables, given), limits, self.names, self.is_log)

    @cached_property
    def space(self) -> Space:
        return self.space_for(())

    def reach(self) -> tuple[int, int]:
        """About how many bits come quickly, and how many at all."""
        quick, most = self.space.reach()
        return quick, most if self.names[1:] else MAX_PRECISION

    def is_past_mesh(self, bits: int) -> bool:
        """Whether so many bits are left to `on_line`."""
        return len(self.names) == 1 and bits > FIRST_COSTLY_BITS and bits > self.space.reach()[1]

    def on_line(self, weight: Callable[[Number], Number], lower: Number, upper: Number) -> arb:
        """By the rule for one variable, which is slower on many rows but has no limit on digits."""
        return graph.enclose(
            single_integral(lambda x: weight(x) * self.section(0, x), lower, upper)
        )

    def log_density(self, *x: Number) -> Number:
        return self.formula(*x, *self.given)

    def integral(self, weight: Callable[..., Any] = lambda *x: ONE) -> Number:
        """The integral of weight(*x). The weight may hold a free variable of its own."""
        function, given = traced(weight, len(self.names))
        if not has_free_variable(function.body) and function.body is not ONE:
            return function.body * self.mass
        function, costly = _without_costly(function)
        return Cubature(self, function).checked(*self.given, *given, *costly)

    @cached_property
    def mass(self) -> Number:
        return self.integral()

    def mean(self, weight: Callable[..., Any]) -> Number:
        """It is measured from the weight's value at the peak, so that a variance loses less."""
        function, given = traced(weight, len(self.names))
        if not (given or self.given or has_free_variable(function.body)):
            return function.body
        start = self.typical(weight)
        return start + self.integral(lambda *x: function(*x, *given) - start) / self.mass

    def typical(self, weight: Callable[..., Any]) -> Number:
        """A short number near its value at the peak, or else zero. It proves nothing."""
        function, given = traced(weight, len(self.names))
        is_fixed = not (given or self.given)
        return self.space.typical(fixed(function, self.variables, ())) if is_fixed else ZERO

    def range_of(self, axis: int) -> tuple[Number, Number]:
        """One variable's limits, without the parts in which the density is plainly zero."""
        return self.space.range_of(axis)

    def share(self, axis: int, x: Number, upper: bool) -> Number:
        """Of the mass, with one variable below x, or above it."""
        share = Real(Share(self, axis, upper), x)
        if has_free_variable(x) or deciding.estimate(share) > _SMALL_TAIL:
            return share
        if self.space.is_near(axis, deciding.glance(x)):
            return Real(Share(self, axis, upper, is_small=True), x)
        ends = (x, self.range_of(axis)[1]) if upper else (self.range_of(axis)[0], x)
        return self.between(axis, *ends).mass / self.mass if ends[0] < ends[1] else ZERO

    def quantile(self, axis: int, p: Number, upper: bool) -> Number:
        """Where that share is p. One far out is sought within a tail, taken as a whole."""
        if deciding.is_evidently_positive(p - HALF):
            p, upper = 1 - p, not upper
        start, stop = self.range_of(axis)
        if not has_free_variable(p) and (size := deciding.estimate(p)) < _SMALL_TAIL / 4:
            if size < _FARTHEST:
                raise TooLarge(f"a quantile beyond a tail of {_FARTHEST} needs too many integrals")
            edge = deciding.rough(self.quantile(axis, inputs.number(_SMALL_TAIL), upper))
            if start < edge < stop:
                tail = self.between(axis, *((edge, stop) if upper else (start, edge)))
                return tail.quantile(axis, p * self.mass / tail.mass, upper)
        guess = self.typical(lambda *x: x[axis])
        share = partial(self.share, axis, upper=upper)
        return solve(share, p, start, stop, guess=guess, decreasing=upper)

    def between(self, axis: int, lower: Number, upper: Number) -> Measure:
        lowers, uppers = list(self.lowers), list(self.uppers)
        lowers[axis], uppers[axis] = lower, upper
        return Measure(self.formula, lowers, uppers, self.names, is_log=self.is_log)

    def at(self, given: Sequence[Number]) -> Measure:
        """With other values for the outer variables."""
        box = self.lowers, self.uppers, self.names
        return Measure(lambda *x: self.formula(*x, *given), *box, is_log=self.is_log)

    def section(self, axis: int, x: Number) -> Number:
        """The integral over the other variables, with one at x."""
        if len(self.names) == 1:
            return powers.exp(self.log_density(x)) if self.is_log else self.formula(x)
        with conditions.valid_by_construction():
            if is_infinite(
                self.log_density(*self.variables[:axis], x, *self.variables[axis + 1 :])
            ):
                return ZERO
        others = ([*y[:axis], *y[axis + 1 :]] for y in (self.lowers, self.uppers, self.names))
        return Measure(lambda *y: self.log_density(*y[:axis], x, *y[axis:]), *others).mass

    def highest(self, axis: int, share: Number | None = None) -> list[Number]:
        """A marginal's modes, or the ends of the highest intervals with a share of its mass.

        There are none if they could not be proved.
        """
        found = self.space.highest(axis, share, min(self.reach()[0], _PEAK_BITS))
        if any(isinstance(x, arb) and not x.is_finite() for x in found):
            return []
        return [
            Real(Highest(self, axis, share, k, len(found))) if isinstance(x, arb) else x
            for k, x in enumerate(found)
        ]

    def along(self, function: Callable[..., Number]) -> tuple[Measure, int] | None:
        """The same measure with a function's value in place of some variable, and its place."""
        formula, u = function(*self.variables), graph.variable()
        for axis, x in enumerate(self.variables):
            if isinstance(formula, Real) and formula.op is x.op:
                return self, axis
        # A variable without limits leaves none to be carried over.
        ends = list(zip(self.lowers, self.uppers, strict=True))
        for axis in sorted(range(len(ends)), key=lambda k: -sum(map(is_infinite, ends[k]))):
            x, (lower, upper) = self.variables[axis], ends[axis]
            if has_free_variable(formula) and (solution := solved_for(formula, x, u, lower >= 0)):
                break
        else:
            return None
        value, log_slope, margins = solution
        margins += [gap for gap in (value - lower, upper - value) if not is_infinite(gap)]
        with conditions.valid_by_construction():
            # Terms that cancel in the old variables may not be seen to in the new ones.
            body = within(self.formula.body, upper=self.space.ceiling(self.variables))
            body = substituted(body, {x.op: value}) + log_slope  # type: ignore[dict-item]
            height = powers.exp(body)
            for margin in reversed(margins):
                height = piecewise.where(margin, height)
            variables = [u, *self.variables[:axis], *self.variables[axis + 1 :]]
            changed = Function(tuple(y.op for y in variables), powers.log(height))  # type: ignore[misc]
        lowers, uppers = zip((-INFINITY, INFINITY), *ends[:axis], *ends[axis + 1 :], strict=True)
        names = ["the function", *self.names[:axis], *self.names[axis + 1 :]]
        return Measure(changed, lowers, uppers, names), 0

    def draw(self, rng: Any, count: int) -> Any:
        """Floats, with a row for each variable."""
        return self.space.draw(rng, count)
