"""Draw θ from one distribution, then a value from another that depends on θ."""

from __future__ import annotations

import contextlib
import math
from functools import partial
from typing import Any

from refbayes.distributions.derived.atoms import as_one_table, as_table, not_counts, value_count
from refbayes.distributions.derived.averages import FAMILIES, Compound, Conditional
from refbayes.distributions.derived.closed_forms import named_average
from refbayes.distributions.derived.combinations import Product
from refbayes.distributions.derived.mixing import Mixing
from refbayes.distributions.derived.mixture import Mixture
from refbayes.distributions.derived.monotone import Monotone
from refbayes.distributions.derived.pairs import Pair, is_convolution
from refbayes.distributions.derived.transformed import Relabelled
from refbayes.distributions.derived.truncated import Truncated
from refbayes.distributions.discrete import Discrete
from refbayes.distributions.families.finite import Finite, has_labels
from refbayes.distributions.family import Family
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, Undecided
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Number,
    depends_on,
    has_free_variable,
    invalid,
    is_whole,
    monotone_branches,
)

# Up to this many values of θ are taken one by one.
_FEW = 32
# The power of the scale that each such parameter is.
_SCALES = {"scale": 1, "sd": 1, "rate": -1}


def compound(
    mixing: Any, given: Conditional, *, traceable: bool = True, name: str | None = None
) -> Any:
    """The marginal distribution of X, where X given θ has the distribution given(θ).

    θ is a number, or a tuple if `mixing` is a joint law or a table of tuples. `given` is called on
    free variables, unless `mixing` is a table that is short or `traceable` is false.
    """
    if isinstance(mixing, Univariate) and not isinstance(mixing, Finite):
        if (leaves := mixing.leaves())[0][1] is not mixing:
            again = partial(compound, given=given, traceable=traceable, name=name)
            return mixed([(weight, again(leaf)) for weight, leaf in leaves])
        if isinstance(mixing, Relabelled):
            return compound(mixing.dist, partial(_given_image, given, mixing), name=name)
        if value_count(mixing) < math.inf:
            mixing = as_table(mixing)
        elif not mixing.is_whole:
            raise not_counts(mixing)
    if isinstance(mixing, Finite) and not (traceable and len(mixing.possible_places) > _FEW):
        return mixed([(mixing.masses[k], given(mixing.entries[k])) for k in mixing.possible_places])
    return _averaged(Mixing(mixing), given, name)


def _given_image(given: Conditional, image: Relabelled, k: Number) -> Any:
    return given(image.forward(k))


def _averaged(mixing: Mixing, given: Conditional, name: str | None) -> Any:
    with mixing.tracing():
        law = given(theta := mixing.free_point())
    if isinstance(law, Family) and mixing.chance is None:
        free = theta if mixing.is_tuple else [theta]
        if not (count := sum(depends_on(getattr(law, name), *free) for name in law.declared)):
            return law
        if count == 1 and not mixing.is_tuple and (named := named_average(law, theta, mixing.law)):
            return named
    if isinstance(law, Finite) and not any(map(has_free_variable, law.entries)):
        places = enumerate(law.entries)
        return Finite({x: mixing.mean(partial(_weight, given, k)) for k, x in places})
    if isinstance(law, Univariate) and _is_count(law):
        return Compound(mixing, given, name)
    if isinstance(law, Univariate) and (leaves := law.leaves())[0][1] is not law:
        return mixed([_component(mixing, given, k, w) for k, (w, _) in enumerate(leaves)])
    if not isinstance(law, Univariate) or law.has_atoms:
        raise invalid("the law given θ", type(law).__name__, "continuous, or on fixed values")
    has_gaps = mixing.is_interval and (pieces := mixing.law.pieces())[0][1] is not mixing.law
    if has_gaps and any(map(has_free_variable, law.support())):
        # A range that moves with θ shows the gaps in θ's own.
        parts = [(weight, Mixing(piece, mixing.chance)) for weight, piece in pieces]
        return mixed([(w * m.share, _averaged(m, given, name)) for w, m in parts if m.share])
    if mixing.is_table and mixing.chance is None:
        # Each law may have a series of its own, or add a kink.
        is_own = is_convolution(law) or any(map(has_free_variable, law.support()))
        if is_own and not mixing.is_long:
            return compound(mixing.law, given, traceable=False)
        return Compound(mixing, given, name, None if isinstance(law, FAMILIES) else _as_mixture)
    is_scaled = mixing.is_interval and mixing.chance is None and _free_scale(law)
    return Compound(mixing, given, name, _as_product if is_scaled else None)


def _as_mixture(dist: Compound) -> Mixture:
    thetas, weights = zip(*(row for row in dist.mixing.law.items() if row[1]), strict=True)
    return Mixture(list(map(dist.given, thetas)), weights)


def _free_scale(law: Univariate) -> str | None:
    """The name of a positive variable's scale, if no other parameter has a free variable."""
    if not (isinstance(law, Family) and same(law.support(), (ZERO, INFINITY))):
        return None
    name, *others = [name for name, x in law.parameters.items() if has_free_variable(x)] or [""]
    return name if name in _SCALES and not others else None


def _as_product(dist: Compound) -> Product | None:
    """If θ is one number that changes only the scale, this is the law of Z times a scale."""
    name, law = _free_scale(dist.law) or "", dist.mixing.law
    with contextlib.suppress(Undecided, InvalidInput):
        branch, *turns = monotone_branches(
            lambda theta: dist.given(theta).parameters[name] ** _SCALES[name], *law.support()
        )
        if branch.sign and not turns:
            return Product(dist.law.changed(**{name: ONE}), Monotone(law, branch))
    return None


def _is_count(law: Univariate) -> bool:
    def is_leaf_count(leaf: Univariate) -> bool:
        if isinstance(leaf, Finite):
            return not has_labels(leaf) and all(is_whole(x) and x >= 0 for x in leaf.points)
        if isinstance(leaf, Truncated):
            return _is_count(leaf.dist)
        return (
            isinstance(leaf, Discrete | Compound) and leaf.has_atoms and not isinstance(leaf, Pair)
        )

    return all(is_leaf_count(leaf) for _, leaf in law.leaves())


def _weight(given: Conditional, place: int, theta: Any) -> Number:
    table: Finite = given(theta)
    return table.masses[place] / table.total_mass


def _of_leaf(given: Conditional, place: int, field: int, theta: Any) -> Any:
    return given(theta).leaves()[place][field]


def _component(
    mixing: Mixing, given: Conditional, place: int, weight: Number
) -> tuple[Number, Any]:
    """The chance that the value comes from one component of the law given θ, and its law then."""
    if has_free_variable(weight):
        mixing = Mixing(mixing.law, partial(_of_leaf, given, place, 0))
        weight = mixing.share
    return weight, weight and _averaged(mixing, partial(_of_leaf, given, place, 1), None)


def mixed(parts: list[tuple[Number, Any]]) -> Any:
    """A mixture by weight, in its plainest form."""
    parts = [(weight, part) for weight, part in parts if has_free_variable(weight) or weight]
    if len(parts) == 1:
        return parts[0][1]
    if all(isinstance(part, Finite) for _, part in parts):
        return as_one_table(parts)
    return Mixture([part for _, part in parts], weights=[weight for weight, _ in parts])
