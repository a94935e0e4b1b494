"""Sums, products and maxima of two independent variables, in closed form where there is one."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from refbayes.distributions.derived.atom_sums import after, atom_pair
from refbayes.distributions.derived.atoms import (
    as_table,
    atoms,
    is_countable,
    table_of_pair,
    takes_wholes,
    value_count,
)
from refbayes.distributions.derived.averages import Compound
from refbayes.distributions.derived.closed_forms import named_maximum, named_product, named_sum
from refbayes.distributions.derived.combinations import Product, Sum
from refbayes.distributions.derived.compound import compound, mixed
from refbayes.distributions.derived.images import Pieced, affine, mapped
from refbayes.distributions.derived.larger import Larger
from refbayes.distributions.derived.mixing import Mixing
from refbayes.distributions.derived.mixture import Mixture
from refbayes.distributions.derived.monotone import Monotone
from refbayes.distributions.derived.pairs import (
    MAXIMUM,
    PRODUCT,
    SUM,
    Operation,
    is_convolution,
    moment_of,
)
from refbayes.distributions.derived.shapes import nesting
from refbayes.distributions.derived.splines import PolynomialSum
from refbayes.distributions.derived.transformed import LocationScale, Relabelled
from refbayes.distributions.derived.truncated import Truncated
from refbayes.distributions.families.discrete_uniform import DiscreteUniform
from refbayes.distributions.families.finite import PointMass
from refbayes.distributions.families.laplace import Laplace
from refbayes.distributions.families.triangular import Triangular
from refbayes.distributions.families.uniform import Uniform
from refbayes.distributions.symmetry import Parts
from refbayes.distributions.univariate import Univariate
from refbayes.errors import TooLarge
from refbayes.exact import ONE, ZERO, Number, brief, has_free_variable, is_infinite, number

_FEW_VALUES, _FEW_PAIRS = 100, 2_500
MAX_PARTS = 10_000


def combined(operation: Operation, laws: list[Univariate]) -> Univariate:
    """Those that combine in closed form do so first."""
    named = {"sum": named_sum, "product": named_product}.get(operation.name, lambda *_: None)
    rest: list[Univariate] = []
    for law in laws:
        merges = ((k, named(other, law)) for k, other in enumerate(rest))
        place, merged = next((pair for pair in merges if pair[1] is not None), (len(rest), law))
        rest[place : place + 1] = [merged or law]
    if operation is MAXIMUM and len(rest) > 2:  # by halves, which keeps its density short
        return larger(*(combined(MAXIMUM, rest[start::2]) for start in (0, 1)))
    return reduce({"sum": plus, "product": times, "maximum": larger}[operation.name], rest)


def plus(first: Univariate, second: Univariate) -> Univariate:
    if (named := named_sum(first, second)) is not None:
        return named
    for total, term in ((first, second), (second, first)):
        for part, rest in (total.operands, total.operands[::-1]) if isinstance(total, Sum) else ():
            if (named := named_sum(part, term)) is not None:
                return plus(named, rest)
    is_long = any(
        isinstance(getattr(law, "dist", law), Pieced | PolynomialSum) or is_convolution(law)
        for law in (first, second)
    )
    is_straight = all(isinstance(_unmoved(law), Uniform | Triangular) for law in (first, second))
    is_bounded = not (_endless(first) or _endless(second))
    if (is_long or is_straight) and is_bounded and (law := PolynomialSum(first, second)).spline:
        return law
    has_pieces = any(isinstance(law, PolynomialSum) for law in (first, second))
    if has_pieces and (whole := Sum(first, second)).has_stages:
        return whole
    return _combined(SUM, plus, first, second)


def times(first: Univariate, second: Univariate) -> Univariate:
    return named_product(first, second) or _combined(PRODUCT, times, first, second)


def larger(first: Univariate, second: Univariate) -> Univariate:
    for x, y in ((first, second), (second, first)):
        if (
            not any(map(has_free_variable, ends := (y.support()[1], x.support()[0])))
            and ends[0] <= ends[1]
        ):
            return x
    if not (first.has_atoms or second.has_atoms):
        return named_maximum(first, second) or Larger(first, second)
    return _combined(MAXIMUM, larger, first, second)


def _combined(
    operation: Operation, combine: Callable[..., Univariate], first: Univariate, second: Univariate
) -> Univariate:
    """Each operand is cut into parts that are smooth, or have only atoms."""
    rows, columns = (_parts(operation, law) for law in (first, second))
    if rows[0][1] is first and columns[0][1] is second:
        return _of_parts(operation, first, second)
    if len(rows) * len(columns) > MAX_PARTS:
        raise TooLarge(f"the pairs of components are past the limit of {MAX_PARTS:,}")
    law = mixed([(v * w, combine(x, y)) for v, x in rows for w, y in columns])
    return _with_moments(law, operation, first, second)


def _with_moments(law: Any, operation: Operation, *operands: Any) -> Univariate:
    law = Mixture([law]) if isinstance(law, Compound) and law.mixing.is_endless else law
    if not isinstance(law, Mixture) or operation is MAXIMUM:
        return law  # type: ignore[no-any-return]
    name = operation.written.format(*map(brief, operands))
    return Pieced(law.components, law.weights, partial(moment_of, operation, *operands), name)


def _parts(operation: Operation, law: Univariate) -> Parts:
    if len(pieces := law.pieces()) > 1 or pieces[0][1] is not law:
        return pieces
    lower, upper = law.support()
    if (
        operation is PRODUCT
        and law.has_density
        and not has_free_variable(upper - lower)
        and lower < 0 < upper
    ):
        halves = Truncated(law, upper=0), Truncated(law, lower=0)
        return [(half.kept_mass, half) for half in halves]
    return pieces


def _of_parts(operation: Operation, first: Univariate, second: Univariate) -> Univariate:
    for law, other in ((first, second), (second, first)):
        if (count := _count_behind(law)) and not other.has_atoms:
            given = partial(_at_count, operation, law, other)
            return _with_moments(compound(count, given), operation, first, second)
    if not (first.has_atoms or second.has_atoms):
        # The second is integrated over, so it needs a plain density but not a plain cdf.
        orders = [(first, second), (second, first)]
        orders.sort(
            key=lambda order: (_is_awkward(order[0]) - _is_awkward(order[1]), -_endless(order[0]))
        )
        make = Sum if operation is SUM else _signed_product
        return min((make(*order) for order in orders), key=nesting)
    first, second = sorted((first, second), key=lambda law: (law.has_atoms, -value_count(law)))
    if value_count(second) == 1:
        return _given(operation, first, second.support()[0])
    if first.has_atoms:
        pair = atom_pair(operation, first, second)
        if not (is_countable(first) or pair.is_whole) and value_count(second) <= _FEW_VALUES:
            return mixed([(p, _given(operation, first, x)) for x, p in atoms(second)])  # type: ignore[no-any-return]
        is_short = value_count(first) * value_count(second) <= _FEW_PAIRS
        return table_of_pair(pair) if is_short else pair
    return _with_moments(_over_atoms(operation, first, second), operation, first, second)


def _count_behind(law: Univariate) -> Univariate | None:
    """The endless count that a density is averaged over. No integral can be taken over that sum."""
    if isinstance(law, LocationScale):
        return _count_behind(law.dist)
    is_endless = isinstance(law, Compound) and law.mixing.is_endless and not law.mixing.chance
    return law.mixing.law if is_endless and law.has_density else None  # type: ignore[attr-defined]


def _at_count(operation: Operation, law: Any, other: Univariate, k: Number) -> Univariate:
    def given(part: Any) -> Any:
        if isinstance(part, LocationScale):
            return affine(given(part.dist), part.loc, part.scale)
        return part.given(k)

    return combined(operation, [given(law), other])


def _is_awkward(law: Univariate) -> int:
    """Above zero if it is better to integrate over it, and below if it is better to use its cdf."""
    law = _unmoved(law)
    if isinstance(law, Compound) and not law.mixing.is_table:
        return 2
    return isinstance(law, Monotone | Laplace | Triangular) - isinstance(law, Larger)


def _unmoved(law: Univariate) -> Univariate:
    return _unmoved(law.dist) if isinstance(law, LocationScale | Truncated) else law


def _endless(law: Univariate) -> int:
    return sum(map(is_infinite, law.support()))


def _signed_product(*operands: Univariate) -> Univariate:
    signs = [
        -ONE if not has_free_variable(end := law.support()[1]) and end <= 0 else ONE
        for law in operands
    ]
    sizes = (affine(law, ZERO, sign) for law, sign in zip(operands, signs, strict=True))
    return affine(Product(*sizes), ZERO, signs[0] * signs[1])


def _given(operation: Operation, law: Univariate, value: Number) -> Univariate:
    return mapped(law, lambda x: operation.of(x, value))


def _over_atoms(operation: Operation, law: Univariate, masses: Univariate) -> Any:
    """A density, averaged over the values of the other operand."""
    given, is_smooth = partial(_given, operation, law), operation is not MAXIMUM
    is_long_count = value_count(masses) > _FEW_PAIRS and takes_wholes(masses)
    if operation is PRODUCT and is_long_count and masses.support()[0] == 0:
        rest = Truncated(masses, lower=1)
        return mixed([(masses.pmf_at(ZERO), PointMass(0)), (rest.kept_mass, compound(rest, given))])
    if operation is MAXIMUM and value_count(masses) == math.inf and takes_wholes(masses):
        # Beyond the density's range the larger is known.
        lower, upper = law.support()
        start = lower if is_infinite(lower) else number(math.floor(lower) + 1)
        stop = upper if is_infinite(upper) else number(math.ceil(upper) - 1)
        parts = [(masses.chance_below(start), law)]
        if masses.support_within(start, stop):
            within = Truncated(masses, start, stop)
            among = larger if is_countable(within) else _larger_of_endless
            parts.append((within.kept_mass, among(law, within)))
        if above := masses.sf_at(stop):
            parts.append((above, Truncated(masses, lower=stop + 1)))
        return mixed(parts)
    is_traceable = is_smooth and (operation is SUM or masses.cdf_at(ZERO) == 0)
    if value_count(masses) < math.inf:
        return compound(as_table(masses), given, traceable=is_traceable)
    if not is_traceable:
        written = operation.written.format(brief(law), brief(masses))
        raise TooLarge(
            f"{written} needs endlessly many pieces: Truncated(dist, lower, upper) leaves a table"
        )
    return compound(masses, given)


def _larger_of_endless(law: Univariate, masses: Univariate) -> Any:
    """The count given that it leads, or else the density from the count on."""
    [(_, masses)] = masses.leaves()
    count, value = (
        (masses.dist, masses.forward) if isinstance(masses, Relabelled) else (masses, number)
    )
    leads, trails = (
        Mixing(count, partial(after, value, tail)) for tail in (law.cdf_inside, law.sf_inside)
    )
    leading = mapped(Compound(leads, _certain), value)
    density = Compound(trails, partial(after, value, partial(Truncated, law)))
    return mixed([(leads.share, leading), (trails.share, density)])


def _certain(k: Number) -> Univariate:
    return DiscreteUniform(k, k)
