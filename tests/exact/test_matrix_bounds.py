"""Matrices in balls, and the bounds on a spectral radius."""

from fractions import Fraction

import mpmath as m
import pytest
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpq_poly

from refbayes import RefbayesError, Undefined, digits, exp, number, sqrt
from refbayes.exact import (
    PI,
    Matrix,
    closed_form,
    matrix_elimination,
    matrix_residues,
    spectral_radius,
)
from refbayes.exact.balls import precision
from refbayes.exact.matrix_elimination import Order
from tests.exact.support import ball_of, holds

pytestmark = pytest.mark.spec("CHAIN-GAP")

# Triangular blocks, whose eigenvalues can be read off. The pairs are 3 ± 4i and 5 ± i/8.
RADII = [
    ([[1, -8], [0, -3]], 3),
    ([[2, 0, 0], [0, 2, 0], [0, 0, 1]], 2),
    ([[4, 1], [0, 3.5]], 4),
    ([[1, 0, 0], [0, -1, 0], [0, 0, 2**-6]], 1),
    ([[8, 0], [0, 2**-3]], 8),
    ([[3, -4, 1], [4, 3, 0], [0, 0, 2**-4]], 5),
    ([[3, -4, 1], [4, 3, 0], [0, 0, 6]], 6),
    ([[-5, 0], [0, -5]], 5),
]


@pytest.mark.parametrize(("rows", "radius"), RADII)
def test_each_bound_on_a_radius_holds_before_it_is_tight(rows, radius):
    with precision(100):
        power = arb_mat(rows)
        for accuracy in (-9, 2, 10):
            ball = spectral_radius._enclosed(power, accuracy)
            assert ball.is_finite()
            assert holds(ball, m.mpf(radius))
        for count in (1, 2, 4):
            square = power * power
            assert spectral_radius._norm(power) >= radius**count
            for method in (spectral_radius._by_one_root, spectral_radius._by_complex_pair):
                assert holds(method(power, square), m.mpf(radius) ** count)
            power = square


def test_a_root_that_no_eigenvalue_is_near_proves_nothing():
    with precision(100):
        power = arb_mat([[2**-10, 0], [0, 0]])
        square = power * power
        ball = spectral_radius._near(square - power, arb(1), arb(1), 1, square)
    assert holds(ball, m.mpf(2**-10))


X = fmpq_poly([0, 1])


@pytest.mark.parametrize(
    ("polynomial", "radius"),
    [
        ((X - 1) * (X**2 + 4), 2),
        ((X + 3) * (X**2 - 2), 3),
        (X**3, 0),
        (X**2 - 2, None),
        (X * (X**2 - 2), None),
        ((X - 1) * (X**2 - 2), None),
        (X**2 - 3 * X + 1, None),
        (X**2 - X - 1, None),
        (X**3 - X - 1, None),
    ],
)
def test_a_radius_is_rational_only_if_proved_so(polynomial, radius):
    """The ball is no help, as when the radius is within a hair of a fraction."""
    with precision(100):
        found = spectral_radius._rational_radius(polynomial, arb(0, 9))
    assert found == (None if radius is None else fmpq(radius))


@pytest.mark.spec("NUM-PRIMITIVE")
def test_entries_keep_their_error_through_cancellation():
    hair = number("1e-90")
    assert digits((Matrix.of([[PI + hair]]) - Matrix.of([[PI]]))[0, 0]) == digits(hair)
    dense = Matrix.of([[PI + hair * (i == 0)] + [PI] * 7 for i in range(8)])
    signs = Matrix.of([[(-1) ** i] * 8 for i in range(8)])
    assert digits((dense @ signs)[0, 0]) == digits(hair)
    nearly_singular = Matrix.of([[PI, 1], [PI, 1 + number("1e-50")]])
    assert digits(nearly_singular.inverse()[1, 1], 30) == digits(number("1e50"), 30)
    thirds = Matrix.of([[Fraction(1, 3)]]) @ Matrix.of([[1]])
    assert thirds[0, 0] == Fraction(1, 3)
    assert holds(ball_of(thirds.deferred()[0, 0], 20), m.mpf(1) / 3)
    assert digits((thirds * PI - Matrix.of([[PI / 3 - hair]]))[0, 0]) == digits(hair)


@pytest.mark.spec("NUM-PRIMITIVE")
def test_a_power_gains_digits_when_asked_again():
    turn = Matrix.of([[1, sqrt(2)], [0, 1]])
    entry = Matrix.identity(2).times_power(turn, 1000)[0, 1]
    assert digits(entry) == digits(1000 * m.sqrt(2))
    with m.workdps(320):
        assert digits(entry, 300) == digits(1000 * m.sqrt(2), 300)


@pytest.mark.spec("NUM-VARIABLE")
def test_matrices_that_hold_a_free_variable():
    for size in (1, 2, 3):
        determinant = closed_form(lambda x, size=size: Matrix.diagonal([x] * size).determinant())
        assert determinant(number(2)) == 2**size
    with pytest.raises(Undefined, match="singular"):
        closed_form(lambda x: Matrix.of([[0, x], [0, 1]]).solve([1, 1])[0])


@pytest.mark.spec("NUM-PRIMITIVE")
def test_a_singular_matrix_of_reals_is_refused_at_once():
    with pytest.raises(RefbayesError):
        Matrix.of([[exp(1), exp(2)], [exp(2), exp(3)]]).inverse()


def diagonal(*entries):
    return [{i: x} for i, x in enumerate(entries)], Order(list(range(len(entries))), 9)


HAIR = fmpq(1, 2**110)


@pytest.mark.parametrize(("other", "right"), [(fmpq(1, 4), fmpq(1, 2)), (fmpq(1, 2) + HAIR, None)])
def test_a_short_eigenvalue_is_not_taken_for_its_larger_neighbour(other, right):
    with precision(300):
        ball = arb(max(other, fmpq(1, 2)))
        rows, _ = diagonal(fmpq(-1, 2), other)
        assert spectral_radius._short_real_radius(rows, ball) == right
        assert spectral_radius._short_real_radius([{0: fmpq(1, 2) + HAIR}], ball) is None
        rows, order = diagonal(fmpq(1), fmpq(-1, 2), other)
        assert matrix_elimination._as_fraction(rows, order, ball) == right


def test_eigenvalues_are_not_counted_on_a_pivot_in_doubt():
    order, half = Order([0, 1], 9), arb(0.5)
    with precision(50):
        for corner in (half, arb(0.5625, 0.125)):
            rows = [{0: corner, 1: arb(0.25)}, {0: arb(0.25), 1: arb(0)}]
            assert matrix_elimination._count_beyond(rows, order, half) is None
        assert matrix_elimination._count_beyond(rows, order, arb(2)) == 0
        assert matrix_elimination._count_beyond([{0: arb(0)}, {1: corner}], order, half) is None


def test_a_bisection_keeps_its_last_bracket():
    matrix = Matrix.diagonal([1, -1 / PI, *[Fraction(1, 9)] * 60])
    ball = ball_of(matrix.second_modulus(), 20)
    assert ball.is_finite()
    assert holds(ball, 1 / m.pi)


@pytest.mark.spec("NUM-PRIMITIVE")
def test_a_sparse_system_with_a_vague_pivot_is_not_solved_by_zero():
    pivot = exp(1) * exp(2) - exp(3) + number("1e-100")
    solution = Matrix.diagonal([pivot, *[1] * 60]).solve([1] * 61)
    assert digits(solution[0]) == digits(number("1e100"))


@pytest.mark.spec("NUM-PRIMITIVE")
def test_a_solution_guessed_from_residues_is_checked():
    looks_like_one = 1 + matrix_residues._primes()[0]
    found = matrix_residues.short_solution(fmpq_mat([[1]]), fmpq_mat([[looks_like_one]]))
    assert found == fmpq_mat([[looks_like_one]])
