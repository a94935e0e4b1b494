"""Priors from what someone believes: two quantiles, or a mean and a standard deviation."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from refbayes.distributions import Beta, Gamma, Normal
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Number,
    Rational,
    brief,
    estimate,
    incomplete_beta,
    invalid,
    log,
    lower_gamma,
    number,
    positive,
    solve,
    sqrt,
)

_Quantile = tuple[Number, Number]


def beta_from_moments(*, mean: Any, sd: Any) -> Beta:
    """The beta distribution with this mean and standard deviation.

    >>> beta_from_moments(mean="0.3", sd="0.1")
    Beta(6, 14)
    """
    mean, sd = _inside(mean, "mean", ONE), positive(sd, "sd")
    size = mean * (1 - mean) / sd**2 - 1
    if size <= 0:
        raise invalid("sd", sd, f"below sqrt(mean (1 - mean)) = {brief(sqrt(mean * (1 - mean)))}")
    return Beta(mean * size, (1 - mean) * size)


def gamma_from_moments(*, mean: Any, sd: Any) -> Gamma:
    """The gamma distribution with this mean and standard deviation.

    >>> gamma_from_moments(mean=3, sd="1/2")
    Gamma(36, rate=12)
    """
    mean, sd = positive(mean, "mean"), positive(sd, "sd")
    return Gamma((mean / sd) ** 2, rate=mean / sd**2)


def beta_from_quantiles(quantiles: Any) -> Beta:
    """The one beta distribution with two given quantiles, written {probability: value}.

    >>> print(digits(beta_from_quantiles({"0.5": "0.3", "0.9": "0.5"}).a, 6))
    3.26374
    """
    (p, x), (q, y) = _two_quantiles(quantiles, ONE)
    centre, spread = _normal_through((p, x), (q, y))
    centre = min(max(centre, x), y)
    size = max(centre * (1 - centre) / spread**2, ONE)

    def b_through_first(a: Number) -> Number:
        if p + q == 1 and x + y == 1:
            return a
        guess = size * (1 - centre)
        return solve(lambda b: incomplete_beta(a, b, x), p, ZERO, INFINITY, guess=guess)

    # With the first quantile held, a larger a gathers the mass closer to it.
    a = solve(
        lambda a: incomplete_beta(a, b_through_first(a), y), q, ZERO, INFINITY, guess=size * centre
    )
    b = b_through_first(a)
    simple = _nearby_fraction(a), _nearby_fraction(b)
    if min(simple) > 0 and any(shape.denominator == 1 for shape in simple):
        reached = [incomplete_beta(*simple, value) for value in (x, y)]
        if all(isinstance(chance, Rational) for chance in reached) and reached == [p, q]:
            return Beta(*simple)
    return Beta(a, b)


def gamma_from_quantiles(quantiles: Any) -> Gamma:
    """The one gamma distribution with two given quantiles, written {probability: value}.

    >>> print(digits(gamma_from_quantiles({"0.05": 2, "0.95": 10}).ppf("0.95"), 6))
    10.0000
    """
    (p, x), (q, y) = _two_quantiles(quantiles, INFINITY)
    centre, spread = _normal_through((p, x), (q, y))

    def at_rate_one(shape: Number, level: Number) -> Number:
        return solve(lambda value: lower_gamma(shape, value), level, ZERO, INFINITY, guess=shape)

    # The ratio of two quantiles does not depend on the rate, and falls as the shape grows.
    shape = solve(
        lambda shape: log(at_rate_one(shape, q) / at_rate_one(shape, p)),
        log(y / x),
        ZERO,
        INFINITY,
        guess=(max(centre, x) / spread) ** 2,
        decreasing=True,
    )
    return Gamma(shape, rate=at_rate_one(shape, p) / x)


def _inside(x: Any, name: str, upper: Number) -> Number:
    value = positive(x, name)
    if value >= upper:
        raise invalid(name, value, f"below {brief(upper)}")
    return value


def _two_quantiles(quantiles: Any, upper: Number) -> list[_Quantile]:
    if not isinstance(quantiles, Mapping) or len(quantiles) != 2:
        raise invalid("quantiles", quantiles, "two values by probability, as {0.5: 0.3, 0.9: 0.5}")
    (p, x), (q, y) = pairs = sorted(
        (_inside(p, "a probability", ONE), _inside(x, "a quantile", upper))
        for p, x in quantiles.items()
    )
    if not (p < q and x < y):
        raise invalid("quantiles", quantiles, "larger at the larger probability")
    return pairs


def _normal_through(first: _Quantile, second: _Quantile) -> tuple[Number, Number]:
    """Roughly the mean and sd of a normal with these quantiles, to start a search from."""
    low, high = (number(estimate(Normal(0, sd=1).ppf(p))) for p, _ in (first, second))
    spread = (second[1] - first[1]) / (high - low or ONE)
    return first[1] - low * spread, spread


def _nearby_fraction(x: Number) -> Rational:
    rough = estimate(x)
    return Rational(Fraction(rough if math.isfinite(rough) else 0).limit_denominator(1000))
