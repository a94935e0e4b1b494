"""Experiments say how the data came about."""

from refbayes.inference.experiments.base import Experiment
from refbayes.inference.experiments.bernoulli import (
    BernoulliExperiment,
    FixedTrials,
    UntilFailures,
    UntilSuccesses,
)
from refbayes.inference.experiments.counts import Categories, PoissonCounts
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
    "NormalMean",
    "NormalSample",
    "NormalVariance",
    "PoissonCounts",
    "UniformBound",
    "UntilFailures",
    "UntilSuccesses",
]
