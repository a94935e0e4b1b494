"""A rule for success that compares two arms. `SuccessRule` makes it."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any

from refbayes.distributions import Flat, Normal
from refbayes.distributions.base import Value, one_of
from refbayes.distributions.derived.atom_sums import over_atoms
from refbayes.distributions.derived.variables import are_independent
from refbayes.distributions.generic.mass_regions import first_whole
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact import (
    HALF,
    ZERO,
    Number,
    brief,
    invalid,
    is_collection,
    is_infinite,
    number,
    probability,
)
from refbayes.inference import FixedTrials, NormalMean, PoissonCounts, posterior, predictive
from refbayes.inference.decisions.arms import proper
from refbayes.inference.decisions.comparisons import prob_greater

MAX_TRIALS = 20_000


def _pair(given: Any, name: str) -> tuple[Any, Any]:
    both = tuple(given) if isinstance(given, tuple | list) else (given, given)
    if len(both) != 2:
        raise invalid(name, given, "one for both arms, or a pair")
    return both[0], both[1]


class TwoArmRule(Value):
    """Succeed if P(θ1 - θ2 > above | data) > level, or if P(θ1 - θ2 < below | data) > level."""

    def __init__(
        self,
        prior: Any,
        experiment: Any,
        *,
        above: Any = None,
        below: Any = None,
        level: Any = "0.95",
    ) -> None:
        self.prior, self.experiment = _priors(prior), _pair(experiment, "experiment")
        self._is_normal = all(isinstance(x, NormalMean) for x in self.experiment)
        if self._is_normal and not all(isinstance(x, Normal | Flat) for x in self.prior):
            raise invalid("prior", prior, "Normal or Flat, for two normal means")
        if not (
            self._is_normal
            or all(isinstance(x, FixedTrials | PoissonCounts) for x in self.experiment)
        ):
            raise invalid("experiment", experiment, "FixedTrials, PoissonCounts or two NormalMean")
        self._ends = [x.sampling(HALF).support()[1] for x in self.experiment]
        if self._ends[1] > MAX_TRIALS and not is_infinite(self._ends[1]):
            raise TooLarge(f"the second arm's trials are past the limit of {MAX_TRIALS:,}")
        side, threshold = one_of("SuccessRule", above=above, below=below)
        self._threshold, self._is_above = number(threshold, side), side == "above"
        setattr(self, side, self._threshold)
        self.level = probability(level, "level")
        if self.level in (0, 1):
            raise invalid("level", level, "strictly between 0 and 1")

    def __repr__(self) -> str:
        return super().__repr__().replace("TwoArmRule", "SuccessRule", 1)

    def _posteriors(self, outcome: Any) -> list[Any]:
        if not (is_collection(outcome) and len(outcome) == 2):
            raise invalid("the outcome", outcome, "a pair, with one for each arm")
        return list(map(posterior, self.prior, self.experiment, outcome))

    def probability(self, outcome: Any) -> Number:
        """The posterior probability that the rule compares with its level."""
        first, second = self._posteriors(outcome)
        if self._is_above:
            return prob_greater(first, second, by=self._threshold)
        return prob_greater(second, first, by=-self._threshold)

    def succeeds(self, outcome: Any) -> bool:
        return self.probability(outcome) > self.level

    @cached_property
    def _switches(self) -> dict[int, Number]:
        return {}

    def _switch(self, second: int) -> Number:
        """The least first count with the verdict of large ones, or else one past the last.

        A larger count moves its arm's whole posterior up, so the switches form a staircase.
        """
        if second not in self._switches:
            last = self._ends[0]
            if is_infinite(last) and not is_infinite(self.prior[0].support()[1]):
                raise InvalidInput("with PoissonCounts, the first prior must have no upper bound")

            def has_switched(first: int) -> bool:
                return self.succeeds((first, second)) == self._is_above

            guess = int(self._switches.get(second - 1, second))
            self._switches[second] = number(first_whole(has_switched, guess, ZERO, last + 1))
        return self._switches[second]

    @property
    def boundary(self) -> list[int | None]:
        """For each count in the second arm, the least favourable first count that succeeds."""
        if is_infinite(self._ends[1]):
            raise TooLarge(f"the outcomes of {self.experiment[1]} are too many to list")
        lasts = (self._switch(k) - (not self._is_above) for k in range(int(self._ends[1]) + 1))
        return [int(k) if 0 <= k <= self._ends[0] else None for k in lasts]

    def _chance_given(self, first: Univariate, second: Number) -> Number:
        return (first.sf_at if self._is_above else first.cdf_at)(self._switch(int(second)) - 1)

    def _chance_under(self, first: Any, second: Any) -> Number:
        if not self._is_normal:
            return over_atoms(second, partial(self._chance_given, first))
        # The posterior of the difference has a fixed spread, and a mean that is linear in the data.
        at_zero, at_one = self._posteriors((0, 0)), self._posteriors((1, 1))
        weights = [one.loc - zero.loc for zero, one in zip(at_zero, at_one, strict=True)]
        belief = Normal(at_zero[0].loc - at_zero[1].loc, variance=sum(x.variance for x in at_zero))
        edge = self._threshold - (belief.isf if self._is_above else belief.ppf)(self.level)
        shifts = weights[0] * first, weights[1] * second
        if self._is_above:
            return prob_greater(*shifts, by=edge)
        return prob_greater(*shifts[::-1], by=-edge)

    def power(self, theta: Any) -> Any:
        """The chance of success given (θ1, θ2). It maps over a list of pairs."""
        if is_collection(theta) and all(map(is_collection, theta := list(theta))):
            return list(map(self.power, theta))
        pairs = zip(self.experiment, _pair(theta, "θ"), strict=True)
        return self._chance_under(*(experiment.sampling(x) for experiment, x in pairs))

    def chance_of_success(self, prior: Any = None) -> Number:
        """The chance of success when θ1 and θ2 are drawn from priors, by default the rule's."""
        beliefs = [
            proper(x, "the prior for θ") for x in _priors(self.prior if prior is None else prior)
        ]
        return self._chance_under(*map(predictive, beliefs, self.experiment))


def _priors(given: Any) -> tuple[Univariate, Univariate]:
    first, second = _pair(given, "prior")
    if not (isinstance(first, Univariate) and isinstance(second, Univariate)):
        raise invalid("prior", given, "a distribution of one number, or a pair of them")
    if first is not second and not are_independent([first, second]):
        raise InvalidInput(f"the priors {brief(given)} depend on each other, but arms must not")
    return first, second
