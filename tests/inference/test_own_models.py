"""A user's own likelihood: its parameters are proved valid, and it pickles."""

import pickle
from fractions import Fraction

import mpmath
import pytest

import refbayes as rb

pytestmark = pytest.mark.spec("OWN-LIKELIHOOD")


def bump(theta, height):
    """One half, but for a peak of width about 1e-4 that reaches `height` at 0.31."""
    return Fraction(1, 2) + (height - Fraction(1, 2)) / (
        1 + 10**8 * (theta - Fraction(31, 100)) ** 2
    )


MODELS = {
    "a law": lambda h: (lambda t: rb.Binomial(4, bump(t, h)), 2),
    "a number": lambda h: (lambda t: rb.Binomial(4, bump(t, h)).pmf(2), None),
    "an observation": lambda h: (lambda t, k: rb.Binomial(4, bump(t, h)).pmf(k), [2, 4]),
    "a spread": lambda h: (lambda t: rb.Normal(0, sd=1 - bump(t, h)).sf(1) ** 2, None),
    "beside a choice": lambda h: (
        lambda t: rb.Binomial(4, bump(t, h)).pmf(2) * rb.Uniform(0, 1 + t).pdf("1.1"),
        None,
    ),
}
PRIORS = [
    rb.Uniform(0, 1),
    rb.grid(rb.Uniform(0, 1), cells=50),
    rb.grid(rb.Beta(2, 2), cells=10**5),
]


@pytest.mark.parametrize("prior", PRIORS, ids=["density", "short grid", "long grid"])
@pytest.mark.parametrize("name", MODELS)
def test_a_parameter_may_not_leave_its_range_however_briefly(name, prior):
    with pytest.raises(rb.InvalidInput, match="must be"):
        rb.posterior(prior, *MODELS[name](Fraction(11, 10)))
    assert 0 < rb.posterior(prior, *MODELS[name](Fraction(9, 10))).mean() < 1


@pytest.mark.spec("NUM-VARIABLE")
@pytest.mark.parametrize(
    "question",
    [
        lambda f: rb.integral(f, 0, 1),
        lambda f: rb.Density(f, 0, 1),
        rb.Beta(2, 2).expect,
        PRIORS[1].expect,
    ],
)
def test_nor_may_it_in_any_other_function(question):
    with pytest.raises(rb.InvalidInput, match=r"where the variable is .*: p is 1"):
        question(lambda t: rb.Binomial(4, bump(t, Fraction(11, 10))).pmf(2))


def test_only_the_points_of_a_grid_need_be_valid():
    likelihood, outcome = MODELS["a law"](Fraction(11, 10))
    assert 0 < rb.posterior(rb.grid(rb.Beta(1, 1), cells=40), likelihood, outcome).mean() < 1


@pytest.mark.spec("NUM-STATE")
def test_values_that_hold_a_lambda_pickle():
    bias = Fraction(1, 4)
    branching = rb.Likelihood(lambda n: rb.Binomial(n, bias if n % 2 else 1 - bias))
    shifted = rb.Likelihood(lambda m: rb.Normal(m + bias, sd=1))
    for value, question in [
        (branching, lambda x: x.likelihood(3, 1)),
        (rb.posterior(rb.Poisson(3), branching, 2), lambda x: x.mean()),
        (rb.evidence(rb.Poisson(3), branching, 2), lambda x: x),
        (rb.predictive(rb.StudentT(3), shifted), lambda x: x.cdf(1)),
    ]:
        copy = pickle.loads(pickle.dumps(value))
        assert rb.digits(question(copy)) == rb.digits(question(value))


@pytest.mark.spec("PREDICTIVE")
@pytest.mark.parametrize(
    ("prior", "law", "order"),
    [
        (rb.Pareto("1/2", scale=1), lambda t: rb.StudentT(3, 0, t), 1),
        (rb.Pareto(2, scale=1), lambda t: rb.StudentT(5, 0, t), 3),
        (rb.Uniform(1, 2), rb.StudentT, 1),
        (rb.Pareto("1/2", scale=1), lambda t: rb.Uniform(-t, t), 1),
        (rb.Pareto(1, scale=1), lambda t: rb.Mixture([rb.Normal(-t, sd=1), rb.Normal(t, sd=1)]), 1),
        (rb.BetaNegativeBinomial(1, "1/2", 1), lambda k: rb.Normal(0, sd=1 + k), 1),
    ],
)
def test_symmetry_does_not_fake_a_predictive_moment(prior, law, order):
    """Each law is symmetric about zero, and the average of its absolute moment is infinite."""
    with pytest.raises((rb.Undefined, rb.Undecided)):
        rb.predictive(prior, rb.Likelihood(lambda theta: law(theta))).moment(order)


@pytest.mark.spec("PREDICTIVE")
def test_a_symmetric_predictive_keeps_a_mean_that_exists():
    student = rb.Likelihood(lambda df: rb.StudentT(df, 1))
    assert rb.predictive(rb.Uniform("3/2", 2), student).mean() == 1
    uniform = rb.Likelihood(lambda t: rb.Uniform(-t, t))
    assert rb.predictive(rb.Gamma(2, rate=1), uniform).mean() == 0


@pytest.mark.spec("POSTERIOR-INTEGRAL")
def test_the_mode_of_an_unknown_gamma_shape():
    data = [Fraction(1, 2), 1, 3]
    model = rb.Likelihood(lambda a: rb.Gamma(a, rate=a))
    [mode] = rb.posterior(rb.Gamma(1, rate="1/10"), model, data).modes()
    with mpmath.workdps(40):
        rest = mpmath.log(1.5) - 4.5 - mpmath.mpf(1) / 10
        right = mpmath.findroot(lambda a: 3 * (mpmath.log(a) + 1 - mpmath.digamma(a)) + rest, 1)
    assert rb.digits(mode) == rb.digits(right)


@pytest.mark.spec("POSTERIOR-INTEGRAL")
def test_the_mode_of_a_logit():
    model = rb.Likelihood(lambda b: rb.Binomial(10, rb.exp(b) / (1 + rb.exp(b))))
    [mode] = rb.posterior(rb.Flat(), model, 7).modes()
    assert rb.digits(mode) == rb.digits(rb.log("7/3"))
