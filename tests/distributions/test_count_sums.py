"""Sums and differences of endless counts, against Skellam's law and plain enumeration."""

import itertools
from fractions import Fraction as F

import mpmath
import pytest

import refbayes as rb
from refbayes.distributions.derived import many_chances
from refbayes.exact import INFINITY, Column, approached, number, replaced, variable
from refbayes.exact.core.deciding import glance
from refbayes.exact.sums.convolution import convolved

pytestmark = pytest.mark.spec("VAR-FUNCTIONS")


def skellam(a, b, values):
    a, b = mpmath.mpf(a), mpmath.mpf(b)
    root = 2 * mpmath.sqrt(a * b)
    return {
        k: mpmath.exp(-a - b) * mpmath.sqrt(a / b) ** k * mpmath.besseli(abs(k), root)
        for k in values
    }


def entropy(masses):
    whole = mpmath.fsum(masses)
    return -mpmath.fsum(p / whole * mpmath.log(p / whole) for p in masses)


def test_a_difference_of_poissons_has_skellams_entropy_and_region():
    gap = rb.Poisson(40) - rb.Poisson(25.5)
    with mpmath.workdps(30):
        masses = skellam(40, 25.5, range(-90, 125))
        for law, least in ((gap, -90), (rb.Truncated(gap, lower=3), 3)):
            wanted = entropy([p for k, p in masses.items() if k >= least])
            assert rb.digits(law.entropy(), 20) == mpmath.nstr(wanted, 20, strip_zeros=False)
        falling = sorted(masses, key=masses.get, reverse=True)
        held = itertools.accumulate(map(masses.get, falling))
        region = falling[: 1 + sum(share < 0.9 for share in held)]
    with mpmath.workdps(30):
        square = mpmath.fsum(k * k * p for k, p in masses.items() if k > 0)
    assert rb.digits(rb.maximum(gap, 0).moment(2), 20) == mpmath.nstr(square, 20, strip_zeros=False)
    assert gap.hpd(0.9) == [(min(region), max(region))]
    assert gap.modes() == falling[:1]


def test_a_difference_may_be_subtracted():
    gap = rb.Poisson(2) - (rb.Poisson(5) - 3 * rb.Poisson(1))
    masses = skellam(2, 5, range(-40, 40))

    def cdf(z):
        thirds = (mpmath.exp(-1) / mpmath.factorial(j) for j in range(20))
        return sum(q * p for j, q in enumerate(thirds) for k, p in masses.items() if k + 3 * j <= z)

    assert gap.ppf(0.37) == next(z for z in range(-9, 9) if cdf(z) >= 0.37)


def test_a_quantile_may_lie_beyond_the_likely_masses():
    with mpmath.workdps(30):
        masses = skellam(4, 5, range(-200, -150))
        tails = zip(masses, itertools.accumulate(masses.values()), strict=True)
        wanted = next(k for k, tail in tails if tail >= mpmath.mpf("1e-200"))
    assert (rb.Poisson(4) - rb.Poisson(5)).ppf("1e-200") == wanted


def test_a_short_convolution_bounds_what_it_leaves_out(monkeypatch):
    monkeypatch.setattr(many_chances, "_TAIL_BITS", 8)
    law, masses = (rb.Poisson(4) - rb.Poisson(5)).law, skellam(4, 5, range(-50, 50))
    for (value, doubt), true in (
        (law._chance_near(-INFINITY, number(3), 1), sum(masses[k] for k in range(-50, 4))),
        (
            law._moment_near(number(2), rb.fraction(law.raw_moment(4)), number(1), INFINITY, 1),
            sum(k * k * masses[k] for k in range(1, 50)),
        ),
        (law._entropy_near(-INFINITY, INFINITY, number(1), 1), entropy(masses.values())),
    ):
        assert float(doubt) / 100 < abs(float(value) - true) <= float(doubt)


def test_an_approached_number_carries_its_doubt():
    third = approached(lambda: number("1/3"), lambda bits: (number("0.333333333"), number("1e-9")))
    assert glance(3 * third).contains(1)


def test_columns_with_a_free_variable_convolve_as_formulas():
    p = variable()
    masses = convolved(Column.of([1 - p, p]), Column.of([1 - p, p]))
    assert masses.has_free_variable
    assert [replaced(x, [(p, number("1/3"))]) for x in masses] == [F(4, 9), F(4, 9), F(1, 9)]
