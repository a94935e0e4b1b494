"""Trial designs that declare success when a posterior probability is high enough."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from refbayes.distributions import Normal
from refbayes.distributions.base import Value, one_of
from refbayes.distributions.derived.atoms import is_countable
from refbayes.distributions.generic.mass_regions import first_whole
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undefined
from refbayes.exact import (
    HALF,
    INFINITY,
    ONE,
    ZERO,
    Number,
    brief,
    each,
    exp,
    invalid,
    is_infinite,
    log,
    number,
    probability,
    solve,
    sqrt,
    total,
)
from refbayes.inference import (
    FixedTrials,
    NormalMean,
    PoissonCounts,
    UntilFailures,
    UntilSuccesses,
    evidence,
    posterior,
    predictive,
)
from refbayes.inference.decisions.arms import proper
from refbayes.inference.decisions.two_arms import TwoArmRule

_Monotone = FixedTrials | UntilFailures | UntilSuccesses | PoissonCounts | NormalMean


class SuccessRule(Value):
    """Succeed if P(θ > above | data) > level, or if P(θ < below | data) > level.

    With `NormalMean` the outcome is one value: for a sample's mean, give its standard error as sd.
    A pair of priors or of experiments makes two arms, and θ is then the first less the second.

    >>> rule = SuccessRule(Beta(1, 1), FixedTrials(20), above="0.3", level="0.95")
    >>> rule.boundary, digits(rule.power("0.3"), 3), rule.chance_of_success()
    (10, '0.0480', Fraction(11, 21))
    """

    def __new__(cls, prior: Any = None, experiment: Any = None, **named: Any) -> Any:
        has_two_arms = isinstance(prior, tuple | list) or isinstance(experiment, tuple | list)
        return TwoArmRule(prior, experiment, **named) if has_two_arms else super().__new__(cls)

    def __init__(
        self,
        prior: Any,
        experiment: Any,
        *,
        above: Any = None,
        below: Any = None,
        level: Any = "0.95",
    ) -> None:
        if not isinstance(experiment, _Monotone):
            kinds = "FixedTrials, UntilFailures, UntilSuccesses, PoissonCounts or NormalMean"
            raise invalid("experiment", experiment, kinds)
        if not isinstance(prior, Univariate):
            raise invalid("prior", prior, "a distribution of one number")
        if isinstance(experiment, NormalMean) and not all(
            part.has_density or is_countable(part) for _, part in prior.pieces()
        ):
            raise invalid("prior", prior, "a density or finitely many values, for a normal mean")
        self.prior, self.experiment = prior, experiment
        side, threshold = one_of("SuccessRule", above=above, below=below)
        self._threshold = number(prior.point(threshold, side), side)
        self._is_above = side == "above"
        setattr(self, side, self._threshold)
        self.level = probability(level, "level")
        if self.level in (0, 1):
            raise invalid("level", level, "strictly between 0 and 1")
        # Whatever the prior, a larger outcome moves the whole posterior the same way.
        self._large_succeeds = self._is_above != isinstance(experiment, UntilSuccesses)
        self._outcomes = experiment.sampling(HALF)
        self._step = int(self._outcomes.has_atoms)

    def probability(self, outcome: Any) -> Number:
        """The posterior probability that the rule compares with its level."""
        return self._belief(posterior(self.prior, self.experiment, outcome))

    def succeeds(self, outcome: Any) -> bool:
        return self.probability(outcome) > self.level

    def _belief(self, dist: Univariate) -> Number:
        if self._is_above:
            return dist.sf_at(self._threshold)
        return dist.chance_below(self._threshold)

    @cached_property
    def _only_outcomes(self) -> list[int] | None:
        """The outcomes that have a posterior, if the prior is sure of a θ that leaves no doubt."""
        ends = [end for end in self.experiment.kernel(0).space if not is_infinite(end)]
        if self.prior.has_density or not same(total(map(self.prior.pmf_at, ends)), ONE):
            return None
        outcomes = dict.fromkeys(int(k) for k in self._outcomes.support() if not is_infinite(k))
        return [k for k in outcomes if evidence(self.prior, self.experiment, k)]

    @property
    def _end(self) -> Number:
        """One past the largest outcome."""
        return self._outcomes.support()[1] + 1

    @cached_property
    def _switch(self) -> Number:
        """The least outcome from which the verdict is that of large ones, or else `_end`."""
        if isinstance(self.experiment, NormalMean):
            return self._threshold + self._normal_margin(self.experiment.variance)

        def has_switched(outcome: int) -> bool:
            return self.succeeds(outcome) == self._large_succeeds

        if is_infinite(self._end) and self._is_foregone():
            return next((number(k) for k in (0, 1) if has_switched(k)), self._end)
        lower, upper = self.experiment.kernel(0).space
        is_inside = lower < self._threshold < upper
        guess = int(self.experiment.sampling(self._threshold).mean()) if is_inside else 0
        return number(first_whole(has_switched, guess, ZERO, self._end))

    def _normal_margin(self, variance: Number) -> Number:
        """How far above the threshold a normal value must be, to bring the belief to its level."""
        point, belief = self._threshold, posterior(self.prior, self.experiment, self._threshold)
        lower_share = 1 - self.level if self._is_above else self.level
        if isinstance(belief, Normal):
            return (point - number(belief.ppf(lower_share))) * variance / belief.variance
        if (chance := self._belief(belief)) in (0, 1):
            return -INFINITY if (chance == 1) == self._is_above else INFINITY
        (start, stop), atom = belief.support(), belief.pmf_at(point)
        if self.level == HALF and same(self.prior.symmetry_centre(), point) and not atom:
            return ZERO

        def log_odds(margin: Number) -> Number:
            """Moving the value tilts the posterior."""
            below, above = (
                belief.partial_mean(lambda theta: exp((theta - point) * margin / variance), *ends)
                for ends in ((start, point), (point, stop))
            )
            return log((above - atom) / below if self._is_above else above / (below - atom))

        return solve(log_odds, log(1 / lower_share - 1), guess=sqrt(variance))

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

        It is infinite if every outcome succeeds, and they have no such end. For a normal value,
        it is the point at which the probability equals the level.
        """
        if self._only_outcomes is not None:
            least_favourable = min if self._large_succeeds else max
            return least_favourable(filter(self.succeeds, self._only_outcomes), default=None)
        if self._switch == (self._end if self._large_succeeds else self._outcomes.support()[0]):
            return None
        last = self._switch if self._large_succeeds else self._switch - self._step
        return int(last) if self._step and not is_infinite(last) else last

    def _chance_under(self, outcomes: Univariate) -> Number:
        if self._only_outcomes is not None:
            if total(outcomes.pmf(self._only_outcomes)) != 1:
                raise Undefined(f"outcomes that {brief(self.prior)} rules out have no verdict")
            return total(outcomes.pmf(filter(self.succeeds, self._only_outcomes)))
        if self._switch == self._end:
            return ZERO if self._large_succeeds else ONE
        tail = outcomes.sf_at if self._large_succeeds else outcomes.cdf_at
        return tail(self._switch - self._step)

    def power(self, theta: Any) -> Any:
        """The operating characteristic: the chance of success given θ. It maps over a list."""
        return each(lambda item: self._chance_under(self.experiment.sampling(item)), theta)

    def chance_of_success(self, prior: Any = None) -> Number:
        """The chance of success when θ is drawn from a prior, by default the rule's own."""
        belief = proper(self.prior if prior is None else prior, "the prior for θ")
        return self._chance_under(predictive(belief, self.experiment))
