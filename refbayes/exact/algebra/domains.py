"""Where a formula has a value.

Its logarithms and roots need arguments that are not negative. It must not divide by zero, or
multiply log(0) by zero, with a positive chance.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from refbayes.errors import RefbayesError
from refbayes.exact.algebra.algebra import Algebra
from refbayes.exact.algebra.polynomial import Atom, Exponent, Kind, Poly
from refbayes.exact.algebra.unknowns import Pick, kinks, unknowns_in
from refbayes.exact.calculus.functions.structure import replaced
from refbayes.exact.core import arithmetic, conditions, graph, piecewise, powers
from refbayes.exact.core.number import ONE, ZERO, Number, Real, has_free_variable
from refbayes.exact.core.partial import is_partial, is_plainly_positive, may_have_atoms

_MOST_KINKS = 4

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
    if not shift and _is_choice(term) and all(map(_is_seldom_zero, term.args[1:])):
        return ONE
    smooth = sorted((y for y in x.free if not getattr(y, "has_atoms", True)), key=_name)
    found = [kink for kink in kinks(x) if not unknowns_in(_sides(kink)[0]).isdisjoint(smooth)]
    with conditions.valid_by_construction():
        with contextlib.suppress(RefbayesError):
            if 0 < len(found) <= _MOST_KINKS:
                margin, *branches = _sides(found[0])
                above, below = (_size(replaced(x, [(found[0], y)])) for y in branches)
                return ONE if above is below is ONE else piecewise.where(margin, above, below)
            if not found:
                # Given the counts, it is analytic: zero everywhere, or on a set of no mass.
                trial = [ONE * 1009 / (1013 + 6 * k) ** 2 for k in range(len(smooth))]
                x = replaced(x, zip(map(graph.variable, smooth), trial, strict=True))
        return x**2


def _is_seldom_zero(x: Number) -> bool:
    return not may_have_atoms(x) and arithmetic.known(x) != 0


def _name(unknown: object) -> str:
    return getattr(unknown, "name", "")


def _sides(kink: Real) -> tuple[Number, Number, Number]:
    with conditions.valid_by_construction():
        sides = piecewise.kink_of(kink)
    assert sides is not None
    return sides


def _powers_in(poly: Poly) -> Iterator[tuple[Atom, Exponent]]:
    """Each atom at any depth, with its exponent."""
    waiting, seen = [poly], set()
    while waiting:
        for atom, power in (pair for monomial in waiting.pop().terms for pair in monomial):
            yield atom, power
            if atom not in seen:
                seen.add(atom)
                waiting += atom.args


def keeps_divisors(algebra: Algebra, x: Number) -> bool:
    """Whether the normal form of x still divides by all that may be zero."""
    bases = (node.args[0] for node in graph.walk([x], is_partial) if _divided(node))
    inverses = (algebra.power(algebra.read(base), -1) for base in bases)
    wanted = {atom for poly in inverses for atom, power in _powers_in(poly) if power < 0}
    return wanted <= {atom for atom, power in _powers_in(algebra.read(x)) if power < 0}


def keeps_domain(algebra: Algebra, x: Number, margin: Number) -> bool:
    """Whether the normal form of x still has no value where this margin of it is negative."""
    if any(map(_is_choice, graph.walk([margin], has_free_variable))):
        margins = [own for node in graph.walk([x], has_free_variable) for own in _signed(node)]
    else:
        margins = [margin]
    parts = (algebra.factors(algebra.read(own))[2] for own in margins)
    wanted = {part for part in parts if not algebra.is_nonnegative(part)}
    for atom, power in _powers_in(algebra.read(x)):
        if not wanted:
            break
        if atom.kind is Kind.LOG or (atom.kind is Kind.BASE and power.denominator > 1):
            wanted.discard(atom.args[0])
    return not wanted
