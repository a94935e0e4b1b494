"""`refbayes pvalue`: the same trials under two stopping rules."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import click

import refbayes as rb
from refbayes.cli.observations import Source, trial_options
from refbayes.cli.options import (
    EXPRESSION,
    digits_option,
    evaluate_option,
    json_option,
    level_option,
    timeout_option,
)
from refbayes.cli.report import json_or_error, percent, table_text, text_or_reason
from refbayes.cli.results import as_json as to_json
from refbayes.cli.showing import Showing, showing_options
from refbayes.cli.worker import Worker
from refbayes.errors import InvalidInput
from refbayes.exact import Number, brief, probability

_SIDES = {"greater": ">", "less": "<", "two-sided": "!="}


@click.command("pvalue", short_help="Set the P-values under two stopping rules side by side.")
@trial_options
@click.option("--null", type=EXPRESSION, default="1/2", show_default=True, help="The null chance.")
@click.option(
    "--alternative", type=click.Choice(list(_SIDES)), help="Show one alternative, not all three."
)
@click.option(
    "--until",
    type=click.Choice(["failures", "successes"]),
    help="What the second rule waits for. The default is failures, if there are any.",
)
@click.option("--prior", default="Beta(1, 1)", show_default=True, metavar="EXPR")
@level_option
@showing_options
@digits_option
@json_option
@timeout_option
def command(
    null: Any,
    alternative: str | None,
    until: str | None,
    prior: str,
    level: Number,
    digits: int,
    as_json: bool,
    timeout: float,
    explain: str | None,
    plot: str | None,
    **where: Any,
) -> None:
    """Show how P-values depend on the rule for stopping, while the posterior does not.

    The first column takes the number of trials as planned. The second takes it that the trials
    went on until the last failure.

    \b
      refbayes pvalue --successes 9 --failures 3
      refbayes pvalue --data pin.csv --column toss --success U --null 0.4
    """
    observed, null = Source(**where).trials_of(), probability(null, "--null")
    rules = _rules(observed.facts["successes"], observed.facts["failures"], until)
    sides = [alternative] if alternative else list(_SIDES)
    write = partial(_json, observed.facts) if as_json else partial(_text, observed.summary)
    answer = partial(_answer, write, rules, null, sides, level, digits)
    showing = Showing.of(explain, plot, digits)
    tests = [(*rule, null, side) for side in sides for rule in rules]
    with Worker(partial(_shown, answer, showing, tests, as_json), timeout) as worker:
        click.echo(worker.ask(prior))


def _shown(
    answer: Callable[[str], str], showing: Showing, tests: list[Any], as_json: bool, prior: str
) -> str:
    """The report, with the working and the picture of each P-value in it."""
    report = answer(prior)
    if showing.picture is not None:
        showing.draw([partial(rb.plot_sample_space, *test) for test in tests])
    if showing.form is None:
        return report
    workings = [(f"{test[0]}, {test[-1]}", showing.explain(rb.p_value, *test)) for test in tests]
    if as_json:
        return json.dumps(json.loads(report) | {"working": showing.written(workings)})
    return showing.after(report, workings)


def _rules(successes: int, failures: int, until: str | None) -> list[tuple[Any, int]]:
    """Each experiment, with what its outcome was."""
    until = until or ("failures" if failures else "successes")
    if not (failures if until == "failures" else successes):
        raise InvalidInput(f"there are no {until}, so the trials cannot have stopped at one")
    waiting = (
        (rb.UntilFailures(failures), successes)
        if until == "failures"
        else (rb.UntilSuccesses(successes), failures)
    )
    return [(rb.FixedTrials(successes + failures), successes), waiting]


def _answer(
    write: Callable[..., str],
    rules: list[tuple[Any, int]],
    null: Number,
    sides: list[str],
    level: Number,
    digits: int,
    typed_prior: str,
) -> str:
    prior = evaluate_option(typed_prior, "--prior")
    columns = [
        {
            "experiment": rule[0],
            "p_values": {
                side: partial(rb.p_value, *rule, null=null, alternative=side) for side in sides
            },
            "unbiased_estimate": partial(rb.unbiased_estimate, *rule),
            "confidence_interval": partial(rb.confidence_interval, *rule, level=level),
            "posterior": rb.posterior(prior, *rule),
        }
        for rule in rules
    ]
    return write(columns, null, prior, level, digits)


def _json(
    facts: dict[str, Any], columns: list[Any], null: Number, prior: Any, level: Number, digits: int
) -> str:
    def worked_out(item: Any) -> Any:
        if isinstance(item, dict):
            return {name: worked_out(part) for name, part in item.items()}
        return json_or_error(item, digits) if isinstance(item, partial) else to_json(item, digits)

    report = worked_out({"null": null, "prior": prior, "level": level})
    return json.dumps({"data": facts, **report, "rules": list(map(worked_out, columns))})


def _text(
    summary: str, columns: list[Any], null: Number, prior: Any, level: Number, digits: int
) -> str:
    def row(label: str, pick: Callable[[Any], Any]) -> list[str]:
        return [label, *(text_or_reason(partial(pick, column), digits) for column in columns)]

    def p_value(side: str, column: Any) -> Any:
        return column["p_values"][side]()

    confidence = f"{percent(level)} confidence interval"
    rows = [
        row("stopping rule", lambda column: column["experiment"]),
        *(
            row(f"P-value, theta {_SIDES[side]} {brief(null)}", partial(p_value, side))
            for side in columns[0]["p_values"]
        ),
        row("unbiased estimate", lambda column: column["unbiased_estimate"]()),
        row(f"{confidence}, from", lambda column: column["confidence_interval"]()[0]),
        row(f"{confidence}, to", lambda column: column["confidence_interval"]()[1]),
        row("posterior", lambda column: column["posterior"]),
    ]
    return table_text([["data", summary], ["prior", repr(prior)], [], *rows])
