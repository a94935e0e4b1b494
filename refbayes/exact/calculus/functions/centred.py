"""Enclosures over wide ranges that do not blow up with the size of the data.

Ball arithmetic bounds x**a and (1 - x)**b apart, and so overstates their product by about
exp(a * width). Written as f(m) * exp((log f)'(x) * (x - m)), for a centre m, the two slopes cancel.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import cast

from refbayes.errors import Undecided
from refbayes.exact.calculus.functions.function import Function, slope_of
from refbayes.exact.core import arithmetic, deciding, graph, powers
from refbayes.exact.core.number import ZERO, Number, Rational, Real, has_free_variable, rational
from refbayes.exact.core.primitive import Variable
from refbayes.exact.special.gamma import BetaFunction, Gamma

_STEEP = 8
_MAX_DEPTH = 3  # slopes have centred forms too, and so have theirs


def factors_of(x: Number) -> list[Number]:
    """The factors of a product, however it is nested."""
    result, stack = [], [x]
    while stack:
        factor = stack.pop()
        if isinstance(factor, Real) and factor.free and factor.op is arithmetic.PRODUCT:
            stack += factor.args
        elif isinstance(factor, Real) and factor.op is arithmetic.AFFINE and not factor.args[0]:
            stack += factor.args[1:]
        else:
            result.append(factor)
    return result


def is_divisor(x: Number) -> bool:
    base, exponent = powers.as_power(x)
    is_inverse = has_free_variable(x) and deciding.is_evidently_positive(-exponent)
    return is_inverse and powers.is_never_negative(base)


def up_to_a_constant(x: Number) -> Number:
    """x without the positive constant in front of it."""
    factors = factors_of(x)
    signs = [rational(deciding.sign(factor)) for factor in factors if not has_free_variable(factor)]
    return arithmetic.product([*signs, *filter(has_free_variable, factors)])


def _is_gamma(x: Number) -> bool:
    """Whether x is Γ or B, or a power of one."""
    base = x.args[0] if isinstance(x, Real) and x.op is powers.POWER else x
    return isinstance(base, Real) and isinstance(base.op, Gamma | BetaFunction)


class _Centring:
    def __init__(self, variable: Variable) -> None:
        self.variable, self.centre = variable, Variable()
        self.middle = graph.variable(self.centre)
        self.offset = graph.variable(variable) - self.middle
        self._slopes, self._at_centre = graph.Memo(), graph.Memo()
        self._rewritten = [graph.Memo() for _ in range(_MAX_DEPTH)]

    def slope(self, x: Number) -> Number:
        return slope_of(x, self.variable, self._slopes)

    def at_centre(self, x: Number) -> Number:
        def step(node: Real, args: list[Number]) -> Number:
            return Real(node.op, *args) if args else self.middle

        return graph.fold(x, step, graph.itself, self.varies, self._at_centre)

    def varies(self, x: Number) -> bool:
        return isinstance(x, Real) and self.variable in x.free

    def is_steep(self, x: Number) -> bool:
        if not (isinstance(x, Real) and self.varies(x)):
            return False
        if x.op is powers.POWER:
            exponent = x.args[1]
            return not isinstance(exponent, Rational) or abs(exponent) > _STEEP or _is_gamma(x)
        return x.op is powers.EXP or _is_gamma(x)

    def log_slope(self, x: Real) -> Number:
        if x.op is powers.EXP:
            return self.slope(x.args[0])
        if isinstance(x.op, Gamma | BetaFunction):
            return arithmetic.total(
                x.op.log_partial(x, index) * self.slope(arg) for index, arg in enumerate(x.args)
            )
        base, exponent = x.args
        if _is_gamma(base):
            slope = self.log_slope(cast("Real", base))
        else:
            slope = self.slope(base) / base if self.varies(base) else ZERO
        if self.varies(exponent):
            return exponent * slope + self.slope(exponent) * powers.log(base)
        return exponent * slope

    def slope_for_a_box(self, x: Real) -> Number | None:
        """The derivative of a term that has no box of its own, if it has one."""
        try:
            return self.slope(x) if x.op.box is None and x.args else None
        except Undecided:
            return None

    def split(self, x: Real) -> tuple[list[Real], Sequence[Number]]:
        """Its steep factors and its others, if it is worth centring; or none, and its arguments."""
        factors = factors_of(x) if x.op is arithmetic.PRODUCT else []
        steep = [factor for factor in factors if isinstance(factor, Real) and self.is_steep(factor)]
        if len(steep) > 1 or any(map(_is_gamma, steep)):
            return steep, [factor for factor in factors if not self.is_steep(factor)]
        return [], x.args

    def rewritten(self, x: Number, depth: int = 0) -> Number:
        if depth == _MAX_DEPTH:
            return x
        known = self._rewritten[depth]

        def of(y: Number) -> Number:
            return known[id(y)][1] if id(y) in known else y

        # What lies only inside a steep factor enters through the slope, and is not rewritten here.
        needed, parts = {id(x)}, []
        for node in reversed(graph.walk([x], lambda y: self.varies(y) and id(y) not in known)):
            if id(node) in needed:
                parts.append((node, *self.split(node)))
                needed.update(map(id, parts[-1][2]))
        for node, steep, rest in reversed(parts):
            known[id(node)] = node, self._centred(node, steep, list(map(of, rest)), depth + 1)
        return of(x)

    def _centred(self, x: Real, steep: list[Real], rest: list[Number], depth: int) -> Number:
        if steep:
            rate = self.rewritten(arithmetic.total(map(self.log_slope, steep)), depth)
            growth = Real(powers.EXP, rate * self.offset)
            return arithmetic.product([*map(self.at_centre, steep), growth, *rest])
        if (slope := self.slope_for_a_box(x)) is not None:
            return self.at_centre(x) + self.rewritten(slope, depth) * self.offset
        return x if all(map(operator.is_, rest, x.args)) else Real(x.op, *rest)


def centred(function: Function) -> Function | None:
    """g(x, m, ...) whose enclosure on a range of x around m encloses the function there.

    Where that enclosure is finite on a box, the function is analytic on it. None means that the
    function is best enclosed as it stands.
    """
    variable, *given = function.parameters
    centring = _Centring(variable)
    try:
        body = centring.rewritten(function.body)
    except Undecided:
        return None
    if body is function.body or not has_free_variable(body):
        return None
    return Function((variable, centring.centre, *given), body)
