"""A table of finite unknowns, a prediction or a normal's mass must not cut a prior unasked."""

import mpmath
import pytest

import refbayes as rb

pytestmark = pytest.mark.spec("MODEL-RULES")


def test_a_parameter_out_of_range_in_more_cases_than_are_solved_apart():
    m = rb.Model()
    z, x = m.unknown("z", rb.Bernoulli(0.5), size=10), m.unknown("x", rb.Normal(1, sd=1))
    m.observe(rb.Poisson(x + z), [1] * 10)
    with pytest.raises((rb.InvalidInput, rb.Undecided), match="range"):
        m.posterior()


def test_a_predictive_law_that_may_be_invalid():
    m = rb.Model()
    chance = m.unknown("n", rb.DiscreteUniform(0, 4)) * m.unknown("x", rb.Uniform(0, 1)) / 3
    with pytest.raises(rb.InvalidInput, match="out of range"):
        rb.predictive(m.posterior(), rb.Bernoulli(chance))


def test_a_zero_does_not_cancel_the_pole_of_a_normal_mass():
    def mean(prior, weight):
        m = rb.Model()
        k = weight(m.unknown("k", prior))
        m.observe(rb.Poisson(k * m.unknown("p", rb.Uniform(0, 1))), 1)
        m.observe(rb.Normal(k * m.unknown("x"), sd=1), 1)
        return m.posterior()["k"].mean()

    assert mean(rb.Bernoulli(0.5), lambda k: k) == 1
    for case in (rb.Poisson(1), lambda k: k), (rb.Uniform(-1, 1), lambda a: rb.maximum(a, 0)):
        with pytest.raises(rb.Undecided):
            mean(*case)


def test_a_smooth_function_of_several_arguments_is_no_kink():
    m = rb.Model()
    a = m.unknown("a", rb.Uniform(1, 2))
    m.observe(rb.Normal(m.unknown("x") * rb.Beta(1.5, 2.5).cdf(a / 3), sd=1), 1)

    def weight(a):
        return 1 / mpmath.betainc(1.5, 2.5, 0, a / 3, regularized=True)

    mean = mpmath.quad(lambda a: a * weight(a), [1, 2]) / mpmath.quad(weight, [1, 2])
    assert abs(round(m.posterior()["a"].mean(), 6) - float(mean)) < 1e-6


def test_a_kinked_column_keeps_its_closed_form():
    m = rb.Model()
    a, b = m.unknown("ab", rb.Normal(0, sd=1), size=2)
    c = m.unknown("c", rb.Uniform(0, 4))
    m.observe(rb.Normal([a + b * rb.maximum(t - c, 0) for t in (1, 2, 3)], sd=1), [0, 1, 3])
    assert m.posterior().dimension == 1
