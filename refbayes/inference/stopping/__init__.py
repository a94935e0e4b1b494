"""Bernoulli trials under any stopping rule. The outcome is (successes, failures)."""

from refbayes.inference.stopping.base import Stopped
from refbayes.inference.stopping.random_stop import RandomStop
from refbayes.inference.stopping.rule import StoppingRule

__all__ = ["RandomStop", "Stopped", "StoppingRule"]
