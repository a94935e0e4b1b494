"""The derivative of a term along one variable."""

from __future__ import annotations

from functools import cache

from refbayes.errors import Undecided
from refbayes.exact.calculus.lattice.arithmetics.bands import LOG_RISK
from refbayes.exact.calculus.lattice.arithmetics.specials import LOG_ERFC, SINE, Binet
from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.calculus.lattice.terms import Terms
from refbayes.exact.core.number import HALF, rational
from refbayes.exact.core.powers import PI, sqrt


def derivative(terms: Terms, term: Term, axis: int) -> Term:
    """It refuses a kink or a jump, so that the term is the integral of what it gives."""
    product, constant = terms.product, terms.constant

    @cache
    def slope(x: Term) -> Term:
        if x.op in ("constant", "variable"):
            return terms.one if x.data == axis else terms.zero
        if all(slope(y) is terms.zero for y in x.args):
            return terms.zero
        if x.op == "sum":
            return terms.combination((by, slope(y)) for by, y in x.parts)
        if x.op == "product":
            return terms.sum(
                *(product(slope(y), *x.args[:k], *x.args[k + 1 :]) for k, y in enumerate(x.args))
            )
        if x.op == "total":
            return terms.total(slope(x.args[0]), x.args[0].rows)
        if x.op == "logaddexp":
            shares = terms.expit(terms.minus(terms.zero, x.args[2])), terms.expit(x.args[2])
            return terms.sum(*map(product, shares, map(slope, x.args)))
        return product(outer(x, x.args[0]), slope(x.args[0]))

    def outer(x: Term, y: Term) -> Term:
        if x.op in ("exp", "rising", "within"):
            return x if x.op == "exp" else terms.one
        if x.op == "log":
            return terms.power(y, -1)
        if x.op == "power":
            return product(constant(rational(x.data)), terms.power(y, x.data - 1))
        if x.data is SINE:
            return terms.apply(SINE, terms.sum(y, constant(PI * HALF)))
        if x.data is LOG_ERFC:
            fall = terms.exp(terms.minus(terms.zero, terms.sum(terms.power(y, 2), x)))
            return product(constant(-2 / sqrt(PI)), fall)
        if x.data is LOG_RISK:
            fall = terms.minus(y, terms.sum(terms.exp(y), x))
            return terms.exp(terms.within(fall, fall, terms.zero))
        if isinstance(x.data, Binet):
            return product(terms.minus_one, terms.apply(Binet.of(x.data.order + 1), y))
        raise Undecided("a density has kinks, or a function whose slope has no bounds")

    return slope(term)
