"""Pickles and joint densities of models that need more than one rule."""

import copy
import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import refbayes as rb


@pytest.mark.spec("NUM-STATE")
def test_a_mean_over_an_endless_count_pickles():
    """Its sum holds a function that refers back to the sum."""
    m = rb.Model()
    count, p = m.unknown("count", rb.Poisson(4)), m.unknown("p", rb.Beta(2, 2))
    m.observe(rb.Binomial(count, p), [2, 3])
    mean = m.posterior()["p"].mean()
    assert rb.digits(pickle.loads(pickle.dumps(mean)), 6) == "0.575789"  # by SciPy's quadrature


@pytest.mark.spec("NUM-STATE")
def test_a_pickled_gamma_tail_is_known_to_the_rules():
    tail = rb.Gamma(rb.sqrt(2), rate=1).sf(3)
    assert pickle.loads(pickle.dumps(tail)).op is tail.op


@pytest.mark.spec("MODEL-JOINT")
def test_a_mixture_of_masses_has_a_joint_density():
    m = rb.Model()
    w = m.unknown("w", rb.Beta(1, 1))
    k = m.unknown("k", rb.Mixture([rb.PointMass(0), rb.Binomial(2, "1/2")], weights=[w, 1 - w]))
    m.observe(rb.Bernoulli((k + 1) / 4), 1)
    # At w = 1/4 the masses are 7/16, 6/16 and 3/16, and the evidence is 3/8.
    joint = [Fraction(7, 64), Fraction(12, 64), Fraction(9, 64)]
    post, f = m.posterior(), m.log_density()
    assert [post.pdf({"w": "1/4", "k": j}) for j in range(3)] == [x * 8 / 3 for x in joint]
    assert [math.exp(f([0.25, j])) for j in range(4)] == pytest.approx([*joint, 0])
    assert rb.grid(m, points=["1/4"]).pmf((Fraction(1, 4), 1)) == Fraction(12, 28)


@pytest.mark.spec("MODEL-JOINT")
def test_labels_go_to_positions_and_back():
    m = rb.Model()
    m.unknown("urn", rb.Finite(["red", "blue"])), m.unknown("rate", rb.Exponential(rate=1))
    f = m.log_density(unconstrained=True)
    assert f.unconstrain({"urn": "blue", "rate": 1}).tolist() == [1, 0]
    draws = m.posterior().rvs(20, rng=1)
    assert f.constrain(f.unconstrain(draws))["urn"].tolist() == draws["urn"].tolist()


@pytest.mark.spec("NUM-STATE")
def test_a_deep_copy_of_a_model_goes_its_own_way():
    m = rb.Model()
    p = m.unknown("p", rb.Beta(1, 1))
    copy.deepcopy(m).observe(rb.Bernoulli(p), 0)
    (other := copy.deepcopy(m)).observe(rb.Bernoulli(p), 1)
    assert [x.posterior()["p"].mean() for x in (m, other)] == [Fraction(1, 2), Fraction(2, 3)]


@pytest.mark.spec("MODEL-JOINT")
@pytest.mark.parametrize("x", [-60, -9, 0, 9, 60])
@pytest.mark.parametrize(
    ("law", "density"),
    [
        (lambda x: rb.Bernoulli(rb.Normal(0, sd=1).cdf(x)), lambda x: mpmath.ncdf(-x)),
        (
            lambda x: rb.Truncated(rb.Normal(x, sd=1), lower=0),
            lambda x: mpmath.npdf(x) / mpmath.ncdf(x),
        ),
        (
            lambda x: rb.Truncated(rb.Normal(x, sd=1), -1, 1),
            lambda x: mpmath.npdf(x) / (mpmath.ncdf(1 - abs(x)) - mpmath.ncdf(-1 - abs(x))),
        ),
        (
            lambda x: rb.Finite({0: 1 - 1 / (1 + rb.exp(x)), 1: 1 / (1 + rb.exp(x))}),
            lambda x: 1 / (1 + mpmath.exp(-x)),
        ),
    ],
)
def test_a_chance_that_floats_lose_keeps_its_logarithm(law, density, x):
    m = rb.Model()
    m.observe(law(m.unknown("x")), [0, 0])

    def right(x):
        return 2 * mpmath.log(density(x))

    value, [slope] = m.log_density().value_and_gradient([x])
    assert (value, slope) == pytest.approx((right(x), mpmath.diff(right, x)), rel=1e-8, abs=1e-9)


@pytest.mark.spec("MODEL-JOINT")
def test_a_narrow_truncation_has_a_slope_at_its_end():
    m = rb.Model()
    m.observe(rb.Truncated(rb.Normal(m.unknown("x"), sd=1), 0, "1e-7"), 0)
    assert m.log_density().gradient([0]) == pytest.approx([-5e-8], abs=1e-8)  # 0 less the mean


@pytest.mark.spec("MODEL-STATE")
@pytest.mark.parametrize(
    ("name", "text", "mean"),
    [
        ("a.bug", "model { x[1:2] ~ dmnorm(a, t)\n s <- inprod(x, a) }", 5),
        (
            "a.stan",
            "generated quantities { vector[2] x = dirichlet_rng([1, 3]'); real s = x[1]; }",
            0.25,
        ),
        (
            "a.stan",
            "parameters { column_stochastic_matrix[2, 2] x; } model { 1 ~ bernoulli(x[1, 1]); }"
            "generated quantities { real s = x[2, 1]; }",
            Fraction(1, 3),
        ),
    ],
)
def test_a_programs_joint_unknown_is_an_array_like_any_other(tmp_path, name, text, mean):
    (path := tmp_path / name).write_text(text)
    model = rb.read_model(path, {"a": [1, 2], "t": [[1, 0], [0, 1]]})
    assert model.posterior()["s"].mean() == mean


@pytest.mark.spec("MODEL-JOINT")
def test_finite_marginals_combine_with_their_dependence():
    m = rb.Model()
    k = m.unknown("k", rb.Binomial(2, "1/2"))
    m.unknown("b", rb.Bernoulli(k / 2)), m.unknown("x", rb.Normal(k, sd=1))
    k, b, x = m.posterior().values()
    # (k, b) is (0, 0), (1, 0), (1, 1) or (2, 1), each with the chance 1/4.
    assert [(k + b).pmf(j) for j in range(4)] == [Fraction(1, 4)] * 4
    assert k.map(lambda k, b: b / k if b else 0, b).mean() == Fraction(3, 8)
    assert rb.prob_best([k, b]) == [Fraction(3, 4), Fraction(1, 4)]
    assert (x * (k * k)).mean() == Fraction(5, 2)


def test_a_label_is_not_traced_as_a_number():
    with pytest.raises(rb.InvalidInput, match="labels"):
        rb.Normal(1, sd=1).map(lambda x, arm: x * (arm == "a"), rb.Finite(["a", "b"]))


def test_a_bound_on_the_last_chance_of_a_simplex_is_a_range():
    m = rb.Model()
    m.require(m.unknown("s", rb.Dirichlet([1, 1, 1]))[2] < 0.5)
    # The density of s[3] is 2 (1 - s) up to 1/2, so its mean is (1/6) / (3/4).
    assert m.posterior()["s[1]"].mean() == (1 - Fraction(2, 9)) / 2


@pytest.mark.parametrize(
    "quantity",
    [
        lambda new, r: new(rb.Exponential(rate=1 / r)) - new(rb.Exponential(rate=1 / r)),
        lambda new, r: new(rb.Laplace(0, r)) * r,
        lambda new, r: new(rb.Normal(0, sd=r)) ** 2 - r**2,
        lambda new, r: new(rb.Finite([-1, 1])) * r,
        lambda new, r: (x := new(rb.Normal(0, sd=1))) * new(rb.Normal(x + r, sd=1)),
        # In these the terms cancel only as r grows.
        lambda new, r: new(rb.Exponential(scale=rb.sqrt(r**2 + 1))) - new(rb.Exponential(scale=r)),
        lambda new, r: new(rb.Gamma(2, scale=r**2 / (r + 1))) - new(rb.Gamma(2, scale=r)),
        lambda new, r: (
            new(rb.Normal(0, variance=rb.sqrt(r**2 + 1))) ** 2 - new(rb.Gamma(1, scale=r))
        ),
    ],
)
def test_terms_that_cancel_given_a_heavy_scale_have_no_mean(quantity):
    """Each is of the size of r, or of its square, and r has no mean."""
    m, names = rb.Model(), iter("xy")
    r = m.unknown("r", rb.HalfCauchy(scale=1))
    m.define("d", quantity(lambda law: m.unknown(next(names), law), r))
    with pytest.raises((rb.Undefined, rb.Undecided), match="tails"):
        m.posterior()["d"].mean()


def test_a_label_is_never_taken_for_its_position():
    m = rb.Model()
    m.define("double", 2 * m.unknown("ill", rb.Finite({True: 1, False: 3})))
    m.define("one", m.unknown("count", rb.Finite(["many", 2, 0])) == 1)
    m.unknown("arm", rb.Finite(["a", "b"]))
    post = m.posterior()
    assert (post["double"].mean(), post["one"].mean()) == (Fraction(1, 2), 0)
    with pytest.raises(rb.InvalidInput):
        post.map(lambda p: {"arm": p["arm"]}).map(lambda p: p["arm"] == "a")


def test_a_masked_value_is_missing_and_a_prediction_keeps_its_tie():
    m = rb.Model()
    x = m.unknown("x", rb.Normal(0, sd=1))
    m.observe(rb.Normal(x, sd=1), np.ma.array([1, 50], mask=[False, True]))
    post = m.posterior()
    assert post["x"].mean() == Fraction(1, 2)
    with pytest.raises(rb.Undecided, match="depends on the others"):
        rb.predictive(post, rb.Normal(x, sd=1)) - post["x"]


def test_an_unknown_may_index_any_axis_but_is_no_mask():
    m = rb.Model()
    x = m.unknown("x", rb.Normal([[1, 2], [3, 7]], sd=1))
    k = m.unknown("k", rb.Bernoulli("1/4"), size=2)
    m.define("d", [x[k[0], 1], x[:, k[0]][1], x[[1, 0], k][1], x[k[0], k[1]]])
    assert [16 * m.posterior()[f"d[{i}]"].mean() for i in range(1, 5)] == [52, 64, 20, 31]
    with pytest.raises(rb.InvalidInput, match="mask"):
        x[0][x[0] > 1]
    with pytest.raises(rb.InvalidInput):
        rb.Normal(np.ma.masked, sd=1)


def test_counts_with_unknown_chances_have_a_covariance():
    m = rb.Model()
    p = m.unknown("p", rb.Beta(1, 1))
    k = m.unknown("k", rb.Multinomial(4, [p, 1 - p]))
    m.define("ahead", k[0] > k[1])
    assert m.posterior()["ahead"].mean() == Fraction(2, 5)
    assert m.posterior().cov("k[1]", "k[2]") == -2  # k[1] is uniform on 0 to 4


def test_a_quantity_out_of_which_an_unknown_cancels_has_draws():
    m = rb.Model()
    k = m.unknown("k", rb.Bernoulli(0.5))
    p = m.unknown("p", rb.Beta(2, 2 + k))
    m.observe(rb.Bernoulli(p), 1)
    m.define("d", p * rb.minimum(2, rb.choose(k, [3, 2])))
    # The chances of k are as 1/2 to 2/5, and the means of p are then 3/5 and 1/2.
    assert m.posterior()["d"].rvs(4000, rng=1).mean() == pytest.approx(10 / 9, abs=0.03)


def test_a_density_with_a_gap_has_quantiles_and_draws():
    m = rb.Model()
    p = m.unknown("p", rb.Uniform(0, 1))
    m.observe(rb.DiscreteUniform(1 * ((p < 0.6) & (p > 0.2)), 2), 0)
    m.add_log_density(rb.log(p))
    law = m.posterior()["p"]  # the mass up to x is x² / 0.68, and past the gap (x² - 0.32) / 0.68
    assert [float(law.ppf("1/68")), float(law.isf("19/68"))] == pytest.approx([0.1, 0.9])
    assert (law.rvs(1000, rng=1) > 0.6).mean() == pytest.approx(16 / 17, abs=0.03)


def test_a_count_has_no_mass_outside_a_range_that_moves():
    m = rb.Model()
    x = m.unknown("x", rb.Normal(0, sd=1))
    m.unknown("k", rb.DiscreteUniform(1 * (x < 0), 2))
    m.require(x**2 < 1)
    k = m.posterior()["k"]  # half uniform on 0 to 2, and half on 1 to 2
    assert [float(k.pmf(0)), float(k.cdf(1))] == pytest.approx([1 / 6, 7 / 12])


def test_a_predicted_normal_vector_has_products_and_differences():
    m = rb.Model()
    x = m.unknown("x", rb.Normal(1, sd=2))
    r = m.unknown("r", rb.MultivariateNormal([x, 2 * x], cov=[[1, 0.3], [0.3, 1]]))
    m.define("product", r[0] * r[1])
    m.define("gap", r[1] - r[0])
    post = m.posterior()
    assert post["product"].mean() == 2 * (1 + 4) + Fraction(3, 10)
    assert post["gap"] == rb.Normal(1, variance=4 + Fraction(14, 10))


def test_errors_that_multiply_each_other_have_a_covariance():
    m = rb.Model()
    x, y = m.unknown(["x", "y"], rb.Normal(0, sd=1), size=2)
    m.define("a", x * rb.exp(y))
    m.define("b", y * rb.exp(x))
    # E x exp(x) is the root of e.
    assert rb.digits(m.posterior().cov("a", "b"), 15) == rb.digits(rb.exp(1), 15)


def test_a_heavy_centre_leaves_no_product_and_no_covariance():
    m = rb.Model()
    c, d = m.unknown("c", rb.Cauchy(0, 1)), m.unknown("d", rb.InverseGamma(1.5, scale=1))
    x, y = m.unknown("v", rb.MultivariateNormal([c, 0], cov=[[1, 0.5], [0.5, 1]]))
    m.define("product", x * y)
    m.unknown("near", rb.Normal(d, sd=1))
    m.unknown("wide", rb.Normal(0, sd=d))
    post = m.posterior()
    for ask in (lambda: post["product"].mean(), lambda: post.cov("near", "wide")):
        with pytest.raises((rb.Undefined, rb.Undecided), match="tails"):
            ask()


def test_a_heavy_part_that_two_normals_share_cancels_from_their_difference():
    m = rb.Model()
    v = m.unknown("s", rb.HalfCauchy(scale=1)) ** 2
    x, y = m.unknown("x", rb.MultivariateNormal([1, 0], cov=[[v + 1, v], [v, v + 1]]))
    m.define("d", (x - y) * m.unknown("z", rb.Normal(1, sd=1)))
    assert m.posterior()["d"].mean() == 1


@pytest.mark.parametrize(
    "law",
    [
        lambda k, s: rb.Normal(3, sd=k + (1 - k) * s),
        lambda k, s: rb.Mixture([rb.Cauchy(0, 1), rb.Normal(3, sd=1)], [1 - k, k]),
    ],
)
def test_heavy_tails_do_not_count_where_their_factor_is_zero(law):
    m = rb.Model()
    k, s = m.unknown("k", rb.Bernoulli(0.5)), m.unknown("s", rb.HalfCauchy(scale=1))
    x = m.unknown("x", law(k, s))
    m.define("kept", k * x)
    m.define("other", (1 - k) * x)
    post = m.posterior()
    assert post["kept"].mean() == Fraction(3, 2)
    with pytest.raises(rb.Undefined):
        post["other"].mean()


def test_a_curve_of_a_normal_whose_scale_is_unknown():
    m = rb.Model()
    s = m.unknown("s", rb.HalfNormal(sd=1))
    x = m.unknown("x", rb.Normal(1, sd=s))
    m.observe(rb.Normal(x, sd=1), 3)
    m.define("p", rb.expit(x))
    law = m.posterior()["p"]
    s, z = np.meshgrid(np.arange(0.05, 9, 0.1), np.arange(-9, 9, 0.1))
    heights, p = np.exp(-(s**2 + z**2 + (2 - s * z) ** 2) / 2), 1 / (1 + np.exp(-1 - s * z))
    mean = np.average(p, weights=heights)
    assert abs(law.mean() - mean) < 1e-8
    assert abs(law.var() - np.average((p - mean) ** 2, weights=heights)) < 1e-8


def test_a_curve_that_is_best_bounded_as_it_was_stated():
    """A generalised Pareto sample, against a fine sum over the logarithms of its parameters."""
    m, data = rb.Model(), [0.42, 0.53, 2.76, 1.3, 2.56, 0.31, 1.87, 1.96, 1.12, 0.13, 2.73, 0.01]
    s, xi = m.unknown("s", rb.LogNormal(0, sd_log=1)), m.unknown("xi", rb.HalfNormal(sd=0.5))
    for y in data:
        m.add_log_density(-rb.log(s) - (1 + 1 / xi) * rb.log(1 + xi * y / s))
    s, xi = np.exp(np.meshgrid(np.arange(-7, 7, 0.1), np.arange(-25, 3, 0.1)))
    logs = sum(-np.log(s) - (1 + 1 / xi) * np.log1p(xi * y / s) for y in data)
    heights = xi * np.exp(logs - np.log(s) ** 2 / 2 - 2 * xi**2)
    assert abs(round(m.posterior()["s"].mean(), 7) - np.average(s, weights=heights)) < 1e-7


@pytest.mark.parametrize(
    ("family", "twin", "curve", "inverse"),
    [
        (lambda a: rb.Beta(a, 2), lambda a: stats.beta(a, 2), rb.logit, special.logit),
        (lambda a: rb.Gamma(a, rate=2), lambda a: stats.gamma(a, scale=0.5), rb.log, np.log),
        (lambda a: rb.InverseGamma(a, scale=2), lambda a: stats.invgamma(a, 0, 2), rb.log, np.log),
    ],
)
def test_the_logarithm_of_an_unknown_whose_shape_is_unknown(family, twin, curve, inverse):
    m = rb.Model()
    a = m.unknown("a", rb.Uniform(2, 3))
    m.define("y", curve(m.unknown("x", family(a))) + a)
    law, (nodes, weights) = m.posterior()["y"], np.polynomial.legendre.leggauss(8)
    first, second = (
        np.average(
            [twin(a).expect(lambda x, a=a, k=k: (inverse(x) + a) ** k) for a in 2.5 + nodes / 2],
            weights=weights,
        )
        for k in (1, 2)
    )
    assert abs(law.mean() - first) < 1e-7 and abs(law.var() - second + first**2) < 1e-7


def test_exponentials_of_tied_normals_have_closed_means():
    m = rb.Model()
    x = m.unknown("x", rb.Normal(1, sd=1))
    y = m.unknown("y", rb.Normal(x, sd=2))
    m.define("gap", rb.exp(y) - rb.exp(x))
    m.define("tilted", x * rb.exp(y))
    post = m.posterior()
    # y is Normal(1, variance=5), and its covariance with x is 1.
    assert rb.digits(post["gap"].mean(), 30) == rb.digits(rb.exp(3.5) - rb.exp(1.5), 30)
    assert rb.digits(post["tilted"].mean(), 30) == rb.digits(2 * rb.exp(3.5), 30)


def test_a_normal_that_is_the_scale_of_another_stays_one_variable():
    m = rb.Model()
    x = m.unknown("x", rb.Normal(0, sd=0.5))
    m.define("gap", abs(m.unknown("y", rb.Normal(1, sd=rb.exp(x))) - x))
    x = np.arange(-4, 4, 0.05)
    inside = stats.norm.cdf(x * np.exp(-x)) - stats.norm.cdf((x - 2) * np.exp(-x))
    chance = np.average(inside, weights=np.exp(-2 * x**2))
    assert abs(round(m.posterior()["gap"].cdf(1), 7) - chance) < 1e-7


def test_a_factor_does_not_cancel_the_pole_of_a_moment():
    m = rb.Model()
    k, a = m.unknown("k", rb.Bernoulli(0.5)), rb.maximum(m.unknown("a", rb.Normal(0, sd=1)), 0)
    t = m.unknown("t", rb.InverseGamma(1 + 2 * k, scale=1))
    m.define("kept", k * t)
    m.define("lost", (1 - k) * t)
    m.define("square", k * m.unknown("u", rb.StudentT(2 + k)) ** 2)
    m.define("cut", a * m.unknown("v", rb.InverseGamma(1 + a, scale=1)))
    post = m.posterior()
    assert (post["kept"].mean(), post["square"].mean()) == (Fraction(1, 4), Fraction(3, 2))
    with pytest.raises(rb.Undefined):
        post["lost"].mean()
    with pytest.raises(rb.Undecided):
        post["cut"].mean()  # it is 1/2, and not the 1 of a / a


def test_a_heavy_unknown_that_cancels_leaves_a_variance():
    m = rb.Model()
    t = m.unknown("t", rb.Cauchy(0, 1))
    m.define("y", rb.log(m.unknown("g", rb.Gamma(2, rate=rb.exp(t)))) + t)
    assert abs(m.posterior()["y"].var() - special.polygamma(1, 2)) < 1e-14


def test_an_identity_is_not_taken_for_an_event_of_no_chance():
    m = rb.Model()
    x, p = m.unknown("x", rb.Normal(0, sd=1)), m.unknown("p", rb.Dirichlet([1, 1, 1]))
    m.define("whole", sum(p) == 1)
    m.define("halves", rb.expit(x) + rb.expit(-x) == 1)
    m.define("never", x * p[0] == p[1])
    post = m.posterior()
    assert post["never"].mean() == 0
    for name in "whole", "halves":
        try:
            mean = post[name].mean()
        except (rb.Undecided, rb.TooLarge):
            continue
        assert mean == 1
