"""Sums of variables that have characteristic functions, and products as sums of logarithms."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import pairwise

from refbayes.distributions.continuous import Continuous
from refbayes.distributions.derived.monotone import as_beta_kernel
from refbayes.distributions.derived.pairs import PRODUCT, SUM, Pair
from refbayes.distributions.derived.splines import MAX_STAGES, Spline, spline_of
from refbayes.distributions.derived.transformed import LocationScale, Transformed
from refbayes.distributions.families.beta import Beta
from refbayes.distributions.families.gamma import Gamma
from refbayes.distributions.families.gumbel import Gumbel
from refbayes.distributions.families.half_normal import HalfNormal
from refbayes.distributions.families.inverse_gamma import InverseGamma
from refbayes.distributions.families.laplace import Laplace
from refbayes.distributions.families.log_normal import LogNormal
from refbayes.distributions.families.logistic import Logistic
from refbayes.distributions.families.normal import Normal
from refbayes.distributions.families.uniform import Uniform
from refbayes.distributions.families.weibull import Weibull
from refbayes.distributions.moments import Order
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import RefbayesError, Undecided
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    FourierSum,
    Number,
    SignInterval,
    Summand,
    brief,
    derivative,
    digamma,
    entropy_of_sum,
    exp,
    has_free_variable,
    is_whole,
    log,
    slope,
    solve,
    total,
    variable,
)

# A constant, and the independent terms that are added to it.
Terms = tuple[Number, list[Summand]]


def _term(shift: Number, scale: Number, kind: str, *shapes: Number) -> Terms:
    return shift, [Summand(kind, shapes, scale)]


def _difference(shift: Number, scale: Number, kind: str, a: Number, b: Number) -> Terms:
    return shift, [Summand(kind, (a,), scale), Summand(kind, (b,), -scale)]


def _moved(terms: Terms | None, shift: Number, scale: Number) -> Terms | None:
    if terms is None:
        return None
    return shift + scale * terms[0], [x._replace(scale=scale * x.scale) for x in terms[1]]


def _of_family(law: Univariate, in_logs: bool) -> Terms | None:
    match in_logs, law:
        case False, Normal():
            return _term(law.loc, law.sd, "normal")
        case False, Gamma():
            return _term(ZERO, 1 / law.rate, "gamma", law.shape)
        case _, Beta():
            return _term(ZERO, ONE, "log-beta" if in_logs else "beta", law.a, law.b)
        case False, Uniform():
            return _term(law.lower, law.upper - law.lower, "beta", ONE, ONE)
        case False, Laplace():
            return _difference(law.loc, law.scale, "gamma", ONE, ONE)
        case False, Logistic():
            return _difference(law.loc, law.scale, "log-gamma", ONE, ONE)
        case False, Gumbel():
            return _term(law.loc, -law.scale, "log-gamma", ONE)
        case True, LogNormal():
            return _term(law.mean_log, law.sd_log, "normal")
        case True, Gamma():
            return _term(-log(law.rate), ONE, "log-gamma", law.shape)
        case True, InverseGamma():
            return _term(log(law.scale), -ONE, "log-gamma", law.shape)
        case True, Weibull():
            return _term(log(law.scale), 1 / law.shape, "log-gamma", ONE)
        case True, HalfNormal():
            return _term(log(law.sd) + log(2) / 2, HALF, "log-gamma", HALF)
        case True, Uniform() if same(law.lower, ZERO):
            return _term(log(law.upper), ONE, "log-beta", ONE, ONE)
    return None


def _of_image(dist: Univariate, function: Callable[[Number], Number]) -> Terms | None:
    """For a function that is straight in x or in log(x), or for a beta in log(1 - x) or logit."""
    if not has_free_variable(rise := slope(function(x := variable()), x)):
        return _moved(terms_of(dist, False), function(ZERO), rise)
    if (kernel := as_beta_kernel(lambda x: exp(function(x)))) is None:
        return None
    shift, p, q = log(kernel[0]), *kernel[1:]
    if not q:
        return _moved(terms_of(dist, True), shift, p)
    if isinstance(dist, Beta) and not p:
        return _term(shift, q, "log-beta", dist.b, dist.a)
    is_odds = isinstance(dist, Beta) and p == -q
    return _difference(shift, p, "log-gamma", dist.a, dist.b) if is_odds else None  # type: ignore[attr-defined]


def terms_of(law: Univariate, in_logs: bool) -> Terms | None:
    """The variable, or its logarithm, as a sum of standard ones."""
    if law.has_atoms:
        return None
    if isinstance(law, Pair) and law.operation is (PRODUCT if in_logs else SUM):
        first, second = (terms_of(part, in_logs) for part in law.operands)
        return first and second and (first[0] + second[0], first[1] + second[1])
    if isinstance(law, Transformed):
        with contextlib.suppress(RefbayesError):
            return _of_image(law.dist, (lambda x: log(law.forward(x))) if in_logs else law.forward)
    return _of_family(law, in_logs)


def _as_spline(terms: Sequence[Summand]) -> Spline:
    """For a short sum with exponential stages, whose density is too rough for a series."""
    parts: list[tuple[Univariate, Number]] = []
    kinds, lengths = (
        {x.kind for x in terms},
        [n for x in terms for n in x.shapes[x.kind == "log-beta" :]],
    )
    is_short = all(map(is_whole, lengths)) and total(lengths) <= MAX_STAGES
    if not (is_short and kinds <= {"beta", "gamma", "log-beta"} and kinds != {"beta"}):
        return Spline()
    for kind, shapes, scale in terms:
        if kind == "log-beta":  # -log Beta(a, b) has the rates a, ..., a + b - 1
            parts += [(Gamma(1, rate=shapes[0] + k), -scale) for k in range(int(shapes[1]))]
        else:
            parts.append((Beta(*shapes) if kind == "beta" else Gamma(*shapes, rate=1), scale))
    spline = reduce(Spline.plus, (spline_of(LocationScale(law, 0, scale)) for law, scale in parts))
    return spline if len(spline.terms) <= MAX_STAGES**2 else Spline()


def by_series(whole: Pair, is_plain: bool) -> BySeries | None:
    """With `is_plain` the pair has formulas of its own, which serve beyond the series."""
    if (terms := terms_of(whole, whole.operation is PRODUCT)) is None:
        return None
    numbers = [terms[0], *(x for term in terms[1] for x in (term.scale, *term.shapes))]
    if any(map(has_free_variable, numbers)):
        return None
    return BySeries(whole, terms[0], FourierSum(terms[1]), is_plain)


class BySeries(Continuous):
    """The same law as `whole`. Its variable, or the logarithm of that, is `shift` plus `law`."""

    def __init__(self, whole: Pair, shift: Number, law: FourierSum, is_plain: bool) -> None:
        self.whole, self.shift, self.law, self.is_plain = whole, shift, law, is_plain
        self.in_logs, self.stages = whole.operation is PRODUCT, _as_spline(law.summands)

    def __repr__(self) -> str:
        return repr(self.whole)

    def support(self) -> tuple[Number, Number]:
        return self.whole.support()

    def _place(self, z: Number) -> Number:
        return (log(z) if self.in_logs else z) - self.shift

    def _value(self, u: Number) -> Number:
        return exp(u + self.shift) if self.in_logs else u + self.shift

    @cached_property
    def _cdf(self) -> Callable[[Number], Number]:
        if self.stages:
            return self.stages.integral.at
        return self.law.cdf(self._plain_cdf if self.is_plain else None)

    @cached_property
    def _density(self) -> Callable[[Number], Number]:
        if self.stages:
            return self.stages.at
        if not any(self.law.are_log_concave):
            raise Undecided(
                f"with all its shapes below 1, the density of {brief(self)} has no bound"
            )
        return self.law.density(self._plain_density if self.is_plain else None)

    def _plain_cdf(self, u: Number) -> Number:
        return self.whole.cdf_inside(self._value(u))

    def _plain_density(self, u: Number) -> Number:
        return self.whole.pdf_inside(z := self._value(u)) * (z if self.in_logs else 1)

    def pdf_inside(self, z: Number) -> Number:
        return self._density(self._place(z)) / (z if self.in_logs else 1)

    def cdf_inside(self, z: Number) -> Number:
        return self._cdf(self._place(z))

    def sf_inside(self, z: Number) -> Number:
        return 1 - self.cdf_inside(z)  # a series has the same error in both

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        """In logs, a weight of Z**order changes only the shapes."""
        if order == 0:
            return self.chance_between(lower, upper)
        if self.in_logs and (tilted := _tilted(self.law.summands, order)):
            law = BySeries(self.whole, self.shift + tilted[0], FourierSum(tilted[1]), False)
            return self.whole.moment(order) * law.chance_between(lower, upper)  # type: ignore[no-any-return]
        if self.stages and order != 1:
            return super().partial_moment(order, lower, upper)
        if self.in_logs or order != 1:
            raise Undecided(f"that moment of {brief(self)} over part of its range has no bound")
        return self._mean_above(lower) - self._mean_above(upper)

    def _mean_above(self, z: Number) -> Number:
        lower, upper = self.support()
        if not lower < z < upper:
            return self.whole.mean() if z <= lower else ZERO
        u, lead = self._place(z), self.whole.mean() - z
        excess = (
            self.stages.integral.integral.at(u) + lead
            if self.stages
            else self.law.half_distance(u) + lead / 2
        )
        return excess + z * self.sf_inside(z)

    def entropy(self) -> Number:
        entropy = self.stages.entropy() if self.stages else entropy_of_sum(self.law)
        if entropy is None:
            raise Undecided(
                f"the density of {brief(self)} is too rough for its entropy to be proved"
            )
        return entropy + (self.shift + total(map(_mean, self.law.summands)) if self.in_logs else 0)

    @property
    def has_one_peak(self) -> bool:
        return all(self.law.are_log_concave) and not self._may_be_flat()

    def _may_be_flat(self) -> bool:
        """Only a term that is flat itself can leave the sum a flat top."""
        terms = [(x.kind, x.shapes, x.scale) for x in self.law.summands]
        if self.in_logs:
            return (
                sum(x in [("gamma", (1,), -1), ("log-beta", (x[2], 1), x[2])] for x in terms) == 1
            )
        return all(x[0] == "beta" for x in terms) and any(x[1] == (ONE, ONE) for x in terms)

    def _monotone_intervals(self) -> list[SignInterval]:
        """A log-concave density turns once. In logs it falls throughout if 1 / Z has no mean."""
        if self.in_logs and not _tilted([x for x in self.law.summands if x.kind != "beta"], -1):
            return self.turning_at(ZERO)
        if (centre := self.whole.symmetry_centre()) is not None:
            return self.turning_at(centre)

        def tilted(density: Callable[[Number], Number]) -> Callable[[Number], Number]:
            """It has the sign of the slope of Z's density."""
            return lambda u: derivative(density)(u) - (density(u) if self.in_logs else 0)

        def gap(z: Number) -> Number:
            u = self._place(z)
            return self.stages.at(u, tilted) if self.stages else tilted(self._density)(u)

        for (_, knot, before), (_, _, after) in pairwise(self.stages.pieces if self.stages else ()):
            is_inside = self.support()[0] < self._value(knot) < self.support()[1]
            if is_inside and tilted(before)(knot) >= 0 >= tilted(after)(knot):
                return self.turning_at(self._value(knot))
        guess = self.whole.quantile_estimate(HALF, False)
        return self.turning_at(solve(gap, ZERO, *self.support(), guess=guess, decreasing=True))


def _mean(term: Summand) -> Number:
    (a, b, *_), kind = (*term.shapes, ZERO, ZERO), term.kind
    if kind.startswith("log"):
        return term.scale * (digamma(a) - (digamma(a + b) if kind == "log-beta" else 0))
    return term.scale * (a / (a + b) if kind == "beta" else a)


def _tilted(terms: Sequence[Summand], order: Order) -> Terms | None:
    """The terms once they are weighted by exp(order times their sum), if that has a mean."""
    shift, result = ZERO, []
    for term in terms:
        tilt = order * term.scale
        if term.kind == "normal":
            shift += tilt * term.scale
        elif term.kind == "gamma" and tilt < 1:
            term = term._replace(scale=term.scale / (1 - tilt))
        elif term.kind.startswith("log") and term.shapes[0] + tilt > 0:
            term = term._replace(shapes=(term.shapes[0] + tilt, *term.shapes[1:]))
        else:
            return None
        result.append(term)
    return shift, result
