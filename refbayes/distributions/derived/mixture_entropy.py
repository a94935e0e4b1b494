"""The entropy of a mixture, which is no average of its components' entropies."""

from __future__ import annotations

from itertools import pairwise

from refbayes.distributions.derived.atoms import is_countable, takes_wholes
from refbayes.distributions.derived.pairs import is_convolution
from refbayes.distributions.families.finite import Finite
from refbayes.distributions.generic import counts
from refbayes.distributions.generic.tables import tabulated
from refbayes.distributions.symmetry import Parts, same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undecided
from refbayes.exact import (
    ONE,
    Number,
    brief,
    entropy_series,
    entropy_term,
    integral,
    total,
)


def entropy_of_density(dist: Univariate, leaves: Parts) -> Number:
    terms = []
    if any(is_convolution(leaf) for _, leaf in leaves):
        raise Undecided(f"the entropy of {brief(dist)} is a double integral with no bound")
    for start, stop in pairwise(sorted({end for _, leaf in leaves for end in leaf.support()})):
        inside = [(w, leaf) for w, leaf in leaves if leaf.support_within(start, stop)]

        def term(x: Number, inside: Parts = inside) -> Number:
            return entropy_term(total(w * leaf.pdf_inside(x) for w, leaf in inside))

        terms.append(integral(term, start, stop))
    return total(terms)


def entropy_of_masses(dist: Univariate) -> Number:
    spread = [(w, leaf) for w, leaf in dist.leaves() if not _is_table(leaf)]
    falling = [leaf.all_falling_weights(weight) for weight, leaf in spread]
    if (
        None in falling
        and not is_countable(dist)
        and all(takes_wholes(x) for _, x in dist.leaves())
    ):
        return counts.entropy_within(dist, *dist.support(), ONE)
    if not spread or None in falling:
        return tabulated(dist, None).entropy()
    # The series has the counting components alone, so it is corrected at the other points.
    tables = (leaf for _, leaf in dist.leaves() if _is_table(leaf))
    corrections = (
        entropy_term(dist.pmf_at(x)) - entropy_term(total(w * leaf.pmf_at(x) for w, leaf in spread))
        for x in {x for leaf in tables for x in tabulated(leaf, None).values}
    )
    series = entropy_series([part for some in falling for part in some or []], overlap=True)
    return series + total(corrections)


def _is_table(leaf: Univariate) -> bool:
    return isinstance(leaf, Finite) or same(*leaf.support())
