"""Short solutions of large linear systems: guessed from their residues, and then checked."""

from __future__ import annotations

import itertools
import math

from flint import fmpq, fmpq_mat, fmpz_mat, nmod_mat

# So many powers of the prime are enough for fractions of about 280 digits above and below.
PRIME, _POWERS = 2**61 - 1, 32


def _short_fraction(residue: int, modulus: int) -> fmpq | None:
    """A fraction with this residue, if one is too short to be an accident."""
    most = math.isqrt(modulus) >> 16
    before, top, earlier, bottom = modulus, residue, 0, 1
    while top > most:
        times = before // top
        before, top, earlier, bottom = top, before - times * top, bottom, earlier - times * bottom
    return fmpq(top, bottom) if abs(bottom) <= most else None


def short_solution(matrix: fmpq_mat, right: fmpq_mat) -> fmpq_mat | None:
    """The one x with matrix * x = right, if its entries are short. Each step finds a digit of x."""
    size, width = right.nrows(), right.ncols()
    joined = (a + b for a, b in zip(matrix.tolist(), right.tolist(), strict=True))
    whole = [fmpq_mat([row]).numer_denom()[0].entries() for row in joined]
    left, beside = fmpz_mat([r[:size] for r in whole]), fmpz_mat([r[size:] for r in whole])
    try:
        # That this succeeds proves that the matrix is not singular.
        inverse = nmod_mat(left, PRIME).inv()
    except ZeroDivisionError:
        return None
    residues, rest = fmpz_mat(size, width), beside
    for count in range(1, _POWERS + 1):
        digits = fmpz_mat(size, width, list(map(int, (inverse * nmod_mat(rest, PRIME)).entries())))
        residues, rest = residues + digits * PRIME ** (count - 1), (rest - left * digits) / PRIME
        if count.bit_count() == 1:
            guesses = (_short_fraction(int(x), PRIME**count) for x in residues.entries())
            short = list(itertools.takewhile(lambda x: x is not None, guesses))
            if len(short) == size * width and left * (x := fmpq_mat(size, width, short)) == beside:
                return x
    return None
