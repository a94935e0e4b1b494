"""Steps whose unknowns are jointly normal, given their parents."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from refbayes.distributions import MultivariateNormal, Normal
from refbayes.exact.algebra import (
    NOUGHT,
    UNIT,
    Algebra,
    Atom,
    Kind,
    Monomial,
    Multiples,
    Pencil,
    Poly,
    cancelled,
)
from refbayes.models.engine.statements import unchecked
from refbayes.models.engine.steps import Draws, Step

if TYPE_CHECKING:
    from numpy.random import Generator


class Gaussian(Step):
    """Unknowns that are jointly normal given their parents."""

    scales: frozenset[Atom]  # the parents on which their covariances depend

    def centre(self, multiples: Multiples) -> Poly:
        raise NotImplementedError

    def covariance(self, first: Multiples, second: Multiples) -> Poly:
        raise NotImplementedError

    def is_polynomial(self, monomial: Monomial) -> bool:
        return all(self.power((pair,)) for pair in monomial)

    def _exponent(self, monomial: Monomial) -> Multiples | None:
        """If it is the exponential of a combination of the unknowns."""
        if not all(atom.kind is Kind.EXP for atom, _ in monomial):
            return None
        terms = Poly.sum(atom.args[0] * k for atom, k in monomial).in_terms_of(self.variables)
        return (
            {m[0][0]: c for m, c in terms.items()}
            if all(self.power(m) == 1 for m in terms)
            else None
        )

    def mean_of(self, monomial: Monomial) -> Poly | None:
        """An exponential moves the means. Then by Stein, E x f = E x E f + Σ cov(x, y) E ∂f/∂y."""
        powers = tuple(pair for pair in monomial if self.power((pair,)))
        tilt = self._exponent(tuple(pair for pair in monomial if pair not in powers))
        if tilt is None:
            return super().mean_of(monomial) if self.law is not None else None

        @cache
        def moment(*factors: Atom) -> Poly:
            if not factors:
                return self._generating(tilt) if tilt else UNIT
            x, *others = factors
            shift = self.covariance({x: UNIT}, tilt) if tilt else NOUGHT
            pairs = [(self.centre({x: UNIT}) + shift, moment(*others))]
            for y, count in Counter(others).items():
                rest = others[: others.index(y)] + others[others.index(y) + 1 :]
                pairs.append((self.covariance({x: UNIT}, {y: UNIT}) * count, moment(*rest)))
            return Poly.sum(map(self.algebra.product, pairs))

        return moment(*(x for x, k in powers for _ in range(int(k))))

    def _generating(self, tilt: Multiples) -> Poly:
        return self.algebra.exp(self.centre(tilt) + self.covariance(tilt, tilt) * Fraction(1, 2))


class NormalStep(Gaussian):
    def __init__(
        self, algebra: Algebra, variable: Atom, mean: Poly, variance: Poly, rule: str
    ) -> None:
        super().__init__(algebra, [variable], mean.scope | variance.scope, rule)
        self.mean, self.variance, self.scales = mean, variance, variance.scope

    @cached_property
    def law(self) -> Any:
        mean, variance = map(self.algebra.formula, (self.mean, self.variance))
        return unchecked(Normal, mean, variance=variance)

    def centre(self, multiples: Multiples) -> Poly:
        return self.mean * cancelled(self.algebra, *multiples.values())

    def covariance(self, first: Multiples, second: Multiples) -> Poly:
        return self.algebra.product([*first.values(), *second.values(), self.variance])


class NormalBlock(Gaussian):
    law = None

    def __init__(self, pencil: Pencil, parents: Iterable[Atom], rule: str) -> None:
        super().__init__(pencil.algebra, pencil.unknowns, pencil.scope.union(parents), rule)
        self.pencil, self.scales = pencil, pencil.scope

    def centre(self, multiples: Multiples) -> Poly:
        return self.pencil.mean(multiples)

    def covariance(self, first: Multiples, second: Multiples) -> Poly:
        return self.pencil.covariance(first, second)

    def draw(self, rng: Generator, count: int, known: Draws) -> Draws:
        known = dict(known)
        for x in reversed(self.variables):
            step = NormalStep(self.algebra, x, *self.pencil.given_later(x), self.rule)
            known |= step.draw(rng, count, known)
        return {x: known[x] for x in self.variables}


class NormalVector(Gaussian):
    def __init__(
        self, algebra: Algebra, variables: Sequence[Atom], law: MultivariateNormal, rule: str
    ) -> None:
        self._means = dict(zip(variables, map(algebra.read, law.loc), strict=True))
        self._covariances = {
            (x, y): algebra.read(law.covariance_at(i, j))
            for i, x in enumerate(variables)
            for j, y in enumerate(variables)
        }
        self.law = law
        self.scales = frozenset().union(*(c.scope for c in self._covariances.values()))
        parents = self.scales.union(*(mean.scope for mean in self._means.values()))
        super().__init__(algebra, variables, parents, rule)

    def centre(self, multiples: Multiples) -> Poly:
        algebra = self.algebra
        return Poly.sum(
            algebra.expanded(self._means[x], most=1) * cancelled(algebra, c)
            for x, c in multiples.items()
        )

    def covariance(self, first: Multiples, second: Multiples) -> Poly:
        return Poly.sum(
            self.algebra.product([a, b, self._covariances[x, y]])
            for x, a in first.items()
            for y, b in second.items()
        )
