"""The order in which the rules are tried."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any

from refbayes.exact import Number
from refbayes.exact.algebra import Atom, Poly, is_smooth, kinks, larger_of
from refbayes.models.engine.conjugate import conjugate_steps, remove_conjugates
from refbayes.models.engine.contraction import Table
from refbayes.models.engine.counts import summed_as_a_grid, summed_without_end
from refbayes.models.engine.density import Density, Factor
from refbayes.models.engine.effects import remove_effects
from refbayes.models.engine.gaussian import gaussian_block, remove_gaussian
from refbayes.models.engine.integrals import integrated
from refbayes.models.engine.statistics import as_finite_sum
from refbayes.models.engine.steps import Step
from refbayes.models.engine.tables import Summed, tabulated

_FEW_CASES, _MOST_JUMPS = 8, 3


class NeedsCases(Exception):
    """The model is best solved once for each value of some finite unknowns."""


class NeedsSides(Exception):
    """The density jumps where a margin is zero, so it is best solved on each side."""


class NeedsStick(Exception):
    """A simplex is not Dirichlet, so it must be given by free coordinates."""


def eliminate(
    density: Density, most_cases: int = 0, kept: Collection[Atom] = ()
) -> tuple[list[Step], Poly]:
    """The steps that remove every unknown, and the log mass. Those `kept` wait for the integral."""
    steps = remove_closed(density, kept)
    logs = [factor.content for factor in density.factors if not factor.scope]
    if kept:
        density.factors.append(Factor(frozenset(kept), Poly.sum([])))
    for part in density.independent_parts(density.remaining):
        own, log_mass = _of_part(part, most_cases, part.remaining.intersection(kept))
        steps += own
        logs.append(log_mass)
    return steps, Poly.sum(logs)


def remove_closed(density: Density, kept: Collection[Atom] = ()) -> list[Step]:
    """While the Gaussian or the conjugate rule fits, apply the one that removes more."""
    steps: list[Step] = []
    while True:
        free = _free(density, kept)
        if effects := remove_effects(density, free):  # first, or their mean would tie them all
            steps += effects
            continue
        block = gaussian_block(density, free)
        pairs = conjugate_steps(density, {x: free[x] for x in free if x not in block})
        if not (block or pairs):
            return steps
        near = {y for x in block for factor in free[x] for y in factor.scope}
        rivals = sum(not near.isdisjoint(step.variables) for step, _ in pairs)
        if block and len(block) >= rivals:
            steps += remove_gaussian(density, block)
        else:
            steps += remove_conjugates(density, pairs)


def _free(density: Density, kept: Collection[Atom]) -> dict[Atom, list[Factor]]:
    touching = density.touching().items()
    return {x: own for x, own in touching if x not in kept and _is_free(density, x, own)}


def _is_free(density: Density, x: Atom, factors: Sequence[Factor]) -> bool:
    """Whether a closed form may remove it. That would tie together any finite unknowns near it."""
    if density.ranges[x].is_finite or not all(factor.is_read for factor in factors):
        return False
    return len(density.finite(frozenset().union(*(factor.scope for factor in factors)))) < 2


def _of_part(density: Density, most_cases: int, kept: Collection[Atom]) -> tuple[list[Step], Poly]:
    if grid := summed_as_a_grid(density):
        return [grid[0]], grid[1]
    finite = density.finite(density.remaining)
    others = density.remaining.difference(finite)
    cells = tabulated(
        density, finite, [f for f in density.factors if not f.scope.isdisjoint(finite)]
    )
    if others and not kept and (found := as_finite_sum(density, cells, remove_closed)):
        return found
    if finite:
        count = math.prod(density.ranges[x].size for x in finite)
        is_declared = density.priors.keys() >= {*finite}  # a tie's own is new at each reading
        if is_declared and count <= most_cases and _is_better_by_cases(density, cells, count):
            raise NeedsCases(finite)
        steps = _remove_finite(density, finite, cells)
    elif simplexes := sorted(others.intersection(density.algebra.simplexes)):
        raise NeedsStick(simplexes)
    elif not all(density.ranges[x].is_continuous for x in others):
        step, log_mass = summed_without_end(density)
        return [step], log_mass
    elif len(others) > 1 and most_cases > 1 and (jumps := _jumps(density)):
        raise NeedsSides(jumps[len(jumps) // 2])
    elif len(others) > 2 and (pairs := _bounded_normals(density, kept)):
        steps = remove_conjugates(density, pairs)
    else:
        step, log_mass = integrated(density)
        return [step], log_mass
    rest, log_mass = eliminate(density, most_cases, kept)
    return [*steps, *rest], log_mass


def _jumps(density: Density) -> list[Number]:
    """The margins of the comparisons that the ranges leave open, in the model's own unknowns."""
    algebra, found = density.algebra, {}
    stated = (x for x in density.stated if not density.remaining.isdisjoint(algebra.scope(x)))
    for kink in (kink for kink in kinks(*stated) if not larger_of(kink.op)):
        low, high = algebra.ranges.of(margin := algebra.read(kink.args[0]))
        if low < 0 < high and is_smooth(margin) and margin.scope <= density.remaining:
            found[margin] = kink.args[0]
    # Thresholds of one unknown cut its range into few pieces, and other margins into many.
    is_one = len(frozenset().union(*(margin.scope for margin in found))) == 1
    return list(found.values()) if is_one or len(found) <= _MOST_JUMPS else []


def _bounded_normals(density: Density, kept: Collection[Atom]) -> list[Any]:
    """Such as means with uniform priors. They are worth removing if one scale is all they leave."""
    pairs = conjugate_steps(density, _free(density, kept), True)
    return pairs if len(density.remaining) - len(pairs) == 1 else []


def _is_better_by_cases(density: Density, cells: list[Table], count: float) -> bool:
    """Each case may have closed forms, ranges and independent parts that their sum has not."""
    others = [x for x in density.remaining if not density.ranges[x].is_finite]
    if not all(density.ranges[x].is_continuous for x in others):
        return True
    if any(cell and cell.indicators for one in cells for cell in one.entries.flat):
        return True
    is_one_choice = len(density.remaining) - len(others) == 1
    return len(others) > (1 if is_one_choice or count <= _FEW_CASES else 3)


def _remove_finite(density: Density, finite: list[Atom], cells: list[Table]) -> list[Step]:
    algebra, steps, logs = density.algebra, list[Step](), []
    groups = [sorted(part.remaining) for part in density.independent_parts(finite)]
    tables: list[list[Table]] = [[] for _ in groups]
    place = {x: k for k, group in enumerate(groups) for x in group}
    for one in cells:
        tables[place[one.scope[0]]].append(one)
    for group, own in zip(groups, tables, strict=True):
        steps.append(step := Summed(density, group, own))
        logs.append(algebra.log(algebra.read(step.mass)))
    density.remove(finite)
    density.add_read(Poly.sum(logs))
    return steps
