"""Poisson rates that share a gamma prior with an unknown rate: the pumps."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from refbayes.distributions import Gamma
from refbayes.exact import (
    ZERO,
    Number,
    factorial,
    integer,
    positive,
    product,
    rising,
    valid_by_construction,
)
from refbayes.models.gibbs import Draw, WithGibbs
from refbayes.models.inputs import indexed, listed, one_each, positive_prior
from refbayes.models.integrated import Integrated


class hierarchical_poisson(Integrated, WithGibbs):
    """counts[j] ~ Poisson(theta[j] exposure[j]), and theta[j] ~ Gamma(alpha, rate=beta).

    `alpha` is a number, and `beta` is any prior on the positive numbers.

    >>> post = hierarchical_poisson([5, 1], exposure=[9, 2], alpha=2, beta=Gamma(1, rate=1))
    >>> digits(post["theta[1]"].mean(), 6)
    '0.630809'
    """

    def __init__(self, counts: Any, *, exposure: Any = 1, alpha: Any, beta: Any) -> None:
        self.counts = listed(counts, "counts", integer)
        self.exposure = one_each(exposure, "exposure", positive, len(self.counts))
        self.alpha, self.beta = positive(alpha, "alpha"), positive_prior(beta, "beta")
        self._thetas = indexed("theta", len(self.counts))
        self._shapes: dict[Number, Number] = defaultdict(int)  # type: ignore[arg-type]
        for count, time in zip(self.counts, self.exposure, strict=True):
            self._shapes[time] += self.alpha + count
        self._integrate_out("beta", self.beta, ["beta", *self._thetas], lower=ZERO)

    def _likelihood(self, beta: Number) -> Number:
        """Given beta, the counts are negative binomial."""
        spread = product((beta + time) ** -shape for time, shape in self._shapes.items())
        return beta ** (self.alpha * len(self.counts)) * spread

    def _constant(self) -> Number:
        return product(
            rising(self.alpha, count) * time**count / factorial(count)
            for count, time in zip(self.counts, self.exposure, strict=True)
        )

    @valid_by_construction()
    def _given(self, name: str, beta: Number) -> Gamma:
        j = self._places[name] - 1
        return Gamma(self.alpha + self.counts[j], rate=beta + self.exposure[j])

    def _constants(self) -> tuple[Any, ...]:
        return self.counts, self.exposure, self.alpha

    def _sweep(self, draw: Draw, counts: Any, exposure: Any, alpha: float) -> None:
        theta = draw.gamma(self._thetas, alpha + counts, rate=exposure + draw["beta"])
        draw.rate("beta", self.beta, events=alpha * len(theta), exposure=theta.sum())
