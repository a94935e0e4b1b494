"""Trials that stop by a rule which may look at their results."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from refbayes.distributions import Finite
from refbayes.errors import TooLarge
from refbayes.exact import (
    ZERO,
    Number,
    Rational,
    check_length,
    integer,
    invalid,
    probability,
    total,
)
from refbayes.inference.callbacks import at_counts
from refbayes.inference.stopping.base import Stopped
from refbayes.inference.stopping.paths import Endings, Stops, endings

MAX_TRIALS = 10_000
MAX_STATES = 5_000_000


class StoppingRule(Stopped):
    """After each trial, stop with chance `stop(successes, failures)`; at `max_trials`, for certain.

    `stop` is given whole numbers, and may answer with a chance, or with True or False.

    >>> lead_of_two = StoppingRule(lambda s, f: abs(s - f) == 2, max_trials=6)
    >>> lead_of_two.paths(3, 1), lead_of_two.likelihood("1/2", (3, 1))
    (Fraction(2, 1), Fraction(1, 8))
    """

    def __init__(self, stop: Callable[[int, int], Any], *, max_trials: Any) -> None:
        if not callable(stop):
            raise invalid(
                "stop", stop, "a function, such as lambda successes, failures: failures == 3"
            )
        self.stop, self.max_trials = stop, integer(max_trials, "max_trials", at_least=1)
        if self.max_trials > MAX_TRIALS:
            raise TooLarge(f"max_trials is past the limit of {MAX_TRIALS:,}")
        self._counted: dict[tuple[int, int], Number] = {}

    def _chance_to_stop(self, successes: int, failures: int) -> bool | Number:
        if successes + failures == self.max_trials:
            return True
        answer = at_counts(self.stop, "stop", "(successes, failures)", successes, failures)
        if answer is True or answer is False:
            return answer
        if type(answer).__name__ in ("bool", "bool_"):  # NumPy's
            return bool(answer)
        chance = probability(answer, f"stop({successes}, {failures})")
        return bool(chance) if chance == 0 or chance == 1 else chance

    def _reachable(self, within: tuple[int, int], first_success: bool) -> Iterator[Stops]:
        """For each trial, the chance of stopping at each count that a path can reach."""
        running, states, ends = [0], 0, 0
        for n in range(1, self.max_trials + 1):
            fewest = max(n - within[1], first_success)
            reached = dict.fromkeys(s + more for s in running for more in (0, 1))
            stops = {s: self._chance_to_stop(s, n - s) for s in reached if fewest <= s <= within[0]}
            if not stops:
                return
            running = [s for s, chance in stops.items() if chance is not True]
            states += len(stops)
            ends = check_length(ends + sum(c is not False for c in stops.values()), "outcomes")
            if states > MAX_STATES:
                raise TooLarge(
                    f"by trial {n:,}, this rule reaches more than the limit of {MAX_STATES:,} "
                    "pairs of counts: lower max_trials"
                )
            yield stops

    @cached_property
    def _endings(self) -> dict[int, Endings]:
        rows = self._reachable((self.max_trials, self.max_trials), first_success=False)
        return {row.trials: row for row in endings(rows)}

    def _paths_to(self, counts: tuple[int, int], first_success: bool = False) -> Number:
        """Only the paths that stay within these counts are followed."""
        rows = endings(self._reachable(counts, first_success))
        return total(row.paths(counts[0]) for row in rows if row.trials == sum(counts))

    def paths(self, successes: int, failures: int) -> Number:
        counts, n = (successes, failures), successes + failures
        if n > self.max_trials:
            return ZERO
        if "_endings" in vars(self):
            return self._endings[n].paths(successes) if n in self._endings else ZERO
        if counts not in self._counted:
            self._counted[counts] = self._paths_to(counts)
        return self._counted[counts]

    def _can_end_at(self, successes: int, failures: int) -> bool:
        return bool(self.paths(successes, failures))

    def _outcomes(self) -> list[tuple[int, int]]:
        return [(s, n - s) for n, row in self._endings.items() for s in row.weights]

    def sampling(self, theta: Any) -> Finite:
        chance = probability(theta, "θ")
        weights = (
            w for row in self._endings.values() for w in row.chances(chance, list(row.weights))
        )
        return Finite(dict(zip(self._outcomes(), weights, strict=True)))

    def _chance_of(self, event: Callable[[int, int], Any], theta: Number) -> Number:
        """The chance of ending at counts for which `event` is true."""
        rows = self._endings.values()
        chosen = [[s for s in row.weights if event(s, row.trials - s)] for row in rows]
        others = [
            sorted(set(row.weights) - set(some)) for row, some in zip(rows, chosen, strict=True)
        ]

        def chance(picked: list[list[int]]) -> Number:
            pairs = zip(rows, picked, strict=True)
            return total(row.chances(theta, some).sum() for row, some in pairs if some)

        # One minus a short sum is quicker, and may be a fraction where the long sum is not.
        is_most = 4 * sum(map(len, others)) < sum(map(len, chosen))
        if is_most and isinstance(rest := chance(others), Rational):
            return 1 - rest
        return chance(chosen)
