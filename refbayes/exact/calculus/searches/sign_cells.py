"""Whether a sum of terms keeps its sign on a cell, or is monotone there."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from flint import arb, arb_poly, ctx

from refbayes.exact.calculus.ends.near_ends import from_end, sign_within
from refbayes.exact.calculus.functions.rows import Rows
from refbayes.exact.calculus.searches.taylor import taylor
from refbayes.exact.core.balls import sign_of
from refbayes.exact.core.number import Number

_NO_SLACK = arb(0), arb(0)

# Terms cancel where their sum is so many times smaller than their sizes times their number.
_CANCELLING = 1024
_MAX_DEGREE = 64


def shared_sign(signs: Iterator[int]) -> int:
    first = next(signs, 0)
    return first if first and all(sign == first for sign in signs) else 0


class Term(NamedTuple):
    """factor(x) * exp(log(x)) for each row. The second part, its size, takes the powers."""

    factor: Rows
    log: Rows

    def derivative(self) -> Term:
        factor, rate = self.factor, self.log.slope.function.body
        return Term(factor.of(factor.slope.function.body + factor.function.body * rate), self.log)

    def signs_near(self, end: Number, step: Number) -> Callable[[arb], Iterable[int]]:
        """The sign in each row within a reach of an end, or zero where it is unknown."""
        seen = from_end(self.factor.function, end, step)
        if len(seen.parameters) == 1:
            return lambda reach: [sign_within(seen, reach)]
        rows = self.factor.of(seen.body)
        return lambda reach: (sign_of(near.factor) for near in rows.envelopes(reach))


class TermSum:
    """The rows that matter on a cell.

    A negligible row is absorbed by a large one: it becomes slack in that row's factor, and in the
    factor's slope. So far peaks cost nothing in the cell's halves.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        rows: Iterable[tuple[int, int]],
        slack: dict[tuple[int, int], tuple[arb, arb]],
        cancelled: bool = False,
    ) -> None:
        self.terms, self.rows, self.slack = terms, list(rows), slack
        self.cancelled = cancelled  # at the centre of the cell that this one is half of
        self.groups = [
            (terms[index], [place for _, place in group])
            for index, group in groupby(self.rows, operator.itemgetter(0))
        ]
        self._slack_at = [(i, slack[row]) for i, row in enumerate(self.rows) if row in slack]

    def each(self, part: Callable[[Term], Rows], x: arb) -> list[arb]:
        return [ball for term, places in self.groups for ball in part(term).at(x, places)]

    def factors(self, x: arb, order: int = 0) -> list[arb]:
        found = self.each(lambda term: term.factor.slope if order else term.factor, x)
        for index, slack in self._slack_at:
            found[index] += slack[order]
        return found

    def scales(self, x: arb) -> tuple[list[arb], int]:
        """Each row's log size less the largest, and which that is."""
        if len(self.rows) == 1:
            return [arb(0)], 0
        logs = self.each(lambda term: term.log, x)
        middles = list(map(arb.mid, logs))
        top = max(range(len(logs)), key=middles.__getitem__)
        scales = [log - logs[top] for log in logs]
        scales[top] = arb(0)
        return scales, top

    def value(self, x: arb, scales: list[arb]) -> arb:
        return sum(map(operator.mul, self.factors(x), map(arb.exp, scales)), arb(0))

    def sign_at(self, x: arb) -> int:
        return sign_of(self.value(x, self.scales(x)[0]))

    def sign_on(self, span: arb) -> int:
        """A finite rate shows that no size reaches zero or a pole."""
        is_regular = all(map(arb.is_finite, self.each(lambda term: term.log.slope, span)))
        return self.sign_at(span) if is_regular else 0

    def examined(self, span: arb) -> TermSum | Expansion | None:
        """None if the sum over its largest row is monotone or never zero, or else what matters."""
        centre, offset = span.mid(), arb(0, span.rad())
        rates = self.each(lambda term: term.log.slope, span)
        if not all(map(arb.is_finite, rates)):
            return self
        factors = self.factors(span)
        if shared_sign(map(sign_of, factors)):
            return None
        scales, top = self.scales(centre)
        rates = [rate - rates[top] for rate in rates]
        rates[top] = arb(0)
        sizes = [(scale + rate * offset).exp() for scale, rate in zip(scales, rates, strict=True)]
        values = list(map(operator.mul, factors, sizes))
        if not (value := sum(values, arb(0))).is_finite():
            return self
        if sign_of(value):
            return None
        bends = map(operator.add, self.factors(span, 1), map(operator.mul, factors, rates))
        slope = sum(slopes := list(map(operator.mul, bends, sizes)), arb(0))
        if sign_of(slope):
            return None
        parts = list(map(operator.mul, self.factors(centre), map(arb.exp, scales)))
        if sign_of((middle := sum(parts, arb(0))) + slope * offset):
            return None
        if not slope.is_finite():
            return self
        cancels = bool(_CANCELLING * abs(middle) < min(len(parts), 32) * sum(map(abs, parts)))
        if cancels and self.cancelled and (expansion := self._expanded(span, top, middle)):
            return expansion.examined(span)
        return self._absorbed(values, slopes, top, cancels)

    def _absorbed(self, values: list[arb], slopes: list[arb], top: int, cancels: bool) -> TermSum:
        negligible = values[top].abs_upper() * arb(2) ** (-2 * ctx.prec // 3)
        kept, (value, slope) = [], self.slack.get(self.rows[top], _NO_SLACK)
        for index, row in enumerate(self.rows):
            if values[index].abs_upper() < negligible:
                value, slope = value + values[index], slope + slopes[index]
            else:
                kept.append(row)
        return TermSum(self.terms, kept, self.slack | {self.rows[top]: (value, slope)}, cancels)

    def _expanded(self, span: arb, top: int, middle: arb) -> Expansion | None:
        """The sum over a constant, if its remainder is far below its value at the centre."""
        if not all(rows.is_elementary for term in self.terms for rows in term):
            return None
        origin = self.each(lambda term: term.log, span.mid())[top].mid()

        def whole(x: Any) -> Any:
            return sum(
                factor * (log - origin).exp()
                for term, places in self.groups
                for factor, log in zip(*(rows.series(x, places) for rows in term), strict=True)
            )

        degree = min(ctx.prec // 2, _MAX_DEGREE)
        if (polynomial := taylor(whole, span, degree)) is None:
            return None
        if not abs(polynomial[degree]) * span.rad() ** degree * _CANCELLING < abs(middle):
            return None
        logs, rates = self.each(lambda t: t.log, span), self.each(lambda t: t.log.slope, span)
        value, slope = _NO_SLACK
        for index, slack in self._slack_at:
            size = (logs[index] - origin).exp()
            value, slope = (
                value + slack[0] * size,
                slope + (slack[1] + slack[0] * rates[index]) * size,
            )
        return Expansion(polynomial, span.mid(), (value, slope))


class Expansion(NamedTuple):
    """A Taylor polynomial, with slack in its value and slope, that stands for a sum on a cell."""

    polynomial: arb_poly
    centre: arb
    slack: tuple[arb, arb]

    def sign_at(self, x: arb) -> int:
        return sign_of(self.polynomial(x - self.centre) + self.slack[0])

    def examined(self, span: arb) -> Expansion | None:
        moved, offset = self.polynomial(arb_poly([span.mid() - self.centre, 1])), arb(0, span.rad())
        value, slope = moved(offset) + self.slack[0], moved.derivative()(offset) + self.slack[1]
        return None if sign_of(value) or sign_of(slope) else self
