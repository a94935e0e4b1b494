"""Two homogeneous polynomials of high degree, and their ratio at points of any size."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, arb_poly, ctx

from refbayes.exact.calculus.lattice.arithmetics.intervals import NOTHING, TINY, Interval
from refbayes.exact.calculus.lattice.arithmetics.kernels import BLOCK, Array, epsilon
from refbayes.exact.calculus.lattice.ratios.weights import Corners, Points

Polynomial = dict[tuple[int, ...], int]

_ABSENT = -(2**50)  # the binary exponent of a term that is missing


def _leading_bits(c: int) -> int:
    spare = abs(c).bit_length() - 64
    return abs(c) >> spare if spare > 0 else abs(c) << -spare


class Quotient:
    """Each polynomial is a table by the powers of all weights but the first, over the first."""

    def __init__(self, top: Polynomial, bottom: Polynomial) -> None:
        self.top, self.bottom = top, bottom
        self.powers = [np.array(list(x)) for x in (top, bottom)]
        self.count, self.shape = self.powers[0].shape[1], np.vstack(self.powers).max(0)[1:] + 1
        self.degree = int(self.powers[0][0].sum() - self.powers[1][0].sum())
        self._grid = np.indices(self.shape).reshape(len(self.shape), -1)
        self._faces: dict[bytes, tuple[Quotient, float]] = {}
        self._tables: dict[Any, tuple[Array, Array]] = {}
        self._rows: tuple[int, list[Array]] = 0, []

    def _spread(self, entries: Sequence[Sequence[Any]], blank: Any, dtype: Any) -> Array:
        table = np.full((2, *self.shape), blank, dtype)
        for own, powers, values in zip(table, self.powers, entries, strict=True):
            own[*powers.T[1:]] = np.array(values, dtype)
        return table

    def face(self, direction: Array) -> tuple[Quotient, float]:
        """The terms that last as the logarithms go that way, and the rate of its own."""
        if (key := direction.tobytes()) not in self._faces:
            rates = [powers @ direction for powers in self.powers]
            top, bottom = (
                {powers: c for (powers, c), x in zip(own.items(), rate == rate.max()) if x}  # noqa: B905
                for own, rate in zip((self.top, self.bottom), rates, strict=True)
            )
            self._faces[key] = Quotient(top, bottom), rates[0].max() - rates[1].max()
        return self._faces[key]

    @cached_property
    def _derivatives(self) -> list[list[Quotient | None]]:
        """By each weight's logarithm: the top's over the top or the bottom, and the bottom's."""

        def slope(polynomial: Polynomial, g: int, divisor: Polynomial) -> Quotient | None:
            top = {powers: c * powers[g] for powers, c in polynomial.items() if powers[g]}
            return Quotient(top, divisor) if top else None

        pairs = (self.top, self.top if self.degree else self.bottom), (self.bottom, self.bottom)
        return [[slope(x, g, divisor) for x, divisor in pairs] for g in range(self.count)]

    def slopes(self, points: Points) -> list[Interval]:
        """By the logarithm of each weight. They are its logarithm's, unless its degree is zero."""
        pairs = ([x.value(points) if x else NOTHING for x in own] for own in self._derivatives)
        value = Interval(1.0) if self.degree else self.value(points)
        return [top - bottom * value for top, bottom in pairs]

    @cached_property
    def hull(self) -> Interval:
        """Of the ratios of like terms, if the bottom has each of the top's."""
        ends = [arb(self.top.get(powers, 0)) / c for powers, c in self.bottom.items()]
        return Interval.of_balls(ends).any_row()

    def ball(self, first: arb, *others: arb) -> arb:
        if self._rows[0] != ctx.prec:
            table = self._spread([list(x.values()) for x in (self.top, self.bottom)], 0, object)
            rows = [arb_poly(list(row)) for row in table.reshape(-1, self.shape[-1])]
            self._rows = ctx.prec, rows
        values = [row(others[-1] / first) for row in self._rows[1]]
        for x, size in zip(others[-2::-1], self.shape[-2::-1], strict=True):
            values = [
                arb_poly(values[k : k + size])(x / first) for k in range(0, len(values), size)
            ]
        return values[0] / values[1] * first**self.degree

    def floats(self, *weights: Any) -> Array:
        with np.errstate(all="ignore"):
            logs = np.log(np.array(np.broadcast_arrays(*weights), float)).clip(-750, 750)
            ratio, log_scale = self.at(
                Points(Interval(logs.reshape(self.count, -1)), self.powers[0][0].sum() + 1)
            )
            return (ratio.middle * np.exp(log_scale.middle)).reshape(logs.shape[1:])

    def _table(self, dtype: Any) -> tuple[Array, Array]:
        """Mantissas and binary exponents: of the top, the bottom, and the top's sizes."""
        if dtype not in self._tables:
            both = self.top.values(), self.bottom.values()
            sizes = self._spread([list(map(_leading_bits, x)) for x in both], 0, np.uint64)
            signs = self._spread([[1 if c > 0 else -1 for c in x] for x in both], 0, int)
            exponents = self._spread([[c.bit_length() for c in x] for x in both], _ABSENT, int)
            rows = [0, 1, 0] if (signs < 0).any() else [0, 1]
            mantissas = np.ldexp(sizes.astype(dtype), -64)[rows]
            mantissas[0] *= signs[0]
            self._tables[dtype] = mantissas, exponents[rows].reshape(len(rows), -1)
        return self._tables[dtype]

    def at(self, points: Points) -> tuple[Interval, Interval]:
        """The ratio, as x and y in x exp(y)."""
        dtype, count = points.doubt.dtype, len(points.doubt)
        mantissas, exponents = self._table(dtype)
        sums, scales = np.empty((len(mantissas), count), dtype), np.empty(count, dtype)
        most = max(64, 8 * BLOCK // int(self.shape[-1] + mantissas[..., 0].size))
        for batch in points.batches:
            together = max(1, min(most // batch.shape[1], 8 * BLOCK // mantissas.size))
            for cells in np.split(batch, range(together, len(batch), together)):
                moved = exponents[:, None] + points.counts[:, cells[:, 0]].T @ self._grid
                tops = moved.max(2, keepdims=True)
                shifts = np.maximum(moved - tops, -2000).astype(np.int32)
                table = np.ldexp(mantissas[:, None], shifts.reshape(*tops.shape[:2], *self.shape))
                scales[cells] = tops[0] - tops[1]
                for places in np.split(cells, range(most, cells.shape[1], most), 1):
                    sums[:, places] = _contracted(table, points.x[:, places])
        doubt = 2.01 * self.shape.sum() * (points.doubt + 5 * epsilon(dtype))
        sizes = sums[2 if len(sums) > 2 else 0] / sums[1]
        ratio = Interval.around(sums[0] / sums[1], doubt * sizes + TINY)
        return ratio, points.ln2 * scales + (points.first * self.degree if self.degree else NOTHING)

    def value(self, points: Points) -> Interval:
        ratio, log_scale = self.at(points)
        return ratio * log_scale.exp()

    def log(self, points: Points) -> Interval:
        ratio, log_scale = self.at(points)
        return ratio.log() + log_scale

    def log_end(self, corners: Corners) -> Array:
        """A bound on the logarithm of a ratio that rises with each weight."""
        ends = np.full(len(corners.is_missing), corners.side * np.inf)
        for way, places, points in corners.parts:
            face, rate = self.face(way) if way.any() else (self, 0)
            if not rate:
                ends[places] = face.log(points).doubles().ends[corners.side > 0]
        return np.where(corners.is_missing, np.nan, ends)


def _contracted(table: Array, x: Array) -> Array:
    """By polynomial, cell and point. The table's later axes go with the rows of x."""
    sums: Any = None
    for size, row in zip(table.shape[:1:-1], x[::-1], strict=True):
        powers, known = np.ones((size, *row.shape), row.dtype), 1
        while known < size:
            count = min(known, size - known)
            np.multiply(powers[:count], powers[known - 1] * row, powers[known : known + count])
            known += count
        if sums is None:
            rows = table.swapaxes(0, 1).reshape(len(row), -1, size)
            sums = rows @ powers.swapaxes(0, 1)
        else:
            sums = np.einsum(
                "cakn,kcn->can", sums.reshape(len(row), -1, size, row.shape[1]), powers
            )
    return sums.swapaxes(0, 1)
