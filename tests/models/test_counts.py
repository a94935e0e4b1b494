"""A count with no largest value, against sums that mpmath adds one by one."""

import math
import pickle
from fractions import Fraction

import mpmath
import pytest

import refbayes as rb

pytestmark = pytest.mark.spec("MODEL-POSTERIOR")

SEEN = [16, 18, 22, 25, 27]


def likelihood(n, seen=SEEN):
    ways = mpmath.fprod(mpmath.binomial(n, k) for k in seen)
    return ways * 6 * mpmath.beta(2 + sum(seen), 2 + len(seen) * n - sum(seen))


@pytest.mark.parametrize(
    ("prior", "term", "weight"),
    [
        (rb.Poisson(30), lambda n: 0, lambda n: mpmath.exp(-30) * 30**n / mpmath.factorial(n)),
        (rb.Geometric("1/4"), lambda n: 0, lambda n: mpmath.mpf(0.75) ** n / 4),
        # Masses that fall and then rise, and some that are no ratio of gamma functions.
        (
            rb.Geometric("1/2"),
            lambda n: -9 * rb.log(2 * n - 53) + 60 * rb.log(n),
            lambda n: mpmath.mpf(n) ** 60 / (2 * n - 53) ** 9 / 2 ** (n + 1),
        ),
        (
            rb.Geometric("1/2"),
            lambda n: rb.log(n) / 2,
            lambda n: mpmath.sqrt(n) / 2 ** (n + 1),
        ),
    ],
)
def test_an_unknown_number_of_trials(prior, term, weight):
    m = rb.Model()
    n, p = m.unknown("n", prior), m.unknown("p", rb.Beta(2, 2))
    m.observe(rb.Binomial(n, p), SEEN)
    m.require(n >= 27)
    m.add_log_density(term(n))
    post, weights = m.posterior(), {n: weight(n) * likelihood(n) for n in range(27, 400)}
    mass = sum(weights.values())

    def mean(f):
        return float(sum(w * f(n) for n, w in weights.items()) / mass)

    got = post.evidence(), post["n"].mean(), post["n"].cdf(33), post["n"].sf(90), post["p"].mean()
    wanted = (
        mass,
        *map(mean, [abs, lambda n: n <= 33, lambda n: n > 90, lambda n: 110 / (5 * n + 4)]),
    )
    assert list(map(float, got)) == pytest.approx(list(map(float, wanted)), rel=1e-10, abs=0)
    assert post["n"].modes() == [max(weights, key=weights.get)]


def test_a_tail_like_a_power_has_only_the_moments_below_it():
    """The masses are 4 / (n (n + 1) (n + 2)), whose sums telescope."""
    m = rb.Model()
    n = m.unknown("n", rb.BetaNegativeBinomial(1, 1, 1))
    m.observe(rb.DiscreteUniform(1, n), 1)
    law = pickle.loads(pickle.dumps(m.posterior()["n"]))
    assert [float(law.sf(10)), float(law.mean())] == pytest.approx([2 / (11 * 12), 2], rel=1e-14)
    with pytest.raises(rb.Undefined, match="no variance"):
        law.var()
    m.add_log_density(2 * rb.log(n + 3))
    with pytest.raises(rb.Undefined, match="improper in n"):
        m.posterior()


@pytest.mark.parametrize("seen", [0, 2])
@pytest.mark.parametrize("chance", [lambda k: rb.choose(k, ["1/2", 1]), lambda k: (k + 1) / 2])
@pytest.mark.parametrize("prior", [rb.Poisson(2), rb.Truncated(rb.Poisson(2), upper=40)])
def test_a_chance_of_one_leaves_one_value_of_the_count(seen, chance, prior):
    m = rb.Model()
    n, k = m.unknown("n", prior), m.unknown("k", rb.Bernoulli("1/2"))
    m.observe(rb.Binomial(n, chance(k)), seen)
    half, whole = mpmath.exp(-1), mpmath.exp(-2) * 2**seen  # each over seen!
    post, share = m.posterior(), float(half / (half + whole))
    assert [float(post["k"].pmf(0)), float(post["n"].mean())] == pytest.approx(
        [share, seen + share]
    )


def test_conditions_on_an_endless_count():
    m = rb.Model()
    n = m.unknown("n", rb.Geometric("1/2"))
    m.require(n != 1)
    assert float(m.posterior()["n"].mean()) == pytest.approx((1 - 1 / 4) / (3 / 4), rel=1e-12)
    m.observe(rb.Uniform(n - 3, n + 1), 0.5)  # so n is 0, 2 or 3
    assert m.posterior()["n"].pmf(0) == Fraction(8, 11)


def test_a_count_that_is_pinned_at_zero_may_have_a_negative_multiple():
    m = rb.Model()
    k, p = m.unknown("k", rb.Bernoulli("1/2")), m.unknown("p", rb.Beta(1, 1))
    n = m.unknown("n", rb.Geometric((k + 1) / 2))
    m.observe(rb.Poisson(n * k * (1 - k * p)), 0)  # k or n is zero
    assert float(m.posterior().evidence()) == pytest.approx(1)


def test_the_size_of_a_population_from_recaptures():
    """Given the number k of unseen animals that exist, both chances are beta."""
    unseen, seen, catches, m = 140, 40, 70, rb.Model()
    exists, caught = (m.unknown(name, rb.Uniform(0, 1)) for name in ("exists", "caught"))
    missed = exists * (1 - caught) ** 3
    m.add_log_density(unseen * rb.log(missed + 1 - exists) + seen * rb.log(exists))
    m.add_log_density(catches * rb.log(caught) + (3 * seen - catches) * rb.log(1 - caught))
    m.define("size", seen + m.unknown("k", rb.Binomial(unseen, missed / (missed + 1 - exists))))
    f = math.factorial
    weights = [
        Fraction(f(seen + k) * f(3 * (seen + k) - catches), f(k) * f(3 * (seen + k) + 1))
        for k in range(unseen + 1)
    ]
    mean = seen + sum(k * w for k, w in enumerate(weights)) / sum(weights)
    assert float(rb.digits(m.posterior()["size"].mean(), 10)) == pytest.approx(mean, 1e-9)


@pytest.mark.parametrize(
    ("law", "weight"),
    [
        (lambda: rb.Poisson(3), lambda k: Fraction(3**k, math.factorial(k))),
        (lambda: rb.Binomial(7, "1/2"), lambda k: Fraction(math.comb(7, k))),
        (lambda: rb.Geometric("1/3"), lambda k: Fraction(2, 3) ** k),
    ],
)
def test_a_count_with_an_unknown_bound(law, weight):
    m = rb.Model()
    m.observe(rb.Truncated(law(), lower=1, upper=m.unknown("n", rb.DiscreteUniform(1, 9))), [2, 3])
    masses = {n: sum(map(weight, range(1, n + 1))) ** -2 for n in range(3, 10)}
    mean = sum(n * mass for n, mass in masses.items()) / sum(masses.values())
    assert rb.digits(m.posterior()["n"].mean(), 20) == rb.digits(mean, 20)


def test_a_bound_on_a_count_must_be_whole():
    m = rb.Model()
    m.observe(rb.Truncated(rb.Poisson(3), upper=m.unknown("n", rb.Uniform(3, 9))), 2)
    with pytest.raises(rb.InvalidInput, match="a bound"):
        m.posterior()


@pytest.mark.parametrize("most", [2_000, 2_100, 50_000])
def test_a_count_with_a_long_range(most):
    """Serial numbers 60, 30 and 90 give the fleet's size n the weight 1 / n³."""
    m = rb.Model()
    size = m.unknown("size", rb.DiscreteUniform(1, most))
    m.observe(rb.DiscreteUniform(1, size), [60, 30, 90])
    m.define("large", size > 150)
    post = m.posterior()

    def power_sum(order, start=90):
        return mpmath.zeta(order, start) - mpmath.zeta(order, most + 1)

    assert float(post["size"].mean()) == pytest.approx(power_sum(2) / power_sum(3), rel=1e-11)
    assert float(post.evidence()) == pytest.approx(power_sum(3) / most, rel=1e-11)
    if most < 10_000:
        right = power_sum(3, 151) / power_sum(3)
        assert float(post["large"].pmf(1)) == pytest.approx(right, rel=1e-11)
