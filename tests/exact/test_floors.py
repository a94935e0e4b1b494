"""The bounds on a Gaussian block's pivots and minimum, against elimination in fractions."""

import itertools
import random
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest

from refbayes.exact import INFINITY, ZERO, number, replaced
from refbayes.exact.algebra import UNIT, Algebra, Floors, Squares, Unknown, matrix_of
from refbayes.exact.algebra.forms import CONSTANT
from refbayes.exact.algebra.tables import Table
from refbayes.exact.calculus.functions.floats import on_floats
from refbayes.exact.calculus.lattice.arithmetics.growth import Growth
from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval, Symmetric
from refbayes.exact.calculus.lattice.arithmetics.jets import Jet
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip
from refbayes.exact.calculus.lattice.fractions import Fractions, in_sector

pytestmark = pytest.mark.spec("MODEL-INTEGRATE")


def eliminated(squares):
    """The pivots and the minimum of the sum of weight × (row · (x, y, z, 1))**2."""
    rows = [[sum(w * r[i] * r[j] for w, r in squares) for j in range(4)] for i in range(4)]
    for k, i in itertools.combinations(range(4), 2):
        rows[i] = [x - y * rows[i][k] / rows[k][k] for x, y in zip(rows[i], rows[k], strict=True)]
    return [rows[k][k] for k in range(4)]


def floors_of(squares):
    algebra, unknowns = Algebra(), [Unknown(name) for name in ("x", "y", "z", "sigma", "tau")]
    *order, first, second = map(algebra.variable, unknowns)
    algebra.narrow(first, ZERO, INFINITY)
    algebra.narrow(second, ZERO, INFINITY)
    x, y, z, *scales = (unknown.value for unknown in unknowns)
    terms = (-w * (a * x + b * y + c * z + d) ** 2 / 2 for w, (a, b, c, d) in squares(*scales))
    matrices = [matrix_of(algebra.expanded(algebra.read(term)), order) for term in terms]
    return algebra, Floors(algebra, matrices, order), order, scales


@pytest.mark.parametrize("is_centred", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_floors_lie_below_the_pivots_and_the_minimum(seed, is_centred):
    rng = random.Random(seed)
    data = [[rng.choice([-3, -1, 1, 2, 5]) for _ in range(4)] for _ in range(6)]

    def squares(sigma, tau):
        scale, prior = (1, tau**-2) if is_centred else (tau, 1)
        priors = [(prior, [1, 0, 0, 0]), (F(1, 9), [0, 1, 0, 0]), (F(1, 4), [0, 0, 1, -2])]
        return priors + [(sigma**-2, [x * scale, *rest]) for x, *rest in data]

    algebra, floors, order, scales = floors_of(squares)
    formulas = [*map(algebra.formula, [*map(floors.of_pivot, order), floors.of_minimum()])]
    for point in itertools.product([F(1, 1000), F(2, 3), F(500)], repeat=2):
        for formula, right in zip(formulas, eliminated(squares(*point)), strict=True):
            assert 0 < replaced(formula, zip(scales, map(number, point), strict=True)) <= right


@pytest.mark.parametrize("is_centred", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_sector_holds_each_pivot_and_the_minimum(seed, is_centred):
    rng = np.random.default_rng(seed)
    data = rng.choice([-3, -1, 1, 2, 5], (4, 4)).tolist()

    def squares(sigma, tau):
        """x is an effect about y, whose own prior is much wider or narrower than the data."""
        scale, link = (1, (tau**-2, [1, -1, 0, 0])) if is_centred else (tau, (1, [1, 0, 0, 0]))
        priors = [link, (100**seed, [0, 1, 0, 0]), (1, [0, 0, 1, -2])]
        return priors + [(sigma**-2, [x * scale, *rest]) for x, *rest in data]

    algebra, floors, order, scales = floors_of(squares)
    points = np.exp(rng.uniform(-4, 4, (2, 300)) + 1j * rng.uniform(-0.75, 0.75, (2, 300)))
    rights = np.array([eliminated(squares(*point)) for point in points.T]).T
    for x, right in zip([*order[1:], CONSTANT], rights[1:], strict=True):
        bounds = [
            on_floats(lambda *z, b=b: replaced(b, zip(scales, z, strict=True)), 2)(*points)
            for b in map(algebra.formula, floors.sector(x, UNIT))
        ]
        strips = [Strip(Interval(b.real), Symmetric(abs(b.imag))) for b in bounds]
        (found,) = in_sector([Strip(Interval(np.full(300, np.nan))), *strips], float)
        assert (found.real.lo <= right.real).all()
        assert (right.real <= found.real.hi).all()
        assert (abs(right.imag) <= found.height).all()


@np.errstate(all="ignore")
def test_a_table_of_fractions_is_enclosed():
    """Sums of n log D and of (p a + q b / a) / D, where D = c + d a**2 / b."""
    rng = np.random.default_rng(0)
    c, d, n, p, q = ([F(int(k), 7) for k in rng.integers(lo, 60, 40)] for lo in (1, 1, 1, -60, -60))
    exact = [list(map(number, column)) for column in (c, d, n, p, q)]
    rows, above = list(zip(*exact[:2], strict=True)), {(1, 0): exact[3], (-1, 1): exact[4]}
    sums = Fractions(Table([(0, 0), (2, -1)], rows, exact[2], [above]))

    def right(u, v):
        a, b = mpmath.exp(u), mpmath.exp(v)
        below = [x + y * a**2 / b for x, y in zip(c, d, strict=True)]
        tops = [x * a + y * b / a for x, y in zip(p, q, strict=True)]
        inverses = [1 / x for x in below]
        return mpmath.fdot(n, map(mpmath.log, below)), mpmath.fdot(tops, inverses)

    def holds(interval, value):
        return interval.lo.item() <= value <= interval.hi.item() < interval.lo.item() + 1e12

    for (u, v), radius in itertools.product(
        [(0.0, 0.0), (-3.0, 2.0), (5.0, 1.0)], (0, 2**-36, 0.25)
    ):
        box = [Interval(np.array([x - radius]), np.array([x + radius])) for x in (u, v)]
        jets = sums([Jet(x, Interval(np.ones(1))) for x in box], float)
        strips = sums([Strip(x, Symmetric(np.array([radius]))) for x in box], float)
        rays = [Growth.of((x[None], Interval(np.full((1, 1), -1.0)))) for x in box]
        for k, s in itertools.product(range(2), (-radius, radius)):
            with mpmath.workdps(30):
                value, off = right(u + s, v - s)[k], right(u + s + 1j * s, v - s)[k]
                slope = (right(u + s + 2**-40, v - s + 2**-40)[k] - value) * 2**40
                far = right(u + s - 9, v - s - 9)[k]
            assert holds(sums(box, float)[k], value)
            assert holds(strips[k].real, off.real)
            assert holds(strips[k].imag, off.imag)
            assert radius < 0.25 or holds(jets[k].slope, slope)
            whole = sums(rays, float)[k].range
            assert whole.lo.item() <= far <= whole.hi.item()


@pytest.mark.parametrize("shares", [[1, 1, 1, F(1, 1000), F(1, 1000)], [F(1, 1000)] * 5])
def test_the_floor_of_squares_allows_for_rows_of_little_weight(shares):
    algebra, mean, noise = Algebra(), Unknown("mean"), Unknown("noise")
    x, ys = algebra.variable(mean), [2, 2, 2, 9, -7]
    rows = [
        (algebra.read(share / noise.value**2), {x: UNIT, CONSTANT: algebra.read(number(-y))})
        for share, y in zip(shares, ys, strict=True)
    ]
    best = F(np.dot(shares, ys)) / sum(shares)
    least = sum(share * (y - best) ** 2 for share, y in zip(shares, ys, strict=True))
    assert 0 < algebra.formula(Squares(algebra, rows).floor([x], None)) <= least
