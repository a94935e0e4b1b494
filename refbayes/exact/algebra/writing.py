"""From the normal form back to a formula, written so that little cancels when it is enclosed."""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations_with_replacement

from flint import fmpq

from refbayes.exact.algebra.polynomial import Atom, Kind, Monomial, Poly
from refbayes.exact.algebra.ranges import Ranges
from refbayes.exact.algebra.unknowns import Pick
from refbayes.exact.calculus.lattice.known_bounds import within
from refbayes.exact.core import deciding, graph
from refbayes.exact.core.arithmetic import from_fmpq as as_number
from refbayes.exact.core.arithmetic import product, total
from refbayes.exact.core.conditions import valid_by_construction
from refbayes.exact.core.number import HALF, INFINITY, ONE, ZERO, Number
from refbayes.exact.core.piecewise import CHOICE
from refbayes.exact.core.powers import PI, exp, log
from refbayes.exact.core.work import WORK
from refbayes.exact.special.gamma import beta, gamma, log_gamma

__all__ = ["Writer", "as_number"]


class Writer:
    def __init__(self, ranges: Ranges) -> None:
        self.ranges = ranges
        self.whole: set[Atom] = set()  # the variables that are counts
        self._atoms: dict[Atom, Number] = {}
        self._formulas: dict[Poly, Number] = {}

    def atom(self, root: Atom) -> Number:
        known, stack = self._atoms, [root]
        while root not in known:
            inner = (atom for arg in stack[-1].args for atom in arg.atoms())
            if waiting := [atom for atom in inner if atom not in known]:
                stack += waiting
            elif (atom := stack.pop()) not in known:
                with valid_by_construction():
                    known[atom] = self._from_arguments(atom)
        return known[root]

    def _from_arguments(self, atom: Atom) -> Number:
        """For an exponential, only its exponent: a monomial gathers them."""
        args = [self.formula(arg) for arg in atom.args]
        if atom.kind is Kind.VARIABLE:
            return graph.variable(atom.content)
        if atom.kind is Kind.CONSTANT:
            return atom.content
        if atom.kind is Kind.CALL:
            return atom.content.build(*args)
        if atom.kind in (Kind.LOG, Kind.LOG_GAMMA):
            return (log if atom.kind is Kind.LOG else log_gamma)(args[0])
        return within(args[0], args[1], INFINITY) if args[1:] else args[0]

    def _monomial(self, monomial: Monomial) -> Number:
        pairs = ((self.atom(atom), k) for atom, k in monomial if atom.kind is not Kind.EXP)
        powers = [x if k == 1 else x**k for x, k in pairs]
        if len(powers) < len(monomial):
            exponent = Poly.sum(atom.args[0] * k for atom, k in monomial if atom.kind is Kind.EXP)
            powers.append(self.exponential(exponent))
        return powers[0] if len(powers) == 1 else product(powers)

    def _plain(self, poly: Poly) -> Number:
        return total(as_number(c) * self._monomial(m) for m, c in poly.terms.items())

    def formula(self, poly: Poly) -> Number:
        if (value := poly.rational) is not None:
            return as_number(value)
        if poly not in self._formulas:
            WORK.spend(30 * len(poly))
            with valid_by_construction():
                is_plain = len(poly) == 1 or not poly.scope
                self._formulas[poly] = self._plain(poly) if is_plain else self._grouped(poly)
        return self._formulas[poly]

    def _grouped(self, poly: Poly) -> Number:
        """Each term is a constant, times a factor of degree two at most, times the rest."""
        groups: dict[Monomial, dict[Monomial, Number]] = defaultdict(dict)
        for monomial, constant in poly.collected(lambda atom: atom.scope).items():
            low = tuple(p for p in monomial if p[0].kind is Kind.VARIABLE and p[1] in (1, 2))
            low = low if sum(k for _, k in low) <= 2 else ()
            groups[tuple(pair for pair in monomial if pair not in low)][low] = self._plain(constant)
        return total(self._quadratic(low) * self._monomial(m) for m, low in groups.items())

    def _quadratic(self, terms: dict[Monomial, Number]) -> Number:
        """As a sum of squares, unless every term has one sign as it is."""
        atoms = sorted({atom for monomial in terms for atom, _ in monomial})
        squared = {atom for monomial in terms for atom, k in monomial if k == 2}
        squares = []
        if squared and (
            any(self.ranges.of_atom(atom)[0] < 0 for atom in atoms)
            or len(set(map(deciding.is_evidently_positive, terms.values()))) > 1
        ):
            for x in atoms:
                lead = terms.get(((x, 2),), ZERO)
                if not any(map(deciding.is_evidently_positive, (lead, -lead))):
                    continue
                del terms[((x, 2),)]
                # A variable with no square of its own would gain two, which cancel.
                linear = [m for m in terms if (x, 1) in m and {y for y, _ in m} <= squared]
                shifts = {
                    tuple(pair for pair in m if pair[0] != x): terms.pop(m) / (2 * lead)
                    for m in linear
                }
                shift = total(c * self._monomial(m) for m, c in shifts.items())
                squares.append(lead * (self.atom(x) + shift) ** 2)
                for m, n in combinations_with_replacement(shifts, 2):
                    (both,) = (Poly.of(m) * Poly.of(n)).terms
                    change = lead * shifts[m] * shifts[n] * (1 if m == n else 2)
                    terms[both] = terms.get(both, ZERO) - change
        return total([*squares, *(c * self._monomial(m) for m, c in terms.items())])

    def exponential(self, poly: Poly) -> Number:
        """exp(poly) as a product of powers, which is a fraction wherever they all are."""
        return product(self.exponential_apart(poly)) if poly else ONE

    def exponential_apart(self, poly: Poly) -> tuple[Number, Number]:
        """Two factors of it. The second has the irrational part of each Γ(number + count)."""
        with valid_by_construction():
            factors, rest = [], []
            gammas: dict[fmpq, fmpq] = defaultdict(fmpq)  # the power of Γ at each number in (0, 1]
            logs = poly.collected(lambda atom: atom.kind in (Kind.LOG, Kind.LOG_GAMMA))
            for monomial, power in logs.items():
                atom = monomial[0][0] if len(monomial) == 1 and monomial[0][1] == 1 else None
                if atom is not None and atom.kind is Kind.LOG:
                    factors.append(self.formula(atom.args[0]) ** self.formula(power))
                elif atom is not None and (count := power.rational) is not None:
                    start, factor = self._gamma(atom.args[0])
                    gammas[start] += count
                    factors.append(factor ** as_number(count))
                else:
                    rest.append(Poly.of(monomial) * power)
            for monomial, c in Poly.sum(rest).terms.items():  # an option may be the log of zero
                if (
                    len(monomial) == 1
                    and monomial[0][1] == 1
                    and isinstance((atom := monomial[0][0]).content, Pick)
                ):
                    options = (self.exponential(option * c) for option in atom.args[1:])
                    factors.append(atom.content.build(self.formula(atom.args[0]), *options))
                    rest.append(Poly({monomial: -c}))
            roots = (
                (PI**HALF if 2 * start == 1 else gamma(as_number(start))) ** as_number(count)
                for start, count in gammas.items()
            )
            return product([*factors, exp(self.formula(Poly.sum(rest)))]), product(roots)

    def _gamma(self, x: Poly) -> tuple[fmpq, Number]:
        """A number in (0, 1], and Γ(x) over Γ of it: a fraction, if x is that plus a count."""
        shift = x.terms.get((), fmpq(0))
        start = shift - shift.ceil() + 1
        if start == 1 or not self.is_whole(x - Poly.number(start)):
            return fmpq(1), gamma(self.formula(x))
        a, count = as_number(start), self.formula(x - Poly.number(start))
        return start, gamma(count + 1) / (beta(a, count + 1) * (a + count))

    def is_whole(self, poly: Poly) -> bool:
        return all(
            c.q == 1
            and all(self._is_count(atom) and k > 0 and k.denominator == 1 for atom, k in monomial)
            for monomial, c in poly.terms.items()
        )

    def _is_count(self, atom: Atom) -> bool:
        is_choice = atom.kind is Kind.CALL and atom.content is CHOICE
        return all(map(self.is_whole, atom.args[1:])) if is_choice else atom in self.whole
