"""Finds a peak of a log density, and coordinates in which it is round. Nothing here is a proof."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval
from refbayes.exact.calculus.lattice.arithmetics.jets import Jet
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation
from refbayes.exact.calculus.lattice.term import Term

_STEPS = np.array([1, 0.5, 0.2, 2, 8, 64, 0.03, 1e-3, 1e-6])


def at_points(chart: Chart, points: Array) -> Evaluation:
    """For points whose coordinates are on the last axis."""
    return Evaluation(chart, list(map(Interval, np.moveaxis(points, -1, 0))), points.shape[:-1])


def with_gradients(chart: Chart, points: Array) -> Evaluation:
    """Jets whose slopes have a row for each coordinate, and a column for each point."""
    units = np.eye(points.shape[1])[:, :, None]
    z = [Jet(Interval(x[None]), Interval(unit)) for x, unit in zip(points.T, units, strict=True)]
    return Evaluation(chart, z, points.T.shape)


def _short(x: Array) -> Array:
    mantissa, exponent = np.frexp(x)
    return np.ldexp(np.rint(mantissa * 2**24), exponent - 24)


@dataclass
class Peak:
    """Its place, and the covariance of the normal law that fits it."""

    place: Array
    covariance: Array
    is_mapped: Array

    @property
    def spreads(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    def chart(self, first: int = 0) -> Chart:
        """Coordinates in which the variable `first` has an axis of its own."""
        order = np.argsort(np.arange(len(self.place)) != first, kind="stable")
        matrix = np.zeros_like(self.covariance)
        matrix[np.ix_(order, order)] = np.linalg.cholesky(self.covariance[np.ix_(order, order)])
        # Far out, a ridge in logarithms follows a diagonal, on which a ratio is constant.
        diagonals = np.sign(matrix) * np.diag(matrix)
        is_near = abs(matrix - diagonals) < np.diag(matrix)[:, None]
        is_near &= np.outer(self.is_mapped, self.is_mapped)
        return Chart(self.place, _short(np.where(is_near, diagonals, matrix)))


def _inverse(hessian: Array, reach: Array) -> Array:
    """A covariance, whose spreads stay within `reach` where the function is flat."""
    unit = np.minimum(reach, abs(np.diag(hessian)) ** -0.5).clip(1e-100)
    sizes, axes = np.linalg.eigh(-(hessian + hessian.T) / 2 * np.outer(unit, unit))
    sizes, axes = np.linalg.eigh((axes * abs(sizes)) @ axes.T + np.diag((unit / reach) ** 2))
    return (axes / sizes.clip(1e-12 * sizes.max())) @ axes.T * np.outer(unit, unit)


def peak_of(term: Term, is_mapped: Array) -> Peak:
    """By Newton's method, from the best of a few starts."""
    count = len(is_mapped)
    plain = Chart(np.zeros(count), np.eye(count))

    def heights(points: Array) -> Array:
        found = at_points(plain, points)(term).lo + np.zeros(len(points))
        return np.where(found < np.inf, found, -np.inf)

    def gradients(points: Array, spreads: Array) -> Array:
        """By differences, where some function has no rule for its slope."""
        found = with_gradients(plain, points)(term).slope.middle + np.zeros(points.T.shape)
        if np.isfinite(found).all():
            return found.T
        steps = np.diag(1e-4 * spreads)
        ahead, behind = (
            at_points(plain, points[:, None] + x)(term).middle for x in (steps, -steps)
        )
        return (ahead - behind) / (2e-4 * spreads)

    # The starts are off the axes, where a symmetric function is level.
    starts = np.sin(np.outer(np.arange(1, 17), np.arange(2, count + 2) ** 0.5))
    starts = np.vstack([np.zeros(count), starts * np.geomspace(0.25, 8, 16)[:, None]])
    found = heights(starts)
    place, height, covariance = starts[found.argmax()], found.max(), np.eye(count)
    for turn in range(80):
        steps = np.linalg.cholesky(covariance).T * (1e-3 if turn else 1e-5)
        points = place + np.vstack([0 * place, steps, -steps])
        gradient, *others = gradients(points, np.diag(covariance) ** 0.5)
        hessian = np.linalg.solve(2 * steps, np.subtract(others[:count], others[count:]))
        if not (abs(hessian) < 1e200).all():
            break
        reach = np.where(is_mapped, 2, 1e3 * (1 + abs(place)) + 30 * np.diag(covariance) ** 0.5)
        covariance = _inverse(hessian, reach.clip(None, 1e30))
        move = covariance @ gradient
        if turn and not move @ gradient > 1e-4:
            break
        moves = move * _STEPS[:, None]
        trials = place + moves / (abs(moves * is_mapped).max(1, keepdims=True) / 8).clip(1)
        found = heights(trials)
        if found.max() > height:
            place, height = trials[found.argmax()], found.max()
        elif turn:
            break
    # At a flat top the curvature says nothing, so each axis is also tried at several lengths.
    axes, lengths = np.linalg.cholesky(covariance), 4.0 ** -np.arange(12)
    tried = place + np.array([1, -1])[:, None, None, None] * lengths[:, None, None] * axes.T
    if term.cost < 1000:
        is_high = (heights(tried.reshape(-1, count)) > height - 4).reshape(2, -1, count).any(0)
        axes = axes * lengths[is_high.argmax(0)]
    return Peak(place, _sparse(axes @ axes.T, is_mapped), is_mapped)


def _sparse(covariance: Array, is_mapped: Array) -> Array:
    """Weak correlations are left out: a slant costs time, above all between unlike variables.

    Those of logarithms seldom hold far from the peak.
    """
    spreads = np.sqrt(np.diag(covariance))
    least = np.where(is_mapped[:, None] != is_mapped, 0.99, np.where(is_mapped, 0.9, 0.25))
    links = abs(covariance) > least * np.outer(spreads, spreads)
    kept = covariance * np.linalg.matrix_power(links, len(spreads))
    return kept + 1e-13 * np.diag(spreads**2)  # so that it stays positive definite
