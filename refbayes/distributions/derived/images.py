"""The law of a function of one variable."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from refbayes.distributions.derived.atoms import as_table, table_of, value_count
from refbayes.distributions.derived.closed_forms import named_image, named_line
from refbayes.distributions.derived.compound import mixed
from refbayes.distributions.derived.mixture import Mixture
from refbayes.distributions.derived.monotone import MappedCount, Monotone, mean_of_power
from refbayes.distributions.derived.transformed import LocationScale, MovedCount, Transformed
from refbayes.distributions.derived.truncated import Truncated
from refbayes.distributions.families.finite import Finite, PointMass
from refbayes.distributions.generic.counts import whole_below
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Branch,
    Number,
    as_powers,
    bottlenecks,
    bounds,
    brief,
    choice_margins,
    closed_form,
    depends_on,
    has_free_variable,
    inside,
    is_infinite,
    may_have_gaps,
    may_jump,
    monotone_branches,
    monotone_intervals,
    number,
    on_floats,
    outermost,
    replaced,
    sign_intervals,
    slope,
    traced,
    valid_by_construction,
    variable,
)

if TYPE_CHECKING:
    from numpy.random import Generator

Map = Callable[[Number], Number]

# A count with up to this many values is turned into a table.
_FEW_VALUES = 1_000


class Pieced(Mixture):
    """A function of variables that is held in pieces, but has its moments from its definition."""

    def __init__(
        self,
        components: Iterable[Any],
        weights: Iterable[Any],
        moment: Callable[[int], Number],
        name: str,
        draw: Callable[[Generator, int], Any] | None = None,
    ) -> None:
        super().__init__(components, weights)
        self._draw = draw
        self._moment, self._name = moment, name

    def __repr__(self) -> str:
        return self._name

    def raw_moment(self, order: int) -> Number:
        return self._moment(order)

    def draw(self, rng: Generator, count: int) -> Any:
        return (self._draw or super().draw)(rng, count)

    mean, var, expect = Univariate.mean, Univariate.var, Univariate.expect


def mapped(dist: Univariate, function: Map) -> Univariate:
    """The law of function(X). Free variables of an outer function may shift and scale it."""
    with valid_by_construction():  # a check on x would leave x free in an outer function
        formula = as_powers(function(x := variable()))

    def after(part: Number) -> Map:
        return valid_by_construction()(lambda y: replaced(formula, [(part, y)]))

    function = after(x)
    if not depends_on(formula, x):
        return PointMass(formula)
    if not (depends_on(scale := slope(formula, x), x) or may_jump(formula, x)):
        return affine(dist, function(ZERO), scale)
    if isinstance(dist, Finite) or value_count(dist) <= _FEW_VALUES:
        table = as_table(dist)
        return table_of((function(table.points[k]), table.masses[k]) for k in table.possible_places)
    has_outer = bool(traced(function)[1])
    parts = bottlenecks(formula, [x])
    if dist.has_density and may_have_gaps(function):
        # A kink is exact on the scale on which it is written, but may be a root on that of x.
        inner = [p for p in parts if not may_have_gaps(partial(at_value, p, x))][-1]
        if inner is not x:
            return mapped(mapped(dist, partial(at_value, inner, x)), after(inner))
    elif not has_outer and isinstance(dist, Transformed) and _composes(dist, function):
        return mapped(dist.dist, lambda x: function(dist.forward(x)))
    named = _named_step(dist, parts[1], x)
    if named is not None and (len(parts) == 2 or not isinstance(named, Transformed)):
        return mapped(named, after(parts[1]))
    is_line = not dist.has_atoms and not has_free_variable(
        slope(after(parts[-2])(y := variable()), y)
    )
    if len(parts) > 2 and (is_line or has_outer):
        return mapped(mapped(dist, partial(at_value, parts[-2], x)), after(parts[-2]))
    if has_outer:
        raise InvalidInput(
            f"a function of {brief(dist)} may depend on another unknown only by a shift or a factor"
        )
    return _by_branches(dist, closed_form(function))


def at_value(formula: Number, x: Number, value: Number) -> Number:
    return replaced(formula, [(x, value)])


def _composes(dist: Transformed, function: Map) -> bool:
    """Whether two maps are best made one. A turn, like a kink, is exact on its own scale."""
    if traced(dist.forward)[1]:
        return False
    with contextlib.suppress(InvalidInput, Undecided, Undefined):
        return dist.has_atoms or len(monotone_branches(function, *dist.support())) == 1
    return True


def typical_point(dist: Univariate) -> Number:
    """A plain point inside the support, at which few formulas are special."""
    return inside(*dist.support(), number("5/13"))


def affine(dist: Univariate, shift: Number, scale: Number) -> Univariate:
    """The law of shift + scale X. A scale with a free variable must keep one sign."""
    if same(scale, ZERO):
        return PointMass(shift)
    if same(shift, ZERO) and same(scale, ONE):
        return dist
    if isinstance(dist, LocationScale):
        return affine(dist.dist, shift + scale * dist.loc, scale * dist.scale)
    if dist.has_atoms:
        return _affine_with_atoms(dist, shift, scale)
    return named_line(dist, shift, scale) or LocationScale(dist, shift, scale)


def _affine_with_atoms(dist: Univariate, shift: Number, scale: Number) -> Univariate:
    if (leaves := dist.leaves())[0][1] is not dist:
        return mixed([(weight, affine(leaf, shift, scale)) for weight, leaf in leaves])  # type: ignore[no-any-return]
    if has_free_variable(shift) or has_free_variable(scale):
        raise InvalidInput(f"the values of {brief(dist)} cannot move with another unknown")
    if isinstance(dist, MappedCount):
        return mapped(dist.dist, lambda x: shift + scale * dist.forward(x))
    if isinstance(dist, Finite) or value_count(dist) <= _FEW_VALUES:
        table = as_table(dist)
        order = range(len(table.points))[:: 1 if scale > 0 else -1]
        points = table.points.take(order).map(lambda x: shift + scale * x)
        return Finite.from_columns(points, table.masses.take(order), table.total_mass)
    return MovedCount(dist, shift, scale)


def _named_step(dist: Univariate, step: Number, x: Number) -> Univariate | None:
    """The law of the innermost step of a formula, if a family has it."""
    name, operands = outermost(step)
    if not depends_on(scale := slope(step, x), x):
        return None if dist.has_atoms else affine(dist, replaced(step, [(x, ZERO)]), scale)
    is_plain = operands and operands[0] is x and not any(map(has_free_variable, operands[1:]))
    return named_image(dist, name, *operands[1:2]) if is_plain else None


def _by_branches(dist: Univariate, function: Map) -> Univariate:
    leaves = dist.leaves()
    if dist.has_atoms and leaves[0][1] is not dist:
        parts = [(weight, mapped(leaf, function)) for weight, leaf in leaves]
    else:
        lower, upper = dist.support()
        branches = monotone_branches(
            function,
            -INFINITY if has_free_variable(lower) else lower,
            INFINITY if has_free_variable(upper) else upper,
            partial(_has_mass, dist),
        )
        pieces = _counts_by_branch if dist.has_atoms else _density_by_branch
        parts = pieces(dist, function, branches)
    if not isinstance(whole := mixed(parts), Mixture) or len(parts) == 1 or not dist.has_density:
        return whole  # type: ignore[no-any-return]
    name = f"Mapped({brief(dist)}, <function>)"
    moment, draw = (partial(job, dist, function) for job in (mean_of_power, _draw))
    return Pieced(whole.components, whole.weights, moment, name, draw)


def _has_mass(dist: Univariate, start: Number, stop: Number) -> bool:
    """Strictly between two points. A support may have gaps, or be only a bound on the values."""
    if any(map(has_free_variable, dist.support())):
        raise Undecided("a function has a value only within a range that moves")
    if dist.support_within(start, stop) is None:
        return False
    chance = dist.chance_between(start, stop) - dist.pmf_at(start) - dist.pmf_at(stop)
    return has_free_variable(chance) or bool(chance)


def _draw(dist: Univariate, function: Map, rng: Any, count: int) -> Any:
    return on_floats(function)(dist.draw(rng, count).astype(float))


def _is_one_way(dist: Univariate, branches: list[Branch]) -> bool:
    ends = zip(dist.support(), branches[0][:2], strict=True)
    is_whole = all(has_free_variable(own) or same(own, end) for own, end in ends)
    return len(branches) == 1 and is_whole and bool(branches[0].sign)


def _density_by_branch(
    dist: Univariate, _: Map, branches: list[Branch]
) -> list[tuple[Number, Any]]:
    def image(part: Univariate, branch: Branch) -> Univariate:
        if not branch.sign:
            return PointMass(branch.function(typical_point(part)))
        is_straight = not has_free_variable(slope(branch.function(x := variable()), x))
        return mapped(part, branch.function) if is_straight else Monotone(part, branch)

    if _is_one_way(dist, branches):
        return [(ONE, image(dist, branches[0]))]
    held = [b for b in branches if dist.support_within(b.start, b.stop)]
    parts = [(Truncated(dist, b.start, b.stop), b) for b in held]
    return [(part.kept_mass, image(part, branch)) for part, branch in parts]


def _beside_jumps(dist: Univariate, function: Map) -> set[Number]:
    """Whole numbers among which are all those where a choice's margin is zero, if only there."""
    ends = {
        end
        for margin in choice_margins(function)
        for search in (sign_intervals, monotone_intervals)
        for interval in search(margin, *dist.support())
        for end in interval[:2]
        if not is_infinite(end)
    }
    return {
        k
        for low, high in map(bounds, ends)
        for k in map(number, range(math.ceil(low), math.floor(high) + 1))
    }


def _counts_by_branch(
    dist: Univariate, function: Map, branches: list[Branch]
) -> list[tuple[Number, Any]]:
    """The values at which branches meet, or the function may jump, are taken one by one."""
    if _is_one_way(dist, branches) and not choice_margins(function):
        if any(not is_infinite(end) and is_infinite(function(end)) for end in dist.support()):
            raise Undefined(f"the function is infinite at a possible value of {brief(dist)}")
        return [(ONE, MappedCount(dist, branches[0]))]
    if not dist.is_whole:
        raise Undecided(f"only a monotone function of {brief(dist)} has a proved law")
    ends = {end for branch in branches for end in branch[:2]}
    cuts = sorted(ends | set(dist.support()) | _beside_jumps(dist, function))
    points = [x for x in cuts if not is_infinite(x) and dist.pmf_at(x)]
    parts: list[tuple[Number, Any]] = [(dist.pmf_at(x), PointMass(function(x))) for x in points]
    for start, stop in pairwise(cuts):
        smooth = next((b.function for b in branches if b.start <= start < b.stop), function)
        start = start if is_infinite(start) else number(math.floor(start) + 1)
        if start <= (stop := whole_below(stop)) and dist.support_within(start, stop):
            part = Truncated(dist, start, stop)
            parts.append((part.kept_mass, mapped(part, smooth)))
    return parts
