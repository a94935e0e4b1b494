"""A simplex as the pieces of a stick, so that its coordinates range over a box."""

from __future__ import annotations

from collections.abc import Sequence

from refbayes.exact import ONE, ZERO, Number, log
from refbayes.exact.algebra import Atom, Unknown
from refbayes.models.engine.density import Density, Range
from refbayes.models.engine.statements import Condition


def broken_apart(
    density: Density, simplex: tuple[Atom, ...], conditions: list[Condition]
) -> list[Number]:
    """Returns the Jacobian's terms. A bound on the first piece, or sum of pieces, is a range."""
    algebra = density.algebra
    sums = (_summed(density, condition, simplex) for condition in conditions)
    first = min(filter(None, sums), key=len, default=[])
    rest = sorted((x for x in simplex if x not in first), key=lambda x: x not in density.wanted)
    scopes = [algebra.scope(condition.margin) for condition in conditions]
    terms = _shared(density, [*first, *rest], ONE, max(len(first), 1))
    for place, (condition, scope) in enumerate(zip(conditions, scopes, strict=True)):
        if not scope.isdisjoint(simplex):
            margin = algebra.read(condition.margin)
            if (expanded := algebra.expanded(margin, most=1)).scope < margin.scope:
                conditions[place] = condition._replace(margin=algebra.formula(expanded))
    return terms


def _summed(density: Density, condition: Condition, simplex: Sequence[Atom]) -> list[Atom]:
    """The chances whose sum is all that a condition depends on, if there are such."""
    margin = density.algebra.read(condition.margin)
    if len(margin.scope) == 1:
        return [x for x in simplex if x in margin.scope]
    slopes = {x: margin.terms[(x, 1),] for x in simplex if ((x, 1),) in margin.terms}
    is_sum = len(margin) == len(slopes) + (() in margin.terms) and len({*slopes.values()}) == 1
    return list(slopes) if is_sum and len(slopes) < len(simplex) else []


def _shared(density: Density, chances: list[Atom], left: Number, count: int = 1) -> list[Number]:
    """The first `count` chances take a share of what is left, and then each next one does."""
    terms = []
    while chances[1:]:
        share = Unknown(chances[0].content.name)
        density.remaining.add(density.declare(share, Range(ZERO, ONE)))
        terms += [log(left), *_shared(density, chances[:count], left * share.value)]
        chances, left, count = chances[count:], left * (1 - share.value), 1
    density.algebra.define(chances[0].content, density.algebra.read(left))
    density.remaining.remove(chances[0])
    del density.algebra.simplexes[chances[0]]
    return terms
