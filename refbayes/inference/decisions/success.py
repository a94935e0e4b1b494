"""Trial designs that declare success when a posterior probability is high enough."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from refbayes.distributions.base import Value, one_of
from refbayes.distributions.discrete import first_whole
from refbayes.distributions.univariate import Univariate
from refbayes.exact import INFINITY, ONE, ZERO, Number, each, invalid, number, probability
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
        self.prior, self.experiment = prior, experiment
        side, threshold = one_of("SuccessRule", above=above, below=below)
        self._threshold, self._is_above = number(threshold, side), side == "above"
        setattr(self, side, self._threshold)
        self.level = probability(level, "level")
        if self.level in (0, 1):
            raise invalid("level", level, "strictly between 0 and 1")
        # Whatever the prior, a larger outcome moves the whole posterior the same way.
        self._large_succeeds = self._is_above != isinstance(experiment, UntilSuccesses)
        experiment.sampling("1/2")
        experiment.kernel(0).check_range(*_support(prior))

    def probability(self, outcome: Any) -> Number:
        """The posterior probability that the rule compares with its level."""
        return self._belief(posterior(self.prior, self.experiment, outcome))

    def succeeds(self, outcome: Any) -> bool:
        return self.probability(outcome) > self.level

    def _belief(self, dist: Univariate) -> Number:
        if self._is_above:
            return dist._sf_anywhere(self._threshold)
        return dist._cdf_anywhere(self._threshold) - dist._pmf_anywhere(self._threshold)

    @cached_property
    def _switch(self) -> Number:
        """The least outcome from which the verdict is that of large ones; it may be past them all."""
        end = (
            number(self.experiment.n + 1) if isinstance(self.experiment, FixedTrials) else INFINITY
        )
        if isinstance(self.prior, Univariate) and self.prior.has_atoms and end == INFINITY:
            settled = self._belief(self.prior) in (0, 1)
        else:
            lower, upper = _support(self.prior)
            settled = not lower < self._threshold < upper and end == INFINITY
        if settled or (
            isinstance(self.experiment, PoissonCounts) and not self.experiment.sampling(1).rate
        ):
            return ZERO if self.succeeds(0) == self._large_succeeds else end
        return number(
            first_whole(
                lambda k: self.succeeds(k) == self._large_succeeds, self._guess(), ZERO, end
            )
        )

    def _guess(self) -> int:
        lower, upper = self.experiment.kernel(0).space
        inside = lower < self._threshold < upper
        return int(self.experiment.sampling(self._threshold).mean()) if inside else 0

    @property
    def boundary(self) -> int | None:
        """The last outcome that still succeeds, going from the most favourable; None if none does.

        It is infinite if small outcomes are the favourable ones, and yet every outcome succeeds.
        """
        switch = self._switch
        if self._large_succeeds:
            return (
                int(switch) if switch <= getattr(self.experiment, "n", switch) != INFINITY else None
            )
        return None if not switch else switch if switch == INFINITY else int(switch) - 1  # type: ignore[return-value]

    def _chance_under(self, outcomes: Univariate) -> Number:
        if self._switch == INFINITY:
            return ZERO if self._large_succeeds else ONE
        tail = outcomes._sf_anywhere if self._large_succeeds else outcomes._cdf_anywhere
        return tail(self._switch - 1)

    def power(self, theta: Any) -> Any:
        """The operating characteristic: the chance of success given θ. It maps over a list."""
        return each(lambda item: self._chance_under(self.experiment.sampling(item)), theta)

    def chance_of_success(self, prior: Any = None) -> Number:
        """The chance of success when θ is drawn from a prior: the rule's own, unless one is given."""
        belief = proper(self.prior if prior is None else prior, "the prior for θ")
        return self._chance_under(predictive(belief, self.experiment))


def _support(prior: Any) -> tuple[Number, Number]:
    if not hasattr(prior, "support"):
        raise invalid("prior", prior, "a distribution of one number")
    return prior.support()  # type: ignore[no-any-return]
