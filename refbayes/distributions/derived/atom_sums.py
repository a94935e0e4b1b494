"""Sums over the point masses of one variable, and so the laws of pairs of such variables."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from refbayes.distributions.derived.atoms import (
    atoms,
    is_countable,
    is_short_sum,
    table_of_pair,
    takes_wholes,
    value_count,
)
from refbayes.distributions.derived.delegates import delegated
from refbayes.distributions.derived.geometric_sums import geometric_sum
from refbayes.distributions.derived.images import affine
from refbayes.distributions.derived.many_chances import ManyChances
from refbayes.distributions.derived.pairs import MAXIMUM, PRODUCT, SUM, Operation, Pair
from refbayes.distributions.derived.transformed import Relabelled
from refbayes.distributions.derived.truncated import Truncated
from refbayes.distributions.discrete import Discrete
from refbayes.distributions.families.finite import Finite
from refbayes.distributions.generic.counts import (
    moment_less_head,
    outward_sum,
    times_mass,
)
from refbayes.distributions.generic.tables import wholes
from refbayes.distributions.moments import Order
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undecided
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Number,
    brief,
    is_infinite,
    listed_series,
    maximum,
    number,
    sqrt,
    total,
    variable,
)

# With up to this many values in one operand, a sum over them is quicker than a table of the whole.
_FEW_TERMS = 32

Quantity = Callable[[Number], Number]


def over_atoms(dist: Univariate, quantity: Quantity, rest: Quantity | None = None) -> Number:
    """The mean of quantity(X), for an X with no density.

    If its values are endless, the quantity must be a chance, or else X must be a count and
    `rest(k)` must bound the part of the mean from X >= k.
    """
    if isinstance(dist, Relabelled) and rest is None:
        return over_atoms(dist.dist, partial(after, dist.forward, quantity))
    if is_countable(dist):
        return total(chance * quantity(value) for value, chance in atoms(dist))
    if not takes_wholes(dist):
        raise Undecided(f"the values of {brief(dist)} cannot be summed over in order")
    return outward_sum(partial(times_mass, dist, quantity), rest or dist.bound_from)


def after(first: Callable[[Any], Number], second: Callable[[Number], Any], x: Any) -> Any:
    return second(first(x))


def excess(dist: Univariate, z: Number, order: int) -> Number:
    """P(X > z), or for order 1 the mean of max(X - z, 0)."""
    if not order:
        return dist.sf_at(z)
    if (leaves := dist.leaves())[0][1] is not dist:
        return total(weight * excess(leaf, z, order) for weight, leaf in leaves)
    lower, upper = dist.support()
    if z <= lower or z >= upper:
        return ZERO if z >= upper else dist.mean() - z
    ends = dist.support_within(z, upper) if dist.has_atoms and dist.is_whole else (z, upper)
    return dist.partial_moment(1, *ends) - z * dist.chance_from(z) if ends else ZERO


def tail_of_sum(first: Univariate, second: Univariate, z: Number, order: int) -> Number:
    """That of X + Y, as a sum over the atoms of one of them, which must have no density.

    It goes the way in which its terms fall, if it can: the next term then bounds the rest.
    """

    def preference(law: Univariate) -> tuple[bool, float, bool]:
        return law.has_density, value_count(law), is_infinite(law.support()[1])

    y, x = sorted((first, second), key=preference)
    term, top = partial(_excess_given, x, z, order), x.support()[1]
    count = y.dist if isinstance(y, Relabelled) and y.reverses else None
    if value_count(y) == math.inf and not is_infinite(top) and not is_infinite(y.support()[1]):
        if y.support_within(z - top, INFINITY) is None:
            return ZERO
        near = Truncated(y, lower=z - top)
        return near.kept_mass * over_atoms(near, term)
    if value_count(y) == math.inf and count and takes_wholes(count) and count.support()[0] >= 0:
        falling = partial(after, y.forward, term)  # type: ignore[attr-defined]
        summand = partial(after, number, partial(times_mass, count, falling))
        is_negation = same(y.forward(t := variable()), -t)  # type: ignore[attr-defined]
        if is_negation and (exact := geometric_sum(summand, [x, count], -z)) is not None:
            return exact
        return listed_series(summand, partial(_falling_rest, count, falling))
    if value_count(y) < math.inf or not order:
        return over_atoms(y, term)
    if is_infinite(y.support()[0]):
        raise Undecided(f"the sum over both tails of {brief(y)} has no proved bound")
    mirrored = tail_of_sum(affine(x, ZERO, -ONE), affine(y, ZERO, -ONE), -z, order)
    return x.mean() + y.mean() - z + mirrored


def _excess_given(dist: Univariate, z: Number, order: int, y: Number) -> Number:
    return excess(dist, z - y, order)


def _falling_rest(count: Univariate, falling: Quantity, k: int) -> Number:
    return count.bound_from(number(k)) * falling(maximum(k, count.support()[0]))


class AtomPair(Pair):
    """Each chance is a sum over the values of `second`."""

    has_atoms = True

    def _given(self, relation: str, z: Number, y: Number) -> Number:
        """The chance that the result stands in a relation to z, given the second value."""
        if self.operation is PRODUCT and not y:
            return ONE * {"<=": z >= 0, ">": z < 0, "==": z == 0}[relation]
        if self.operation is PRODUCT and y < 0:
            relation = relation.translate(str.maketrans("<>", "><"))
        return _chance_of(self.first, relation, self.operation.other(z, y))

    def _chance(self, relation: str, z: Number) -> Number:
        first, second = self.operands
        if self.operation is MAXIMUM:
            # Either the first stands in that relation, or the second does and is the larger.
            own, other = (_chance_of(law, relation, z) for law in self.operands)
            if relation == "==":
                return own * second.cdf_at(z) + first.chance_below(z) * other
            return own * other if relation == "<=" else own + first.cdf_at(z) * other
        if self.operation is SUM and relation == ">":
            return tail_of_sum(first, second, z, 0)
        given = partial(self._given, relation, z)
        is_bounded_below = self.operation is SUM and not is_infinite(self.support()[0])
        if is_bounded_below and not is_countable(second):
            # Only finitely many values of the second leave the first any room.
            near = Truncated(second, upper=z - first.support()[0])
            return near.kept_mass * over_atoms(near, given)
        return over_atoms(second, given)

    def bound_from(self, k: Number) -> Number:
        """For a pair to be that far out, one operand must be far."""
        reach = {"sum": k / 2, "product": math.isqrt(max(int(k), 0)), "maximum": k}
        nearer = number(math.floor(reach[self.operation.name]) - 1)
        return total(law.bound_from(nearer) for law in self.operands)

    def raw_moment(self, order: int) -> Number:
        if self.operation is not MAXIMUM:
            return super().raw_moment(order)
        return self.partial_moment(order, *self.support())

    def _first_moment(self, lower: Number, upper: Number) -> Number:
        """Over part of a sum's range. It needs one series, where each mass would need its own."""
        ends, above = self.support(), partial(tail_of_sum, *self.operands, order=1)
        with self.over_a_part():
            start = (
                self.mean() if lower <= ends[0] else above(lower) + lower * self.chance_from(lower)
            )
            return start - (ZERO if upper >= ends[1] else above(upper) + upper * self.sf_at(upper))


class ListedPair(AtomPair):
    """One that needs a table of all its values, for anything but chances and moments."""

    support_within, quantile_inside, modes, hpd_at, partial_mean, entropy = delegated(
        "support_within quantile_inside modes hpd_at partial_mean entropy"
    )

    def __init__(self, operation: Operation, first: Univariate, second: Univariate) -> None:
        super().__init__(operation, first, second)
        self.is_whole = takes_wholes(first) and takes_wholes(second)

    @cached_property
    def law(self) -> Finite:
        return table_of_pair(self)

    def _chance(self, relation: str, z: Number) -> Number:
        return _chance_of(self.law, relation, z) if self.is_whole else super()._chance(relation, z)

    def pmf_at(self, z: Number) -> Number:
        is_inside = not is_infinite(z) and self.support()[0] <= z <= self.support()[1]
        return self._chance("==", z) if is_inside else ZERO

    def cdf_inside(self, z: Number) -> Number:
        return self._chance("<=", z)

    def sf_inside(self, z: Number) -> Number:
        return self._chance(">", z)

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        if order == 1 and self.operation is SUM and not self.is_whole:
            return self._first_moment(lower, upper)
        return super().partial_moment(order, lower, upper)


class CountPair(AtomPair, Discrete):
    """One whose values are whole."""

    quantile_inside, modes, hpd_at, entropy_within = delegated(
        "quantile_inside modes hpd_at entropy_within"
    )

    @cached_property
    def law(self) -> ManyChances:
        return ManyChances(self)

    def pmf_inside(self, k: Number) -> Number:
        if (centre := self.symmetry_centre()) is not None and k < centre:
            return self.pmf_at(2 * centre - k)
        return self._chance("==", k)

    def cdf_whole(self, k: Number) -> Number:
        return self._chance("<=", k)

    def sf_whole(self, k: Number) -> Number:
        return self._chance(">", k)

    def support_within(self, lower: Number, upper: Number) -> tuple[Number, Number] | None:
        start, stop = super().support_within(lower, upper) or (ONE, ZERO)
        while start <= stop and not (is_infinite(start) or self.pmf_at(start)):
            start += 1
        while start < stop and not (is_infinite(stop) or self.pmf_at(stop)):
            stop -= 1
        return (start, stop) if start <= stop else None

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        if not order:
            return self.chance_between(lower, upper)
        if order == 1 and self.operation is SUM:
            return self._first_moment(lower, upper)
        if not (isinstance(order, int) and is_infinite(upper - lower)):
            return super().partial_moment(order, lower, upper)
        with self.over_a_part():
            has_moments = self.operation is not MAXIMUM
            if has_moments and (moment := moment_less_head(self, order, lower, upper)) is not None:
                return moment
            return self.law.partial_moment(order, lower, upper)

    def summed_moment(self, order: int, lower: Number, upper: Number) -> Number:
        term = partial(times_mass, self, partial(_power_within, order, lower, upper))
        return outward_sum(term, partial(self._moment_from, order))

    def _moment_from(self, order: int, k: Number) -> Number:
        """At least the part of an absolute moment that comes from beyond k and -k."""
        if self.operation is not MAXIMUM:  # by Cauchy and Schwarz's inequality
            return sqrt(self.raw_moment(2 * order) * self.bound_from(k))
        return total(  # a maximum that is far out equals an operand that is
            abs(law.partial_moment(order, *ends))
            for law in self.arguments()
            for side in ((k, INFINITY), (-INFINITY, -k))
            if (ends := law.support_within(*side))
        )

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        if not is_infinite(upper - lower):
            return total(times_mass(self, function, k) for k in wholes(lower, upper))
        return super().partial_mean(function, lower, upper)


def atom_pair(operation: Operation, first: Univariate, second: Univariate) -> AtomPair:
    pair = ListedPair(operation, first, second)
    is_convolved = is_short_sum(pair) and value_count(second) > _FEW_TERMS
    return CountPair(operation, first, second) if pair.is_whole and not is_convolved else pair


def _chance_of(law: Univariate, relation: str, z: Number) -> Number:
    below = {"<": law.chance_below, "<=": law.cdf_at, "==": law.pmf_at}
    return (below | {">=": law.chance_from, ">": law.sf_at})[relation](z)


def _power_within(order: int, lower: Number, upper: Number, x: Number) -> Number:
    return x**order if lower <= x <= upper else ZERO
