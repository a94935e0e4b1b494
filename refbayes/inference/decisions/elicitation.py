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
    exp,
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

    def through_first(size: Number) -> tuple[Number, Number]:
        """The shapes with this sum. Their log ratio is sought in units in which it barely moves."""

        def shapes(z: Number) -> tuple[Number, Number]:
            odds = x / (1 - x) * exp(z / sqrt(1 + size))
            return size / (1 + 1 / odds), size / (1 + odds)

        if p + q == 1 and x + y == 1:
            return size / 2, size / 2
        return shapes(solve(lambda z: incomplete_beta(*shapes(z), x), p, decreasing=True))

    # With the first quantile held, larger shapes gather the mass closer to it.
    guess = max(centre * (1 - centre) / spread**2, ONE)
    size = solve(lambda n: incomplete_beta(*through_first(n), y), q, ZERO, INFINITY, guess=guess)
    a, b = through_first(size)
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

    def score(shape: Number, level: Number) -> Number:
        """The log of a quantile over the mean. It is sought in units in which it barely moves."""
        unit = 1 / sqrt(shape)
        return unit * solve(lambda z: lower_gamma(shape, shape * exp(unit * z)), level)

    # The ratio of two quantiles does not depend on the rate, and falls as the shape grows.
    shape = solve(
        lambda shape: score(shape, q) - score(shape, p),
        log(y / x),
        ZERO,
        INFINITY,
        guess=(max(centre, x) / spread) ** 2,
        decreasing=True,
    )
    return Gamma(shape, rate=shape * exp(score(shape, p)) / x)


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
