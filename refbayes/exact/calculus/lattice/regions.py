"""A density on a region whose limits may depend on earlier variables, mapped to all of space.

A region is cut wherever a formula has a kink or a pole that can be solved for one variable.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb
from threadpoolctl import ThreadpoolController

from refbayes.errors import InvalidInput, TooLarge, Undecided, Undefined
from refbayes.exact.calculus.functions.function import Function, slope_of, substituted
from refbayes.exact.calculus.functions.structure import has_kinks
from refbayes.exact.calculus.lattice import boxes
from refbayes.exact.calculus.lattice.arithmetics.precise import Balls
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT
from refbayes.exact.calculus.lattice.ceilings import forms_of
from refbayes.exact.calculus.lattice.draws import Sampler
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation
from refbayes.exact.calculus.lattice.far_field import FarField
from refbayes.exact.calculus.lattice.fitting import Peak, at_points, peak_of
from refbayes.exact.calculus.lattice.marginals import Profile
from refbayes.exact.calculus.lattice.mesh import PRICES, Mesh
from refbayes.exact.calculus.lattice.solving import sign_factors
from refbayes.exact.calculus.lattice.term import POSITIVE, Term
from refbayes.exact.calculus.lattice.terms import Terms
from refbayes.exact.calculus.lattice.tiling import MOST_NODES
from refbayes.exact.calculus.lattice.translation import Translation
from refbayes.exact.core import arithmetic, balls, conditions, graph, inputs, powers
from refbayes.exact.core.conditions import Check
from refbayes.exact.core.limits import FIRST_COSTLY_BITS
from refbayes.exact.core.number import INFINITY, ZERO, Number, Real, is_infinite

Limits = Sequence[tuple[Number, Number]]

_MOST_CUTS = 6
_DRAW_BITS = 22  # it would take over 10**13 draws to tell them from the true law's
# Its threads gain nothing on these small products, and on a busy machine they cost twenty times.
_BLAS = ThreadpoolController().select(user_api="blas")


@contextmanager
def working(bits: int = 0, estimate: float = 0) -> Iterator[None]:
    """Infinities and NaNs have their meanings here. The precision's lock guards the meshes too."""
    with balls.precision(128 + bits // 32 * 32), np.errstate(all="ignore"):
        try:
            with (
                conditions.valid_by_construction(),
                _BLAS.limit(limits=1),
                ACCOUNT.shared(estimate),
            ):
                yield
        except RecursionError:
            raise TooLarge("a formula is nested too deeply to be integrated") from None


class _Cut(Exception):
    """The region must be cut where the variable `args[0]` is `args[1]`, in a new order."""


class Region:
    """`formula` is the logarithm of the density, or with `is_log` false the integrand itself.

    It is integrated only where all the `fences` are positive: see `far_limits.py`.
    """

    def __init__(
        self,
        formula: Function,
        limits: Limits,
        names: Sequence[str],
        order: Sequence[int],
        is_log: bool = True,
        fences: Sequence[Number] = (),
        parent: Region | None = None,
    ) -> None:
        self.formula, self.limits, self.names, self.order = formula, limits, names, order
        self.is_log, self.fences, self.terms = is_log, fences, Terms()
        self.cuts: int = parent.cuts + 1 if parent else 0
        self.serials: Iterator[int] = parent.serials if parent else itertools.count()
        self._may_be_cut = next(self.serials) < 2 * 2**_MOST_CUTS or self.cuts < _MOST_CUTS
        self.is_ordered = not isinstance(order, range)  # or else any order will do
        self.is_mapped = np.array([not all(map(is_infinite, pair)) for pair in limits])
        self.translated = Translation(self.terms, {}, self._side, self._require)
        self.log_slopes = [self.terms.zero] * len(names)  # of each variable by its mapped one
        self._plain = Chart(np.zeros(len(names)), np.eye(len(names)))
        self._parts: dict[tuple[int, Term], list[Region]] = {}
        self._ceilings: list[Term] = []
        self._meshes: list[Mesh] = []
        self._tails: dict[tuple[int, float, bool, int], Profile] = {}
        self._profiles: dict[tuple[Mesh, int, Term], Profile] = {}

    @cached_property
    def _density(self) -> tuple[Term, Term]:
        """In the mapped variables: the logarithm of its positive factors, and its other ones."""
        terms = self.terms
        for j in self.order:
            s = value = terms.node("variable", data=j)
            lower, upper = (None if is_infinite(x) else self.translated(x) for x in self.limits[j])
            if lower and upper:
                width, shares = terms.minus(upper, lower), (s, terms.minus(terms.zero, s))
                value = terms.sum(lower, terms.product(width, terms.expit(s)))
                self.log_slopes[j] = terms.sum(*map(terms.log, [width, *map(terms.expit, shares)]))
            elif lower or upper:
                self.log_slopes[j] = s if lower else terms.minus(terms.zero, s)
                gap = terms.exp(self.log_slopes[j])
                value = terms.sum(lower, gap) if lower else terms.minus(upper or gap, gap)
            self.translated.variables[self.formula.parameters[j]] = value
        body = self.translated(self.formula.body)
        density, factor = (body, terms.one) if self.is_log else terms.split(body)
        if factor is terms.zero or terms.expanded(density)[0] is terms.constant(-INFINITY):
            return terms.zero, terms.zero
        self.translated.check(self.formula.checks)
        density = terms.sum(density, *self.log_slopes)
        *self._ceilings, density = forms_of(terms, density, len(self.names))
        return density, factor

    @cached_property
    def _ridge(self) -> tuple[Any, ...]:
        """Where to cut, if a ridge runs out across the sectors and leaves them no bound."""
        if not (ridges := self.translated.ridges[:_MOST_CUTS]) or self.cuts + 1 >= len(self.names):
            return ()
        with suppress(Undecided):
            self.far_field.bound(self._density[1], 1e200)
            return ()
        try:
            for margin in ridges:
                self._side_of(margin)
        except _Cut as cut:
            return cut.args
        return ()

    def weighted(self, weight: Function) -> list[tuple[Region, Term]]:
        """The parts on which both the density and a weight are smooth, with the weight on each."""
        try:
            if (factor := self._density[1]) is self.terms.zero:
                return []
            if self._ridge:
                raise _Cut(*self._ridge)
            term = self.terms.product(factor, self.translated(weight.body))
            self.translated.check(weight.checks)
        except _Cut as cut:
            j, root, order = cut.args
            if (key := (j, self.translated(root))) not in self._parts:
                halves = (self.limits[j][0], root), (root, self.limits[j][1])
                self._parts[key] = [self._part(j, half, order) for half in halves]
            return [pair for part in self._parts[key] for pair in part.weighted(weight)]
        return [] if term is self.terms.zero else [(self, term)]

    def _part(self, j: int, ends: tuple[Number, Number], order: Sequence[int]) -> Region:
        limits = [*self.limits[:j], ends, *self.limits[j + 1 :]]
        return Region(self.formula, limits, self.names, order, self.is_log, self.fences, self)

    def _side_of(self, margin: Number) -> int:
        return self._side(margin, self.translated(margin))

    def _side(self, margin: Number | None, term: Term) -> int:
        if term.sign or self.terms.minus(self.terms.zero, term).sign == POSITIVE:
            return 1 if term.sign else -1
        everywhere = np.full((1, len(self.names)), np.inf)
        values = boxes.on_boxes(self._plain, -everywhere, everywhere)(term)
        if (values.lo >= 0).all() or (values.hi < 0).all():
            return 1 if (values.lo >= 0).all() else -1
        if not (isinstance(margin, Real) and margin.free):
            return 0 if margin is None else -1 if margin < 0 else 1
        shift, scale, core = arithmetic.parts(margin)
        if core.op is arithmetic.PRODUCT and not shift:
            return self._side_of_product((scale, *core.args))
        if core.op is powers.POWER and arithmetic.known(core.args[1]) == -1:
            return self._side_of_product((core.args[0], shift * core.args[0] + scale))
        return self._side_along(margin)

    def _side_of_product(self, factors: Sequence[Number]) -> int:
        """A factor with kinks may be zero on some mass, and the product is not negative there."""
        side = math.prod(map(self._side_of, factors))
        flat = (x for x in factors if has_kinks(x) and self._side_of(x) > 0)
        return 0 if side < 0 and any(self.translated(x).sign != POSITIVE for x in flat) else side

    def _side_along(self, margin: Real) -> int:
        """By its root in its last variable. Before any cut, one in which it is straight may be."""
        variables = self.formula.parameters
        held = [j for j in self.order[::-1] if variables[j] in margin.free]
        others = [j for j in held if not (self.cuts or (self.is_ordered and j == self.order[0]))]
        try:
            slopes = {j: slope_of(margin, variables[j]) for j in (held[0], *others)}
        except Undecided:
            return 0
        j = min(slopes, key=lambda j: variables[j] in getattr(slopes[j], "free", ()))
        variable, slope = variables[j], slopes[j]
        is_bent = variable in getattr(slope, "free", ())
        nodes = graph.walk([margin], lambda x: variable in x.free)
        nodes += graph.walk([margin if is_bent else slope], lambda x: x.free)
        if any(node.op.has_branches for node in nodes):
            return 0  # a factor may be zero in one of them
        if is_bent:
            factors = sign_factors(margin, variable, self._side_of)
            return 0 if factors is None else self._side_of_product(factors)
        if self.translated(slope) is self.terms.zero or not (direction := self._side_of(slope)):
            return 0
        root, (lower, upper) = -substituted(margin, {variable: ZERO}) / slope, self.limits[j]
        sides = []
        for gap, side in ((lower - root, direction), (root - upper, -direction)):
            sides.append(-1 if is_infinite(gap) else self._side_of(gap))
            if sides[-1] > 0:
                return side
        if sides == [-1, -1] and self._may_be_cut:
            order = self.order if j == held[0] else sorted(self.order, key=lambda k: k == j)
            raise _Cut(j, root, order)
        return 0

    def _require(self, margin: Term, check: Check) -> None:
        """Prove that a margin is nowhere negative, or refuse it."""
        hi = np.full((1, len(self.names)), np.inf)
        lo = -hi
        while not margin.sign and len(lo):
            values = boxes.on_boxes(self._plain, lo, hi)(margin)
            if (values.hi < 0).any():
                try:
                    check(inputs.number(f"{values.hi[values.hi < 0].max():.2g}"))
                except (InvalidInput, Undefined) as refusal:
                    place = f"in part of the range of {', '.join(self.names)}"
                    raise type(refusal)(f"{place}: {refusal}") from None
            is_open_ = ~(values.lo + np.zeros(len(lo)) >= 0).reshape(-1, len(lo)).all(0)
            lo, hi = lo[is_open_], hi[is_open_]
            if len(lo) * 2 ** len(self.names) * margin.cost > 1e6 or (hi - lo < 1e-9).any():
                raise Undecided(
                    "a likelihood, or a parameter in one, could not be proved valid for all "
                    f"values of {', '.join(self.names)}"
                )
            ends = np.arcsinh(lo).clip(-40, 39), np.arcsinh(hi).clip(-39, 40)
            cuts = np.sinh(sum(ends) / 2).clip(lo, hi)
            lo, hi, _ = boxes.halves(lo, hi, np.ones(lo.shape, bool), cuts)

    @cached_property
    def far_field(self) -> FarField:
        density, factor = self._density
        peak = peak_of(self.terms.sum(density, self.terms.log_size(factor)), self.is_mapped)
        return FarField(self.terms, [*self._ceilings, density], peak, self.names)

    def peak_if_smooth(self) -> Peak | None:
        """None if the formula has a kink, or may have no value somewhere."""
        try:
            density = self.terms.sum(*self._density)
        except _Cut:
            return None
        everywhere = np.full((1, len(self.names)), np.inf)
        values = boxes.on_boxes(self._plain, -everywhere, everywhere)(density)
        is_smooth = self._density[1] is not self.terms.zero and (values.size >= 0).all()
        return self.far_field.peak if is_smooth else None

    def mesh(self, bits: int, axis: int | None = None) -> Mesh:
        """The finest of the cheap ones that serve, whose values a later request can use again.

        `axis` is not slanted.
        """
        found = [
            mesh
            for mesh in self._meshes
            if mesh.serves(bits)
            and (axis is None or np.count_nonzero(mesh.chart.matrix[axis]) == 1)
        ]
        if not found:
            return self._new_mesh(bits, axis or 0)
        costs = {mesh: mesh.tiling.nodes.sum() * PRICES[mesh.dtype] for mesh in found}
        cheap = (mesh for mesh in found if costs[mesh] <= 3 * min(costs.values()))
        return max(cheap, key=lambda mesh: mesh.bits)

    def _new_mesh(self, bits: int, axis: int) -> Mesh:
        for mesh in self._meshes[1:] if len(self.names) > 3 else ():  # to save memory
            for panel in mesh.tiling.panels:
                panel.kept = []
        fences = list(map(self.translated, self.fences))
        self._meshes.append(Mesh(self.far_field, self.far_field.peak.chart(axis), bits, fences))
        return self._meshes[-1]

    def integral(self, weight: Term, bits: int) -> arb:
        mesh = self.mesh(max(bits, FIRST_COSTLY_BITS))
        with working(mesh.bits):
            try:
                if not mesh.tiling.panels and weight is not self._density[1]:
                    mesh.integral(self._density[1], mesh.bits)
                return mesh.integral(weight, bits)
            except Undecided:
                with suppress(Undecided, _Cut):  # a formula with no value has better words
                    self.translated.check(self.formula.checks, is_thorough=True)
                raise

    @cached_property
    def _first_look(self) -> tuple[Mesh, int, int, int, float]:
        """The mesh, and as it then was: its bits, its two numbers of nodes, and its work."""
        mesh = self.mesh(FIRST_COSTLY_BITS)
        if not mesh.tiling.panels:
            mesh.integral(self._density[1], FIRST_COSTLY_BITS)
        stored = sum(x.nodes for x in mesh.tiling.panels)
        return mesh, mesh.bits, int(mesh.tiling.nodes.sum()), stored, mesh.work

    def work_for(self, bits: int) -> float:
        """About what so many bits take, from what the first few took."""
        mesh, first, nodes, stored, work = self._first_look
        dtype, growth = mesh.type_for(bits), ((bits + 14) / (first + 14)) ** len(self.names)
        if nodes * growth > MOST_NODES[dtype]:
            return math.inf
        at_nodes = nodes * mesh.node_cost(dtype) + 3 * stored * PRICES[dtype]
        return max(at_nodes * growth, work * growth**0.75)

    def profile(self, axis: int, weight: Term, bits: int) -> Profile:
        """For a variable whose limits are numbers. Its series loses a few bits to rounding."""
        key = (mesh := self.mesh(bits + 4 * (len(self.names) < 3), axis)), axis, weight
        if key not in self._profiles or self._profiles[key].bits < bits:
            with working(mesh.bits):
                self._profiles[key] = Profile(mesh, axis, weight, bits)
        return self._profiles[key]

    def distance(self, axis: int, x: arb) -> float:
        """About how many spreads a variable's value lies above the peak."""
        peak, place = self.far_field.peak, float(self.places(axis, x, x)[0])
        return float((place - peak.place[axis]) / peak.spreads[axis])

    def tail(self, axis: int, x: arb, is_upper: bool, bits: int) -> arb:
        """The mass beyond a value, from a mesh that starts just before it."""
        chart, places = self.far_field.peak.chart(axis), self.places(axis, x, x)
        way = 1 if is_upper else -1
        edge = (places[not is_upper] - chart.centre[axis]) / chart.matrix[axis, axis] * way
        if abs(edge) < 2**20:
            start = math.floor(float(edge) * 2**20 - 1) / 2**20 * way
            if (key := (axis, start, is_upper, bits)) not in self._tails:
                window = np.outer([-1, 1], np.full(len(self.names), np.inf))
                window[int(not is_upper), axis] = start
                fences = list(map(self.translated, self.fences))
                mesh = Mesh(self.far_field, chart, bits + 4, fences, (window[0], window[1]))
                self._tails[key] = Profile(mesh, axis, self.terms.one, bits)
            profile = self._tails[key]
        else:
            profile = self.profile(axis, self.terms.one, bits)
        below = profile.below(*places)
        return (profile.whole - below if is_upper else below) + profile.error

    def places(self, axis: int, lo: arb, hi: arb) -> tuple[arb, arb]:
        """Below and above the mapped variable, for values between two. They are finite."""
        huge, found = arb(2) ** 2**20, []
        for x, way in ((lo.lower(), -1), (hi.upper(), 1)):
            x = x if x.is_finite() else huge * x.sgn()
            place = arb(0) if self.is_mapped[axis] else x
            for end, side in zip(self.limits[axis], (1, -1), strict=True):
                if not is_infinite(end):
                    gap = (x - graph.enclose(end)) * side
                    gap = gap.upper() if side == way else gap.lower()
                    place += side * (gap.log() if gap > 0 else -huge)
            found.append(place)
        return found[0], found[1]

    def at(self, term: Term, place: arb) -> arb:
        """For a term in just one of the mapped variables."""
        at = Evaluation(self._plain, [Balls(place)] * len(self.names), (), object)
        return at(term).array[()]

    @cached_property
    def variables(self) -> list[Term]:
        return [self.translated.variables[x] for x in self.formula.parameters]

    @cached_property
    def sampler(self) -> Sampler:
        mesh = self.mesh(bits := _DRAW_BITS if len(self.names) < 4 else FIRST_COSTLY_BITS)
        return Sampler(mesh, self.variables, mesh.integral(self.terms.one, bits))

    def typical(self, weight: Term) -> float:
        """Its value at the peak."""
        peak = self.far_field.peak
        return float(at_points(peak.chart(), 0 * peak.place)(weight).middle)
