"""Logarithms of sums as sums of positive terms, and polynomials that count their products."""

from __future__ import annotations

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from flint import fmpq, fmpq_mat, fmpz_mpoly_ctx

from refbayes.exact.algebra.algebra import Algebra
from refbayes.exact.algebra.polynomial import UNIT, Atom, Kind, Poly

_MOST_DEGREE, _MOST_CHANCES, _MOST_TERMS = 64, 12, 300
_MOST_STEPS = 300


def positive_terms(algebra: Algebra, poly: Poly) -> list[Poly] | None:
    """Terms that add up to it and are never negative, with 1 - p as a factor where that helps."""
    terms = [Poly({monomial: c}) for monomial, c in poly.terms.items()]
    if all(map(algebra.is_nonnegative, terms)):
        return terms
    poly = algebra.expanded(poly, effort=_MOST_TERMS)
    chances = [
        atom
        for atom in sorted(set(poly.atoms()))
        if atom.kind is Kind.VARIABLE
        and (ends := algebra.ranges.of_atom(atom))[0] >= 0 >= ends[1] - 1
    ]
    if len(chances) > _MOST_CHANCES or len(poly) > _MOST_TERMS:
        return None
    # Which variable comes first decides how many terms there are.
    orders = (chances[k:] + chances[:k] for k in range(len(chances) or 1))
    found = (_in_bernstein_form(algebra, poly, order) for order in orders)
    return min((terms for terms in found if terms is not None), key=len, default=None)


def _in_bernstein_form(algebra: Algebra, poly: Poly, chances: list[Atom]) -> list[Poly] | None:
    terms = [Poly({monomial: c}) for monomial, c in poly.terms.items()]
    if all(map(algebra.is_nonnegative, terms)):
        return terms
    if not chances:
        return None
    p, *others = chances
    powers = {dict(m).get(p, 0): c for m, c in poly.collected(lambda atom: atom is p).items()}
    degree = max(powers)
    if degree > _MOST_DEGREE or any(k < 0 or k.denominator > 1 for k in powers):
        return None
    chance, terms = Poly.of(((p, 1),)), []
    for k in range(int(degree) + 1):
        ways = ((c, math.comb(int(degree - j), int(k - j))) for j, c in powers.items() if j <= k)
        parts = _in_bernstein_form(algebra, Poly.sum(c * count for c, count in ways), others)
        if parts is None:
            return None
        rest = algebra.term(Kind.BASE, UNIT - chance, power=degree - k) if k < degree else UNIT
        terms += [part * algebra.power(chance, k) * rest for part in parts]
    return terms


def is_proved_nonnegative(algebra: Algebra, poly: Poly) -> bool:
    if algebra.is_nonnegative(poly):
        return True
    # Over a common denominator, the numerator may have further factors.
    rest = algebra.factors(algebra.factors(poly)[2])[2]
    return algebra.is_nonnegative(rest) or positive_terms(algebra, rest) is not None


def telescoped(algebra: Algebra, poly: Poly) -> Poly:
    """With log Γ(x + n) - log Γ(x) as a sum of n logarithms, so that the large parts are gone."""
    runs: dict[Poly, dict[int, Any]] = defaultdict(lambda: defaultdict(int))
    spellings: dict[Poly, list[Poly]] = defaultdict(list)
    others = {}
    for monomial, c in poly.terms.items():
        atom, power = monomial[0] if len(monomial) == 1 else (None, 0)
        if atom is not None and power == 1 and atom.kind is Kind.LOG_GAMMA and atom.scope:
            x = algebra.expanded(atom.args[0])
            shift = int(x.terms[()].floor()) if () in x.terms else 0
            runs[x - shift][shift] += c
            spellings[x - shift].append(atom.args[0] - shift)
        else:
            others[monomial] = c
    parts = [Poly(others)]
    for key, counts in runs.items():
        # A product such as (1 - p) k shows the sign that its expansion hides.
        x, first, last = min(*spellings[key], key, key=len), min(counts), max(counts)
        is_short = last - first <= _MOST_STEPS and min(counts.values()) < 0 < max(counts.values())
        if is_short and algebra.is_nonnegative(x + first):
            above = 0
            for k in range(first, last):
                above -= counts.get(k, 0)
                parts.append(algebra.log(x + k) * above)
            parts.append(algebra.log_gamma(x + last) * sum(counts.values()))
        else:
            parts += [algebra.log_gamma(x + shift) * c for shift, c in counts.items()]
    return Poly.sum(parts)


def balanced(algebra: Algebra, poly: Poly) -> Poly:
    """With a log(x) - a log(x + t) as -a log(1 + t / x), whose sign is plain however large a is."""
    logs = {
        monomial[0][0]: Poly({m: c for m, c in factor.terms.items() if Poly.of(m).scope})
        for monomial, factor in poly.collected(lambda a: a.kind is Kind.LOG and a.scope).items()
        if len(monomial) == 1 and monomial[0][1] == 1
    }
    changes = []
    for x in sorted(poly.scope):
        value, own = Poly.of(power := ((x, 1),)), [a for a in logs if a.scope == {x} and logs[a]]
        lines = [
            a for a in own if power in a.args[0].terms and a.args[0].terms.keys() <= {(), power}
        ]
        if not algebra.is_nonnegative(value) or Poly.sum(map(logs.__getitem__, lines)):
            continue
        for atom in (a for a in lines if len(a.args[0]) == 2 and a.args[0].terms[power] > 0):
            lead = value * atom.args[0].terms[power]
            rest = algebra.term(Kind.LOG, atom.args[0] * algebra.power(lead, -1))
            changes.append(logs[atom] * (algebra.log(lead) + rest - Poly.of(((atom, 1),))))
    return Poly.sum([poly, *changes])


def without_growth(algebra: Algebra, poly: Poly) -> Poly:
    """With log(a + b exp(x)) as x + log(a exp(-x) + b), where x is a positive variable.

    The sum is then bounded, and x joins the terms that would have had to cancel its growth.
    """

    def is_growth(atom: Atom) -> bool:
        is_plain = atom.kind is Kind.EXP and all(
            a.kind is Kind.VARIABLE for a in atom.args[0].atoms()
        )
        return is_plain and algebra.is_nonnegative(atom.args[0])

    changes = []
    for monomial, c in poly.terms.items():
        if len(monomial) != 1 or monomial[0][0].kind is not Kind.LOG or monomial[0][1] != 1:
            continue
        parts = monomial[0][0].args[0].collected(is_growth)
        if len(parts) == 2 and () in parts and len(growth := max(parts)) == 1 and growth[0][1] > 0:
            others = [atom for atom in parts[growth].atoms() if atom.kind is Kind.EXP]
            if any(growth[0][0].scope < atom.scope for atom in others):
                continue  # as in exp((y - m) / s), it is a part of one exponent
            fall = algebra.power(Poly.of(growth), -1)
            rest = algebra.term(Kind.LOG, algebra.product([parts[()], fall]) + parts[growth])
            changes.append((algebra.log(Poly.of(growth)) + rest - Poly.of(monomial)) * c)
    return Poly.sum([poly, *changes])


class Tally:
    """Polynomials that add up whole weights by tuples of counts: multiplying them adds the counts.

    They take + * and **. Counts that follow from others are left out until `rows` lists them.
    """

    def __init__(self, choices: Sequence[Sequence[tuple[int, ...]]], powers: Sequence[int]) -> None:
        """For a product that takes one row from each list of `choices`, `power` times."""
        pairs = list(zip(choices, powers, strict=True))
        width = len(choices[0][0])
        spans = [sum(n * max(row[j] for row in rows) for rows, n in pairs) for j in range(width)]
        order = sorted(range(width), key=spans.__getitem__)
        steps = {tuple(row[j] - rows[0][j] for j in order) for rows in choices for row in rows}
        reduced, rank = fmpq_mat(len(steps), width, [x for step in steps for x in step]).rref()
        basis = [dict(zip(order, row, strict=True)) for row in reduced.table()[:rank]]
        self._free = [next(j for j in order if row[j]) for row in basis]
        self._context = fmpz_mpoly_ctx.get(("t", rank), "lex")
        self.zero = self._context.constant(0)
        # Each count is a number, plus multiples of the free ones, over a denominator.
        first = [sum(n * rows[0][j] for rows, n in pairs) for j in range(width)]
        self._lines = []
        for j in range(width):
            slopes = [row[j] for row in basis]
            start = first[j] - sum(
                map(operator.mul, slopes, map(first.__getitem__, self._free)), fmpq(0)
            )
            below = math.lcm(*(int(c.q) for c in (start, *slopes)))
            self._lines.append([below, *(int((c * below).p) for c in (start, *slopes))])
        alike: Counter[frozenset[tuple[int, ...]]] = Counter()
        for rows, n in pairs:
            alike[frozenset(rows)] += n
        selections = math.prod(math.comb(n + len(rows) - 1, n) for rows, n in alike.items())
        self.most_terms = min(selections, math.prod(spans[j] + 1 for j in self._free))

    def term(self, counts: Sequence[int], weight: int) -> Any:
        return self._context.term(weight, tuple(map(counts.__getitem__, self._free)))

    def rows(self, tally: Any) -> tuple[list[list[int]], list[int]]:
        """A column for each count, and each term's weight."""
        tally = self.zero + tally
        weights = list(map(int, tally.coeffs()))
        free = [list(map(int, column)) for column in zip(*tally.monoms(), strict=True)]
        columns = []
        for below, start, *slopes in self._lines:
            column = [start] * len(weights)
            for slope, counts in zip(slopes, free, strict=False):
                column = (
                    [x + slope * k for x, k in zip(column, counts, strict=True)]
                    if slope
                    else column
                )
            columns.append([x // below for x in column] if below > 1 else column)
        return columns, weights
