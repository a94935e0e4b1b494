"""A model's log density as a float function with its gradient, for someone else's sampler."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from refbayes import exact
from refbayes.distributions import Finite
from refbayes.errors import TooLarge, Undefined
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Number,
    estimate,
    exp,
    expit,
    has_free_variable,
    invalid,
    is_infinite,
    log,
    maximum,
    minimum,
    slope,
    total,
)
from refbayes.exact.algebra import NOUGHT, Algebra, NoOption, Unknown, substituted
from refbayes.exact.algebra.overflow import without_overflow
from refbayes.models.engine.statements import Condition, Statements, key_of
from refbayes.models.joint import WholeDensity

_ROUNDING = exact.HALF**40


class Stated:
    """What a model and its posterior both have, without any elimination."""

    statements: Statements

    def log_density(self, *, unconstrained: Any = False) -> LogDensity:
        """The log of prior times likelihood, as a function of an array of floats.

        >>> m = Model()
        >>> m.observe(Poisson(m.unknown("rate", Exponential(rate=1))), [1, 0])
        >>> f, gradient = m.log_density(unconstrained=True)
        >>> f([0]), gradient([0])
        (-3.0, array([-1.]))
        """
        return LogDensity(self.statements.copy(), bool(unconstrained))

    def on_grid(self, **axes: Any) -> Finite:
        """What `grid` and `gibbs` make of a model: weights on tuples of its unknowns."""
        return WholeDensity(self.statements).on_grid(**axes)


class LogDensity:
    """A function of an array in the order of `names`. It unpacks as itself and its gradient.

    Outside the support it is -inf. A discrete unknown is never transformed,
    has a slope of zero, and holds a label as its position.
    """

    def __init__(self, statements: Statements, is_unconstrained: bool) -> None:
        self.whole, self.is_unconstrained = WholeDensity(statements), is_unconstrained
        unknowns = list(self.whole.unknowns.values())
        self.discrete = {x.name for x in unknowns if x.has_atoms}
        self.ranges: dict[str, tuple[Number, Number]] = {}  # by the ends that are numbers
        bounds, conditions = self._bounds()
        # Each unknown as a formula in the coordinates, and the other way round.
        self.formulas: dict[Any, Number] = {x: x.value for x in unknowns}
        self._inverses, self.log_jacobians = dict(self.formulas), dict[str, Number]()
        if is_unconstrained:
            for simplex in self.whole.simplexes:
                self._break(simplex)
            for x in filter(bounds.__contains__, unknowns):
                self._free(x, *bounds[x])
        else:
            margins = (y for x, (a, b) in bounds.items() for y in (x.value - a, b - x.value))
            conditions += map(Condition, filter(has_free_variable, margins))
        self.coordinates = list(self._inverses)
        self.names = [x.name for x in self.coordinates]
        self._formula = total([self._moved(total(self.whole.terms)), *self.log_jacobians.values()])
        self._conditions = [c._replace(margin=self._moved(c.margin)) for c in conditions]
        tests = [(c.margin, c.relation) for c in self._conditions]
        self._program = self._vectorised(self.coordinates, [without_overflow(self._formula)], tests)
        self._value, self._shape = self._program.values(), (len(self.names),)

    def __reduce__(self) -> tuple[Any, ...]:
        return LogDensity, (self.whole.statements, self.is_unconstrained)

    def __repr__(self) -> str:
        scale = " on the unconstrained scale" * self.is_unconstrained
        return f"<a log density of {len(self.names):,} numbers{scale}>"

    def __iter__(self) -> Iterator[Callable[[Any], Any]]:
        return iter((self, self.gradient))

    def __call__(self, x: Any) -> float:
        value = float(self._value(point := self._point(x)))
        return value if math.isfinite(value) else self._far_value(point)

    def value_and_gradient(self, x: Any) -> tuple[float, Any]:
        value, slopes = self._both(point := self._point(x))
        if math.isfinite(value) and math.isfinite(slopes.sum()):
            return float(value), slopes
        value = float(value) if math.isfinite(value) else self._far_value(point)
        slopes[:] = 0 if value == -math.inf else self._far_slopes(point, slopes)
        return value, slopes

    def gradient(self, x: Any) -> Any:
        slopes = self._gradient(self._point(x))
        is_sound = 0 < math.hypot(*slopes.tolist()) < math.inf  # a failed condition gives zeros
        return slopes if is_sound else self.value_and_gradient(x)[1]

    def exactly(self, point: Sequence[Number]) -> Number:
        """The same formula on exact numbers, inside the support."""
        return self._at(point)(self._formula)

    def _at(self, point: Sequence[Number]) -> Callable[[Number], Number]:
        algebra = Algebra()
        values = dict(zip(self.coordinates, map(algebra.read, point), strict=True))
        return lambda formula: algebra.formula(algebra.read(formula, values))

    def _far_value(self, point: Any) -> float:
        """Where floats overflow or cancel, exact numbers serve."""
        if not all(map(math.isfinite, point)) or self._loose_test(point) < 0:
            return -math.inf
        at = self._at(list(map(exact.double, point)))
        try:
            is_inside = all(c.holds(at(c.margin)) for c in self._conditions if ">" in c.relation)
            return _rounded(at(self._formula)) if is_inside else -math.inf
        except (NoOption, Undefined, TooLarge):  # no value, or an exponent past every limit
            return -math.inf

    def _far_slopes(self, point: Any, slopes: Any) -> list[float]:
        at, found = self._at(list(map(exact.double, point))), []
        for x, rough in zip(self.coordinates, slopes, strict=True):
            try:
                found.append(0 if x.has_atoms else _rounded(at(slope(self._formula, x.value))))
            except Undefined:  # at an end of the support, where the slope is infinite
                found.append(rough)
        return found

    @cached_property
    def _loose_test(self) -> Callable[[Any], Any]:
        """Negative if a condition fails by more than rounding explains."""
        tests = [(c.margin + _ROUNDING * (">" in c.relation), c.relation) for c in self._conditions]
        return self._vectorised(self.coordinates, [ZERO], tests).values()

    def constrain(self, draws: Any) -> dict[str, Any]:
        """Each unknown by name, from an array whose last axis is in the order of `names`."""
        import numpy as np

        columns = _in_each_row(self._forwards, self._point, draws)
        return {
            name: np.fromiter(x.labels, object)[column.astype(int)] if x.labels else column
            for (name, x), column in zip(self.whole.unknowns.items(), columns, strict=True)
        }

    def unconstrain(self, values: Mapping[str, Any]) -> Any:
        """The array from which `constrain` would give these values or draws."""
        import numpy as np

        if not (isinstance(values, Mapping) and self.whole.unknowns.keys() <= values.keys()):
            raise invalid("values", values, "a mapping with an entry for each unknown")
        columns: list[Any] = [
            np.frompyfunc(partial(key_of, x.value), 1, 1)(values[k]) if x.labels else values[k]
            for k, x in self.whole.unknowns.items()
        ]
        rows = np.stack(columns, axis=-1).astype(float)
        return np.moveaxis(_in_each_row(self._backwards, np.asarray, rows), 0, -1)

    @cached_property
    def _both(self) -> Callable[[Any], tuple[Any, Any]]:
        return self._program.gradient(with_value=True)

    @cached_property
    def _gradient(self) -> Callable[[Any], Any]:
        return self._program.gradient(with_value=False)

    @cached_property
    def _forwards(self) -> Callable[[Any], Any]:
        return self._vectorised(self.coordinates, list(self.formulas.values())).values()

    @cached_property
    def _backwards(self) -> Callable[[Any], Any]:
        return self._vectorised(list(self.formulas), list(self._inverses.values())).values()

    def _vectorised(self, unknowns: Sequence[Any], *rest: Any) -> exact.Vectorised:
        arrays = [None if x.name in self.discrete else x.name.partition("[")[0] for x in unknowns]
        return exact.Vectorised(unknowns, arrays, *rest)

    def _point(self, x: Any) -> Any:
        if getattr(x, "shape", None) == self._shape and x.dtype.char == "d":
            return x
        import numpy as np

        try:
            values = [x[name] for name in self.names] if isinstance(x, Mapping) else x
            return np.array(values, float).reshape(self._shape)
        except (LookupError, TypeError, ValueError):
            rule = f"a number for each of {', '.join(self.names[:20])}"
            raise invalid("the point", x, rule) from None

    def _moved(self, formula: Number) -> Number:
        return substituted(formula, self.formulas) if self.log_jacobians else formula

    def _bounds(self) -> tuple[dict[Unknown, tuple[Number, Number]], list[Condition]]:
        """The ends of each bounded unknown, and the conditions that those do not imply.

        An end may hold earlier unknowns, as in an ordered vector, if no other on that side does.
        """
        algebra, whole = Algebra(), self.whole
        shares = {x for simplex in whole.simplexes for x in simplex if self.is_unconstrained}
        order = {algebra.variable(x): k for k, x in enumerate(whole.unknowns.values())}
        margins = {(algebra.read(c.margin), c.relation): c for c in whole.conditions}
        fixed: dict[Any, list[Number]] = defaultdict(list)
        moving, rest = defaultdict(list), []
        for (margin, relation), condition in margins.items():
            if relation == ">=" and (-margin, relation) in margins:  # floats need some room
                rest.append(Condition(condition.margin, "=="))
                continue
            if x := max(margin.scope, key=order.__getitem__, default=None):
                terms = algebra.expanded(margin, most=1).in_terms_of({x})
                offset, slope = terms.pop((), NOUGHT), terms.pop(((x, 1),), NOUGHT)
                is_bound = ">" in relation and slope and not (terms or slope.scope)
                if is_bound and x.content not in shares and x.content.name not in self.discrete:
                    end = -algebra.formula(offset) / (size := algebra.formula(slope))
                    if not offset.scope:
                        fixed[x.content, size > 0].append(end)
                        continue
                    if not condition.fault:
                        moving[x.content, size > 0].append((end, condition))
                        continue
            rest.append(condition)

        def ends(x: Unknown) -> tuple[Number, Number]:
            return maximum([-INFINITY, *fixed[x, True]]), minimum([INFINITY, *fixed[x, False]])

        for name, unknown in whole.unknowns.items():
            self.ranges[name] = (ZERO, ONE) if unknown in shares else ends(unknown)
            algebra.narrow(algebra.variable(unknown), *self.ranges[name])
        for side, found in moving.items():
            if len(found) == 1:
                fixed[side].append(found[0][0])
            else:
                rest += [condition for _, condition in found]
        rest = [
            c
            for c in rest
            if c.relation != ">=" or not algebra.is_nonnegative(algebra.read(c.margin))
        ]
        return {x: ends(x) for x in whole.laws if fixed[x, True] or fixed[x, False]}, rest

    def _free(self, x: Unknown, lower: Number, upper: Number) -> None:
        """As Stan does: a logarithm for one end, and a logit for two."""
        u, low, high = x.value, self._moved(lower), self._moved(upper)
        found: tuple[Number, Number, Number]
        if is_infinite(upper):
            found = low + exp(u), log(u - lower), u
        elif is_infinite(lower):
            found = high - exp(u), log(upper - u), u
        else:
            log_jacobian = log(high - low) + log(expit(u)) + log(expit(-u))
            found = low + (high - low) * expit(u), log(u - lower) - log(upper - u), log_jacobian
        self.formulas[x], self._inverses[x], self.log_jacobians[x.name] = found

    def _break(self, simplex: Sequence[Unknown]) -> None:
        """Each chance takes a share of what is left, such that zeros give equal chances."""
        log_left: Number = ZERO
        for k, x in enumerate(simplex[:-1], 1):
            u, later = x.value - log(len(simplex) - k), total(y.value for y in simplex[k:])
            log_chance, log_left = log_left + log(expit(u)), log_left + log(expit(-u))
            self.formulas[x] = exp(log_chance)
            self.log_jacobians[x.name] = log_chance + log(expit(-u))
            self._inverses[x] = log((len(simplex) - k) * x.value / later)
        self.formulas[simplex[-1]] = exp(log_left)
        del self._inverses[simplex[-1]]


def _rounded(x: Number) -> float:
    """Near zero a log density needs no relative accuracy."""
    return estimate(x) if exact.is_evidently_positive(_ROUNDING - abs(x)) else float(x)


def _in_each_row(function: Callable[[Any], Any], check: Callable[[Any], Any], rows: Any) -> Any:
    """The results, with their entries along the first axis."""
    import numpy as np

    found = np.apply_along_axis(lambda row: np.ravel(function(check(row))), -1, np.atleast_1d(rows))
    return np.moveaxis(found, -1, 0)
