"""Independent draws and Gibbs samplers, against the exact marginals and covariances."""

import functools
import math
from itertools import combinations
from statistics import NormalDist

import numpy as np
import pytest

import refbayes as rb
from refbayes.testing import check_kernel

FALSE_ALARM = 1e-7
BETA, GAMMA, NORMAL = rb.Beta(3, 2), rb.Gamma(2, rate=1), rb.Normal(1, sd=2)
Y, X = [1, 3, 2, 5, 4, 6, 9, 7, 8, 12, 9, 14], list(range(12))
TWIN = [x + rb.number("1e-9") * (x % 3) for x in X]

MODELS = {
    "change_point": lambda: rb.change_point([3, 4, None, 1, 0, 2], rate=GAMMA),
    "linkage": lambda: rb.linkage([12, 2, 3, 4]),
    "imperfect_test": lambda: rb.imperfect_test(
        4, 9, prevalence=BETA, sensitivity=BETA, specificity=rb.Beta(9, 1)
    ),
    "poisson_mixture": lambda: rb.poisson_mixture([0, 1, 1, 6], rates=[GAMMA, rb.Gamma(5, rate=1)]),
    "pumps": lambda: rb.hierarchical_poisson([5, 0], exposure=[9, 2], alpha="0.7", beta=GAMMA),
    "pumps, flat": lambda: rb.hierarchical_poisson([5, 4], alpha=2, beta=rb.Flat()),
    "pumps, any prior": lambda: rb.hierarchical_poisson([5], alpha=2, beta=rb.Uniform(1, 4)),
    "schools": lambda: rb.hierarchical_normal([1, 6], sd=[1, 2], mu=NORMAL, tau=GAMMA),
    "schools, finite": lambda: rb.hierarchical_normal([1, 6], sd=[1, 2], tau=rb.Finite([1, 5])),
    "regression, flat": lambda: rb.regression(Y, [X]),
    "regression, log-flat": lambda: rb.regression(Y, [X, TWIN], sigma=rb.LogFlat()),
    "regression": lambda: rb.regression(
        Y[:5], [X[:5], Y[5:10]], coefficients=[rb.Flat(), rb.Normal(5, sd=1), NORMAL], sigma=GAMMA
    ),
}

OWN = {
    "sum_out": lambda: rb.sum_out(
        "k", rb.Finite([1, 2, 5]), abs, lambda k: {"x": rb.Normal(k, sd=1), "n": rb.Poisson(k)}
    ),
    "integrate_out": lambda: rb.integrate_out(
        "h",
        rb.Uniform(1, 3),
        lambda h: h,
        lambda h: {
            "t": rb.StudentT(9, h, h),
            "b": rb.Beta(2, 3),
            "v": rb.InverseGamma(9, scale=h),
            "k": rb.Binomial(5, 1 / h),
            "n": rb.Poisson(h),
        },
    ),
}


@functools.cache
def built(model):
    return (MODELS | OWN)[model]()


@pytest.mark.spec("MODEL-DRAWS")
@pytest.mark.parametrize("model", MODELS | OWN)
def test_independent_draws(model):
    post, count = built(model), 200_000
    draws = post.rvs(count, rng=1)
    assert list(draws) == post.keys()
    # The Dvoretzky-Kiefer-Wolfowitz inequality.
    gap = math.sqrt(math.log(2 / FALSE_ALARM) / (2 * count))
    for name, law in post.items():
        for cut in np.quantile(law.rvs(99, rng=2), [0.1, 0.5, 0.9], method="lower"):
            assert abs(np.mean(draws[name] <= cut) - float(law.cdf(cut))) < gap, name
    scores = NormalDist().inv_cdf(1 - FALSE_ALARM / 2)
    for pair in combinations(post, 2):
        products = math.prod(draws[name] - float(post[name].mean()) for name in pair)
        error = products.std() / math.sqrt(count)
        assert abs(products.mean() - float(post.cov(*pair))) < scores * error, pair


@pytest.mark.spec("MODEL-GIBBS")
@pytest.mark.parametrize("model", MODELS)
def test_a_sweep_keeps_the_posterior(model):
    post = built(model)
    assert check_kernel(post.step, post, rng=1, chains=2000, steps=3)


@pytest.mark.spec("MODEL-GIBBS")
@pytest.mark.parametrize("model", MODELS)
def test_a_run_is_its_steps_from_its_seed(model):
    post = built(model)
    state, rng = post.rvs(rng=3), np.random.default_rng(4)
    run = post.gibbs(5, rng=4, start=state)
    for sweep in range(5):
        state = post.step(state, rng)
        assert state == {name: values[sweep] for name, values in run.items()}
    assert all(map(np.array_equal, post.gibbs(3, rng=5).values(), post.gibbs(3, rng=5).values()))


@pytest.mark.parametrize("model", MODELS | OWN)
def test_shapes(model):
    post = built(model)
    for shape in ((0,), (2, 3)):
        assert {values.shape for values in post.rvs(shape, rng=1).values()} == {shape}


def test_tiny_shapes_do_not_stop_a_run():
    tiny, sharp = rb.Gamma("1/1000", rate="1/1000"), rb.Beta("1/1000", "1/1000")
    for post in (
        rb.change_point([0, 0, 5], rate=tiny),
        rb.poisson_mixture([0, 0, 5], weight=sharp, rates=tiny),
        rb.imperfect_test(0, 3, prevalence=sharp, sensitivity=sharp, specificity=sharp),
    ):
        assert all(np.isfinite(values).all() for values in post.gibbs(300, rng=1).values())


@pytest.mark.parametrize("tau", [None, "wide", math.nan, 0, -1])
def test_bad_states(tau):
    post = MODELS["schools"]()
    with pytest.raises(rb.InvalidInput, match="state"):
        post.step(post.rvs(rng=1) | {"tau": tau}, 1)


@pytest.mark.spec("MODEL-LIMITS")
def test_too_long_a_run():
    with pytest.raises(rb.TooLarge):
        MODELS["linkage"]().gibbs(10**9)
