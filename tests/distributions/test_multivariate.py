"""The multinomial and the multivariate normal, and the integrals behind two densities."""

import itertools
import math
from fractions import Fraction
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
from flint import acb, arb

import refbayes as rb
from refbayes import Beta
from refbayes.exact.core.balls import precision
from refbayes.exact.matrices.definite import evident_definiteness
from refbayes.exact.special.transforms import CircularIntegral, PowerIntegral
from tests.distributions.families import agree, mp

pytestmark = pytest.mark.spec("DIST-VECTORS")


@mpmath.workdps(40)
def test_a_multinomial_against_every_sequence_of_trials():
    chances, masses = [Fraction(1, 6), 0, Fraction(1, 2), Fraction(1, 3)], {}
    for trials in itertools.product(range(4), repeat=4):
        counts = tuple(map(trials.count, range(4)))
        masses[counts] = masses.get(counts, 0) + math.prod(chances[i] for i in trials)
    law = rb.Multinomial(4, chances)
    assert law.pmf(list(masses)) == list(masses.values()) and law.pmf([1, 0, 1, 1]) == 0
    assert agree(law.entropy(), -sum(mp(p) * mpmath.log(mp(p)) for p in masses.values() if p))
    assert agree(rb.exp(law.log_density([rb.number(k) for k in (1, 0, 2, 1)])), masses[1, 0, 2, 1])
    assert law.cov("count[1]", "count[3]") == sum(
        p * k[0] * k[2] for k, p in masses.items()
    ) - Fraction(4, 3)
    assert sorted(law.modes()) == sorted(k for k, p in masses.items() if p == max(masses.values()))
    draws = np.array(list(law.rvs(4000, rng=1).values()))
    assert (draws.sum(axis=0) == 4).all()
    assert draws.mean(axis=1) == pytest.approx([2 / 3, 0, 2, 4 / 3], abs=0.1)


@pytest.mark.parametrize("spelling", ["cov", "precision"])
@mpmath.workdps(40)
def test_a_multivariate_normal_against_mpmath(spelling):
    rows, mean, x = [[4, 1, -1], [1, 3, 1], [-1, 1, 2]], [1, 2, 3], [0, 4, -1]
    law = rb.MultivariateNormal(mean, **{spelling: rows})
    cov = mpmath.matrix(rows) ** (1 if spelling == "cov" else -1)
    gap = mpmath.matrix(x) - mpmath.matrix(mean)
    right = -((gap.T * cov**-1 * gap)[0] + mpmath.log(mpmath.det(2 * mpmath.pi * cov))) / 2
    assert agree(law.logpdf(x), right) and agree(law.cov("x[1]", "x[3]"), cov[0, 2])
    draws = np.array(list(law.rvs(40_000, rng=1).values()))
    assert np.cov(draws) == pytest.approx(np.array(cov.tolist(), float), rel=0.1)
    assert draws.mean(axis=1) == pytest.approx(mean, abs=0.06)


@pytest.mark.parametrize("size", [3, 12])
@pytest.mark.parametrize("gap", ["1e-3", "1e-30", 0, "-1e-30", "-1e-3"])
def test_positive_definiteness_is_decided_at_its_edge(size, gap):
    """With equal correlations r, the least eigenvalue is 1 + (size - 1) r."""
    r = (rb.number(gap) - 1) / (size - 1)
    rows = [[(1 if i == j else r) * 10 ** (i + j) for j in range(size)] for i in range(size)]
    assert evident_definiteness(np.array(rows, float)) is {"1e-3": True, "-1e-3": False}.get(gap)
    if rb.number(gap) > 0:
        assert rb.MultivariateNormal([0] * size, cov=rows).var()[1] == 100
    else:
        with pytest.raises(rb.InvalidInput, match="positive definite"):
            rb.MultivariateNormal([0] * size, cov=rows)


def test_only_rounding_may_break_the_symmetry():
    law = rb.MultivariateNormal([0, 0], cov=[[1.0, 0.25], [0.25 + 2**-54, 1.0]])
    assert law.cov("x[1]", "x[2]") == Fraction(1, 4) + Fraction(1, 2**55)
    with pytest.raises(rb.InvalidInput, match="not symmetric"):
        rb.MultivariateNormal([0, 0], cov=[[1.0, 0.25], [0.2501, 1.0]])


def power_integral(n, y):
    return mpmath.quad(lambda u: u**n * mpmath.exp(-((u - y) ** 2) / 2), [0, 1, 4, 20])


def circular_integral(j, x):
    def integrand(t):
        return (1 - mpmath.cos(t)) ** j * mpmath.exp(-x * (1 - mpmath.cos(t)))

    return 2 * mpmath.quad(integrand, [0, 1, mpmath.pi])


@pytest.mark.spec("DIST-CONTINUOUS")
@pytest.mark.parametrize(
    ("op", "right", "order", "spread"),
    [
        *((PowerIntegral(), power_integral, n, r) for n in (0.5, 3) for r in (0, 0.25)),
        *((CircularIntegral(), circular_integral, j, 0) for j in (0, 1)),
    ],
)
def test_boxes_of_the_normalising_integrals_hold_their_corners(op, right, order, spread):
    for x, width, height in [(-3, 0, 0), (0.5, 0.25, 0), (2, 0, 0.125), (-1, 0, 2)]:
        with precision(30):
            box = op.box(acb(arb(order, spread)), acb(arb(x, width), arb(0, height)))
        assert box.is_finite()
        for way in (-1, 1):
            value = complex(right(order + way * spread, mpmath.mpc(x + way * width, height)))
            assert box.overlaps(acb(arb(value.real, abs(value) / 1e7), value.imag))


@pytest.mark.spec("DIST-CONTINUOUS")
@pytest.mark.parametrize(("order", "y"), [(0.25, -20), (0.25, 0), (30, 0), (3, 9)])
def test_a_narrow_power_integral_holds_its_corners(order, y):
    for spread, width in (2**-18, 0), (0, 2**-18):
        with precision(60):
            ball = PowerIntegral().ball(arb(order, spread), arb(y, width))
        with mpmath.workdps(25):
            for way in (-1, 1):
                n, x = mpmath.mpf(order + way * spread), mpmath.mpf(y + way * width)
                value = mpmath.gamma(n + 1) * mpmath.exp(-x * x / 4) * mpmath.pcfd(-n - 1, -x)
                assert ball.contains(arb(str(value)))


HALF = F(1, 2)


@pytest.mark.spec("DIST-DIRICHLET")
def test_dirichlet():
    dist = rb.Dirichlet([2, 3, 4])
    assert dist.pdf([HALF, F(1, 4), F(1, 4)]) == F(math.factorial(8), 12) / (2 * 16 * 64)
    assert dist.modes() == [(F(1, 6), F(1, 3), HALF)]
    assert all(sum(row) == 0 for row in dist.cov())
    assert agree(rb.Dirichlet([2, 5]).entropy(), Beta(2, 5).entropy())
    assert agree(rb.Dirichlet([1, 1, 1]).entropy(), -rb.log(2))
    counts = rb.DirichletMultinomial(4, [2, 3, 4])
    table = {c: counts.pmf(c) for c in itertools.product(range(5), repeat=3)}
    assert sum(table.values()) == 1
    products = sum(a * b * mass for (a, b, _), mass in table.items())
    assert counts.cov("count[1]", "count[2]") == products - F(8, 9) * F(12, 9)
    assert (sum(counts.rvs(50, rng=0).values()) == 4).all()
    with pytest.raises(rb.InvalidInput, match="exactly 1"):
        dist.pdf(rb.double([0.1, 0.2, 0.7]))
