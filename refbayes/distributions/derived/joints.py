"""Formulas in the parameters of a joint family, rewritten in independent variables."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from refbayes.distributions.base import Joint
from refbayes.distributions.derived.atoms import table_of
from refbayes.distributions.derived.compound import mixed
from refbayes.distributions.derived.density import Piece
from refbayes.distributions.derived.functions import Source, law_of
from refbayes.distributions.derived.independent import Unsolved
from refbayes.distributions.derived.mixture import JointMixture
from refbayes.distributions.derived.operators import joint_law_of
from refbayes.distributions.families.beta import Beta
from refbayes.distributions.families.dirichlet import Dirichlet
from refbayes.distributions.families.dirichlet_multinomial import DirichletMultinomial
from refbayes.distributions.families.gamma import Gamma
from refbayes.distributions.families.multinomial import Multinomial
from refbayes.distributions.families.multivariate_normal import MultivariateNormal
from refbayes.distributions.families.normal import Normal
from refbayes.distributions.generic.tables import MAX_LISTED
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undefined
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Number,
    depends_on,
    has_free_variable,
    is_zero,
    number,
    outermost,
    replaced,
    slope,
    total,
    variable,
)

Variables = Mapping[str, Number]


@joint_law_of.register
def _of_any(joint: Joint, formula: Number, variables: Variables) -> Univariate:
    return Unsolved(joint, formula, variables)


@joint_law_of.register
def _of_mixture(joint: JointMixture, formula: Number, variables: Variables) -> Univariate:
    pairs = zip(joint.weights, joint.components, strict=True)
    parts = [(weight, law_of(formula, [(variables, part)])) for weight, part in pairs if weight]
    if any(isinstance(law, Unsolved) for _, law in parts):
        return Unsolved(joint, formula, variables)
    return mixed(parts)  # type: ignore[no-any-return]


def _pooled(
    formula: Number, variables: Variables, sizes: Sequence[Number]
) -> tuple[Number, list[Number], list[Number]]:
    """Categories that count only through their sum are made one, and so are those left out.

    It gives the formula, a variable for each pool, and the pools' sizes.
    """
    pools: list[tuple[Number, Number, list[Number]]] = []
    changes = []
    for x, size in zip(variables.values(), sizes, strict=True):
        rate = slope(formula, x)
        if (pool := next((p for p in pools if p[1] is rate or is_zero(p[1] - rate)), None)) is None:
            pools.append((x, rate, [size]))
        else:
            pool[2].append(size)
            changes.append((x, ZERO))
    # The pool that is left out comes first.
    pools.sort(key=lambda pool: depends_on(formula, pool[0]))
    try:
        pooled = replaced(formula, changes)
    except Undefined:  # a category that cancels, as in y / y, cannot be set to zero
        return formula, list(variables.values()), list(sizes)
    return pooled, [pool[0] for pool in pools], [total(p[2]) for p in pools]


@joint_law_of.register
def _of_dirichlet(joint: Dirichlet, formula: Number, variables: Variables) -> Univariate:
    """A stick is broken: the share of it that each category leaves is an independent beta."""
    formula, chances, alphas = _pooled(formula, variables, joint.alphas)
    if len(chances) > 3 and is_zero(total(x * slope(formula, x) for x in chances)):
        # It depends on ratios alone, which are those of independent gammas.
        return law_of(
            formula, [(x, Gamma(a, rate=1)) for x, a in zip(chances, alphas, strict=True)]
        )
    sources: list[Source] = []
    changes, stick = [], ONE
    for k, chance in enumerate(chances[:-1]):
        sources.append((left := variable(), Beta(total(alphas[k + 1 :]), alphas[k])))
        changes.append((chance, stick * (1 - left)))
        stick *= left
    return law_of(replaced(formula, [*changes, (chances[-1], stick)]), sources)


@joint_law_of.register(Multinomial)
@joint_law_of.register(DirichletMultinomial)
def _of_counts(joint: Any, formula: Number, variables: Variables) -> Univariate:
    given = joint.chances if isinstance(joint, Multinomial) else joint.alphas
    short, counts, sizes = _pooled(formula, variables, given)
    n = int(joint.n)
    if math.comb(n + len(counts) - 1, n) > MAX_LISTED:
        return Unsolved(joint, formula, variables)
    pooled = type(joint)(n, sizes) if len(sizes) > 1 else None
    rows = ((row, pooled.pmf(row) if pooled else ONE) for row in _splits(n, len(counts)))
    return table_of(
        (replaced(short, zip(counts, row, strict=True)), mass) for row, mass in rows if mass
    )


def _splits(n: int, count: int) -> Iterator[list[Number]]:
    """Each way to write n as a sum of so many whole numbers."""
    for cuts in itertools.combinations_with_replacement(range(n + 1), count - 1):
        yield [number(b - a) for a, b in itertools.pairwise([0, *cuts, n])]


@joint_law_of.register
def _of_normal(joint: MultivariateNormal, formula: Number, variables: Variables) -> Univariate:
    xs = list(variables.values())
    covariance = [[joint.covariance_at(i, j) for j in range(len(xs))] for i in range(len(xs))]
    name, operands = outermost(formula)
    if name == "maximum" and len(operands) == 2 and all(_is_linear(x, *xs) for x in operands):
        u, v, gap = (
            law_of(x, [(variables, joint)]) for x in (*operands, operands[0] - operands[1])
        )
        if isinstance(u, Normal) and isinstance(v, Normal):
            shared = (u.variance + v.variance - gap.var()) / 2
            if not is_zero(u.variance * v.variance - shared**2):
                return Piece(-INFINITY, INFINITY, partial(_density_of_larger, u, v, shared))
    return law_of(*in_independent_normals(formula, xs, joint.loc, covariance))


def _density_of_larger(first: Normal, second: Normal, covariance: Number, x: Number) -> Number:
    """One of two jointly normal variables is x, and given that, the other is less."""

    def term(u: Normal, v: Normal) -> Number:
        share = covariance / u.variance
        given = Normal(v.loc + share * (x - u.loc), variance=v.variance - share * covariance)
        return u.pdf_inside(x) * given.cdf_inside(x)

    return term(first, second) + term(second, first)


def in_independent_normals(
    formula: Number,
    variables: Sequence[Number],
    means: Sequence[Number],
    covariance: Sequence[Sequence[Number]],
) -> tuple[Number, list[Source]]:
    """A formula in jointly normal variables, as one in as few independent ones as will do.

    Each linear part of the formula is regressed on those before it, as in Gram and Schmidt's way.
    """

    def covariance_of(a: Sequence[Number], b: Sequence[Number]) -> Number:
        used = [(i, x) for i, x in enumerate(a) if has_free_variable(x) or x]
        return total(x * covariance[i][j] * y for i, x in used for j, y in enumerate(b))

    basis: list[tuple[Number, list[Number], Normal]] = []
    formula, forms = _linear_parts(formula, variables)
    changes = []
    for stand_in, form in sorted(forms, key=lambda pair: _is_linear(formula, pair[0])):
        weights, value = [slope(form, x) for x in variables], ZERO
        mean = replaced(form, zip(variables, means, strict=True))
        for z, direction, law in basis:
            share = covariance_of(weights, direction) / law.variance
            weights = [w - share * d for w, d in zip(weights, direction, strict=True)]
            value, mean = value + share * z, mean - share * law.loc
        if len(basis) == len(variables) or is_zero(variance := covariance_of(weights, weights)):
            changes.append((stand_in, value + mean))
        else:
            basis.append((z := variable(), weights, Normal(mean, variance=variance)))
            changes.append((stand_in, value + z))
    return replaced(formula, changes), [(z, law) for z, _, law in basis]


def _is_linear(formula: Number, *variables: Number) -> bool:
    return not any(depends_on(slope(formula, x), *variables) for x in variables)


def _linear_parts(
    formula: Number, variables: Sequence[Number]
) -> tuple[Number, list[tuple[Number, Number]]]:
    """The formula with a stand-in for each largest linear part, and those parts."""
    forms: list[tuple[Number, Number]] = []
    pending, seen = [formula], set()
    while pending:
        if id(part := pending.pop()) not in seen and depends_on(part, *variables):
            seen.add(id(part))
            if _is_linear(part, *(x for x in variables if depends_on(part, x))):
                forms.append((variable(), part))
            else:
                pending += part.args  # type: ignore[union-attr]
    return replaced(formula, ((form, stand_in) for stand_in, form in forms)), forms
