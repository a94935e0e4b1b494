"""A long run of statements that differ only in their data is read once, with columns for those."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from refbayes.distributions import Dirichlet
from refbayes.distributions.family import Family
from refbayes.distributions.symmetry import same
from refbayes.errors import RefbayesError
from refbayes.exact import INFINITY, Comparison, Number, has_free_variable, is_infinite
from refbayes.exact.algebra import only_argument, unknown_of, unknowns_in
from refbayes.exact.algebra.shapes import Alike, by_shape
from refbayes.models.engine.conditions import is_never_below_zero
from refbayes.models.engine.density import Density
from refbayes.models.engine.narrowing import narrow
from refbayes.models.engine.statements import (
    Chosen,
    Condition,
    Observation,
    Statements,
    has_value,
    stated,
    unchecked,
    unknowns_of,
)

# Fewer distinct rows are read one by one, which leaves each open to every rule and bound.
FEWEST_ROWS = 500

_Entry = TypeVar("_Entry")


@dataclass
class Run:
    density: Density
    rows: Alike
    term: Number
    conditions: list[Condition]  # those on the unknowns alone
    observation: Observation | None = None

    @property
    def unknowns(self) -> frozenset[Any]:
        return unknowns_of(self.rows.formulas).difference(self.rows.columns)

    def total(self) -> Number:
        """It waits for the ranges and changes of variable, on which the normal form depends."""
        term = self.rows.summed(self.density.algebra, self.term)
        if self.observation:
            self.density.observed.append((self, None, 1, term))
        return term

    def log_ceiling(self, _: None) -> Number:
        """As a law has, for all the rows."""
        assert self.observation
        most = self.observation.law.log_ceiling(self.observation.value)
        return INFINITY if is_infinite(most) else self.rows.summed(self.density.algebra, most)


def taken_out(density: Density, statements: Statements) -> tuple[Statements, list[Run]]:
    """The other statements, and the runs. Equal rows among the others become one object."""
    lists: Any = statements.observations, statements.terms, statements.requirements
    if max(map(len, lists)) < FEWEST_ROWS:
        return statements, []
    reader = _Reader(density, statements.requirements)
    others = replace(
        statements,
        observations=reader.rest(statements.observations, _observed, reader.of_observations),
        terms=reader.rest(statements.terms, lambda term: (None, [term]), reader.of_terms),
        requirements=reader.rest(
            statements.requirements, lambda c: (c.relation, [c.margin]), reader.of_requirements
        ),
    )
    return others, reader.runs


def _observed(row: Observation) -> tuple[Hashable, list[Number]] | None:
    if not isinstance(row.law, Family) or has_free_variable(row.value):
        return None
    parameters = row.law.parameters
    return (type(row.law), *parameters), [row.value, *parameters.values()]


class _Reader:
    def __init__(self, density: Density, requirements: Sequence[Comparison]) -> None:
        self.density, self.runs = density, list[Run]()
        self._bounds: dict[Any, list[Comparison]] = {}
        for bound in (c for c in requirements if len(unknowns_in(c.margin)) == 1):
            if unknown := unknown_of(bound.margin) or unknown_of(only_argument(bound.margin)):
                self._bounds.setdefault(unknown, []).append(bound)

    def rest(
        self,
        entries: list[_Entry],
        parts: Callable[[_Entry], Any],
        take: Callable[[Alike, _Entry], bool],
    ) -> list[_Entry]:
        """The entries that `take` does not take, in their order."""
        left: list[_Entry | None] = list(entries)
        for rows in by_shape(map(parts, entries)) if len(entries) >= FEWEST_ROWS else ():
            places, is_taken = rows.places, False
            if len(places) >= FEWEST_ROWS and self._prepare(rows):
                with contextlib.suppress(RefbayesError):  # one by one, it names the row
                    is_taken = take(rows, entries[places[0][0]])
            for own in places:
                for place in own:
                    left[place] = None if is_taken else entries[own[0]]
        return [entry for entry in left if entry is not None]

    def _prepare(self, rows: Alike) -> bool:
        """Whether all its unknowns are plain and continuous. Their bounds are then imposed."""
        density, algebra = self.density, self.density.algebra
        unknowns = unknowns_of(rows.formulas).difference(rows.columns)
        for x in map(algebra.variable, unknowns):
            if x not in density.ranges or not density.ranges[x].is_continuous:
                return False
            if isinstance(density.priors[x], Dirichlet | Chosen):
                return False
        for bound in (bound for x in unknowns for bound in self._bounds.pop(x, ())):
            narrow(density, algebra.read(bound.margin), bound.relation)
        rows.declare(algebra)
        return bool(unknowns)

    def of_observations(self, rows: Alike, first: Observation) -> bool:
        value, *parameters = rows.formulas
        if not first.law.has_atoms and any(same(value, end) for end in first.law.support()):
            return False  # no condition shows an edge on which all the rows lie
        named = dict(zip(first.law.parameters, parameters, strict=True))
        observation = Observation(unchecked(type(first.law), **named), value)
        return self._take(rows, *stated(*observation), observation)

    def of_terms(self, rows: Alike, _: Number) -> bool:
        return self._take(rows, rows.formulas[0], has_value(rows.formulas, are_terms=True))

    def of_requirements(self, rows: Alike, first: Comparison) -> bool:
        """Those that the ranges prove are not needed."""
        conditions = [Condition(rows.formulas[0], first.relation), *has_value(rows.formulas)]
        return first.relation == ">=" and not list(self._unproved(rows, conditions, False))

    def _take(
        self,
        rows: Alike,
        term: Number,
        conditions: list[Condition],
        observation: Observation | None = None,
    ) -> bool:
        is_count = observation is not None and observation.law.has_atoms
        left = list(self._unproved(rows, conditions, is_count))
        if any(not unknowns_in(c.margin).isdisjoint(rows.columns) for c in left):
            return False
        if rows.has_curved_squares(self.density.algebra, term):
            return False
        self.runs.append(Run(self.density, rows, term, left, observation))
        return True

    def _unproved(
        self, rows: Alike, conditions: list[Condition], is_count: bool
    ) -> Iterator[Condition]:
        """A datum on the edge of its range may need a formula of its own, unless it is a count."""
        algebra = self.density.algebra
        for condition in conditions:
            margin, free = algebra.read(condition.margin), unknowns_in(condition.margin)
            if free <= rows.columns.keys():
                if condition.relation == ">=" and (condition.fault or not is_count):
                    condition = condition._replace(relation=">")
                is_met = ">" in condition.relation and algebra.ranges.of(margin)[0] > 0
                is_met = is_met or all(condition.holds(x) for x, _ in rows.values(condition.margin))
            else:
                is_met = condition.relation == ">=" and is_never_below_zero(algebra, margin)
            if not is_met:
                yield condition
