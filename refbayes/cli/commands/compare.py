"""`refbayes compare`: a report on an A/B/n test."""

from __future__ import annotations

import json
import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import click

import refbayes as rb
from refbayes.cli import labels
from refbayes.cli.cells import is_missing
from refbayes.cli.observations import Source, _sides, trial_options
from refbayes.cli.options import (
    EXPRESSION,
    digits_option,
    evaluate_option,
    json_option,
    level_option,
    timeout_option,
)
from refbayes.cli.refusals import suggestion
from refbayes.cli.report import json_or_error, percent, table_text, text_or_reason
from refbayes.cli.results import as_text
from refbayes.cli.worker import Worker
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact import Column, Number, brief, integer, invalid, nonnegative, number
from refbayes.inference.decisions.comparisons import MAX_ARMS
from refbayes.inference.experiments import PoissonCounts

_NAMED = re.compile(r"([^=(]+)=(.*)", re.DOTALL)
_COUNTS = re.compile(r"([^/()]+)/([^/()]+)")

# An arm's data: its successes and trials, or its events and exposure.
_Counts = tuple[int, Number]


@click.command("compare", short_help="Report an A/B/n test.")
@click.argument("arms", nargs=-1, metavar="[NAME=]SUCCESSES/TRIALS...")
@click.option(
    "--prior",
    default="Beta(1, 1)",
    show_default=True,
    metavar="EXPR",
    help="Each arm's prior. With one for a rate, such as a Gamma, arms are EVENTS/EXPOSURE.",
)
@click.option("--control", metavar="NAME", help="The arm to beat. The default is the first.")
@click.option("--by", type=EXPRESSION, default="0", help="The margin by which to beat it.")
@click.option("--arm", metavar="NAME", help="With --data, the column that names each row's arm.")
@trial_options
@click.option("--exposure", metavar="NAME", help="With --data and a rate, the exposures' column.")
@level_option
@digits_option
@json_option
@timeout_option
def command(timeout: float, **options: Any) -> None:
    """Compare arms: the chance that each is best, what choosing it risks, and its chance to beat
    the control. Larger is better. An arm may also be a distribution, which is taken as it is.

    \b
      refbayes compare old=45/1000 new=60/1000 --by 0.5%
      refbayes compare 11/4 7/3 --prior "Gamma(1, rate=1)"
      refbayes compare "Normal(3.1, sd=0.2)" "Normal(3.4, sd=0.3)"
      refbayes compare --data visits.csv --arm page --column bought --success yes
      refbayes compare --data days.csv --arm page --successes sales --trials visits
    """
    settings = {name: options.pop(name) for name in _Request.__annotations__ if name != "source"}
    request = _Request(source=Source(**options), **settings)
    with Worker(request.answer, timeout) as worker:
        click.echo(worker.ask(None))


@dataclass(frozen=True)
class _Request:
    source: Source
    arms: tuple[str, ...]
    prior: str
    control: str | None
    by: Any
    arm: str | None
    level: Number
    digits: int
    as_json: bool

    def answer(self, _: None) -> str:
        prior = evaluate_option(self.prior, "--prior")
        if not isinstance(prior, Univariate):
            raise invalid("--prior", prior, "a distribution of one number, such as Beta(1, 1)")
        lower, upper = prior.support()
        is_rate = lower >= 0 and upper > 1
        data, left_out = self._data(is_rate)
        if len(data) < 2:
            raise InvalidInput("give two arms or more, as in: refbayes compare 45/1000 60/1000")
        control = next(iter(data)) if self.control is None else self.control
        if control not in data:
            hint = suggestion(control, data) or f": they are {', '.join(map(brief, data))}"
            raise InvalidInput(f"--control is {brief(control)}, which is not an arm{hint}")
        beliefs = {name: _belief(name, prior, counts, is_rate) for name, counts in data.items()}
        best = cache(partial(rb.prob_best, beliefs))
        arms = {name: self._quantities(name, beliefs, control, best) for name in beliefs}
        words = ("events", "exposure") if is_rate else ("successes", "trials")
        facts = {
            name: dict(zip(words, counts, strict=True)) if isinstance(counts, tuple) else {}
            for name, counts in data.items()
        }
        write = self._json if self.as_json else self._text
        return write(prior if any(facts.values()) else None, control, arms, facts, left_out)

    def _data(self, is_rate: bool) -> tuple[dict[str, Any], list[str]]:
        source = self.source
        if source.table is None:
            if self.arm or source.is_trials or source.exposure:
                raise InvalidInput("those options need --data: type an arm as SUCCESSES/TRIALS")
            return _typed(self.arms), []
        if self.arms:
            raise InvalidInput("give the arms in one way: typed out, or with --data")
        if self.arm is None:
            raise InvalidInput(f"choose the --arm column: there are {source.table.listed_names()}")
        return _from_file(source, self.arm, is_rate)

    def _quantities(
        self, name: str, beliefs: dict[str, Any], control: str, best: Callable[[], Any]
    ) -> dict[str, Callable[[], Any]]:
        own, others = beliefs[name], [belief for key, belief in beliefs.items() if key != name]
        found: dict[str, Callable[[], Any]] = {
            "posterior": lambda: own,
            "mean": own.mean,
            "interval": partial(own.interval, self.level),
            "prob_best": lambda: best()[name],
            "expected_loss": partial(rb.expected_loss, own, others),
        }
        if name != control:
            margin = number(self.by, "--by")
            found["prob_greater"] = partial(rb.prob_greater, own, beliefs[control], by=margin)
            found["mean_difference"] = lambda: own.mean() - beliefs[control].mean()
        return found

    def _json(self, prior: Any, control: str, arms: Any, facts: Any, left_out: list[str]) -> str:
        def worked_out(quantities: dict[str, Callable[[], Any]]) -> dict[str, Any]:
            return {name: json_or_error(ask, self.digits) for name, ask in quantities.items()}

        report = worked_out(
            {"prior": lambda: prior, "level": lambda: self.level, "by": lambda: number(self.by)}
        )
        listed = [
            {"name": name, **worked_out({"data": facts[name].copy, **arms[name]})} for name in arms
        ]
        return json.dumps({**report, "control": control, "left_out": left_out, "arms": listed})

    def _text(self, prior: Any, control: str, arms: Any, facts: Any, left_out: list[str]) -> str:
        titles = {
            "interval": f"{percent(self.level)} interval",
            "prob_best": "P(best)",
            "expected_loss": "expected loss",
            "prob_greater": f"P(beats {control}{f' by {brief(self.by)}' if self.by else ''})",
            "mean_difference": f"mean lead over {control}",
        }
        rows = [["prior", as_text(prior)]] * (prior is not None)
        rows += [["left out", ", ".join(left_out)]] * bool(left_out)
        for name, quantities in arms.items():
            counts = [f"{word} {brief(count)}" for word, count in facts[name].items()]
            rows += [[]] * bool(rows) + [["arm", name + " (control)" * (name == control)]]
            rows += [["data", ", ".join(counts)]] * bool(counts)
            rows += [
                [titles.get(key, key), text_or_reason(ask, self.digits)]
                for key, ask in quantities.items()
            ]
        return table_text(rows)


def _belief(name: str, prior: Univariate, counts: _Counts | Univariate, is_rate: bool) -> Any:
    if isinstance(counts, Univariate):
        return counts
    count, size = counts
    if is_rate:
        return rb.posterior(prior, PoissonCounts(size), count)
    trials = integer(size, f"arm {name}'s number of trials")
    if count > trials:
        raise InvalidInput(f"arm {name} has {brief(count)} successes in {brief(trials)} trials")
    return rb.posterior(prior, rb.FixedTrials(trials), count)


def _check_count(arms: int) -> None:
    if arms > MAX_ARMS:
        raise TooLarge(f"{arms:,} arms are past the limit of {MAX_ARMS}")


def _typed(arms: tuple[str, ...]) -> dict[str, Any]:
    _check_count(len(arms))
    data: dict[str, Any] = {}
    for letter, typed in zip(string.ascii_uppercase + string.ascii_lowercase, arms, strict=False):
        named = _NAMED.fullmatch(typed)
        name, source = (named[1].strip(), named[2]) if named else (letter, typed)
        if name in data:
            raise InvalidInput(f"two arms are named {brief(name)}")
        label = f"arm {name}"
        if counts := _COUNTS.fullmatch(source):
            count, size = counts.groups()
            data[name] = integer(count, f"{label}'s count"), nonnegative(size, f"{label}'s size")
        else:
            data[name] = evaluate_option(source, label)
            if not isinstance(data[name], Univariate):
                raise invalid(label, source, "SUCCESSES/TRIALS, as 45/1000, or a distribution")
    return data


def _from_file(source: Source, column: str, is_rate: bool) -> tuple[dict[str, Any], list[str]]:
    """Each arm's totals, in order of first appearance, and what was left out."""
    assert source.table is not None
    arms = source.table.column(column)
    rows = _events(source) if is_rate else _trials(source)
    names = {
        text: None if is_missing(text) else labels._key(text) for text in dict.fromkeys(arms.texts)
    }
    spelling = {key: text for text, key in reversed(names.items())}
    groups: dict[str, list[Any]] = {spelling[key]: [] for key in names.values() if key is not None}
    _check_count(len(groups))
    for text, row in zip(arms.texts, rows, strict=True):
        if names[text] is not None and None not in row:
            groups[spelling[names[text]]].append(row)
    missing = len(rows) - sum(map(len, groups.values()))
    data = {
        name: (sum(count for count, _ in kept), Column.of(size for _, size in kept).sum())
        for name, kept in groups.items()
    }
    return data, [f"{missing:,} missing"] * bool(missing) + source.table.notes()


def _trials(source: Source) -> list[tuple[Any, Any]]:
    """Each row's successes and trials, with None for what is missing."""
    assert source.table is not None
    source.trials_of()  # refuses a bad cell, or options that do not go together
    if given := {option: name for option, name in source._counts.items() if name}:
        rows = list(zip(*(source.table.column(n).counts() for n in given.values()), strict=True))

        def read(row: tuple[Any, ...]) -> tuple[Any, Any]:
            if None in row:
                return None, None
            successes, failures = _sides(dict(zip(given, row, strict=True)), "")
            return successes, (successes or 0) + (failures or 0)

        return list(map(cache(read), rows))
    cells = source._cells()
    successes, failures = labels.split(cells, source.success, source.failure)
    # A label's own letter case is tried first, in case that is all that tells the sides apart.
    exact, loose = (
        {labels._key(text, fold): int(text in successes) for text in (*successes, *failures)}
        for fold in (False, True)
    )
    found = {t: exact.get(labels._key(t, False), loose[labels._key(t)]) for t in cells.distinct()}
    return [(found.get(text), 1) for text in cells.texts]


def _events(source: Source) -> list[tuple[Any, Any]]:
    """Each row's count and exposure, with None for what is missing."""
    source.values_of(PoissonCounts())  # as above
    counts = source._cells().counts()
    exposures = source._exposures(PoissonCounts(), len(counts))
    each_row = exposures if isinstance(exposures, list) else [exposures] * len(counts)
    return list(zip(counts, each_row, strict=True))
