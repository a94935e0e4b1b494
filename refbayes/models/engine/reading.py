"""From a model's statements to a density. An unknown that nothing depends on is set aside."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from refbayes.distributions import Bernoulli, Dirichlet, Finite, Normal, Truncated
from refbayes.distributions.base import Joint
from refbayes.distributions.multivariate import Counts
from refbayes.errors import InvalidInput
from refbayes.exact import (
    INFINITY,
    MAX_DIMENSIONS,
    ONE,
    ZERO,
    Comparison,
    Number,
    Rational,
    Real,
    extended,
    has_free_variable,
    is_infinite,
    log,
    maximum,
    minimum,
    number,
    total,
)
from refbayes.exact.algebra import Unknown, has_choice, is_smooth, tangled, unknowns_in
from refbayes.models.engine.chances import listed
from refbayes.models.engine.conditions import impose, is_met
from refbayes.models.engine.density import Density, Impossible, Range
from refbayes.models.engine.integrals import too_many
from refbayes.models.engine.narrowing import narrowed, solved
from refbayes.models.engine.runs import taken_out
from refbayes.models.engine.statements import (
    Chosen,
    Condition,
    Observation,
    Prior,
    Statements,
    has_moving_support,
    has_value,
    is_count,
    is_proper,
    key_of,
    leaves,
    numbers_in,
    stated,
    unknowns_of,
    validity,
)
from refbayes.models.engine.sticks import broken_apart


class Plan(NamedTuple):
    """A model, and how it is to be solved."""

    statements: Statements
    fixed: Mapping[Unknown, Number]  # the values of some finite unknowns, in one case of several
    most_cases: int = 512
    broken: Collection[Unknown] = ()  # simplexes that are given by the pieces of a stick
    wanted: Collection[Unknown] = ()  # unknowns that are not to be set aside, or replaced

    def given(self, condition: Comparison) -> Plan:
        statements = self.statements.copy()
        statements.requirements.append(condition)
        return self._replace(statements=statements)


def read(plan: Plan) -> tuple[Density, list[Prior]]:
    """The density, and the priors that were set aside, latest first."""
    statements, fixed, _, broken, wanted = plan
    density = Density()
    algebra = density.algebra
    for prior in statements.priors:
        if foreign := [
            x for x in unknowns_of(prior.law) if algebra.variable(x) not in density.ranges
        ]:
            raise _foreign(foreign[0])
        for unknown in prior.unknowns:
            extent = _range(density, prior.law, unknown)
            density.priors[density.declare(unknown, extent)] = prior.law
    _refuse_tangles(density, statements)
    density.fixed.update(map(algebra.variable, fixed))
    density.wanted.update(map(algebra.variable, wanted))
    statements, runs = taken_out(density, statements)
    terms = list(statements.terms)
    if any(map(is_infinite, terms)):
        raise (
            InvalidInput("a term of the log density is infinite")
            if INFINITY in terms
            else Impossible()
        )
    conditions = [Condition(c.margin, c.relation) for c in statements.requirements]
    conditions += has_value([c.margin for c in conditions])
    conditions += has_value(terms, are_terms=True) + statements.checks
    used = set(fixed).union(wanted, *map(unknowns_in, terms))
    for term, own in _observed(density, statements.observations):
        terms.append(term)
        used |= unknowns_in(term).union(*(unknowns_in(c.margin) for c in own))
        conditions += own
    for run in runs:
        used |= run.unknowns
        conditions += run.conditions
    used.update(x.content for factor in density.factors for x in factor.scope)
    aside = _set_aside(density, statements, used, terms, conditions)
    for unknown, value in fixed.items():
        density.remaining.discard(algebra.variable(unknown))
        algebra.define(unknown, algebra.read(value))
    for simplex in sorted(set(density.algebra.simplexes.values())):
        if simplex[0].content in broken:
            conditions = [c for c in conditions if not is_met(density, c)]  # such as a sum of 1
            terms += broken_apart(density, simplex, conditions)
    flat = {x for x in density.remaining if not is_proper(density.priors.get(x))}
    density.stated = [*terms, *(condition.margin for condition in conditions)]
    terms += impose(density, conditions, flat)
    terms += [run.total() for run in runs]
    known = len(density.factors)
    density.formulas = terms
    density.add_formulas(terms)
    if late := [factor.content for factor in density.factors[known:] if factor.is_condition]:
        density.factors[known:] = [f for f in density.factors[known:] if not f.is_condition]
        impose(density, late, flat)  # a chance of 0 or 1 pins a count
    _refuse_kinks(density)
    return density, aside


def _refuse_tangles(density: Density, statements: Statements) -> None:
    """The rules would take minutes to fail."""
    continuous = {x.content: x for x, extent in density.ranges.items() if extent.is_continuous}
    if len(continuous) <= MAX_DIMENSIONS:
        return
    formulas = [*statements.terms, *numbers_in([row.law for row in statements.observations])]
    if found := tangled(formulas, set(continuous), MAX_DIMENSIONS):
        raise too_many(map(continuous.__getitem__, found), "at least ")


def _refuse_kinks(density: Density) -> None:
    """No rule removes an unknown with a kink, as in a lasso, and removing the others is slow."""
    terms = [factor for factor in density.factors if factor.is_read]
    kinked = {x for f in terms if len(f.scope) == 1 and not is_smooth(f.content) for x in f.scope}
    kinked = {x for x in kinked if density.ranges[x].is_continuous}
    tied = max((factor.scope & kinked for factor in terms), key=len, default=())
    if len(tied) > MAX_DIMENSIONS + 1:
        raise too_many(tied, "at least ")


def _observed(
    density: Density, rows: Iterable[Observation]
) -> Iterator[tuple[Number, list[Condition]]]:
    """Repeats are counted, and normal data of one spread are pooled."""
    pools: dict[Hashable, list[Observation]] = defaultdict(list)
    repeats: dict[Hashable, list[Observation]] = defaultdict(list)
    for row in rows:
        law, value = row
        if type(law) is Normal and not has_free_variable(value) and not has_choice(law.loc):
            _, (spelling, spread) = law.parameters.items()
            pools[spelling, id(spread) if isinstance(spread, Real) else spread].append(row)
        else:
            repeats[id(law), value if type(value) is Rational else id(value)].append(row)
    for alike in repeats.values():
        if factor := listed(density, *alike[0]):
            chances = {row: chance ** len(alike) for row, chance in factor.content.items()}
            density.factors.append(factor._replace(content=chances))
            continue
        term, conditions = stated(*alike[0])
        density.observed.append((*alike[0], len(alike), term))
        yield len(alike) * term, conditions
    for pool in pools.values():
        yield from _pooled(density, pool)


def _pooled(density: Density, rows: list[Observation]) -> Iterator[tuple[Number, list[Condition]]]:
    """The constant is stated once, and the data of each mean come in by their own mean."""
    law = rows[0].law
    peak, conditions = stated(law, law.loc)
    yield len(rows) * peak, conditions
    weight = -1 / (2 * law.variance)
    groups: dict[Hashable, list[Observation]] = defaultdict(list)
    for row in rows:
        is_short = type(row.value) is Rational  # a mean of logarithms is no shorter than they are
        groups[density.algebra.read(row.law.loc) if is_short else id(row)].append(row)
    for group in groups.values():
        loc, centre = group[0].law.loc, total(row.value for row in group) / len(group)
        yield (centre - loc) ** 2 * (len(group) * weight), has_value([loc])
        if group[1:]:
            yield total((row.value - centre) ** 2 for row in group) * weight, []


def _range(density: Density, law: Any, unknown: Unknown) -> Range:
    """All the values that the unknown may have, whatever those that it depends on are."""
    extents = [_support(density, leaf, unknown) for leaf in leaves(law)]
    if not extents[1:]:
        return extents[0]
    lower, upper = minimum([e.lower for e in extents]), maximum([e.upper for e in extents])
    if all(extent.listed is None for extent in extents) or not all(e.is_finite for e in extents):
        if not all(extent.is_whole or extent.is_continuous for extent in extents):
            raise InvalidInput(f"{unknown.name} has endless values, so they must all be whole")
        return Range(lower, upper, extents[0].is_whole)
    values = sorted({x for e in extents for x in e.values()})
    return Range(lower, upper, all(extent.is_whole for extent in extents), values)


def _foreign(unknown: Any) -> InvalidInput:
    return InvalidInput(
        f"{getattr(unknown, 'name', 'a free variable')} is not an unknown of this model"
    )


def _support(density: Density, law: Any, unknown: Unknown) -> Range:
    if isinstance(law, Finite):
        values = law.values
        values = sorted(key_of(unknown.value, x) for x in values) if unknown.labels else values
        is_whole = all(getattr(x, "denominator", 0) == 1 for x in values)
        return Range(values[0], values[-1], is_whole, values)
    if type(law) is Bernoulli:
        return Range(ZERO, ONE, is_whole=True)
    if isinstance(law, Joint):
        ends = (
            (ZERO, law.n)
            if isinstance(law, Counts)
            else (ZERO, ONE)
            if isinstance(law, Dirichlet)
            else Range()[:2]
        )
    else:
        ends = law.support()
    algebra = density.algebra
    lower, upper = (
        extended(algebra.ranges.of(algebra.read(end))[side]) if has_free_variable(end) else end
        for side, end in enumerate(ends)
    )
    if not (isinstance(law, Counts) or getattr(law, "has_atoms", False)):
        return Range(lower, upper)
    if not isinstance(law, Joint) and not is_count(law):
        raise InvalidInput(f"the prior of {unknown.name} must be a Finite, or on whole numbers")
    lower = lower if is_infinite(lower) else number(math.ceil(lower))
    return Range(lower, upper if is_infinite(upper) else number(math.floor(upper)), is_whole=True)


def _set_aside(
    density: Density,
    statements: Statements,
    used: set[Any],
    terms: list[Number],
    conditions: list[Condition],
) -> list[Prior]:
    """The prior of an unknown that is not `used` integrates to 1, or to the chance of its bounds.

    The terms and conditions of the others are added.
    """
    algebra, aside = density.algebra, []
    bounds: dict[Any, list[Condition]] = defaultdict(list)
    for condition in conditions:
        free = unknowns_in(condition.margin)
        if len(free) == 1 and free.isdisjoint(used) and not condition.fault:
            bounds[next(iter(free))].append(condition)
        else:
            used |= free
    if foreign := [x for x in (*used, *bounds) if algebra.variable(x) not in density.ranges]:
        raise _foreign(foreign[0])
    for prior in reversed(statements.priors):
        law, unknowns = prior
        variables = tuple(map(algebra.variable, unknowns))
        if isinstance(leaves(law)[0], Dirichlet):
            density.algebra.simplexes |= dict.fromkeys(variables, variables)
        own = [condition for unknown in unknowns for condition in bounds.get(unknown, ())]
        needed = (
            variables
            if density.ranges[variables[0]].is_finite
            else map(algebra.variable, unknowns_of(law))
        )
        has_one_law = not isinstance(law, Chosen) or (
            not variables[1:] and all(density.ranges[x].is_finite for x in needed)
        )
        if used.isdisjoint(unknowns) and is_proper(law) and has_one_law:
            if not own:
                aside.append(prior)
                continue
            if (ends := _censored(density, prior, own)) is not None:
                if is_infinite(term := log(law.chance_between(*ends))):
                    raise Impossible
                terms.append(term)
                density.confine(variables[0], Range(*ends, density.ranges[variables[0]].is_whole))
                conditions[:] = [c for c in conditions if unknowns[0] not in unknowns_in(c.margin)]
                conditions += validity(law)
                used |= unknowns_of(law)
                aside.append(Prior(Truncated(law, *ends), unknowns))
                continue
        if factor := listed(density, law, prior.value):
            density.factors.append(factor)
        else:
            term, own = stated(law, prior.value)
            terms.append(term)
            is_moving = has_moving_support(law)
            conditions += [c._replace(is_of_prior=is_moving or c.is_of_prior) for c in own]
        used |= unknowns_of(law)
        density.remaining.update(variables)
    return aside


def _censored(
    density: Density, prior: Prior, conditions: list[Condition]
) -> tuple[Number, Number] | None:
    """The ends of an unknown's range, if the conditions are only bounds with a plain chance."""
    law, extent = prior.law, density.ranges[density.algebra.variable(prior.unknowns[0])]
    if (
        isinstance(law, Joint | Chosen)
        or extent.is_finite
        or any(map(has_free_variable, law.support()))
    ):
        return None
    for condition in conditions:
        margin = density.algebra.read(condition.margin)
        if ">" not in condition.relation or (found := solved(density, margin)) is None:
            return None
        extent = narrowed(extent, *found[1:], condition.relation == ">")
    return extent.lower, extent.upper
