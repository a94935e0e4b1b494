"""Finite sums in which each term is the last times a rational function of its index."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from flint import arb, ctx, fmpq, fmpz, fmpz_poly

from refbayes.errors import TooLarge
from refbayes.exact import arithmetic, balls
from refbayes.exact.balls import precision, to_fmpq
from refbayes.exact.limits import EAGER_BITS, MAX_TERMS
from refbayes.exact.number import ONE, ZERO, Number, Rational, Real
from refbayes.exact.primitive import Primitive

if TYPE_CHECKING:
    from refbayes.exact.formula import Writer
    from refbayes.exact.identities import Normaliser
    from refbayes.exact.normal_form import Form

_BLOCK = 32


def exact_sum(
    tops: Sequence[fmpq], bottoms: Sequence[fmpq], z: fmpq, count: int
) -> tuple[fmpz, fmpz]:
    """The sum by binary splitting, as a numerator and denominator not yet in lowest terms."""

    def factors(shifts: Sequence[fmpq], scale: fmpz, indices: Sequence[Any]) -> list[Any]:
        values = [int(scale)] * len(indices)
        for start, step in ((int(shift.p), int(shift.q)) for shift in shifts):
            values = [value * (start + step * k) for value, k in zip(values, indices, strict=True)]
        return values

    def block(indices: Sequence[Any]) -> tuple[Any, Any, Any]:
        """P, Q and T, where P/Q is the product of these ratios and T/Q the sum of its prefixes."""
        up, down, total = 1, 1, 0
        ups, downs = factors(tops, up_scale, indices), factors(bottoms, down_scale, indices)
        for rise, fall in zip(ups, downs, strict=True):
            up, down = up * rise, down * fall
            total = total * fall + up
        return up, down, total

    def split(start: int, stop: int) -> tuple[fmpz, ...]:
        if stop - start == _BLOCK and polynomials:
            return tuple(polynomial(start) for polynomial in polynomials)
        if stop - start <= _BLOCK:
            return tuple(map(fmpz, block(range(start, stop))))
        middle = start + _BLOCK * max(1, (stop - start) // (2 * _BLOCK))
        (p1, q1, t1), (p2, q2, t2) = split(start, middle), split(middle, stop)
        return p1 * p2 if stop < count - 1 else p1, q1 * q2, t1 * q2 + p1 * t2

    up_scale = z.p * math.prod(shift.q for shift in bottoms)
    down_scale = z.q * math.prod(shift.q for shift in tops)
    # In a long sum, one block is worked out as polynomials in its first index, and serves for all.
    symbols = [fmpz_poly([k, 1]) for k in range(_BLOCK)] if count > 32 * _BLOCK else []
    polynomials = [fmpz_poly(part) for part in block(symbols)] if symbols else []
    _, down, total = split(0, count - 1)
    return down + total, down


def exact_bits(shifts: Sequence[fmpq], z: fmpq, count: int) -> int:
    """About how long the numbers in `exact_sum` grow."""
    per_term = sum(
        max(shift.height_bits(), count.bit_length()) + shift.q.bit_length() for shift in shifts
    )
    return int(count * (per_term // 2 + z.height_bits()))


def ball_sum(pairs: Sequence[tuple[arb, arb]], z: arb, count: int) -> arb:
    """The sum in balls. It stops once the rest is proved negligible."""
    total, term, goal = arb(1), arb(1), ctx.prec
    with precision(goal + 24):
        for index in range(min(count - 1, MAX_TERMS)):
            term *= z
            for top, bottom in pairs:
                term = term * (top + index) / (bottom + index)
            total += term
            if index % 16 == 15 and balls.magnitude(term) < balls.magnitude(total) - goal - 8:
                ratio = abs(z)
                for top, bottom in pairs:
                    ratio *= _largest_ratio(top, bottom, index + 1, count)
                if ratio < 1:
                    return total + balls.error(term * ratio / (1 - ratio))
            if not total.is_finite():
                return balls.NAN
    if count - 1 > MAX_TERMS:
        raise TooLarge(f"a sum needs more than the limit of {MAX_TERMS} terms")
    return total


def _largest_ratio(top: arb, bottom: arb, start: int, count: int) -> arb:
    """A bound on |top + k| / |bottom + k| from k = start on. Between poles it is monotone."""
    stop = max(start, count - 2)
    if not (bottom + start) * (bottom + stop) > 0:
        return balls.NAN
    return abs((top + start) / (bottom + start)).max(abs((top + stop) / (bottom + stop)))


class RatioSum(Primitive):
    """The arguments are z, then each top and bottom in turn."""

    def __init__(self, count: int) -> None:
        self.count = count

    def ball(self, z: arb, *shifts: arb) -> arb:
        return ball_sum(list(zip(shifts[::2], shifts[1::2], strict=True)), z, self.count)

    def build(self, z: Number, *shifts: Number) -> Number:
        return ratio_sum(list(zip(shifts[::2], shifts[1::2], strict=True)), z, self.count)

    def source(self, writer: Writer, node: Real) -> str:
        z, *shifts = map(writer.write, node.args)
        ratio = " ".join(f"{'*/'[index % 2]} ({shift} + k)" for index, shift in enumerate(shifts))
        terms = f"(t := t * {z} {ratio} for k in range({self.count - 1}))"
        return f"(lambda t: 1 + mpmath.fsum{terms})(mpmath.mpf(1))"

    def form(self, normaliser: Normaliser, node: Real, *args: Form) -> Form | None:
        values: list[Any] = [arg.constant() for arg in args]
        if None in values:
            return None
        z, *shifts = values
        normaliser.atoms.spend(bits=exact_bits(shifts, z, self.count))
        return normaliser.atoms.constant(fmpq(*exact_sum(shifts[::2], shifts[1::2], z, self.count)))

    def key(self, normaliser: Normaliser) -> tuple[type, int]:
        return RatioSum, self.count

    def effort(self, bits: int) -> float:
        return 8 * min(self.count, MAX_TERMS)


def ratio_sum(pairs: Sequence[tuple[Number, Number]], z: Number, count: int) -> Number:
    """The sum of `count` terms: the first is 1, and term k + 1 is term k times z Π (a + k)/(b + k).

    Pair each a with the b that makes (a + k)/(b + k) shrink, and the sum can stop early.

    >>> ratio_sum([(number(-4), number(1))], number(-1), 3)  # 1 + 4 + 6
    Fraction(11, 1)
    """
    if count <= 1:
        return ONE if count == 1 else ZERO
    args = [z, *(shift for pair in pairs for shift in pair)]
    if len(values := [to_fmpq(arg) for arg in args if isinstance(arg, Rational)]) == len(args):
        first, *shifts = values
        if exact_bits(shifts, first, count) <= 4 * EAGER_BITS:
            return arithmetic.from_fmpq(fmpq(*exact_sum(shifts[::2], shifts[1::2], first, count)))
    return Real(RatioSum(count), *args)
