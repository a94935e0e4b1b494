"""`refbayes eval`: the whole library, one expression at a time."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import click

from refbayes.cli import results
from refbayes.cli.language import MAX_LENGTH, evaluate
from refbayes.cli.options import digits_option, json_option, timeout_option
from refbayes.cli.refusals import REFUSED, report_refusal
from refbayes.cli.worker import Worker
from refbayes.errors import RefbayesError


class _Eval(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A space in front keeps an expression such as -1/2 from being taken for an option."""
        negative = [arg[:1] == "-" and arg[:2] != "--" and arg not in ("-", "-h") for arg in args]
        return super().parse_args(ctx, [" " * n + a for n, a in zip(negative, args, strict=True)])


@click.command("eval", cls=_Eval, short_help="Work out an expression, or one on each input line.")
@click.argument("expression")
@digits_option
@json_option
@timeout_option
def command(expression: str, digits: int, as_json: bool, timeout: float) -> None:
    """Work out EXPRESSION, or with - each line of standard input.

    The syntax is Python's, with refbayes's public names. Decimals and / are exact. A name on
    its own, such as Beta, shows its help.

    \b
      refbayes eval "posterior(Beta(2, 2), UntilFailures(3), 9).interval(0.95)" --digits 50
      refbayes eval "Gamma(3, rate=2).expect(lambda x: sqrt(x))"
      refbayes eval --data coal.csv "posterior(Gamma(1, rate=1), PoissonCounts(), disasters)"
      refbayes eval --json - < questions.txt

    With --json -, each line gets one flushed line of JSON, and an error does not end the run.
    """
    data: Mapping[str, Any] = {}
    with Worker(partial(_answer, data, digits, as_json), timeout) as worker:
        if expression != "-":
            click.echo(worker.ask(expression))
            return
        refused = False
        for line in _input_lines():
            try:
                click.echo(worker.ask(line))
            except RefbayesError as refusal:
                report_refusal(refusal, as_json)
                refused = True
    # In JSON a refusal is an answer like any other.
    if refused and not as_json:
        sys.exit(REFUSED)


def _answer(data: Mapping[str, Any], digits: int, as_json: bool, source: str) -> str:
    value = evaluate(source, data)
    if as_json:
        return json.dumps(results.as_json(value, digits))
    wants_fraction = source.lstrip().startswith("fraction(")
    return results.as_lines(value, digits, results.MAX_ANSWER if wants_fraction else results.SHORT)


def _input_lines() -> Iterator[str]:
    """Each line as soon as it comes. Of one that is too long, only enough to refuse it is kept."""
    enough = 4 * (MAX_LENGTH + 2)
    while line := sys.stdin.buffer.readline(enough):
        rest = line
        while len(rest) == enough and not rest.endswith(b"\n"):
            rest = sys.stdin.buffer.readline(enough)
        yield line.rstrip(b"\r\n").decode("utf-8-sig", errors="replace")
