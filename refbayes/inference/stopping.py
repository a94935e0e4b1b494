"""Bernoulli trials under any stopping rule. The outcome is (successes, failures)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

from refbayes.distributions import Finite
from refbayes.distributions.discrete import Discrete
from refbayes.distributions.univariate import Univariate
from refbayes.errors import TooLarge
from refbayes.exact import (
    ONE,
    ZERO,
    Column,
    Number,
    Rational,
    check_length,
    choose,
    integer,
    invalid,
    is_collection,
    is_infinite,
    listed_series,
    number,
    probability,
    total,
)
from refbayes.inference.decisions.arms import ask, atoms, parts
from refbayes.inference.experiments import BernoulliExperiment

MAX_TRIALS = 10_000
MAX_STATES = 5_000_000
MAX_STORED_BITS = 2**32

# Past this many bits in θ**trials, a row's chances are kept as closed forms.
_LONGEST_POWER = 16_000


def mean_chance(counts: Univariate, chance: Callable[[int], Number]) -> Number:
    """The mean of chance(N), a number from 0 to 1, for a count N with no upper limit."""
    return listed_series(partial(_weighted, counts, chance), partial(_at_least, counts))


def _weighted(counts: Univariate, chance: Callable[[int], Number], n: int) -> Number:
    weight = counts._pmf_anywhere(number(n))
    return weight * chance(n) if weight else ZERO


def _at_least(counts: Univariate, n: int) -> Number:
    return counts._sf_anywhere(number(n - 1))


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


class RandomStop(Stopped):
    """The number of trials is drawn from a distribution, whatever the trials show.

    >>> coffee = RandomStop(Finite({10: 1, 12: 2, 15: 1}))
    >>> p_value(coffee, (9, 3), null="1/2", alternative="greater")
    Fraction(447, 8192)
    """

    def __init__(self, trials: Any) -> None:
        self.trials: Univariate = trials
        if not isinstance(trials, Univariate) or trials.has_density:
            raise invalid("trials", trials, "a distribution on whole numbers, such as Poisson(12)")
        for _, part in parts(trials):
            if not isinstance(getattr(part, "dist", part), Discrete):
                for value, _ in atoms(part):
                    integer(value, "a number of trials")

    @property
    def _is_bounded(self) -> bool:
        return not is_infinite(self.trials.support()[1])

    def _lengths(self) -> list[tuple[int, Number]]:
        """Each possible number of trials with its chance, if they are finitely many."""
        values = {int(value) for _, part in parts(self.trials) for value, _ in atoms(part)}
        return [(n, self.trials.pmf(n)) for n in sorted(values)]

    def _average(self, chance: Callable[[int], Number]) -> Number:
        """The mean of a chance that depends on the number of trials."""
        if self._is_bounded:
            return total(weight * chance(n) for n, weight in self._lengths())
        return mean_chance(self.trials, chance)

    def _can_end_at(self, successes: int, failures: int) -> bool:
        return bool(self.trials.pmf(successes + failures))

    def paths(self, successes: int, failures: int) -> Number:
        n = successes + failures
        return choose(n, successes) * self.trials._pmf_anywhere(number(n))

    def _outcomes(self) -> list[tuple[int, int]] | None:
        if not self._is_bounded:
            return None
        lengths = [n for n, _ in self._lengths()]
        check_length(sum(lengths) + len(lengths), "outcomes")
        return [(s, n - s) for n in lengths for s in range(n + 1)]


class Endings(NamedTuple):
    """The paths that stop after one number of trials: `scale` times a weight, by successes."""

    trials: int
    scale: Number
    weights: dict[int, Any]

    def paths(self, successes: int) -> Number:
        return self.scale * number(self.weights.get(successes, 0))

    def chances(self, theta: Number, chosen: list[int]) -> Column:
        """The chance of ending with each chosen number of successes."""
        n, weights = self.trials, [self.weights[s] for s in chosen]
        if isinstance(theta, Rational) and n * theta.denominator.bit_length() <= _LONGEST_POWER:
            up, down = theta.numerator, theta.denominator - theta.numerator
            terms = Column.of(
                w * up**s * down ** (n - s) for w, s in zip(weights, chosen, strict=True)
            )
            return terms * (self.scale / number(theta.denominator) ** n)
        return Column.of(weights).map(
            lambda w, s: self.scale * w * theta**s * (1 - theta) ** (n - s), Column.of(chosen)
        )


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
        answer = ask(self.stop, "stop", "(successes, failures)", successes, failures)
        if answer is True or answer is False:
            return answer
        if type(answer).__name__ in ("bool", "bool_"):  # NumPy's
            return bool(answer)
        return probability(answer, f"stop({successes}, {failures})")

    def _walk(
        self, within: tuple[int, int] | None = None, first_success: bool = False
    ) -> Iterator[Endings]:
        """Count paths, a trial at a time: all, or those that stay `within` some counts.

        Each row is whole numbers over one scale, so that no fraction is reduced along the way.
        """
        most_successes, most_failures = within or (self.max_trials, self.max_trials)
        running: dict[int, Any] = {0: 1}
        scale, states, bits = ONE, 0, 0
        for n in range(1, self.max_trials + 1):
            reached: dict[int, Any] = {}
            for s, weight in running.items():
                reached[s] = reached[s] + weight if s in reached else weight
                reached[s + 1] = weight
            reached.pop(most_successes + 1, None)
            reached.pop(n - most_failures - 1, None)
            if first_success and n == 1:
                reached.pop(0, None)
            if not reached:
                return
            stops = {s: chance for s in reached if (chance := self._chance_to_stop(s, n - s))}
            ended, running, unit = _split(reached, stops)
            scale /= unit
            if ended:
                yield Endings(n, scale, ended)
            if unit > 1 and all(type(weight) is int for weight in running.values()):
                common = math.gcd(*running.values()) or 1
                scale, running = scale * common, {s: w // common for s, w in running.items()}
            states += len(reached)
            bits += sum(w.bit_length() if type(w) is int else 40_000 for w in ended.values())
            if states > MAX_STATES or bits > MAX_STORED_BITS:
                raise TooLarge(
                    f"by trial {n:,}, this rule's paths are past the limit of {MAX_STATES:,} "
                    f"states or {MAX_STORED_BITS // 2**23} MB of counts: lower max_trials"
                )

    @cached_property
    def _endings(self) -> dict[int, Endings]:
        return {row.trials: row for row in self._walk()}

    def _paths_in(self, rows: Iterator[Endings], successes: int, failures: int) -> Number:
        return total(row.paths(successes) for row in rows if row.trials == successes + failures)

    def paths(self, successes: int, failures: int) -> Number:
        counts, n = (successes, failures), successes + failures
        if n > self.max_trials:
            return ZERO
        if "_endings" in vars(self):
            return self._endings[n].paths(successes) if n in self._endings else ZERO
        if counts not in self._counted:
            self._counted[counts] = self._paths_in(self._walk(within=counts), *counts)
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
        if sum(map(len, chosen)) == sum(len(row.weights) for row in rows):
            return ONE
        return total(
            row.chances(theta, some).sum() for row, some in zip(rows, chosen, strict=True) if some
        )


def _split(
    reached: dict[int, Any], stops: dict[int, Any]
) -> tuple[dict[int, Any], dict[int, Any], int]:
    """The weights that stop and those that go on, both times a unit that keeps them whole."""
    unit = math.lcm(*{c.denominator for c in stops.values() if isinstance(c, Rational)})
    ended, running = {}, dict(reached) if unit == 1 else {s: w * unit for s, w in reached.items()}
    for s, chance in stops.items():
        is_exact = isinstance(chance, bool | Rational)
        share = chance.numerator * (unit // chance.denominator) if is_exact else chance * unit
        ended[s] = reached[s] * share
        if share == unit:
            del running[s]
        else:
            running[s] = reached[s] * (unit - share)
    return ended, running, unit
