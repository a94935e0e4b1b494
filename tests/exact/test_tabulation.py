import mpmath
import pytest

from refbayes.exact import exp, integral, number, tabulator


@pytest.mark.parametrize("bits", [4, 16, 40])
def test_an_integral_is_within_its_bits_at_every_point(bits):
    erf = tabulator(lambda x: integral(lambda t: x * exp(-((x * t) ** 2)), 0, 1), bits)
    with mpmath.workdps(30):
        for x in (-30.0, -1.5, 0.0, 1e-9, 0.3, 2.0):
            assert abs(erf(x) - mpmath.erf(x) * mpmath.sqrt(mpmath.pi) / 2) < 2.0**-bits


@pytest.mark.parametrize("power", [20, 100, 400])
def test_cancellation_costs_no_bits(power):
    large = number(2) ** power
    slope = tabulator(lambda x: (exp(x + 1 / large) - exp(x)) * large, 30)
    with mpmath.workprec(1000):
        assert abs(slope(1.0) - mpmath.e * mpmath.expm1(2.0**-power) * 2**power) < 2.0**-30
