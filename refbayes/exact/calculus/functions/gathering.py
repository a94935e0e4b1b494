"""Gathers like factors, so that a likelihood of many observations is held by its statistics."""

from __future__ import annotations

from collections import defaultdict

from refbayes.exact.calculus.functions import sharing
from refbayes.exact.calculus.functions.centred import factors_of
from refbayes.exact.calculus.functions.function import Function
from refbayes.exact.calculus.functions.polynomials import coefficients_of
from refbayes.exact.core import arithmetic, deciding, graph, powers
from refbayes.exact.core.balls import precision
from refbayes.exact.core.number import Number, Rational, Real, has_free_variable


def _without_repeats(function: Function) -> Number:
    """Its body, with one node for all the terms that are built alike."""
    with precision(deciding.FIRST_PRECISION):
        names = sharing.names_of(function.nodes, function.parameters)
    first: dict[int, Number] = {}

    def step(node: Real, args: list[Number]) -> Number:
        return first.setdefault(names[id(node)], Real(node.op, *args) if args else node)

    return graph.fold(function.body, step, graph.itself)


def _as_square(x: Number, like: Function) -> Number:
    """A quadratic in fractions, such as the exponent for normal data, about its turn."""
    match coefficients_of(x, 2):
        case [Rational() as c, Rational() as b, Rational() as a] if a:
            centre = -b / (2 * a)
            return a * (graph.variable(like.parameters[0]) - centre) ** 2 + (c - a * centre**2)
    return x


def gathered(function: Function) -> Function:
    """It, with one power for each base or for each exponent of constants, and one exponential."""
    kept: list[Number] = []
    logarithms: list[Number] = []
    by_base: dict[int, list[tuple[Number, Number]]] = defaultdict(list)
    by_exponent: dict[int, list[tuple[Number, Number]]] = defaultdict(list)
    for factor in factors_of(_without_repeats(function)):
        if not (isinstance(factor, Real) and factor.free):
            kept.append(factor)
        elif factor.op is powers.EXP:
            logarithms.append(factor.args[0])
        else:
            base, exponent = powers.as_power(factor)
            group = by_base[id(base)] if has_free_variable(base) else by_exponent[id(exponent)]
            group.append((base, exponent))
    for pairs in by_base.values():
        kept.append(pairs[0][0] ** arithmetic.total(exponent for _, exponent in pairs))
    for pairs in by_exponent.values():
        kept.append(arithmetic.product(base for base, _ in pairs) ** pairs[0][1])
    kept.append(powers.exp(_as_square(arithmetic.total(logarithms), function)))
    return Function(function.parameters, arithmetic.product(kept))
