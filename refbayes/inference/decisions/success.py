"""Trial designs that declare success when a posterior probability is high enough."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from refbayes.distributions.base import Value, one_of
from refbayes.distributions.discrete import first_whole
from refbayes.distributions.univariate import Univariate
from refbayes.exact import HALF, ONE, ZERO, Number, each, invalid, is_infinite, number, probability
from refbayes.inference import (
    FixedTrials,
    PoissonCounts,
    UntilFailures,
    UntilSuccesses,
    posterior,
    predictive,
)
from refbayes.inference.decisions.arms import proper


class SuccessRule(Value):
    """Succeed if P(θ > above | data) > level, or if P(θ < below | data) > level.

    >>> rule = SuccessRule(Beta(1, 1), FixedTrials(20), above="0.3", level="0.95")
    >>> rule.boundary, digits(rule.power("0.3"), 3), rule.chance_of_success()
    (10, '0.0480', Fraction(11, 21))
    """

    def __init__(
        self,
        prior: Any,
        experiment: Any,
        *,
        above: Any = None,
        below: Any = None,
        level: Any = "0.95",
    ) -> None:
        if not isinstance(experiment, FixedTrials | UntilFailures | UntilSuccesses | PoissonCounts):
            raise invalid(
                "experiment",
                experiment,
                "FixedTrials, UntilFailures, UntilSuccesses or PoissonCounts",
            )
        if not isinstance(prior, Univariate):
            raise invalid("prior", prior, "a distribution of one number")
        self.prior, self.experiment = prior, experiment
        side, threshold = one_of("SuccessRule", above=above, below=below)
        self._threshold, self._is_above = number(threshold, side), side == "above"
        setattr(self, side, self._threshold)
        self.level = probability(level, "level")
        if self.level in (0, 1):
            raise invalid("level", level, "strictly between 0 and 1")
        # Whatever the prior, a larger outcome moves the whole posterior the same way.
        self._large_succeeds = self._is_above != isinstance(experiment, UntilSuccesses)

    def probability(self, outcome: Any) -> Number:
        """The posterior probability that the rule compares with its level."""
        return self._belief(posterior(self.prior, self.experiment, outcome))

    def succeeds(self, outcome: Any) -> bool:
        return self.probability(outcome) > self.level

    def _belief(self, dist: Univariate) -> Number:
        if self._is_above:
            return dist._sf_anywhere(self._threshold)
        return dist._below(self._threshold)

    @cached_property
    def _end(self) -> Number:
        """One past the largest outcome."""
        return self.experiment.sampling(HALF).support()[1] + 1

    @cached_property
    def _switch(self) -> Number:
        """The least outcome from which the verdict is that of large ones, or else `_end`."""

        def has_switched(outcome: int) -> bool:
            return self.succeeds(outcome) == self._large_succeeds

        if is_infinite(self._end) and self._is_foregone():
            return next((number(k) for k in (0, 1) if has_switched(k)), self._end)
        lower, upper = self.experiment.kernel(0).space
        is_inside = lower < self._threshold < upper
        guess = int(self.experiment.sampling(self._threshold).mean()) if is_inside else 0
        return number(first_whole(has_switched, guess, ZERO, self._end))

    def _is_foregone(self) -> bool:
        """Whether every outcome from 1 on gives one verdict, so that a search might never end.

        An outcome of 0 may give the other, since it alone allows a θ under which nothing happens.
        """
        belief = posterior(self.prior, self.experiment, 1)
        lower, upper = belief.support()
        if self._threshold in (lower, upper) and belief.has_atoms:
            return self._belief(belief) in (0, 1)
        return not lower < self._threshold < upper

    @property
    def boundary(self) -> Any:
        """The least favourable outcome that still succeeds: None if none does.

        It is infinite if small outcomes are the favourable ones, and yet every outcome succeeds.
        """
        if self._switch == (self._end if self._large_succeeds else 0):
            return None
        last = self._switch if self._large_succeeds else self._switch - 1
        return last if is_infinite(last) else int(last)

    def _chance_under(self, outcomes: Univariate) -> Number:
        if self._switch == self._end:
            return ZERO if self._large_succeeds else ONE
        tail = outcomes._sf_anywhere if self._large_succeeds else outcomes._cdf_anywhere
        return tail(self._switch - 1)

    def power(self, theta: Any) -> Any:
        """The operating characteristic: the chance of success given θ. It maps over a list."""
        return each(lambda item: self._chance_under(self.experiment.sampling(item)), theta)

    def chance_of_success(self, prior: Any = None) -> Number:
        """The chance of success when θ is drawn from a prior, by default the rule's own."""
        belief = proper(self.prior if prior is None else prior, "the prior for θ")
        return self._chance_under(predictive(belief, self.experiment))
