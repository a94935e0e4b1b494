"""Bounds an integral outside a box: by concavity if it can, and otherwise sector by sector."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from refbayes.errors import Undecided
from refbayes.exact.calculus.lattice.arithmetics.growth import Growth
from refbayes.exact.calculus.lattice.arithmetics.intervals import EVERYTHING, Interval
from refbayes.exact.calculus.lattice.arithmetics.jets import Jet
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT, SECOND
from refbayes.exact.calculus.lattice.boxes import upper
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation
from refbayes.exact.calculus.lattice.fitting import Peak, with_gradients
from refbayes.exact.calculus.lattice.sectors import Sectors, log_integrals
from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.calculus.lattice.terms import Terms

_EXPONENTS = {"exp": slice(1), "logaddexp": slice(2, 3), "inner": slice(None)}
_DEAR = 1_500
_PATIENCE = 4.5 * SECOND
_RADII = 2.0 ** np.arange(3, 24)


def _is_quadratic(x: Term, degree: int = 2) -> bool:
    if x.op in ("sum", "total"):
        return all(_is_quadratic(arg, degree) for arg in x.args)
    is_pair = (x.op, len(x.args), x.data) in (("product", 2, None), ("power", 1, 2))
    is_square = is_pair and degree == 2 and all(_is_quadratic(arg, 1) for arg in x.args)
    return is_square or x.op in ("constant", "variable")


def _is_dome(quadratic: Term, chart: Chart) -> bool:
    """Whether it is concave, by Gershgorin's theorem along its own axes."""

    def hessian(axes: Array) -> Interval:
        ways = [Interval(axis[:, None]) + np.stack([axis, -axis])[:, None] for axis in axes]
        bends = Evaluation(chart, [Jet(EVERYTHING, way) for way in ways], ways[0].shape)(quadratic)
        both = bends.curvature + np.zeros(ways[0].shape)
        return (both[0] - both[1]) * 0.25

    units = np.eye(len(chart.centre))
    entries = hessian(np.linalg.eigh(np.nan_to_num(hessian(units).middle))[1])
    return bool((upper(entries.where(units == 1, abs(entries)).total()) < 0).all())


def _exponents(x: Term) -> list[int]:
    """The variables that look like logarithms, since they are exponentiated as they stand."""
    lines = (z for y in x.walk() if y.op in _EXPONENTS for z in y.args[_EXPONENTS[y.op]])
    pairs = (pair for y in lines for pair in y.parts or [(y, y)])
    return [y.data for by, y in pairs if y.op == "variable" and not by.rows]


class FarField:
    """`forms` are some ceilings, and then the log density itself."""

    def __init__(self, terms: Terms, forms: list[Term], peak: Peak, names: Sequence[str]) -> None:
        self.terms, self.forms, self.density, self.peak = terms, forms, forms[-1], peak
        self.is_mapped, self.names = peak.is_mapped, names
        self._centred = Chart(peak.place, np.eye(len(names)))
        self._known: dict[Term, tuple[float, Array]] = {}
        self._refused: dict[Term, tuple[float, str]] = {}

    def bound(self, weight: Term, goal: float) -> tuple[float, Array]:
        """Above log ∫ |weight| exp(density) outside a box, and that box's half-widths."""
        if weight in self._refused and goal <= self._refused[weight][0]:
            raise Undecided(self._refused[weight][1])
        if weight not in self._known or self._known[weight][0] > goal:
            try:
                found = self._by_concavity(weight, goal) or self._by_sectors(weight, goal)
            except Undecided as problem:
                self._refused[weight] = goal, str(problem)
                raise
            self._known[weight] = found
        return self._known[weight]

    @cached_property
    def _sectors(self) -> list[Sectors]:
        """What looks like a logarithm may go out as one: that comes first if its tail is normal."""
        guessed = [j for j in _exponents(self.density) if not self.is_mapped[j]]
        ways = [self.is_mapped, self.is_mapped | np.isin(np.arange(len(self.names)), guessed)]
        normal = {x.data for x in self.dome.walk() if x.op == "variable"}
        ways = ways[:1] if not guessed else ways[::-1] if normal.issuperset(guessed) else ways
        return [
            Sectors(self.terms, self.forms, self.peak, way, self.names, is_grouped)
            for is_grouped in [True] * self.density.may_be_grouped + [False]
            for way in ways
        ]

    def _by_sectors(self, weight: Term, goal: float) -> tuple[float, Array]:
        """Each way has a share of the work that is left. One that serves comes first later."""
        limit, refusals = ACCOUNT.spent + _PATIENCE, []
        for k, sectors in enumerate(self._sectors):
            share = 1 if sectors is self._sectors[-1] else 0.7
            try:
                found = sectors.bound(weight, goal, share * (limit - ACCOUNT.spent))
            except Undecided as problem:
                refusals.append(problem)
            else:
                self._sectors.insert(0, self._sectors.pop(k))
                return found
        raise refusals[0]

    @cached_property
    def dome(self) -> Term:
        """The quadratic summands, if they are concave together; or else zero."""
        terms, parts = self.terms, self.terms.expanded(self.density)[1]
        whole = terms.combination(
            (by, x) for by, x in parts if _is_quadratic(x) and x.op != "variable"
        )
        return whole if _is_dome(whole, self.peak.chart()) else terms.zero

    @cached_property
    def cone(self) -> tuple[Term, Interval, float] | None:
        """If the concave summands lie below top - fall × max |z|: the others, top and fall."""
        terms, chart, count = self.terms, self.peak.chart(), len(self.names)
        everywhere = Evaluation(chart, [Jet(EVERYTHING, EVERYTHING)] * count, ())
        shift, parts = terms.expanded(terms.minus(self.density, self.dome))
        jets = {x: everywhere(x) for x in (terms.product(*pair) for pair in parts)}
        is_concave = {x: j.curvature.hi <= 0 <= j.value.size for x, j in jets.items()}
        concave = terms.sum(shift, self.dome, *(x for x in jets if is_concave[x]))
        # The tangent plane on the side of the largest |z| serves there.
        normals = np.vstack([np.eye(count), -np.eye(count)])
        # Far tangents, as of a wide prior, give a weak bound: worth having if sectors cost much.
        for distance in (2, 0.5, 8, *[64, 512, 4096] * (self.density.cost * count > _DEAR)):
            jet = with_gradients(chart, distance * normals)(concave)
            gradients = jet.slope + np.zeros(normals.T.shape)
            outwards = (gradients * normals.T).total()
            rise = outwards + (abs(gradients) * (normals.T == 0).astype(float)).total()
            if (fall := -upper(rise).max()) > 0.01:
                top = Interval(upper(jet.value - outwards * distance).max())
                return terms.sum(*(x for x in jets if not is_concave[x])), top, fall
        return None

    def _by_concavity(self, weight: Term, goal: float) -> tuple[float, Array] | None:
        """One cell for each radius, in which log max |z| runs out to infinity."""
        if self.cone is None:
            return None
        (rest, top, fall), matrix, count = self.cone, self.peak.chart().matrix, len(self.names)
        widths = Interval(abs(matrix).T).total().hi
        radius = Growth.of(monomial=(Interval(_RADII[None]), Interval(np.ones((1, 1)))))
        z = [radius.scaled(Interval(-width, width)) for width in widths]
        at = Evaluation(self._centred, z, (1, len(_RADII)))
        surface = Interval(2 * np.diag(matrix)).log().total() + Interval(1.0 * count).log()
        volume = radius.log().scaled(Interval(1.0 * count)) + radius.lift(surface + top)
        size = at(self.terms.log_size(weight))
        height = Growth.sum([volume, radius.scaled(Interval(-fall)), at(rest), size])
        errors = log_integrals(height.base, height.slopes)
        if not (errors <= goal).any():
            return None
        first = (errors <= goal).argmax()
        return errors[first], widths * _RADII[first]
