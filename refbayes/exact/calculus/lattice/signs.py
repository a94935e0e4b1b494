"""Shows the sign of a polynomial in chances and exponentials, by putting it in Bernstein's form.

With p = expit(u) and q = 1 - p, every term is raised to one degree by powers of p + q. So for
r = 2p - 1, the difference 1 - r² is 4pq, whose logarithm can be bounded right up to the ends.
"""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable

from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.calculus.lattice.terms import Terms
from refbayes.exact.core import arithmetic

_MOST_TERMS, _MOST_DEGREE = 200, 12

# The coefficient of each exponential, by its exponent.
Exponentials = dict[Term, Term]


class _NoSuchForm(Exception):
    pass


def with_sign(terms: Terms, x: Term) -> tuple[Term, Term]:
    """1 or -1, and x over that. It is rewritten only if that shows its sign or a zero at an end."""
    if x.sign or x.op != "sum" or not any(_is_log_chance(terms, y) for y in x.walk()):
        return terms.one, x
    try:
        poly, has_zero = _homogeneous(terms, _multiplied_out(terms, x))
    except _NoSuchForm:
        return terms.one, x
    for side in (terms.minus_one, terms.one):
        pairs = [(terms.product(side, by), terms.exp(y)) for y, by in poly.items()]
        if all(by.sign for by, _ in pairs):
            return side, terms.combination(pairs)
    return terms.one, terms.combination(pairs) if has_zero else x


def _is_log_chance(terms: Terms, x: Term) -> bool:
    """Whether it is log(1 + exp(u)), which is -log q."""
    return x.op == "logaddexp" and x.args[0] is terms.zero


def _gathered(terms: Terms, pairs: Iterable[tuple[Term, Term]]) -> Exponentials:
    found: Exponentials = {}
    for exponent, by in pairs:
        found[exponent] = terms.sum(found.get(exponent, terms.zero), by)
        if len(found) > _MOST_TERMS:
            raise _NoSuchForm
    return {exponent: by for exponent, by in found.items() if by is not terms.zero}


def _times(terms: Terms, first: Exponentials, second: Exponentials) -> Exponentials:
    pairs = itertools.product(first.items(), second.items())
    return _gathered(terms, ((terms.sum(x, y), terms.product(a, b)) for (x, a), (y, b) in pairs))


def _multiplied_out(terms: Terms, x: Term) -> Exponentials:
    if x.op == "exp":
        return {x.args[0]: terms.one}
    if x.op == "sum":
        pairs = [(terms.zero, x.args[0])]
        for scale, part in x.parts:
            pairs += (
                (y, terms.product(scale, by)) for y, by in _multiplied_out(terms, part).items()
            )
        return _gathered(terms, pairs)
    if x.op == "product" or (x.op == "power" and 0 < x.data <= _MOST_DEGREE):
        factors = [_multiplied_out(terms, y) for y in x.args] * (x.data or 1)
        return functools.reduce(functools.partial(_times, terms), factors)
    raise _NoSuchForm


def _homogeneous(terms: Terms, poly: Exponentials) -> tuple[Exponentials, bool]:
    """With terms that differ only in their chances at one degree; and whether any cancelled."""
    alike: dict[Term, Exponentials] = defaultdict(dict)
    for exponent, by in poly.items():
        alike[terms.minus(exponent, terms.combination(_chances(terms, exponent)))][exponent] = by
    pairs, has_zero = list[tuple[Term, Term]](), False
    for group in alike.values():
        for u in dict.fromkeys(x.args[1] for y in group for _, x in _chances(terms, y)):
            logs = [terms.logaddexp(terms.zero, y) for y in (u, terms.minus(terms.zero, u))]
            whole = {terms.minus(terms.zero, y): terms.one for y in logs}
            degrees = {
                y: sum(_degree(k) for k, x in _chances(terms, y) if x in logs) for y in group
            }
            raised: Exponentials = {}
            for degree in range(max(degrees.values(), default=0) + 1):
                lower = _times(terms, raised, whole)
                own = (pair for pair in group.items() if degrees[pair[0]] == degree)
                raised = _gathered(terms, [*lower.items(), *own])
                has_zero |= not lower.keys() <= raised.keys()
            group = raised
        pairs += group.items()
    return _gathered(terms, pairs), has_zero


def _chances(terms: Terms, exponent: Term) -> list[tuple[Term, Term]]:
    """The parts of an exponent that stand for powers of p or q."""
    return [
        (k, x) for k, x in terms.expanded(exponent)[1] if _is_log_chance(terms, x) and _degree(k)
    ]


def _degree(scale: Term) -> int:
    power = 0 if scale.rows else -(arithmetic.known(scale.data[0]) or 0)
    return int(power) if power in range(_MOST_DEGREE) else 0


def in_squares(terms: Terms, x: Term) -> Term:
    """A quadratic form as a sum of squares, if that shows its sign, so that nothing cancels."""
    rest, squares = x, []
    for _, square in x.parts if not x.rows and not x.sign else ():
        scales = {y: by for by, y in terms.expanded(rest)[1]}
        if (square.op, square.data) != ("power", 2) or not scales.get(square, terms.zero).sign:
            continue
        own, inverse = square.args[0], terms.power(terms.sum(*[scales[square]] * 2), -1)
        pairs = [(y, by) for y, by in scales.items() if y.op == "product" and own in y.args]
        others = [
            terms.product(by, inverse, *(z for z in y.args if z is not own)) for y, by in pairs
        ]
        products = (terms.product(*pair) for pair in itertools.product([own, *others], repeat=2))
        rest = terms.minus(rest, terms.product(scales[square], terms.sum(*products)))
        squares.append(terms.product(scales[square], terms.power(terms.sum(own, *others), 2)))
    whole = terms.sum(rest, *squares)
    return whole if whole.sign else x
