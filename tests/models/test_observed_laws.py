"""Data from a law that was made of others: mixtures, images of counts, and multiples."""

import math
from fractions import Fraction

import pytest

import refbayes as rb

pytestmark = pytest.mark.spec("MODEL-POSTERIOR")


def posterior_of(prior, law, value):
    m = rb.Model()
    x = m.unknown("x", prior)
    m.observe(law(x), value(x))
    return m.posterior()["x"]


def test_a_mixture_of_counts_has_no_mass_between_them():
    prior, count = rb.DiscreteUniform(0, 2), rb.Poisson(1)
    doubled = rb.Mixture([2 * rb.Poisson(1), count], [1, 1])
    # At 0, 1 and 2 its masses are as 1 + 1, 0 + 1 and 1 + 1/2.
    assert float(posterior_of(prior, lambda _: doubled, lambda k: k).pmf(1)) == pytest.approx(2 / 9)
    inflated = rb.Mixture([rb.PointMass(0), count], [1, 1])
    assert posterior_of(prior, lambda _: inflated, lambda k: k / 2).pmf(1) == 0


def test_the_image_of_an_infinite_end_is_never_seen():
    law = posterior_of(rb.DiscreteUniform(0, 2), lambda _: 1 / (1 + rb.Poisson(1)), lambda k: k / 2)
    assert float(law.mean()) == pytest.approx(1.5)


@pytest.mark.parametrize("prior", [rb.Finite([-1, 1]), rb.Normal(0, sd=1), rb.Uniform(-1, 2)])
@pytest.mark.parametrize("value", [0.5, -0.5])
@pytest.mark.parametrize(
    "law",
    [rb.Uniform(-1, 2), rb.Exponential(rate=1), rb.Beta(2, 3), rb.Weibull(2, scale=1), rb.Gumbel()],
)
def test_a_multiple_of_either_sign_is_refused(prior, law, value):
    with pytest.raises(rb.InvalidInput, match="out of range"):
        posterior_of(prior, lambda t: law * t, lambda _: value)


def test_a_multiple_of_one_sign():
    law = posterior_of(
        rb.InverseGamma(3, scale=2), lambda t: rb.Exponential(rate=1) * t, lambda _: 4
    )
    assert law.mean() == Fraction(6, 3)
    law = posterior_of(rb.Uniform(0, 2), lambda t: rb.Uniform(-1, 1) * t, lambda _: 0.5)
    assert float(law.mean()) == pytest.approx(1.5 / math.log(4))


def test_a_kinked_function_of_two_variables_may_have_a_mass():
    a, b = rb.Normal(0, sd=1), rb.Normal(0, sd=1)
    product = rb.maximum(a, 0) * rb.maximum(b - a, 0)
    for law in product, rb.Mixture([product, rb.PointMass(0)], [1, 1]):
        with pytest.raises(rb.Undecided):
            law.pmf(0)


@pytest.mark.parametrize(
    ("law", "value"),
    [
        (lambda t: rb.Binomial(3, 0.5) * t, 0),
        (lambda t: rb.Truncated(rb.Uniform(-1, 1) * t, lower=0), 0.5),
        (lambda t: rb.Mixture([rb.Uniform(-1, 1) * t, rb.Beta(2, 2) * t], [1, 1]), 0.5),
        (lambda t: rb.Normal(0, sd=t) + 1, 0.5),
    ],
)
def test_nothing_around_a_multiple_hides_its_sign(law, value):
    with pytest.raises(rb.InvalidInput):
        posterior_of(rb.Finite([-1, 1]), law, lambda _: value)
