"""Counting the paths of a run of trials, a trial at a time, to the counts at which they stop."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

from refbayes.errors import TooLarge
from refbayes.exact import ONE, Column, Number, Rational, computed, number

# The chance of stopping at each number of successes that a trial can reach. A certain stop is
# True, and no chance is False.
Stops = dict[int, bool | Number]

# Past these sizes a count is no short fraction, or the counts fill memory, so they are enclosed.
_LONGEST_COUNT = 14_000
_MOST_BITS = 2**31
_MOST_CLOSED_FORMS = 20_000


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
        if (
            type(weights[0]) is int
            and isinstance(theta, Rational)
            and n * theta.denominator.bit_length() <= _LONGEST_COUNT
        ):
            up, down = theta.numerator, theta.denominator - theta.numerator
            terms = (w * up**s * down ** (n - s) for w, s in zip(weights, chosen, strict=True))
            return Column.of(terms) * (self.scale / number(theta.denominator) ** n)
        return Column.of(weights).map(
            lambda w, s: self.scale * w * theta**s * (1 - theta) ** (n - s), Column.of(chosen)
        )


def endings(rows: Iterator[Stops]) -> Iterator[Endings]:
    """Each row is whole numbers over one scale, so that no fraction is reduced along the way."""
    running, scale, stored = {0: 1}, ONE, 0
    for n, stops in enumerate(rows, 1):
        chances = [chance for chance in stops.values() if not isinstance(chance, bool)]
        fractions = [chance for chance in chances if isinstance(chance, Rational)]
        longest = max(running.values()).bit_length()
        if len(fractions) < len(chances) or longest > _LONGEST_COUNT or stored > _MOST_BITS:
            yield from _enclosed(n, scale, running, [stops, *rows])
            return
        unit = math.lcm(*{chance.denominator for chance in fractions})
        running, ended = _step(running, stops, partial(_in_parts, unit), unit)
        scale, stored = scale / unit, stored + longest * len(ended)
        if ended:
            yield Endings(n, scale, ended)
        if unit > 1 and (common := math.gcd(*running.values())) > 1:
            scale, running = scale * common, {s: w // common for s, w in running.items()}


def _in_parts(unit: int, chance: Rational) -> int:
    return unit // chance.denominator * chance.numerator


def _step(
    running: dict[int, Any], stops: Stops, convert: Callable[[Any], Any], unit: int = 1
) -> tuple[dict[int, Any], dict[int, Any]]:
    """The paths that go on after one more trial, and those that stop. Certainty is `unit`."""
    going: dict[int, Any] = {}
    ended: dict[int, Any] = {}
    for s, chance in stops.items():
        weight = running.get(s, 0) + running.get(s - 1, 0)
        if chance is False or chance is True:
            (ended if chance else going)[s] = weight if unit == 1 else weight * unit
        else:
            share = convert(chance)
            going[s], ended[s] = weight * (unit - share), weight * share
    return going, ended


class _Flow:
    """The rest of a count, as a calculation that can be run on any kind of number."""

    def __init__(self, running: dict[int, int], rows: list[Stops]) -> None:
        self.start, self.rows = {s: number(weight) for s, weight in running.items()}, rows

    def __call__(self, convert: Callable[[Number], Any], rows: Iterable[Stops] = ()) -> list[Any]:
        running = {s: convert(weight) for s, weight in self.start.items()}
        results: list[Any] = []
        for stops in rows or self.rows:
            running, ended = _step(running, stops, convert)
            results += ended.values()
        return results

    @cached_property
    def _closed_forms(self) -> list[Number]:
        sizes = list(itertools.accumulate(map(len, self.rows)))
        return self(number, self.rows[: max(1, bisect.bisect(sizes, _MOST_CLOSED_FORMS))])

    def entry(self, index: int) -> Number:
        if index >= len(self._closed_forms):
            raise TooLarge(
                f"the exact form of these paths is past the limit of {_MOST_CLOSED_FORMS:,} steps"
            )
        return self._closed_forms[index]


def _enclosed(
    first: int, scale: Number, running: dict[int, int], rows: list[Stops]
) -> Iterator[Endings]:
    places = [[s for s, chance in stops.items() if chance is not False] for stops in rows]
    flow = _Flow(running, rows)
    results = iter(computed(flow, flow.entry, sum(map(len, places))))
    for n, ending in enumerate(places, first):
        if ending:
            yield Endings(n, scale, dict(zip(ending, results, strict=False)))
