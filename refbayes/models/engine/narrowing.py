"""A condition on one unknown narrows its range."""

from __future__ import annotations

import math
from itertools import groupby
from typing import Any

from refbayes.errors import RefbayesError
from refbayes.exact import (
    ONE,
    Number,
    Rational,
    closed_form,
    exp,
    log,
    maximum,
    minimum,
    number,
    sign_intervals,
)
from refbayes.exact.algebra import (
    NOUGHT,
    Atom,
    Kind,
    Poly,
    is_seldom_zero,
    substituted,
)
from refbayes.models.engine.density import Density, Impossible, Range


def solved(density: Density, margin: Poly) -> tuple[Atom, Number, bool] | None:
    """x, t and whether x >= t or else x <= t, if that is all that margin >= 0 says."""
    if len(margin.scope) != 1:
        return None
    algebra = density.algebra
    terms = algebra.expanded(margin, most=1).collected(lambda atom: atom.scope)
    offset = algebra.formula(terms.pop((), NOUGHT))
    if len(terms) != 1 or len(next(iter(terms))) != 1:
        return None
    (x,), ((((atom, power),), slope),) = margin.scope, terms.items()
    level, rises = -offset / algebra.formula(slope), algebra.formula(slope) > 0
    if atom is x and power == 1:
        return x, level, rises
    if atom is not x and atom.args != (Poly.of(((x, 1),)),):
        return None
    if atom.kind is Kind.LOG and power == 1:
        return x, exp(level), rises
    if level > 0 and (atom.kind is Kind.EXP or (atom is x and density.ranges[x].lower >= 0)):
        bound = level ** (ONE / power) if atom is x else log(level) / power
        return x, bound, rises == (power > 0)
    return None


def narrowed(extent: Range, bound: Number, is_lower: bool, is_strict: bool) -> Range:
    if extent.is_whole:
        inwards = 1 if is_lower else -1
        bound = number(
            inwards * (math.floor(inwards * bound) + 1 if is_strict else math.ceil(inwards * bound))
        )
    if is_lower:
        extent = extent._replace(lower=maximum(extent.lower, bound))
    else:
        extent = extent._replace(upper=minimum(extent.upper, bound))
    if extent.lower > extent.upper if extent.is_whole else extent.lower >= extent.upper:
        raise Impossible
    return extent


def narrow(density: Density, margin: Poly, relation: str) -> bool:
    if relation == "whole":
        return False
    if (found := solved(density, margin)) is None and is_seldom_zero(density.algebra, margin):
        found = solved(density, density.algebra.factors(margin)[2])
    if found is None and margin.scope and density.algebra.writer.is_whole(margin):
        _bound_counts(density, margin, relation)
    if found is None:
        return relation != "==" and _narrow_by_search(density, margin, relation == ">")
    if found[0] in density.algebra.simplexes:
        return False
    x, bound, is_lower = found
    extent = density.ranges[x]
    is_plain = extent.is_whole and type(bound) is Rational
    if extent.listed is not None or not (is_plain or (extent.is_continuous and relation != "==")):
        return False
    for side in (True, False) if relation == "==" else (is_lower,):
        extent = narrowed(extent, bound, side, relation == ">")
    density.confine(x, extent)
    return True


def _bound_counts(density: Density, margin: Poly, relation: str) -> None:
    """A count has a largest value if it is part of a sum that has one."""
    for side in (margin, -margin) if relation == "==" else (margin,):
        for x in sorted(side.scope):
            if (c := side.terms.get(power := ((x, 1),), 0)) < 0 and not density.ranges[x].is_finite:
                room = density.algebra.ranges.of(side - Poly({power: c}))[1]
                if room < math.inf:
                    density.confine(
                        x, narrowed(density.ranges[x], number(room) / -int(c), False, False)
                    )


def sign_stretches(density: Density, margin: Poly) -> list[Any]:
    """The intervals of each sign, if it holds one continuous unknown and they can be found."""
    x, *others = margin.scope
    if others or x in density.algebra.simplexes or not (extent := density.ranges[x]).is_continuous:
        return []
    function = closed_form(lambda t: substituted(density.algebra.formula(margin), {x.content: t}))
    try:
        return sign_intervals(function, *extent.ends)
    except RefbayesError:
        return []


def _narrow_by_search(density: Density, margin: Poly, is_strict: bool) -> bool:
    """For a margin in one unknown that is met on just one interval."""
    stretches = sign_stretches(density, margin)
    runs = [
        list(run) for is_met, run in groupby(stretches, lambda s: s.sign >= is_strict) if is_met
    ]
    if stretches and not runs:
        raise Impossible
    if len(runs) != 1:
        return False
    density.confine(min(margin.scope), Range(runs[0][0].start, runs[0][-1].stop))
    return True
