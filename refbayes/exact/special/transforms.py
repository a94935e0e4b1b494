"""Two integrals that normalise densities, each a confluent hypergeometric function.

Both are monotone in their point, so a range of points is enclosed from its two ends.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from flint import acb, arb, ctx

from refbayes.exact.core import balls, deciding, inputs
from refbayes.exact.core.balls import BOX_NAN, NAN, UNIT, error, precision
from refbayes.exact.core.number import HALF, Number, Rational, Real
from refbayes.exact.core.powers import PI
from refbayes.exact.core.primitive import Primitive
from refbayes.exact.special.gamma import gamma

if TYPE_CHECKING:
    from refbayes.exact.calculus.ends.envelope import Envelope

_MOST_GUARD_BITS = 2**14
_BOUND_BITS = 32


def _circular(order: arb, x: arb) -> arb:
    """With s = (1 - cos t) / 2 the integral is Kummer's, for 1F1."""
    a = order + 0.5
    front = 2 ** (order + 1) * a.gamma() * arb.pi().sqrt() / (order + 1).gamma()
    return front * (-2 * x).hypgeom_1f1(a, order + 1)


class CircularIntegral(Primitive):
    """M(j, x), the integral of c**j exp(-x c) around a circle, where c = 1 - cos t."""

    template = (
        "(2 ** ({0} + 1) * mpmath.beta({0} + 0.5, 0.5) * "
        "mpmath.hyp1f1({0} + 0.5, {0} + 1, -2 * {1}))"
    )
    is_positive = True

    def ball(self, order: arb, x: arb) -> arb:
        if not x.is_finite():
            return NAN
        with precision(ctx.prec + 64):
            return _circular(order, x.lower()).union(_circular(order, x.upper()))

    def box(self, order: acb, z: acb) -> acb:
        """Its slope is -M(j + 1, z), which is no larger than at the real part of z."""
        with precision(_BOUND_BITS):
            change = error(z.imag.abs_upper() * self.ball(order.real + 1, z.real.lower()))
        return acb(self.ball(order.real, z.real) + change, change)

    def build(self, order: Number, x: Number) -> Number:
        return circular_integral(order, x)

    def partial(self, node: Real, index: int) -> Number:
        return -circular_integral(node.args[0] + 1, node.args[1])

    def envelope(self, order: Envelope, x: Envelope) -> Envelope:
        """As 2 t**2 / π**2 <= c <= t**2 / 2, M(0, x) sqrt(1 + x) is between 1 and 9 for x >= 0."""
        if x.range().is_finite() or not x.factor >= 0:
            return super().envelope(order, x)
        # And c is between 0 and 2.
        factor = arb(5, 4) * (1 if order.factor.is_zero() else UNIT * 2**order.factor)
        return (x.constant(arb(1)) + x).power(arb(-0.5)) * x.constant(factor)

    def effort(self, bits: int) -> float:
        return 2 * bits


def _kummer(order: arb, y: arb) -> arb:
    a, w = (order + 1) / 2, y * y / 2
    # Below zero the two series cancel, by about this many nats.
    if y < 0 and w - 2 * y * a.sqrt() > 100:
        return (-w).exp() * (order + 1).gamma() * w.hypgeom_u(a, 0.5) / 2**a
    even = a.gamma() * (-w).hypgeom_1f1(0.5 - a, 0.5)
    odd = arb(2).sqrt() * y * (a + 0.5).gamma() * (-w).hypgeom_1f1(1 - a, 1.5)
    return 2 ** (a - 1) * (even + odd)


def _at_point(order: arb, y: arb) -> arb:
    """For exact arguments. The series cancel by an amount that only trying shows."""
    wanted, guard = ctx.prec, 32
    while True:
        with precision(wanted + guard):
            value = _kummer(order, y)
        if value.rel_accuracy_bits() >= wanted or guard >= _MOST_GUARD_BITS:
            return value
        guard *= 2


def _power_integral(order: arb, y: arb) -> arb:
    """From the middle of both balls, with a bound on the slopes of its logarithm."""
    slope = y.abs_upper() + order.upper().sqrt() + 1
    change = (slope * (order.rad() + y.rad())).upper()
    return _at_point(order.mid(), y.mid()) * (-change).exp().union(change.exp())


class PowerIntegral(Primitive):
    """J(n, y), the integral of u**n exp(-(u - y)**2 / 2) over u > 0, for n >= 0."""

    template = (
        "(mpmath.gamma({0} + 1) * mpmath.exp(-({1}) ** 2 / 4) * mpmath.pcfd(-({0}) - 1, -({1})))"
    )
    is_positive = True

    def ball(self, order: arb, y: arb) -> arb:
        if not (order >= 0 and order.is_finite() and y.is_finite()):
            return NAN
        if y.rad() < 2**-16:
            return _power_integral(order, y)
        # It is the mean of max(y + Z, 0)**n, up to a constant, and so rises with y.
        return _power_integral(order, y.lower()).union(_power_integral(order, y.upper()))

    def box(self, order: acb, z: acb) -> acb:
        """Going up by h from the real line, the integrand gains at most exp(h**2 / 2).

        The slope is n J(n - 1, z), or else J(n + 1, z) - z J(n, z).
        """
        if not (order.imag.is_zero() and z.is_finite()):
            return BOX_NAN
        n, height, top = order.real, z.imag.abs_upper(), z.real.upper()
        on_line = self.ball(n, z.real)
        with precision(_BOUND_BITS + balls.whole_bits(n)):
            slope = (
                n * self.ball(n - 1, top) if n >= 1 else self.ball(n + 1, top) + abs(z) * on_line
            )
            change = error(height * (height**2 / 2).exp() * slope)
        return acb(on_line + change, change)

    def build(self, order: Number, y: Number) -> Number:
        return power_integral(order, y)

    def partial(self, node: Real, index: int) -> Number:
        order, y = node.args
        if index == 0:
            return super().partial(node, index)
        if deciding.is_evidently_positive(order - 1):
            return order * power_integral(order - 1, y)
        return power_integral(order + 1, y) - y * node

    def envelope(self, order: Envelope, y: Envelope) -> Envelope:
        """(y + z)**2 <= (1 + y**2)(1 + z**2), and (1 + z**2)**(n/2) <= 2**(n/2) (1 + |z|**n)."""
        if y.range().is_finite():
            return super().envelope(order, y)
        n = order.range()
        factor = UNIT * 2 ** (n / 2) * ((2 * arb.pi()).sqrt() + 2 * self.ball(n, arb(0)))
        return (y.constant(arb(1)) + y.power(arb(2))).power(n.upper() / 2) * y.constant(factor)

    def effort(self, bits: int) -> float:
        return 4 * bits


def circular_integral(order: Number, x: Number) -> Number:
    """For a whole order. With order 0 it is 2 π exp(-x) I(x), for Bessel's I of order 0."""
    if type(x) is Rational and not x and not order:
        return 2 * PI
    return Real(CircularIntegral(), order, x)


def power_integral(order: Number, y: Number) -> Number:
    """The integral of u**order exp(-(u - y)**2 / 2) over u > 0."""
    inputs.nonnegative(order, "the order of the integral")
    if type(y) is Rational and not y:
        return 2 ** ((order - 1) * HALF) * gamma((order + 1) / 2)
    return Real(PowerIntegral(), order, y)
