"""Bounds near an end point, which cut off an integral's infinite range or singularity.

An envelope says that f(u) lies in factor * u**order * exp(growth(u)) for all u in (0, reach].
Running a density through this arithmetic gives its family's own tail; running the other factor
through it gives that factor's bound.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from flint import arb

from refbayes.exact import balls, graph
from refbayes.exact.balls import NAN, UNIT
from refbayes.exact.function import Function

_ZERO, _ONE = arb(0), arb(1)


@dataclass(frozen=True)
class Envelope:
    reach: arb  # exact, and below 1/e
    factor: arb
    order: arb = _ZERO  # a ball around one fixed exponent
    growth: Envelope | None = None  # of negative order, with no growth of its own

    def constant(self, ball: arb) -> Envelope:
        return Envelope(self.reach, ball)

    def flat(self) -> Envelope:
        """The same bound with no exponential: decay is given up for a high power of u."""
        if self.growth is None:
            return self
        rate, order = self.growth.factor.upper(), self.growth.order.upper()
        if not (rate < 0 and order < 0):
            return self.constant(NAN)
        # rate * u**order is concave in log(u), so it lies below its tangent at u = reach.
        at_reach = rate * self.reach**order
        steepness = (at_reach * order).lower().min(2**20 + 2 * abs(self.order)).lower()
        factor = UNIT * self.factor * at_reach.exp() / self.reach**steepness
        return Envelope(self.reach, factor, self.order + steepness)

    def factor_at(self, order: arb) -> arb:
        """The factor of a flat envelope, rewritten for an order no higher than its own."""
        excess = self.order - order
        if excess.is_zero():
            return self.factor
        return self.factor * UNIT * self.reach ** excess.lower().max(_ZERO).lower()

    def range(self) -> arb:
        """A ball around all values."""
        flat = self.flat()
        return flat.factor_at(_ZERO) if flat.order >= 0 else NAN

    def fraction_of(self) -> Envelope:
        """Anything between zero and this."""
        return replace(self, factor=UNIT * self.factor)

    def integral(self, log_stop: arb) -> arb:
        """A ball around the integral of f(u) / u up to exp(log_stop), at most `reach`."""
        if self.factor.is_zero():
            return _ZERO
        flat = self.flat()
        order = flat.order
        return flat.factor * (log_stop * order).exp() / order if order > 0 else NAN

    def diverges(self) -> bool:
        """Whether that integral is proved infinite."""
        has_sign = self.factor > 0 or self.factor < 0
        return bool(has_sign and (self.growth.factor > 0 if self.growth else self.order <= 0))

    def __add__(self, other: Envelope) -> Envelope:
        if self.factor.is_zero() or other.factor.is_zero():
            return other if self.factor.is_zero() else self
        if self.growth is None and other.growth is None:
            first, second = (other, self) if other.order < self.order else (self, other)
            if first.order <= second.order:
                return replace(first, factor=first.factor + second.factor_at(first.order))
            order = first.order.min(second.order).lower()
            return Envelope(self.reach, first.factor_at(order) + second.factor_at(order), order)
        for leader, rest in ((self, other), (other, self)):
            unscaled = Envelope(self.reach, _ONE, _ZERO, leader.growth and -leader.growth)
            result = replace(leader, growth=None) + (rest * unscaled).flat()
            if result.factor.is_finite():
                return replace(result, growth=leader.growth)
        # Neither leads, so only an exponential above both will do.
        if self.growth is None or other.growth is None:
            return self.constant(NAN)
        order = self.growth.order.min(other.growth.order).lower()
        rate = self.growth.factor_at(order).max(other.growth.factor_at(order))
        plain = replace(self, growth=None).fraction_of() + replace(other, growth=None).fraction_of()
        return replace(plain, growth=Envelope(self.reach, rate, order))

    def __neg__(self) -> Envelope:
        return replace(self, factor=-self.factor)

    def __sub__(self, other: Envelope) -> Envelope:
        return self + -other

    def __mul__(self, other: Envelope) -> Envelope:
        growth = (
            self.growth + other.growth
            if self.growth and other.growth
            else self.growth or other.growth
        )
        if growth is not None and growth.factor.is_zero():
            growth = None
        return Envelope(self.reach, self.factor * other.factor, self.order + other.order, growth)

    def __pow__(self, exponent: Envelope) -> Envelope:
        if not isinstance(exponent, Constant):
            return (exponent * self.log()).exp()
        return self.power(exponent.factor)

    def power(self, exponent: arb) -> Envelope:
        growth = self.growth and self.growth * self.constant(exponent)
        factor = balls.power(self.factor, exponent)
        return Envelope(self.reach, factor, self.order * exponent, growth)

    def exp(self) -> Envelope:
        if self.growth is not None and self.growth.factor > 0 and self.factor < 0:
            # It plunges at least as fast as the power of u that its exponential outgrows.
            decay = Envelope(self.reach, _ONE, _ZERO, -self.growth).flat()
            rate = (self.factor / decay.factor.abs_upper()).upper()
            order = (self.order - decay.order).upper()
            if rate < 0 and order < 0:
                return Envelope(self.reach, UNIT, _ZERO, Envelope(self.reach, rate, order))
        flat = self.flat()
        if flat.order >= 0:
            return self.constant(flat.range().exp())
        return Envelope(self.reach, _ONE, _ZERO, flat) if flat.order < 0 else self.constant(NAN)

    def log(self) -> Envelope:
        result = self.constant(self.factor.log())
        if not self.order.is_zero():
            # |log u| <= |log reach| * (reach / u)**slack, once slack >= 1 / |log reach|.
            slack = (-1 / self.reach.log()).upper()
            factor = UNIT * self.order * self.reach.log() * self.reach**slack
            result += Envelope(self.reach, factor, -slack)
        return result + self.growth if self.growth else result


@dataclass(frozen=True)
class Constant(Envelope):
    """A value that does not depend on u, and so may serve as an exponent."""


def envelope_of(function: Function, reach: arb, *given: arb) -> Envelope:
    """The envelope of a function of u, with balls for its other parameters."""
    variable = function.parameters[0]
    known = dict(zip(function.parameters[1:], given, strict=True))
    found: dict[int, Envelope] = {}

    def of(x: object) -> Envelope:
        return found.get(id(x)) or Constant(reach, graph.enclose(x))  # type: ignore[arg-type]

    for node in function.nodes:
        args = [of(arg) for arg in node.args]
        if node.op is variable:
            found[id(node)] = Envelope(reach, _ONE, _ONE)
        elif variable in node.free:
            result = node.op.envelope(*args)
            found[id(node)] = Envelope(reach, result.factor, result.order, result.growth)
        else:
            fixed = known.get(node.op) if not args else node.op.ball(*(arg.factor for arg in args))  # type: ignore[call-overload]
            found[id(node)] = Constant(reach, fixed)
    return of(function.body)
