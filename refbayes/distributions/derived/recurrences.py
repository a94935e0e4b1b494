"""Betas, or gammas of one rate, whose shapes differ by whole numbers.

Among them each density is the last times a multiple of x or of x / (1 - x), and each tail
differs from the last by a multiple of the density. So their sum costs one polynomial and one tail.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from refbayes.distributions.families.beta import Beta
from refbayes.distributions.families.gamma import Gamma
from refbayes.exact import (
    HALF,
    ZERO,
    Column,
    Number,
    Rational,
    SignInterval,
    derivative,
    is_evidently_positive,
    solve,
)
from refbayes.exact.sums.shape_recurrences import RecurrenceWeights

# Recurrences pay if they average this many laws, and take at most this many steps for each.
_LENGTH, _STEPS = 8, 32
# A tail of one beta costs about as much as this many additions, in a search for a quantile.
_ADDITIONS = 4_000


class Recurrence(NamedTuple):
    first: Any
    last: Any
    weight: Number
    terms: RecurrenceWeights

    def _place(self, x: Number) -> Any:
        return x / (x - 1) if isinstance(self.first, Beta) else self.first.rate * x

    def sum(self, method: str, x: Number) -> Any:
        """The weighted sum of the laws' "pdf_inside", "cdf_inside" or "sf_inside"."""
        first, last, weight, terms = self
        if method == "pdf_inside":
            return first.pdf_inside(x) * terms.sum("own", self._place(x))
        is_lower = method == "cdf_inside"
        steps = terms.sum("before" if is_lower else "after", self._place(x))
        tail = last.cdf_inside(x) if is_lower else first.sf_inside(x)
        return weight * tail + x * first.pdf_inside(x) * steps

    def intervals(self, density: Callable[[Number], Number]) -> list[SignInterval] | None:
        """Where the density rises and falls, if it turns as often as its weights do.

        Each law's slope is a multiple of the difference of two neighbours. So by Descartes's rule
        of signs it turns no more often than that, and has one turn between each two signs found.
        """
        a, b, signs = self.terms.a, self.terms.b, self.terms.rises()
        if a < 1 or (b is not None and b < 1):
            return None
        # A shape of 1 has no neighbour on that side.
        steps = list(enumerate(signs))[a == 1 : len(signs) - (b == 1)]
        # A doubtful step adds no turn between two steps of opposite signs.
        padded = [0, *(sign for _, sign in steps), 0]
        if any(
            padded[k] is None and {padded[k - 1], padded[k + 1]} != {-1, 1}
            for k in range(1, len(padded) - 1)
        ):
            return None
        runs = [[*run] for _, run in groupby((s for s in steps if s[1]), lambda s: s[1])]
        ways: list[Any] = [run[0][1] for run in runs]
        places = [a + run[len(run) // 2][0] - 1 for run in runs]
        rate = self.first.rate if b is None else a + b + self.terms.degree - 1
        points = [(place - HALF) / rate if place > 1 else 1 / (4 * rate) for place in places]
        rise, (lower, upper) = derivative(lambda x: self.sum("pdf_inside", x)), self.first.support()
        # Near each end, the slope has the sign of the outermost step.
        if not all(
            is_evidently_positive(way * rise(x))
            for way, x in [*zip(ways, points, strict=True)][1:-1]
        ):
            return None
        brackets = pairwise([lower, *points[1:-1], upper])
        turns = [
            solve(
                rise,
                ZERO,
                *ends,
                guess=(places[k] + len(runs[k]) // 2) / rate,
                decreasing=ways[k] > 0,
            )
            for k, ends in enumerate(brackets if ways[1:] else ())
        ]
        spans = pairwise([lower, *turns, upper])
        return [SignInterval(*ends, way, density) for ends, way in zip(spans, ways, strict=False)]


def _whole_steps(column: Column) -> tuple[Number, list[int]] | None:
    """The least entry and each one's distance from it, if those are whole."""
    least = column.extremes()[0]
    steps = column.map(lambda x: x - least).wholes()
    return None if steps is None else (least, list(steps))


def recurrences(law: Any, weights: Column, *columns: Column) -> list[Recurrence]:
    """A table of laws like `law`, with a column for each parameter, as a few long recurrences."""
    is_rational = all(isinstance(column[0], Rational) for column in columns)
    if not (type(law) in (Beta, Gamma) and is_rational and (firsts := _whole_steps(columns[0]))):
        return []
    (a, ups), count = firsts, len(weights)
    if isinstance(law, Beta):
        if (seconds := _whole_steps(columns[1])) is None:
            return []
        b, levels = seconds[0], list(map(sum, zip(ups, seconds[1], strict=True)))
        degree = max(levels)
        if degree > _STEPS * count or degree * (degree - min(levels)) > _ADDITIONS * count:
            return []
        terms = RecurrenceWeights(
            weights, list(zip(range(count), ups, seconds[1], strict=True)), a, b
        )
        return [Recurrence(Beta(a, b + degree), Beta(a + degree, b), weights.sum(), terms)]
    (rates, ranks), groups = columns[1].ranked(), defaultdict(list)
    for place, rank in enumerate(ranks):
        groups[rank].append(place)
    if len(rates) * _LENGTH > count or len(rates) * max(ups) > _STEPS * count:
        return []

    def at_rate(rate: Number, places: list[int]) -> Recurrence:
        least = min(map(ups.__getitem__, places))
        terms = RecurrenceWeights(weights, [(k, ups[k] - least, 0) for k in places], a + least)
        first, last = (Gamma(a + least + k, rate=rate) for k in (0, terms.degree))
        return Recurrence(first, last, weights.take(places).sum(), terms)

    return [at_rate(rates[rank], places) for rank, places in groups.items()]
