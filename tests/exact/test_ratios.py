"""The bounds on a weighted sum of squares, against its normal equations in mpmath."""

import itertools
import math
import random
from functools import cache

import mpmath
import numpy as np
import pytest

from refbayes.exact import INFINITY, ZERO
from refbayes.exact.algebra import UNIT, Algebra, Floors, Unknown, matrix_of, pencil_of
from refbayes.exact.calculus.lattice.arithmetics.growth import Growth
from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval, Symmetric
from refbayes.exact.calculus.lattice.arithmetics.jets import Jet
from refbayes.exact.calculus.lattice.arithmetics.precise import of_floats
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation
from refbayes.exact.calculus.lattice.ratios.quotients import Quotient
from refbayes.exact.calculus.lattice.ratios.rules import Average
from refbayes.exact.calculus.lattice.ratios.weights import Points, Weights
from refbayes.exact.calculus.lattice.regions import working
from refbayes.exact.calculus.lattice.terms import Terms
from refbayes.exact.calculus.lattice.translation import Translation

pytestmark = [pytest.mark.spec("MODEL-INTEGRATE"), pytest.mark.parametrize("seed", range(3))]

SIZE, PLAIN = 4, Chart(np.zeros(2), np.eye(2))


@pytest.fixture(autouse=True)
def _working():
    with working(), mpmath.workdps(150):
        yield


@cache
def rows_of(seed):
    """For the weights exp(u), exp(v) and 1: lines in four unknowns, each with a constant last."""
    rng = random.Random(seed)
    data = [
        [rng.choice([-3, -1, 0, 1, 2, 5]) for _ in range(SIZE + 1)] for _ in range(3 + 2 * seed)
    ]
    return (
        data,
        [[1, 0, 0, 0, 0], [1, -1, 0, 0, 0], [0, 1, -1, 0, 1]],
        [[0, 0, 1, 1, 2], [0, 0, 0, 1, 0]],
    )


def truth(seed, u, v):
    """The determinant, the minimum, and the variances and best values of two unknowns."""
    matrix = mpmath.zeros(SIZE + 1)
    for weight, rows in zip([mpmath.exp(u), mpmath.exp(v), 1], rows_of(seed), strict=True):
        matrix += weight * mpmath.matrix(rows).T * mpmath.matrix(rows)
    inverse, pull = matrix[:SIZE, :SIZE] ** -1, matrix[:SIZE, SIZE]
    best = -inverse * pull
    least = matrix[SIZE, SIZE] + (pull.T * best)[0]
    return 1 / mpmath.det(inverse), least, inverse[0, 0], inverse[2, 2], best[0], best[2]


@cache
def terms_of(seed):
    """The same six, of which the first four are logarithms."""
    algebra, unknowns = Algebra(), [Unknown(name) for name in "abcdpq"]
    *order, p, q = map(algebra.variable, unknowns)
    for scale in p, q:
        algebra.narrow(scale, ZERO, INFINITY)
    values = [x.value for x in unknowns]
    squares = (
        -weight * (sum(map(math.prod, zip(row, values[:SIZE], strict=False))) + row[-1]) ** 2 / 2
        for weight, rows in zip([*values[SIZE:], 1], rows_of(seed), strict=True)
        for row in rows
    )
    matrices = [matrix_of(algebra.expanded(algebra.read(x)), order) for x in squares]
    pencil, terms = pencil_of(Floors(algebra, matrices, order), 1, False), Terms()
    lines = [{order[k]: UNIT} for k in (0, 2)]
    positive = [pencil.minimum(), *(pencil.covariance(x, x) for x in lines)]
    weights = {x: terms.exp(terms.node("variable", data=j)) for j, x in enumerate(unknowns[SIZE:])}
    translated = Translation(terms, weights, lambda *_: 0, None)
    logs = [terms.log(translated(algebra.formula(x))) for x in positive]
    first, *means = (
        translated(algebra.formula(x)) for x in (pencil.log_determinant(), *map(pencil.mean, lines))
    )
    return [first, *logs, *means]


def right(seed, u, v):
    values = truth(seed, u, v)
    return [*map(mpmath.log, values[:4]), *values[4:]]


def holds(interval, value):
    lo, hi = (
        mpmath.mpf(np.format_float_scientific(np.ravel(x)[0], 40, False))
        if np.isfinite(x).all()
        else float(np.ravel(x)[0])
        for x in interval.ends
    )
    return lo <= value <= hi


def evaluated(seed, z, shape=(1,), dtype=float):
    return list(map(Evaluation(PLAIN, z, shape, dtype), terms_of(seed)))


@pytest.mark.parametrize(
    ("dtype", "width"), [(float, 1e-10), (np.longdouble, 1e-10), (object, 1e-14)]
)
def test_values_at_points_however_far_apart(seed, dtype, width):
    for point in itertools.product([-70.25, -3, 0.5, 41], repeat=2):
        found = evaluated(seed, [of_floats([x], dtype) for x in point], dtype=dtype)
        for ours, value in zip(found, right(seed, *point), strict=True):
            ours = ours.doubles() if dtype is object else ours
            assert (
                holds(ours, value) and (ours.hi - ours.lo < width * (1 + abs(float(value)))).all()
            )


def boxes(seed, count=12):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        centre, radii = rng.normal(size=2) * rng.choice([1, 10]), rng.choice([0.01, 0.3, 4], 2)
        yield centre - radii, centre + radii, rng


def test_values_on_boxes_and_on_half_planes(seed):
    for lo, hi, rng in boxes(seed):
        ends = np.where(rng.random((2, 2)) < 0.25, [[-np.inf], [np.inf]], [lo, hi])
        found = evaluated(seed, [Interval([a], [b]) for a, b in ends.T])
        for point in itertools.product(*ends.clip(-60, 60).T):
            assert all(map(holds, found, right(seed, *point)))


def test_slopes_and_curvatures_along_a_line(seed):
    step = mpmath.mpf(10) ** -30
    for lo, hi, rng in boxes(seed):
        way, point = rng.normal(size=2), rng.uniform(lo, hi)
        before, now, after = (
            right(seed, *(x + k * step * y for x, y in zip(point, way, strict=True)))
            for k in (-1, 0, 1)
        )
        for ends in (lo, hi), (point, point):
            z = [Jet(Interval([a], [b]), Interval([y])) for a, b, y in zip(*ends, way, strict=True)]
            for jet, a, b, c in zip(evaluated(seed, z), before, now, after, strict=True):
                assert holds(jet.slope, (c - a) / 2 / step)
                assert holds(jet.curvature, (a - 2 * b + c) / step**2)
                assert ends[0] is lo or (jet.slope.hi - jet.slope.lo < 1e-8).all()


@pytest.mark.parametrize("heights", [(0.1, 0), (0, 1.2), (0.7, 0.7), (0, 2.9), (1.5, 1.5)])
def test_values_off_the_real_line(seed, heights):
    for lo, hi, rng in boxes(seed, 6):
        z = [
            Strip(Interval([a], [b]), Symmetric([1.0 * y]))
            for a, b, y in zip(lo, hi, heights, strict=True)
        ]
        found, point = evaluated(seed, z), rng.uniform(lo, hi)
        path = [
            truth(seed, *(point + 1j * np.array(heights) * [t, -t])) for t in np.linspace(0, 1, 9)
        ]
        angles = np.unwrap(np.angle(np.array(path, complex)), axis=0)[-1]
        values = [
            *(
                mpmath.mpc(mpmath.log(abs(x)), y)
                for x, y in zip(path[-1][:4], angles, strict=False)
            ),
            *path[-1][4:],
        ]
        for strip, value in zip(found, values, strict=True):
            assert holds(strip.real, value.real) and abs(value.imag) <= strip.height < np.inf


def test_no_bound_where_two_weights_may_be_opposite(seed):
    z = [Strip(Interval([0.0]), Symmetric([1.6]))] * 2
    assert all(strip.height == np.inf for strip in evaluated(seed, z)[2:])


def test_growth_far_out(seed):
    for lo, hi, rng in boxes(seed, 24):
        rates = rng.choice([-2, -0.3, 0, 0, 1, 2], (2, 2))
        z = [
            Growth.of((Interval([[a]], [[b]]), Interval(x[:, None])))
            for a, b, x in zip(lo, hi, rates, strict=True)
        ]
        found = evaluated(seed, z, (2, 1))
        for far in np.array([[0, 0], [20, 0], [0, 20], [12, 1], [10, 10]]):
            values = right(seed, *(rng.uniform(lo, hi) + rates @ far))
            for ours, value in zip(found, values, strict=True):
                assert holds(ours.base + (ours.slopes * far[:, None]).total(), value)
                assert holds(ours.factor * (ours.rates * far[:, None]).total().exp(), value)


def test_curvature_along_a_curve(seed):
    """The weights' logarithms stand still for an instant, so all the curvature is theirs."""
    step = mpmath.mpf(10) ** -60
    for lo, hi, rng in boxes(seed, 6):
        way, point = rng.normal(size=2), rng.uniform(lo, hi)
        moved = right(seed, *(x + step * y for x, y in zip(point, way, strict=True)))
        z = [
            Jet(Interval([x]), Interval([0.0]), Interval([y]))
            for x, y in zip(point, way, strict=True)
        ]
        for jet, a, b in zip(evaluated(seed, z), right(seed, *point), moved, strict=True):
            assert holds(jet.curvature, (b - a) / step)


def test_the_rounding_of_a_long_polynomial(seed):
    """The point is exact, so that nothing but its sums can err."""
    rng, points = random.Random(seed), Points(Interval(np.zeros((2, 1))), 100)
    points.doubt, points.x = np.zeros(1), np.ones((1, 1))
    top = {(99 - k, k): rng.randrange(2**80) * (-1) ** k for k in range(100)}
    top[99, 0] -= sum(top.values()) - 1
    ours = Quotient(top, {(99, 0): 1}).value(points)
    assert ours.lo <= 1 <= ours.hi


def test_a_best_value_near_its_pole(seed):
    """The least of exp(u) (x - 1)² + x² is at 1 / (1 + exp(-u)), and V S is 1/4 at u = 0."""
    height, flat = 3.1 - seed / 50, Strip(Interval([0.0]))
    turned = Strip(Interval([0.0]), Symmetric([height]))
    rule = Average(Quotient({(0, 1): 1}, {(0, 1): 1, (1, 0): 1}))
    strip = rule(Weights([flat, turned], [turned], 2), Strip(Interval([-0.693])))
    assert abs((1 / (1 + np.exp(-1j * height))).imag) <= strip.height < np.inf
