"""Grids, against plain loops in fractions."""

import itertools
import math
import pickle
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import refbayes as rb
from refbayes.inference import updating
from tests.inference.problems import agree, counts, is_exactly, wholes
from tests.reference import inference as reference

pytestmark = pytest.mark.spec("GRID")


@given(wholes, wholes, counts, counts, st.integers(1, 60))
def test_a_grid_posterior_is_the_plain_sum(a, b, s, f, cells):
    def density(t):
        return t ** (a - 1) * (1 - t) ** (b - 1)

    weights = {t: density(t) for t in reference.midpoints(cells)}
    expected, evidence = reference.bayes(weights, lambda t: t**s * (1 - t) ** f)
    for prior in (
        rb.grid(rb.Beta(a, b), cells=cells),
        rb.grid(density, cells=cells, lower=0, upper=1),
        rb.grid(rb.Beta(a, b), points=list(weights)[::-1]),
    ):
        post = rb.posterior(prior, rb.FixedTrials(s + f), s)
        assert dict(post.items()) == expected
        assert is_exactly(post.mean(), sum(t * w for t, w in expected.items()))
        assert is_exactly(
            rb.evidence(prior, rb.FixedTrials(s + f), s), evidence * math.comb(s + f, s)
        )


@given(wholes, wholes, counts, counts, st.integers(1_000, 1_100))
def test_a_fine_grid_is_summed_exactly(a, b, s, f, cells):
    prior = rb.grid(rb.Mixture([rb.Beta(a, b), rb.Beta(1, 1)]), cells=cells, lower="1/3")
    post = rb.posterior(prior, rb.FixedTrials(s + f), s)
    mean, square = post.mean(), post.moment(2)
    area = reference.area(a - 1, b - 1)
    points = reference.midpoints(cells, Fraction(1, 3))
    weights = [(t ** (a - 1) * (1 - t) ** (b - 1) / area + 1) * t**s * (1 - t) ** f for t in points]
    whole = sum(weights)
    assert is_exactly(mean, sum(t * w for t, w in zip(points, weights, strict=True)) / whole)
    assert is_exactly(square, sum(t * t * w for t, w in zip(points, weights, strict=True)) / whole)
    assert is_exactly(pickle.loads(pickle.dumps(post)).cdf(points[6]), sum(weights[:7]) / whole)


def test_the_grid_never_consults_the_conjugate_table(monkeypatch):
    monkeypatch.setattr(updating, "row_for", lambda kernel: None)
    post = rb.posterior(rb.grid(rb.Beta(2, 2), cells=2), rb.FixedTrials(1), 1)
    assert post.weights == [Fraction(1, 4), Fraction(3, 4)]


def test_points_outside_the_support_have_no_weight():
    assert rb.grid(rb.Beta(1, 2), points=[-1, 0, "1/2", 1, 2]).weights == [
        Fraction(k, 3) for k in (0, 2, 1, 0, 0)
    ]
    spread = rb.Mixture([rb.Uniform(0, 1), rb.Uniform(0, 2)])
    assert rb.grid(spread, cells=2).weights == [Fraction(3, 4), Fraction(1, 4)]
    assert rb.grid(rb.LogFlat(), cells=2, upper=1).weights == [Fraction(3, 4), Fraction(1, 4)]


def test_atoms_keep_their_mass():
    prior = rb.Mixture([rb.PointMass("1/2"), rb.Beta(2, 1)], weights=[1, 4])
    assert rb.grid(prior, cells=2) == rb.Finite({"1/4": 1, "1/2": 1, "3/4": 3})


def test_symmetry_settles_what_irrational_weights_cannot():
    post = rb.posterior(rb.grid(rb.Beta("1/2", "1/2"), cells=10_000), rb.FixedTrials(12), 6)
    assert is_exactly(post.mean(), "1/2")
    assert is_exactly(post.median(), Fraction(9_999, 20_000))
    normal = rb.grid(rb.Normal(0, sd=1), cells=101, lower=-5, upper=5)
    assert is_exactly(rb.posterior(normal, rb.NormalMean(sd=1), [-1, 1]).mean(), 0)
    assert rb.posterior(normal, rb.NormalMean(sd=1), [-1, 2]).mean() > 0
    assert rb.grid(rb.Normal(0, sd=1), cells=101, lower=-5, upper=6).mean() != Fraction(1, 2)


@given(st.integers(1, 8), st.integers(1, 8), counts)
def test_two_parameters(rows, columns, seen):
    pairs = itertools.product(reference.midpoints(rows), reference.midpoints(columns))
    weights = {(a, b): a * (1 - b) for a, b in pairs}
    expected, _ = reference.bayes(weights, lambda t: (t[0] * t[1]) ** seen * (1 - t[0] * t[1]))
    for prior in (
        rb.grid((rb.Beta(2, 1), rb.Beta(1, 2)), cells=(rows, columns)),
        rb.grid(lambda a, b: a * (1 - b), cells=(rows, columns), lower=0, upper=1),
        (rb.grid(rb.Beta(2, 1), cells=rows), rb.grid(rb.Beta(1, 2), cells=columns)),
    ):
        post = rb.posterior(prior, lambda a, b: rb.Binomial(seen + 1, a * b), seen)
        assert dict(post.items()) == expected


@pytest.mark.spec("INV-GRID")
@pytest.mark.parametrize(
    ("prior", "experiment", "shape"),
    [
        (rb.Dirichlet([1, "3/2", 2]), rb.Categories(), {}),
        (rb.NormalInverseGamma(0, count=1, shape=2, scale=3), rb.NormalSample(), {"upper": 4}),
        ((rb.Flat(), rb.LogFlat()), rb.NormalSample(), {"upper": 4}),
        ((rb.Normal(0, sd=2), rb.Gamma(2, rate=1)), rb.NormalSample(), {"upper": 4}),
    ],
)
def test_joint_posteriors_match_the_grid(prior, experiment, shape):
    shape = {**shape, "cells": 7, **({"lower": (-2, 0)} if shape else {})}
    first = rb.grid(rb.posterior(prior, experiment, [3, 0, 2]), **shape)
    second = rb.posterior(rb.grid(prior, **shape), experiment, [3, 0, 2])
    assert first.values == second.values
    assert all(map(agree, first.weights, second.weights))


@pytest.mark.parametrize(
    ("error", "prior", "shape"),
    [
        (rb.InvalidInput, rb.Beta(1, 1), {}),
        (rb.InvalidInput, rb.Beta(1, 1), {"cells": 0}),
        (rb.InvalidInput, rb.Beta(1, 1), {"cells": 2, "points": [0]}),
        (rb.InvalidInput, rb.Beta(1, 1), {"points": []}),
        (rb.InvalidInput, rb.Beta(1, 1), {"cells": 2, "lower": 1}),
        (rb.InvalidInput, rb.Gamma(1, rate=1), {"cells": 2}),
        (rb.InvalidInput, (rb.Beta(1, 1),) * 2, {"cells": (2, 2, 2)}),
        (rb.InvalidInput, lambda t: t, {"cells": 2}),
        (rb.InvalidInput, lambda t: t, {"points": [-1, 2]}),
        (rb.InvalidInput, lambda t: math.exp(t), {"points": [1, 2]}),
        (rb.Undefined, rb.Beta("1/2", 1), {"points": [0, 1]}),
        (rb.Undefined, rb.Beta(1, 1), {"points": [2, 3]}),
        (rb.TooLarge, rb.Beta(1, 1), {"cells": 10**12}),
        (rb.TooLarge, (rb.Beta(1, 1),) * 2, {"cells": 10**4}),
    ],
)
def test_refusals(error, prior, shape):
    with pytest.raises(error):
        rb.grid(prior, **shape)


def test_an_irrational_constant_cancels_from_the_weights():
    # 1 / (1 + x**2) at -2/3, 0 and 2/3 is 9/13, 1 and 9/13.
    weights = rb.grid(rb.StudentT(1), cells=3, lower=-1, upper=1).weights
    assert weights == [Fraction(9, 31), Fraction(13, 31), Fraction(9, 31)]
    assert all(isinstance(weight, Fraction) for weight in weights)
