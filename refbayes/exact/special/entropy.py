"""One term of an entropy, -p log(p)."""

from __future__ import annotations

from dataclasses import replace

from flint import acb, arb

from refbayes.exact.calculus.ends.envelope import Envelope
from refbayes.exact.calculus.functions.centred import factors_of, is_divisor
from refbayes.exact.core import arithmetic, balls, powers
from refbayes.exact.core.balls import NAN, UNIT
from refbayes.exact.core.number import ZERO, Number, Real, has_free_variable
from refbayes.exact.core.primitive import Primitive

_FEW_DIVISORS = 4


class EntropyTerm(Primitive):
    template = "(lambda p: -p * mpmath.log(p) if p else p)({0})"

    def ball(self, p: arb) -> arb:
        if not p.is_finite() or p < 0:
            return NAN
        if p > 0:
            return -p * p.log()
        top = p.upper()
        if 0 < top < 0.25:  # it rises up to p = 1/e
            return balls.error(top * top.log())
        # Its peak is 1/e, and beyond p = 1 its size rises.
        return balls.error((top * top.log()).max(arb(0.375)) if top > 0 else top)

    def box(self, p: acb) -> acb:
        return -p * powers.LOG.box(p)

    def build(self, p: Number) -> Number:
        return entropy_term(p)

    def partial(self, node: Real, index: int) -> Number:
        return -1 - powers.log(node.args[0])

    def envelope(self, p: Envelope) -> Envelope:
        if (usual := -(p * p.log())).factor.is_finite():
            return usual
        # Where p <= 1, -p log(p) is at most 8 p**(7/8) / e.
        flat = p.flat()
        if not flat.range() < 1:
            return flat.constant(NAN)
        factor = UNIT * 3 * flat.factor.abs_upper() ** 0.875
        return replace(flat, factor=factor, order=flat.order * 0.875, logs=flat.logs * 0.875)


ENTROPY_TERM = EntropyTerm()


def entropy_term(p: Number) -> Number:
    """-p log(p), which keeps its bounds where p reaches zero."""
    if not has_free_variable(p):
        return -p * powers.log(p) if p else ZERO
    divisors = list(filter(is_divisor, factors := factors_of(p)))
    if len(divisors) <= _FEW_DIVISORS:
        return Real(ENTROPY_TERM, p)
    # Off the real line a long product soon winds round zero, though none of its factors does.
    rest = arithmetic.product(x for x in factors if not is_divisor(x))
    logarithm = arithmetic.total(n * powers.log(base) for base, n in map(powers.as_power, divisors))
    return arithmetic.product(divisors) * (entropy_term(rest) - rest * logarithm)
