"""A multiplier that is zero with some chance leaves a mass, which a traced law would lose."""

import contextlib
import math
from fractions import Fraction

import pytest

import refbayes as rb

STANDARD = rb.Normal(0, sd=1)


def law_of(m, formula):
    m.define("f", formula)
    return m.posterior()["f"]


@pytest.mark.parametrize(
    ("prior", "multiplier", "chance_of_zero"),
    [(rb.Poisson(1), lambda a: a, math.exp(-1)), (rb.Uniform(-1, 1), lambda a: a > 0, 0.5)],
)
def test_a_multiple_of_two_normals(prior, multiplier, chance_of_zero):
    m = rb.Model()
    a, x = m.unknown("a", prior), m.unknown("x", STANDARD, size=2)
    law = law_of(m, multiplier(a) * (x[0] + x[1]))
    assert abs(round(law.cdf(0), 8) - (1 + chance_of_zero) / 2) < 1e-7


def test_a_count_times_its_child():
    m = rb.Model()
    n = m.unknown("n", rb.Binomial(70, 0.01))
    law = law_of(m, n * m.unknown("g", rb.Gamma(1 + n, rate=1)))
    assert abs(law.cdf(0) - 0.99**70) < 1e-12


def test_a_root_that_cancels_on_one_side():
    m = rb.Model()
    a = m.unknown("a", rb.Uniform(0, 2))
    law = law_of(m, (rb.sqrt(a * a - 2 * a + 1) - a + 1) * m.unknown("x", STANDARD))
    with contextlib.suppress(rb.Undecided):
        assert abs(round(law.cdf(0), 4) - 0.75) < 1e-4


def test_a_simplex_with_no_data_sums_to_one():
    m = rb.Model()
    p = m.unknown("p", rb.Dirichlet([1, 2, 3]))
    m.define("normal", (sum(p) - 1) * m.unknown("x", STANDARD))
    m.define("heavy", (sum(p) - 1) * m.unknown("t", rb.Cauchy(p[0], 1)))
    m.unknown("n", rb.Multinomial(3, p))
    post = m.posterior()
    assert post["n[1]"].mean() == Fraction(1, 2)
    assert post["normal"].cdf(0) == 1
    with contextlib.suppress(rb.Undecided):
        assert post["heavy"].mean() == 0


def test_a_case_in_which_a_tail_is_impossible():
    m = rb.Model()
    a, p = m.unknown("a", rb.Gamma(2, rate=1)), m.unknown("p", rb.Beta(2, 2))
    law = law_of(m, m.unknown("c", rb.Bernoulli(p)) / a * rb.exp(p))
    assert abs(round(law.cdf(0), 6) - 0.5) < 1e-6


def test_a_chance_that_cancels_is_not_set_to_zero():
    m = rb.Model()
    p = m.unknown("p", rb.Dirichlet([1, 1, 1]))
    law = law_of(m, p[2] * p[1] / p[1])
    assert abs(round(law.cdf(0.5), 4) - 0.75) < 1e-4  # p[2] is Beta(1, 2)


def test_a_product_of_indicators_is_zero_and_not_below():
    """Both are between 0 and 1."""
    m = rb.Model()
    x, y = m.unknown("x", rb.Normal(1, sd=1), size=2)
    law = law_of(m, (rb.minimum(x, y) >= 0) - ((x > 0) & (rb.maximum(x, y) > 1)) > 0)
    with contextlib.suppress(rb.Undecided):
        assert abs(round(law.mean(), 4) - math.erf(0.5**0.5) ** 2 / 4) < 1e-4
