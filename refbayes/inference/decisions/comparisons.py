"""Comparisons of quantities, such as the arms of an A/B test: questions about A - max(B, ...)."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from refbayes.distributions import Dirichlet, Finite, Gamma, PointMass
from refbayes.distributions.base import Value
from refbayes.distributions.derived import races
from refbayes.distributions.derived.arithmetic import combined, plus
from refbayes.distributions.derived.atom_sums import excess, over_atoms, tail_of_sum
from refbayes.distributions.derived.atoms import takes_wholes, value_count
from refbayes.distributions.derived.geometric_sums import geometric_sum
from refbayes.distributions.derived.images import affine
from refbayes.distributions.derived.larger import above_all
from refbayes.distributions.derived.operators import is_joined
from refbayes.distributions.derived.pairs import MAXIMUM
from refbayes.distributions.derived.variables import are_independent
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, TooLarge, Undecided, Undefined
from refbayes.exact import (
    HALF,
    INFINITY,
    ONE,
    ZERO,
    Number,
    Rational,
    chances_largest,
    estimate,
    invalid,
    is_collection,
    is_evidently_positive,
    listed_series,
    maximum,
    number,
    total,
)
from refbayes.inference.decisions.arms import proper

MAX_ARMS = 50


def _arm(dist: Any, name: str) -> Univariate:
    """A distribution, or a number as a point mass."""
    arm = proper(dist, name) if isinstance(dist, Value) else PointMass(number(dist, name))
    if isinstance(arm, Finite):
        arm.support()  # refuses labels, which have no order
    return arm


def _arms(dists: Any, name: str) -> list[Univariate]:
    listed = dists.values() if isinstance(dists, Mapping) else dists if _is_many(dists) else []
    given = list(itertools.islice(listed, MAX_ARMS + 1))
    if not given:
        raise invalid(name, dists, "a list of distributions")
    if len(given) > MAX_ARMS:
        raise TooLarge(f"{name} is past the limit of {MAX_ARMS} distributions")
    return [_arm(dist, f"each of {name}") for dist in given]


def _is_many(dists: Any) -> bool:
    return is_collection(dists) or isinstance(dists, Mapping)


def _are_tied(arms: Sequence[Univariate]) -> bool:
    """One object given twice is two independent arms, unless it is a parameter of a joint law."""
    once = {id(arm): arm for arm in arms if not is_joined(arm)}
    if are_independent([*once.values(), *filter(is_joined, arms)]):
        return False
    if len(once) + sum(map(is_joined, arms)) < len(arms):
        raise InvalidInput("an arm is given twice, and others depend on it: make each copy afresh")
    return True


def _best_rival_less(chosen: Univariate, rivals: Sequence[Univariate]) -> Univariate:
    """For arms that depend on one another."""
    return chosen.map(lambda x, *ys: maximum(y - x for y in ys), *rivals)  # type: ignore[no-any-return]


def _beyond(a: Univariate, b: Univariate, z: Number, order: int) -> Number:
    """For independent A and B, P(A - B > z), or for order 1 the mean of max(A - B - z, 0)."""

    def of_parts(x: Univariate, y: Univariate) -> Number:
        if x.has_atoms or y.has_atoms:
            return tail_of_sum(x, affine(y, ZERO, -ONE), z, order)
        return excess(plus(x, affine(y, ZERO, -ONE)), z, order)

    return total(v * w * of_parts(x, y) for v, x in a.pieces() for w, y in b.pieces())


def prob_greater(a: Any, b: Any, by: Any = 0) -> Number:
    """P(A > B + by). A tie does not count.

    >>> prob_greater(Beta(11, 5), Beta(7, 9))
    Fraction(353687, 380190)
    """
    for law, point, name in ((a, b, "b"), (b, a, "a")):
        if isinstance(law, Finite) and not isinstance(point, Value) and not by:
            law.point(point, name)  # refuses a float that rounding has moved off a value
    a, b, margin = _arm(a, "a"), _arm(b, "b"), number(by, "by")
    if _are_tied([a, b]):
        return _best_rival_less(b, [a]).sf_at(margin)
    return HALF if _is_even(a, b, margin) else _beyond(a, b, margin, 0)


def _is_even(a: Univariate, b: Univariate, margin: Number) -> bool:
    """Whether A - B - margin has a density that is symmetric about zero."""
    if a.has_atoms and b.has_atoms:
        return False
    if (first := a.symmetry_centre()) is not None and (second := b.symmetry_centre()) is not None:
        return first == second + margin
    return not margin and a == b


def prob_best(arms: Any) -> Any:
    """The chance that each of some quantities is the largest. Ties are shared equally.

    Given arms by name, it answers by name.

    >>> prob_best({"old": Beta(7, 9), "new": Beta(11, 5)})["new"]
    Fraction(353687, 380190)
    """
    dists = _as_gammas(_arms(arms, "arms"))
    if _are_tied(dists):
        result = [_tied_share(dists, place) for place in range(len(dists))]
    else:
        result = _independent_shares(dists)
    return dict(zip(arms, result, strict=True)) if isinstance(arms, Mapping) else result


def _as_gammas(arms: list[Univariate]) -> list[Univariate]:
    """A Dirichlet's chances are independent gammas over their sum, and so come in their order."""
    joint = arms[0].origin and arms[0].origin.operands[0]
    if not isinstance(joint, Dirichlet) or len(set(map(id, arms))) < len(arms):
        return arms
    alphas = {id(law): alpha for law, alpha in zip(joint.values(), joint.alphas, strict=True)}
    are_marginals = all(id(arm) in alphas for arm in arms)
    return [Gamma(alphas[id(arm)], rate=1) for arm in arms] if are_marginals else arms


def _tied_share(arms: Sequence[Univariate], place: int) -> Number:
    def share(*values: Number) -> Number:
        return ONE / values.count(values[place]) if values[place] == max(values) else ZERO

    if all(isinstance(arm, Finite) for arm in arms):
        return arms[0].map(share, *arms[1:]).mean()  # type: ignore[no-any-return]
    lag = _best_rival_less(arms[place], [*arms[:place], *arms[place + 1 :]])
    if (tie := lag.pmf_at(ZERO)) and len(arms) > 2:
        raise Undecided("the ties among three or more dependent arms cannot be shared out")
    return lag.chance_below(ZERO) + tie / 2


def _independent_shares(dists: Sequence[Univariate]) -> list[Number]:
    # Equal arms have equal chances, so each kind is worked out once, at its first place.
    kinds = [dists.index(dist) for dist in dists]
    leader = _leader(dists, kinds)
    directly = _chance_to_be_best(dists)
    chances = {kind: directly(kind) for kind in set(kinds) - {leader}}
    rest = total(chances[kind] for kind in kinds if kind != leader)
    # The leader takes what is left, unless that might be a difference too small to prove.
    is_safe = isinstance(rest, Rational) or estimate(rest) < 0.999
    chances[leader] = (1 - rest) / kinds.count(leader) if is_safe else directly(leader)
    return [chances[kind] for kind in kinds]


def _leader(dists: Sequence[Univariate], kinds: Sequence[int]) -> int:
    """The arm that it saves most to leave out: one with a density, and likely to be the best."""

    def promise(kind: int) -> tuple[bool, float]:
        try:
            return dists[kind].has_density, estimate(dists[kind].mean())
        except (Undefined, Undecided):
            return False, 0

    return max(kinds, key=promise)


def _chance_to_be_best(
    dists: Sequence[Univariate], stand_ins: Sequence[Univariate] = ()
) -> Callable[[int], Number]:
    """By an arm's place, the chance that it or its stand-in beats all the other arms."""
    one_by_one = partial(_is_best, stand_ins or dists, dists)
    if bumps := races.bumps(dists):
        return chances_largest(bumps, one_by_one, races.bumps(stand_ins)).__getitem__
    return one_by_one


def _is_best(leaders: Sequence[Univariate], dists: Sequence[Univariate], place: int) -> Number:
    rivals = [*dists[:place], *dists[place + 1 :]]
    return total(weight * _beats_all(part, rivals) for weight, part in leaders[place].pieces())


def _beats_all(part: Univariate, rivals: Sequence[Univariate]) -> Number:
    if part.has_atoms:
        exact = geometric_sum(lambda k: part.pmf(k) * _share_at(rivals, number(k)), [part, *rivals])
        return over_atoms(part, partial(_share_at, rivals)) if exact is None else exact
    if len(rivals) == 1:
        return HALF if _is_even(part, rivals[0], ZERO) else _beyond(part, rivals[0], ZERO, 0)
    closed = races.beats_all(part, rivals)
    return above_all(part, rivals) if closed is None else closed


def _largest(arms: Sequence[Univariate]) -> Univariate:
    """Densities and atoms are each taken together first, which leaves the fewest pieces."""
    kinds = ([arm for arm in arms if arm.has_density == kind] for kind in (True, False))
    return combined(MAXIMUM, [combined(MAXIMUM, kind) for kind in kinds if kind])


def _share_at(rivals: Sequence[Univariate], value: Number) -> Number:
    """The mean share of first place that a value wins."""
    by_ties = [ONE]  # the chance that no rival is above it and so many equal it
    for rival in rivals:
        below, equal = rival.chance_below(value), rival.pmf_at(value)
        by_ties = [
            same * below + fewer * equal
            for same, fewer in zip([*by_ties, ZERO], [ZERO, *by_ties], strict=True)
        ]
    return total(chance / (ties + 1) for ties, chance in enumerate(by_ties))


def expected_loss(a: Any, b: Any) -> Number:
    """The mean of max(B - A, 0): what is lost by choosing A. For a list, B is its largest.

    >>> expected_loss(Beta(11, 5), Beta(7, 9))
    Fraction(503959, 94287120)
    """
    chosen, rivals = _arm(a, "a"), _arms(b, "b") if _is_many(b) else [_arm(b, "b")]
    if (gammas := _as_gammas(everyone := [chosen, *rivals])) is not everyone:
        # Their sum is independent of the chances, so the gammas' loss is its mean times theirs.
        return expected_loss(gammas[0], gammas[1:]) * chosen.mean() / gammas[0].mean()
    if _are_tied(everyone):
        return excess(_best_rival_less(chosen, rivals), ZERO, 1)
    own_mean, *_ = (dist.mean() for dist in everyone)  # refuses where there is none
    if len(rivals) == 1:
        return _beyond(rivals[0], chosen, ZERO, 1)
    if weighted := races.weighted(everyone):
        # The mean of the largest, less the chosen arm's, unless the two nearly cancel.
        share = _chance_to_be_best(everyone, weighted)
        loss = total(arm.mean() * share(place) for place, arm in enumerate(everyone)) - own_mean
        if isinstance(loss, Rational) or is_evidently_positive(loss - own_mean * HALF**40):
            return loss
    best = _largest(rivals)
    are_counts = all(_is_count(arm) for arm in everyone)
    if not are_counts or value_count(best) < INFINITY:
        return _beyond(best, chosen, ZERO, 1)
    term = partial(_straddles, chosen, best)
    exact = geometric_sum(term, everyone)
    return listed_series(term, partial(_excesses, rivals)) if exact is None else exact


def _is_count(arm: Univariate) -> bool:
    return not arm.has_density and takes_wholes(arm) and arm.support()[0] >= 0


def _straddles(chosen: Univariate, best: Univariate, k: int) -> Number:
    return chosen.cdf_at(number(k)) * best.sf_at(number(k))


def _excesses(rivals: Sequence[Univariate], k: int) -> Number:
    """A bound on the sum of `_straddles` from k on."""
    return total(excess(rival, number(k), 1) for rival in rivals)
