"""Where a formula has a value.

Its logarithms and roots need arguments that are not negative. It must not divide by zero, or
multiply log(0) by zero, with a positive chance.
"""

from __future__ import annotations

from collections.abc import Callable

from refbayes.errors import RefbayesError
from refbayes.exact.algebra.unknowns import Pick, unknowns_in
from refbayes.exact.core import arithmetic, conditions, graph, piecewise, powers
from refbayes.exact.core.number import ONE, ZERO, Number, Real, has_free_variable
from refbayes.exact.core.partial import is_partial, is_plainly_positive, may_have_atoms

_Rule = Callable[[Real], list[Number]]


def domain_of(x: Number, seen: set[int] | None = None) -> list[Number]:
    """Margins that must not be negative. Parts that were `seen` in another formula give none."""
    return _margins(x, _signed, set() if seen is None else seen)


def divisors_of(x: Number, seen: set[int]) -> list[Number]:
    """Margins that are zero where it divides by zero, and otherwise positive."""
    return _margins(x, _divided, seen)


def clashes_of(x: Number, seen: set[int]) -> list[Number]:
    """The same for where it has 0 log(0), or log(0) - log(0)."""
    return _margins(x, _clashing, seen)


def apart_from_zero(margin: Number, check: conditions.Check) -> list[Number]:
    """If a check refuses zero, and the margin may be zero: another that must be positive."""
    if not may_have_atoms(margin) or is_plainly_positive(size := _size(margin)):
        return []
    try:
        check(ZERO)
    except RefbayesError:
        return [size]
    return []


def _margins(x: Number, own: _Rule, seen: set[int]) -> list[Number]:
    """A branch's margin is 1 wherever it is not taken."""
    margins, waiting = [], [x]
    while waiting:
        if isinstance(node := waiting.pop(), Real) and is_partial(node) and id(node) not in seen:
            seen.add(id(node))
            margins += own(node)
            waiting += node.args[:1] if _is_choice(node) else node.args
            margins += _least(node, own) if _is_choice(node) else []
    return margins


def _is_choice(node: Real) -> bool:
    return node.op is piecewise.CHOICE or type(node.op) is Pick


def _least(x: Real, own: _Rule) -> list[Number]:
    """The least of its margins, if it has any. There may be too many paths to list them."""
    found: dict[int, Number] = {}
    for node in graph.walk([x], is_partial):
        args = node.args[:1] if _is_choice(node) else node.args
        parts = [*own(node), *{id(y): found[id(y)] for y in args if id(y) in found}.values()]
        if _is_choice(node) and any(id(branch) in found for branch in node.args[1:]):
            branches = (found.get(id(branch), ONE) for branch in node.args[1:])
            parts.append(Real(node.op, node.args[0], *branches))
        if parts:
            with conditions.valid_by_construction():
                found[id(node)] = piecewise.minimum(parts)
    return [found[id(x)]] if found else []


def _signed(node: Real) -> list[Number]:
    needs_sign = node.op is powers.LOG
    if node.op is powers.POWER:
        exponent = node.args[1]
        needs_sign = not may_have_atoms(exponent) if unknowns_in(exponent) else bool(exponent % 1)
    return [node.args[0]] if needs_sign and not powers.is_never_negative(node.args[0]) else []


def _divided(node: Real) -> list[Number]:
    if node.op is not powers.POWER or powers.is_never_negative(exponent := node.args[1]):
        return []
    size = _size(node.args[0])
    return [] if is_plainly_positive(size) else [piecewise.where(exponent, ONE, size)]


def _clashing(node: Real) -> list[Number]:
    if not may_have_atoms(node):
        return []
    if node.op is arithmetic.PRODUCT:
        finite = arithmetic.product(_finite_size(factor, (1, -1)) for factor in node.args)
        margin = finite if is_plainly_positive(finite) else finite + _size(node)
    elif node.op is arithmetic.SUM:
        margin = _finite_size(node, (1,)) + _finite_size(node, (-1,))
    else:
        return []
    return [] if is_plainly_positive(margin) else [margin]


def _finite_size(x: Number, signs: tuple[int, ...]) -> Number:
    """Zero where x is a sum that holds log(0) with one of these signs."""
    if not (isinstance(x, Real) and is_partial(x)):
        return ONE
    _, scale, term = arithmetic.parts(x)
    signs = signs if scale > 0 else tuple(-sign for sign in signs)
    if term.op is arithmetic.SUM:
        return arithmetic.product(_finite_size(part, signs) for part in term.args)
    return _size(term.args[0]) if term.op is powers.LOG and 1 in signs else ONE


def _size(x: Number) -> Number:
    """Never negative, and zero where x is, but for a set of no mass."""
    if not (isinstance(x, Real) and x.free):
        return ZERO if arithmetic.known(x) == 0 else ONE
    if not may_have_atoms(x) or is_plainly_positive(x):
        return ONE
    shift, _, term = arithmetic.parts(x)
    if not shift and term.op is arithmetic.PRODUCT:
        return arithmetic.product(map(_size, term.args))
    if not shift and term.op is powers.POWER and not has_free_variable(term.args[1]):
        return _size(term.args[0]) if term.args[1] > 0 else ONE
    with conditions.valid_by_construction():
        return x**2
