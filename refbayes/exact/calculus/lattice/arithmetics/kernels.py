"""exp, log and log1p on arrays, from tables and + - × /: NumPy promises no accuracy for its own.

Each is within ERROR × eps of the true value, relatively: docs/lattice.md counts the roundings.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from flint import arb

from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT
from refbayes.exact.core import balls

Array: TypeAlias = Any

# Entries in an array that the processor's cache holds well.
BLOCK = 12_000
# Once it has freed an array this large, glibc keeps so much memory for reuse. Otherwise it returns
# each block's to the system, and the page faults take up to three times as long as the arithmetic.
np.empty(30 * 2**20, np.uint8)

ERROR = 6
# exp is held to this range, so that it neither overflows nor loses bits to underflow.
EXP_RANGE = 690.0

# The tables have so many entries for each unit.
_FINE = 256


@cache
def epsilon(dtype: Any) -> float:
    """At least the spacing of floats from 1 up. A format that is not IEEE's counts as a double."""
    one = np.ones(1, dtype)
    return 2.0**-63 if np.finfo(dtype).nmant in (63, 112) and one + 2.0**-63 > one else 2.0**-52


def _nearest(values: Iterable[arb], dtype: Any) -> Array:
    with balls.precision(128):
        heads, tails = np.array([(float(x), float(x - float(x))) for x in values], dtype).T
    return heads + tails


@cache
def _exponentials(dtype: Any) -> tuple[Array, list[Array]]:
    """The table from -EXP_RANGE up, and the coefficients of exp(r / _FINE)."""
    wholes = _nearest((arb(k).exp() for k in range(-int(EXP_RANGE), int(EXP_RANGE) + 1)), dtype)
    parts = _nearest((arb(k / _FINE).exp() for k in range(_FINE)), dtype)
    degrees = range(7 if epsilon(dtype) < 2.0**-52 else 5)
    series = _nearest((1 / arb.fac_ui(k) / _FINE**k for k in degrees), dtype)
    return np.outer(wholes, parts).ravel(), list(series)


@cache
def _logarithms(dtype: Any) -> tuple[Array, list[Array]]:
    """The table from 1/2 to 2, and the coefficients of 2 atanh(t) / t."""
    table = _nearest((arb(k / _FINE).log() for k in range(_FINE // 2, 2 * _FINE + 1)), dtype)
    degrees = range(4 if epsilon(dtype) < 2.0**-52 else 3)
    return table, list(_nearest((2 / arb(2 * k + 1) for k in degrees), dtype))


def horner(coefficients: Any, x: Array) -> Array:
    ACCOUNT.pay_passes(28, x)
    total = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total += coefficient
        total *= x
    total += coefficients[0]
    return total


def _series(coefficients: list[Array], x: Array) -> Array:
    """Terms from the square on are below 2**-18, so doubles, which are quicker, serve them."""
    if x.dtype == float:
        return horner(coefficients, x)
    tail = horner(np.array(coefficients[2:], float), x.astype(float))
    return horner([*coefficients[:2], tail], x)


def _entries(table: Array, places: Array) -> Array:
    """Any entry serves a NaN, which the series passes on."""
    return table.take(places.astype(np.intp), mode="clip")


def exp(x: Array) -> Array:
    """For |x| <= EXP_RANGE."""
    (table, series), rest = _exponentials(x.dtype), x * _FINE
    steps = np.rint(rest, dtype=float)
    rest -= steps
    steps += EXP_RANGE * _FINE
    value = _series(series, rest)
    value *= _entries(table, steps)
    return value


def log1p(x: Array) -> Array:
    """For -1/2 <= x <= 1."""
    (table, series), x = _logarithms(x.dtype), x * _FINE
    steps = np.rint(x, dtype=float)
    t = (x - steps) / (x + steps + 2 * _FINE)
    value = _series(series, t * t)
    value *= t
    value += _entries(table, steps + _FINE // 2)
    return value


def log(x: Array) -> Array:
    mantissa, exponent = np.frexp(x)
    is_low = (mantissa < 0.7071).astype(exponent.dtype)
    value = log1p(np.ldexp(mantissa, is_low) - 1)
    value += (exponent - is_low) * _logarithms(x.dtype)[0][-1]
    if x.min(initial=1) > 0 and x.max(initial=1) < np.inf:
        return value
    return np.where(x > 0, np.where(x < np.inf, value, x), np.where(x == 0, -np.inf, np.nan))
