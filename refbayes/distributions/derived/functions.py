"""The law of a formula in independent variables, found by taking the formula apart."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from refbayes.distributions.base import Joint
from refbayes.distributions.derived.arithmetic import combined, times
from refbayes.distributions.derived.atoms import as_table, value_count
from refbayes.distributions.derived.combinations import Product, Sum
from refbayes.distributions.derived.compound import compound, mixed
from refbayes.distributions.derived.images import at_value, mapped, typical_point
from refbayes.distributions.derived.independent import Independent, Unsolved
from refbayes.distributions.derived.pairs import MAXIMUM, PRODUCT, SUM, Operation
from refbayes.distributions.derived.truncated import Truncated
from refbayes.distributions.families.finite import PointMass, has_labels
from refbayes.distributions.families.normal import Normal
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact import (
    ONE,
    ZERO,
    Number,
    bottlenecks,
    depends_on,
    exp,
    has_free_variable,
    is_zero,
    log,
    maximum,
    may_jump,
    outermost,
    product,
    replaced,
    sign_intervals,
    simplified,
    slope,
    total,
    variable,
)

# A free variable and its law, or free variables by name and their joint law.
Source = tuple[Any, Any]

_OPERATIONS: dict[str, tuple[Callable[..., Number], Operation]] = {
    "sum": (total, SUM),
    "product": (product, PRODUCT),
    "maximum": (maximum, MAXIMUM),
}
_FEW_VALUES = 1_000


def law_of(formula: Number, sources: Sequence[Source]) -> Univariate:
    """The law of a formula. The sources are independent, and any other free variable is fixed.

    >>> x, y = variable(), variable()
    >>> law_of(x - 2 * y, [(x, Normal(1, sd=3)), (y, Normal(0, sd=2))])
    Normal(1, sd=5)
    """
    sources = [s for s in sources if depends_on(formula, *_variables([s]))]
    used = [x for x in _variables(sources) if depends_on(formula, x)]
    if not sources:
        return PointMass(formula)
    (x, law), is_alone = sources[0], len(sources) == 1
    if is_alone and isinstance(law, Univariate):
        return _of_one(formula, x, law)
    if len(used) == 1 and not has_labels(own := law[next(n for n in x if x[n] is used[0])]):
        return _of_one(formula, used[0], own)  # a formula holds a label's position, and not itself
    if (inner := bottlenecks(formula, used)[0]) is not formula:
        return _of_one(replaced(formula, [(inner, t := variable())]), t, law_of(inner, sources))
    whole: Univariate
    if is_alone:
        whole = law.law_of(formula, x)
    else:
        whole = _of_independent_parts(formula, sources) or _of_entangled(formula, sources)
    name, terms = outermost(formula)
    if isinstance(whole, Unsolved) and name == "sum":
        return whole.as_sum([partial(law_of, term, sources) for term in terms])
    return whole


def _variables(sources: Sequence[Source]) -> list[Number]:
    return [x for own, _ in sources for x in (own.values() if isinstance(own, Mapping) else [own])]


def _of_one(formula: Number, x: Number, law: Univariate) -> Univariate:
    """An exponential, a logarithm or a power goes inside a sum or a product, to keep it closed."""
    if isinstance(law, Unsolved):
        return law.then(partial(at_value, formula, x))
    if isinstance(law, Sum | Product) and len(steps := bottlenecks(formula, [x])) > 1:
        a, b = variable(), variable()
        (name, operands), step = outermost(steps[1]), partial(at_value, steps[1], x)
        is_power = name == "power" and operands[0] is x and not has_free_variable(operands[1])
        if isinstance(law, Sum):
            parts = step(a) * step(b) if name == "exp" and operands[0] is x else None
        else:
            is_log = name == "log" and operands[0] is x
            parts = step(a) * step(b) if is_power else step(a) + step(b) if is_log else None
        if parts is not None:
            return law_of(at_value(formula, steps[1], parts), [(a, law.first), (b, law.second)])
    try:
        return mapped(law, partial(at_value, formula, x))
    except Undecided:  # it may turn for ever, as a cosine does
        return Independent([(x, law)]).law_of_sources(formula)


def _of_independent_parts(formula: Number, sources: Sequence[Source]) -> Univariate | None:
    """For a sum, product, maximum or power of parts that have no source in common."""
    name, operands = outermost(formula)
    if name == "power" and all(depends_on(part, *_variables(sources)) for part in operands):
        base, exponent = operands
        if len(_groups(operands, sources)) > 1 and law_of(base, sources).chance_below(ZERO) == 0:
            with contextlib.suppress(Undefined):
                return mapped(times(law_of(log(base), sources), law_of(exponent, sources)), exp)
    if name not in _OPERATIONS:
        return None
    join, operation = _OPERATIONS[name]
    fixed = [part for part in operands if not depends_on(part, *_variables(sources))]
    if len(groups := _groups(operands, sources)) == 1:
        return None
    laws = [law_of(join(group), sources) for group in groups]
    if any(isinstance(law, Unsolved) for law in laws):
        return Independent(sources).law_of_sources(formula)
    return mapped(combined(operation, laws), lambda x: join([x, *fixed]))


def _groups(parts: Sequence[Number], sources: Sequence[Source]) -> list[list[Number]]:
    """The parts that vary, with those together that share a source."""
    groups: list[tuple[set[int], list[Number]]] = []
    for part in parts:
        own = {k for k, source in enumerate(sources) if depends_on(part, *_variables([source]))}
        met = [group for group in groups if group[0] & own]
        groups = [group for group in groups if not group[0] & own]
        if own:
            groups.append(
                (own.union(*(g[0] for g in met)), [*(x for g in met for x in g[1]), part])
            )
    return [members for _, members in groups]


def _of_entangled(formula: Number, sources: Sequence[Source]) -> Univariate:
    def given(x: Number, value: Number) -> Univariate:
        return law_of(at_value(formula, x, value), sources)

    single = [(x, law) for x, law in sources if not isinstance(law, Joint)]
    for x, law in single:
        if value_count(law) <= _FEW_VALUES:
            return compound(as_table(law), partial(given, x), traceable=False)  # type: ignore[no-any-return]
        if law.has_atoms and (leaves := law.leaves())[0][1] is not law:
            others = [source for source in sources if source[0] is not x]
            parts = [(weight, law_of(formula, [(x, leaf), *others])) for weight, leaf in leaves]
            if not any(isinstance(part, Unsolved) for _, part in parts):
                return mixed(parts)  # type: ignore[no-any-return]
    smooth = [(x, law) for x, law in single if not isinstance(law, Unsolved)]
    if (shorter := _without_idle(formula, smooth)) is not formula:
        return law_of(shorter, sources)
    if (outside := _out_of_maximum(formula, smooth)) is not None:
        return law_of(outside, sources)
    # A reciprocal would lose an atom at zero.
    for power in (ONE,) if any(law.has_atoms for _, law in smooth) else (ONE, -ONE):
        for x, _ in smooth:
            if (factored := _factored(formula**power, x, smooth, sources)) is not None:
                return mapped(law_of(factored, sources), lambda y, power=power: y**power)  # type: ignore[misc]
    for (x, law), (y, other) in (smooth, smooth[::-1]) if len(smooth) == len(sources) == 2 else ():
        if (
            isinstance(law, Normal)
            and not other.has_atoms
            and (line := _line(formula, x, smooth)) is not None
        ):
            with contextlib.suppress(InvalidInput, Undecided):
                return _normal_given(law, line, y, other)  # type: ignore[no-any-return]
    return Independent(sources).law_of_sources(formula)


def _without_idle(formula: Number, sources: Sequence[Source]) -> Number:
    """The formula without the variables that an identity shows it not to depend on."""
    for x, law in sources:
        with contextlib.suppress(Undefined, Undecided):
            if depends_on(formula, x) and not may_jump(formula, x) and is_zero(slope(formula, x)):
                formula = at_value(formula, x, typical_point(law))
    return formula if has_free_variable(formula) else simplified(formula)


def _line(formula: Number, x: Number, sources: Sequence[Source]) -> tuple[Number, Number] | None:
    """The shift and scale, if the formula is a straight line in x."""
    if may_jump(formula, x):
        return None
    with contextlib.suppress(Undefined, Undecided):
        if not depends_on(scale := _without_idle(slope(formula, x), sources), x):
            with contextlib.suppress(Undefined):
                return _without_idle(at_value(formula, x, ZERO), sources), scale
            shift = _without_idle(formula - scale * x, sources)
            return None if depends_on(shift, x) else (shift, scale)
    return None


def _factored(
    formula: Number, x: Number, smooth: Sequence[Source], sources: Sequence[Source]
) -> Number | None:
    """The formula with x written once, apart from the rest: x c + g, or (x + c) g + d."""
    if (line := _line(formula, x, smooth)) is None:
        return None
    (shift, scale), everything = line, _variables(sources)
    if not depends_on(scale, *everything):
        return shift + scale * x
    if (y := next((y for y, _ in smooth if depends_on(scale, y)), None)) is None:
        return None
    offset = _without_idle(slope(shift, y) / slope(scale, y), smooth)
    rest = _without_idle(shift - offset * scale, smooth)
    if depends_on(offset, *everything) or depends_on(rest, *everything):
        return None
    return (x + offset) * scale + rest


def _out_of_maximum(formula: Number, sources: Sequence[Source]) -> Number | None:
    """A maximum, with a term or a positive factor that all its operands share taken outside."""
    name, operands = outermost(formula)
    for x, law in sources if name == "maximum" else ():
        for operation in (SUM, PRODUCT) if law.cdf_at(ZERO) == 0 else (SUM,):
            rests = [_without_idle(operation.other(part, x), sources) for part in operands]
            if not any(depends_on(rest, x) for rest in rests):
                return operation.of(x, maximum(rests))  # type: ignore[no-any-return]
    return None


def _normal_given(law: Normal, line: tuple[Number, Number], y: Number, other: Univariate) -> Any:
    """A line in a normal variable is normal given the other one, except where its slope is zero."""

    def given(side: int, value: Number) -> Normal:
        shift, scale = (at_value(part, y, value) for part in line)
        return Normal(shift + scale * law.loc, sd=side * scale * law.sd)

    intervals = sign_intervals(partial(at_value, line[1], y), *other.support())
    parts = [(Truncated(other, s.start, s.stop), s.sign) for s in intervals]
    return mixed([(part.kept_mass, compound(part, partial(given, side))) for part, side in parts])
