"""The calls inside an expression that have a working or a picture."""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import refbayes as rb
from refbayes.cli.expressions import names
from refbayes.cli.expressions.language import MAX_LENGTH, as_typed, evaluate, parse
from refbayes.cli.reports.analysis import posterior_panels
from refbayes.cli.showing import Panel, Showing
from refbayes.distributions.base import Joint
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, TooLarge
from refbayes.teaching.page import Working
from refbayes.teaching.working import DERIVATIONS, EXPLAINED

MAX_CALLS = 20

_EXPLAINED = {verb.__name__ for verb in DERIVATIONS}
_FOLLOWED = {*_EXPLAINED, "gibbs"}


class Call(NamedTuple):
    name: str
    args: list[Any]
    named: dict[str, Any]
    answer: Any
    working: Working | None


def followed(source: str, data: Any, showing: Showing) -> tuple[Any, list[Call]]:
    """An expression's value, and its calls from the inside out.

    Each call is made once and then replaced by its answer, so what is shown is what was used.
    """
    if len(source) > MAX_LENGTH:
        return evaluate(source), []
    source, calls = as_typed(source), list[Call]()
    answers: dict[str, Any] = {}
    scope = ChainMap(answers, {} if data is None else data)
    while (node := next(_calls(parse(source)), None)) is not None:
        if len(calls) == MAX_CALLS:
            raise TooLarge(f"the calls to show are past the limit of {MAX_CALLS} in one expression")
        calls.append(_made(node, source, scope, showing, has_data=data is not None))
        name = f"{calls[-1].name}_{len(calls)}"
        while name in source or name in scope:
            name += "_"
        answers[name], source = calls[-1].answer, _replaced(source, node, name)
    return evaluate(source, scope), calls


def _calls(tree: ast.AST) -> Iterator[ast.Call]:
    """Innermost first. What is in a lambda or under a condition need not run just once."""
    found, waiting = [], [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in _FOLLOWED:
            found.append(node)
        if not isinstance(node, ast.Lambda | ast.IfExp | ast.BoolOp):
            waiting += ast.iter_child_nodes(node)
    return reversed(found)


def _replaced(source: str, node: ast.expr, words: str) -> str:
    lines = source.encode().splitlines(keepends=True)
    start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
    stop = start + len((ast.get_source_segment(source, node) or "").encode())
    return source.encode()[:start].decode() + words + source.encode()[stop:].decode()


def _made(
    node: ast.Call, source: str, scope: Mapping[str, Any], showing: Showing, has_data: bool
) -> Call:
    name = ast.unparse(node.func)
    verb = getattr(rb, name)

    def make(*args: Any, **named: Any) -> Call:
        if showing.form is None or name not in _EXPLAINED:
            return Call(name, list(args), named, names.call(verb, name, list(args), named), None)
        names.check_fit(verb, name, list(args), named)
        working = showing.explain(verb, *args, **named)
        return Call(name, list(args), named, working.answer, working)

    # The language reads the arguments as it always does, and hands them to `make`.
    maker = names.without_missing(make) if has_data and name in names.TAKE_A_SAMPLE else make
    call = f"{name}_{ast.get_source_segment(source, node) or ''}"
    made: Call = evaluate(call, ChainMap({f"{name}_{name}": maker}, scope))  # type: ignore[arg-type]
    return made


def workings(calls: list[Call]) -> list[tuple[str, Working]]:
    found = [(call.name, call.working) for call in calls if call.working is not None]
    if not found:
        raise InvalidInput(f"--explain needs a call, outside any lambda, to one of {EXPLAINED}")
    return found


def panels(value: Any, calls: list[Call]) -> list[Panel]:
    """The picture of the value itself, or else of the last call that has one."""
    if not (calls and calls[-1].answer is value) and (own := _of_value(value)):
        return own
    for name, args, named, answer, _ in reversed(calls):
        if name == "posterior":
            return posterior_panels(answer, *args, **named)
        if name == "diagnose":
            from refbayes.inference.diagnosis import diagnostic_problem

            return [partial(rb.plot_posterior, *diagnostic_problem(**named))]
        if name == "p_value":
            return [partial(rb.plot_sample_space, *args, **named)]
        if name == "gibbs" and len(args) == 1 and not named and _is_on_pairs(answer):
            return [partial(rb.plot_gibbs, *args), *_of_value(answer)]
        if own := _of_value(answer):
            return own
    raise InvalidInput(
        "--plot needs a distribution, a model or a chain, or a call to posterior, diagnose, "
        "predictive, p_value or gibbs"
    )


def _is_on_pairs(chain: Any) -> bool:
    return len(chain.states[0]) == 2


def _of_value(value: Any) -> list[Panel]:
    if isinstance(value, Univariate):
        return [partial(rb.plot_distribution, value)]
    if isinstance(value, Joint):
        first = [partial(rb.plot_distribution, value[key], name=key) for key in value.keys()[:3]]
        has_path = hasattr(value, "gibbs") and len(value) > 1
        return [*first, *[partial(rb.plot_gibbs, value)] * has_path]
    return [partial(rb.plot_distance, value)] if isinstance(value, rb.MarkovChain) else []
