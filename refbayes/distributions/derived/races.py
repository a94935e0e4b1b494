"""The table of closed forms for the chance that a beta, gamma or normal variable exceeds others."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

from refbayes.distributions.derived.pairs import Pair
from refbayes.distributions.families.beta import Beta
from refbayes.distributions.families.beta_negative_binomial import BetaNegativeBinomial
from refbayes.distributions.families.gamma import Gamma
from refbayes.distributions.families.hypergeometric import Hypergeometric
from refbayes.distributions.families.normal import Normal
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.exact import (
    HALF,
    ONE,
    PI,
    ZERO,
    Bump,
    Number,
    Rational,
    beta,
    closed_form,
    exp,
    fraction,
    has_free_variable,
    integral,
    is_evidently_positive,
    is_whole,
    log,
    log_gamma,
    minimum,
    number,
    ratio_sum,
    simplified,
    sqrt,
    total,
    within,
)

_Family = TypeVar("_Family", bound=Univariate)

# Past these, an integral is quicker than a sum, and a fraction would be too long to show.
_MOST_TERMS = 10_000
_MOST_STEPS = 50_000
_MOST_SIBLING_STEPS = 300
_LARGEST_HYPERGEOMETRIC = 10**7
_MOST_PRODUCTS = 32_000_000
_LARGEST_POLYNOMIAL = 2_500
_TINY_SHAPE = ONE / 100


def _are_plain(arms: Sequence[Univariate]) -> bool:
    return not any(has_free_variable(x) for arm in arms for x in arm.parameters.values())


def tail(pair: Pair, order: int, z: Number, upper: bool) -> Number | None:
    """For A - B at zero, or A / B at one: the chance of one side, or a difference's mean there."""
    is_sum, way = pair.operation.name == "sum", 1 if upper else -1
    if order > is_sum or not same(z, ZERO if is_sum else ONE):
        return None
    arms = pair.arms[::way]
    if (gammas := _all_of(Gamma, arms)) and not (order and not _are_plain(arms)):
        return way * _gamma_shortfall(*gammas[::-1]) if order else _gamma_exceeds(*gammas)
    if (betas := _all_of(Beta, arms)) and _are_plain(arms):
        return way * _beta_shortfall(*betas[::-1]) if order else _beta_exceeds(*betas)
    return _sibling_exceeds(*betas) if betas and not order else None


def _sibling_exceeds(first: Beta, second: Beta) -> Number | None:
    """For shapes that differ by whole numbers, as two groups' do given the prior that they share.

    Equal laws give 1/2, and adding one to a shape moves the chance by the overlap over that shape.
    Legendre's duplication formula gives the first overlap, so that little cancels in it.
    """
    gaps = [simplified(first.a - second.a), simplified(first.b - second.b)]
    if not all(map(is_whole, gaps)) or total(map(abs, gaps)) > _MOST_SIBLING_STEPS:
        return None
    lows = [second.a if gaps[0] > 0 else first.a, second.b if gaps[1] > 0 else first.b]
    shapes, share, steps = [*lows, *lows], ONE, []  # the overlap is a share of the first one
    for side, gap in enumerate(gaps):
        k = side if gap > 0 else side + 2
        for _ in range(abs(int(gap))):
            steps.append((1 if k in (0, 3) else -1) * share / shapes[k])
            own, alike, pair = shapes[k], shapes[k] + shapes[k ^ 2], shapes[k] + shapes[k ^ 1]
            share *= alike * pair / (own * total(shapes))
            shapes[k] += 1
    a, b, whole = (exp(log_gamma(x + HALF) - log_gamma(x)) for x in (*lows, total(lows)))
    return within(HALF + a * b / (2 * sqrt(PI) * whole) * total(steps), ZERO, ONE)


def _beta_exceeds(first: Beta, second: Beta) -> Number:
    """P(Beta(a, b) > Beta(c, d)).

    It is unchanged by swapping a with d or b with c, and swapping the two pairs gives its
    complement. So it is built once for all eight orders, as the smaller of the two chances.
    """
    helping, hindering = sorted([first.a, second.b]), sorted([first.b, second.a])
    if helping == hindering:
        return HALF
    if (math.prod(helping), helping) > (math.prod(hindering), hindering):
        return 1 - _smaller_chance(*hindering, *helping)
    return _smaller_chance(*helping, *hindering)


@lru_cache(maxsize=64)
def _smaller_chance(a: Number, d: Number, b: Number, c: Number) -> Number:
    if all(map(is_whole, (a, b, c, d))) and min(a, b) <= _LARGEST_HYPERGEOMETRIC:
        # Both are order statistics of uniforms, so this counts the orders of the pooled sample.
        pooled = Hypergeometric(population=a + b + c + d - 2, successes=a + b - 1, draws=a + c - 1)
        return pooled.cdf_at(a - 1)
    for count, other, shapes, flipped in (
        (a, d, (b, c), False),
        (d, a, (b, c), False),
        (b, c, (a, d), True),
        (c, b, (a, d), True),
    ):
        if is_whole(count) and count <= _MOST_TERMS:
            chance = BetaNegativeBinomial(shapes[0], other, shapes[1]).cdf_at(count - 1)
            if a + b + c + d <= _MOST_TERMS:
                chance = simplified(chance)
            # One minus a sum may be lost to cancellation, where the series below is not.
            if is_evidently_positive(chance := 1 - chance if flipped else chance):
                return chance
    overlap = _overlap(a, b, c, d)
    last = _overlap(a, b + _MOST_STEPS, c + _MOST_STEPS, d)
    if is_evidently_positive(overlap * HALF**128 - last):
        return _as_b_and_c_grow(a, b, c, d)
    # A tiny shape piles mass up at an end, out of an integral's reach. Here a <= d and b <= c.
    if is_evidently_positive(_TINY_SHAPE - b):
        return _beta_exceeds(Beta(a, b + 1), Beta(c, d)) + overlap / b
    if is_evidently_positive(_TINY_SHAPE - a):
        return integral(lambda x: Beta(a, b).pdf_inside(x) * Beta(c, d).cdf_inside(x), ZERO, ONE)
    return integral(lambda x: Beta(c, d).pdf_inside(x) * Beta(a, b).sf_inside(x), ZERO, ONE)


def _as_b_and_c_grow(a: Number, b: Number, c: Number, d: Number) -> Number:
    """Adding one to b takes overlap / b off the chance, and likewise for c.

    Raised in turn they take it to zero, by steps that come to fall fourfold.
    """

    def steps(b: Number, raised: Number) -> Number:
        half = (a + b + c + d) / 2
        pairs = [(a + c, half), (b + d, half + HALF), (a + b, b + c - raised), (c + d, raised + 1)]
        return ratio_sum(pairs, ONE / 4, None, _overlap(a, b, c, d) / raised)

    return steps(b, b) + steps(b + 1, c)


def _overlap(a: Number, b: Number, c: Number, d: Number) -> Number:
    return beta(a + c, b + d) / (beta(a, b) * beta(c, d))


def _beta_shortfall(first: Beta, second: Beta) -> Number:
    """The mean of max(second - first, 0)."""
    a, b, c, d = first.a, first.b, second.a, second.b
    overlap = _overlap(a, b, c, d)
    if a + b + c + d <= _MOST_TERMS:
        overlap = simplified(overlap)
    lead = second.mean() - first.mean()
    spread = overlap * (1 / (a + b) + 1 / (c + d))
    return lead * _beta_exceeds(second, first) + spread if lead else spread


def _gamma_exceeds(first: Gamma, second: Gamma) -> Number:
    """P(first > second). With both rates scaled to 1, first's share of the sum is a beta."""
    return Beta(first.shape, second.shape).sf_inside(first.rate / (first.rate + second.rate))


def _gamma_shortfall(first: Gamma, second: Gamma) -> Number:
    """The mean of max(second - first, 0)."""
    a, c, rates = first.shape, second.shape, first.rate + second.rate
    overlap = (first.rate / rates) ** a * (second.rate / rates) ** c / beta(a, c)
    lead = second.mean() - first.mean()
    spread = overlap * (1 / first.rate + 1 / second.rate)
    return lead * _gamma_exceeds(second, first) + spread if lead else spread


def bumps(arms: Sequence[Univariate]) -> list[Bump]:
    """Three or more arms of one family on a scale with no ends; or none, where fractions serve.

    Their sharpness follows from |1 + z| >= 1 + Re z, and from -log cos(y) >= y**2 / 2.
    """
    if len(arms) < 3:
        return []
    if betas := _all_of(Beta, arms):
        shapes = [shape for arm in betas for shape in (arm.a, arm.b)]
        is_short = all(map(is_whole, shapes)) and total(shapes) <= _LARGEST_POLYNOMIAL
        return [] if is_short else [_in_log_odds(arm.a, arm.b) for arm in betas]
    if gammas := _all_of(Gamma, arms):
        return [] if _is_short_race(gammas) else [_in_logs(arm.shape, arm.rate) for arm in gammas]
    normals = _all_of(Normal, arms)
    return [_in_units(arm, 100 * normals[0].sd) for arm in normals]


def _all_of(family: type[_Family], arms: Sequence[Univariate]) -> list[_Family]:
    """The arms if all are of one family, or else none."""
    members = [arm for arm in arms if isinstance(arm, family)]
    return members if len(members) == len(arms) else []


def _in_log_odds(a: Number, b: Number) -> Bump:
    density = closed_form(lambda t: exp(a * t) * (1 + exp(t)) ** -(a + b))
    return Bump(density, log(a / b), minimum(a, b))


def _in_logs(shape: Number, rate: Number) -> Bump:
    return Bump(closed_form(lambda t: exp(shape * t - rate * exp(t))), log(shape / rate), shape)


def _in_units(arm: Normal, unit: Number) -> Bump:
    centre, sharpness = arm.loc / unit, unit**2 / arm.variance
    return Bump(closed_form(lambda t: exp(-sharpness * (t - centre) ** 2 / 2)), centre, sharpness)


def weighted(arms: Sequence[Univariate]) -> list[Univariate]:
    """Each law once its values are weighted by themselves, if all are betas or all gammas."""
    betas, gammas = _all_of(Beta, arms), _all_of(Gamma, arms)
    return [Beta(x.a + 1, x.b) for x in betas] + [Gamma(x.shape + 1, rate=x.rate) for x in gammas]


def _whole_rates(arms: Sequence[Gamma]) -> list[int]:
    rates = [fraction(arm.rate) for arm in arms]
    unit = math.lcm(*(rate.denominator for rate in rates))
    return [int(rate * unit) for rate in rates]


def _is_short_race(arms: Sequence[Gamma]) -> bool:
    """Whether the shapes are whole and small, and the rates are fractions."""
    if not all(is_whole(arm.shape) and isinstance(arm.rate, Rational) for arm in arms):
        return False
    degree = sum(int(arm.shape) for arm in arms)
    return bool(2 ** len(arms) * degree**2 * sum(_whole_rates(arms)).bit_length() <= _MOST_PRODUCTS)


def beats_all(law: Univariate, others: Sequence[Univariate]) -> Number | None:
    """P(law > every other) as a finite sum, in a short race of gammas.

    A rival's cdf is 1 - exp(-rate x) Σ (rate x)**k / k!, so their product is a sum of polynomials
    times exponentials. Each polynomial is held by its coefficients of x**k / k!.
    """
    if not ((gammas := _all_of(Gamma, [law, *others])) and _is_short_race(gammas)):
        return None
    (leader, *rivals), (own, *rates) = gammas, _whole_rates(gammas)
    density = [0] * (int(leader.shape) - 1) + [own ** int(leader.shape)]
    terms = [(own, density)]
    for rival, rate in zip(rivals, rates, strict=True):
        survival = [-(rate**k) for k in range(int(rival.shape))]
        terms += [(decay + rate, _binomial_product(p, survival)) for decay, p in terms]
    return total(
        number(sum(c * decay**k for k, c in enumerate(reversed(p)))) / number(decay) ** len(p)
        for decay, p in terms
    )


def _binomial_product(left: list[int], right: list[int]) -> list[int]:
    result = [0] * (len(left) + len(right) - 1)
    for i, first in enumerate(left):
        if first:
            for j, second in enumerate(right):
                result[i + j] += first * second
                first = first * (i + j + 1) // (j + 1)
    return result
