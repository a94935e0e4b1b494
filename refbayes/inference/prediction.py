"""Predictive distributions."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import Finite, Mixture
from refbayes.inference.bayes import evidence
from refbayes.inference.conjugate import TABLE


def predictive(prior: Any, experiment: Any) -> Any:
    for row in TABLE:
        if isinstance(prior, row.family) and (named := row.predictive(prior, experiment)):
            return named
    if (outcomes := experiment._outcomes()) is not None:
        return Finite({outcome: evidence(prior, experiment, outcome) for outcome in outcomes})
    if isinstance(prior, Mixture):
        return Mixture([predictive(c, experiment) for c in prior.components], prior.weights)
    return Mixture([experiment.sampling(theta) for theta in prior.values], prior.weights)
