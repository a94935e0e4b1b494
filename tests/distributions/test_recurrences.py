"""Long tables of betas and gammas whose shapes differ by whole numbers, against plain sums."""

import pickle
from fractions import Fraction as F

import mpmath
import pytest

import refbayes as rb
from refbayes.distributions.derived.compound import compound

pytestmark = pytest.mark.spec("DIST-COMPOUND")

# With holes, and on both sides of the length from which tails are summed as recurrences.
LONG = {(i, j): 1 + (i * j) % 7 for i in range(60) for j in range(12) if (i + 2 * j) % 11}
SHORT = {row: weight for row, weight in LONG.items() if row[0] < 40}


def law(family, a, b, i, j):
    return rb.Beta(a + i, b + j) if family == "beta" else rb.Gamma(a + i, rate=b + j)


def table(family, weights, a=F(3, 2), b=F(2)):
    return compound(rb.Finite(weights), lambda row: law(family, a, b, *row))


def plain(family, weights, method, x):
    def term(a, b):
        if method == "pdf" and family == "beta":
            return x ** (a - 1) * (1 - x) ** (b - 1) / mpmath.beta(a, b)
        if method == "pdf":
            return b**a * x ** (a - 1) * mpmath.exp(-b * x) / mpmath.gamma(a)
        if family == "beta":
            a, b, y = (a, b, x) if method == "cdf" else (b, a, 1 - x)
            return mpmath.betainc(a, b, 0, y, regularized=True)
        ends = (0, b * x) if method == "cdf" else (b * x, mpmath.inf)
        return mpmath.gammainc(a, *ends, regularized=True)

    terms = (w * term(mpmath.mpf(1.5) + i, mpmath.mpf(2 + j)) for (i, j), w in weights.items())
    return mpmath.fsum(terms) / sum(weights.values())


@pytest.mark.parametrize("weights", [LONG, SHORT], ids=["long", "short"])
@pytest.mark.parametrize(
    ("family", "method", "x"),
    [
        *[("beta", method, "0.7") for method in ("pdf", "cdf", "sf")],
        *[("gamma", method, "3") for method in ("pdf", "cdf", "sf")],
        ("beta", "cdf", "1e-30"),
        ("gamma", "sf", "900"),
    ],
)
def test_a_recurrence_is_the_sum_of_its_laws(family, weights, method, x):
    with mpmath.workdps(35):
        ours = mpmath.mpf(rb.digits(getattr(table(family, weights), method)(x), 30))
        assert abs(ours / plain(family, weights, method, mpmath.mpf(x)) - 1) < 1e-28


def test_a_recurrence_has_a_formula_and_a_fraction_and_pickles():
    dist = table("beta", LONG, a=1)
    chance = pickle.loads(pickle.dumps(dist.cdf("1/2")))
    terms = (w * rb.fraction(rb.Beta(1 + i, 2 + j).cdf("1/2")) for (i, j), w in LONG.items())
    assert rb.fraction(chance) == (exact := sum(terms) / sum(LONG.values()))
    assert abs(eval(rb.formula(chance), {"mpmath": mpmath}) - float(exact)) < 1e-12


@pytest.mark.spec("DIST-MODES")
@pytest.mark.parametrize("family", ["beta", "gamma"])
@pytest.mark.parametrize("first", [1, F(5, 2)])
@pytest.mark.parametrize("peaks", [(0, 30), (12, 35), (20, 23), (3, 20, 39)])
def test_a_recurrence_turns_where_the_search_finds_that_it_does(family, first, peaks):
    """Two peaks of the weights that lie close make one of the density."""
    weights = {k: sum(F(1, 1 + (k - peak) ** 2) for peak in peaks) for k in range(40)}

    def given(k):
        return law(family, first, 1, k, 39 - k if family == "beta" else 0)

    laws = compound(rb.Finite(weights), given), rb.Mixture(map(given, weights), weights.values())
    ours, searched = (
        [(s.sign, rb.digits(s.start, 12)) for s in dist.monotone_intervals] for dist in laws
    )
    assert ours == searched


@pytest.mark.spec("DIST-MODES")
def test_a_long_table_of_gammas_with_many_rates_has_the_peak_of_its_density():
    """The bounds that serve for gammas of one shape must not be used where shapes differ."""
    rows = [(300 + 3 * k, 100 + k + k % 3) for k in range(600)]
    [mode] = compound(rb.Finite(rows), lambda row: rb.Gamma(row[0], rate=row[1])).modes()

    def rise(x):
        terms = ((a, b, a * mpmath.log(b * x) - b * x - mpmath.loggamma(a)) for a, b in rows)
        return mpmath.fsum(((a - 1) / x - b) * mpmath.exp(height) for a, b, height in terms)

    assert rise(float(mode) - 1e-6) > 0 > rise(float(mode) + 1e-6)


@pytest.mark.spec("DIST-HPD")
def test_a_mixture_of_one_recurrence_has_a_region():
    """These Bernstein weights give a density in proportion to n (n - 1) x (1 - x) + 1 - x**n."""
    n = 60
    laws = [rb.Beta(k + 1, n + 1 - k) for k in range(n)]
    [ends] = rb.Mixture(laws, [k * (n - k) + 1 for k in range(n)]).hpd(0.9)

    def height(x):
        return n * (n - 1) * x * (1 - x) + 1 - x**n

    start, stop = map(mpmath.mpf, ends)
    assert height(start) == pytest.approx(height(stop), rel=1e-12)
    assert mpmath.quad(height, [start, stop]) / mpmath.quad(height, [0, 1]) == pytest.approx(0.9)
