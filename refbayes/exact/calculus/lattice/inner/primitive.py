"""The integral over a normal random effect of a Poisson or a binomial likelihood, as a number."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from flint import arb

from refbayes.exact.core.number import Number, Real
from refbayes.exact.core.primitive import Primitive

if TYPE_CHECKING:
    from refbayes.exact.calculus.lattice.inner.arithmetics import Inner
    from refbayes.exact.calculus.lattice.term import Term
    from refbayes.exact.calculus.lattice.terms import Terms
    from refbayes.exact.core.identities import Normaliser


class Effect(Primitive):
    """Of m, s > 0, and numbers y and n > 0. Let Z be standard normal, and t = m + s Z.

    The likelihood is exp(y t) / (1 + exp(t))**n, or else exp(y t - n exp(t)). Order 0 is the
    logarithm of its mean, and a higher one is that moment of Z given the data.
    """

    def __init__(self, is_logistic: bool, order: int) -> None:
        self.is_logistic, self.order = is_logistic, order
        loss = "mpmath.log1p(mpmath.exp(t))" if is_logistic else "mpmath.exp(min(t, 9999))"
        height = f"(lambda t: mpmath.exp(y * t - n * {loss}))(m + s * z) * mpmath.npdf(z)"
        quad = f"lambda k: mpmath.quad(lambda z: z**k * {height}, mpmath.linspace(-32, 32, 129))"
        value = f"f({order}) / f(0)" if order else "mpmath.log(f(0))"
        self.template = f"(lambda m, s, y, n: (lambda f: {value})({quad}))" + "({}, {}, {}, {})"

    @property
    def inner(self) -> Inner:
        from refbayes.exact.calculus.lattice.inner.arithmetics import Inner  # it needs NumPy

        return Inner(self.is_logistic, self.order)

    def ball(self, *args: arb) -> arb:
        return self.inner.ball(*args)

    def term(self, terms: Terms, m: Term, s: Term, y: Term, n: Term) -> Term:
        return terms.node("inner", m, terms.log(s), y, n, data=self.inner)

    def build(self, *args: Number) -> Number:
        return Real(self, *args)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Effect) and self.template == other.template

    def __hash__(self) -> int:
        return hash(self.template)

    def key(self, normaliser: Normaliser) -> Hashable:
        return self

    def effort(self, bits: int) -> float:
        return bits * (40 + bits / 2)
