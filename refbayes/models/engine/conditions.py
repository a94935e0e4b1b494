"""A condition is proved, or narrows a range, or is met by a change of variable."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Collection, Iterator
from itertools import filterfalse, islice, product

from refbayes.errors import InvalidInput, RefbayesError, TooLarge, Undecided
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Number,
    closed_form,
    is_evidently_positive,
    is_infinite,
    maximum,
    minimum,
    number,
    require_nonnegative,
)
from refbayes.exact.algebra import (
    Algebra,
    Atom,
    Poly,
    has_choice,
    is_nested,
    is_proved_nonnegative,
    is_seldom_zero,
    kinks,
    larger_of,
    substituted,
)
from refbayes.models.engine.density import Density, Factor, Impossible, Range, named
from refbayes.models.engine.narrowing import narrow, sign_stretches
from refbayes.models.engine.statements import Condition
from refbayes.models.engine.ties import best_tie, untie

_DEEPEST, _DEEPEST_IN_ONE = 4, 6


def impose(density: Density, conditions: list[Condition], flat: Collection[Atom]) -> list[Number]:
    """Returns the logarithms of the Jacobians. Unknowns that are `flat` take any range quietly."""
    algebra, jacobians = density.algebra, []
    unique = {(id(c.margin), c.relation, c.fault is None): c for c in conditions[::-1]}
    stated = [condition for condition in reversed(unique.values()) if condition.fault is None]
    faults = [condition for condition in reversed(unique.values()) if condition.fault is not None]
    _prove_priors(density, faults, stated, flat)
    left, doubts = _unsettled(density, stated), []
    required = {_key(density, condition) for condition in left}
    for condition in faults:
        if is_met(density, condition) or _key(density, condition) in required:
            continue
        margin = algebra.read(condition.margin)
        required.add(_key(density, condition))
        if _is_for_flat(density, condition, flat):
            left.append(Condition(condition.margin, condition.relation))
        elif density.finite(margin.scope):
            left.append(condition)
        elif condition.relation == "whole" or not margin.scope:
            raise condition.fault or Impossible()
        else:
            doubts.append(condition)
    used: list[Poly] = []
    while (left := _unsettled(density, left)) and (tie := best_tie(density, left, used)):
        used.append(tie.bound)
        jacobians.append(untie(density, left, tie))
    # A part of a condition may hold no finite unknown, so that no table would find its fault.
    loose = {id(c) for c in left if c.fault and not density.finite(algebra.scope(c.margin))}
    doubts += [condition for condition in left if id(condition) in loose]
    left = [condition for condition in left if id(condition) not in loose]
    left += _left_to_prove(density, doubts, left)
    density.factors += [Factor(algebra.scope(condition.margin), condition) for condition in left]
    return jacobians


def is_met(density: Density, condition: Condition) -> bool:
    """Whether it is proved, but for a set of no mass."""
    algebra = density.algebra
    margin = algebra.read(condition.margin)
    if not (scope := margin.scope):
        return condition.holds(algebra.formula(margin))
    if condition.relation == "whole":
        return algebra.writer.is_whole(margin)
    if simplex := density.algebra.simplexes.get(min(scope)):
        excess = Poly.sum(Poly.of(((p, 1),)) for p in simplex) - 1
        if margin in (excess, -excess):
            return condition.relation != ">"
    if condition.relation == "==":
        return False
    if condition.relation == ">" and not is_seldom_zero(density.algebra, margin):
        return False
    return is_never_below_zero(algebra, margin)


def is_never_below_zero(algebra: Algebra, poly: Poly) -> bool:
    """The corners prove such a chance as g + (1 - g) expit(x), and writing completes squares."""
    if algebra.is_nonnegative(poly):
        return True
    terms = algebra.expanded(poly, most=1, effort=32)
    if algebra.ranges.least_at_corners(terms) >= 0 or is_proved_nonnegative(algebra, poly):
        return True
    has_square = any(power == 2 for monomial in terms.terms for _, power in monomial)
    return has_square and algebra.is_nonnegative(algebra.read(algebra.formula(terms)))


def _is_for_flat(density: Density, condition: Condition, flat: Collection[Atom]) -> bool:
    """Whether flat unknowns can meet it, whatever the others are. It then cuts only those."""
    algebra, margin = density.algebra, density.algebra.read(condition.margin)
    if not (own := sorted(margin.scope.intersection(flat))) or margin.scope == {*own}:
        return bool(own)
    expanded = algebra.expanded(margin, most=1)
    for x in own:
        terms, (lower, upper) = expanded.in_terms_of({x}), density.ranges[x].ends
        if terms.keys() <= {(), ((x, 1),)} and (slope := terms.get(((x, 1),))):
            may_fall = is_infinite(lower) or algebra.is_nonnegative(slope)
            if may_fall and (is_infinite(upper) or algebra.is_nonnegative(-slope)):
                return True
    extents = map(density.ranges.__getitem__, own)
    trials = [[*filterfalse(is_infinite, extent.ends), *_probes(extent)] for extent in extents]
    for point in islice(product(*trials), 16):
        values = {x.content: algebra.read(value) for x, value in zip(own, point, strict=True)}
        with contextlib.suppress(RefbayesError):
            if (rest := algebra.read(condition.margin, values)) and algebra.is_nonnegative(rest):
                return True
    return False


def _prove_priors(
    density: Density, faults: list[Condition], stated: list[Condition], flat: Collection[Atom]
) -> None:
    """An invalid prior's support may be empty, and would hide the fault by cutting its parents."""
    own = [c for c in faults if c.is_of_prior and c.relation != "whole" and not is_met(density, c)]
    if own:
        others = _unsettled(density, [c for c in stated if not c.is_of_prior])
        required = {_key(density, c) for c in stated if not c.is_of_prior}
        own = [c for c in own if _key(density, c) not in required]
        own = [c for c in own if not _is_for_flat(density, c, flat)]
        for condition in _left_to_prove(density, own, others):
            raise not_proved(density.algebra.read(condition.margin))


def _key(density: Density, condition: Condition) -> tuple[Poly, bool]:
    return density.algebra.read(condition.margin), condition.relation == "whole"


def not_proved(margin: Poly) -> Undecided:
    return Undecided(
        f"a parameter that depends on {named(margin.scope)} is not proved to be in range: "
        "`require` that it is"
    )


def _left_to_prove(
    density: Density, doubts: list[Condition], others: list[Condition]
) -> list[Condition]:
    """Parameters' ranges that must not cut the prior. The integral proves those that remain."""
    algebra, unproved = density.algebra, []
    tied = frozenset().union(*(algebra.scope(other.margin) for other in others))
    for condition in doubts:
        _refuse_recursion(density, condition)
    for condition in (c for c in doubts if not is_met(density, c)):
        margin = algebra.read(condition.margin)
        signs = [stretch.sign for stretch in sign_stretches(density, margin)]
        is_strict = condition.relation == ">"  # as for a divisor, which no integral checks
        is_negative = (
            -1 in signs
            or (is_strict and 0 in signs)
            or is_negative_somewhere(density, margin, between=True)
        )
        if condition.fault and is_negative and margin.scope.isdisjoint(tied):
            raise condition.fault
        if is_negative or not signs:
            scope = margin.scope
            if (
                is_strict
                or len(scope) < 2
                or not all(density.ranges[x].is_continuous for x in scope)
            ):
                raise not_proved(margin)
            unproved.append(condition)
    return unproved


def is_negative_somewhere(density: Density, poly: Poly, between: bool = False) -> bool:
    """Whether one of a few points inside the ranges shows that it is."""
    algebra, scope = density.algebra, sorted(poly.scope)
    if any(x in density.algebra.simplexes or x not in density.ranges for x in scope):
        return False
    if algebra.ranges.of(poly)[0] >= 0:
        return False
    formula, probes = algebra.formula(poly), [_probes(density.ranges[x]) for x in scope]
    corners = islice(product(*(own[:2] for own in probes)), 16)
    for point in (*corners, *islice(product(*probes), 27 * (between and 1 < len(scope) < 4))):
        values = {x.content: algebra.read(value) for x, value in zip(scope, point, strict=True)}
        with contextlib.suppress(RefbayesError):
            if is_evidently_positive(-algebra.formula(algebra.read(formula, values))):
                return True
    return False


def require_proof(density: Density, condition: Condition, what: str) -> None:
    """By a search for sign changes, which needs a margin in one continuous unknown."""
    if not (margin := density.algebra.read(condition.margin)).scope:
        raise condition.fault or Impossible()
    x, *others = margin.scope
    if others or condition.relation != ">=" or not density.ranges[x].is_continuous:
        raise Undecided(f"{what} is not proved to be in range")
    function = closed_form(lambda t: substituted(density.algebra.formula(margin), {x.content: t}))
    require_nonnegative(function, *density.ranges[x].ends, what)


def _probes(extent: Range) -> list[Number]:
    """One near each end, and then one between if it is continuous."""
    lower, upper, far = extent.lower, extent.upper, number(2**20)
    near = HALF**20 if extent.is_continuous else ZERO
    width = ONE if is_infinite(lower) or is_infinite(upper) else upper - lower
    low = minimum(upper, 0) - far if is_infinite(lower) else lower + width * near
    high = maximum(lower, 0) + far if is_infinite(upper) else upper - width * near
    return [low, high, (low + high) / 2][: 2 + extent.is_continuous]


def _unsettled(density: Density, conditions: list[Condition]) -> list[Condition]:
    """Those that no range can say. The simplest go first, since they may prove the others."""
    algebra, count = density.algebra, math.inf

    def cost(condition: Condition) -> tuple[int, bool]:
        """One that is too deep is refused before any time goes on those nearly as deep."""
        margin = algebra.read(condition.margin)
        is_dear = is_nested(margin, 1) and not is_nested(margin, _DEEPEST_IN_ONE)
        return len(algebra.scope(condition.margin)), is_dear

    conditions = sorted(conditions, key=cost)
    while len(conditions) < count:
        count, left = len(conditions), []
        for condition in (part for whole in conditions for part in parts_of(density, whole)):
            _refuse_recursion(density, condition)
            if is_met(density, condition):
                continue
            margin = algebra.read(condition.margin)
            if not margin.scope:
                raise condition.fault or Impossible()
            if condition.fault is not None or not narrow(density, margin, condition.relation):
                left.append(condition)
        conditions = left
    for condition in conditions:
        _refuse_thin(density, condition)
    return conditions


def _refuse_thin(density: Density, condition: Condition) -> None:
    """An equation that has no chance rules out one case of several, or else is a mistake."""
    margin = density.algebra.read(condition.margin)
    if ">" in condition.relation or not density.algebra.discrete.isdisjoint(margin.scope):
        return
    is_equation = condition.relation == "=="
    if is_equation and not is_seldom_zero(density.algebra, margin):
        return
    if is_equation and (density.fixed or has_choice(condition.margin) or kinks(condition.margin)):
        raise Impossible
    raise InvalidInput(
        f"{named(margin.scope)} must equal one value or be whole, which has no chance under a "
        "density: use a discrete prior, or observe the value with some noise"
    )


def _refuse_recursion(density: Density, condition: Condition) -> None:
    """Its sign would take minutes to seek, and no integral could follow its edge."""
    algebra, margin = density.algebra, density.algebra.read(condition.margin)
    scope = [x for x in margin.scope if density.ranges[x].is_continuous]
    most = _DEEPEST if scope[1:] else _DEEPEST_IN_ONE
    if scope and is_nested(margin, most) and not algebra.is_nonnegative(margin):
        raise TooLarge(
            f"a condition on {named(scope)} is nested too deeply to be proved, as when a large "
            "covariance matrix depends on unknowns: fix some at known values, or use fewer rows"
        )


def parts_of(density: Density, condition: Condition) -> Iterator[Condition]:
    """A bound on a maximum, such as on an absolute value, is a bound on each of its arguments."""
    algebra = density.algebra
    margin = algebra.read(condition.margin)
    for monomial, c in margin.terms.items() if ">" in condition.relation else ():
        if (
            c < 0
            and len(monomial) == 1
            and monomial[0][1] == 1
            and larger_of(monomial[0][0].content)
        ):
            for argument in monomial[0][0].args:
                part = margin + (argument - Poly.of(monomial)) * c
                yield from parts_of(density, condition._replace(margin=algebra.formula(part)))
            return
    yield condition
