"""Functions of variables that may depend on one another, traced back to independent ones."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from refbayes.distributions.base import Joint
from refbayes.distributions.derived.atoms import (
    MAX_PAIRS,
    as_table,
    table_of,
    takes_wholes,
    value_count,
)
from refbayes.distributions.derived.compound import mixed
from refbayes.distributions.derived.functions import Source, law_of
from refbayes.distributions.derived.independent import Unsolved
from refbayes.distributions.derived.mapped_joint import MappedJoint, at_values
from refbayes.distributions.derived.operators import (
    as_function_of,
    depth_of,
    function_of,
    is_joined,
    origin_of,
    roots_of,
)
from refbayes.distributions.families.finite import Finite, has_labels
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, TooLarge, Undecided, Undefined, suggestion
from refbayes.exact import (
    ZERO,
    Comparison,
    Number,
    TypeWatch,
    as_powers,
    brief,
    called,
    check_range,
    depends_on,
    has_free_variable,
    has_kinks,
    invalid,
    is_infinite,
    number,
    product,
    replaced,
    slope,
    total,
    traced,
    variable,
)
from refbayes.exact.algebra import pick

# Up to this many combinations of values, a function is simply called on each.
_FEW_ROWS = 10_000


@function_of.register
def _of_variables(first: Univariate, function: Callable[..., Any], *others: Any) -> Any:
    laws = _checked(function, (first, *others))
    _require_arguments(function, len(laws))
    count = math.prod(map(value_count, laws))
    are_tables = all(isinstance(law, Finite) for law in laws) and _have_rows(laws)
    is_labelled = any(isinstance(law, Finite) and has_labels(law) for law in laws)
    if is_labelled and count == math.inf:  # a free variable would equal no label
        raise InvalidInput("labels combine only with tables: map them to numbers first")
    if is_labelled or (are_tables and count <= _FEW_ROWS):
        return _by_value(function, laws)
    try:
        with TypeWatch(refuses=any(law.has_atoms for law in laws)):
            variables, result, checks = _trace(function, len(laws))
    except Exception:  # it may branch on its argument, or look it up
        if count > MAX_PAIRS and (others or not are_tables):
            raise
        return _by_value(function, laws)
    is_number = isinstance(result, Number)
    if (
        are_tables
        and not others
        and not (is_number and not has_free_variable(slope(result, *variables)))
    ):
        return _by_value(function, laws)
    if not (is_number or isinstance(result, Comparison)) and count <= MAX_PAIRS:
        return _by_value(function, laws)
    is_uneven = first.has_atoms and (first.has_density or not takes_wholes(first))
    if others or isinstance(first, Unsolved) or is_uneven:
        _require_domain(function, checks, variables, result, laws)
    else:
        try:
            check_range(checks, *first.support(), first.has_atoms and first.pmf_at, origin=function)
        except Undefined:  # perhaps only where there is no mass
            if is_number and (pieces := first.pieces())[0][1] is not first:
                law = mixed([(weight, piece.map(function)) for weight, piece in pieces])
                return as_function_of(law, partial(at_values, variables, result), first)
            if first.has_atoms or any(has_kinks(margin) for margin, _ in checks.checks):
                raise
            _require_domain(function, checks, variables, result, laws)
    return _variable(variables, result, laws)


def _require_domain(
    function: Callable[..., Any],
    checks: Any,
    variables: Sequence[Any],
    result: Any,
    laws: Sequence[Any],
) -> None:
    """A root or a logarithm may have cancelled out of the formula, but must still be real."""
    for margin, check in checks.checks:
        if getattr(check, "is_of_divisor", False):
            if has_kinks(margin) or any(law.has_atoms for law in _met(margin, variables, laws)):
                with contextlib.suppress(Undecided, TooLarge, InvalidInput):
                    if _law(partial(at_values, variables, margin), laws).pmf_at(ZERO):
                        raise Undefined("the function divides by zero, with a positive chance")
            continue
        guard, stand_in = getattr(check, "guard", None), variable()
        is_kept = (
            has_free_variable(result)
            and guard is not None
            and depends_on(replaced(result, [(guard, stand_in)]), stand_in)
        )
        if is_kept and any(isinstance(law, Univariate) and law.has_atoms for law in laws):
            continue  # each value meets the step itself, which may be a whole power
        if not is_kept:
            _try_zeros(function, margin, variables, laws)
        try:
            law = _law(partial(at_values, variables, margin), laws)
            is_broken = law.support()[0] < 0 and law.chance_below(ZERO) > 0
        except (Undecided, TooLarge, InvalidInput):
            if is_kept:
                continue
            raise
        if is_broken and len(laws) > 1 and guard is None and any(law.has_atoms for law in laws):
            raise Undecided("a negative number's power is real only if it is whole: use a mixture")
        if is_broken:
            raise Undefined(f"the function has no real value for some values of {brief(laws[0])}")


def _try_zeros(
    function: Callable[..., Any], margin: Number, variables: Sequence[Any], laws: Sequence[Any]
) -> None:
    """At an atom where a lost logarithm is infinite, only the function knows if it has a value."""
    is_joint = isinstance(variables[0], Mapping)
    names, by_name = (variables[0], laws[0]) if is_joint else (dict(enumerate(variables)), laws)
    for name, x in names.items():
        if (
            depends_on(margin, x)
            and (law := by_name[name]).has_atoms
            and not isinstance(law, Unsolved)
        ):
            for end in itertools.filterfalse(is_infinite, law.support()):
                if same(replaced(margin, [(x, end)]), ZERO) and law.pmf_at(end):
                    point = {**names, name: end}
                    result = function(point) if is_joint else function(*point.values())
                    for value in result.values() if isinstance(result, Mapping) else [result]:
                        if isinstance(value, float) and math.isnan(value):
                            raise Undefined("the function has no value, as with zero times log(0)")


def _met(formula: Number, variables: Sequence[Any], laws: Sequence[Any]) -> list[Univariate]:
    """The laws of the variables that are written in a formula."""
    if isinstance(names := variables[0], Mapping):
        return [laws[0][name] for name, x in names.items() if depends_on(formula, x)]
    return [law for x, law in zip(variables, laws, strict=True) if depends_on(formula, x)]


def _checked(function: Any, laws: tuple[Any, ...]) -> tuple[Univariate, ...]:
    if not callable(function):
        raise invalid("the function", function, "a function, such as lambda x: x**2")
    for place, law in enumerate(laws):
        if not isinstance(law, Univariate):
            raise invalid("a variable", law, "a distribution of one number")
        if not law.is_proper:
            raise Undefined(f"{brief(law)} is improper, so no function of it has a distribution")
        if any(law is other for other in laws[:place]) and not is_joined(law):
            raise InvalidInput(
                f"one object, d = {brief(law)}, stands for two operands, so it could mean one "
                "variable or two: for one write 2 * d, d ** 2 or d.map(...), and for two "
                f"independent ones make it twice, as in {brief(law)} + {brief(law)}"
            )
    return laws


def _require_arguments(function: Callable[..., Any], count: int) -> None:
    try:
        inspect.signature(function).bind(*range(count))
    except ValueError:
        pass  # a built-in function need not say
    except TypeError:
        wanted = "one argument" if count == 1 else f"{count} arguments"
        raise InvalidInput(f"the function must take {wanted}, one for each variable") from None


def _trace(function: Callable[..., Any], count: int) -> tuple[Sequence[Number], Any, Any]:
    """Free variables, whatever the function gives for them, and the checks that it put off."""
    calls = []

    def call(*variables: Number) -> Number:
        calls.append((variables, function(*variables)))
        return ZERO

    checks, _ = traced(call, count)
    return *calls[0], checks


def _variable(variables: Sequence[Any], result: Any, laws: Sequence[Any]) -> Any:
    """The variable that is `result`, where each law's value is in place of its free variables."""
    if isinstance(result, Comparison):
        margin = _variable(variables, result.margin, laws)
        chances = {">": margin.sf_at, ">=": margin.chance_from, "==": margin.pmf_at}
        chance = chances[result.relation](ZERO)
        return as_function_of(
            Finite({0: 1 - chance, 1: chance}), partial(_holds, result.relation), margin
        )
    formula = number(result, "the function's value")
    if any(isinstance(law, Univariate) and law.has_atoms for law in laws):
        formula = as_powers(formula)  # a logarithm inside an exponential may be infinite at an atom
    rule = partial(at_values, variables, formula)
    return as_function_of(_law(rule, laws), rule, *laws)


def _holds(relation: str, margin: Number) -> int:
    return int(("=" in relation and margin == 0) or (">" in relation and margin > 0))


def _have_rows(laws: Sequence[Univariate]) -> bool:
    """The finite marginals of a joint law have none that can be listed together."""
    sources, _ = _independent_sources(laws)
    return all(isinstance(one, Univariate) and value_count(one) < math.inf for one in sources)


def _by_value(function: Callable[..., Any], laws: Sequence[Univariate]) -> Any:
    """The results are kept, since the function may mean something else when it is next called."""
    results: dict[tuple[Any, ...], Any] = {}

    def call(*values: Any) -> Any:
        if values not in results:
            result = called(function, *values)
            if not isinstance(result, Hashable):
                raise invalid("the function's value", result, "a number, a string or a tuple")
            result = int(result) if isinstance(result, bool) else result  # as a traced one is
            is_number = isinstance(result, int | float)
            results[values] = number(result, "the function's value") if is_number else result
        return results[values]

    if _have_rows(laws):
        law = _law(call, laws, by_value=True)
    else:  # first find which combinations are possible
        rows = [tuple(row) for row, _ in _rows(laws, _FEW_ROWS)]
        places = _law(partial(_looked_up, {row: number(k) for k, row in enumerate(rows)}), laws)
        law = table_of([(call(*rows[int(k)]), mass) for [k], mass in _rows([places], _FEW_ROWS)])
    return as_function_of(law, partial(_looked_up, results), *laws)


def _looked_up(results: dict[tuple[Any, ...], Any], *values: Any) -> Any:
    if not any(map(has_free_variable, values)):
        return results[values]
    if not all(isinstance(x, Number) for row, result in results.items() for x in (*row, result)):
        raise Undecided("labels cannot be combined with other parameters: use the joint law's map")
    rows: dict[Any, dict[tuple[Any, ...], Any]] = defaultdict(dict)
    for row, result in results.items():
        rows[row[0]][row[1:]] = result
    return pick(values[0], list(rows), [*(_looked_up(x, *values[1:]) for x in rows.values()), ZERO])


def _law(rule: Callable[..., Any], laws: Sequence[Any], by_value: bool = False) -> Univariate:
    sources, steps = _independent_sources(laws)
    is_listed = [
        isinstance(law, Univariate)
        and (value_count(law) < math.inf if by_value else bool(steps) and isinstance(law, Finite))
        for law in sources
    ]
    tables = list(itertools.compress(sources, is_listed))
    free: list[Source] = [
        ({name: variable() for name in law} if isinstance(law, Joint) else variable(), law)
        for law, listed in zip(sources, is_listed, strict=True)
        if not listed
    ]

    def result(row: Sequence[Any]) -> Any:
        values = {id(law): x for x, law in (*free, *zip(row, tables, strict=True))}
        for law, step, operands in steps:
            values[id(law)] = step(*(values[id(operand)] for operand in operands))
        return rule(*(values[id(law)] for law in laws))

    rows = [(result(row), mass) for row, mass in _rows(tables, _FEW_ROWS if free else MAX_PAIRS)]
    if not any(has_free_variable(value) for value, _ in rows):
        return table_of(rows)
    return mixed([(mass, law_of(value, free)) for value, mass in rows])  # type: ignore[no-any-return]


def _rows(laws: Sequence[Univariate], limit: int) -> Iterator[tuple[Sequence[Any], Number]]:
    if len(laws) > 1 and math.prod(map(value_count, laws)) > limit:
        raise TooLarge(f"the values to combine are past the limit of {limit:,} combinations")
    tables = [
        [(_exact(t.entries[k]), t.masses.term(k)) for k in t.possible_places]
        for t in map(as_table, laws)
    ]
    for row in itertools.product(*tables):
        yield [value for value, _ in row], product(mass for _, mass in row)


def _exact(value: Any) -> Any:
    """The whole numbers in a tuple too, since Python's own fall back to floats."""
    if type(value) is tuple:
        return tuple(number(x) if type(x) in (int, float) else x for x in value)
    return value


def are_independent(laws: Sequence[Any]) -> bool:
    roots = [id(root) for law in laws for root in roots_of(law)]
    return len(set(roots)) == len(roots)


def _independent_sources(laws: Sequence[Any]) -> tuple[list[Any], list[tuple[Any, Any, Any]]]:
    """Independent variables that these are functions of, and the steps that lead from them.

    They are traced back no further than they must be, so that a known law is not found again.
    """
    sources, steps = {id(law): law for law in laws}, []
    while not are_independent(list(sources.values())):
        uses = Counter(id(root) for law in sources.values() for root in roots_of(law))
        shared = [law for law in sources.values() if any(uses[id(r)] > 1 for r in roots_of(law))]
        latest = max(shared, key=depth_of)
        if (origin := origin_of(latest)) is None or origin.rule is None:
            raise Undecided(
                f"{brief(latest)} was made from a parameter of a joint law, so it depends on the "
                "others, in a way that is not kept: write it with arithmetic or .map, or make "
                "the distribution afresh to take it as independent"
            )
        steps.append((sources.pop(id(latest)), origin.rule, origin.operands))
        sources.update({id(law): law for law in origin.operands})
    return list(sources.values()), steps[::-1]


class _Parameters(dict[str, Any]):
    def __missing__(self, name: Any) -> Any:
        if vector := [x for key, x in self.items() if key.startswith(f"{name}[")]:
            return vector
        hint = suggestion(str(name), self) or f": they are {', '.join(list(self)[:20])}"
        raise InvalidInput(f"{brief(name)} is not a parameter{hint}")


@function_of.register
def _of_parameters(joint: Joint, function: Callable[..., Any], *others: Any) -> Any:
    _checked(function, (joint,) if others else ())
    _require_arguments(function, 1)
    names = list(joint)
    variables, result, checks = _trace(
        lambda *xs: function(_Parameters(zip(names, xs, strict=True))), len(names)
    )
    named = dict(zip(names, variables, strict=True))
    _require_domain(
        lambda values: function(_Parameters(values)),
        checks,
        [named],
        total(filter(has_free_variable, result.values()))
        if isinstance(result, Mapping)
        else result,
        [joint],
    )
    if not isinstance(result, Mapping):
        return _variable([named], result, [joint])
    if not result or not all(isinstance(name, str) for name in result):
        raise invalid("the function's value", result, "a number, or a mapping of names to numbers")
    formulas = {name: number(x, f"the value for {name}") for name, x in result.items()}
    mapped = MappedJoint(joint, named, formulas)
    return as_function_of(mapped, mapped.values_at, joint)
