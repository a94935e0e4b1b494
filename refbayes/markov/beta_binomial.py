"""The x-chain of the sampler x | θ ~ Binomial(n, θ), θ | x ~ Beta(a + x, b + n - x).

Its eigenvalues are known: Diaconis, Khare and Saloff-Coste, "Gibbs sampling, exponential families
and orthogonal polynomials", Statistical Science 23 (2008).
"""

from __future__ import annotations

import itertools
import operator
from functools import cached_property
from typing import Any

from refbayes.distributions import BetaBinomial
from refbayes.errors import TooLarge
from refbayes.exact import ONE, Number, choose, integer, number, positive
from refbayes.markov.chain import MarkovChain, StateFunction
from refbayes.markov.kernel import Kernel, Stage, Weights, check_size

MAX_MATRIX_TRIALS = 1_000


def _rising_factorials(x: Number, count: int) -> list[Number]:
    return list(itertools.accumulate((x + k for k in range(count)), operator.mul, initial=ONE))


class BetaBinomialChain(MarkovChain):
    """From x, the next state is BetaBinomial(n, a + x, b + n - x)."""

    def __init__(self, n: Any, a: Any, b: Any) -> None:
        self.n, self.a, self.b = integer(n, "n"), positive(a, "a"), positive(b, "b")
        check_size(self.n + 1)
        self._states = list(range(self.n + 1))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"n": self.n, "a": self.a, "b": self.b}

    def __repr__(self) -> str:
        return repr(BetaBinomial(self.n, self.a, self.b)).replace(
            "BetaBinomial", "beta_binomial_chain"
        )

    @cached_property
    def _kernel(self) -> Kernel:  # type: ignore[override]
        n = self.n
        if n > MAX_MATRIX_TRIALS:
            raise TooLarge(f"this needs the whole matrix, and n is past {MAX_MATRIX_TRIALS:,}")
        heads, tails = _rising_factorials(self.a, 2 * n), _rising_factorials(self.b, 2 * n)
        both = [heads[k] * tails[2 * n - k] for k in range(2 * n + 1)]
        ways = [choose(number(n), number(y)) for y in range(n + 1)]
        rows = [{y: ways[y] * both[x + y] for y in range(n + 1)} for x in range(n + 1)]
        return Kernel([Stage(rows, n + 1, weighted=True)], reversible=True)

    def closed_classes(self) -> list[list[Any]]:
        return [self.states]

    @cached_property
    def _equilibria(self) -> list[Weights]:
        """By detailed balance between neighbours: the odds are P(x, x + 1) / P(x + 1, x)."""
        n, a, b = self.n, self.a, self.b
        odds = ((n - x) * (a + x) / ((x + 1) * (b + n - x - 1)) for x in range(n))
        return [dict(enumerate(itertools.accumulate(odds, operator.mul, initial=ONE)))]

    def spectral_gap(self) -> Number:
        return (self.a + self.b) / (self.n + self.a + self.b)

    def autocorrelation_time(self, function: StateFunction = None) -> Number:
        if function is None and self.n:
            # x less its mean is the eigenfunction of the second eigenvalue.
            return 2 / self.spectral_gap() - 1
        return super().autocorrelation_time(function)


def beta_binomial_chain(n: Any, a: Any, b: Any) -> MarkovChain:
    """The x-chain of the Gibbs sampler x | θ ~ Binomial(n, θ), θ | x ~ Beta(a + x, b + n - x).

    >>> beta_binomial_chain(16, 2, 4).autocorrelation_time()
    Fraction(19, 3)
    """
    return BetaBinomialChain(n, a, b)
