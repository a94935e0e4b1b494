"""Classical answers. Each needs the experiment's sample space, which a posterior does not."""

from refbayes.inference.classical.estimates import confidence_interval, unbiased_estimate
from refbayes.inference.classical.performance import Peeking, coverage, frequency
from refbayes.inference.classical.significance import fisher_exact, p_value
from refbayes.inference.stopping import RandomStop, StoppingRule

__all__ = [
    "Peeking",
    "RandomStop",
    "StoppingRule",
    "confidence_interval",
    "coverage",
    "fisher_exact",
    "frequency",
    "p_value",
    "unbiased_estimate",
]
