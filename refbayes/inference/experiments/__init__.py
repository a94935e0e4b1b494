"""Experiments say how the data came about."""

from refbayes.inference.experiments.base import Experiment
from refbayes.inference.experiments.bernoulli import (
    BernoulliExperiment,
    FixedTrials,
    UntilFailures,
    UntilSuccesses,
)
from refbayes.inference.experiments.counts import Categories, PoissonCounts
from refbayes.inference.experiments.custom import Likelihood, as_experiment
from refbayes.inference.experiments.measurements import (
    ExponentialTimes,
    NormalMean,
    NormalSample,
    NormalVariance,
    UniformBound,
)

__all__ = [
    "BernoulliExperiment",
    "Categories",
    "Experiment",
    "ExponentialTimes",
    "FixedTrials",
    "Likelihood",
    "NormalMean",
    "NormalSample",
    "NormalVariance",
    "PoissonCounts",
    "UniformBound",
    "UntilFailures",
    "UntilSuccesses",
    "as_experiment",
]
