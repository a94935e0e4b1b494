"""Where a function is positive or negative, and where it rises or falls, proved on a whole range.

The range is cut at the function's kinks. On each smooth piece, envelopes settle the sign near the
ends, and the rest is halved until each cell has one sign or is monotone.
"""

from __future__ import annotations

import bisect
import contextlib
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

from flint import arb

from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact import arithmetic, deciding, graph, inputs, powers
from refbayes.exact.balls import dyadic, magnitude, precision
from refbayes.exact.centred import factors_of
from refbayes.exact.envelope import Envelope, envelope_of
from refbayes.exact.formatting import brief
from refbayes.exact.function import Function, slope_of, traced
from refbayes.exact.identities import simplified
from refbayes.exact.number import (
    FREE_VARIABLE_ADVICE,
    INFINITY,
    ONE,
    ZERO,
    Number,
    Rational,
    Real,
    is_infinite,
    is_open,
    rational,
)
from refbayes.exact.piecewise import CHOICE, MAXIMUM, SMOOTH
from refbayes.exact.root_search import _between
from refbayes.exact.roots import solve

_MAX_CELLS = 5_000
_MAX_BITS = 6_144
_MAX_MULTIPLICITY = 8


class Stretch(NamedTuple):
    """An open interval with one sign, but for isolated zeros, and the smooth formula on it."""

    start: Number
    stop: Number
    sign: int
    function: Callable[[Number], Number]


def _exactly(point: arb) -> Number:
    mantissa, exponent = dyadic(point)
    return rational(mantissa) * rational(2) ** exponent


def rough(x: Number) -> Number:
    """A short number near x, with no proof and no limit on its exponent: a start for a search."""
    ball = deciding.glance(x)
    return _exactly(ball.mid()) if ball.is_finite() else ONE


def _sign(ball: arb) -> int:
    """Zero means unknown."""
    return 1 if ball > 0 else -1 if ball < 0 else 0


def _shared(signs: Iterator[int]) -> int:
    first = next(signs, 0)
    return first if first and all(sign == first for sign in signs) else 0


def _line(x: Number, like: Function) -> tuple[Number, Number] | None:
    """The zero and the slope of x, if it is a straight line that is not level."""
    nodes = graph.walk([x], lambda node: node.free)
    if any(node.args and node.op not in _LINEAR for node in nodes):
        return None
    slope = slope_of(x, like.parameters[0])
    if is_open(slope) or not slope:
        return None
    return -Function(like.parameters, x)(ZERO) / slope, slope


_LINEAR = (arithmetic.AFFINE, arithmetic.SUM, arithmetic.PRODUCT)


def _seen_from(function: Function, end: Number, step: Number) -> Function:
    """As a function of u > 0: at end + step u, or for an infinite end at -step / u."""
    u = graph.variable(function.parameters[0])
    return Function(
        function.parameters, function(-step / u if is_infinite(end) else end + step * u)
    )


def _reaches(deepest: int) -> Iterator[arb]:
    return (arb(2) ** -(2**k) for k in range(1, deepest + 1))


def _sign_within(function: Function, reach: arb) -> int:
    """The sign for all u up to `reach`, or zero if it is unknown."""
    if sign := _sign(envelope_of(function, reach).factor):
        return sign
    # Envelopes lose the sign of a logarithm, but show that it runs away from zero.
    sign = _sign(function.balls()(reach))
    return sign if _sign(envelope_of(function.partial(), reach).factor) == -sign else 0


class _Term:
    """factor(x) * exp(log(x)). The second part, its size, takes the powers and exponentials."""

    def __init__(self, like: Function, factor: Number, logarithm: Number) -> None:
        self.factor, self.log = (Function(like.parameters, x) for x in (factor, logarithm))

    def derivative(self) -> _Term:
        factor = self.factor.partial().body + self.factor.body * self.log.partial().body
        return _Term(self.factor, factor, self.log.body)


def _terms(x: Number, like: Function, lower: Number, upper: Number) -> list[_Term]:
    if isinstance(x, Real) and x.free and x.op is arithmetic.SUM:
        return [term for arg in x.args for term in _terms(arg, like, lower, upper)]
    pairs: list[tuple[Number, Number]] = []
    spread: Real | None = None
    for part in factors_of(x):
        if not (isinstance(part, Real) and part.free):
            if not (side := deciding.sign(part)):
                return []
            pairs.append((rational(side), powers.log(part * side)))
        elif part.op is powers.EXP:
            pairs.append((ONE, part.args[0]))
        elif spread is None and _is_sum_of_peaks(part):
            spread = part
        else:
            base, exponent = part.args if part.op is powers.POWER else (part, ONE)
            pairs.append(_split_power(base, exponent, like, lower, upper))
    factor = arithmetic.product(factor for factor, _ in pairs)
    logarithm = arithmetic.total(logarithm for _, logarithm in pairs)
    if spread is None:
        return [_Term(like, factor, logarithm)]
    shift, scale, rest = arithmetic.parts(spread)
    return [
        _Term(like, factor * term.factor.body, logarithm + term.log.body)
        for addend in ([shift, scale * rest] if shift else [rest])
        for term in _terms(addend, like, lower, upper)
    ]


def _is_sum_of_peaks(x: Real) -> bool:
    """Whether x is a sum whose terms may differ in size beyond what one ball can follow."""
    return x.op in (arithmetic.SUM, arithmetic.AFFINE) and any(
        node.op is powers.EXP or (node.op is powers.POWER and not _is_mild(node.args[1]))
        for node in graph.walk([x], lambda node: node.free)
    )


def _is_mild(exponent: Number) -> bool:
    return isinstance(exponent, Rational) and exponent.denominator == 1 and abs(exponent) <= 4


def _split_power(
    base: Number, exponent: Number, like: Function, lower: Number, upper: Number
) -> tuple[Number, Number]:
    """A power as a factor, and the logarithm of a positive size."""
    if not (isinstance(exponent, Rational) and exponent.denominator == 1):
        if not _is_built_nonnegative(base, like, lower, upper):
            raise Undecided("the base of a power is not proved to be zero or more")
        return ONE, exponent * powers.log(base)
    line = _line(base, like)
    if line is not None and not lower < line[0] < upper:
        side = deciding.sign(line[1]) * (1 if line[0] <= lower else -1)
        return rational(side) ** exponent, exponent * powers.log(side * base)
    if _is_mild(exponent):
        return base**exponent, ZERO
    odd = exponent % 2
    return base**odd, (exponent - odd) / 2 * powers.log(base**2)


class _ExactZero(Exception):
    """The search has met a rational zero that may be multiple, and must start again from it."""


class _Search:
    """The signs of a sum of terms between two ends."""

    def __init__(self, terms: list[_Term], whole: Function, lower: Number, upper: Number) -> None:
        self.terms, self.lower, self.upper, self.bits = terms, lower, upper, 192
        self.function = terms[0].factor if len(terms) == 1 else whole

    def is_short(self) -> bool:
        """Whether the function's exact value at a fraction is cheap to work out."""
        exponents = (node.args[1] for node in self.function.nodes if node.op is powers.POWER)
        return len(self.function.nodes) < 200 and not any(
            deciding.is_evidently_positive(exponent**2 - 10**6) for exponent in exponents
        )

    def near(self, end: Number, other: Number, inwards: int) -> tuple[arb, int]:
        """A point, and the one sign that the sum has between it and an end."""
        room = ONE if is_infinite(other) else abs(other if is_infinite(end) else other - end)
        size = magnitude(deciding.tight(room + 1 if is_infinite(end) else room, 4))
        step = inwards * rational(2) ** int(size if is_infinite(end) else size - 1)
        functions, flip = [term.factor for term in self.terms], 1
        whole = self.function
        for _ in range(_MAX_MULTIPLICITY):
            factors = [_seen_from(function, end, step) for function in functions]
            seen = _seen_from(whole, end, step) if len(factors) != 1 else None
            for reach in _reaches(14 if is_infinite(end) or not end else 11):
                with precision(self.bits):
                    sign = _shared(_sign_within(factor, reach) for factor in factors)
                    sign = sign or (_sign_within(seen, reach) if seen else 0)
                if sign:
                    return self._point(end, step * _exactly(reach) / 2, step), flip * sign
            # From an exact zero, a function takes the sign of its slope.
            if is_infinite(end) or not _vanishes(whole, end):
                break
            whole, functions, flip = whole.partial(), [], flip * inwards
        raise Undecided(f"the sign of a function or of its slope near {brief(end)} has no proof")

    def _point(self, end: Number, distance: Number, step: Number) -> arb:
        if is_infinite(end):
            return deciding.glance(-step * step / distance).mid()
        lost = magnitude(deciding.glance(end / distance))
        self.bits = max(self.bits, int(max(lost, 0)) + 128)
        return deciding.tight(end + distance, int(max(lost, 0)) + 8).mid()

    def scales(self, x: arb) -> tuple[list[arb], int]:
        """Each term's log size less the largest, and which that is."""
        if len(self.terms) == 1:
            return [arb(0)], 0
        logs = [term.log.balls()(x) for term in self.terms]
        top = max(range(len(logs)), key=lambda index: logs[index].mid())
        return [arb(0) if i == top else log - logs[top] for i, log in enumerate(logs)], top

    def value(self, x: arb, scales: list[arb]) -> arb:
        pairs = zip(self.terms, scales, strict=True)
        return sum((term.factor.balls()(x) * scale.exp() for term, scale in pairs), arb(0))

    def sign_at(self, x: arb) -> int:
        return _sign(self.value(x, self.scales(x)[0]))

    def is_settled(self, start: arb, stop: arb) -> bool:
        """Whether the sum over its largest term is proved monotone, or never zero, on a cell."""
        span = start.union(stop)
        centre, offset = span.mid(), arb(0, span.rad())
        factors = [term.factor.balls()(span) for term in self.terms]
        rates = [term.log.partial().balls()(span) for term in self.terms]
        # A finite rate also shows that no size reaches zero or a pole.
        if not all(rate.is_finite() for rate in rates):
            return False
        if _shared(map(_sign, factors)):
            return True
        scales, top = self.scales(centre)
        value = slope = arb(0)
        for index, term in enumerate(self.terms):
            rate = arb(0) if index == top else rates[index] - rates[top]
            size = (scales[index] + rate * offset).exp()
            value += factors[index] * size
            slope += (term.factor.partial().balls()(span) + factors[index] * rate) * size
        if not value.is_finite():
            return False
        return bool(
            _sign(value) or _sign(slope) or _sign(self.value(centre, scales) + slope * offset)
        )

    def halve(self, start: arb, stop: arb, depth: int) -> tuple[arb, int]:
        """A point of a cell at which the sign is known."""
        if depth % 4 == 3 and magnitude(stop - start) > -64 and magnitude(start.union(stop)) < 200:
            simplest = _simplest(*(Fraction(inputs.number(_exactly(x))) for x in (start, stop)))  # type: ignore[arg-type]
            point = rational(*simplest.as_integer_ratio())
            if not self.sign_at(graph.enclose(point)) and _vanishes(self.function, point):
                raise _ExactZero(point)
        while self.bits <= _MAX_BITS:
            with precision(self.bits):
                middle = _between(start, stop)
                for x in (middle, (start + (stop - start) * 0.4859).mid()):
                    if start < x < stop and (sign := self.sign_at(x)):
                        return x, sign
            self.bits *= 2
        raise self.refusal(start)

    def refusal(self, x: arb) -> Undecided:
        return Undecided(
            f"the sign of a function or of its slope near {brief(_exactly(x))} has no proof"
        )

    def signs(self) -> list[tuple[Number, Number, int]]:
        first, last = self.near(self.lower, self.upper, 1), self.near(self.upper, self.lower, -1)
        points, signs = [self.lower], [first[1]]
        cells = [(first, last, 0)]
        for _ in range(_MAX_CELLS):
            if not cells:
                return [
                    (*ends, s)
                    for ends, s in zip(pairwise([*points, self.upper]), signs, strict=True)
                ]
            left, right, depth = cells.pop()
            (start, before), (stop, after) = left, right
            with precision(self.bits):
                if not self.is_settled(start, stop):
                    if magnitude(stop - start) < magnitude(stop) - 2 * self.bits // 3 - 16:
                        break
                    middle = self.halve(start, stop, depth)
                    cells += [(middle, right, depth + 1), (left, middle, depth + 1)]
                    continue
                guess = _exactly(_between(start, stop))
            if before != after:
                ends = _exactly(start), _exactly(stop)
                root = solve(self.function, ZERO, *ends, guess=guess, decreasing=after < 0)
                points.append(simplified(root) if self.is_short() else root)
                signs.append(after)
        raise self.refusal(start)


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """The fraction of least denominator from `low` to `high`, by their continued fractions."""
    if low <= 0 <= high:
        return Fraction(0)
    if (whole := math.ceil(low)) <= high:
        return Fraction(whole)
    return whole - 1 + 1 / _simplest(1 / (high - whole + 1), 1 / (low - whole + 1))


def _vanishes(function: Function, x: Number) -> bool:
    try:
        value = function(x)
    except (Undefined, Undecided, InvalidInput):
        return False
    if is_infinite(value) or _sign(deciding.glance(value)):
        return False
    return isinstance(value := simplified(value), Rational) and not value


def _smooth_signs(function: Function, lower: Number, upper: Number, slope: bool) -> list[Stretch]:
    if not slope and (line := _line(function.body, function)) is not None:
        zero, side = line[0], deciding.sign(line[1])
        if lower < zero < upper:
            return [Stretch(lower, zero, -side, function), Stretch(zero, upper, side, function)]
        return [Stretch(lower, upper, side if zero <= lower else -side, function)]
    terms = _terms(function.body, function, lower, upper)
    terms = [term.derivative() for term in terms] if slope else terms
    terms = [term for term in terms if is_open(term.factor.body) or term.factor.body]
    search = _Search(terms, function.partial() if slope else function, lower, upper)
    try:
        found = search.signs() if terms else [(lower, upper, 0)]
    except _ExactZero as met:
        halves = pairwise([lower, met.args[0], upper])
        left, right = (_smooth_signs(function, *half, slope) for half in halves)
        if left[-1].sign == right[0].sign:
            left[-1] = left[-1]._replace(stop=right.pop(0).stop)
        return left + right
    except Undecided:
        if is_open(constant := simplified(search.function.body)) or constant:
            raise
        found = [(lower, upper, 0)]
    return [Stretch(*stretch, function) for stretch in found]


def _kinks(function: Function) -> dict[int, tuple[Number, Number, Number]]:
    """The kinks to resolve first: each one's margin, and its value on either side."""
    found: dict[int, tuple[Number, Number, Number]] = {}

    def is_always_evaluated(node: Real) -> bool:
        # A branch of a choice may have no value where it is not chosen.
        if node.op is CHOICE:
            found[id(node)] = node.args  # type: ignore[assignment]
        return bool(node.free) and node.op is not CHOICE

    nodes, kinked = graph.walk([function.body], is_always_evaluated), set(found)
    for node in nodes:
        if any(id(arg) in kinked for arg in node.args):
            kinked.add(id(node))
        elif node.op is MAXIMUM or node.op is SMOOTH:
            kinked.add(id(node))
            x, y = node.args if node.op is MAXIMUM else (ONE, ONE)
            found[id(node)] = x - y if node.op is MAXIMUM else node.args[0], x, y
    return found


def _stretches(function: Function, lower: Number, upper: Number, slope: bool) -> list[Stretch]:
    if not is_open(function.body):
        return [Stretch(lower, upper, 0 if slope else deciding.sign(function.body), function)]
    if not (kinks := _kinks(function)):
        return _smooth_signs(function, lower, upper, slope)
    margins = {
        key: _stretches(Function(function.parameters, kink[0]), lower, upper, False)
        for key, kink in kinks.items()
    }
    cuts = sorted(part.start for parts in margins.values() for part in parts[1:])
    result = []
    for start, stop in pairwise([lower, *cuts, upper]):
        if start == stop:
            continue
        new: dict[int, Number] = {}
        for node in function.nodes:
            if parts := margins.get(id(node)):
                part = parts[bisect.bisect_right(parts, start, 1, key=lambda p: p.start) - 1]
                branch = kinks[id(node)][1 if part.sign >= 0 else 2]
                new[id(node)] = new.get(id(branch), branch)
            elif any(id(arg) in new for arg in node.args):
                new[id(node)] = node.op.build(*(new.get(id(arg), arg) for arg in node.args))
        result += _stretches(
            Function(function.parameters, new[id(function.body)]), start, stop, slope
        )
    return result


def _closed(function: Callable[[Number], Any]) -> Function:
    closed, outer = traced(function)
    if outer:
        raise InvalidInput(FREE_VARIABLE_ADVICE)
    return closed


def sign_stretches(
    function: Callable[[Number], Any], lower: Number, upper: Number
) -> list[Stretch]:
    """A range, cut wherever the function changes sign or has a kink.

    >>> [(s.stop, s.sign) for s in sign_stretches(lambda x: x**2 - 1, number(0), number(3))]
    [(Fraction(1, 1), -1), (Fraction(3, 1), 1)]
    """
    return _stretches(_closed(function), lower, upper, slope=False)


def monotone_stretches(
    function: Callable[[Number], Any], lower: Number, upper: Number
) -> list[Stretch]:
    """A range, cut wherever the function turns or has a kink. Each sign is that of its slope."""
    return _stretches(_closed(function), lower, upper, slope=True)


def limit(function: Callable[[Number], Any], x: Number, inwards: int) -> Number:
    """The limit at x, from above if `inwards` is 1 and from below if -1, of a formula with no jump.

    >>> limit(lambda x: x * log(x), number(0), 1), limit(lambda x: 1 / x, number(0), -1)
    (Fraction(0, 1), -inf)
    """
    closed = _closed(function)
    if not is_infinite(x):
        with contextlib.suppress(Undefined, InvalidInput):
            return closed(x)
    seen = _seen_from(closed, x, rational(inwards))
    # Powers of the distance may cancel each other.
    order: Number = ZERO
    u, rest = seen.parameters[0], []
    for part in factors_of(seen.body):
        is_power = isinstance(part, Real) and part.op is powers.POWER
        base, exponent = part.args if isinstance(part, Real) and is_power else (part, ONE)
        if isinstance(base, Real) and base.op is u and not is_open(exponent):
            order += exponent
        else:
            rest.append(part)
    if isinstance(order, Rational) and not order:
        with contextlib.suppress(Undefined, InvalidInput):
            return Function(seen.parameters, arithmetic.product(rest))(ZERO)
    with precision(deciding.FIRST_PRECISION):
        for reach in _reaches(14):
            near: Envelope = envelope_of(seen, reach)
            if near.factor.is_zero() or (near.flat().factor.is_finite() and near.flat().order > 0):
                return ZERO
            if _sign(near.factor) and (near.growth.factor > 0 if near.growth else near.order < 0):
                return INFINITY * _sign(near.factor)
    raise Undecided(f"the limit of a function at {brief(x)} has no proof")


def _inside(lower: Number, upper: Number, share: Number) -> Number:
    if is_infinite(upper):
        return (-1 / share if is_infinite(lower) else lower) + share / (1 - share)
    return upper - (share / (1 - share) if is_infinite(lower) else share * (upper - lower))


def _is_built_nonnegative(x: Number, like: Function, lower: Number, upper: Number) -> bool:
    """A proof from the form of x, which copes with squares that touch zero anywhere."""
    if not (isinstance(x, Real) and x.free):
        return x >= 0
    parts: Any = None
    if x.op is powers.POWER:
        is_even = isinstance(x.args[1], Rational) and x.args[1] % 2 == 0
        parts = [] if is_even else x.args[:1]
    elif x.op.is_positive or (
        x.op is MAXIMUM and not is_open(total := x.args[0] + x.args[1]) and total >= 0
    ):
        parts = []
    elif x.op in _LINEAR:
        parts = x.args
    with contextlib.suppress(Undecided, RecursionError):
        if parts is not None and all(_is_built_nonnegative(p, like, lower, upper) for p in parts):
            return True
        return all(
            s.sign >= 0 for s in _stretches(Function(like.parameters, x), lower, upper, False)
        )
    return False


def require_nonnegative(
    function: Callable[[Number], Any], lower: Any, upper: Any, name: str
) -> None:
    """Prove that a function is zero or more between two ends, or refuse it.

    >>> require_nonnegative(lambda x: (x**2 - 2) ** 2, 0, 3, "the density")
    """
    closed = _closed(function)
    lower, upper = inputs.extended(lower, "lower"), inputs.extended(upper, "upper")
    if not lower < upper or _is_built_nonnegative(closed.body, closed, lower, upper):
        return
    doubt = None
    try:
        negative = [s[:2] for s in _stretches(closed, lower, upper, False) if s.sign < 0]
    except Undecided as problem:
        negative, doubt = [], problem
    rule = f"must be zero or more from {brief(lower)} to {brief(upper)}"
    for start, stop in negative:
        raise InvalidInput(
            f"{name} is negative between {brief(start)} and {brief(stop)}, but {rule}"
        )
    if doubt is None:
        return
    for x in (_inside(lower, upper, rational(k, 67)) for k in range(1, 67)):
        try:
            value = closed(x)
        except Undefined as problem:
            raise InvalidInput(
                f"{name} has no value at {brief(x)} ({problem}), but {rule}"
            ) from None
        if deciding.is_evidently_positive(-value):
            raise InvalidInput(f"{name} is {brief(value)} at {brief(x)}, but {rule}")
    raise Undecided(f"{name} {rule}, but {doubt}")
