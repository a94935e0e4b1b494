"""Predictive distributions: the sampling distribution, averaged over θ."""

from __future__ import annotations

from functools import partial
from typing import Any

from refbayes.distributions import Beta, Finite, Uniform
from refbayes.distributions.base import Distribution
from refbayes.distributions.derived.compound import compound, mixed
from refbayes.distributions.derived.mixing import LONG_GRID
from refbayes.distributions.derived.operators import keeps_ties
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, Undefined
from refbayes.exact import (
    ZERO,
    Number,
    TypeWatch,
    brief,
    check_range,
    is_infinite,
    log,
    taken_as_whole,
)
from refbayes.inference.bayes import evidence
from refbayes.inference.conjugate import named_predictive
from refbayes.inference.experiments import (
    BernoulliExperiment,
    Categories,
    Experiment,
    Likelihood,
    NormalSample,
    as_experiment,
)
from refbayes.inference.priors import AnyMixture, as_finite, as_prior, is_proper
from refbayes.inference.updating import over_possible, update


@keeps_ties
def predictive(prior: Any, experiment: Any) -> Any:
    """The distribution of the outcome; or of one value, where the outcome is a list of values.

    Given a posterior, it is the posterior predictive. Given a regression and a list with a value
    of each predictor, it is the law of the next y.

    >>> predictive(Beta(11, 5), FixedTrials(10))
    BetaBinomial(10, 11, 5)
    >>> predictive(grid(Beta(2, 2), cells=100), FixedTrials(1)).pmf(1)
    Fraction(1, 2)
    """
    if hasattr(prior, "next_observation"):
        return prior.next_observation(experiment)
    prior, experiment = as_prior(prior), as_experiment(experiment)
    if not is_proper(prior):
        raise Undefined(f"{brief(prior)} is improper, so it predicts nothing")
    if prior == Uniform(0, 1) and isinstance(experiment, BernoulliExperiment):
        prior = Beta(1, 1)
    if (named := named_predictive(prior, experiment)) is not None:
        return named
    if isinstance(prior, AnyMixture):
        parts = zip(prior.weights, prior.components, strict=True)
        return mixed([(weight, predictive(part, experiment)) for weight, part in parts if weight])
    if isinstance(prior, Finite) and isinstance(experiment, Likelihood):
        return _averaged(prior, experiment)
    if (outcomes := experiment.listed_outcomes()) is not None:
        return Finite({outcome: evidence(prior, experiment, outcome) for outcome in outcomes})
    if type(experiment).sampling is Experiment.sampling:
        return Predictive(prior, experiment)
    if isinstance(experiment, NormalSample) and not isinstance(prior, Finite):
        return update(prior, experiment.blank_kernel()).posterior.next_observation(experiment)
    return _averaged(prior, experiment)


def _averaged(prior: Any, experiment: Experiment) -> Any:
    if isinstance(prior, Univariate) and prior.has_atoms and not isinstance(prior, Finite):
        experiment.blank_kernel().check_range(*prior.support(), has_atoms=True)
        if is_infinite(prior.support()[1]):
            return _on_endless(prior, experiment)
        prior = as_finite(prior)
    if isinstance(prior, Finite):
        if isinstance(experiment, Likelihood) and (traced := _on_long_grid(prior, experiment)):
            return traced
        if isinstance(experiment, Likelihood | Categories):
            return compound(prior, experiment.sampling, traceable=False)
        over_possible(prior, experiment.blank_kernel())
        if not isinstance(prior.entries, list):
            for end in prior.support():
                experiment.sampling(end)  # refuses a θ under which the experiment never ends
    elif isinstance(prior, Univariate) and not isinstance(experiment, Categories):
        experiment.blank_kernel().on_range(*prior.support())
    else:
        raise InvalidInput(f"{brief(prior)} is no prior for {experiment}")
    return compound(prior, experiment.sampling)


def _on_endless(prior: Univariate, experiment: Experiment) -> Any:
    try:
        with TypeWatch():
            result = compound(prior, experiment.sampling)
    except InvalidInput:  # the law given θ cannot be traced
        if getattr(experiment.sampling(prior.support()[0]), "has_density", False):
            raise
        return Predictive(prior, experiment)
    check_range(partial(_rules, experiment), *prior.support(), atoms=prior.pmf_at)
    return result


def _rules(experiment: Experiment, theta: Number) -> Number:
    """Tracing this gathers what the formula for the law given θ requires of θ."""
    with taken_as_whole():
        experiment.sampling(theta)
    return ZERO


def _on_long_grid(prior: Finite, experiment: Likelihood) -> Any:
    """A user's law as one formula in θ, unless it branches or has no fixed range."""
    if len(prior.possible_places) < LONG_GRID:
        return None
    try:
        with TypeWatch():
            result = compound(prior, experiment.sampling)
    except InvalidInput:
        return None
    one = experiment.sampling(prior.entries[prior.possible_places[len(prior.possible_places) // 2]])
    # At an edge it may give another family, or break a rule.
    others = prior.expect(lambda theta: int(_kind(experiment.sampling(theta)) != _kind(one)))
    is_table = isinstance(result, Finite)
    return result if not others and (is_table or same(one.support(), result.support())) else None


def _kind(law: Any) -> tuple[type, list[Any]]:
    return type(law), law.values if isinstance(law, Finite) else []


class Predictive(Distribution):
    """The chance of each outcome, where they are too many to list and follow no known order."""

    def __init__(self, prior: Any, experiment: Experiment) -> None:
        self.prior, self.experiment = prior, experiment

    def pmf(self, outcome: Any) -> Number:
        return evidence(self.prior, self.experiment, outcome)

    def logpmf(self, outcome: Any) -> Number:
        return log(self.pmf(outcome))

    def draw(self, rng: Any, count: int) -> Any:
        raise InvalidInput(f"{self.experiment} has too many outcomes to draw from")
