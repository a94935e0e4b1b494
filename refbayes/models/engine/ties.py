"""A condition that bounds one unknown by others is met by a change of variable."""

from __future__ import annotations

from typing import NamedTuple

from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Number,
    has_free_variable,
    is_infinite,
    log,
    maximum,
    minimum,
)
from refbayes.exact.algebra import (
    NOUGHT,
    UNIT,
    Atom,
    Poly,
    Unknown,
    is_proved_nonnegative,
    is_smooth,
)
from refbayes.models.engine.density import Density, Impossible, Range
from refbayes.models.engine.statements import Condition


class Tie(NamedTuple):
    """A condition that bounds an unknown by others. The least tie is the best to remove."""

    may_cross: bool  # whether the bound may pass the unknown's own end on that side
    may_close: bool  # or its other end
    is_wanted: bool
    is_curved: bool
    uses: int
    age: int
    place: int  # of the condition
    x: Atom
    is_lower: bool
    bound: Poly


def best_tie(density: Density, conditions: list[Condition], used: list[Poly]) -> Tie | None:
    """An unknown that other conditions hold, or the bounds `used` so far, is best left alone."""
    algebra, ties = density.algebra, list[Tie]()
    margins = [algebra.expanded(algebra.read(c.margin), most=1) for c in conditions]
    for place, (margin, condition) in enumerate(zip(margins, conditions, strict=True)):
        extents = [density.ranges[x] for x in margin.scope]
        is_count = algebra.writer.is_whole(margin) and condition[1:3] == (">=", None)
        is_bound = ">" in condition.relation and all(extent.is_continuous for extent in extents)
        if not (is_count or is_bound) or not extents[1:]:
            continue
        for x in margin.scope - density.algebra.simplexes.keys():
            terms, ends = margin.in_terms_of({x}), density.ranges[x].ends
            slope = terms.get(((x, 1),), NOUGHT)
            is_lower = algebra.is_nonnegative(slope)
            is_line = terms.keys() <= {(), ((x, 1),)} and slope and is_smooth(slope)
            if is_line and (is_lower or algebra.is_nonnegative(-slope)):
                bound = algebra.product([-terms.get((), NOUGHT), algebra.power(slope, -1)])
                passes = [
                    not is_infinite(end)
                    and not is_proved_nonnegative(algebra, (bound - algebra.read(end)) * way)
                    for end, way in zip(ends, (1, -1), strict=True)
                ]
                crosses, closes = passes if is_lower else passes[::-1]
                uses = sum(x in other.scope for other in (*margins, *used))
                cost = crosses, closes, x in density.wanted, bool(slope.scope), uses, -x
                if not is_count or (slope == UNIT and is_infinite(ends[1]) and not crosses):
                    ties.append(Tie(*cost, place, x, is_lower, bound))
        if ties and not min(ties).may_cross:
            break
    return min(ties, default=None)


def untie(density: Density, conditions: list[Condition], tie: Tie) -> Number:
    """Replace x by its distance from the bound, or by its share of the way to its other end."""
    algebra, extent, way = density.algebra, density.ranges[tie.x], 1 if tie.is_lower else -1
    own, far = extent.ends[not tie.is_lower], extent.ends[tie.is_lower]
    start = algebra.formula(tie.bound)
    start = (maximum if tie.is_lower else minimum)(own, start) if tie.may_cross else start
    width = ONE if is_infinite(far) else way * (far - start)
    if not has_free_variable(width) and width <= 0:
        raise Impossible
    conditions[tie.place] = Condition(width)
    new = Unknown(tie.x.content.name)
    share = Range(ZERO, INFINITY if is_infinite(far) else ONE, extent.is_whole)
    density.remaining.add(density.declare(new, share))
    density.remaining.remove(tie.x)
    algebra.define(tie.x.content, algebra.read(start + way * width * new.value))
    return log(width)
