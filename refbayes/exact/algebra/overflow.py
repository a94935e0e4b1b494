"""Logarithms written for floats, whose exponentials overflow long before the logarithms do."""

from __future__ import annotations

from refbayes.exact.calculus.functions.function import substituted
from refbayes.exact.core import arithmetic, piecewise, powers
from refbayes.exact.core.number import ONE, ZERO, Number, Real, has_free_variable


def without_overflow(x: Number) -> Number:
    """The same formula, with the largest exponent taken out of each logarithm."""
    done: dict[int, Real] = {}  # each entry holds its node, so that the id is not used again

    def instead(node: Real) -> Number | None:
        if node.op is not powers.LOG or id(node) in done or _is_plain_sum(node.args[0]):
            return None
        rest, exponent = _apart(node.args[0])
        if not has_free_variable(exponent):
            return None
        if isinstance(logarithm := powers.log(rest), Real):
            done[id(logarithm)] = logarithm
        return exponent + logarithm

    return substituted(x, {}, instead)


def _addends(x: Number) -> list[Number]:
    if not (isinstance(x, Real) and x.free):
        return [x] if arithmetic.known(x) != 0 else []
    shift, scale, term = arithmetic.parts(x)
    parts = term.args if term.op is arithmetic.SUM else [term]
    return [*_addends(shift), *(scale * part for part in parts)]


def _is_plain_sum(x: Number) -> bool:
    """Of exponentials and numbers, which the float program knows how to add."""
    varying = [y for y in _addends(x) if isinstance(y, Real) and y.free]
    return len(_addends(x)) > 1 and all(arithmetic.parts(y)[2].op is powers.EXP for y in varying)


def _apart(x: Number, depth: int = 6) -> tuple[Number, Number]:
    """r and a, for which x is r exp(a)."""
    if not (isinstance(x, Real) and x.free and depth):
        return x, ZERO
    if x.op is powers.EXP:
        return ONE, x.args[0]
    if x.op is powers.POWER and not has_free_variable(power := x.args[1]):
        rest, exponent = _apart(x.args[0], depth - 1)
        return (rest**power, exponent * power) if has_free_variable(exponent) else (x, ZERO)
    if x.op is arithmetic.PRODUCT:
        rests, exponents = zip(*(_apart(factor, depth - 1) for factor in x.args), strict=True)
        return arithmetic.product(rests), arithmetic.total(exponents)
    if x.op is piecewise.CHOICE:
        sides = zip(*(_apart(branch, depth - 1) for branch in x.args[1:]), strict=True)
        rest, exponent = (a if a is b else piecewise.where(x.args[0], a, b) for a, b in sides)
        return rest, exponent
    shift, scale, term = arithmetic.parts(x)
    if term is not x and not shift:
        rest, exponent = _apart(term, depth)
        return scale * rest, exponent
    if x.op not in arithmetic.RING:
        return x, ZERO
    pairs = [_apart(part, depth - 1) for part in _addends(x)]
    if not any(has_free_variable(exponent) for _, exponent in pairs):
        return x, ZERO
    top = piecewise.maximum([exponent for _, exponent in pairs])
    return arithmetic.total(rest * powers.exp(exponent - top) for rest, exponent in pairs), top
