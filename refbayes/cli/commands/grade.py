"""`refbayes grade`: is this answer right, to the digits given?"""

from __future__ import annotations

import json
import sys
from functools import partial

import click

import refbayes as rb
from refbayes.cli.commands.eval import TakesExpressions
from refbayes.cli.options import evaluate_option, json_option, timeout_option
from refbayes.cli.refusals import STATUS, plain
from refbayes.cli.report import json_or_error
from refbayes.cli.worker import Worker
from refbayes.distributions.base import Distribution


@click.command("grade", cls=TakesExpressions, short_help="Check an answer, to the digits given.")
@click.argument("expression")
@click.argument("answer")
@json_option
@timeout_option
def command(expression: str, answer: str, as_json: bool, timeout: float) -> None:
    """Say whether ANSWER is the value of EXPRESSION, and what it should be if not.

    A decimal or a percentage must be correctly rounded to its last digit. A fraction must be exact.

    \b
      refbayes grade "p_value(FixedTrials(12), 9, alternative='greater')" 7.3%
      refbayes grade "Beta(11, 5).interval(0.95)" "0.449, 0.882"
      refbayes grade "posterior(Beta(2, 2), FixedTrials(12), 9)" "Beta(11, 5)"

    Exit status: 0 right, 1 wrong, 2 refused, 3 inconclusive.
    """
    with Worker(partial(_graded, expression, as_json), timeout) as worker:
        status, report = worker.ask(answer.strip())
    click.echo(report)
    sys.exit(STATUS[status])


def _graded(expression: str, as_json: bool, answer: str) -> tuple[str, str]:
    value = evaluate_option(expression, "EXPRESSION")
    is_named = isinstance(value, Distribution)
    verdict = rb.grade(value, evaluate_option(answer, "ANSWER") if is_named else answer)
    if not as_json:
        return verdict.status, "\n".join(map(plain, repr(verdict).splitlines()))
    report = {
        "status": verdict.status,
        "summary": verdict.summary,
        "details": verdict.details,
        "answer": answer,
        "expected": verdict.expected,
        "value": json_or_error(lambda: value),
    }
    return verdict.status, json.dumps(report)
