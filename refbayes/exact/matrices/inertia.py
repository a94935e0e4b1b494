"""Eigenvalues of a symmetric matrix, each proved by counting those above a level.

By Sylvester's law of inertia, A - level I has as many positive pivots as positive eigenvalues. A
matrix here is its upper triangle, in the order of elimination, and its eigenvalues are in [-1, 1].
"""

from __future__ import annotations

from random import Random

from flint import arb

from refbayes.exact.matrices.fields import Rows

# Each row's pivot, and its later entries over that pivot.
Factors = list[tuple[arb, list[tuple[int, arb]]]]

_MOST_DOUBTS = 3


def _factored(upper: Rows, level: arb) -> Factors | None:
    """A - level I as L D L'. None if the sign of a pivot is in doubt."""
    rows, factors = [dict(row) for row in upper], []
    for i, row in enumerate(rows):
        if (pivot := row.pop(i, 0) - level).contains(0):
            return None
        rest = sorted(row.items())
        ratios = [(j, x / pivot) for j, x in rest]
        for place, (j, ratio) in enumerate(ratios):
            later = rows[j]
            for k, x in rest[place:]:
                later[k] = later.get(k, 0) - ratio * x
        factors.append((pivot, ratios))
    return factors


def _positive(factors: Factors) -> int:
    return sum(pivot > 0 for pivot, _ in factors)


def count_above(upper: Rows, level: arb) -> int | None:
    factors = _factored(upper, level)
    return None if factors is None else _positive(factors)


def _solved(factors: Factors, right: list[arb]) -> list[arb]:
    x = list(right)
    for i, (_, ratios) in enumerate(factors):
        for j, ratio in ratios:
            x[j] -= ratio * x[i]
    for i, (pivot, ratios) in reversed(list(enumerate(factors))):
        x[i] = (x[i] / pivot - sum(ratio * x[j] for j, ratio in ratios)).mid()
    return x


def _dot(x: list[arb], y: list[arb]) -> arb:
    return sum(map(arb.__mul__, x, y))


def _nearest(factors: Factors, vector: list[arb]) -> tuple[list[arb], arb, arb]:
    """Unproved, by inverse iteration: a vector, its eigenvalue less the level, and the error."""
    before = _solved(factors, vector)
    after = _solved(factors, before)
    step = _dot(before, after) / _dot(after, after)
    residual = [x - step * y for x, y in zip(before, after, strict=True)]
    return after, step.mid(), abs(_dot(residual, residual) / _dot(after, after)).upper().sqrt()


def eigenvalue(upper: Rows, rank: int, width: arb) -> arb:
    """The largest for rank 1, and so on, to that width if the working precision allows."""
    low, high, rng = arb(-1), arb(1), Random(0)
    start = [arb(rng.uniform(-1, 1)) for _ in upper]
    guess, doubts = None, 0
    while high - low > width and doubts < _MOST_DOUBTS:
        if guess is None:
            # Halve the logarithm of the distance from 1, near which slow chains have many. It is
            # off centre, since simple fractions are often eigenvalues of a part of the matrix.
            share, vector, error = rng.uniform(0.45, 0.55), start, high - low
            level = (1 - (1 - low) ** share * (1 - high + width / 4) ** (1 - arb(share))).mid()
        else:
            level, guess = guess, None
        if (factors := _factored(upper, level)) is None:
            doubts += 1
            continue
        low, high = (level, high) if _positive(factors) >= rank else (low, level)
        if width < high - low < 1 - high:
            vector, step, new_error = _nearest(factors, vector)
            # Just past the estimate, so that the farther end of the bracket comes in.
            reach = new_error.max(width / 3) * (1 if level == low else -1)
            if 2 * new_error < error.max(width) and low < level + step + reach < high:
                guess, error = (level + step + reach).mid(), new_error
    return low.union(high)
