"""What a procedure really does over repeated experiments: its error rates and its coverage."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

from refbayes.distributions import Binomial
from refbayes.distributions.derived.atom_sums import over_atoms
from refbayes.distributions.generic.mass_regions import first_whole
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Number,
    check_length,
    each,
    extended,
    integer,
    invalid,
    is_collection,
    number,
    probability,
    total,
)
from refbayes.inference.callbacks import Remembered, truth
from refbayes.inference.classical.tails import checked, peak, tail
from refbayes.inference.experiments import FixedTrials, PoissonCounts, UntilFailures, UntilSuccesses
from refbayes.inference.stopping import RandomStop, StoppingRule


def frequency(event: Callable[..., Any], experiment: Any, theta: Any) -> Any:
    """The chance, given θ, of an outcome for which `event` is true. It maps over a list of θ.

    `event` takes the count, or under a stopping rule `(successes, failures)`, as whole numbers.

    >>> frequency(lambda s, f: s > f, StoppingRule(lambda s, f: s > f, max_trials=3), "1/2")
    Fraction(5, 8)
    """
    holds = Remembered(event, "event", truth)
    return each(lambda item: _frequency(holds, experiment, item), theta)


def _frequency(holds: Callable[..., Any], experiment: Any, theta: Any) -> Number:
    if isinstance(experiment, StoppingRule):
        return experiment.chance_of(holds, probability(theta, "θ"))
    if isinstance(experiment, FixedTrials):
        return _in_fixed_trials(lambda s, _: holds(s), probability(theta, "θ"), experiment.n)
    if isinstance(experiment, RandomStop):
        experiment.listed_outcomes()  # refuses if they are too many
        return experiment.average(partial(_in_fixed_trials, holds), probability(theta, "θ"))
    if not isinstance(experiment, UntilFailures | UntilSuccesses | PoissonCounts):
        raise invalid(
            "experiment", experiment, "one of trials, such as FixedTrials(12), or PoissonCounts"
        )
    law = experiment.sampling(theta)
    return over_atoms(law, partial(_indicator, holds))


def _indicator(holds: Callable[[int], Any], count: Number) -> Number:
    return ONE if holds(int(count)) else ZERO


def _in_fixed_trials(holds: Callable[[int, int], Any], theta: Number, n: int) -> Number:
    """Each run of counts in the event is a difference of two tails."""
    law, counts = Binomial(n, theta), range(check_length(n + 1, "outcomes"))
    runs = [
        list(run)
        for kept, run in itertools.groupby(counts, lambda s: bool(holds(s, n - s)))
        if kept
    ]
    return total(
        law.chance_between(number(run[0]), number(run[-1])) if len(run) > 1 else law.pmf(run[0])
        for run in runs
    )


def coverage(interval: Callable[..., Any], experiment: Any, theta: Any) -> Any:
    """The chance, given θ, that an interval holds θ, ends included. It maps over a list of θ.

    `interval` takes the outcome as `frequency`'s event does, and gives two ends or a list of such
    pairs. A 95% credible interval need not cover 95% of the time:

    >>> coverage(lambda k: Beta(1 + k, 11 - k).interval("0.95"), FixedTrials(10), "1/5")
    Fraction(9445376, 9765625)
    """
    region = Remembered(interval, "interval", _pairs)

    def at(item: Any) -> Number:
        return _frequency(partial(_covers, region, number(item, "θ")), experiment, item)

    return each(at, theta)


def _covers(region: Callable[..., list[list[Number]]], theta: Number, *outcome: int) -> bool:
    return any(lower <= theta <= upper for lower, upper in region(*outcome))


def _pairs(region: Any, name: str) -> list[list[Number]]:
    items = list(region) if is_collection(region) else [region]
    pairs = [list(pair) for pair in items] if all(map(is_collection, items)) else [items]
    if any(len(pair) != 2 for pair in pairs):
        raise invalid(name, region, "(lower, upper), or a list of such pairs")
    return [[extended(end, "an end of the interval") for end in pair] for pair in pairs]


class Peeking(StoppingRule):
    """Test as though the number of trials were fixed, and stop as soon as P < alpha.

    It looks after every trial, or after `every` so many, and at `max_trials`.

    >>> print(digits(Peeking(100, null="1/2", alpha="0.05").rejection_rate(), 4))
    0.2273
    """

    def __init__(
        self,
        max_trials: Any,
        *,
        null: Any = HALF,
        alpha: Any = "0.05",
        alternative: Any = "two-sided",
        every: Any = 1,
    ) -> None:
        super().__init__(self._rejects, max_trials=max_trials)
        self.null, self.alpha = probability(null, "null"), probability(alpha, "alpha")
        self.alternative, self.every = checked(alternative), integer(every, "every", at_least=1)
        self._accepted: dict[int, range] = {}

    def rejection_rate(self, theta: Any = None) -> Any:
        """The chance of ever seeing P < alpha: the real error rate, or at another θ the power."""
        return each(partial(_frequency, self._rejects, self), self.null if theta is None else theta)

    def _rejects(self, successes: int, failures: int) -> bool:
        n = int(successes + failures)
        if n % self.every and n != self.max_trials:
            return False
        if n not in self._accepted:
            self._accepted[n] = self._acceptable(n)
        return not self._accepted[n].start <= successes < self._accepted[n].stop

    def _acceptable(self, n: int) -> range:
        """The counts with P >= alpha. They are consecutive, and move little between looks."""
        law = Binomial(n, self.null)
        last = self._accepted.get(n - self.every, range(0))

        def is_accepted(k: int) -> bool:
            return tail(law, k, self.alternative) >= self.alpha

        safe = {"greater": 0, "less": n}.get(self.alternative, peak(law))
        start = first_whole(is_accepted, last.start, ZERO, number(safe))
        if self.alternative == "two-sided" and self.null == HALF:
            return range(start, n + 1 - start)
        ends = number(safe + 1), number(n + 1)
        return range(start, first_whole(lambda k: not is_accepted(k), last.stop, *ends))
