"""A sum over many finite unknowns has the law of the last of its running totals.

Those are further unknowns, each tied only to the one before and to one term.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress

from refbayes.distributions import DiscreteUniform
from refbayes.distributions.univariate import Univariate
from refbayes.errors import TooLarge
from refbayes.exact import ZERO, Comparison, Number, bottlenecks, number, replaced
from refbayes.exact.algebra import Poly, Unknown
from refbayes.models.engine.chain import Chain
from refbayes.models.engine.statements import Prior

_MOST_ENTRIES = 500_000  # in all the new tables


def by_running_totals(chain: Chain, formula: Number, name: str) -> Univariate | None:
    """The law of a function of one sum of whole numbers, or None for any other formula."""
    algebra, ranges = chain.algebra, chain.density.ranges
    variables = algebra.scope(formula := algebra.resolved(formula))
    is_finite = all(ranges[x].is_finite and x in chain.density.priors for x in variables)
    if not is_finite or len(variables) < 3:
        return None
    inner = bottlenecks(formula, [x.content.value for x in variables])[0]
    if not algebra.writer.is_whole(poly := algebra.read(inner)):
        return None
    statements, last, ends, entries = chain.plan.statements.copy(), ZERO, (0, 0), 0.0
    for term in _terms(poly):
        before, (low, high) = ends[1] - ends[0] + 1, algebra.ranges.of(term)
        ends = ends[0] + low, ends[1] + high
        entries += before * (ends[1] - ends[0] + 1) * math.prod(ranges[x].size for x in term.scope)
        if entries > _MOST_ENTRIES:
            return None
        new = Unknown("a running total", has_atoms=True)
        statements.priors.append(Prior(DiscreteUniform(*map(number, ends)), (new,)))
        statements.requirements.append(Comparison(new.value - last - algebra.formula(term), "=="))
        last = new.value
    with suppress(TooLarge):
        solution = chain.again(statements=statements)
        return solution.law_of(replaced(formula, [(inner, last)]), name)  # type: ignore[no-any-return]
    return None


def _terms(poly: Poly) -> Iterator[Poly]:
    """In the order of their unknowns, so that a chain stays narrow."""
    groups = poly.by_scope()
    return map(groups.__getitem__, sorted(groups, key=sorted))
