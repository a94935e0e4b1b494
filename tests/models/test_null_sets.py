"""What fails with a positive chance must not be lost in a cancellation, or taken to be rare."""

import math
from fractions import Fraction

import pytest

import refbayes as rb
from refbayes import log, sqrt

pytestmark = pytest.mark.spec("MODEL-RULES")

STANDARD, UNIT = rb.Normal(0, sd=1), rb.Uniform(0, 1)


@pytest.mark.parametrize(
    "state",
    [
        lambda m, gap: m.observe(rb.Normal(m.unknown("z", STANDARD) * sqrt(gap), sd=1), 1),
        lambda m, gap: m.add_log_density(2 * log(gap)),
    ],
)
def test_a_domain_that_a_rule_would_square_away(state):
    m = rb.Model()
    state(m, m.unknown("x", rb.Uniform(-2, 2)) ** 2 - 1)
    with pytest.raises(rb.InvalidInput, match="can be negative"):
        m.posterior()


def test_a_divisor_that_is_zero_only_on_a_curve():
    m = rb.Model()
    k, x, y = m.unknown("k", rb.Poisson(1)), *m.unknown("x", UNIT, size=2)
    gaps = [k + x - Fraction(1009, 1013**2), rb.maximum(x, 2 * y - 1) * (abs(x - y) + k)]
    m.define("ratio", [gap / gap for gap in gaps])
    post = m.posterior()
    assert [post[name].mean() for name in post.derived] == [1, 1]


def test_an_equation_is_no_bound():
    m = rb.Model()
    (x, y), k = m.unknown("x", UNIT, size=2), m.unknown("k", rb.Bernoulli(0.5))
    m.require(x == rb.choose(k, [x, y]))
    assert m.posterior()["k"].mean() == 0


def test_an_equation_with_a_chance():
    m = rb.Model()
    m.require(rb.maximum(m.unknown("x", STANDARD), 0) == 0)
    assert float(m.posterior()["x"].mean()) == pytest.approx(-math.sqrt(2 / math.pi))


def exposure_model(prior):
    """The integral of k exp(-k x) is 1, except where k is 0."""
    m = rb.Model()
    k, x = m.unknown("k", prior), m.unknown("x")
    m.add_log_density(-log(x))
    m.observe(rb.Poisson(k * x), 1)
    return m


def test_a_zero_does_not_cancel_the_pole_of_a_gamma_mass():
    assert exposure_model(rb.Binomial(2, 0.5)).posterior()["k"].mean() == Fraction(4, 3)
    with pytest.raises(rb.TooLarge):
        exposure_model(rb.Poisson(1)).posterior()


def test_a_rate_that_is_negative_at_one_count():
    m = rb.Model()
    k, x = m.unknown("k", rb.Poisson(9)), m.unknown("x")
    m.add_log_density(log(x) - x * (2 * k - 1))
    with pytest.raises(rb.Undefined, match="improper"):
        m.posterior()


def test_a_multiple_of_a_count_skips_values():
    def evidence(value):
        m = rb.Model()
        m.observe(rb.Poisson(m.unknown("rate", rb.Exponential(rate=1))) * 1.5, value)
        return m.posterior().evidence()

    assert evidence(3) == Fraction(1, 8)
    with pytest.raises(rb.Undefined, match="impossible"):
        evidence(2)


@pytest.mark.parametrize(("law", "share"), [(2 * rb.Poisson(1), 1), (rb.Poisson(1), 0.5)])
def test_an_endless_sum_does_not_fill_the_gaps(law, share):
    m = rb.Model()
    m.observe(law, share * m.unknown("k", rb.Poisson(2)))
    with pytest.raises((rb.Undecided, rb.TooLarge)):
        m.posterior()


def test_an_equation_that_has_a_chance_in_one_case():
    m = rb.Model()
    k, x = m.unknown("k", rb.Bernoulli(0.5)), m.unknown("x", rb.Uniform(-1, 2))
    m.require(rb.maximum(x, 0) == k)
    assert float(m.posterior()["x"].mean()) == pytest.approx(-0.5)


@pytest.mark.parametrize(
    "nought",
    [lambda x: (x + 1) ** 2 - x * x - 2 * x - 1, lambda x: rb.sin(x) ** 2 + rb.cos(x) ** 2 - 1],
)
@pytest.mark.parametrize("cancel", [lambda g: g / g, lambda g: 0 / g, lambda g: g * (1 / g)])
def test_a_divisor_that_an_identity_makes_zero(nought, cancel):
    with pytest.raises(rb.Undecided, match="divisor"):
        cancel(nought(rb.Model().unknown("x", STANDARD)))
    with pytest.raises(rb.Undecided, match="divisor"):
        STANDARD.expect(lambda x: cancel(nought(x)))
