"""Makes the checks that tracing put off, over a variable's whole range."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from flint import arb

from refbayes.errors import InvalidInput, RefbayesError, Undecided, Undefined
from refbayes.exact.calculus.functions.centred import factors_of
from refbayes.exact.calculus.functions.complements import without_cancellation
from refbayes.exact.calculus.functions.function import (
    Binder,
    Function,
    slope_of,
    substituted,
    traced,
)
from refbayes.exact.calculus.functions.sharing import names_of
from refbayes.exact.calculus.searches.nonnegative import inside, require_nonnegative
from refbayes.exact.calculus.searches.sign_intervals import (
    SignInterval,
    intervals_of,
    is_nonnegative,
    may_have_gaps,
    nonnegative_if,
)
from refbayes.exact.core import arithmetic, conditions, deciding, graph, powers
from refbayes.exact.core.balls import precision
from refbayes.exact.core.calling import TYPE_ADVICE, TypeWatch, called
from refbayes.exact.core.conditions import Check, Domain
from refbayes.exact.core.formatting import brief
from refbayes.exact.core.number import (
    HALF,
    INFINITY,
    ZERO,
    Number,
    Real,
    has_free_variable,
    is_infinite,
    rational,
)
from refbayes.exact.core.piecewise import CHOICE
from refbayes.exact.core.primitive import Primitive

# Most margins are monotone, so the ends matter most. They may themselves be excluded.
_SHARES = HALF, rational(1, 7), rational(6, 7), rational(1, 2**40), rational(2**40 - 1, 2**40)

# Where no proof is needed a probe only finds better words, so a long formula is spared most.
_MOST_PROBED = 40

_COMPARED = 1_000
_STRIPS = 8
TWO = rational(2)

_SUBJECT = "a likelihood, a density, a parameter in one or the argument of a root or logarithm"


def margins(function: Function, count: int = 1) -> list[tuple[Function, Check]]:
    """Each distinct margin that must be proved, as a function of the first `count` parameters.

    A divisor is squared, so that its least value shows whether it is ever zero.
    """
    own = function.parameters[:count]
    distinct: dict[Hashable, tuple[Function, list[Check]]] = {}
    for value, check in function.checks:
        if conditions.needs_proof(check) and isinstance(value, Real) and value.free.issubset(own):
            margin = Function(
                own, Real(powers.POWER, value, TWO) if _is_of_divisor(check) else value
            )
            with precision(deciding.FIRST_PRECISION):
                key = names_of(margin.nodes, own)[id(margin.body)], _is_of_divisor(check)
            distinct.setdefault(key, (margin, []))[1].append(check)
    return [
        (margin, checks[0] if _is_of_divisor(checks[0]) else partial(_check_all, checks))
        for margin, checks in distinct.values()
    ]


def _is_of_divisor(check: Check) -> bool:
    return isinstance(check, Domain) and check.is_of_divisor


def _check_all(checks: list[Check], value: Number) -> object:
    """Checks with one margin may still differ on zero. The result is infinite if any is."""
    return max((check(value) for check in checks), key=is_infinite)


def check_at(margin: Function, check: Check, *point: Number) -> None:
    """Refuse a broken rule, and say where it breaks."""
    try:
        check(margin(*point))
    except (InvalidInput, Undefined) as refusal:
        used = {node.op for node in margin.nodes}
        pairs = zip(margin.parameters, point, strict=True)
        place = ", ".join(brief(x) for variable, x in pairs if variable in used)
        raise type(refusal)(f"where the variable is {place}: {refusal}") from None


def check_range(
    function: Function | Callable[[Number], Any],
    lower: Number,
    upper: Number,
    atoms: bool | Callable[[Number], object] = False,
    given: tuple[Number, ...] = (),
    origin: Callable[[Number], Any] | None = None,
) -> None:
    """Prove that a function breaks no rule in a range, such as with a negative rate, or refuse it.

    On a continuum, lone points do not count. With `atoms` only points count: those a whole number
    from `lower`, or those of them that it accepts if it is a function. A finite range with plain
    `True` is only tried at its ends, since the sum over its atoms checks each.

    A rule that holds an outer variable is put off again, as rules for that variable alone. A ready
    `Function` takes those variables from `given`, and was traced from `origin`.
    """
    if isinstance(function, Function):
        closed = function
    else:
        with TypeWatch(refuses=False) if atoms else contextlib.nullcontext() as watch:
            (closed, given), origin = traced(function), function
        if watch and watch.has_looked and not given:
            _require_agreement(closed, function, lower, upper, atoms)
    origin = None if given else origin
    if not closed.checks:
        return
    _pass_outwards(closed, given, lower, upper)
    if has_free_variable(lower) or has_free_variable(upper):
        return
    at_atom = partial(_ask_first, origin) if origin else check_at
    if not atoms:
        _probe(closed, [inside(lower, upper, share) for share in _SHARES], _check_inside)
    elif not is_infinite(lower):
        points = [lower, lower + 2**40 if is_infinite(upper) else upper]
        _probe(closed, [x for x in points if atoms is True or atoms(x)], at_atom)
    if lower == upper or (atoms is True and not is_infinite(upper)):
        return
    for margin, check in margins(closed):
        if _is_plainly_positive(margin, lower, upper):
            continue
        if atoms:
            for x in _doubtful_atoms(margin, lower, upper):
                if atoms is True or atoms(x):
                    at_atom(margin, check, x)
            continue
        if not powers.is_never_negative(margin.body):
            _prove(margin, check, lower, upper)
        if _minds_zero(check) and may_have_gaps(margin):
            for part in _signs(margin, lower, upper):
                if not part.sign:
                    at_atom(margin, check, inside(part.start, part.stop, HALF))


def _minds_zero(check: Check) -> bool:
    """A logarithm of zero is allowed, but what is then done with it may not be, as in 0 log 0."""
    try:
        return is_infinite(check(ZERO))
    except RefbayesError:
        return True


def _require_agreement(
    formula: Function, function: Check, lower: Number, upper: Number, atoms: Any
) -> None:
    """For a function that asks for some type or text, which need not be its argument's."""
    first = rational(-_COMPARED // 2) if is_infinite(lower) else lower
    for x in (first + k for k in range(_COMPARED)):
        is_atom = x <= upper and (atoms is True or atoms(x))
        if is_atom and deciding.is_evidently_positive(abs(called(function, x) - formula(x))):
            raise InvalidInput(TYPE_ADVICE)


def _ask_first(function: Check, margin: Function, check: Check, x: Number) -> None:
    """On the edge of its domain, a formula and its function may differ on having a value."""

    def has_a_value(x: Number) -> None:
        if isinstance(value := function(x), float) and math.isnan(value):
            raise Undefined("the function has no value, as with zero times log(0)")

    check_at(Function(margin.parameters, graph.variable(*margin.parameters)), has_a_value, x)
    try:
        check_at(margin, check, x)
    except (InvalidInput, Undefined):
        raise Undecided(f"a function has a value at {brief(x)}, but its formula has none") from None


def _check_inside(margin: Function, check: Check, x: Number) -> None:
    """A lone zero breaks no domain."""
    if not isinstance(check, Domain) or deciding.is_evidently_positive(-margin(x)):
        check_at(margin, check, x)


def _probe(function: Function, points: list[Number], check_point: Callable[..., None]) -> None:
    own = function.parameters[:1]
    for place, (value, check) in enumerate(function.checks):
        if place > _MOST_PROBED and not conditions.needs_proof(check):
            continue
        margin = Function(own, value)
        if not all(n.free.issubset(own) and not isinstance(n.op, Binder) for n in margin.nodes):
            continue
        with precision(deciding.FIRST_PRECISION):
            balls = list(map(margin.balls(), map(graph.enclose, points)))
        for point in (point for point, ball in zip(points, balls, strict=True) if ball <= 0):
            with contextlib.suppress(Undecided):
                check_point(margin, check, point)


def _is_plainly_positive(margin: Function, lower: Number, upper: Number) -> bool:
    """Between the ends. Most margins are straight lines, which their ends settle."""
    shift, scale, term = arithmetic.parts(margin.body) if isinstance(margin.body, Real) else [0] * 3
    if isinstance(term, Real) and term.op is margin.parameters[0]:
        least = shift + scale * (lower if scale > 0 else upper)
        return deciding.is_evidently_positive(least) or arithmetic.known(least) == 0
    if is_infinite(lower) or is_infinite(upper):
        return False
    with precision(deciding.FIRST_PRECISION):
        return bool(margin.balls()(graph.enclose(lower).union(graph.enclose(upper))) > 0)


def _signs(margin: Function, lower: Number, upper: Number) -> list[SignInterval]:
    return intervals_of(without_cancellation(margin), lower, upper)


def _prove(margin: Function, check: Check, lower: Number, upper: Number) -> None:
    try:
        require_nonnegative(margin, lower, upper, _SUBJECT)
    except InvalidInput:
        # The rule's own words say more.
        negative = []
        with contextlib.suppress(Undecided):
            negative = [part for part in _signs(margin, lower, upper) if part.sign < 0]
        for part in negative:
            check_at(margin, check, inside(part.start, part.stop, HALF))
        with contextlib.suppress(InvalidInput, Undefined):
            check(rational(-1))  # one that is only sufficient says so
        raise


def _doubtful_atoms(margin: Function, lower: Number, upper: Number) -> Iterator[Number]:
    """The first few where a margin is not positive, and those beside each change of its sign."""
    origin = rational(0) if is_infinite(lower) else lower
    for factor in filter(has_free_variable, factors_of(margin.body)):
        is_power = isinstance(factor, Real) and factor.op is powers.POWER
        if is_power and has_free_variable(base := factor.args[0]):  # type: ignore[union-attr]
            yield from _doubtful_atoms(Function(margin.parameters, base), lower, upper)
    try:
        parts = _signs(margin, lower, upper)
    except Undecided as doubt:
        if is_nonnegative(margin.body, margin, lower, upper):
            return
        raise Undecided(f"{_SUBJECT} must be valid at every count, but {doubt}") from None
    for part in parts:
        start = inside(part.start, part.stop, HALF) if is_infinite(part.start) else part.start
        first = origin + math.floor(deciding.rough(start - origin))
        yield from (
            x for k in range(2 if part.sign > 0 else 8) if lower <= (x := first + k) <= upper
        )


def _pass_outwards(
    function: Function, given: tuple[Number, ...], lower: Number, upper: Number
) -> None:
    """Put off again each rule whose truth on the range depends on an outer variable."""
    own, *others = function.parameters
    for value, check in function.checks if conditions.are_gathered() else []:
        if (
            not isinstance(value, Real)
            or not conditions.needs_proof(check)
            or _is_of_divisor(check)
        ):
            continue
        if len(value.free) > 1 or has_free_variable(lower) or has_free_variable(upper):
            value = without_cancellation(Function(function.parameters, value)).body
            value = substituted(value, dict(zip(others, given, strict=False)))
            with conditions.valid_by_construction():
                enough = list(_enough_for(value, Function((own,), value), lower, upper))
            for x in enough:
                if has_free_variable(x):
                    conditions.put_off(x, Domain(_require_enough))
                else:
                    _require_enough(x)


def _enough_for(x: Number, like: Function, lower: Number, upper: Number) -> Iterator[Number]:
    """Formulas without the first parameter: if none is negative, nor is x on the range."""
    own = like.parameters[0]
    if not (isinstance(x, Real) and own in x.free):
        yield x
    elif powers.is_never_negative(x):
        return
    elif len(x.free) == 1 and not (has_free_variable(lower) or has_free_variable(upper)):
        yield rational(1 if is_nonnegative(x, like, lower, upper) else -1)
    elif not (isinstance(slope := slope_of(x, own), Real) and own in slope.free):
        for end in (lower, upper):
            yield slope * deciding.sign(end) if is_infinite(end) else substituted(x, {own: end})
    elif len(x.free) == 1:
        yield from _room_around(Function((own,), x), lower, upper)
    elif _shows_its_sign(x):
        for part in x.args[1:] if x.op is CHOICE else nonnegative_if(x) or []:
            yield from _enough_for(part, like, lower, upper)
    elif is_infinite(lower) or is_infinite(upper):
        yield rational(-1)
    else:
        cuts = [lower + (upper - lower) * k / _STRIPS for k in range(_STRIPS + 1)]
        yield from (substituted(x, {own: Real(_Anywhere(), *ends)}) for ends in pairwise(cuts))


def _shows_its_sign(x: Number) -> bool:
    """Whether the form of x may show x >= 0: no part of it has a plain minus sign."""
    if not (isinstance(x, Real) and x.free):
        return not deciding.is_evidently_positive(-x)
    parts = [] if x.op is CHOICE or not x.args else nonnegative_if(x)
    is_sum = x.op in (arithmetic.AFFINE, arithmetic.SUM) and parts is x.args
    return parts is not None and (not is_sum or all(map(_shows_its_sign, parts)))


class _Anywhere(Primitive):
    """Some number between two others. What is proved of it holds for each."""

    def __init__(self) -> None:
        """Each may be another number."""

    def ball(self, lower: arb, upper: arb) -> arb:
        return lower.union(upper)

    def build(self, *ends: Number) -> Number:
        return Real(self, *ends)

    def key(self, normaliser: object) -> Hashable:
        return self


def _room_around(margin: Function, *ends: Number) -> Iterator[Number]:
    """How far each end is within the one interval on which the margin is not negative."""
    parts = [part for part in _signs(margin, -INFINITY, INFINITY) if part.sign >= 0]
    fixed = [end for end in ends if not has_free_variable(end)]
    part = next((p for p in parts if all(p.start <= end <= p.stop for end in fixed)), None)
    if part is None:
        yield rational(-1)
        return
    for end in filter(has_free_variable, ends):
        yield from (room for room in (end - part.start, part.stop - end) if not is_infinite(room))


def _require_enough(x: Number) -> None:
    if x < 0:
        raise Undecided(f"inside a nested integral or sum, {_SUBJECT} is not proved valid")
