"""What the two tables of distributions share: laws that are not among our families."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from refbayes.distributions import Dirichlet, Finite, MultivariateNormal
from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact import (
    INFINITY,
    PI,
    Number,
    extended,
    has_free_variable,
    is_infinite,
    log,
    log_gamma,
    positive,
)
from refbayes.languages.arrays import ARITHMETIC, Array, add_up, dot, matrix_product
from refbayes.languages.equalities import may_equal
from refbayes.languages.events import exceeds, select
from refbayes.languages.functions import determinant, summed


@dataclass(frozen=True)
class Written:
    """A law that is known only by its log density, and perhaps by its cdf."""

    log_density: Callable[[Any], Any]
    lower: Any = -INFINITY
    cdf_inside: Callable[[Any], Any] | None = None
    step: int = 0  # between its values, if it is of counts
    is_proper: bool = True
    matrix: str = ""  # Stan's type of its values, if they are matrices

    def support(self) -> tuple[Number, Number]:
        return extended(self.lower), INFINITY

    def cdf(self, x: Any) -> Any:
        if is_infinite(x):
            return int(x > 0)
        if (inside := exceeds(x, self.lower - self.step, True)) is False:
            return 0
        if self.cdf_inside is None:
            raise TooLarge("this distribution's cdf is not supported")
        return select(inside, self.cdf_inside(x), 0)

    def sf(self, x: Any) -> Any:
        return 1 - self.cdf(x)


def powered(law: Any, exponent: Any) -> Written:
    """The law of a positive x, where x ** exponent has the law given."""

    def log_density(x: Any) -> Any:
        return law.log_density(x**exponent) + log(abs(exponent)) + (exponent - 1) * log(x)

    return Written(log_density, 0, lambda x: law.cdf(x**exponent))


def categorical(weights: Array) -> Finite:
    return Finite(dict(enumerate(np.atleast_1d(weights), 1)))


def shares(weights: Array) -> list[Any]:
    return list(ARITHMETIC["/"](weights, summed(weights)))


def dirichlet(alphas: Array) -> Dirichlet:
    return Dirichlet(list(alphas))


def multivariate_normal(mean: Array, spelling: str, matrix: Array) -> MultivariateNormal:
    """Mirror entries are seldom built alike, so the lower formula stands for both."""
    rows = matrix.tolist()
    for i, j in zip(*np.tril_indices(len(rows), -1), strict=True):
        if has_free_variable(rows[i][j]) and has_free_variable(rows[j][i]):
            if not may_equal(rows[i][j], rows[j][i]):
                raise InvalidInput("the matrix must be symmetric")
            rows[j][i] = rows[i][j]
    return MultivariateNormal(np.atleast_1d(mean).tolist(), **{spelling: rows})


def multivariate_t(df: Any, centre: Array, precision: Array) -> Written:
    df, size = positive(df, "the degrees of freedom"), len(centre)
    constant = log_gamma((df + size) / 2) - log_gamma(df / 2) - size * log(df * PI) / 2

    def log_density(x: Array) -> Any:
        gap = ARITHMETIC["-"](x, centre)
        spread = log(1 + dot(gap, matrix_product(precision, gap[:, None])) / df)
        return constant + log(determinant(precision)) / 2 - (df + size) / 2 * spread

    return Written(log_density)


def wishart(df: Any, rate: Array) -> Written:
    """`rate` is the inverse of the scale matrix."""
    size = len(rate)
    df = positive(df - (size - 1), "the degrees of freedom, less the size, plus 1") + (size - 1)
    gammas = add_up(log_gamma((df - j) / 2) + j * log(PI) / 2 for j in range(size))
    constant = df * (log(determinant(rate)) - size * log(2)) / 2 - gammas
    return Written(
        lambda x: constant + ((df - size - 1) * log(determinant(x)) - dot(rate, x)) / 2,
        matrix="cov_matrix",
    )
