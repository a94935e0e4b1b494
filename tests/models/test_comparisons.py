"""Predictive P-values, ranks and totals, against sums and integrals that are written out."""

import itertools
import math
from fractions import Fraction

import mpmath
import pytest

import refbayes as rb
from tests.languages.points import model_of

pytestmark = pytest.mark.spec("MODEL-RULES")


def law_of(m, formula):
    m.define(name := f"f{len(m.statements.quantities)}", formula)
    return m.posterior()[name]


def near(got, expected, places=7):
    return abs(float(round(got, places + 1)) - expected) < 10**-places


def test_replicated_counts():
    m = rb.Model()
    again = m.unknown("again", rb.Poisson(m.unknown("rate", rb.Gamma(3, rate=2))), size=6)

    def chance(*counts):
        """Of these values of the first few, with the rate integrated out."""
        n, ways = sum(counts), math.prod(map(math.factorial, counts))
        return Fraction(4 * math.factorial(n + 2), ways * (2 + len(counts)) ** (n + 3))

    rows = list(itertools.product(range(3), repeat=6))
    assert near(law_of(m, rb.maximum(again) >= 3).mean(), 1 - sum(chance(*row) for row in rows))
    assert near(law_of(m, rb.maximum(again)).cdf(1), sum(chance(*x) for x in rows if max(x) < 2))
    assert near(law_of(m, sum(again) < 3).mean(), sum(chance(*x) for x in rows if sum(x) < 3))
    assert near(law_of(m, sum(again == 0)).moment(2), 6 * chance(0) + 30 * chance(0, 0))
    either = (again[0] == 1) | (again[1] > 0)
    assert near(law_of(m, either).mean(), 1 - chance(0) + chance(1, 0))


def test_the_least_of_replicated_normals():
    m = rb.Model()
    again = m.unknown("again", rb.Normal(m.unknown("mu", rb.Normal(1, sd=2)), sd=1), size=9)
    above = mpmath.quad(lambda mu: mpmath.npdf(mu, 1, 2) * mpmath.ncdf(mu) ** 9, [-20, 0, 3, 30])
    assert near(law_of(m, rb.minimum(again) <= 0).mean(), 1 - above)


@pytest.mark.spec("BUGS-MEANING")
def test_the_best_of_five_arms_and_its_rank(tmp_path):
    """The largest of i uniforms beats that of j others with the chance i / (i + j)."""
    text = """model {
        for (i in 1:5) { p[i] ~ dbeta(i, 1) }
        place <- rank(p); first <- equals(place[2], 5); top <- equals(p[2], max(p))
    }"""
    post = model_of(tmp_path, text, {}, "bug").posterior()
    assert near(post["top"].mean(), 2 / 15)
    assert near(post["place[2]"].mean(), 1 + sum(2 / (2 + j) for j in (1, 3, 4, 5)))
    assert near(post["first"].mean(), 2 / 15)


def test_two_rates_under_one_prior():
    """Given their common rate or not, the first one's share is Beta(2, 3)."""
    m = rb.Model()
    rates = m.unknown("r", rb.Gamma([2, 3], rate=m.unknown("b", rb.LogNormal(0, sd_log=1))))
    assert near(law_of(m, rates[0] > rates[1]).mean(), 5 / 16)


def test_a_count_of_switches_in_a_long_chain():
    """Each step switches with the chance 1/4 if unseen, and one switch is known."""
    m = rb.Model()
    states = [m.unknown("s0", rb.Bernoulli(0.5))]
    for k in range(1, 25):
        states.append(m.unknown(f"s{k}", rb.Bernoulli(rb.choose(states[-1], [0.25, 0.75]))))
    m.require(states[23] != states[24])
    law = law_of(m, sum(a != b for a, b in itertools.pairwise(states)))
    assert (law.mean(), law.var()) == (1 + Fraction(23, 4), Fraction(23 * 3, 16))
    assert law.cdf(1) == Fraction(3, 4) ** 23


def test_a_population_by_augmentation():
    m = rb.Model()
    present = m.unknown("z", rb.Bernoulli(m.unknown("share", rb.Uniform(0, 1))), size=24)
    m.observe(rb.Bernoulli(present * m.unknown("p", rb.Uniform(0, 1))), [1] * 3 + [0] * 21)
    weights = {n: Fraction(1, n + 1) for n in range(3, 25)}  # n and the count seen are uniform
    law, whole = law_of(m, sum(present)), sum(weights.values())
    assert law.mean() == sum(n * weight for n, weight in weights.items()) / whole
    assert law.pmf(5) == weights[5] / whole


def test_revenue_in_two_arms():
    m = rb.Model()
    a, b, c = m.unknown("u", rb.Uniform(0, 1), size=3)
    rate = m.unknown("rate", rb.Gamma(30, rate=1), size=2)
    assert near(law_of(m, a * b > c).mean(), 1 / 4)
    assert near(law_of(m, a / rate[0] > b / rate[1]).mean(), 1 / 2)


def test_two_betas_whose_gap_has_no_closed_tail():
    m = rb.Model()
    t = m.unknown("t", rb.Uniform(1, 2))
    gap = m.unknown("x", rb.Beta(t, 1)) - m.unknown("y", rb.Beta(2, 1))
    assert near(law_of(m, gap > 0).mean(), 1 - 2 * math.log(4 / 3), places=5)


def test_two_chances_under_one_prior():
    """Given t they are Beta(t, 3) and Beta(t + 2, 1), and the second has the cdf p**(t + 2)."""
    m = rb.Model()
    t = m.unknown("t", rb.Uniform(1, 2))
    p = m.unknown("p", rb.Beta([t, t + 2], [3, 1]))
    chance = mpmath.quad(lambda t: mpmath.beta(2 * t + 2, 3) / mpmath.beta(t, 3), [1, 2])
    assert near(law_of(m, p[0] > p[1]).mean(), chance)


def test_comparisons_beside_a_count_keep_their_masses():
    m = rb.Model()
    h = m.unknown("h", rb.DiscreteUniform(1, 3))
    x, y = m.unknown("x", rb.Exponential(rate=h)), m.unknown("y", rb.Normal(h, sd=1))
    neither = mpmath.ncdf(-1) + mpmath.exp(-0.5) * (mpmath.ncdf(0.5) - 0.5)
    assert near(law_of(m, (y > 0.5) + (x <= y) + h).pmf(1), neither / 3)


def test_a_sum_whose_range_moves():
    """Given h, the sum of the two is below 1 with the chance 1 / (2 h²)."""
    m = rb.Model()
    x = m.unknown("x", rb.Uniform(0, m.unknown("h", rb.Uniform(1, 2))), size=2)
    assert near(law_of(m, sum(x)).cdf(1), 1 / 4, places=5)
