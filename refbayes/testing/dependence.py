"""Tests of how several parameters depend on one another, against the target's own draws.

If the draws are right, they are a random part of themselves pooled with the target's. Hoeffding
showed that Chernoff's bound holds for such a part, so the rate needs no exact null values.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from refbayes.distributions.base import Joint
from refbayes.testing.autocorrelation import Mixing, mixing_of_series
from refbayes.testing.evidence import Finding, p_value, surprise
from refbayes.testing.law import Law, joint_draws, remembered, sample_size
from refbayes.testing.precision import Floats
from refbayes.testing.tail_bounds import mean_bound
from refbayes.testing.variable import SUPPORT_ULPS, Variable

_PILOT = 2**14
_REACH = 6.0  # scores are clipped here, so that they are bounded
_CHUNK = 2**14
_CANDIDATES = 6
_STEPS = 32  # products are rounded to this many steps in a unit

# A parameter that the others fix more closely than this, in SDs, is taken as fixed to this.
_LEAST_RESIDUAL = 1e-4

# A test is the mean product of two features, each of one of these kinds and of one parameter. The
# residual is the part of a parameter's score that the others' do not predict.
_SCORE, _RESIDUAL, _SCORE_SIZE, _RESIDUAL_SIZE, _ONE = range(5)
_SHARES = {
    (_SCORE, _SCORE): 0.3,
    (_RESIDUAL, _RESIDUAL): 0.3,
    (_SCORE, _RESIDUAL_SIZE): 0.1,
    (_RESIDUAL, _SCORE_SIZE): 0.1,
    (_RESIDUAL_SIZE, _RESIDUAL_SIZE): 0.1,
    (_RESIDUAL, _ONE): 0.1,
}


@dataclass(frozen=True)
class Scale:
    """A bounded, increasing score for one parameter, of about mean 0 and variance 1."""

    knots: Floats
    heights: Floats

    @classmethod
    def of(cls, draws: Any) -> Scale:
        pilot = np.sort(np.nan_to_num(np.asarray(draws, dtype=float)))
        with np.errstate(all="ignore"):
            mean, sd = pilot.mean(), pilot.std()
            # A linear score keeps linear constraints, but is of no use with heavy tails.
            if np.mean(((pilot - mean) / sd) ** 4) < 6:
                heights = np.array([-_REACH, _REACH])
                return cls(mean + sd * heights, heights)
        heights = np.linspace(-3.5, 3.5, 15)
        marks = pilot[[int(NormalDist().cdf(z) * len(pilot)) for z in heights]]
        knots, position = np.unique(marks, return_inverse=True)
        return cls(knots, np.bincount(position, heights) / np.bincount(position))

    @classmethod
    def through(cls, law: Law, reach: float) -> Scale:
        """The normal score, joined up between the law's cuts and clipped to ± reach."""
        levels = np.clip(law.below, NormalDist().cdf(-reach), NormalDist().cdf(reach))
        return cls(law.cuts, np.array([NormalDist().inv_cdf(level) for level in levels]))

    def __call__(self, values: Any) -> Floats:
        return np.interp(values, self.knots, self.heights)  # type: ignore[no-any-return]

    def slack(self, variable: Variable) -> Floats:
        """How far rounding may have moved each draw's score."""
        values = np.nan_to_num(variable.values)
        slack = variable.precision.slack(values, SUPPORT_ULPS)
        with np.errstate(over="ignore"):
            return self(values + slack) - self(values - slack)


class Reference:
    """The features of a target's parameters, and their mean products over its own draws."""

    def __init__(self, target: Joint, names: Sequence[str], size: int) -> None:
        pilot = joint_draws(target, _PILOT, 1)
        self.scales = [Scale.of(pilot[name]) for name in names]
        scores = self.scores([pilot[name] for name in names])
        self.centre = scores.mean(axis=1, keepdims=True)
        inverse = np.linalg.inv(np.cov(scores) + _LEAST_RESIDUAL**2 * np.eye(len(names)))
        self.whiten = inverse / np.sqrt(np.diag(inverse))[:, None]
        sample = joint_draws(target, size)
        self.sample = self.scores([sample[name] for name in names])
        self.products = self.mean_products(self.sample)
        squares = self.mean_products(self.sample[:, :_PILOT], power=2)
        self.spreads = np.sqrt(np.maximum(squares - self.products**2, 0.01))

    def scores(self, columns: Sequence[Any]) -> Floats:
        return np.array([scale(x) for scale, x in zip(self.scales, columns, strict=True)])

    def mean_products(self, scores: Floats, power: int = 1) -> Floats:
        total = 0.0
        for start in range(0, scores.shape[1], _CHUNK):
            part = scores[:, start : start + _CHUNK]
            kinds = [self.feature(part, kind, slice(None)) for kind in range(_ONE)]
            features = np.vstack([*kinds, np.ones(part.shape[1])]) ** power
            total += features @ features.T
        return np.asarray(total / scores.shape[1])

    def feature(self, scores: Floats, kind: int, which: Any) -> Floats:
        if kind == _ONE:
            return np.ones(scores.shape[1])
        if kind in (_SCORE, _SCORE_SIZE):
            plain = scores[which] - self.centre[which]
        else:
            plain = self.whiten[which] @ scores - self.whiten[which] @ self.centre
            plain = np.clip(plain, -_REACH, _REACH)
        return plain if kind <= _RESIDUAL else np.abs(plain) - math.sqrt(2 / math.pi)  # type: ignore[no-any-return]

    def feature_slack(self, slacks: Floats, kind: int, which: int) -> Any:
        if kind in (_SCORE, _SCORE_SIZE):
            return slacks[which]
        return 0.0 if kind == _ONE else np.abs(self.whiten[which]) @ slacks


_reference = remembered(2)(Reference)


def _shares(count: int) -> Floats:
    """Each product's share of the rate, in a matrix with a row and a column for each feature."""
    shares = np.zeros((_ONE * count + 1,) * 2)
    for (first, second), share in _SHARES.items():
        block = shares[first * count : (first + 1) * count, second * count : (second + 1) * count]
        used = np.ones_like(block)
        if first == second:
            used = np.triu(used, 0 if first == _RESIDUAL else 1)
        block += share * used / used.sum()
    return shares


def dependence(
    target: Joint, variables: Sequence[Variable], mixing: Mixing | None, unseen: float
) -> Iterator[Finding]:
    names, count = tuple(variable.name for variable in variables), len(variables[0].values)
    reference = _reference(target, names, sample_size(count))
    scores = reference.scores([variable.values for variable in variables])
    shares = _shares(len(names))
    gaps = reference.mean_products(scores) - reference.products
    effective = count / (mixing.cautious_time if mixing else 1)
    with np.errstate(divide="ignore"):
        promise = effective * (gaps / reference.spreads) ** 2 / 2 + np.log(shares)
    # Leaving a test out can only lower the rate, so a normal guess may pick the few to run.
    tried = [i for i in np.argsort(promise, axis=None)[-_CANDIDATES:] if promise.flat[i] > 0]
    if not tried:
        return
    slacks = np.array([s.slack(v) for s, v in zip(reference.scales, variables, strict=True)])
    for index in tried:
        first, second = (divmod(int(i), len(names)) for i in np.unravel_index(index, shares.shape))
        side = math.copysign(1, gaps.flat[index])
        a, b = reference.feature(scores, *first), reference.feature(scores, *second)
        da, db = reference.feature_slack(slacks, *first), reference.feature_slack(slacks, *second)
        right = np.multiply(*(reference.feature(reference.sample, *f) for f in (first, second)))
        own = None if mixing is None else mixing.slower(mixing_of_series(a * b))
        evidence = _pooled(
            side * a * b, abs(a) * db + abs(b) * da + da * db, side * right, own, unseen
        )
        title, told = _describe(names, first, second, side, scores, reference.sample)
        yield Finding(title, "dependence", told, p_value(evidence, shares.flat[index] / 2))


def _pooled(
    seen: Floats, slack: Floats, right: Floats, mixing: Mixing | None, unseen: float
) -> float:
    """The evidence that `seen` runs higher than `right`."""

    def steps(values: Floats) -> Any:
        return np.rint(np.clip(values, -(_REACH**2), _REACH**2) * _STEPS).astype(int)

    low, high, other = steps(seen - slack), steps(seen + slack), steps(right)
    # A chain that lacks part of the target may lack just the part that scores lowest.
    if lacking := math.ceil(unseen * len(other)):
        other = np.sort(other)[lacking:]
    weight = 1 / mixing.cautious_time if mixing else 1.0
    count = len(seen) * weight
    if count > len(other):
        # The smaller part gives the sharper bound.
        mean, count, pool = -other.mean(), len(other), [(-low, weight), (-other, 1.0)]
    else:
        mean, pool = low.mean(), [(high, weight), (other, 1.0)]
    levels, position = np.unique(np.concatenate([part for part, _ in pool]), return_inverse=True)
    masses = np.bincount(position, np.concatenate([np.full(len(part), w) for part, w in pool]))
    exponent, _ = mean_bound(levels.astype(float), masses / masses.sum(), mean, count)
    return float(surprise(exponent, 1.0, mixing))


def _describe(
    names: Sequence[str],
    first: tuple[int, int],
    second: tuple[int, int],
    side: float,
    scores: Floats,
    sample: Floats,
) -> tuple[str, str]:
    (kind, i), (other_kind, j) = first, second
    if other_kind == _ONE:
        return names[i], f"too {'high' if side > 0 else 'low'}, given the other parameters"
    if i == j and kind == other_kind:
        way = "large" if side > 0 else "small"
        return names[i], f"spread too {way}, given the other parameters"
    if i == j:
        return names[i], "the shape is wrong, given the other parameters"
    title = f"{names[i]} and {names[j]}"
    if other_kind > _RESIDUAL:
        return title, f"the spread of {names[j]} depends wrongly on {names[i]}"
    pair = scores[[i, j]]
    if (kind == _RESIDUAL and len(names) > 2) or not pair.std(axis=1).all():
        return title, "wrongly correlated, given the other parameters"
    with np.errstate(all="ignore"):
        seen, right = (np.corrcoef(part).flat[1] for part in (pair, sample[[i, j]]))
    places = next((n for n in range(2, 9) if abs(seen - right) >= 10.0 ** (1 - n)), 9)
    return title, f"correlation {seen:.{places}f}, but should be {right:.{places}f}"
