"""The functions that both languages have, under one name or another."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from refbayes import exact
from refbayes.distributions import Normal, StudentT
from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact import HALF, PI, exp, extended, has_free_variable, log, sqrt
from refbayes.exact.algebra import Algebra, unknowns_in
from refbayes.exact.core.conditions import valid_by_construction
from refbayes.exact.core.partial import is_nought, is_plainly_positive, may_have_atoms
from refbayes.languages.arrays import (
    ARITHMETIC,
    Array,
    add_up,
    array,
    cells,
    divide,
    dot,
    filled,
    fold,
    power,
)
from refbayes.languages.equalities import laws_in
from refbayes.languages.events import Event, every, exceeds, indicator, select
from refbayes.languages.work import spend

MAX_STEPS = 200
_STANDARD = Normal(0, sd=1)


def is_discrete(x: Any) -> bool:
    return all(unknown.has_atoms for unknown in unknowns_in(x))


def floor(x: Any) -> Any:
    """That of a continuous unknown is a count of the whole numbers that it passes."""
    if not has_free_variable(x):
        return math.floor(extended(x))
    if is_discrete(x):
        return x // 1
    algebra = Algebra()
    for one, law in laws_in(x).items():
        if hasattr(law, "support") and not any(map(has_free_variable, law.support())):
            algebra.narrow(algebra.variable(one), *law.support())
    low, high = map(extended, algebra.ranges.of(algebra.read(x)))
    if high - low > MAX_STEPS:
        raise TooLarge(f"rounding an unknown needs a prior that spans at most {MAX_STEPS:,}")
    steps = range(floor(low) + 1, floor(high) + 1)
    return add_up([floor(low), *(indicator(exceeds(x, k, False)) for k in steps)])


def _towards_zero(x: Any, shift: Any = 0) -> Any:
    return select(exceeds(x, 0, False), floor(x + shift), -floor(shift - x))


def _arctan(x: Any) -> Any:
    return PI * (StudentT(1).cdf(x) - HALF)


def _arcsin(x: Any) -> Any:
    return 2 * _arctan(x / (1 + sqrt(1 - x * x)))


def larger(a: Any, b: Any) -> Any:
    return max(a, b) if type(a) is type(b) is int else exact.maximum(a, b)


def smaller(a: Any, b: Any) -> Any:
    return -larger(-a, -b)


# Functions of one number, by Stan's names.
SCALAR: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "exp": exp,
    "log": log,
    "sqrt": sqrt,
    "pow": power,
    "logit": exact.logit,
    "inv_logit": exact.expit,
    "inv_cloglog": lambda x: 1 - exp(-exp(x)),
    "Phi": _STANDARD.cdf,
    "inv_Phi": _STANDARD.ppf,
    "lgamma": exact.log_gamma,
    "step": lambda x: indicator(exceeds(x, 0, False)),
    "trunc": _towards_zero,
    "round": lambda x: _towards_zero(x, HALF),
    "sin": exact.sin,
    "cos": exact.cos,
    "tan": lambda x: exact.sin(x) / exact.cos(x),
    "asin": _arcsin,
    "acos": lambda x: PI / 2 - _arcsin(x),
    "atan": _arctan,
    "sinh": lambda x: (exp(x) - exp(-x)) / 2,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "tanh": lambda x: 2 * exact.expit(2 * x) - 1,
    "asinh": lambda x: log(x + sqrt(power(x, 2) + 1)),
    "acosh": lambda x: log(x + sqrt(power(x, 2) - 1)),
    "atanh": lambda x: (log(1 + x) - log(1 - x)) / 2,
}

largest, smallest = fold(larger), fold(smaller)


def summed(*values: Any) -> Any:
    return add_up(cells(*values))


def multiplied(*values: Any) -> Any:
    return exact.product(map(extended, cells(*values)))


def mean(x: Any) -> Any:
    return divide(summed(x), np.size(x))


def variance(x: Any) -> Any:
    """Of a sample, so over n - 1."""
    gaps = ARITHMETIC["-"](array(cells(x)), mean(x))
    return divide(dot(gaps, gaps), max(len(gaps) - 1, 1))


def ascending(x: Array) -> Array:
    items = list(x)
    if not any(map(has_free_variable, items)):
        return array(sorted(items, key=extended))
    spend(len(items) ** 2)
    for last in range(1, len(items)):
        for i in range(last, 0, -1):
            items[i - 1 : i + 1] = smaller(*items[i - 1 : i + 1]), larger(*items[i - 1 : i + 1])
    return array(items)


def order(x: Array) -> Array:
    """The indices that sort x. Ties keep their order."""
    if any(map(has_free_variable, x)):
        raise TooLarge("the order of unknowns is not supported")
    return array(i + 1 for i in sorted(range(len(x)), key=lambda i: extended(x[i])))


def _plain(x: Any) -> Any:
    """Zero times a root is no pivot."""
    return exact.ZERO if is_nought(x := extended(x)) else x


@valid_by_construction()  # so that what is eliminated is plainly zero
def _eliminated(matrix: Array, others: Array) -> tuple[Array, list[Any]]:
    """Gauss–Jordan elimination: the solutions, and factors of the determinant."""
    if matrix.shape != (len(others),) * 2:
        raise InvalidInput("the matrix is not square, or its size does not match")
    spend(0, ahead=matrix.size * (len(matrix) + others.shape[1]))
    rows, pivots = [array(map(_plain, row)) for row in np.hstack([matrix, others])], []
    for i in range(len(rows)):
        live = [j for j in range(i, len(rows)) if has_free_variable(rows[j][i]) or rows[j][i]]
        if not live:
            return others[:0], [exact.ZERO]
        fixed = [j for j in live if not has_free_variable(rows[j][i])]
        j = fixed[0] if fixed and may_have_atoms(rows[live[0]][i]) else live[0]  # it may be zero
        if live[1:] and may_have_atoms(rows[j][i]) and not is_plainly_positive(rows[j][i]):
            raise TooLarge("a matrix whose pivots may each be zero is not supported")
        rows[i], rows[j] = rows[j], rows[i]
        pivots.append(rows[i][i] if i == j else -rows[i][i])
        unit = ARITHMETIC["/"](rows[i], rows[i][i])
        rows = [row - ARITHMETIC["*"](unit, row[i]) for row in rows]
        rows[i] = unit
    return array(rows)[:, len(rows) :], pivots


def solved(matrix: Array, others: Array) -> Array:
    if len(solutions := _eliminated(matrix, others)[0]) < len(others):
        raise InvalidInput("the matrix is singular")
    return solutions


def identity(size: int) -> Array:
    np.fill_diagonal(matrix := filled(0, size, size), 1)
    return matrix


def inverse(matrix: Array) -> Array:
    return solved(matrix, identity(len(matrix)))


def determinant(matrix: Array) -> Any:
    return exact.product(_eliminated(matrix, matrix[:, :0])[1])


def is_positive_definite(matrix: Array) -> Event:
    """For a symmetric one, by Sylvester's criterion."""
    return every(
        *(exceeds(determinant(matrix[:k, :k]), 0, True) for k in range(1, len(matrix) + 1))
    )


def cholesky(matrix: Array) -> Array:
    spend(0, ahead=len(matrix) ** 3 // 6)
    factor = filled(0, *matrix.shape)
    for i, j in zip(*np.tril_indices(len(matrix)), strict=True):
        rest = matrix[i, j] - dot(factor[i, :j], factor[j, :j])
        factor[i, j] = sqrt(exact.positive(rest, "a pivot")) if i == j else rest / factor[j, j]
    return factor
