"""Parts of a model's formula that may have no value, such as 1 / k, and so must not cancel.

A traced function's checks are gathered beside it. A model is stated with nothing to gather them,
so its formulas have to show their own domains.
"""

from __future__ import annotations

import enum

from refbayes.exact.core import arithmetic, conditions, graph, piecewise, powers
from refbayes.exact.core.number import ZERO, Number, Rational, Real


class Doubt(enum.IntEnum):
    """What the way that a formula is written leaves open. Each includes those before it."""

    NONE = 1
    ATOMS = 2  # it may equal one number with a positive chance
    VALUE = 3  # it may have no value with a positive chance


def doubt_of(x: Number) -> int:
    if not (isinstance(x, Real) and x.free):
        return Doubt.NONE
    for node in graph.walk([x], lambda node: node.free and not node.doubt) if not x.doubt else ():
        inner = (arg.doubt for arg in node.args if type(arg) is Real)
        node.doubt = max([_own_doubt(node), *inner])
    return x.doubt


def _own_doubt(node: Real) -> Doubt:
    if node.op is powers.LOG:
        return Doubt.NONE if is_plainly_positive(node.args[0]) else Doubt.VALUE
    if node.op is powers.POWER:
        base, exponent = node.args
        if type(exponent) is Rational and exponent.denominator == 1:
            may_fail = exponent < 0 and doubt_of(base) > Doubt.NONE
        else:
            may_fail = doubt_of(base) > Doubt.NONE or not powers.is_never_negative(base)
        return Doubt.VALUE if may_fail and not is_plainly_positive(base) else Doubt.NONE
    is_flat = node.op in (piecewise.CHOICE, piecewise.MAXIMUM, piecewise.QUOTIENT)
    return Doubt.ATOMS if is_flat or getattr(node.op, "has_atoms", False) else Doubt.NONE


def is_partial(x: Number) -> bool:
    return doubt_of(x) == Doubt.VALUE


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
