"""Unknowns in which the log density is quadratic are removed together, in a sparse order."""

from __future__ import annotations

from collections.abc import Collection
from fractions import Fraction
from functools import cached_property

from refbayes.errors import TooLarge, Undecided
from refbayes.exact import MAX_DIMENSIONS, PI, is_infinite, log
from refbayes.exact.algebra import (
    NOUGHT,
    UNIT,
    Atom,
    Floors,
    Form,
    Kind,
    Poly,
    Squares,
    added,
    cancelled,
    centred,
    curved_squares,
    factored,
    matrix_of,
    pencil_of,
    poles_apart,
    tabulated,
)
from refbayes.models.engine.density import Density, Factor, elimination_order, named
from refbayes.models.engine.integrals import too_many
from refbayes.models.engine.normal_steps import NormalBlock, NormalStep
from refbayes.models.engine.steps import Step

_MOST_WORK, _MOST_CENTRED, _WIDEST = 3_000_000, 16, 32

RULE = "The log density is quadratic in {}, which the Gaussian rule removes exactly."


def _is_quadratic(factor: Factor, x: Atom, others: set[Atom]) -> bool:
    """Whether the terms that hold x are so, in it and the others together."""
    for monomial in factor.content.terms:
        if any(x in atom.scope for atom, _ in monomial):
            powers = [k for atom, k in monomial if atom is x or atom in others]
            is_plain = all(atom is x or x not in atom.scope for atom, _ in monomial)
            if not is_plain or sum(powers) > 2 or any(k not in (1, 2) for k in powers):
                return False
    return True


def gaussian_block(density: Density, free: dict[Atom, list[Factor]]) -> set[Atom]:
    """As many unknowns as can be had in which the density is jointly normal."""
    block: set[Atom] = set()
    for x in sorted(free, key=lambda x: (len(free[x]), -x)):
        lower, upper, *_ = extent = density.ranges[x]
        is_real = extent.is_continuous and is_infinite(lower) and is_infinite(upper)
        if is_real and all(_is_quadratic(factor, x, block) for factor in free[x]):
            block.add(x)
    return block


def remove_gaussian(density: Density, block: set[Atom]) -> list[Step]:
    factors = density.remove(block)
    are_squares = _are_squares(density, factors, block)
    if are_squares and (
        found := curved_squares(density.algebra, [f.written for f in factors if f.written], block)
    ):
        return _remove_by_rows(density, *found)
    order = elimination_order((factor.scope for factor in factors), dict.fromkeys(block, 1))
    if sum(width**2 for width in order.values()) > _MOST_WORK:
        raise TooLarge(
            f"the normal unknowns {named(block)} are tied together past the limit, which is about "
            "that of 200 in one regression"
        )
    steps = _remove_pencils(density, factors, order) if are_squares else []
    gone = {x for step in steps for x in step.variables}
    factors = [factor for factor in factors if gone.isdisjoint(factor.scope)]
    work = _Elimination(density, factors, [x for x in order if x not in gone], are_squares)
    steps += map(work.remove, work.turns)
    terms = [*work.logs, *_residuals(density, work.squares)]
    density.add(Poly.sum(terms) * Fraction(-1, 2))
    return steps


def _remove_pencils(density: Density, factors: list[Factor], widths: dict[Atom, int]) -> list[Step]:
    """Each set of tied unknowns whose pivots would be long."""
    steps, turns = list[Step](), {x: k for k, x in enumerate(widths)}
    for part in density.part(widths, factors).independent_parts(widths):
        order = sorted(part.remaining, key=turns.__getitem__)
        parents = _locations(part) if order[1:] else []
        if not order[1:] or parents[1:]:
            continue
        places = dict.fromkeys([*order, *parents])
        matrices = [matrix_of(factor.content, places) for factor in part.factors]
        work = sum((widths[x] + 2) ** 2 for x in order)
        if pencil := pencil_of(Floors(density.algebra, matrices, [*places]), work, bool(parents)):
            steps.append(NormalBlock(pencil, parents, RULE))
            rest = pencil.minimum() - _log_of_two_pi(density) * len(order)
            density.add((pencil.log_determinant() + rest) * Fraction(-1, 2))
    return steps


def _locations(part: Density) -> list[Atom]:
    """The other unknowns that would have joined these, but for their own priors or ranges."""
    found = set(part.remaining)
    for x in sorted(frozenset().union(*(factor.scope for factor in part.factors)) - found):
        own = [factor for factor in part.factors if x in factor.scope]
        if part.ranges[x].is_continuous and all(_is_quadratic(f, x, found) for f in own):
            found.add(x)
    return sorted(found - part.remaining)


def _log_of_two_pi(density: Density) -> Poly:
    return density.algebra.read(log(2 * PI))


def _are_squares(density: Density, factors: list[Factor], block: set[Atom]) -> bool:
    """Whether each factor was written as minus a sum of squares with no negative weight."""
    return all(
        factor.written is not None
        and all(
            all(k == 2 for _, k in monomial) and density.algebra.is_nonnegative(-c)
            for monomial, c in factor.written.in_terms_of(block).items()
        )
        for factor in factors
    )


def _remove_by_rows(density: Density, squares: Squares, order: list[Atom]) -> list[Step]:
    algebra, steps = density.algebra, list[Step]()
    floor = squares.floor(order, lambda x: density.ranges[x].ends)
    terms = [_log_of_two_pi(density) * -len(order)]
    for x in order:
        pivot, slopes = squares.remove(x)
        _require_positive(density, pivot, x)
        terms.append(algebra.log(pivot))
        mean = -Poly.sum(slope * _value(y) for y, slope in slopes.items())
        steps.append(NormalStep(algebra, x, mean, algebra.power(pivot, -1), RULE))
    density.add(Poly.sum([*terms, squares.minimum(floor)]) * Fraction(-1, 2))
    return steps


class _Elimination:
    def __init__(
        self, density: Density, factors: list[Factor], order: list[Atom], are_squares: bool
    ) -> None:
        self.density, self.algebra, self._are_squares = density, density.algebra, are_squares
        self.turns = {x: k for k, x in enumerate(order)}
        self.matrices = [matrix_of(factor.content, self.turns) for factor in factors]
        self.form = Form(self.algebra, self.matrices)
        self.logs = [_log_of_two_pi(density) * -len(order)]
        self.squares: list[Poly] = []
        self.shifts: dict[Atom, Poly] = {}  # a centred row stands for its unknown plus this
        self._floors: dict[Atom, Floors] = {}

    def remove(self, x: Atom) -> NormalStep:
        algebra, form = self.algebra, self.form
        if x not in self.shifts and _is_sealed(diagonal := cancelled(algebra, form.diagonal(x))):
            _require_few_scales(self.density, diagonal, form.neighbours(x))
            self._centre(form.tied_to(x, _MOST_CENTRED))
        pivot, row, rest = form.front(x)
        pivot = factored(algebra, pivot)
        if self._needs_floor(pivot):
            pivot = self._floors_at(x).bounded(pivot, x)
        _require_positive(self.density, pivot, x)
        self.logs.append(algebra.log(pivot))
        if least := form.complete(pivot, row, rest):
            if self._needs_floor(least):
                least = self._floors_at(x).bounded(least)
            self.squares.append(least)
        variance = algebra.power(pivot, -1)
        pull = Poly.sum(c * (_value(y) + self.shifts.get(y, NOUGHT)) for y, c in row.items())
        return NormalStep(algebra, x, -pull * variance - self.shifts.get(x, NOUGHT), variance, RULE)

    def _centre(self, shared: list[Atom]) -> None:
        """The last few unknowns, whose entries are long sums over the groups that share them."""
        if len(shared) > _MOST_CENTRED:
            return
        matrix = added(self.form.take(shared))
        if len(frozenset().union(*(entry.scope for entry in matrix.values()))) > _MOST_CENTRED:
            self.form.add(matrix)  # no integral could have so many scales
            return
        shared.sort(key=self.turns.__getitem__)
        others = [factor.content for factor in self.density.factors if factor.is_read]
        others.append(Poly.sum(self.logs) * Fraction(-1, 2))
        matrix, shifts = centred(self.algebra, matrix, shared, Poly.sum(others))
        # Over the data's weight, the entries vary only with the ratios of the scales.
        unit = self._floors_at(shared[0]).main_weight if self._are_squares else UNIT
        ratios = [entry * self.algebra.power(unit, -1) for entry in matrix.values()]
        logs, *ratios = tabulated(self.algebra, Poly.sum(self.logs), ratios)
        self.logs = [logs]
        entries = zip(matrix, ratios, strict=True)
        self.form.add({at: unit * self.algebra.term(Kind.SEALED, c) for at, c in entries if c})
        for x, multiples in shifts.items():
            self.shifts[x] = Poly.sum(_value(y) * c for y, c in multiples.items())

    def _needs_floor(self, entry: Poly) -> bool:
        return _is_sealed(entry) and self._are_squares

    @cached_property
    def _whole(self) -> Form:
        return Form(self.algebra, self.matrices)

    def _floors_at(self, x: Atom) -> Floors:
        if x not in self._floors:
            tied = sorted(self._whole.tied_to(x), key=self.turns.__getitem__)
            self._floors |= dict.fromkeys(tied, Floors(self.algebra, self._whole.take(tied), tied))
        return self._floors[x]


def _value(x: Atom) -> Poly:
    return Poly.of(((x, 1),) if x else ())


def _is_sealed(entry: Poly) -> bool:
    return bool(entry.scope) and any(atom.kind is Kind.SEALED for atom in entry.atoms())


def _require_few_scales(density: Density, pivot: Poly, tied: Collection[Atom]) -> None:
    """No rule sees into a sealed sum, though one common scale may come out of it."""
    sealed = frozenset().union(*(x.scope for x in pivot.atoms() if x.kind is Kind.SEALED))
    if len(scales := [x for x in sealed if density.ranges[x].is_continuous]) > MAX_DIMENSIONS + 1:
        raise too_many(scales, "at least ")
    if scales[1:] and len(tied) > _WIDEST:
        raise TooLarge(
            f"{named(tied)} are all tied together, which is too many with the unknown scales "
            f"{named(scales)}: fix a scale at a known value, or use fewer groups"
        )


def _residuals(density: Density, squares: list[Poly]) -> list[Poly]:
    """The sums of squares that are left, each with any terms that it nearly cancels.

    Those with no long divisor are multiplied out, so that further rules can see their terms.
    """
    algebra, results = density.algebra, []
    for entry in squares:
        if any(atom.kind is Kind.SEALED for atom in entry.atoms()) or not any(
            atom.args and atom.scope and k < 0 for m in entry.terms for atom, k in m
        ):
            results.append(algebra.expanded(entry, most=1))
            continue
        parts = [entry]
        for k, factor in enumerate(density.factors if len(squares) < 4 else ()):
            if factor.is_read and factor.scope and factor.scope <= entry.scope:
                terms = factor.content.collected(lambda atom: atom.args and atom.scope)
                parts.append(terms.get((), NOUGHT) * -2)
                density.factors[k] = Factor(factor.scope, factor.content - terms.get((), NOUGHT))
        apart = poles_apart(algebra, cancelled(algebra, Poly.sum(parts)))
        poles = apart.collected(lambda atom: atom.args and atom.scope).get((), NOUGHT)
        results += [poles, cancelled(algebra, apart - poles)]
    return results


def _require_positive(density: Density, pivot: Poly, x: Atom) -> None:
    why = "its prior is flat, and its column in the data is zero or collinear with others"
    try:
        density.assume_positive(pivot, (x,), why)
    except Undecided:
        raise Undecided(
            f"{named([x])} is collinear with other unknowns, or too nearly so to tell; "
            "if it is, the posterior is improper"
        ) from None
