"""Many chances of a sum of counts at once, from one convolution of their likely masses."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any

from refbayes.distributions.derived.atoms import (
    masses_at,
)
from refbayes.distributions.derived.averages import Compound
from refbayes.distributions.derived.delegates import delegated
from refbayes.distributions.derived.pairs import Pair
from refbayes.distributions.derived.transformed import MovedCount, Relabelled
from refbayes.distributions.derived.truncated import Truncated
from refbayes.distributions.discrete import Discrete
from refbayes.distributions.families.finite import Finite
from refbayes.distributions.family import Family
from refbayes.distributions.generic import counts
from refbayes.distributions.generic.tables import MAX_LISTED, wholes
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.exact import (
    HALF,
    INFINITY,
    ZERO,
    Column,
    Number,
    approached,
    entropy_term,
    is_evidently_positive,
    is_infinite,
    log,
    number,
    sqrt,
    total,
)
from refbayes.exact.sums.convolution import convolved

if TYPE_CHECKING:
    from refbayes.distributions.derived.atom_sums import CountPair

# A first table leaves out tails of 2**-192, so that it has digits well beyond those that matter.
_TAIL_BITS = 192


def _added_counts(dist: Univariate) -> list[Univariate]:
    """Independent counts that add up to this one."""
    if isinstance(dist, Pair) and dist.operation.name == "sum":
        return [term for law in dist.operands for term in _added_counts(law)]
    if isinstance(dist, MovedCount) and same(dist.loc, ZERO) and abs(dist.scale) == 1:
        return [dist.of(term) for term in _added_counts(dist.dist)]
    return [dist]


def _likely_masses(terms: list[Univariate], tail: Number) -> tuple[Number, Column]:
    """A value of their sum, and the masses from it on, once each has lost both such tails."""
    ends = [[law.quantile_at(tail, upper) for upper in (False, True)] for law in terms]
    masses = (masses_at(law, wholes(*own)) for law, own in zip(terms, ends, strict=True))
    return total(start for start, _ in ends), reduce(convolved, masses)


class ManyChances(Discrete):
    """The same as `law`, for questions that need many of its chances.

    For a sum, one convolution of the likely masses gives them all, to within the tails left out.
    """

    support, support_within, symmetry_centre, raw_moment, quantile_estimate = delegated(
        "support support_within symmetry_centre raw_moment quantile_estimate"
    )

    def __init__(self, law: CountPair) -> None:
        self.law, self._terms = law, _added_counts(law)
        self._tables: dict[int, tuple[Number, Column]] = {}

    def __repr__(self) -> str:
        return repr(self.law)

    def _table(
        self, bits: int, lower: Number, upper: Number
    ) -> tuple[Number, Column, range, Number]:
        """The first value, the masses, the places of those in a range, and what they may lack."""
        bits = _TAIL_BITS * math.ceil(1.5 * bits / _TAIL_BITS)
        if bits not in self._tables:
            self._tables[bits] = _likely_masses(self._terms, HALF**bits)
        first, masses = self._tables[bits]
        start, stop = (int(min(max(k - first, 0), len(masses))) for k in (lower, upper + 1))
        return first, masses, range(start, stop), 2 * len(self._terms) * HALF**bits

    @cached_property
    def _is_convolved(self) -> bool:
        """Near points are tried first, since a tail that is very far out may be slow."""

        def is_listable(law: Univariate) -> bool:
            points = (number(MAX_LISTED >> k) for k in range(12, 0, -1))
            return any(is_evidently_positive(HALF**_TAIL_BITS - law.bound_from(k)) for k in points)

        # A term whose masses are integrals is worth listing only in place of endless series.
        kinds = (Family, Finite, Compound) if is_infinite(self.support()[0]) else (Family, Finite)
        are_quick = all(isinstance(x, kinds) for law in self._terms for x in _built_on(law))
        return len(self._terms) > 1 and are_quick and all(map(is_listable, self._terms))

    def _either_way(self, plain: Callable[[], Number], near: Any, *args: Number) -> Number:
        return approached(plain, partial(near, *args)) if self._is_convolved else plain()

    def _chance_near(self, lower: Number, upper: Number, bits: int) -> tuple[Number, Number]:
        _, masses, places, missing = self._table(bits, lower, upper)
        if len(places) == 1:
            return masses.term(places.start), missing
        return masses.sum(places.start, places.stop), missing

    def pmf_inside(self, k: Number) -> Number:
        if (centre := self.symmetry_centre()) is not None and k < centre:
            return self.pmf_at(2 * centre - k)
        return self._either_way(partial(self.law.pmf_at, k), self._chance_near, k, k)

    def cdf_whole(self, k: Number) -> Number:
        return self._either_way(partial(self.law.cdf_at, k), self._chance_near, -INFINITY, k)

    def sf_whole(self, k: Number) -> Number:
        return self._either_way(partial(self.law.sf_at, k), self._chance_near, k + 1, INFINITY)

    def partial_moment(self, order: Any, lower: Number, upper: Number) -> Number:
        plain = partial(self.law.summed_moment, order, lower, upper)
        square = self.raw_moment(2 * order) if self._is_convolved else ZERO
        return self._either_way(plain, self._moment_near, number(order), square, lower, upper)

    def _moment_near(
        self, order: Number, square: Number, lower: Number, upper: Number, bits: int
    ) -> tuple[Number, Number]:
        """Its doubt is Cauchy and Schwarz's bound, which halves the bits."""
        first, masses, places, missing = self._table(3 * bits // 2, lower, upper)
        powers = Column.of(range(len(masses))).map(lambda k: (first + k) ** order)
        return (masses * powers).sum(places.start, places.stop), sqrt(square * missing)

    def entropy_within(self, lower: Number, upper: Number, kept: Number) -> Number:
        plain = partial(counts.entropy_within, self.law, lower, upper, kept)
        return self._either_way(plain, self._entropy_near, lower, upper, kept)

    def _entropy_near(
        self, lower: Number, upper: Number, kept: Number, bits: int
    ) -> tuple[Number, Number]:
        _, masses, places, missing = self._table(bits, lower, upper)
        entropy = masses.map(entropy_term).sum(places.start, places.stop)
        doubt = counts.entropy_of_rest(missing, sqrt(self.raw_moment(2)))
        return entropy / kept + log(kept), doubt / kept


def _built_on(law: Univariate) -> list[Univariate]:
    """The laws inside any mixtures, truncations and functions."""
    if isinstance(law, Truncated | Relabelled):
        return _built_on(law.dist)
    leaves = [leaf for _, leaf in law.leaves()]
    return leaves if leaves[0] is law else [x for leaf in leaves for x in _built_on(leaf)]
