"""Running a model's Gibbs sampler.

A model writes one sweep as the textbook does, on NumPy floats. The same lines run on exact numbers,
which is how the tests prove each conditional proportional to the joint density.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from refbayes.distributions import Finite, Flat, Gamma, LogFlat
from refbayes.distributions.base import MAX_DRAWS, generator
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact import integer, invalid, on_floats
from refbayes.models.engine.centred import Centred
from refbayes.models.model import Model
from refbayes.models.posterior import Posterior

if TYPE_CHECKING:
    from numpy.random import Generator

Names = str | list[str]

MAX_SWEEPS = 10_000_000

_TINY = sys.float_info.min
_LARGEST_LOG = 700
_MOST_STEPS_OUT = 64


class Draw:
    """The state of a chain. Each method draws some of it anew, and returns what it drew."""

    def __init__(self, state: dict[str, Any], rng: Generator, priors: dict[str, Any]) -> None:
        import numpy as np

        self.state, self._rng, self._priors, self._np = state, rng, priors, np

    def __getitem__(self, names: Names) -> Any:
        if isinstance(names, str):
            return self.state[names]
        return self._np.array([self.state[name] for name in names])

    def _keep(self, names: Names, values: Any) -> Any:
        if isinstance(names, str):
            self.state[names] = values
        else:
            self.state.update(zip(names, values.tolist(), strict=True))
        return values

    def log(self, x: float) -> float:
        # A draw with a tiny shape may round to zero.
        return math.log(x or _TINY)

    def logistic(self, x: Any) -> Any:
        return self._np.exp(-self._np.logaddexp(0, -x))

    def normal(self, names: Names, mean: Any, *, variance: Any) -> Any:
        return self._keep(names, self._rng.normal(mean, variance**0.5))

    def gamma(self, names: Names, shape: Any, *, rate: Any) -> Any:
        return self._keep(names, self._rng.standard_gamma(shape) / rate)

    def beta(self, name: str, a: float, b: float) -> Any:
        return self._keep(name, self._rng.beta(a, b))

    def binomial(self, name: str, trials: Any, chance: Any) -> Any:
        return self._keep(name, self._rng.binomial(trials, chance))

    def choice(self, name: str, values: Any, log_weights: Any) -> int:
        """One of the values, by the largest log weight with Gumbel noise. It returns the place."""
        place = int((log_weights + self._rng.gumbel(size=len(values))).argmax())
        self._keep(name, values[place].item())
        return place

    def coefficients(self, names: list[str], rows: Any) -> Any:
        """From the density ∝ exp(-|X beta - y|**2 / 2), for the rows of X with y beside them."""
        linalg, size = self._np.linalg, len(names)
        triangle = linalg.qr(rows, mode="r")[:size]
        noisy = triangle[:, size] + self._rng.standard_normal(size)
        return self._keep(names, linalg.solve(triangle[:, :size], noisy))

    def rate(self, name: str, prior: Univariate, events: float, exposure: float) -> Any:
        """From the prior times x**events exp(-exposure x)."""
        if isinstance(prior, Gamma):
            return self.gamma(name, float(prior.shape) + events, rate=float(prior.rate) + exposure)
        if isinstance(prior, Flat | LogFlat):
            return self.gamma(name, events + isinstance(prior, Flat), rate=exposure)
        return self._reweighted(name, prior, lambda x: events * math.log(x) - exposure * x)

    def scale(self, name: str, prior: Univariate, count: int, squares: float) -> Any:
        """From the prior times x**-count exp(-squares / (2 x**2))."""
        squares = max(squares, _TINY)
        if isinstance(prior, Flat | LogFlat):
            chi_squared = self._rng.chisquare(count - isinstance(prior, Flat))
            return self._keep(name, math.sqrt(squares / chi_squared))
        return self._reweighted(name, prior, lambda x: -count * math.log(x) - squares / x / x / 2)

    def _reweighted(
        self, name: str, prior: Univariate, log_likelihood: Callable[[float], float]
    ) -> Any:
        """With no conjugacy: a draw if the prior is finite, or else a step of slice sampling."""
        if name not in self._priors:
            self._priors[name] = _on_floats(name, prior)
        if isinstance(prior, Finite):
            values, log_prior = self._priors[name]
            self.choice(name, values, log_prior + [log_likelihood(x) for x in values])
            return self.state[name]
        lower, upper, log_prior = self._priors[name]

        def log_density(log_x: float) -> float:
            if abs(log_x) > _LARGEST_LOG or not lower <= (x := math.exp(log_x)) <= upper:
                return -math.inf
            return float(log_prior(x) + log_likelihood(x) + log_x)

        return self._keep(name, math.exp(_slice(log_density, self.log(self[name]), self._rng)))


def _on_floats(name: str, prior: Univariate) -> tuple[Any, ...]:
    import numpy as np

    if not prior.has_atoms:
        return *map(float, prior.support()), on_floats(prior.pdf_inside, log=True)
    if not isinstance(prior, Finite) or prior.pmf(0):
        rule = "a density, or finitely many positive values, for a Gibbs sampler to move on"
        raise invalid(f"the prior on {name}", prior, rule)
    values, chances = np.array([item for item in prior.items() if item[1]], dtype=float).T
    return values, np.log(chances)


def _slice(log_density: Callable[[float], float], x: float, rng: Generator) -> float:
    """A step that keeps the density: stepping out, then shrinking (Neal 2003)."""
    level = log_density(x) - rng.standard_exponential()
    if not math.isfinite(level):
        raise ValueError("it has no density")
    low = x - rng.random()
    high, steps_down = low + 1, int(rng.random() * _MOST_STEPS_OUT)
    steps_up = _MOST_STEPS_OUT - 1 - steps_down
    while steps_down and log_density(low) >= level:
        low, steps_down = low - 1, steps_down - 1
    while steps_up and log_density(high) >= level:
        high, steps_up = high + 1, steps_up - 1
    while not log_density(proposal := low + (high - low) * rng.random()) >= level:
        low, high = (proposal, high) if proposal < x else (low, proposal)
    return proposal


class Classic(Posterior):
    """A named model. Besides declaring itself, it supplies `_constants` and `_sweep`."""

    # What a symmetry of the model shows: the parameters whose marginals are their own mirror
    # images, and those that have the marginal of another.
    _centred: Collection[str] = ()
    _twins: Mapping[str, str] = MappingProxyType({})
    _patience = math.inf  # its own limits bound its size

    def _solve(self, model: Model, names: Sequence[str] = ()) -> None:
        """`names` are those to report, if not all in the order declared."""
        quantities = model.statements.quantities
        self._names = list(names or quantities)
        super().__init__(
            replace(model.statements, quantities={n: quantities[n] for n in self._names})
        )

    def _marginal(self, name: str) -> Univariate:
        marginal = super()._marginal(self._twins.get(name, name))
        return Centred(marginal) if name in self._centred else marginal

    def _constants(self) -> tuple[Any, ...]:
        """The numbers, and lists of them, that a sweep needs. Python's ints stay whole."""
        raise NotImplementedError

    # Called with a Draw and the constants, it draws each parameter once, given the others.
    _sweep: Callable[..., None]

    def _as_floats(self) -> list[Any]:
        import numpy as np

        arrays = [np.array(constant) for constant in self._constants()]
        arrays = [array if array.dtype.kind == "i" else array.astype(float) for array in arrays]
        return [array if array.ndim else array.item() for array in arrays]

    @cached_property
    def _on_floats(self) -> tuple[list[Any], dict[str, Any]]:
        """The constants, and a place for priors as a Draw prepares them."""
        return self._as_floats(), {}

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in super().__getstate__().items() if name != "_on_floats"
        }

    def step(self, state: Mapping[str, Any], rng: Any = None) -> dict[str, Any]:
        """The state after one sweep of the model's Gibbs sampler. A state maps names to floats."""
        return dict(zip(self._names, next(self._chain(state, generator(rng))), strict=True))

    def gibbs(self, sweeps: Any, rng: Any = None, start: Any = None) -> dict[str, Any]:
        """A run of the model's Gibbs sampler, as an array for each name.

        `rng` is a NumPy generator or a seed. The run starts from an independent draw of the
        posterior, so that it needs no warm-up, unless `start` gives a state.
        """
        import numpy as np

        count, rng = integer(sweeps, "sweeps", at_least=1), generator(rng)
        if count > MAX_SWEEPS or count * len(self) > MAX_DRAWS:
            raise TooLarge(
                f"a run is limited to {MAX_SWEEPS:,} sweeps and {MAX_DRAWS:,} values in all"
            )
        chain = self._chain(self.rvs(rng=rng) if start is None else start, rng)
        run = np.fromiter(chain, np.dtype((float, (len(self),))), count)
        return {
            name: column.astype(type(last))
            for name, column, last in zip(self._names, run.T, next(chain), strict=True)
        }

    def _chain(self, start: Any, rng: Generator) -> Any:
        constants, priors = self._on_floats
        try:
            state = {name: float(start[name]) for name in self._names}
        except (LookupError, TypeError, ValueError):
            rule = f"a number for each of {', '.join(self._names[:20])}"
            raise invalid("the state", start, rule) from None
        draw = Draw(state, rng, priors)
        try:
            if not all(map(math.isfinite, state.values())):
                raise ValueError("it is not finite")
            while True:
                self._sweep(draw, *constants)
                yield [state[name] for name in self._names]
        except InvalidInput:
            raise
        except (ValueError, ZeroDivisionError, OverflowError) as problem:
            rule = f"one that the posterior allows and floats can hold ({problem})"
            raise invalid("the state", start, rule) from None
