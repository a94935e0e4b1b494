"""Matrices in balls, and the bounds on a spectral radius."""

from fractions import Fraction

import mpmath as m
import pytest
from flint import arb, arb_mat, fmpq, fmpq_poly

from refbayes import RefbayesError, Undefined, digits, exp, number, sqrt
from refbayes.exact import PI, Matrix, closed_form, spectral_radius
from refbayes.exact.balls import precision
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
