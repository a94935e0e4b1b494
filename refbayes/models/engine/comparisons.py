"""The mean of a formula made of comparisons, such as a predictive P-value or a rank.

A comparison with a maximum is a product of simple ones. In a product, an unknown on which the
others do not depend is averaged at once, since its comparisons then have a tail as their mean.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce

from refbayes.distributions.univariate import Univariate
from refbayes.exact import ZERO, Comparison, Number, product
from refbayes.exact.algebra import (
    NOUGHT,
    UNIT,
    Atom,
    Kind,
    Monomial,
    Poly,
    has_choice,
    is_seldom_zero,
    is_smooth,
)
from refbayes.exact.core.piecewise import CHOICE
from refbayes.models.engine.chain import Chain
from refbayes.models.engine.conditions import parts_of
from refbayes.models.engine.density import Density, Impossible
from refbayes.models.engine.narrowing import narrowed, solved
from refbayes.models.engine.statements import Condition, has_value
from refbayes.models.engine.tables import FiniteStep

_MOST_TERMS = 500


class _NotOfComparisons(Exception):
    pass


def plainer_terms(chain: Chain, formula: Number) -> list[Number] | None:
    """Bounded formulas whose means add up to its own, if it is a polynomial in comparisons."""
    algebra, groups = chain.algebra, defaultdict(list)
    if any(has_choice(condition.margin) for condition in has_value([formula])):
        return None  # a comparison may have a value only in its own branch
    try:
        terms = _restated(chain.density, algebra.read(formula)).collected(lambda atom: atom.scope)
    except _NotOfComparisons:
        return None
    plainer = {events: _with_tails(chain, events) for events in terms if events}
    if len(plainer) < 2 and all(Poly.of(events) == poly for events, poly in plainer.items()):
        return None
    for events, c in terms.items():
        poly = plainer.get(events, UNIT)
        groups[poly.scope if is_smooth(poly) else events].append(poly * c)
    return [algebra.formula(Poly.sum(group)) for group in groups.values()]


def is_indicator(poly: Poly) -> bool:
    """Whether its form shows that it is 0 or 1."""
    return not poly or (
        list(poly.terms.values()) == [1]
        and all(x.content is CHOICE and all(map(is_indicator, x.args[1:])) for x in poly.atoms())
    )


def _restated(density: Density, poly: Poly) -> Poly:
    """As a polynomial in the indicators of simple comparisons."""

    def factors(monomial: Monomial) -> Iterator[Poly]:
        for atom, power in monomial:
            if not atom.scope:
                yield Poly.of(((atom, power),))
            elif atom.content is CHOICE and power in range(1, 9):
                margin, *branches = atom.args
                sides = zip(branches, (margin, -margin), (">=", ">"), strict=True)
                parts = [
                    _both(_restated(density, x), _event(density, y, z)) for x, y, z in sides if x
                ]
                yield from [Poly.sum(parts)] * int(power)
            else:
                raise _NotOfComparisons

    terms = density.algebra.expanded(poly).terms.items()
    return Poly.sum(reduce(_both, factors(monomial), UNIT) * c for monomial, c in terms)


def _both(first: Poly, second: Poly) -> Poly:
    """Their product, in which an indicator is its own square."""
    if len(first) * len(second) > _MOST_TERMS:
        raise _NotOfComparisons
    return Poly.gathered(
        (tuple((atom, 1 if atom.scope else power) for atom, power in monomial), c)
        for monomial, c in (first * second).terms.items()
    )


def _event(density: Density, margin: Poly, relation: str) -> Poly:
    """The indicator of a comparison with zero."""
    other = ">" if relation == ">=" else ">="
    shift, varying = margin.terms.get((), 0), [pair for pair in margin.terms.items() if pair[0]]
    if len(varying) == 1 and is_indicator(inner := Poly.of(varying[0][0])):
        holds = operator.gt if relation == ">" else operator.ge
        if (at_one := holds(shift + varying[0][1], 0)) != holds(shift, 0):
            return _restated(density, inner) if at_one else _not(density, inner)
    if (parts := _conjuncts(density, margin, relation))[1:]:
        return reduce(_both, (_event(density, part, relation) for part in parts))
    if _conjuncts(density, -margin, other)[1:]:
        return UNIT - _event(density, -margin, other)
    return density.algebra.read(Comparison(density.algebra.formula(margin), relation).indicator)


def _not(density: Density, indicator: Poly) -> Poly:
    """The opposite of one comparison is another, which keeps a product of them short."""
    if len(atoms := list(indicator.atoms())) != 1:
        return UNIT - _restated(density, indicator)
    margin, above, below = atoms[0].args
    flipped = density.algebra.term(Kind.CALL, margin, UNIT - above, UNIT - below, content=CHOICE)
    return _restated(density, flipped)


def _conjuncts(density: Density, margin: Poly, relation: str) -> list[Poly]:
    """Margins that all have the relation just when this one has."""
    algebra, terms = density.algebra, [Poly({m: c}) for m, c in margin.terms.items() if m]
    if relation == ">=" and algebra.ranges.of(margin)[1] == 0:
        if terms[1:]:  # each must be at its upper bound
            return [term - algebra.ranges.of(term)[1] for term in terms]
        if len(margin) == 1 == len(monomial := min(margin.terms)) and monomial[0][1] == 2:
            root = algebra.expanded(Poly.of(((monomial[0][0], 1),)), most=1)
            return [root, -root]
    parts = parts_of(density, Condition(algebra.formula(margin), relation))
    return [algebra.read(part.margin) for part in parts]


def _with_tails(chain: Chain, events: Monomial) -> Poly:
    """A formula with the same mean as a product of indicators, and with fewer if that can be."""
    algebra, left, tails = chain.algebra, [atom for atom, _ in events], list[Number]()
    variables = chain.variables(Poly.of(events))
    if not events[1:]:  # the law of its margin has fewer dimensions
        return _as_ratio(chain, left[0], variables)
    needed = set(chain.lineage(y for x in variables for y in chain.step(x).parents))
    for x in variables:
        step, own = chain.step(x), [atom for atom in left if x in atom.scope]
        if step in needed or isinstance(step, FiniteStep) or step.dimension or step.image:
            continue
        if isinstance(step.law, Univariate) and (tail := _tail(chain, x, own)) is not None:
            needed.update(chain.lineage(algebra.scope(tail)))
            left = [atom for atom in left if atom not in own]
            tails.append(tail)
    return algebra.product([algebra.read(product(tails)), Poly.of(tuple((x, 1) for x in left))])


def _as_ratio(chain: Chain, event: Atom, variables: list[Atom]) -> Poly:
    """Products of independent positive unknowns have a law for their ratio, not their gap."""
    algebra, (margin, *branches) = chain.algebra, event.args
    terms = sorted(margin.terms.items(), key=lambda term: -term[1])
    is_apart = len(chain.lineage(variables)) == len(variables) > 2 == len(terms)
    if is_apart and algebra.discrete.isdisjoint(variables) and all(m for m, _ in terms):
        top, bottom = Poly(dict(terms[:1])), -Poly(dict(terms[1:]))
        if all(algebra.is_nonnegative(x) and is_seldom_zero(algebra, x) for x in (top, bottom)):
            margin = top * algebra.power(bottom, -1) - 1
    return algebra.term(Kind.CALL, margin, *branches, content=CHOICE)


def _tail(chain: Chain, x: Atom, events: list[Atom]) -> Number | None:
    """The chance of fixed bounds on x, or of one bound by other unknowns, given all others."""
    algebra, law, extent = chain.algebra, chain.step(x).law, chain.density.ranges[x]
    for event in events:
        is_strict = not event.args[1]
        margin = -event.args[0] if is_strict else event.args[0]
        if found := solved(chain.density, margin):
            try:
                extent = narrowed(extent, *found[1:], is_strict)
            except Impossible:
                return ZERO
            continue
        terms = algebra.expanded(margin, most=1).in_terms_of({x})
        rest, slope = terms.pop((), NOUGHT), terms.pop(((x, 1),), NOUGHT).rational
        if events[1:] or terms or not slope or not extent.is_continuous:
            return None
        bound = algebra.formula(rest * (-1 / slope))
        return law.sf_at(bound) if slope > 0 else law.cdf_at(bound)  # type: ignore[no-any-return]
    return law.chance_between(*extent.ends) if events else None
