"""What experiments with any stopping rule share."""

from __future__ import annotations

from typing import Any

from refbayes.exact import integer, invalid, is_collection
from refbayes.inference.experiments import BernoulliExperiment


class Stopped(BernoulliExperiment):
    """An experiment whose outcome is both counts."""

    def counts(self, outcome: Any) -> tuple[int, int]:
        pair = list(outcome) if is_collection(outcome) else []
        if len(pair) != 2 or isinstance(outcome, set | frozenset):
            raise invalid("the outcome", outcome, "a pair, (successes, failures)")
        counts = integer(pair[0], "successes"), integer(pair[1], "failures")
        if not self._can_end_at(*counts):
            raise invalid("the outcome", counts, "one at which the stopping rule can end")
        return counts

    def _can_end_at(self, successes: int, failures: int) -> bool:
        raise NotImplementedError
