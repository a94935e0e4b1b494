"""log Γ as a term, in which the large parts of Stirling's formula can cancel."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from refbayes.exact.calculus.lattice.arithmetics.specials import BINET
from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.core import powers
from refbayes.exact.core.number import HALF, ZERO, Rational, rational
from refbayes.exact.special.gamma import log_gamma

if TYPE_CHECKING:
    from refbayes.exact.calculus.lattice.terms import Terms

_HALF_LOG_TAU = powers.log(2 * powers.PI) / 2
_MOST_PER_ROW = 8  # logarithms, in place of a ratio of gamma functions


def stirling(terms: Terms, x: Term) -> Term:
    """log Γ(x). A shift is taken out, as the ratio Γ(x + shift) / Γ(x)."""
    if x.is_constant:
        return terms.folded(log_gamma, x)
    if x.op == "product" and terms.has_logarithm(x):
        x = terms.exp(terms.log(x))
    shift, parts = terms.expanded(x)
    if shift.sign and shift is not terms.zero and (rest := terms.combination(parts)).sign:
        return terms.sum(stirling(terms, rest), _log_rising(terms, rest, shift))
    above, half = terms.sum(x, terms.one), terms.constant(HALF)
    main = terms.product(terms.sum(x, half), terms.log(above))
    gains = terms.sum(main, terms.apply(BINET, above), terms.constant(_HALF_LOG_TAU))
    return terms.minus(gains, terms.sum(terms.log(x), above))


def _log_rising(terms: Terms, x: Term, count: Term) -> Term:
    """A column of them is marked as such, since its sum may have a shorter way."""
    if not count.rows and (short := rising_sum(terms, x, count, terms.one, 1)):
        return short
    start = terms.sum(x, terms.one)
    stop = terms.sum(start, count)
    ratio = terms.logaddexp(terms.zero, terms.minus(terms.log(count), terms.log(start)))
    main = terms.within(terms.product(terms.sum(x, terms.constant(HALF)), ratio), terms.zero, count)
    gains = main, terms.product(count, terms.log(stop)), terms.log(x), terms.apply(BINET, stop)
    losses = count, terms.log(terms.sum(x, count)), terms.apply(BINET, start)
    whole = terms.minus(terms.sum(*gains), terms.sum(*losses))
    return terms.node("rising", whole, data=(x, count)) if count.rows else whole


def rising_sum(terms: Terms, x: Term, count: Term, scale: Term, rows: int) -> Term | None:
    """For whole counts, the sum over the rows is one of multiples of log(x + k)."""
    most = _MOST_PER_ROW * (rows + 8)
    if x.rows or not all(
        type(k) is Rational and k.denominator == 1 and k < most for k in count.data
    ):
        return None
    ending = [ZERO] * (max(count.data).numerator + 1)
    for k, by in zip(*(y.data * (rows // len(y.data)) for y in (count, scale)), strict=True):
        ending[k.numerator] += by
    first, *others = reversed(list(itertools.accumulate(reversed(ending[1:]))))
    logs = [terms.product(terms.constant(first), terms.log(x))]
    if others:
        shifted = terms.log(terms.sum(x, terms.constant(*map(rational, range(1, len(others) + 1)))))
        logs.append(terms.total(terms.product(terms.constant(*others), shifted), len(others)))
    return terms.sum(*logs)
