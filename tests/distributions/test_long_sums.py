"""Sums and products of several densities, against laws that are known to equal them."""

import math
import operator
import pickle
from fractions import Fraction as F

import mpmath
import pytest

import refbayes as rb
from refbayes.exact import FourierSum

pytestmark = pytest.mark.spec("VAR-FUNCTIONS")


def shown(x, count=20):
    return [shown(y, count) for y in x] if isinstance(x, list | tuple) else rb.digits(x, count)


def gamma(shape, rate=1):
    return rb.Gamma(shape, rate=rate)


def chain(*cuts):
    """Beta(a, b) Beta(a + b, c) is Beta(a, b + c)."""
    return [rb.Beta(a, b - a) for a, b in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007


def product(first, *others):
    return first * product(*others) if others else first


def waits(count):
    """The gaps between ordered exponentials have the rates n, ..., 1."""
    return sum(gamma(1, k + 1) for k in range(count))


EQUALS = {
    "betas": lambda: (product(*chain(6.5, 12, 19.5, 30)), rb.Beta(6.5, 23.5)),
    "rough betas": lambda: (product(*chain(2, 3, 5, 6)), rb.Beta(2, 4)),
    "and a gamma": lambda: (product(*chain(4.5, 6, 8.5), gamma(8.5, 2)), gamma(4.5, 2)),
    "a ratio": lambda: (1 / gamma(8.5) / product(*chain(4.5, 6, 8.5)), 1 / gamma(4.5)),
    "logs": lambda: (sum(map(rb.log, [*chain(4.5, 6, 8.5), gamma(8.5)])), rb.log(gamma(4.5))),
    "waits": lambda: (waits(4), rb.maximum([gamma(1) for _ in range(4)])),
}
QUESTIONS = {
    "values": lambda d: [d.pdf("1/4"), d.cdf("1/4"), d.sf("3/4"), *d.interval(0.9)],
    "peaks": lambda d: [d.modes(), d.hpd(0.8)],
    "parts": lambda d: [rb.Truncated(d, "1/4", "3/4").mean()],
}


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("name", EQUALS)
def test_every_method_of_three_or_more(name, question):
    ours, right = map(QUESTIONS[question], EQUALS[name]())
    assert shown(pickle.loads(pickle.dumps(ours))) == shown(right)


@pytest.mark.parametrize("name", ["rough betas", "and a gamma", "waits"])
def test_the_entropy_of_three_or_more(name):
    ours, right = EQUALS[name]()
    assert shown(pickle.loads(pickle.dumps(ours.entropy()))) == shown(right.entropy())


def test_a_series_for_betas_matches_their_polynomials():
    def lead(nudge):
        return rb.Beta(11, 5) - rb.Beta(7, 9) + 2 * rb.Beta(6 + nudge, 6)

    exact, nudged = lead(0), lead(rb.number("1e-40"))
    assert isinstance(exact.cdf(1), F)
    assert shown([nudged.cdf(1), nudged.pdf(1)]) == shown([exact.cdf(1), exact.pdf(1)])


def test_stages_on_both_sides_of_zero():
    """The first has a closed density. The second is 2/5 at zero, by E exp(-2 S) = 1/3 × 3/5."""
    assert shown((gamma(1) - gamma(1, 2)).entropy()) == shown(1 + rb.log("3/2"))
    assert (rb.Beta(2, 1) / rb.Beta(3, 1)).modes() == [1]
    law = gamma(1) + gamma(1, 3) - gamma(1, 2)
    assert (law.pdf(0), law.cdf(0)) == (F(2, 5), F(1, 5))
    assert rb.Truncated(law, upper=0).mean() == -F(1, 2)
    assert shown(rb.Truncated(law, lower=-1).mean()) == shown(
        (25 + 9 / rb.exp(2)) / (30 - 6 / rb.exp(2))
    )
    assert shown(law.modes()) == shown([rb.log("9/5") / 2])


def test_a_product_of_uniforms_falls_throughout():
    law = product(*(rb.Uniform(0, 1) for _ in range(4)))
    assert (law.modes(), shown(law.pdf("1/2"))) == ([0], shown(rb.log(2) ** 3 / 6))
    with pytest.raises((rb.Undefined, rb.Undecided)):  # it is flat up to 1
        (rb.Uniform(0, 1) / rb.Beta(2, 2) / rb.Beta(3, 3)).modes()


def test_the_entropy_of_polynomials_that_vanish_at_their_ends():
    """The density is 2 z**3 / 3 up to 1, and -2 z**3 / 3 + 4 z - 8/3 from there."""
    with mpmath.workdps(30):
        pieces = (lambda z: 2 * z**3 / 3, [0, 1]), (lambda z: (12 * z - 2 * z**3 - 8) / 3, [1, 2])
        right = sum(
            mpmath.quad(lambda z, f=f: -f(z) * mpmath.log(f(z)), ends) for f, ends in pieces
        )
        assert shown((rb.Beta(2, 1) + rb.Beta(2, 1)).entropy()) == mpmath.nstr(right.real, 20)


def test_a_density_with_factors_that_have_poles():
    law = product(*chain(2, 2.5, 2.75), gamma(2.75))
    assert shown(law.pdf(1)) == shown(rb.exp(-1))


def test_a_rough_sum_says_how_many_digits_it_has():
    law = product(*chain(2.5, 3, 4.25, 5.75))
    assert shown(law.cdf("1/2"), 5) == shown(rb.Beta(2.5, 3.25).cdf("1/2"), 5)
    assert abs(float(str(law.cdf("1/20"))) / float(rb.Beta(2.5, 3.25).cdf("1/20")) - 1) < 0.01
    with pytest.raises(rb.TooLarge, match="digits"):
        rb.digits(law.cdf("1/2"), 20)


def test_the_region_of_a_product_with_few_digits():
    law = product(*chain(3.5, 5, 7.5, 10))
    assert shown(law.hpd(0.9), 8) == shown(rb.Beta(3.5, 6.5).hpd(0.9), 8)


@pytest.mark.parametrize("operation", [operator.sub, operator.truediv])
@pytest.mark.parametrize("shapes", [(9000.5, 1200, 1100, 1000.5), (16, 10**6, 21.5, 10**6)])
def test_the_series_for_two_betas_matches_the_integral(operation, shapes, monkeypatch):
    def quantile():
        return shown(operation(rb.Beta(*shapes[:2]), rb.Beta(*shapes[2:])).isf(0.1))

    quick = quantile()
    monkeypatch.setattr(FourierSum, "is_short", False)
    assert quantile() == quick


def test_the_mean_of_a_function_of_three():
    """The chain is a Beta(4, 6), the mean of whose logarithm is minus 1/4 + ... + 1/9."""
    mean = product(*chain(4, 6, 8, 10)).expect(rb.log)
    assert shown(mean, 5) == shown(-sum(F(1, k) for k in range(4, 10)), 5)


def test_the_likeliest_values_of_a_difference_of_counts():
    law = rb.Poisson(5) - rb.Poisson(8)
    masses = {
        k: mpmath.besseli(k, 160**0.5) * (5 / 8) ** (k / 2) / math.e**13 for k in range(-30, 20)
    }
    ranked = sorted(masses, key=masses.get, reverse=True)
    count = next(n for n in range(50) if sum(map(masses.get, ranked[:n])) >= 0.8)
    assert (law.modes(), law.hpd(0.8)) == (ranked[:1], [(min(ranked[:count]), max(ranked[:count]))])
    assert (rb.Poisson("1/2") + rb.Geometric("1/2")).modes() == [0, 1]


def test_the_mean_of_the_larger_of_two_sums():
    """Five waits are the largest of five exponentials, and so this is the largest of nine."""
    harmonic = sum(F(1, k) for k in range(1, 10))
    assert shown(rb.maximum(waits(5), waits(4)).mean()) == shown(harmonic)


def test_a_uniform_plus_an_exponential():
    """The density is 1 - exp(-z) up to 1, and (e - 1) exp(-z) from there."""
    law, e = rb.Uniform(0, 1) + gamma(1), mpmath.e
    with mpmath.workdps(30):
        head = mpmath.quad(lambda z: mpmath.expm1(-z) * mpmath.log(-mpmath.expm1(-z)), [0, 1])
        right = head + (e - 1) / e * (2 - mpmath.log(e - 1))
        assert shown(law.entropy()) == mpmath.nstr(right, 20, strip_zeros=False)
    assert law.modes() == [1]
    # One more uniform moves the peak to where those two formulas agree, a unit apart.
    assert shown((law + rb.Uniform(0, 1)).modes()) == shown([rb.log(2 * rb.exp(1) - 1)])


def test_the_entropy_of_a_sum_with_a_normal_term():
    def term(z):
        height = (mpmath.ncdf(z) - mpmath.ncdf(z - 2)) / 2
        return -height * mpmath.log(height)

    with mpmath.workdps(30):
        kept = mpmath.quad(lambda z: mpmath.ncdf(z) - mpmath.ncdf(z - 2), [0, 3]) / 2
        right = mpmath.quad(term, [0, 3]) / kept + mpmath.log(kept)
        ours = rb.Truncated(rb.Uniform(0, 2) + rb.Normal(0, sd=1), 0, 3).entropy()
        assert shown(ours) == mpmath.nstr(right, 20, strip_zeros=False)


def test_the_order_of_uniforms_and_an_exponential_does_not_matter():
    """Up to 1, the density is z - 1 + exp(-z)."""
    law = rb.Uniform(0, 1) + rb.Uniform(0, 1) + gamma(1)
    assert shown(law.modes()) == shown([rb.log(2 * rb.exp(1) - 1)])
    mass, square = 1 / rb.number(2) - rb.exp(-1), F(23, 12) - 5 * rb.exp(-1)
    assert shown(rb.Truncated(law, upper=1).moment(2)) == shown(square / mass)


def test_the_entropy_of_stages_that_nearly_cancel():
    """To first order, spreading the rates evenly about 1 leaves a gamma."""
    step = rb.number("1e-7")
    law = gamma(1, 1 - step) + gamma(1) + gamma(1, 1 + step)
    assert shown(law.entropy(), 12) == shown(gamma(3).entropy(), 12)


def test_a_sum_with_no_series_has_the_peak_of_its_convolution():
    [mode] = (rb.Weibull(2, scale=1) + rb.Exponential(rate=2)).modes()

    def rise(z):
        """The slope is the exponential's rate times the Weibull's density less the sum's."""
        own = 2 * z * mpmath.exp(-z * z)
        return own - mpmath.quad(lambda x: 4 * x * mpmath.exp(-x * x - 2 * (z - x)), [0, z])

    assert shown(mode, 12) == mpmath.nstr(mpmath.findroot(rise, 1), 12, strip_zeros=False)
