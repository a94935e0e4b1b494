"""Bayes' theorem: experiments, priors, posteriors and prediction."""

from refbayes.inference.bayes import evidence, posterior
from refbayes.inference.experiments import (
    Categories,
    ExponentialTimes,
    FixedTrials,
    NormalMean,
    NormalSample,
    NormalVariance,
    PoissonCounts,
    UniformBound,
    UntilFailures,
    UntilSuccesses,
)
from refbayes.inference.grids import grid
from refbayes.inference.normal_inverse_gamma import NormalInverseGamma
from refbayes.inference.prediction import predictive

__all__ = [
    "Categories",
    "ExponentialTimes",
    "FixedTrials",
    "NormalInverseGamma",
    "NormalMean",
    "NormalSample",
    "NormalVariance",
    "PoissonCounts",
    "UniformBound",
    "UntilFailures",
    "UntilSuccesses",
    "evidence",
    "grid",
    "posterior",
    "predictive",
]
