"""Ratios of polynomials in opaque atoms: just enough algebra to settle ties.

Equal forms prove equal numbers. Unequal forms prove nothing.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from fractions import Fraction

from flint import fmpq, fmpz

from refbayes.exact.core.work import WORK

# Atoms, in order, with their exponents. Only positive atoms have fractional ones.
Monomial = tuple[tuple[int, Fraction | int], ...]
Polynomial = dict[Monomial, fmpq]

_UNIT: Polynomial = {(): fmpq(1)}
_MAX_PRODUCT_TERMS = 20_000
MAX_TERMS_IN_ALL = 400_000


class TooLong(Exception):
    """A form would pass a size limit. Its node is then left as an atom."""


class Atoms:
    """The numbers that one comparison treats as unknowns, and the work that it has left."""

    def __init__(self, most_bits: int, most_terms: int = MAX_TERMS_IN_ALL) -> None:
        self.most_bits, self._most_terms = most_bits, most_terms
        self.keys: list[Hashable] = []
        self.positive: set[int] = set()
        self.primes: dict[int, fmpz] = {}
        self._numbers: dict[Hashable, int] = {}
        self._terms = self._bits = 0

    def number(self, key: Hashable) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self.keys)
            self.keys.append(key)
        return self._numbers[key]

    def atom(self, key: Hashable, positive: bool = False) -> Form:
        atom = self.number(key)
        if positive:
            self.positive.add(atom)
        return Form(self, {((atom, 1),): fmpq(1)})

    def constant(self, value: fmpq | fmpz | int) -> Form:
        return Form(self, {(): fmpq(value)} if value else {})

    def spend(self, terms: int = 0, bits: float = 0) -> None:
        if terms > _MAX_PRODUCT_TERMS or bits > self.most_bits:
            raise TooLong
        WORK.spend(terms * (6 + bits / 100))
        self._terms += terms - 1 if terms else 0
        self._bits += int(bits) if bits > 10_000 else 0
        if (terms > 1 and self._terms > self._most_terms) or (
            bits > 10_000 and self._bits > 8 * self.most_bits
        ):
            raise TooLong

    def factors(self, value: fmpq) -> list[tuple[int, int]]:
        """A positive rational as powers of atoms, which are primes wherever factoring is quick."""
        result = []
        for whole, direction in ((value.p, 1), (value.q, -1)):
            for factor, count in _factored(whole):
                atom = self.number(("whole", factor))
                self.positive.add(atom)
                self.primes[atom] = factor
                result.append((atom, direction * count))
        return result

    def term(
        self, coefficient: fmpq, powers: Iterable[tuple[int, Fraction | int]]
    ) -> tuple[Monomial, fmpq]:
        """One term, with whole powers of primes moved into its coefficient."""
        exponents: dict[int, Fraction | int] = {}
        for atom, exponent in powers:
            exponents[atom] = exponents.get(atom, 0) + exponent
        for atom in exponents.keys() & self.primes.keys():
            whole, exponents[atom] = divmod(exponents[atom], 1)
            coefficient *= self.raised(fmpq(self.primes[atom]), int(whole))
        return tuple(sorted(pair for pair in exponents.items() if pair[1])), coefficient

    def raised(self, value: fmpq, exponent: int) -> fmpq:
        if abs(value) == 1:
            return value if exponent % 2 else fmpq(1)
        self.spend(bits=abs(exponent) * value.height_bits())
        return value**exponent

    def times(self, left: Polynomial, right: Polynomial) -> Polynomial:
        if left is _UNIT or right is _UNIT:
            return right if left is _UNIT else left
        self.spend(len(left) * len(right), _height(left) + _height(right))
        return _gather(
            self.term(a * b, first + second)
            for first, a in left.items()
            for second, b in right.items()
        )


def _factored(whole: fmpz) -> list[tuple[fmpz, int]]:
    if whole.bit_length() <= 80:
        return whole.factor()
    return whole.factor(trial_limit=500) if whole.bit_length() <= 4096 else [(whole, 1)]


def _height(polynomial: Polynomial) -> int:
    return max((coefficient.height_bits() for coefficient in polynomial.values()), default=0)


def _gather(terms: Iterable[tuple[Monomial, fmpq]]) -> Polynomial:
    result: Polynomial = {}
    for monomial, coefficient in terms:
        result[monomial] = result[monomial] + coefficient if monomial in result else coefficient
    return {monomial: coefficient for monomial, coefficient in result.items() if coefficient}


class Form:
    """top / bottom, where bottom is known not to be zero."""

    def __init__(self, atoms: Atoms, top: Polynomial, bottom: Polynomial = _UNIT) -> None:
        if not top:
            bottom = _UNIT
        elif bottom is not _UNIT:
            # Dividing through by a term makes proportional bottoms equal, and a lone term vanish.
            first = min(bottom)
            inverse = dict(
                [atoms.term(1 / bottom[first], [(a, -e) for a, e in first if len(bottom) == 1])]
            )
            top, bottom = atoms.times(top, inverse), atoms.times(bottom, inverse)
            if bottom == _UNIT:
                bottom = _UNIT
            elif top.keys() == bottom.keys() and len(top) > 1:
                factor = top[first]
                if all(top[monomial] == factor * bottom[monomial] for monomial in top):
                    top, bottom = {(): factor}, _UNIT
        self.atoms, self.top, self.bottom = atoms, top, bottom

    def constant(self) -> fmpq | None:
        if self.bottom is _UNIT and self.top.keys() <= {()}:
            return self.top.get((), fmpq(0))
        return None

    def whole(self) -> int | None:
        value = self.constant()
        return int(value.p) if value is not None and value.q == 1 else None

    def coefficient(self, term: Form) -> fmpq:
        """How much of a lone term it holds, if it is a polynomial."""
        [monomial] = term.top
        return self.top.get(monomial, fmpq(0)) if self.bottom is _UNIT else fmpq(0)

    def key(self) -> int:
        return self.atoms.number(
            tuple(
                frozenset((monomial, c.p, c.q) for monomial, c in part.items())
                for part in (self.top, self.bottom)
            )
        )

    def plus(self, others: Iterable[Form]) -> Form:
        times = self.atoms.times
        terms, bottom = list(self.top.items()), self.bottom
        for other in others:
            top = other.top
            if other.bottom != bottom:
                terms = list(times(_gather(terms), other.bottom).items())
                top, bottom = times(top, bottom), times(bottom, other.bottom)
            self.atoms.spend(bits=_height(top))
            terms += top.items()
        return Form(self.atoms, _gather(terms), bottom)

    def __add__(self, other: Form | fmpq | int) -> Form:
        return self.plus([other if isinstance(other, Form) else self.atoms.constant(other)])

    def __sub__(self, other: Form | fmpq | int) -> Form:
        return self + other * -1

    def __rsub__(self, other: int) -> Form:
        return self * -1 + other

    def __mul__(self, other: Form | fmpq | int) -> Form:
        other = other if isinstance(other, Form) else self.atoms.constant(other)
        if self.top == other.bottom:
            return Form(self.atoms, other.top, self.bottom)
        if self.bottom == other.top:
            return Form(self.atoms, self.top, other.bottom)
        times = self.atoms.times
        return Form(self.atoms, times(self.top, other.top), times(self.bottom, other.bottom))

    def __truediv__(self, other: Form) -> Form:
        return self * other.power(fmpq(-1))

    def _positive_term(self) -> list[tuple[int, Fraction | int]] | None:
        """The form as a product of powers of positive atoms, if it is one."""
        if self.bottom is _UNIT and len(self.top) == 1:
            [(monomial, coefficient)] = self.top.items()
            if coefficient > 0 and all(atom in self.atoms.positive for atom, _ in monomial):
                return [*monomial, *self.atoms.factors(coefficient)]
        return None

    def power(self, exponent: fmpq) -> Form:
        atoms, count = self.atoms, int(exponent.p)
        if not self.top:
            if count <= 0:
                raise TooLong
            return self
        if exponent.q > 1:
            powers = self._positive_term()
            if powers is None:
                # A root of an unknown: only its whole powers may be multiplied out.
                whole, rest = divmod(count, int(exponent.q))
                root = atoms.atom(("root", self.key(), rest, exponent.q))
                return root * self.power(fmpq(whole))
            share = Fraction(count, int(exponent.q))
            return Form(atoms, dict([atoms.term(fmpq(1), [(a, e * share) for a, e in powers])]))
        if count < 0:
            return Form(atoms, self.bottom, self.top).power(-exponent)
        if self.bottom is _UNIT and len(self.top) == 1:
            [(monomial, coefficient)] = self.top.items()
            term = atoms.term(
                atoms.raised(coefficient, count), [(a, e * count) for a, e in monomial]
            )
            return Form(atoms, dict([term]))
        if count > 32:
            return atoms.atom(("base", self.key())).power(exponent)
        result = atoms.constant(1)
        for _ in range(count):
            result *= self
        return result

    def exp(self) -> Form:
        atoms = self.atoms
        if self.bottom is not _UNIT:
            return atoms.atom(("exp", self.key()), positive=True)
        result = atoms.constant(1)
        for monomial, coefficient in self.top.items():
            key = atoms.keys[monomial[0][0]] if len(monomial) == 1 and monomial[0][1] == 1 else None
            if isinstance(key, tuple) and key[0] == "log of atom":
                base = Form(atoms, dict([atoms.term(fmpq(1), [(key[1], 1)])]))
            else:
                base = atoms.atom(("exp of", monomial), positive=True)
            result *= base.power(coefficient)
        return result

    def log(self) -> Form:
        atoms, powers = self.atoms, self._positive_term()
        if powers is None:
            return atoms.atom(("log", self.key()))
        terms = []
        for atom, exponent in powers:
            key = atoms.keys[atom]
            if isinstance(key, tuple) and key[0] == "exp of":
                logarithm = Form(atoms, {key[1]: fmpq(1)})
            else:
                logarithm = atoms.atom(("log of atom", atom))
            terms.append(logarithm * fmpq(exponent.numerator, exponent.denominator))
        return atoms.constant(0).plus(terms)
