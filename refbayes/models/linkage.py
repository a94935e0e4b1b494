"""The genetic linkage model."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import Beta
from refbayes.exact import HALF, Column, choose, factorial, integer, invalid, product
from refbayes.models.conjugate import Chance
from refbayes.models.gibbs import Draw, WithGibbs
from refbayes.models.inputs import beta_prior, listed
from refbayes.models.summed import Summed, check_terms

_UNIFORM = Beta(1, 1)


class linkage(Summed, WithGibbs):
    """Four counts are multinomial, with chances (2 + theta, 1 - theta, 1 - theta, theta) / 4.

    Once the first count is split into its parts of chance 1/2 and theta/4, the Beta prior is
    conjugate. The split is summed out.

    >>> linkage([3, 1, 0, 1])["theta"].mean()
    Fraction(313, 560)
    """

    def __init__(self, counts: Any, *, prior: Any = _UNIFORM) -> None:
        self.counts, self.prior = listed(counts, "counts", integer), beta_prior(prior, "prior")
        if len(self.counts) != 4:
            raise invalid("counts", counts, "a list of four")
        first, second, third, fourth = self.counts
        splits = range(check_terms(first + 1))
        theta = Chance(self.prior, [z + fourth for z in splits], [second + third] * len(splits))
        ways = Column.of(splits).map(lambda z: choose(first, z) * 2 ** (first - z))
        size = sum(self.counts)
        self._sum_out(
            ways * theta.evidences(),
            {"theta": theta},
            constant=factorial(size) / product(map(factorial, self.counts)) * HALF ** (2 * size),
        )

    def _constants(self) -> tuple[Any, ...]:
        return self.prior.a, self.prior.b

    def _sweep(self, draw: Draw, a: float, b: float) -> None:
        first, second, third, fourth = self.counts
        split = draw.binomial("split", first, draw["theta"] / (2 + draw["theta"]))
        draw.beta("theta", a + split + fourth, b + second + third)
