"""The masses of bands, in each arithmetic, against mpmath."""

import mpmath as m
import numpy as np
import pytest

from refbayes.exact.calculus.lattice.arithmetics.bands import LOG_BAND, LOG_RISK
from refbayes.exact.calculus.lattice.arithmetics.growth import Growth
from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval, Symmetric
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip
from refbayes.exact.calculus.lattice.regions import working

COUNT = 400


@pytest.fixture
def rng():
    with working(), m.workdps(40):
        yield np.random.default_rng(1)


def mass(centre, log_half):
    centre, half = m.mpmathify(centre) * m.sign(centre.real), m.exp(log_half)
    if half.real > centre.real:  # beside the 2, erfc would lose a tiny imaginary part
        return 2 - m.erfc(half - centre) - m.erfc(centre + half)
    return m.erfc(centre - half) - m.erfc(centre + half)


def points(rng):
    return rng.normal(size=COUNT) * 10 ** rng.uniform(-2, 1, COUNT), rng.uniform(-14, 3, COUNT)


@pytest.mark.parametrize("width", [0, 0.3])
def test_intervals(rng, width):
    c, u = points(rng)
    found = LOG_BAND.interval(Interval(c - width, c + width), Interval(u - width, u + width))
    for lo, hi, *point in zip(found.lo, found.hi, c, u, strict=True):
        assert lo <= m.log(mass(*(point + width * rng.choice([-1, 1], 2)))) <= hi
        assert width or hi - lo < 1e-7


def test_strips(rng):
    c, u = points(rng)
    u = np.where(rng.random(COUNT) < 0.7, rng.uniform(-2, 2, COUNT), u)
    y, turn = 10 ** rng.uniform(-3, 0, (2, COUNT)) * rng.choice([-1, 1], (2, COUNT))
    z, w = (Strip(Interval(a), Symmetric(abs(b))) for a, b in ((c, y), (u, turn)))
    found = LOG_BAND.strip(z, w)
    assert (found.height < np.inf).mean() > 0.7
    for k in np.flatnonzero(found.height < np.inf):
        value = m.log(mass(complex(c[k], y[k]), complex(u[k], turn[k])))
        assert found.real.lo[k] <= value.real <= found.real.hi[k]
        assert abs(value.imag) <= found.height[k]


def test_the_modulus_and_the_phase_along_a_band(rng):
    """The whole strip's bound would hide a missing term here, since it takes a range of widths."""
    c, u = rng.uniform(-2, 2, COUNT), rng.uniform(-4, 0.5, COUNT)
    y, turn = 10 ** rng.uniform(-2, 0, (2, COUNT)) * rng.choice([-1, 1], (2, COUNT))
    z, w = (Strip(Interval(a), Symmetric(abs(b))) for a, b in ((c, y), (u, turn)))
    gain, wave = LOG_BAND.along(z, w)
    s, weights = np.polynomial.legendre.leggauss(40)
    half = np.exp(u + 1j * turn)
    f, real = (
        h * np.exp(-((x + h * s[:, None]) ** 2)) for x, h in ((c + 1j * y, half), (c, half.real))
    )
    modulus = weights @ abs(f)
    rise, turning = np.log(modulus / (weights @ real)), np.log(weights @ f / modulus)
    assert ((gain.lo <= rise) & (rise <= gain.hi)).all()
    assert (wave.height < np.inf).mean() > 0.7
    assert not ((turning.real < wave.real.lo) | (abs(turning.imag) > wave.height)).any()


def test_growth(rng):
    c, u = (x[None, :100] for x in points(rng))
    rates = rng.choice([-1.0, 0, 1], (2, 1, 100))
    centre = Growth.of(monomial=(Interval(c), Interval(rates[0])))
    found = centre.apply(LOG_BAND, Growth.of((Interval(u), Interval(rates[1]))))
    for far in (0.0, 1.0, 4.0):
        moved = (c * np.exp(rates[0] * far))[0], (u + rates[1] * far)[0]
        values = np.array([float(m.log(mass(*x))) for x in zip(*moved, strict=True)])
        for x in (found.base + found.slopes * far, found.factor * (found.rates * far).exp()):
            assert ((x.lo - 1e-9 <= values) & (values <= x.hi + 1e-9)).all()


def risk(x):
    return m.log(-m.expm1(-m.exp(x)))


@pytest.mark.parametrize("width", [0, 0.3])
def test_a_risk_and_its_slopes(rng, width):
    x = points(rng)[1][:100]
    value = LOG_RISK.interval(box := Interval(x - width, x + width))
    for order, found in enumerate([value, *LOG_RISK.slopes(box, value)]):
        for lo, hi, point in zip(
            found.lo, found.hi, x + width * rng.choice([-1, 1], 100), strict=True
        ):
            assert lo <= m.diff(risk, point, order) <= hi
            assert width or hi - lo < 1e-11


def test_a_risk_off_the_real_line_and_far_out(rng):
    x, y = rng.uniform(-6, 3, COUNT), rng.uniform(0, 3, COUNT)
    found = LOG_RISK.strip(Strip(Interval(x), Symmetric(y)))
    assert (found.height < np.inf).mean() > 0.7
    for k in np.flatnonzero(found.height < np.inf):
        value = risk(complex(x[k], y[k]))
        assert found.real.lo[k] <= value.real <= found.real.hi[k]
        assert abs(value.imag) <= found.height[k]
    far = Growth.of((Interval(x[None]), Interval(-np.ones((1, COUNT))))).apply(LOG_RISK)
    line, values = far.base + far.slopes * 2.0, np.array([float(risk(u - 2)) for u in x])
    assert ((line.lo <= values) & (values <= line.hi)).all()
