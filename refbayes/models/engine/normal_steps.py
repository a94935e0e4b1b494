"""Steps whose unknowns are jointly normal, given their parents."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from refbayes.distributions import MultivariateNormal, Normal
from refbayes.exact.algebra import UNIT, Algebra, Atom, Monomial, Multiples, Pencil, Poly, cancelled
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

    def factors(self, monomial: Monomial) -> list[Atom] | None:
        """If it is a product of some of the unknowns."""
        if not all(self.power((pair,)) for pair in monomial):
            return None
        return [x for x, k in monomial for _ in range(int(k))]

    def mean_of(self, monomial: Monomial) -> Poly | None:
        """By Stein's identity: E x f = E x E f + Σ cov(x, y) E ∂f/∂y."""

        @cache
        def moment(*factors: Atom) -> Poly:
            if not factors:
                return UNIT
            x, *others = factors
            pairs = [(self.centre({x: UNIT}), moment(*others))]
            for y, count in Counter(others).items():
                rest = others[: others.index(y)] + others[others.index(y) + 1 :]
                pairs.append((self.covariance({x: UNIT}, {y: UNIT}) * count, moment(*rest)))
            return Poly.sum(map(self.algebra.product, pairs))

        if (factors := self.factors(monomial)) is None:
            return super().mean_of(monomial) if self.law is not None else None
        return moment(*factors)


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
