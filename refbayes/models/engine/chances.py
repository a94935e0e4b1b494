"""A law whose chances are fractions once some finite unknowns have values is listed, not read."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

from refbayes.distributions import Bernoulli, Finite
from refbayes.distributions.families.finite import has_labels
from refbayes.errors import InvalidInput, RefbayesError
from refbayes.exact import Number, Rational, has_free_variable, number
from refbayes.exact.algebra import pick, unknown_of
from refbayes.exact.algebra.unknowns import at_rows
from refbayes.exact.core.number import rational
from refbayes.models.engine.density import MAX_TERMS, Density, Factor
from refbayes.models.engine.statements import Chosen, key_of, leaves, unknowns_of


def listed(density: Density, law: Any, value: Any) -> Factor | None:
    """The chance of a value, or of each value of an unknown. None leaves it to `stated`."""
    unknown = unknown_of(value)
    if not all(type(leaf) in (Bernoulli, Finite) for leaf in leaves(law)) or not (
        unknown or type(value) in (Rational, str)
    ):
        return None
    parents = sorted(map(density.algebra.variable, unknowns_of(law)))
    scope = parents + ([density.algebra.variable(unknown)] if unknown else [])
    if not scope or scope != sorted(set(scope)) or not density.fixed.isdisjoint(scope):
        return None
    if not density.ranges.keys() >= set(scope):
        return None
    if math.prod(density.ranges[x].size for x in scope) > MAX_TERMS:
        return None
    import numpy as np

    rows = list(itertools.product(*(density.ranges[x].keys() for x in parents)))
    columns = dict(zip((x.content for x in parents), np.array(rows, object).T, strict=True))
    try:
        laws = _in_each_row(law, value, lambda x: at_rows(x, columns, len(rows)), len(rows))
    except RefbayesError:  # that counts only in a row that the rest of the model allows
        return None
    if unknown:
        pairs = zip(rows, laws, strict=True)
        chances = {(*row, x): chance for row, own in pairs for x, chance in own.items()}
    else:
        chances = {row: own[value] for row, own in zip(rows, laws, strict=True) if value in own}
    return Factor(frozenset(scope), chances)


def _in_each_row(
    law: Any, value: Any, column: Callable[[Number], Any], count: int
) -> list[dict[Any, Number]]:
    if isinstance(law, Chosen):
        options = [_in_each_row(one, value, column, count) for one in law.laws]
        places = column(pick(law.selector, law.keys, list(map(number, range(len(options))))))
        return [options[place][row] for row, place in enumerate(places)]
    if isinstance(law, Finite):
        is_coded = has_labels(law) and has_free_variable(value)
        keys = [key_of(value, x) if is_coded else x for x in law.values]
        return [dict(zip(keys, map(_fraction, law.weights), strict=True))] * count
    chances = map(_fraction, column(law.p))
    return [{0: rational(p.denominator - p.numerator, p.denominator), 1: p} for p in chances]


def _fraction(x: Any) -> Rational:
    if type(chance := number(x)) is Rational and 0 <= chance.numerator <= chance.denominator:
        return chance
    raise InvalidInput("not a chance that is a fraction")
