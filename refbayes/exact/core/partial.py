"""Parts of a model's formula that may have no value, such as 1 / k, and so must not cancel.

A traced function's checks are gathered beside it. A model is stated with nothing to gather them,
so its formulas have to show their own domains.
"""

from __future__ import annotations

import functools
import operator

from refbayes.exact.core import arithmetic, conditions, graph, piecewise, powers
from refbayes.exact.core.number import ZERO, Number, Rational, Real

# The bits of a node's `doubt`: what the way that it is written leaves open.
_SEEN, _ATOMS, _NO_VALUE = 1, 2, 4


def may_have_atoms(x: Number) -> bool:
    """Whether it may equal one number with a positive chance, by a count or a kink in it."""
    return bool(_doubt_of(x) & _ATOMS)


def is_partial(x: Number) -> bool:
    """Whether it may have no value with a positive chance."""
    return bool(_doubt_of(x) & _NO_VALUE)


def _doubt_of(x: Number) -> int:
    if not (isinstance(x, Real) and x.free):
        return _SEEN
    for node in graph.walk([x], lambda node: node.free and not node.doubt) if not x.doubt else ():
        inner = (arg.doubt for arg in node.args if type(arg) is Real)
        node.doubt = functools.reduce(operator.or_, inner, _SEEN | _own_doubt(node))
    return x.doubt


def _own_doubt(node: Real) -> int:
    if node.op is powers.LOG:
        return 0 if is_plainly_positive(node.args[0]) else _NO_VALUE
    if node.op is powers.POWER:
        base, exponent = node.args
        if type(exponent) is Rational and exponent.denominator == 1:
            may_fail = exponent < 0 and may_have_atoms(base)
        else:
            may_fail = may_have_atoms(base) or not powers.is_never_negative(base)
        return _NO_VALUE if may_fail and not is_plainly_positive(base) else 0
    is_flat = node.op in (piecewise.CHOICE, piecewise.MAXIMUM, piecewise.QUOTIENT)
    return _ATOMS if is_flat or getattr(node.op, "has_atoms", False) else 0


def is_plainly_positive(x: Number) -> bool:
    if not isinstance(x, Real):
        return x > 0
    if not x.free:
        return powers.is_never_negative(x)
    return x.op.is_positive or (arithmetic.parts(x)[0] > 0 and powers.is_never_negative(x))


def must_stay(x: Number) -> bool:
    """Whether a model would lose a domain if x cancelled."""
    is_of_model = isinstance(x, Real) and bool(x.free) and next(iter(x.free)).keeps_domains
    return is_of_model and conditions.KEEPS_DOMAINS.get() and is_partial(x)


def nought(x: Number) -> Number:
    """Zero times x."""
    if not must_stay(x):
        return ZERO
    return x if is_nought(x) else Real(arithmetic.PRODUCT, ZERO, x)


def is_nought(x: Number) -> bool:
    return isinstance(x, Real) and x.op is arithmetic.PRODUCT and x.args[0] is ZERO
