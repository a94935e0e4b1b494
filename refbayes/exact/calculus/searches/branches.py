"""A function cut into monotone branches, each with its inverse."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

from refbayes.errors import Undefined
from refbayes.exact.calculus.functions.function import Function, closed_form
from refbayes.exact.calculus.functions.polynomials import polynomial_coefficients
from refbayes.exact.calculus.functions.structure import (
    as_powers,
    bottlenecks,
    outermost,
    replaced,
    slope,
)
from refbayes.exact.calculus.searches.nonnegative import inside
from refbayes.exact.calculus.searches.roots import solve
from refbayes.exact.calculus.searches.sign_intervals import (
    SignInterval,
    choice_margins,
    monotone_intervals,
    sign_intervals,
)
from refbayes.exact.core import deciding, graph
from refbayes.exact.core.formatting import brief
from refbayes.exact.core.identities import is_zero, simplified
from refbayes.exact.core.number import HALF, Number, has_free_variable, is_whole
from refbayes.exact.core.powers import exp, log, sqrt


class Branch(NamedTuple):
    """Where `sign` is zero the function is constant, and has no inverse."""

    start: Number
    stop: Number
    sign: int
    function: Function
    inverse: Function | None


def monotone_branches(
    function: Callable[[Number], Any],
    lower: Number,
    upper: Number,
    matters: Callable[[Number, Number], bool] = lambda start, stop: True,
) -> list[Branch]:
    """A range, cut at the function's poles, kinks and turns.

    An interval on which it has no value is refused if that `matters`, and otherwise left out.

    >>> from refbayes.exact import number
    >>> [b.inverse(number(4)) for b in monotone_branches(lambda x: x**2, number(-3), number(3))]
    [Fraction(-2, 1), Fraction(2, 1)]
    """
    closed = closed_form(function)
    return [
        Branch(s.start, s.stop, s.sign, closed_form(s.function), _inverse(s) if s.sign else None)
        for ends in _between_poles(closed, lower, upper, matters)
        for s in monotone_intervals(closed, *ends)
    ]


def _between_poles(
    function: Function, lower: Number, upper: Number, matters: Callable[[Number, Number], bool]
) -> list[tuple[Number, Number]]:
    """Ranges in which nothing changes sign under a logarithm, a root or a power to be undone."""
    ranges, x = [(lower, upper)], graph.variable(function.parameters[0])
    undone = {id(node) for node in bottlenecks(function.body, [x])}
    for node in function.nodes:
        name, operands = outermost(node)
        if name not in ("power", "log") or not has_free_variable(operands[0]):
            continue
        power = operands[-1]
        if is_whole(power) and power > 0 and id(node) not in undone:
            continue
        base = Function(function.parameters, operands[0])
        intervals = [s for ends in ranges for s in sign_intervals(base, *ends)]
        has_pole = name == "log" or (not has_free_variable(power) and power < 0)
        ranges = []
        for s in intervals:
            is_lost = (s.sign < 0 and not is_whole(power)) or (s.sign == 0 and has_pole)
            if not is_lost or choice_margins(function):
                ranges.append((s.start, s.stop))
            elif matters(s.start, s.stop):
                raise Undefined(
                    f"the function has no real value between {brief(s.start)} and {brief(s.stop)}"
                )
    return ranges


def _inverse(interval: SignInterval) -> Function:
    """Each step of the formula is undone in turn. If one cannot be, the inverse is a root."""
    x, y, point = graph.variable(), graph.variable(), inside(*interval[:2], HALF)
    formula = interval.function(x)
    result: Number | None = y
    steps = list(pairwise(bottlenecks(formula, [x])))
    if len(steps) > 1 and _ratio_of_lines(formula, x, point, y) is not None:
        steps = [(x, formula)]
    for inner, outer in reversed(steps):
        if result is not None:
            t = graph.variable()
            result = _undone(
                replaced(outer, [(inner, t)]), t, replaced(inner, [(x, point)]), result
            )
    if result is None:
        guess = deciding.rough(point)
        result = solve(
            interval.function, y, *interval[:2], guess=guess, decreasing=interval.sign < 0
        )
    return closed_form(lambda value: replaced(result, [(y, value)]))


def _undone(step: Number, t: Number, near: Number, y: Number) -> Number | None:
    """The t at which a step is y, on the branch that holds `near`."""
    name, operands = outermost(step)
    if name in ("exp", "log") and operands[0] is t:
        return log(y) if name == "exp" else exp(y)
    if name == "power" and operands[0] is t and not has_free_variable(power := operands[1]):
        side = deciding.sign(near)
        return side * (y * deciding.sign(near**power)) ** (1 / power)
    if name == "power" and operands[1] is t and not has_free_variable(operands[0]):
        return log(y) / log(operands[0])
    match polynomial_coefficients(lambda u: replaced(step, [(t, u)])):
        case [c, b]:
            return (y - c) / b
        case [c, b, a] if a:
            centre = -b / (2 * a)
            return centre + deciding.sign(near - centre) * sqrt(centre**2 + (y - c) / a)
    ratio = _ratio_of_lines(step, t, near, y)
    return _ratio_of_lines(as_powers(exp(step)), t, near, exp(y)) if ratio is None else ratio


def _ratio_of_lines(step: Number, t: Number, near: Number, y: Number) -> Number | None:
    """For level + size / (t - pole), whose constants follow from two derivatives at one point."""
    first = slope(step, t)
    value, rise, bend = (
        simplified(replaced(f, [(t, near)])) for f in (step, first, slope(first, t))
    )
    if not deciding.is_evidently_positive(abs(bend)):
        return None
    pole = simplified(near + 2 * rise / bend)
    level, size = simplified(value + rise * (near - pole)), simplified(-rise * (near - pole) ** 2)
    if not is_zero((step - level) * (t - pole) - size):
        return None
    return (pole * y + size - pole * level) / (y - level)
