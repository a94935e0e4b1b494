"""The determinant, a least value and a best value of Σ w_g Q_g, as numbers.

Each Q_g is a sum of squares of straight lines. The arguments are the weights w_g, all positive.
"""

from __future__ import annotations

import itertools
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from flint import arb

from refbayes.exact.calculus.lattice.known_bounds import Within
from refbayes.exact.core import arithmetic
from refbayes.exact.core.number import HALF, ZERO, Number, Rational, Real, rational
from refbayes.exact.core.primitive import Primitive

if TYPE_CHECKING:
    from refbayes.exact.calculus.lattice.term import Term
    from refbayes.exact.calculus.lattice.terms import Terms
    from refbayes.exact.core.formula import Writer

# A homogeneous polynomial: the coefficient of each list of powers.
Polynomial: TypeAlias = dict[tuple[int, ...], int]


def _written(polynomial: Polynomial, weights: tuple[Number, ...]) -> Number:
    return arithmetic.total(
        rational(c) * arithmetic.product(map(pow, weights, powers))
        for powers, c in polynomial.items()
    )


class Ratio(Primitive):
    """`scale` times top over bottom, which has no negative term. The form has so many `rows`."""

    def __init__(self, top: Polynomial, bottom: Polynomial, scale: Fraction, rows: int) -> None:
        self.top = {powers: c * scale.numerator for powers, c in top.items()}
        self.bottom = {powers: c * scale.denominator for powers, c in bottom.items()}
        self.rows = rows

    @cached_property
    def _quotient(self) -> Any:
        from refbayes.exact.calculus.lattice.ratios.quotients import Quotient  # it needs NumPy

        return Quotient(self.top, self.bottom)

    def ball(self, *weights: arb) -> arb:
        return self._quotient.ball(*weights)

    def floats(self, *weights: Any) -> Any:
        return self._quotient.floats(*weights)

    def build(self, *weights: Number) -> Number:
        is_exact = all(isinstance(w, Rational) for w in weights)
        return self._written(weights) if is_exact else Real(self, *weights)

    def _written(self, weights: tuple[Number, ...]) -> Number:
        return _written(self.top, weights) / _written(self.bottom, weights)

    def partial(self, node: Real, index: int) -> Number:
        def over_bottom(polynomial: Polynomial) -> Number:
            top = {powers: c * powers[index] for powers, c in polynomial.items() if powers[index]}
            return (
                Real(Ratio(top, self.bottom, Fraction(1), self.rows), *node.args) if top else ZERO
            )

        return (over_bottom(self.top) - node * over_bottom(self.bottom)) / node.args[index]

    def source(self, writer: Writer, node: Real) -> str:
        return writer.write(self._written(node.args))

    def _at(self, terms: Terms, weights: tuple[Term, ...]) -> Term:
        """The same term for each ratio of one form."""
        from refbayes.exact.calculus.lattice.ratios.weights import Gathering

        logs = list(map(terms.log, weights))
        gaps = itertools.starmap(terms.minus, itertools.combinations(logs, 2))
        return terms.node("inner", *logs, *gaps, data=Gathering(len(logs), self.rows))

    def effort(self, bits: int) -> float:
        return len(self.top) + len(self.bottom)


class Least(Ratio):
    """The least value of the form, with one straight line held at 1."""

    is_positive = True

    @cached_property
    def _rules(self) -> Any:
        from refbayes.exact.calculus.lattice.ratios.rules import LogLeast

        return LogLeast(self._quotient)

    def term(self, terms: Terms, *weights: Term) -> Term | None:
        if any(w.rows for w in weights):
            return None
        return terms.exp(terms.node("inner", self._at(terms, weights), data=self._rules))


class Determinant(Least):
    """Of the form's matrix. It is a product of least values, which are the pivots."""

    @cached_property
    def _rules(self) -> Any:
        from refbayes.exact.calculus.lattice.ratios.rules import LogDeterminant

        return LogDeterminant(self._quotient)


class Best(Ratio):
    """A straight line's value where the form is least.

    `least` is the form's least value, and `pivot` is that of its quadratic part with the line at 1.
    """

    def __init__(
        self, top: Polynomial, bottom: Polynomial, scale: Fraction, least: Least, pivot: Least
    ) -> None:
        super().__init__(top, bottom, scale, least.rows)
        self.least, self.pivot = least, pivot

    @cached_property
    def _rules(self) -> Any:
        from refbayes.exact.calculus.lattice.ratios.rules import Average

        return Average(self._quotient)

    @cached_property
    def _pinned(self) -> tuple[int, Fraction] | None:
        """A weight that holds the line to zero as it grows, and the limit of it over the pivot."""
        for g in range(len(next(iter(self.bottom)))):
            top, *others = (
                max(polynomial, key=lambda powers: (powers[g], powers))
                for polynomial in (self.pivot.top, self.pivot.bottom, self.top)
            )
            if all(powers[g] < top[g] for powers in others):
                return g, Fraction(self.pivot.bottom[others[0]], self.pivot.top[top])
        return None

    def term(self, terms: Terms, *weights: Term) -> Term | None:
        if any(w.rows for w in weights):
            return None

        def log_root(factor: Fraction, divisor: Any) -> Term:
            least: Any = self.least.term(terms, *weights)
            scale = terms.constant(rational(*factor.as_integer_ratio()))
            square = terms.product(scale, least, terms.power(divisor, -1))
            return terms.product(terms.constant(HALF), terms.log(square))

        sizes = [log_root(Fraction(1), self.pivot.term(terms, *weights))]
        if self._pinned:
            sizes.append(log_root(self._pinned[1], weights[self._pinned[0]]))
        return terms.node("inner", self._at(terms, weights), *sizes, data=self._rules)


class Written(Within):
    """A ratio's plain formula, and then its weights. In one variable every method can use that."""

    def __init__(self, ratio: Least | Best) -> None:
        self.ratio, self.is_positive = ratio, ratio.is_positive

    def term(self, terms: Terms, _: Term, *weights: Term) -> Term | None:
        return self.ratio.term(terms, *weights)
