"""Integrals in several dimensions, against closed forms."""

import logging
import pickle
from math import inf

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import refbayes as rb
from refbayes import digits, exp, expit, integral, log
from refbayes.distributions.derived.joint_density import JointDensity
from refbayes.exact import ONE, cheap_digits, erfc, log_gamma, number, row_sum, total, where

pytestmark = pytest.mark.spec("NUM-MULTIPLE")

PLANE, QUADRANT = ([-inf, -inf], [inf, inf]), ([0, 0], [inf, inf])
SPACE = [-np.inf] * 3, [np.inf] * 3
DOSES = [("-0.86", 0), ("-0.30", 1), ("-0.05", 3), ("0.73", 5)]


def agrees(x, truth, count=6):
    return abs(float(digits(x, count)) / float(truth) - 1) < 0.51 * 10 ** (1 - count)


@pytest.fixture(scope="module")
def gammas():
    """Independent Gamma(2) and Gamma(3)."""
    return JointDensity(lambda a, b: log(a) - a + 2 * log(b) - b, *QUADRANT, ["a", "b"])


@pytest.mark.parametrize(
    ("function", "limits", "truth"),
    [
        (lambda a, b: (1 + a**2 + b**2) ** -2, PLANE, mp.pi),
        (lambda a, b: 1 / ((1 + a**2) * (1 + b**2)), QUADRANT, mp.pi**2 / 4),
        (lambda a, b: exp(-a - b) / rb.sqrt(a), QUADRANT, mp.sqrt(mp.pi)),
        (lambda a, b: where(b - a, exp(-a - 2 * b)), QUADRANT, 1 / 6),
        (lambda a, b: log(a) * rb.cos(b), ([0, 1], [1, 0]), mp.sin(1)),
        (
            lambda a, b: (a * rb.sin(b)) ** 2 + abs(a * b) ** 2,
            ([0, 0], [1, 1]),
            (5 - 1.5 * mp.sin(2)) / 18,
        ),
        (lambda a, b: exp(-abs(a - 1) - b**2), PLANE, 2 * mp.sqrt(mp.pi)),
        (lambda a, b: exp(-(a**2) - 100 * (b - a**2) ** 2), PLANE, mp.pi / 10),
        (lambda a, b: exp(-((b - 1) ** 2) - (a - b**2) ** 2), PLANE, mp.pi),
        (lambda a, b: exp(-((a - b) ** 2) * 10**4 - (a + b) ** 2), PLANE, mp.pi / 200),
        (lambda a, b: exp(-(a**2) - b**2) * erfc(a + b), PLANE, mp.pi),
        (lambda a, b: 1 / ((1 + a**2) * (1 + (a - b) ** 2)), PLANE, mp.pi**2),
        (lambda a, b: where(1 - a**2 - b**2, exp(a)), PLANE, 2 * mp.pi * mp.besseli(1, 1)),
        (lambda a, b: rb.maximum(0, 1 - a * a - b * b), ([-1, -1], [1, 1]), mp.pi / 2),
        (lambda a, b: exp(-a - b) * (1 - exp(-a)) / a, QUADRANT, mp.log(2)),
        (lambda a, b: rb.minimum(a**2, b**3), ([0, 0], [1, 1]), 17 / 132),
    ],
)
def test_closed_forms(function, limits, truth):
    assert agrees(integral(function, *limits), truth)


def test_a_slanted_ridge_with_polynomial_tails():
    """Student's t, whose integral goes with one over the root of its matrix's determinant."""
    rho = number("0.9999")
    plane = integral(lambda x, y: (1 + x**2 - 2 * rho * x * y + y**2) ** -3, *PLANE)
    assert agrees(plane, mp.pi / 2 / mp.sqrt(1 - 0.9999**2))
    space = integral(
        lambda x, y, z: (1 + 2 * x**2 + y**2 + z**2 + 2 * x * y - x * z) ** -3,
        [-inf] * 3,
        [inf] * 3,
    )
    assert agrees(
        space, mp.pi**2 / 4 / np.linalg.det([[2, 1, -0.5], [1, 1, 0], [-0.5, 0, 1]]) ** 0.5, 3
    )


def test_a_narrow_peak_far_from_the_main_one_is_found():
    def peaks(a, b):
        return exp(-(a**2) - b**2) + 10**6 * exp(-(10**6) * ((a - 40) ** 2 + (b + 25) ** 2))

    assert agrees(integral(peaks, *PLANE), 2 * mp.pi)


def test_digits_cost_what_they_cost():
    area = integral(lambda a, b: exp(-(a**2) - b**2 - a * b), *PLANE)
    with mp.workdps(30):
        assert digits(area, 20) == mp.nstr(2 * mp.pi / mp.sqrt(3), 20)
    assert (cheap_digits(area), cheap_digits(rb.sqrt(2)), str(area)) == (10, 20, "3.627598728")
    assert str(pickle.loads(pickle.dumps(area))) == "3.627598728"
    with pytest.raises(rb.TooLarge, match="only about"):
        digits(area, 1000)


def test_a_density_far_below_the_range_of_doubles():
    assert agrees(integral(lambda a, b: exp(-(a**2) - b**2 - 10**7), *PLANE) * exp(10**7), mp.pi)


def test_three_dimensions():
    volume = integral(lambda a, b, c: exp(-(a**2) - b**2 - c**2 - a * b), [-inf] * 3, [inf] * 3)
    assert agrees(volume, 2 * mp.pi**1.5 / mp.sqrt(3))


def test_a_nested_integral_over_an_infinite_range():
    assert agrees(integral(lambda p: integral(lambda w: exp(-w - w * p), 0, inf), 0, 1), mp.log(2))


def test_nested_integrals_whose_limits_vary():
    assert agrees(
        integral(lambda x: integral(lambda y: exp(-y), x * x, inf), -inf, inf) ** 2, mp.pi
    )
    assert agrees(integral(lambda x: integral(exp, x, -inf), -inf, 0), -1)
    # The inner limits cross at a half.
    crossed = integral(lambda x: integral(lambda y: exp(x + y), x, 1 - x), 0, 2)
    assert agrees(crossed, 2 * mp.e - (mp.e**4 - 1) / 2)


def test_the_cdf_of_a_product():
    # The correlation is -1/2, and the signs differ with the chance acos(correlation) / pi.
    pair = JointDensity(lambda x, y: -(x * x + y * y + x * y) / 2, *PLANE, "xy")
    assert agrees(pair.map(lambda t: t["x"] * t["y"]).cdf(0), 2 / 3, 4)


def test_a_run_reports_its_progress_and_survives_interruptions(caplog):
    area, logger = integral(lambda a, b: (1 + a**2 + b**2) ** -2, *PLANE), "refbayes.progress"

    def interrupt(_):
        raise KeyboardInterrupt

    with caplog.at_level(logging.INFO, logger):
        logging.getLogger(logger).addFilter(interrupt)
        try:
            with pytest.raises(KeyboardInterrupt):
                digits(area, 8)
        finally:
            logging.getLogger(logger).removeFilter(interrupt)
        assert digits(area, 8) == "3.1415927"
    assert "integrating over a, b" in caplog.text


def test_the_mode_of_a_poisson_regression():
    # Without a, what is left is exp(2b) / S(b)**3, where S is the sum of exp(kb) over the rows.
    rates = row_sum(lambda a, b, k: exp(a + k * b), [[ONE * k] for k in range(-2, 5)], 2)
    [mode] = JointDensity(lambda a, b: 3 * a + 2 * b - rates(a, b), *PLANE, "ab")["b"].modes()
    slope = lambda b: mp.fsum((3 * k - 2) * mp.exp(k * b) for k in range(-2, 5))  # noqa: E731
    assert agrees(mode, mp.findroot(slope, 0), 4)


def test_refusals():
    with pytest.raises(rb.Undefined, match="end of a"):
        integral(lambda a, b: 1 / (1 + a**2 + b**2), *PLANE)
    with pytest.raises(rb.TooLarge, match="limit of 5"):
        integral(lambda *x: exp(total(x)), [0] * 6, [1] * 6)
    with pytest.raises(rb.InvalidInput, match="limits"):
        integral(lambda a, b: a * b, [0, 0], [1])
    with pytest.raises(rb.InvalidInput, match="in part of the range"):
        integral(lambda a, b: rb.Normal(a, sd=b).pdf(1) * exp(-(a**2) - b**2), *PLANE)
    with pytest.raises(rb.InvalidInput, match="sd of a Normal can be out of range"):
        rb.posterior(
            (rb.Normal(0, sd=1), rb.Normal(0, sd=1)),
            rb.Likelihood(lambda a, b: rb.Normal(a, sd=b)),
            [1, 2],
        )


def test_marginals(gammas):
    b = gammas["b"]
    assert (
        agrees(b.var(), 3) and agrees(b.pdf(2), 2 / mp.e**2) and agrees(b.cdf(2), 1 - 5 / mp.e**2)
    )
    assert agrees(gammas["a"].sf(40), 41 * mp.exp(-40))
    assert agrees(b.ppf(1 - 5 / exp(2)), 2)
    assert agrees(gammas["a"].isf(17 * exp(-16)), 16)
    assert round(gammas.cov("a", "b"), 6) == 0


def test_a_region_of_highest_density(gammas):
    [ends] = gammas["b"].hpd("0.9")
    left, right = (mp.mpf(digits(end, 5)) for end in ends)
    assert mp.gammainc(3, left, right, regularized=True) == pytest.approx(0.9, abs=1e-4)
    assert left**2 * mp.exp(-left) == pytest.approx(right**2 * mp.exp(-right), rel=1e-3)


def test_two_peaks():
    def height(a, library):
        return library.exp(-((a - 3) ** 2)) + library.exp(-((a + 1) ** 2)) / 2

    a = JointDensity(lambda a, b: log(height(a, rb)) - (b - a) ** 2, *PLANE, "ab")["a"]
    [mode] = a.modes()
    assert agrees(mode, mp.findroot(lambda x: mp.diff(lambda y: height(y, mp), x), 3), 5)
    region = [[mp.mpf(digits(end, 5)) for end in ends] for ends in a.hpd("0.9")]
    heights = [height(end, mp) for ends in region for end in ends]
    assert heights == pytest.approx([heights[0]] * 4, rel=1e-3)
    mass = sum(mp.quad(lambda x: height(x, mp), ends) for ends in region)
    assert mass == pytest.approx(0.9 * 1.5 * mp.sqrt(mp.pi), rel=1e-4)


def test_regions_under_a_bound_that_ties_two_parameters():
    # The smaller of two waits has the density 2 exp(-2 a), and the larger 2 exp(-b) (1 - exp(-b)).
    waits = JointDensity(lambda a, b: log(where(b - a, exp(-a - b))), *QUADRANT, "ab")
    [(start, stop)] = waits["a"].hpd("0.9")
    assert start == 0 and agrees(stop, mp.log(10) / 2, 5)
    assert agrees(*waits["b"].modes(), mp.log(2), 5)


def test_an_unbounded_marginal_has_no_proved_peak():
    with pytest.raises(rb.Undecided, match="peaks of a"):
        JointDensity(lambda a, b: -log(a) / 2 - a - b, *QUADRANT, "ab")["a"].hpd("0.9")


def test_functions_of_the_parameters(gammas):
    assert agrees(gammas.map(lambda t: t["a"] / (t["a"] + t["b"])).cdf("1/2"), 11 / 16)
    assert agrees(gammas.map(lambda t: t["a"] + t["b"]).sf(2), 7 / mp.e**2)
    with pytest.raises(rb.Undefined):
        gammas.expect(lambda a, b: a**-2)


def test_draws(gammas):
    draws = gammas.rvs(20_000, rng=1)
    assert np.mean(draws["b"] < 2) == pytest.approx(1 - 5 / np.e**2, abs=0.012)
    assert draws["a"].var() == pytest.approx(2, abs=0.12)


def test_draws_in_three_dimensions():
    """The distance of b from a is normal, and exp(c) has a gamma law."""
    law = JointDensity(lambda a, b, c: 3 * c - exp(c) - (a**2 + (b - a) ** 2) / 2, *SPACE, "abc")
    a, b, c = law.rvs(100_000, rng=1).values()
    assert all(stats.kstest(x, "norm").pvalue > 1e-3 for x in (a, b - a))
    assert stats.kstest(np.exp(c), stats.gamma(3).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(a[1:], a[:-1])[0, 1]) < 0.015


def test_two_ridges():
    mass = integral(lambda a, b, c: exp(-(a**2) - (b - a**2 / 4) ** 2 - (c - a) ** 2), *SPACE)
    assert rb.digits(mass, 2) == "5.6"  # the cube of the root of pi


def test_a_ratio_of_gamma_functions():
    # Under Beta(a, 1), the chance of k successes in k trials is a / (a + k).
    def log_density(a, b):
        return log_gamma(a + 40) - log_gamma(a + 41) + log_gamma(a + 1) - log_gamma(a) - a - b

    mass = JointDensity(log_density, *QUADRANT, ["a", "b"]).mass
    assert agrees(mass, 1 - 40 * mp.exp(40) * mp.e1(40))


@pytest.mark.spec("POSTERIOR-INTEGRAL")
def test_the_bioassay():
    model = rb.Likelihood(lambda t, row: rb.Binomial(5, expit(t[0] + t[1] * row[0])).pmf(row[1]))
    post = rb.posterior((rb.Flat(), rb.Flat()), model, [(number(x), y) for x, y in DOSES])
    assert agrees(post["theta[1]"].mean(), "1.31470683221")  # by mpmath's quadrature


def test_the_ratio_of_a_poisson_regressions_coefficients():
    x, y = np.array([-0.86, -0.3, -0.05, 0.73]), np.array([2, 1, 6, 15])
    m = rb.Model()
    a, b = (m.unknown(name, rb.Normal(0, sd=5)) for name in "ab")
    m.observe(rb.Poisson(exp(a + b * x)), y)
    m.define("root", -a / b)
    # The root is below -1 where b lies between zero and a.
    nodes, sizes = np.polynomial.legendre.leggauss(120)
    a, masses = 2 + 2 * nodes[:, None], []
    for half, middle in ((a / 2, a / 2), (4, 1)):
        b = middle + half * nodes
        lines = a[..., None] + b[..., None] * x
        logs = (y * lines - np.exp(lines)).sum(-1) - (a**2 + b**2) / 50
        masses.append(sizes @ (half * np.exp(logs)) @ sizes)
    assert agrees(m.posterior()["root"].cdf(-1), masses[0] / masses[1], 3)


def test_a_value_near_a_tie_is_given_more_bits():
    """Three standard Gumbel densities."""
    one = integral(lambda *x: exp(sum(y - exp(y) for y in x)), [-inf] * 3, [inf] * 3)
    assert digits(one * number("0.9999985003"), 6) == "0.999999"


def test_a_refusal_names_the_variable():
    with pytest.raises(rb.Undecided, match="along b"):
        integral(lambda a, b: exp(a + abs(rb.sin(30_000 * b))), [0, 0], [1, 3])


def test_many_logistic_rows():
    # With p = expit(a), these rows are a beta function of p, and likewise for b.
    rows = [[ONE * x, ONE * y] for x, y in [(1, 0)] * 30 + [(-1, 0)] * 20 + [(0, 1), (0, -1)] * 9]
    terms = row_sum(lambda a, b, x, y: -log(1 + exp(a * x + b * y)), rows, 2)
    assert agrees(JointDensity(terms, *PLANE, ["a", "b"]).mass, mp.beta(30, 20) * mp.beta(9, 9), 10)


@pytest.mark.spec("POSTERIOR-INTEGRAL")
def test_one_variable_with_many_rows():
    # Waits with the rate exp(t) give it a gamma law, whose logarithm has the mean ψ(n) - log(sum).
    waits = [number(k) / 100 for k in range(1, 201)]
    post = rb.posterior(rb.Flat(), rb.Likelihood(lambda t, y: exp(t - y * exp(t))), waits)
    with mp.workdps(30):
        assert digits(post.mean()) == mp.nstr(mp.psi(0, 200) - mp.log(201), 20)
    assert agrees(post.cdf(0), mp.gammainc(200, 0, 201, regularized=True), 12)


@pytest.mark.spec("POSTERIOR-INTEGRAL")
def test_one_variable_with_many_rows_has_any_number_of_digits():
    waits = [number(k) / 100 for k in range(1, 71)]
    post = rb.posterior(rb.Flat(), rb.Likelihood(lambda t, y: exp(t - y * exp(t))), waits)
    with mp.workdps(160):
        rate = mp.mpf(2485) / 100
        assert digits(post.mean(), 140) == mp.nstr(mp.psi(0, 70) - mp.log(rate), 140)
        assert digits(post.sf(1), 140) == mp.nstr(mp.gammainc(70, rate * mp.e) / mp.gamma(70), 140)


@pytest.mark.parametrize("x", [-7, "-3.1", 9])
def test_a_small_tail_keeps_its_digits(x):
    """The first is normal, and the second is tied to it."""
    law = JointDensity(lambda a, b: -(a**2 + (b - 3 * a) ** 2) / 2, *PLANE, "ab")
    for name, sd in (("a", 1), ("b", mp.sqrt(10))):
        tail = law[name].sf(3 * number(x)) if x == 9 else law[name].cdf(3 * number(x))
        assert agrees(tail, mp.ncdf(-3 * abs(mp.mpf(x)) / sd), 6)


def test_a_function_with_kinks_is_not_taken_to_have_no_atoms():
    """The product is zero with a chance of 7/8, so the mixture's mass there is not 1/2."""
    a, b = rb.Normal(0, sd=1), rb.Normal(0, sd=1)
    product = rb.maximum(a, 0) * rb.maximum(b - a, 0)
    with pytest.raises(rb.Undecided):
        rb.Mixture([product, rb.PointMass(0)], [0.5, 0.5]).pmf(0)
