"""Densities that are polynomials times exponentials between some knots, as their sums are too."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

from refbayes.distributions.derived.delegates import Delegate
from refbayes.distributions.derived.density import Piece
from refbayes.distributions.derived.mixture import Mixture
from refbayes.distributions.derived.pairs import SUM, Pair, is_convolution
from refbayes.distributions.derived.transformed import LocationScale
from refbayes.distributions.families.gamma import Gamma
from refbayes.distributions.families.laplace import Laplace
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Number,
    Rational,
    entire_entropy,
    exp,
    is_whole,
    polynomial,
    polynomial_coefficients,
    total,
    where,
)

_MOST_TERMS = 20_000
# Terms with different rates cancel, and more so the more of them there are.
MAX_STAGES = 24

Formula = Callable[[Number], Number]
Term = tuple[tuple[Number, Number, int], Number]


class Spline:
    """A sum of terms, each the inverse Laplace transform of size exp(-a s) / (s + rate)**(n + 1).

    That is size (x - a)**n exp(-rate (x - a)) / n! from a on, or for a negative rate minus that up
    to a. The sizes are held by a, rate and n. With no terms it stands for a law of another kind.
    """

    def __init__(self, terms: Iterable[Term] = ()) -> None:
        sizes: dict[tuple[Number, Number, int], Number] = defaultdict(lambda: ZERO)
        for key, size in terms:
            sizes[key] += size
        self.terms = [term for term in sizes.items() if term[1]]
        self.rates = {rate for (_, rate, _), _ in self.terms if rate}

    def __bool__(self) -> bool:
        return bool(self.terms)

    def plus(self, other: Spline) -> Spline:
        """The density of the sum of two variables, whose transform is the product of theirs."""
        if len(self.terms) * len(other.terms) > _MOST_TERMS:
            return Spline()
        return Spline(term for x in self.terms for y in other.terms for term in _product(x, y))

    def moved(self, loc: Number, scale: Number) -> Spline:
        return Spline(
            ((loc + scale * a, rate / scale, n), size / scale ** (n + 1))
            for (a, rate, n), size in self.terms
        )

    @cached_property
    def integral(self) -> Spline:
        return self.plus(Spline([((ZERO, ZERO, 0), ONE)]))

    @cached_property
    def pieces(self) -> list[tuple[Number, Number, Formula]]:
        """The whole line, cut at the knots, with the formula on each part."""
        ranges = pairwise([-INFINITY, *sorted({a for (a, _, _), _ in self.terms}), INFINITY])
        return [(start, stop, self._formula_from(start)) for start, stop in ranges]

    def _formula_from(self, start: Number) -> Formula:
        """The plain polynomials are added up about the start, where they cancel exactly."""
        length = 1 + max(n for (_, _, n), _ in self.terms)
        rows: dict[tuple[Number, Number], list[Number]] = defaultdict(lambda: [ZERO] * length)
        for (a, rate, n), size in self.terms:
            size /= math.factorial(n)
            if rate and (a <= start) == (rate > 0):
                rows[a, rate][n] = size if rate > 0 else -size
            for k in range(n + 1) if a <= start and not rate else ():
                rows[start, rate][k] += size * math.comb(n, k) * (start - a) ** (n - k)
        return partial(_at, dict(rows))

    def at(self, x: Number, form: Callable[[Formula], Formula] = lambda f: f) -> Number:
        """The value, or that of some other form of the piece that holds x."""

        def among(pieces: list[tuple[Number, Number, Formula]]) -> Number:
            if not (half := len(pieces) // 2):
                return form(pieces[0][2])(x)
            return where(
                x - pieces[half][0], partial(among, pieces[half:]), partial(among, pieces[:half])
            )

        return among(self.pieces)

    def entropy(self, lower: Number = -INFINITY, upper: Number = INFINITY) -> Number:
        """The part of it that comes from a range."""

        def of_piece(start: Number, stop: Number, formula: Formula) -> Number:
            unit = min([stop - start, *(1 / abs(rate) for rate in self.rates)])
            return entire_entropy(formula, start, stop, unit)

        pieces = ((max(start, lower), min(stop, upper), f) for start, stop, f in self.pieces)
        return total(
            of_piece(*piece) for piece in pieces if piece[0] < piece[1] and _has_mass(piece[2])
        )


def _product(first: Term, second: Term) -> Iterator[Term]:
    """By partial fractions: about each pole, the other factor is a binomial series."""
    ((a, r, m), u), ((b, s, n), v) = first, second
    if r == s:
        yield (a + b, r, m + n + 1), u * v
    for rate, gap, own, other in ((r, s - r, m, n), (s, r - s, n, m)) if r != s else ():
        for k in range(own + 1):
            coefficient = (-1) ** k * math.comb(other + k, k) / gap ** (other + k + 1)
            yield (a + b, rate, own - k), u * v * coefficient


def _at(rows: dict[tuple[Number, Number], list[Number]], x: Number) -> Number:
    return total(polynomial(row, x - a) * exp(rate * (a - x)) for (a, rate), row in rows.items())


def _has_mass(formula: Any) -> bool:
    return any(map(any, formula.args[0].values()))


def spline_of(law: Univariate) -> Spline:
    """Its density, if that is made of short polynomials and exponentials, all in fractions."""
    if isinstance(law, PolynomialSum):
        return law.spline
    if isinstance(law, Pair) and law.operation is SUM and not law.has_atoms:
        return spline_of(law.first).plus(spline_of(law.second))
    if isinstance(law, LocationScale) and all(type(x) is Rational for x in (law.loc, law.scale)):
        return spline_of(law.dist).moved(law.loc, law.scale)
    if (
        isinstance(law, Gamma)
        and is_whole(n := law.shape)
        and n <= MAX_STAGES
        and type(law.rate) is Rational
    ):
        return Spline([((ZERO, law.rate, int(n) - 1), law.rate**n)])
    if isinstance(law, Laplace):
        stage = spline_of(Gamma(1, scale=law.scale))
        return stage.plus(stage.moved(law.loc, -ONE)) if type(law.loc) is Rational else Spline()
    terms = []
    for weight, piece in law.pieces():
        for end, side in zip(piece.support(), (1, -1), strict=True):
            if piece.has_atoms or is_convolution(piece):
                return Spline()
            if not (isinstance(end, Rational) and isinstance(weight, Rational)):
                return Spline()
            try:
                row = polynomial_coefficients(lambda u: piece.pdf_inside(end + u))  # noqa: B023
            except InvalidInput:
                return Spline()
            if row is None or not all(isinstance(c, Rational) for c in row):
                return Spline()
            terms += [
                ((end, ZERO, n), side * weight * c * math.factorial(n)) for n, c in enumerate(row)
            ]
    return Spline(terms)


class PolynomialSum(Pair, Delegate):
    """Its pieces are written out only when they are needed, and so not for each partial sum."""

    has_atoms, has_density, is_integral = False, True, False

    def __init__(self, first: Univariate, second: Univariate) -> None:
        super().__init__(SUM, first, second)
        self.spline = spline_of(first).plus(spline_of(second))

    @cached_property
    def law(self) -> Any:
        pieces = [Piece(*piece) for piece in self.spline.pieces if _has_mass(piece[2])]
        return Mixture(pieces, [piece.area for piece in pieces])

    def entropy(self) -> Number:
        return self.spline.entropy()
