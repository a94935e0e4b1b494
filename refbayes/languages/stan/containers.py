"""Stan's functions that make, cut and combine arrays, vectors and matrices."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from refbayes.exact import exp, log, sqrt
from refbayes.languages import functions as shared
from refbayes.languages.arrays import (
    ARITHMETIC,
    Array,
    add_up,
    array,
    cells,
    divide,
    dot,
    filled,
    matrix_product,
    picked,
    power,
    span,
    store,
)
from refbayes.languages.functions import identity, inverse, solved, summed
from refbayes.languages.stan.types import ROW, VECTOR, Type
from refbayes.languages.work import spend

Table = dict[str, Callable[..., Any]]
plus, minus, times, over = (ARITHMETIC[sign] for sign in "+-*/")


def log_sum_exp(*terms: Any) -> Any:
    return log(add_up(map(exp, cells(*terms))))


def squared_distance(x: Any, y: Any) -> Any:
    return summed(ARITHMETIC["^"](minus(x, y), 2))


def softmax(x: Array) -> Any:
    weights = array(map(exp, x))
    return over(weights, summed(weights))


def sequence(first: Any, last: Any) -> Array:
    spend(len(whole := span(first, last)))
    return array(whole)


def _segment(x: Array, start: Any, length: Any) -> Any:
    return picked(x, [span(start, start + length - 1)])


def _cumulative_sum(x: Array) -> Array:
    return array(itertools.accumulate(cells(x), plus))


def _evenly_spaced(size: Any, lower: Any, upper: Any) -> Any:
    return minus(upper, times(sequence(0, size - 1)[::-1], divide(upper - lower, max(size - 1, 1))))


def _one_hot(size: Any, place: Any) -> Array:
    store(values := filled(0, size), [place], 1)
    return values


LIKE_FIRST: Table = {
    "head": lambda x, n: _segment(x, 1, n),
    "tail": lambda x, n: _segment(x, len(x) - n + 1, n),
    "segment": _segment,
    "reverse": lambda x: x[::-1],
    "sort_asc": shared.ascending,
    "sort_desc": lambda x: shared.ascending(x)[::-1],
    "cumulative_sum": _cumulative_sum,
    "softmax": softmax,
    "log_softmax": lambda x: minus(x, log_sum_exp(x)),
    "append_array": lambda x, y: joined(0, x, y),
}

CONTAINERS = {
    "vector": VECTOR,
    "row_vector": ROW,
    "array": Type("real", 1),
    "int_array": Type("int", 1),
}
PATTERNS: Table = {
    "zeros": lambda n: filled(0, n),
    "ones": lambda n: filled(1, n),
    "one_hot": _one_hot,
    "linspaced": _evenly_spaced,
}

TO_VECTOR: Table = {
    "to_vector": lambda x: array(cells(x)),
    "rep_vector": filled,
    "uniform_simplex": lambda n: filled(divide(1, n), n),
    "diagonal": lambda x: x.diagonal(),
    "col": lambda x, j: picked(x, [None, j]),
    "sub_col": lambda x, i, j, n: _segment(picked(x, [None, j]), i, n),
    "rows_dot_product": lambda x, y: array(map(summed, times(x, y))),
    "rows_dot_self": lambda x: array(map(dot, x, x)),
}

TO_ROW: Table = {
    "to_row_vector": lambda x: array(cells(x)),
    "rep_row_vector": filled,
    "row": lambda x, i: picked(x, [i]),
    "sub_row": lambda x, i, j, n: _segment(picked(x, [i]), j, n),
    "columns_dot_product": lambda x, y: array(map(summed, times(x, y).T)),
    "columns_dot_self": lambda x: array(map(dot, x.T, x.T)),
}


def joined(axis: int, *parts: Any) -> Array:
    spend(sum(map(np.size, parts)))
    return np.concatenate([x if type(x) is Array else filled(x, 1, 1) for x in parts], axis)


def _to_matrix(x: Array, *shape: Any) -> Array:
    by_rows = len(shape) == 3 and not shape[2]
    return array(cells(x)).reshape(shape[:2], order="C" if by_rows else "F") if shape else x


def _rows_scaled(scales: Array, matrix: Array) -> Any:
    return times(filled(scales.ravel(), matrix.shape[1]).T, matrix)


def quad_form(middle: Array, outer: Array) -> Array:
    return matrix_product(outer.T, matrix_product(middle, outer))


def gram(x: Array) -> Array:
    return matrix_product(x, x.T)


def _thin_r(x: Array) -> Array:
    """Stan makes its diagonal positive. The columns must be independent."""
    return shared.cholesky(gram(x.T)).T


def _covariances(correlation: Callable[..., Any]) -> Callable[..., Array]:
    """Of a Gaussian process, given its correlation at a squared distance over a squared scale."""

    def matrix(x: Array, *args: Any) -> Array:
        y, size, scale = args if len(args) == 3 else (x, *args)
        spend(len(x) * len(y))
        gaps = (over(minus(a, b), scale) for a in x for b in y)
        entries = (power(size, 2) * correlation(squared_distance(d, 0)) for d in gaps)
        return array(entries).reshape(len(x), len(y))

    return matrix


TO_MATRIX: Table = {
    "to_matrix": _to_matrix,
    "identity_matrix": identity,
    "diag_matrix": lambda x: _rows_scaled(x, identity(x.size)),
    "add_diag": lambda x, d: plus(
        x, _rows_scaled(plus(filled(0, len(x)), _flat(d)), identity(len(x)))
    ),
    "block": lambda x, i, j, m, n: _segment(_segment(x, i, m).T, j, n).T,
    "diag_pre_multiply": _rows_scaled,
    "diag_post_multiply": lambda x, d: _rows_scaled(d, x.T).T,
    "quad_form_diag": lambda x, d: _rows_scaled(d, _rows_scaled(d, x).T).T,
    "tcrossprod": gram,
    "crossprod": lambda x: gram(x.T),
    "multiply_lower_tri_self_transpose": lambda x: gram(np.tril(x)),
    "symmetrize_from_lower_tri": lambda x: plus(np.tril(x), np.tril(x, -1).T),
    "inverse": inverse,
    "inverse_spd": inverse,
    "chol2inv": lambda x: inverse(gram(x)),
    "cholesky_decompose": shared.cholesky,
    "qr_thin_R": _thin_r,
    "qr_thin_Q": lambda x: solved_right(x, _thin_r(x)),
    "gp_exp_quad_cov": _covariances(lambda d: exp(-d / 2)),
    "cov_exp_quad": _covariances(lambda d: exp(-d / 2)),
    "gp_exponential_cov": _covariances(lambda d: exp(-sqrt(d))),
    "gp_matern32_cov": _covariances(lambda d: (1 + sqrt(3 * d)) * exp(-sqrt(3 * d))),
    "gp_matern52_cov": _covariances(lambda d: (1 + sqrt(5 * d) + 5 * d / 3) * exp(-sqrt(5 * d))),
}


def _flat(x: Any) -> Any:
    return x.ravel() if type(x) is Array else x


def solved_right(others: Array, matrix: Array) -> Array:
    return solved(matrix.T, others.T).T
