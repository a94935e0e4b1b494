"""Short solutions of large linear systems: guessed from their residues, and then checked."""

from __future__ import annotations

import itertools
import math
from functools import cache

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat, nmod_mat

# Enough for fractions of about 280 digits above and below.
_PRIMES = 32


@cache
def _primes() -> list[int]:
    odd = range(2**60 + 1, 2**61, 2)
    return list(itertools.islice((p for p in odd if fmpz(p).is_prime()), _PRIMES))


def _short_fraction(residue: int, modulus: int) -> fmpq | None:
    """A fraction with this residue, if one is too short to be an accident."""
    most = math.isqrt(modulus) >> 16
    before, top, earlier, bottom = modulus, residue, 0, 1
    while top > most:
        times = before // top
        before, top, earlier, bottom = top, before - times * top, bottom, earlier - times * bottom
    return fmpq(top, bottom) if abs(bottom) <= most else None


def short_solution(matrix: fmpq_mat, right: fmpq_mat) -> fmpq_mat | None:
    """The one x with matrix * x = right, if its entries are short."""
    size, width = right.nrows(), right.ncols()
    joined = (a + b for a, b in zip(matrix.tolist(), right.tolist(), strict=True))
    whole = [fmpq_mat([row]).numer_denom()[0].entries() for row in joined]
    left, beside = fmpz_mat([r[:size] for r in whole]), fmpz_mat([r[size:] for r in whole])
    residues, modulus = [0] * (size * width), 1
    for count, prime in enumerate(_primes(), 1):
        try:
            # That this succeeds proves that the matrix is not singular.
            found = nmod_mat(left, prime).solve(nmod_mat(beside, prime)).entries()
        except ZeroDivisionError:
            return None
        inverse = pow(modulus, -1, prime)
        residues = [
            old + modulus * ((int(new) - old) * inverse % prime)
            for old, new in zip(residues, found, strict=True)
        ]
        modulus *= prime
        if count.bit_count() == 1:
            guesses = (_short_fraction(residue, modulus) for residue in residues)
            short = list(itertools.takewhile(lambda x: x is not None, guesses))
            if len(short) == len(residues) and left * (x := fmpq_mat(size, width, short)) == beside:
                return x
    return None
