"""The joint density of a model's unknowns and data, which needs no elimination."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain, product
from typing import Any

from refbayes.distributions import Dirichlet, Finite, Flat, Mixture
from refbayes.errors import InvalidInput
from refbayes.exact import INFINITY, ZERO, Column, Number, check_length, extended, invalid, total
from refbayes.exact.algebra import Algebra, Poly, Unknown, unknown_of, unknowns_in
from refbayes.inference import grid
from refbayes.models.engine.density import Impossible, Range
from refbayes.models.engine.narrowing import narrowed
from refbayes.models.engine.reading import Plan, read
from refbayes.models.engine.statements import (
    Chosen,
    Condition,
    Statements,
    key_of,
    leaves,
    stated,
    unchecked,
)


class WholeDensity:
    """Every term of the log density, and the conditions under which it is not minus infinity.

    The random numbers of a Stan program's generated quantities have no part in it.
    """

    def __init__(self, statements: Statements) -> None:
        self.statements, listed = statements, statements.quantities
        priors = [prior for prior in statements.priors if prior.unknowns[0].name in listed]
        self.laws = {unknown: leaves(law)[0] for law, unknowns in priors for unknown in unknowns}
        if any(unknown_of(listed.get(x.name)) is not x for x in self.laws):
            raise InvalidInput("there is no joint density: a prior has both masses and a density")
        own = {x.name: x for x in self.laws}
        self.unknowns = {name: own[name] for name in listed if name in own}
        self.simplexes = [xs for _, xs in priors if isinstance(self.laws[xs[0]], Dirichlet)]
        pairs = [stated(self._whole(prior.law), prior.value) for prior in priors]
        pairs += [stated(*observation) for observation in statements.observations]
        self.terms = [*statements.terms, *(term for term, _ in pairs)]
        self.conditions = [Condition(c.margin, c.relation) for c in statements.requirements]
        self.conditions += [condition for _, conditions in pairs for condition in conditions]
        formulas = [*self.terms, *(condition.margin for condition in self.conditions)]
        if not all(unknowns_in(formula) <= self.laws.keys() for formula in formulas):
            raise InvalidInput("the density holds a free variable that is not one of its unknowns")

    def _whole(self, law: Any) -> Any:
        """A mixture of masses was declared as a choice, by an unknown that is not listed."""
        label = unknown_of(law.selector) if isinstance(law, Chosen) else None
        for weights, (x, *_) in self.statements.priors if label and label not in self.laws else ():
            if x is label:
                return unchecked(Mixture, law.laws, weights=list(weights.masses))
        return law

    def at(self, point: Any) -> Number:
        if not isinstance(point, Mapping) or not self.unknowns.keys() <= point.keys():
            names = ", ".join(list(self.unknowns)[:20])
            raise invalid("the point", point, f"a mapping with a value for each of {names}")
        algebra = Algebra()
        values = {x: algebra.read(key_of(x.value, point[k])) for k, x in self.unknowns.items()}
        if not all(_holds(algebra, condition, values) for condition in self.conditions):
            return -INFINITY
        return algebra.formula(algebra.read(total(self.terms), values))

    def on_grid(self, **axes: Any) -> Finite:
        """Each term and condition is read once for each value of the unknowns that it holds."""
        density, algebra = read(Plan(self.statements, {}))[0], Algebra()
        ranges = {x: density.ranges[density.algebra.variable(x)] for x in self.laws}
        names = {*self.unknowns, *(name.partition("[")[0] for name in self.unknowns)}
        for name, given in axes.items():
            if isinstance(given, Mapping) and not given.keys() <= names:
                raise invalid(name, given, f"by the names {', '.join(list(self.unknowns)[:20])}")
        blocks = {x: (x,) for x in self.laws} | {x: xs for xs in self.simplexes for x in xs}
        free = {
            block: _values(block, ranges[block[0]], axes)
            for block in dict.fromkeys(map(blocks.__getitem__, self.unknowns.values()))
        }
        check_length(math.prod(map(len, free.values())), "cells")
        terms, conditions = defaultdict(list), defaultdict(list)
        for term in filter(unknowns_in, self.terms):
            terms[unknowns_in(term)].append(term)
        for condition in self.conditions:
            conditions[unknowns_in(condition.margin)].append(condition)
        for scope, own in terms.items():
            if all(ranges[x].is_continuous for x in scope):  # as sufficient statistics
                own[:] = [algebra.formula(algebra.expanded(algebra.read(total(own))))]

        @cache
        def holds(scope: frozenset[Any], *values: Number) -> bool:
            given = dict(zip(scope, map(algebra.read, values), strict=True))
            return all(_holds(algebra, condition, given) for condition in conditions[scope])

        @cache
        def part(scope: frozenset[Any], *values: Number) -> Poly:
            given = dict(zip(scope, map(algebra.read, values), strict=True))
            return Poly.sum(algebra.read(term, given) for term in terms[scope])

        states, weights = list[Any](), []
        for row in product(*free.values()):
            point = dict(zip(chain(*free), chain(*row), strict=True))
            states.append(tuple(_shown(x, point[x]) for x in self.unknowns.values()))
            if all(holds(scope, *map(point.get, scope)) for scope in conditions):
                logs = Poly.sum(part(scope, *map(point.get, scope)) for scope in terms)
                weights.append(algebra.writer.exponential(logs))
            else:
                weights.append(ZERO)
        if not any(weights):
            raise Impossible("the model's density is zero at every point of the grid")
        return Finite.from_columns(states, Column.of(weights))


def _holds(algebra: Algebra, condition: Condition, values: Mapping[Any, Poly]) -> bool:
    return condition.holds(algebra.formula(algebra.read(condition.margin, values)))


def _shown(x: Unknown, value: Number) -> Any:
    return x.labels[int(value)] if x.labels else value


def _values(block: Sequence[Unknown], extent: Range, axes: Mapping[str, Any]) -> list[Any]:
    """The grid of a simplex or of one unknown, as tuples. A finite unknown keeps its values."""
    name = block[0].name
    own = {
        key: given.get(name, given.get(name.partition("[")[0]))
        if isinstance(given, Mapping)
        else given
        for key, given in axes.items()
    }
    cells, points = own.get("cells"), own.get("points")
    if len(block) > 1:
        return grid(Dirichlet([1] * len(block)), cells=cells, points=points).values
    for side in () if extent.is_finite else ("lower", "upper"):
        if own.get(side) is not None:
            extent = narrowed(extent, extended(own[side], side), side == "lower", False)
    if extent.is_finite:
        return list(zip(extent.values()))
    if points is not None:
        return list(zip(grid(Flat(), points=points).values))
    if cells is None or INFINITY in map(abs, extent.ends):
        raise InvalidInput(
            f"{name} has infinitely many values: grid(model, ...) needs points= for it, "
            "or cells= and any missing end as lower= or upper="
        )
    return list(zip(grid(Flat(), cells=cells, lower=extent.lower, upper=extent.upper).values))
