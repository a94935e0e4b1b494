"""Where a function is positive or negative, and where it rises or falls, proved on a whole range.

The range is cut at the function's kinks, and each smooth piece is searched as a sum of terms.
"""

from __future__ import annotations

import bisect
import contextlib
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from refbayes.errors import Undecided
from refbayes.exact.calculus.functions.centred import factors_of, is_divisor
from refbayes.exact.calculus.functions.complements import without_cancellation
from refbayes.exact.calculus.functions.function import Function, closed_form, traced
from refbayes.exact.calculus.functions.polynomials import NoPolynomial, coefficients_of, line_of
from refbayes.exact.calculus.functions.rows import Rows, RowSum, written_out
from refbayes.exact.calculus.functions.structure import is_explicit
from refbayes.exact.calculus.searches.highest import high_ranges
from refbayes.exact.calculus.searches.polynomial_signs import flint_polynomial, polynomial_signs
from refbayes.exact.calculus.searches.roots import Root
from refbayes.exact.calculus.searches.sign_cells import Term
from refbayes.exact.calculus.searches.sign_search import ExactZero, SignSearch
from refbayes.exact.core import arithmetic, deciding, graph, powers
from refbayes.exact.core.identities import is_zero, simplified
from refbayes.exact.core.number import (
    ONE,
    ZERO,
    Number,
    Rational,
    Real,
    has_free_variable,
    is_whole,
    rational,
)
from refbayes.exact.core.piecewise import CHOICE, EITHER, MAXIMUM, SMOOTH, kink_of
from refbayes.exact.core.work import job
from refbayes.exact.special.gamma import BETA, GAMMA, logarithm_of
from refbayes.exact.special.tails import Tail

# From this effort on, it pays to rule out low parts before seeking turns.
_LONG = 1_000


class SignInterval(NamedTuple):
    """An open interval with one sign, but for isolated zeros, and the smooth formula on it."""

    start: Number
    stop: Number
    sign: int
    function: Callable[[Number], Number]


def _terms(x: Number, like: Function, lower: Number, upper: Number) -> list[Term]:
    if isinstance(x, Real) and x.free and x.op is arithmetic.SUM:
        return [term for arg in x.args for term in _terms(arg, like, lower, upper)]
    if isinstance(x, Real) and x.free and isinstance(x.op, RowSum) and _is_sum_of_peaks(x):
        rows = x.op.rows
        return [Term(rows.of(ONE), rows.of(_logarithm(rows.function.body)))]
    pairs: list[tuple[Number, Number]] = []
    spread: Real | None = None
    is_long = _has_many_divisors(x)
    for part in factors_of(x):
        if not (isinstance(part, Real) and part.free):
            if not (side := deciding.sign(part)):
                return []
            pairs.append((rational(side), powers.log(part * side)))
        elif part.op is powers.EXP:
            pairs.append((ONE, part.args[0]))
        elif is_long and is_divisor(part):
            pairs.append((ONE, _logarithm(part)))
        elif spread is None and _is_sum_of_peaks(part):
            spread = part
        else:
            pairs.append(_split_power(*powers.as_power(part), like, lower, upper))
    factor = arithmetic.product(factor for factor, _ in pairs)
    logarithm = arithmetic.total(logarithm for _, logarithm in pairs)
    if spread is None:
        return [Term(*(Rows(Function(like.parameters, y)) for y in (factor, logarithm)))]
    shift, scale, rest = arithmetic.parts(spread)
    return [
        Term(*map(_joined, term, (factor, logarithm), (operator.mul, operator.add), [like] * 2))
        for addend in ([shift, scale * rest] if shift else [rest])
        for term in _terms(addend, like, lower, upper)
    ]


def _joined(rows: Rows, x: Number, join: Callable[..., Number], like: Function) -> Rows:
    """Rows have variables of their own, in which x must be written."""
    own = rows.function.parameters[0]
    if own is not like.parameters[0]:
        x = Function(like.parameters, x)(graph.variable(own))
    return rows.of(join(x, rows.function.body))


def _is_sum_of_peaks(x: Real) -> bool:
    """Whether x is a sum whose terms may differ in size beyond what one ball can follow."""
    if isinstance(x.op, RowSum):
        return x.op.is_positive and not x.args[0].args  # type: ignore[union-attr]
    return x.op in (arithmetic.SUM, arithmetic.AFFINE) and any(
        node.op is powers.EXP
        or isinstance(node.op, RowSum)
        or (node.op is powers.POWER and not _is_mild(node.args[1]))
        for node in graph.walk([x], lambda node: node.free)
    )


def _logarithm(x: Number) -> Number:
    """Of a product of positive factors."""
    pairs = map(powers.as_power, factors_of(x))
    return arithmetic.total(exponent * powers.log(base) for base, exponent in pairs)


def _has_many_divisors(x: Number) -> bool:
    """Such a product, as a likelihood often is, has a long slope, but its logarithm has not."""
    return sum(map(is_divisor, factors_of(x))) > 4


def _is_mild(exponent: Number) -> bool:
    return is_whole(exponent) and abs(exponent) <= 4


def _split_power(
    base: Number, exponent: Number, like: Function, lower: Number, upper: Number
) -> tuple[Number, Number]:
    """A power as a factor, and the logarithm of a positive size."""
    if isinstance(base, Real) and base.op in (GAMMA, BETA):
        return ONE, exponent * logarithm_of(base)
    if not is_whole(exponent):
        if not is_nonnegative(base, like, lower, upper):
            raise Undecided("the base of a power is not proved to be zero or more")
        return ONE, exponent * powers.log(base)
    line = line_of(base)
    if line is not None and not lower < line[0] < upper:
        side = deciding.sign(line[1]) * (1 if line[0] <= lower else -1)
        return rational(side) ** exponent, exponent * powers.log(side * base)
    if _is_mild(exponent):
        return base**exponent, ZERO
    odd = exponent % 2
    return base**odd, (exponent - odd) / 2 * powers.log(base**2)


def _pole(function: Function, lower: Number, upper: Number) -> Number | None:
    """A point of the range at which it divides by a straight line's zero."""
    for node in function.nodes:
        if node.op is powers.POWER and deciding.is_evidently_positive(-node.args[1]):
            line = line_of(node.args[0])
            if line is not None and lower < line[0] < upper:
                return line[0]
    return None


def _smooth_signs(
    function: Function, lower: Number, upper: Number, slope: bool
) -> list[SignInterval]:
    if not has_free_variable(function.body):
        return [SignInterval(lower, upper, 0 if slope else deciding.sign(function.body), function)]
    if slope and any(node.op.has_branches and node.op is not EITHER for node in function.nodes):
        raise Undecided("a function that picks among options has no proved slope")
    if not slope and (line := line_of(function.body)) is not None:
        zero, side = line[0], deciding.sign(line[1])
        if lower < zero < upper:
            return [
                SignInterval(lower, zero, -side, function),
                SignInterval(zero, upper, side, function),
            ]
        return [SignInterval(lower, upper, side if zero <= lower else -side, function)]
    whole: Callable[[], Function] = function.partial if slope else lambda: function
    if not _has_many_divisors(function.body) and (coefficients := coefficients_of(whole().body)):
        with contextlib.suppress(NoPolynomial):
            found = polynomial_signs(flint_polynomial(coefficients), lower, upper)
            return [SignInterval(*part, function) for part in found]
    if (pole := _pole(function, lower, upper)) is not None:
        halves = pairwise([lower, pole, upper])
        return [interval for half in halves for interval in _smooth_signs(function, *half, slope)]
    terms = _terms(function.body, function, lower, upper)
    terms = [term.derivative() for term in terms] if slope else terms
    terms = [term for term in terms if has_free_variable(body := term.factor.function.body) or body]
    search = SignSearch(terms, whole, lower, upper)
    try:
        found = search.signs() if terms else [(lower, upper, 0)]
    except ExactZero as met:
        halves = pairwise([lower, met.args[0], upper])
        left, right = (_smooth_signs(function, *half, slope) for half in halves)
        if left[-1].sign == right[0].sign:
            left[-1] = left[-1]._replace(stop=right.pop(0).stop)
        return left + right
    except Undecided:
        if not is_zero(written_out(search.function).body):
            raise
        found = [(lower, upper, 0)]
    return [SignInterval(*interval, function) for interval in found]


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
            found[id(node)] = kink_of(node) or (node.args[0], ONE, ONE)
    return found


def _smooth_pieces(
    function: Function, lower: Number, upper: Number
) -> Iterator[tuple[Function, Number, Number]]:
    """The range, cut at each kink, with the formula that holds on each piece."""
    if not (kinks := _kinks(function)):
        yield function, lower, upper
        return
    margins = {
        key: intervals_of(Function(function.parameters, kink[0]), lower, upper)
        for key, kink in kinks.items()
    }

    def branch(start: Number, node: Real) -> Number | None:
        if (parts := margins.get(id(node))) is None:
            return None
        part = parts[bisect.bisect_right(parts, start, 1, key=lambda p: p.start) - 1]
        return kinks[id(node)][1 if part.sign >= 0 else 2]

    cuts = sorted(part.start for parts in margins.values() for part in parts[1:])
    for start, stop in pairwise([lower, *cuts, upper]):
        if start != stop:
            yield from _smooth_pieces(function.rewritten(partial(branch, start)), start, stop)


def intervals_of(
    function: Function, lower: Number, upper: Number, slope: bool = False
) -> list[SignInterval]:
    with job(lambda: "the formula is long, or has many peaks or changes of sign"):
        pieces = _smooth_pieces(function, lower, upper)
        return [interval for piece in pieces for interval in _smooth_signs(*piece, slope)]


def _room_below_shift(x: Real) -> Number | None:
    """For a constant less a tail or an exponential, what shows x >= 0 by being so itself."""
    shift, scale, term = arithmetic.parts(x)
    if scale < 0 and isinstance(term.op, Tail):
        return shift + scale * term.op.largest
    return -term.args[0] if 0 < -scale <= shift and term.op is powers.EXP else None


def _gap_between_tails(x: Real) -> Number | None:
    """For the mass between two points, what shows x >= 0 by being so itself."""
    if x.op is not arithmetic.SUM or len(x.args) != 2 or not all(map(has_free_variable, x.args)):
        return None
    (_, scale, one), (_, opposite, other) = parts = [arithmetic.parts(y) for y in x.args]  # type: ignore[arg-type]
    tail = one.op
    if not (isinstance(tail, Tail) and other.op is tail and scale == -opposite):
        return None
    *changes, step = (a - b for a, b in zip(one.args[: tail.shapes + 1], other.args, strict=False))
    changes.append(parts[0][0] + parts[1][0])
    if any(not isinstance(change, Rational) or change for change in changes):
        return None
    return simplified(scale * tail.direction * step)


def nonnegative_if(x: Real) -> Sequence[Number] | None:
    """Simpler formulas which, by the form of x, show x >= 0 if none of them is negative."""
    shift, scale, term = arithmetic.parts(x)
    if x.op is powers.POWER:
        return [] if isinstance(x.args[1], Rational) and x.args[1] % 2 == 0 else x.args[:1]
    if x.op.is_positive or isinstance(x.op, Tail):
        return []
    if x.op is MAXIMUM and not has_free_variable(total := x.args[0] + x.args[1]) and total >= 0:
        return []
    if term.op is MAXIMUM:
        sides = [shift + scale * arg for arg in term.args]
        if scale < 0 or any(map(powers.is_never_negative, sides)):
            return sides if scale < 0 else []
    if x.op is powers.LOG:
        return [x.args[0] - 1]
    if (gap := _room_below_shift(x)) is not None or (gap := _gap_between_tails(x)) is not None:
        return [gap]
    if isinstance(term.op, Root):  # it lies between its ends
        return None if term.op.infinite[scale < 0] else [shift + scale * term.args[1 + (scale < 0)]]
    return x.args if x.op in arithmetic.RING else None


def is_nonnegative(x: Number, like: Function, lower: Number, upper: Number) -> bool:
    """By the form of x, which copes with squares that touch zero anywhere, or else by its signs."""
    if not (isinstance(x, Real) and x.free):
        return x >= 0
    parts = nonnegative_if(x)
    with contextlib.suppress(Undecided, RecursionError):
        if parts is not None and all(is_nonnegative(p, like, lower, upper) for p in parts):
            return True
        if _kinks(function := Function(like.parameters, x)):
            pieces = _smooth_pieces(function, lower, upper)
            return all(is_nonnegative(smooth.body, like, *ends) for smooth, *ends in pieces)
        return all(part.sign >= 0 for part in _smooth_signs(function, lower, upper, False))
    return False


def sign_intervals(
    function: Callable[[Number], Any], lower: Number, upper: Number
) -> list[SignInterval]:
    """A range, cut wherever the function changes sign or has a kink.

    >>> [(s.stop, s.sign) for s in sign_intervals(lambda x: x**2 - 1, number(0), number(3))]
    [(Fraction(1, 1), -1), (Fraction(3, 1), 1)]
    """
    return intervals_of(closed_form(function), lower, upper)


def monotone_intervals(
    function: Callable[[Number], Any], lower: Number, upper: Number
) -> list[SignInterval]:
    """A range, cut wherever the function turns or has a kink. Each sign is that of its slope."""
    return intervals_of(without_cancellation(closed_form(function)), lower, upper, slope=True)


def highest_intervals(
    function: Callable[[Number], Any], lower: Number, upper: Number
) -> list[SignInterval] | None:
    """For a long formula, monotone intervals among which it has its greatest value."""
    closed = without_cancellation(closed_form(function))
    if closed.effort(deciding.FIRST_PRECISION) < _LONG or not is_explicit(closed.body):
        return None
    found: list[SignInterval] = []
    with contextlib.suppress(Undecided):
        for start, stop in high_ranges(closed, lower, upper):
            parts = intervals_of(closed, start, stop, slope=True)
            if not _kinks(closed):  # then it is low at a cut, and so on a slope that rises to one
                first = start is not lower and parts[0].sign < 0
                parts = parts[first : len(parts) - (stop is not upper and parts[-1].sign > 0)]
            found += parts
        return found
    return None


def may_have_gaps(function: Callable[[Number], Any]) -> bool:
    """Whether it has a kink outside any exponential, as it must to be zero on part of a range."""
    closed, outer = traced(function)
    nodes = graph.walk([closed.body], lambda node: node.free and node.op is not powers.EXP)
    return not outer and any(node.free and node.op in (CHOICE, MAXIMUM) for node in nodes)


def choice_margins(function: Callable[[Number], Any]) -> list[Function]:
    """What each choice turns on. Where one only touches zero, no interval shows the lone value."""
    closed = closed_form(function)
    return [Function(closed.parameters, node.args[0]) for node in closed.nodes if node.op is CHOICE]
