"""A law given θ, averaged over θ. `compound` makes these."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from operator import attrgetter, methodcaller
from typing import Any

from refbayes.distributions.continuous import Continuous
from refbayes.distributions.derived.averaged_ends import end_of_support, height_at_end, limit_from
from refbayes.distributions.derived.averaged_moments import Moments
from refbayes.distributions.derived.averaged_peaks import (
    MAX_COMPONENTS_FOR_MODES,
    bulk,
    check_components,
    has_one_peak_of_masses,
    in_a_window,
    known_intervals,
    sum_of_peaks,
)
from refbayes.distributions.derived.conditional_draws import draw_compound
from refbayes.distributions.derived.mixing import Mixing
from refbayes.distributions.derived.recurrences import Recurrence, recurrences
from refbayes.distributions.families.beta import Beta
from refbayes.distributions.families.binomial import Binomial
from refbayes.distributions.families.gamma import Gamma
from refbayes.distributions.families.inverse_gamma import InverseGamma
from refbayes.distributions.families.log_normal import LogNormal
from refbayes.distributions.families.lomax import Lomax
from refbayes.distributions.families.normal import Normal
from refbayes.distributions.families.student_t import StudentT
from refbayes.distributions.families.weibull import Weibull
from refbayes.distributions.generic import counts
from refbayes.distributions.generic.mass_regions import Slope
from refbayes.distributions.generic.tables import WithMasses, wholes
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Answer, Univariate
from refbayes.errors import Undecided, Undefined
from refbayes.exact import (
    HALF,
    INFINITY,
    ONE,
    ZERO,
    AveragedDensity,
    Column,
    Number,
    Rational,
    SignInterval,
    averaged_entropy,
    averaged_expectation,
    brief,
    exp,
    has_free_variable,
    is_infinite,
    log,
    maximum,
    minimum,
    number,
    rough,
    total,
    where,
)

Conditional = Callable[[Any], Any]

# Families whose support is fixed and whose density is a product of positive factors.
FAMILIES = (Beta, Gamma, InverseGamma, LogNormal, Lomax, Normal, StudentT, Weibull)
_FEW_MASSES = 12
# A tail on a grid is summed exactly up to this many cells times terms.
_EXACT_TERMS = 2_000_000


class Compound(WithMasses, Continuous):
    """`law` is the law given the free variable `theta`. It has a density, or else is a count.

    `rewrite` may give an equal law of another kind, which knows its peaks and its ends.
    """

    def __init__(
        self,
        mixing: Mixing,
        given: Conditional,
        name: str | None = None,
        rewrite: Callable[[Compound], Univariate | None] | None = None,
    ) -> None:
        self.mixing, self.given, self.name, self._rewrite = mixing, given, name, rewrite
        self.theta = mixing.free_point()
        with mixing.tracing():
            self.law = given(self.theta)
            self._ends = end_of_support(self, 0), end_of_support(self, 1)
            self._moves = any(map(has_free_variable, self.law.support()))
        self.has_jumps = self._moves and not mixing.is_interval
        self.has_atoms, self.has_density = self.law.has_atoms, not self.law.has_atoms

    def __repr__(self) -> str:
        given = brief(getattr(self.given, "__self__", self.given))
        return self.name or f"Compound({self.mixing.law!r}, {given})"

    def support(self) -> tuple[Number, Number]:
        return self._ends

    def support_within(self, lower: Number, upper: Number) -> tuple[Number, Number] | None:
        """Ranges that move with a listed θ may leave gaps between them."""
        if not (self.mixing.is_table and self._moves):
            within = counts.support_within if self.has_atoms else Continuous.support_within
            return within(self, lower, upper)
        laws = (
            self.given(self.mixing.point(*x)) for x in zip(*self.mixing.columns[1:], strict=True)
        )
        ends = [held for law in laws if (held := law.support_within(lower, upper))]
        return (minimum(e[0] for e in ends), maximum(e[1] for e in ends)) if ends else None

    def average(self, quantity: Callable[[Any], Number]) -> Number:
        """The mean over θ of a quantity of the law given θ."""
        return self.mixing.mean(lambda theta: quantity(self.given(theta)))

    def listed(self, quantity: Callable[[Any], Number]) -> Column:
        """A quantity of the law at each θ of a table."""
        first, *others = self.mixing.columns[1:]
        return first.map(lambda *x: quantity(self.given(self.mixing.point(*x))), *others)

    @cached_property
    def equal(self) -> Univariate | None:
        return self._rewrite(self) if self._rewrite else None

    @cached_property
    def columns(self) -> list[Column]:
        """For a table of laws of one plain family: the weights, and each declared parameter."""
        if not (
            self.mixing.is_table and self.mixing.chance is None and isinstance(self.law, FAMILIES)
        ):
            return []
        return [self.mixing.columns[0], *map(self.listed, map(attrgetter, self.law.declared))]

    @cached_property
    def recurrences(self) -> list[Recurrence]:
        return recurrences(self.law, *self.columns) if self.columns else []

    def by_recurrence(self, x: Number, kind: str = "pdf") -> Number:
        return (
            total(one.sum(f"{kind}_inside", x) for one in self.recurrences) / self.columns[0].sum()
        )

    def _averaged(self, kind: str, x: Number) -> Number:
        """The "pdf", "pmf", "cdf" or "sf" at a point inside the support."""
        # At a fraction, a short table is left as a plain sum, which may be a fraction too.
        if (self.mixing.is_long or not isinstance(x, Rational)) and self.recurrences:
            return self.by_recurrence(x, kind)
        moving = [end for end in self.law.support() if has_free_variable(end)]
        if self.mixing.is_interval and len(moving) == 1 and moving[0] is self.theta:
            return self._up_to_theta(kind, x)
        method = f"{kind}_at" if self._moves or self.has_atoms else f"{kind}_inside"
        if kind == "pdf" and self.mixing.is_endless and _has_free_shape(self.law):
            square = self.average(lambda law: exp(2 * law.log_ceiling(x)))
            return self.mixing.endless_mean(partial(_answer_given, self.given, method, x=x), square)
        if kind == "pdf":
            return self.average(methodcaller(method, x))
        return self.mixing.mean_chance(partial(_answer_given, self.given, method), x)

    def _up_to_theta(self, kind: str, x: Number) -> Number:
        """Where the range ends at θ, cutting the integral at θ = x leaves it no kink to find."""
        mixing, is_top = self.mixing, self.law.support()[1] is self.theta
        lower, upper = mixing.law.support()
        ends = (maximum(x, lower), upper) if is_top else (lower, minimum(x, upper))
        within = mixing.mean_within(
            partial(_answer_given, self.given, f"{kind}_inside", x=x), *ends
        )
        if kind != ("cdf" if is_top else "sf"):
            return within
        if mixing.chance is None:
            law: Univariate = mixing.law
            return within + (law.cdf_at(x) if is_top else law.sf_at(x))
        beyond = (lower, ends[0]) if is_top else (ends[1], upper)
        return within + mixing.mean_within(lambda theta: ONE, *beyond)

    def pdf_inside(self, x: Number) -> Number:
        if has_free_variable(x):
            if self.mixing.is_endless:
                raise self.mixing.too_many()
            # A recurrence has no bound at the ends.
            return self._peaks(x) if self._is_listed else self._averaged("pdf", x)
        if self.has_jumps:  # where one law stops and another starts, it is the larger limit
            return maximum(limit_from(side, x, self) for side in (0, 1))
        try:
            return self._averaged("pdf", x)
        except Undefined:
            self.cdf_inside(x)  # refuses, unless it is only the heights that have no finite mean
            return INFINITY

    pdf_at_end = height_at_end

    def pmf_at(self, x: Number) -> Number:
        is_value = self.has_atoms and counts.is_value(self, x)
        return self.remembered(self._mass, math.floor(x)) if is_value else ZERO

    def _mass(self, k: Number) -> Number:
        if (centre := self.symmetry_centre()) is not None and k > centre:
            return self.pmf_at(2 * centre - k)
        if self._moves and not self.mixing.is_endless:
            return self.average(lambda law: law.cdf_at(k) - law.cdf_at(k - 1))
        return self._averaged("pmf", k)

    def cdf_inside(self, x: Number) -> Number:
        return self._tail("cdf", x)

    def sf_inside(self, x: Number) -> Number:
        return self._tail("sf", x)

    def _tail(self, kind: str, x: Number) -> Number:
        if self.has_atoms:
            return self.remembered(self._tail_of_count, math.floor(x), kind)
        return HALF if self.is_halfway(x) else self._averaged(kind, x)

    def _tail_of_count(self, k: Number, kind: str) -> Number:
        """Masses may have a closed form or be fractions, where a tail would not."""
        if same(self.symmetry_centre(), k + HALF):
            return HALF
        mixing, (lower, upper) = self.mixing, self.support()
        side, ends = ("cdf", (lower, k)) if k - lower < upper - k else ("sf", (k + 1, upper))
        if mixing.is_table:
            terms = (ends[1] - ends[0]) * max(len(mixing.columns[0]), 2_000)
            if terms <= _EXACT_TERMS and isinstance(self.pmf_at(k), Rational):
                tail = total(map(self.pmf_at, wholes(*ends)))
                return tail if side == kind else 1 - tail
        if mixing.is_tuple and kind == "cdf" and k - lower < _FEW_MASSES and not self._moves:
            return self.average(lambda law: total(map(law.pmf_at, wholes(lower, k))))
        return self._averaged(kind, k)

    def chance_below(self, x: Number) -> Number:
        return self.cdf_at(counts.whole_below(x) if self.has_atoms else x)

    def chance_from(self, x: Number) -> Number:
        return self.sf_at(counts.whole_below(x) if self.has_atoms else x)

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        return (counts.quantile if self.has_atoms else Continuous.quantile_inside)(self, p, upper)

    def quantile_estimate(self, p: Number, upper: bool) -> Number:
        """The furthest out of the estimates at a few values of θ."""
        if self.has_atoms and not self.mixing.is_endless:
            return number(counts.normal_guess(self, p, upper))
        p = HALF if has_free_variable(p) else p
        laws = map(self.given, self.mixing.typical_points([p, HALF, 1 - p, ONE / 4, 1 - ONE / 4]))
        points = sorted(rough(law.quantile_estimate(p, upper)) for law in laws)
        return points[2 if same(p, HALF) or self.has_atoms else -(upper != (p > HALF))]

    _quantile_guess = quantile_estimate

    _moments = cached_property(Moments)

    def var(self) -> Number:
        return self._moments.variance

    def raw_moment(self, order: int) -> Number:
        return self._moments.raw(order)

    def symmetry_centre(self) -> Number | None:
        return self._centre

    @cached_property
    def _centre(self) -> Number | None:
        law, mixing = self.law, self.mixing
        if isinstance(law, Normal | StudentT) and not has_free_variable(law.loc):
            return law.loc
        if mixing.chance is not None:
            return None
        if isinstance(law, Normal) and law.loc is self.theta and not has_free_variable(law.sd):
            return mixing.law.symmetry_centre()  # type: ignore[no-any-return]
        is_binomial = isinstance(law, Binomial) and law.p is self.theta and not self._moves
        return law.n / 2 if is_binomial and same(mixing.law.symmetry_centre(), HALF) else None

    def partial_moment(self, order: Any, lower: Number, upper: Number) -> Number:
        if self.has_atoms:
            moment = counts.moment_less_head(self, order, lower, upper)
            if moment is not None:
                return moment
            return total(k**order * self.pmf_at(k) for k in wholes(lower, upper))
        if not order:
            return self.chance_between(lower, upper)
        if all(map(same, (lower, upper), self.support())) and isinstance(order, int):
            return self.raw_moment(order)
        within = partial(_moment_within, order, lower, upper)
        if self.mixing.is_endless:
            try:
                reach = maximum(abs(lower), abs(upper))
                square = self.moment(2 * order) if is_infinite(reach) else reach ** (2 * order)
            except Undefined:
                raise Undecided(f"the tails of {self} are too heavy to bound that") from None
            return self.mixing.endless_mean(partial(_of_given, self.given, within), square)
        return self.average(within)

    @property
    def _is_integral(self) -> bool:
        """Whether it has a density that is the integral, or a long sum, of one smooth formula."""
        return self.has_density and self.mixing.is_long and not self._moves

    def with_bounds(self, mass: Number = ONE) -> AveragedDensity:
        """The density in a form that can be integrated again."""
        shape = self.law.shape if isinstance(self.law, Gamma) else None
        if not isinstance(self.law, Normal | Gamma) or has_free_variable(shape):
            raise Undecided(
                "that needs a double integral, which can be bounded for an average of normals, or "
                f"of gammas of one shape, but not of these {type(self.law).__name__} densities"
            )
        return AveragedDensity(
            self.pdf_inside, self.average, shape, bulk(self, ONE / 3), repr(self), mass
        )

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        if self.has_atoms:
            return counts.partial_mean(self, function, lower, upper)
        if (mean := self.mean_by_pieces(function, lower, upper)) is not None:
            return mean
        if not self._is_integral:
            return super().partial_mean(function, lower, upper)
        return averaged_expectation(
            self.with_bounds(self.chance_between(lower, upper)), function, lower, upper
        )

    def entropy_within(self, lower: Number, upper: Number, kept: Number) -> Number:
        if self.mixing.is_endless and is_infinite(upper - lower):
            raise self.mixing.too_many()
        if not (self._is_integral or (self.columns and isinstance(self.law, Normal))):
            entropy = counts.entropy_within if self.has_atoms else Continuous.entropy_within
            return entropy(self, lower, upper, kept)
        return averaged_entropy(self.with_bounds(kept), lower, upper) / kept + log(kept)

    def _slopes(self) -> list[Slope] | None:
        return counts.one_peak(self) if has_one_peak_of_masses(self) else None

    @property
    def _is_listed(self) -> bool:
        return bool(self.columns) and len(self.columns[0]) <= MAX_COMPONENTS_FOR_MODES

    @cached_property
    def _peaks(self) -> Callable[[Number], Number]:
        return sum_of_peaks(self.law, *self.columns)

    _known_intervals = cached_property(known_intervals)

    @property
    def has_searched_turns(self) -> bool:  # type: ignore[override]
        return self._is_listed and not self._known_intervals

    def _monotone_intervals(self) -> list[SignInterval]:
        if self.columns and not self._known_intervals:
            check_components(len(self.columns[0]))
        known = self._known_intervals or (self.equal and self.equal.monotone_intervals)
        return known or super()._monotone_intervals()

    def height_beside(self, interval: SignInterval, x: Number, inwards: int) -> Number:
        return super().height_beside(interval, x, inwards) if self._moves else self.pdf_at(x)

    def by_turns(self, dist: Univariate, tail: Number, answer: Answer) -> list[Any]:
        if not self._is_integral or self._is_listed or self._known_intervals:
            return answer(dist)
        try:
            return in_a_window(self, dist, tail, answer) if tail else [dist.support()]
        except (Undefined, Undecided):  # a bound on the tails has no finite mean
            if not self.equal:
                raise Undecided(f"the peaks of {self} have no proof") from None
        return answer(dist)

    draw = draw_compound


def _answer_given(given: Conditional, method: str, theta: Any, x: Number) -> Number:
    return getattr(given(theta), method)(x)  # type: ignore[no-any-return]


def _of_given(given: Conditional, quantity: Callable[[Any], Number], theta: Any) -> Number:
    return quantity(given(theta))


def _moment_within(order: int, lower: Number, upper: Number, law: Univariate) -> Number:
    start, stop = maximum(lower, law.support()[0]), minimum(upper, law.support()[1])
    moment = partial(law.partial_moment, order, start, stop)
    return moment() if is_infinite(stop - start) else where(start - stop, ZERO, moment)


def _has_free_shape(law: Univariate) -> bool:
    """Then its density holds a gamma function of θ, which only its ceiling bounds quickly."""
    return isinstance(law, Gamma) and has_free_variable(law.shape)
