"""Bayes' theorem: the posterior, the evidence and the Bayes factor."""

from __future__ import annotations

from typing import Any

from refbayes.errors import Undefined
from refbayes.exact import Number, brief
from refbayes.inference.priors import is_improper
from refbayes.inference.updating import shortened, update


def posterior(prior: Any, experiment: Any, outcome: Any = None) -> Any:
    result = update(prior, experiment.kernel(outcome))
    if not result.mass:
        raise Undefined(f"the outcome {brief(outcome)} is impossible under the prior")
    return result.posterior


def evidence(prior: Any, experiment: Any, outcome: Any = None) -> Number:
    if is_improper(prior):
        raise Undefined("an improper prior has no evidence")
    return shortened(update(prior, experiment.kernel(outcome)).mass * experiment.constant(outcome))
