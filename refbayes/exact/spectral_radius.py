"""The largest modulus of a matrix's eigenvalues.

Repeated squaring encloses it with no need to isolate the eigenvalues, which in smooth kernels
crowd around zero. Below, B is a power of the matrix, n its size, and m any of its eigenvalues.
"""

from __future__ import annotations

import contextlib
from fractions import Fraction
from functools import reduce

from flint import arb, arb_mat, ctx, fmpq, fmpq_poly

from refbayes.exact import arithmetic, deciding
from refbayes.exact.balls import NAN, error, precision
from refbayes.exact.matrix_fields import Balls, Field, Rows, added
from refbayes.exact.matrix_forms import Entry, MatrixForm, eager
from refbayes.exact.matrix_operations import Costly
from refbayes.exact.normal_form import TooLong
from refbayes.exact.number import ZERO, Number, Real

_USUAL_SQUARINGS = 12


def _norm(matrix: arb_mat) -> arb:
    """The largest absolute row sum, which no eigenvalue exceeds."""
    # Python's own max would pass over a NaN.
    return reduce(arb.max, (sum(map(abs, row), arb(0)).abs_upper() for row in matrix.tolist()))


def _near(residual: arb_mat, modulus: arb, apart: arb, degree: int, square: arb_mat) -> arb:
    """The radius of B, given residual = B q(B), where the roots of q have that modulus.

    Each m has |m q(m)| <= |residual|, so lies within `reach` of zero or of a root, as these are
    `apart` from each other. Were all near zero, the trace of B**2 would be small.
    """
    reach = _norm(residual) / (apart / 2) ** degree
    if reach < apart / 2 and abs(square.trace()) > square.nrows() * reach**2:
        return modulus + error(reach)
    return NAN


def _by_one_root(power: arb_mat, square: arb_mat) -> arb:
    root = (square.trace() / power.trace()).mid()
    return _near(square - power * root, abs(root), abs(root), 1, square)


def _by_complex_pair(power: arb_mat, square: arb_mat) -> arb:
    cube = square * power
    t1, t2, t3, t4 = (x.trace() for x in (power, square, cube, square * square))
    scale = t2 * t2 - t1 * t3
    total, product = ((t2 * t3 - t1 * t4) / scale).mid(), ((t3 * t3 - t2 * t4) / scale).mid()
    if not 4 * product > total * total:
        return NAN
    apart = product.min(4 * product - total * total).sqrt()
    return _near(cube - square * total + power * product, product.sqrt(), apart, 2, square)


def _enclosed(power: arb_mat, accuracy: int) -> arb:
    best = error(_norm(power))
    for squarings in range(ctx.prec + _USUAL_SQUARINGS):
        square, norm = power * power, _norm(power)
        if norm.is_zero() or not norm.is_finite():
            return norm if norm.is_zero() else best
        least = (abs(power.trace()) / power.nrows()).abs_lower()
        brackets = [(least, norm)]
        for method in (_by_one_root, _by_complex_pair)[: 1 + (squarings >= _USUAL_SQUARINGS)]:
            if (ball := method(power, square)) > 0:
                brackets.append((ball.lower(), ball.upper()))
        for ends in brackets:
            low, high = ((x.log() / 2**squarings).exp() if x > 0 else x for x in ends)
            best = min(best, low.union(high), key=arb.rad)
        if best.rel_accuracy_bits() >= accuracy or power.contains(power * 0):
            break
        power = square
    return best


class _Radius(Costly):
    template = "mpmath.matrix([max(map(abs, mpmath.eig({0})[0]))])"

    def __init__(self, matrix: MatrixForm) -> None:
        super().__init__(1, 1, 1, matrix)
        self.charge(_USUAL_SQUARINGS * matrix.height**3, 64)

    def compute(self, field: Field, *operands: Rows) -> Rows:
        if not isinstance(field, Balls):
            raise TooLong
        matrix = field.dense(operands[0], len(operands[0]))
        return [{0: _enclosed(matrix, ctx.prec - self.total_loss)}]


def _mean_modulus(factor: fmpq_poly) -> fmpq | None:
    """The geometric mean of the roots' moduli, if it is rational."""
    degree = factor.degree()
    power = abs(factor[0] / factor[degree])
    root = fmpq(power.p.root(degree), power.q.root(degree))
    return root if root**degree == power else None


def _is_on_circle(factor: fmpq_poly, radius: fmpq) -> bool:
    """Whether every root of an irreducible factor is proved to have that modulus."""
    unit = factor(fmpq_poly([0, radius]))
    if unit.degree() == 1:
        return bool(abs(unit[0]) == abs(unit[1]))
    if unit.coeffs() != unit.coeffs()[::-1]:
        return False
    # Now each root's mirror image in the circle is a root too. It can only be the same one.
    roots = [root for root, _ in unit.complex_roots()]
    return all(
        other is root or not other.overlaps(1 / root.conjugate())
        for root in roots
        for other in roots
    )


def _rational_radius(polynomial: fmpq_poly, ball: arb) -> fmpq | None:
    factors = [factor for factor, _ in polynomial.factor()[1]]
    means = [mean for mean in map(_mean_modulus, factors) if mean is not None]
    if not means or not ball.overlaps(arb(radius := max(means))):
        return None
    if not radius:
        return radius if len(factors) == 1 else None
    circled = [f for f in factors if _is_on_circle(f, radius)]
    inner = [f for f in factors if f not in circled]
    is_largest = all(
        abs(f[0] / f[1]) < radius
        if f.degree() == 1
        else all(abs(root) < arb(radius) for root, _ in f.complex_roots())
        for f in inner
    )
    return radius if circled and is_largest else None


def short_fraction_near(ball: arb) -> fmpq:
    """A guess: the nearest fraction with a denominator of at most 40 bits."""
    if not ball.is_finite():
        return fmpq(0)
    scaled = int((ball.mid() * 2**100).floor().mid().unique_fmpz())
    return fmpq(*Fraction(scaled, 2**100).limit_denominator(2**40).as_integer_ratio())


def _short_real_radius(rows: Rows, ball: arb) -> fmpq | None:
    """The radius, if it is a short fraction r and the eigenvalues are known to be real.

    Each eigenvalue of modulus r or more adds at least 1 to the trace of an even power of A / r,
    and none takes anything away. So a small trace leaves room only for those known to be r or -r.
    """
    radius, size = short_fraction_near(ball), len(rows)
    if not radius or not abs(ball - radius) < 2**-100:
        return None
    shifts = (added(rows, [{i: x} for i in range(size)]) for x in (radius, -radius))
    known = sum(size - eager().dense(shifted, size).rank() for shifted in shifts)
    power = arb_mat(eager().dense(rows, size) / radius)
    for _ in range(2 * _USUAL_SQUARINGS if known else 0):
        if (power := power * power).trace() < known + 1:
            return radius
    return None


def spectral_radius(matrix: MatrixForm, is_real: bool) -> Number:
    radius = Real(Entry(_Radius(matrix), 0, 0))
    if (rows := matrix._quick_fractions) is not None:
        if not any(any(row.values()) for row in rows):
            return ZERO
        with contextlib.suppress(TooLong):
            polynomial = fmpq_poly(eager().polynomial(rows))
            with precision(2 * deciding.FIRST_PRECISION):
                exact = _rational_radius(polynomial, deciding.glance(radius))
            if exact is not None:
                return arithmetic.from_fmpq(exact)
            return radius
        with precision(2 * deciding.FIRST_PRECISION):
            if is_real and (exact := _short_real_radius(rows, radius.op.ball())) is not None:
                return arithmetic.from_fmpq(exact)
    return radius
