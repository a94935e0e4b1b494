"""A Poisson rate that changes once."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

from refbayes.distributions import Finite
from refbayes.distributions.symmetry import same
from refbayes.errors import InvalidInput
from refbayes.exact import Column, factorial, integer, invalid, log, product
from refbayes.inference.atoms import atoms
from refbayes.models.conjugate import Rate
from refbayes.models.gibbs import Draw, WithGibbs
from refbayes.models.inputs import gamma_prior, listed, one_each, scalar_prior
from refbayes.models.parts import Hidden
from refbayes.models.summed import Summed, as_table, check_terms


def _count(value: Any, name: str) -> int | None:
    """NumPy and pandas have their own marks for a missing value."""
    is_missing = value is None or type(value).__name__ == "NAType" or value != value
    return None if is_missing else integer(value, name)


def _possible(change: Any, periods: int) -> Finite:
    """The prior of the change, as chances of whole numbers of periods."""
    if change is None:
        if periods < 2:
            raise InvalidInput(
                "counts has one period, but must have two for a change to fall between"
            )
        return Finite(range(1, periods))
    lower, upper = scalar_prior(change, "change").support()
    if lower >= 0 and upper <= periods and (table := as_table(change)) is not None:
        possible = dict(atoms(table))
        if all(k == int(k) for k in possible):
            return Finite(possible)
    raise invalid("change", change, f"a distribution of whole numbers from 0 to {periods}")


class change_point(Summed, WithGibbs):
    """The first `change` counts are Poisson at the rate `early`, and the rest at the rate `late`.

    None is a missing count. `rate` is the Gamma prior of both rates, or a list of two. `change` is
    uniform on 1 to n - 1 unless it is given.

    >>> post = change_point([3, 4, 0, None, 1], rate=Gamma(1, rate=1))
    >>> post["change"].modes(), digits(post["early"].mean(), 6)
    ([Fraction(2, 1)], '2.42215')
    """

    def __init__(self, counts: Any, *, rate: Any, change: Any = None) -> None:
        self.counts = listed(counts, "counts", _count)
        self.rate = one_each(rate, "rate", gamma_prior, 2)
        self.change = _possible(change, check_terms(len(self.counts)))
        self._changes = [int(k) for k in self.change.values]

        events = list(accumulate((count or 0 for count in self.counts), initial=0))
        periods = list(accumulate((count is not None for count in self.counts), initial=0))
        self._early = Rate(
            self.rate[0], [events[k] for k in self._changes], [periods[k] for k in self._changes]
        )
        self._late = self._early.rest(self.rate[1], events[-1], periods[-1])
        backwards = [len(self.counts) - k for k in reversed(self._changes)]
        if self.counts == self.counts[::-1] and backwards == self._changes:
            chances = self.change.weights
            if same(*self.rate) and same(chances, chances[::-1]):
                self._centred, self._twins = ["change"], {"late": "early"}
        self._sum_out(
            Column.of(self.change.weights) * self._early.evidences() * self._late.evidences(),
            {"change": Hidden(self.change), "early": self._early, "late": self._late},
            constant=1 / product(factorial(count) for count in self.counts if count),
        )

    def _constants(self) -> tuple[Any, ...]:
        return (
            self._changes,
            [log(chance) for chance in self.change.weights],
            *((rate.prior.shape, rate.prior.rate) for rate in (self._early, self._late)),
            *(rate.statistics for rate in (self._early, self._late)),
        )

    def _sweep(
        self, draw: Draw, changes: Any, log_prior: Any, first: Any, second: Any, *statistics: Any
    ) -> None:
        (before, periods_before), (after, periods_after) = statistics
        early, late = draw["early"], draw["late"]
        log_likelihood = (
            before * draw.log(early)
            - periods_before * early
            + after * draw.log(late)
            - periods_after * late
        )
        k = draw.choice("change", changes, log_prior + log_likelihood)
        draw.gamma("early", first[0] + before[k], rate=first[1] + periods_before[k])
        draw.gamma("late", second[0] + after[k], rate=second[1] + periods_after[k])
