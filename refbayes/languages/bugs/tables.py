"""JAGS's functions and distributions as ours, after chapter 9 of its user manual."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from refbayes import distributions as ours
from refbayes.errors import TooLarge
from refbayes.exact import (
    HALF,
    choose,
    exp,
    has_free_variable,
    log,
    log_gamma,
    number,
    positive,
    sqrt,
)
from refbayes.languages import functions as shared
from refbayes.languages import laws
from refbayes.languages.arrays import (
    ARITHMETIC,
    Array,
    add_up,
    array,
    cells,
    divide,
    dot,
    elementwise,
    filled,
    fixed,
    matrix_product,
    power,
)
from refbayes.languages.events import Event, equal, every, exceeds, indicator, select, truth, within
from refbayes.languages.functions import SCALAR
from refbayes.languages.work import rounds


def _to_even(x: Any) -> Any:
    whole = shared.floor(x + HALF)
    return select(equal(whole - x, HALF), whole - whole % 2, whole)


_TRIGONOMETRIC = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_SCALAR: dict[str, Callable[..., Any]] = {
    **{name: SCALAR[name] for name in ("abs", "exp", "log", "logit", "pow", "sqrt", "step")},
    **{name: SCALAR[name] for name in ("trunc", *_TRIGONOMETRIC)},
    "round": lambda x: shared.floor(x + HALF),  # as JAGS does, whatever its manual says
    **{prefix + name: SCALAR["a" + name] for prefix in ("a", "arc") for name in _TRIGONOMETRIC},
    "ilogit": SCALAR["inv_logit"],
    "icloglog": SCALAR["inv_cloglog"],
    "cloglog": lambda p: log(-log(1 - p)),
    "phi": SCALAR["Phi"],
    "probit": SCALAR["inv_Phi"],
    "loggam": log_gamma,
    "logfact": lambda x: log_gamma(x + 1),
    "equals": lambda a, b: indicator(equal(a, b)),
    "ifelse": lambda test, a, b: select(truth(test), a, b),
    "dround": lambda x, places: _to_even(x * power(10, places)) / power(10, places),
}
INVERSE_LINKS = {"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}


def _interpolated(x: Any, knots: Array, heights: Array) -> Any:
    """Level beyond the first and last knots."""
    value = heights[0]
    for (a, low), (b, high) in itertools.pairwise(zip(knots, heights, strict=True)):
        value += divide(high - low, b - a) * (shared.smaller(shared.larger(x, a), b) - a)
    return value


def _repeated(x: Any, times: Any) -> Array:
    if np.size(times) == 1:
        return filled(array(cells(x)), times).ravel()
    return np.concatenate([filled(*pair) for pair in zip(cells(x), times, strict=True)])


def _ranks(x: Array) -> Array:
    """Of a tie, the earlier comes first."""
    return array(
        1 + add_up(indicator(exceeds(a, b, j > i)) for j, b in enumerate(cells(x)) if j != i)
        for i, a in enumerate(x)
    )


def _matrix(x: Any) -> Array:
    return np.atleast_2d(np.asarray(x, dtype=object))


def times_matrix(a: Any, b: Any) -> Array:
    """A vector on the left is a row, and one on the right a column."""
    return matrix_product(_matrix(a), _matrix(b).T if np.ndim(b) == 1 else _matrix(b))


def _of_vector(function: Callable[[Array], Any]) -> Callable[[Any], Any]:
    return lambda x: function(array(cells(x)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: elementwise(function) for name, function in _SCALAR.items()},
    "sum": shared.summed,
    "dsum": lambda *parts: functools.reduce(ARITHMETIC["+"], parts),
    "prod": shared.multiplied,
    "min": shared.smallest,
    "max": shared.largest,
    "mean": shared.mean,
    "sd": lambda x: sqrt(shared.variance(x)),
    "inprod": dot,
    "interp.lin": _interpolated,
    "dinterval": lambda x, cuts: add_up(indicator(exceeds(x, cut, True)) for cut in cells(cuts)),
    "c": lambda *parts: array(cells(*parts)),
    "rep": _repeated,
    "sort": _of_vector(shared.ascending),
    "order": _of_vector(shared.order),
    "rank": _of_vector(_ranks),
    "t": lambda x: np.transpose(x),
    "inverse": lambda x: shared.inverse(_matrix(x)),
    "logdet": lambda x: log(shared.determinant(_matrix(x))),
}


def _in_interval(observed: Any, x: Any, cuts: Any) -> Event:
    ends, place = [-math.inf, *cells(cuts), math.inf], fixed(observed, "an interval's number")
    if not 0 <= place < len(ends) - 1:
        return False
    return every(exceeds(x, ends[place], True), exceeds(ends[place + 1], x, False))


def _rounds_to(observed: Any, x: Any, places: Any) -> Event:
    whole, x = observed * power(10, places), x * power(10, places)
    is_odd = bool(whole % 2)  # a tie goes to the even neighbour
    return every(not whole % 1, exceeds(x, whole - HALF, is_odd), exceeds(whole + HALF, x, is_odd))


def _sums_to(name: str) -> Callable[..., Event]:
    def event(observed: Any, *parts: Any) -> Event:
        if not all(map(shared.is_discrete, sums := cells(FUNCTIONS[name](*parts)))):
            raise TooLarge(f"an observed {name} of continuous unknowns is not supported")
        return every(*map(equal, cells(observed), sums))

    return event


# Functions that may be observed, each with the event that it has the value observed.
OBSERVABLE: dict[str, Callable[..., Event]] = {
    "dinterval": _in_interval,
    "dround": _rounds_to,
    "sum": _sums_to("sum"),
    "dsum": _sums_to("dsum"),
}


def _hypergeometric(white: Any, black: Any, drawn: Any, odds: Any) -> Any:
    if not has_free_variable(odds) and odds == 1:
        return ours.Hypergeometric(population=white + black, successes=white, draws=drawn)
    counts = range(max(0, fixed(drawn - black, "dhyper")), min(fixed(white, "dhyper"), drawn) + 1)
    odds = positive(odds, "the odds ratio")
    return ours.Finite(
        {k: choose(white, k) * choose(black, drawn - k) * odds**k for k in rounds(counts)}
    )


def _rate(x: Any) -> Any:
    return positive(x, "a rate or a precision")


def _noncentral_t(mean: Any, precision: Any, df: Any) -> laws.Written:
    root = sqrt(_rate(precision))
    law = ours.NoncentralT(df, mean * root)
    return laws.Written(
        lambda x: law.log_density(x * root) + log(root), cdf_inside=lambda x: law.cdf(x * root)
    )


def _normal_mixture(means: Array, precisions: Array, weights: Array) -> laws.Written:
    parts = [ours.Normal(m, precision=t) for m, t in zip(means, precisions, strict=True)]
    shares = array(laws.shares(weights))
    return laws.Written(lambda x: log(dot(shares, array(exp(law.log_density(x)) for law in parts))))


LAWS: dict[str, Callable[..., Any]] = {
    "dbeta": lambda a, b: ours.Beta(a, b),
    "dchisqr": lambda df: ours.ChiSquared(df),
    "ddexp": lambda mean, rate: ours.Laplace(mean, 1 / _rate(rate)),
    "dexp": lambda rate: ours.Exponential(rate=rate),
    "df": lambda n, m: ours.FisherF(n, m),
    "dflat": lambda: ours.Flat(),
    "dgamma": lambda shape, rate: ours.Gamma(shape, rate=rate),
    "dgen.gamma": lambda r, rate, b: laws.powered(
        ours.Gamma(r, rate=_rate(rate) ** b), positive(b, "the power")
    ),
    "dlogis": lambda mean, rate: ours.Logistic(mean, 1 / _rate(rate)),
    "dlnorm": lambda mean, precision: ours.LogNormal(mean, sd_log=1 / sqrt(_rate(precision))),
    "dnorm": lambda mean, precision: ours.Normal(mean, precision=precision),
    "dnormmix": _normal_mixture,
    "dnt": _noncentral_t,
    "dpar": lambda shape, least: ours.Pareto(shape, scale=least),
    "dt": lambda mean, precision, df: ours.StudentT(df, mean, 1 / sqrt(_rate(precision))),
    "dunif": lambda lower, upper: ours.Uniform(lower, upper),
    "dweib": lambda shape, rate: ours.Weibull(
        shape, scale=_rate(rate) ** (-1 / positive(shape, "shape"))
    ),
    "dbern": lambda p: ours.Bernoulli(p),
    "dbin": lambda p, n: ours.Binomial(n, p),
    "dbetabin": lambda a, b, n: ours.BetaBinomial(n, a, b),
    "dcat": laws.categorical,
    "dhyper": _hypergeometric,
    "dnegbin": lambda p, size: ours.NegativeBinomial(size, p),
    "dpois": lambda rate: ours.Poisson(rate),
    "ddirch": laws.dirichlet,
    "dmulti": lambda weights, n: ours.Multinomial(n, laws.shares(weights)),
    "dmnorm": lambda mean, matrix: laws.multivariate_normal(mean, "precision", _matrix(matrix)),
    "dmnorm.vcov": lambda mean, matrix: laws.multivariate_normal(mean, "cov", _matrix(matrix)),
    "dmt": lambda mean, precision, df: laws.multivariate_t(df, mean, precision),
    "dwish": lambda rate, df: laws.wishart(df, rate),
}
_ALIASES = {"dchisq": "dchisqr", "dggamma": "dgen.gamma", "dweibull": "dweib", "dbinom": "dbin"}
_ALIASES |= {"dnbinom": "dnegbin", "ddirich": "ddirch"}
LAWS |= {alias: LAWS[name] for alias, name in _ALIASES.items()}
UNSUPPORTED = ("dnchisqr", "dsample", "drw1", "dmstate", "dscaled.gamma", "dscaled.wishart")

# Those whose values are vectors or matrices, and those that only take vectors.
JOINT = ("ddirch", "ddirich", "dmulti", "dmnorm", "dmnorm.vcov", "dmt", "dwish")
TAKE_VECTORS = (*JOINT, "dcat", "dnormmix")


def _of_law(make: Callable[..., Any], prefix: str) -> Callable[..., Any]:
    def function(x: Any, *parameters: Any) -> Any:
        law = make(*map(number, parameters))
        if prefix in ("p", "q"):
            return law.cdf(x) if prefix == "p" else law.ppf(x)
        if (inside := within(x, *law.support())) is False:
            return 0 if prefix == "d" else -math.inf
        log_density = select(inside, law.log_density(number(x)), -math.inf)
        return exp(log_density) if prefix == "d" else log_density

    return elementwise(function)


# As in R: dnorm(x, ...), pnorm and qnorm; and logdensity.norm.
FUNCTIONS |= {
    prefix + name[1:]: _of_law(make, prefix)
    for name, make in LAWS.items()
    for prefix in ("d", "p", "q", "logdensity.")
    if name not in TAKE_VECTORS
}
