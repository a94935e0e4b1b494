"""What was observed, from the options or a data file: an experiment and its outcome."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import click

from refbayes.cli import labels
from refbayes.cli.cells import Cells, is_number
from refbayes.cli.options import data_option, decimal_mark_option, evaluate_option
from refbayes.cli.progress import progress
from refbayes.cli.table import Table, read_table
from refbayes.errors import InvalidInput
from refbayes.exact import Column, brief, integer, is_collection, nonnegative
from refbayes.inference.experiments import (
    BernoulliExperiment,
    Categories,
    ExponentialTimes,
    FixedTrials,
    PoissonCounts,
    UniformBound,
)

if TYPE_CHECKING:
    from refbayes.inference.experiments import Experiment

_Command = TypeVar("_Command", bound=Callable[..., Any])

_OR_COLUMN = "With --data, a column of them, which is summed."
_TRIAL_OPTIONS = (
    click.option("--successes", metavar="COUNT", help=f"The number of successes. {_OR_COLUMN}"),
    click.option("--failures", metavar="COUNT", help="The number of failures, likewise."),
    click.option("--trials", metavar="COUNT", help="The number of trials, likewise."),
    data_option,
    click.option("--column", metavar="NAME", help="The column that has one observation a row."),
    click.option("--success", metavar="LABEL", multiple=True, help="Its label for a success."),
    click.option(
        "--failure",
        metavar="LABEL",
        multiple=True,
        help="Its label for a failure. Both may be repeated, for a column with over two labels.",
    ),
    decimal_mark_option,
)


def trial_options(command: _Command) -> _Command:
    """Adds the options that a `Source` is made from."""
    for option in reversed(_TRIAL_OPTIONS):
        command = option(command)
    return command


@dataclass(frozen=True)
class Observed:
    """`summary` says what the data were, in words, and `facts` says it for JSON."""

    experiment: Experiment
    outcome: Any
    summary: str
    facts: dict[str, Any]


@dataclass
class Source:
    """The options that say where the data are, as they were typed."""

    successes: str | None = None
    failures: str | None = None
    trials: str | None = None
    file: str | None = None
    column: str | None = None
    success: tuple[str, ...] = ()
    failure: tuple[str, ...] = ()
    decimal_mark: str | None = None
    outcome: str | None = None
    exposure: str | None = None
    category: tuple[str, ...] = ()
    table: Table | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        by_counts = any(self._counts.values())
        by_column = bool(self.column or self.success or self.failure or self.category)
        if self.file is None and by_column:
            raise InvalidInput(
                "a column and its labels need --data: to give a count, write --successes"
            )
        if (
            by_counts
            + (by_column or (self.file is not None and not by_counts))
            + bool(self.outcome)
            > 1
        ):
            raise InvalidInput("give the data in one way: as counts, as a column or as an outcome")
        if self.file is not None:
            wanted = self.column or self.successes or self.failures
            with progress("reading"):
                self.table = read_table(self.file, wanted, self.decimal_mark)

    @property
    def _counts(self) -> dict[str, str | None]:
        return {"--successes": self.successes, "--failures": self.failures, "--trials": self.trials}

    @property
    def is_trials(self) -> bool:
        """Whether the options speak of successes and failures."""
        return bool(any(self._counts.values()) or self.success or self.failure)

    def trials_of(self, experiment: BernoulliExperiment | None = None) -> Observed:
        """Successes and failures. With no experiment named, the number of trials was fixed."""
        if self.exposure is not None or self.category:
            raise InvalidInput("--exposure and --category are not for successes and failures")
        names, missing = ["", ""], 0
        successes: int | None
        failures: int | None
        if self.outcome is not None and experiment is not None:
            successes, failures = experiment.counts(evaluate_option(self.outcome, "--outcome"))
        elif self.table is not None and not any(self._counts.values()):
            cells = self._cells()
            sides = labels.split(cells, self.success, self.failure)
            successes, failures = (sum(side.values()) for side in sides)
            names = [f" ({', '.join(side)})" * bool(side) for side in sides]
            missing = len(cells.texts) - successes - failures
        else:
            successes, failures, missing = self._counted()
        if experiment is None:
            if successes is None or failures is None:
                raise InvalidInput(
                    "give two of --successes, --failures and --trials, or give --data"
                )
            experiment = FixedTrials(successes + failures)
        outcome = _outcome(experiment, successes, failures)
        successes, failures = experiment.counts(outcome)
        summary = (
            f"{_several(successes, 'success', 'es')}{names[0]} and "
            f"{_several(failures, 'failure')}{names[1]}"
        )
        facts = {"successes": successes, "failures": failures}
        return self._observed(experiment, outcome, summary, facts, missing)

    def _counted(self) -> tuple[int | None, int | None, int]:
        """The successes and the failures, as far as they are given, and the rows left out."""
        given = {option: typed for option, typed in self._counts.items() if typed}
        if self.table is None:
            row = {
                name: integer(evaluate_option(typed, name), name) for name, typed in given.items()
            }
            return *_sides(row, ""), 0
        columns = [self.table.column(name) for name in given.values()]
        rows = zip(columns[0].lines, *(cells.counts() for cells in columns), strict=True)
        totals, missing = dict.fromkeys(given, 0), 0
        for line, *counts in rows:
            if None in counts:
                missing += 1
                continue
            row = dict(zip(given, counts, strict=True))
            _sides(row, f"{self.table.file}, line {line}: ")
            totals = {option: totals[option] + row[option] for option in row}
        if missing == len(self.table):
            raise InvalidInput(f"{self.table.file} has no row with all of these counts")
        return *_sides(totals, ""), missing

    def values_of(self, experiment: Experiment) -> Observed:
        """The outcome of an experiment that is not a run of trials."""
        if self.is_trials:
            raise InvalidInput(f"{experiment} has no successes or failures: give its --outcome")
        if self.exposure is not None and experiment != PoissonCounts():
            raise InvalidInput(f"--exposure is for PoissonCounts(), not for {experiment}")
        if self.category and not isinstance(experiment, Categories):
            raise InvalidInput(f"--category is for a Dirichlet prior, not for {experiment}")
        if self.table is not None:
            return self._from_column(experiment)
        if self.outcome is None:
            raise InvalidInput(f"give the outcome of {experiment}, with --outcome or --data")
        if self.exposure is not None:
            experiment = PoissonCounts(evaluate_option(self.exposure, "--exposure"))
        outcome = evaluate_option(self.outcome, "--outcome")
        count = len(outcome) if is_collection(outcome) else 1
        return self._observed(experiment, outcome, _several(count, "value"), {"values": count}, 0)

    def _from_column(self, experiment: Experiment) -> Observed:
        cells = self._cells()
        if isinstance(experiment, Categories):
            return self._categories(experiment, cells)
        known: list[int] | Column
        if isinstance(experiment, PoissonCounts):
            counts = cells.counts()
            exposures = self._exposures(experiment, len(counts))
            if isinstance(exposures, list):
                pairs = list(zip(counts, exposures, strict=True))
                counts = [None if exposure is None else count for count, exposure in pairs]
                exposures = [e for count, e in pairs if count is not None and e is not None]
            experiment = PoissonCounts(exposures)
            known = [count for count in counts if count is not None]
        else:
            known = cells.sample()
            if isinstance(experiment, ExponentialTimes | UniformBound) and -1 in known.signs():
                cells.numbers(nonnegative)  # which refuses, and names the line
        summary, facts = _several(len(known), "value"), {"values": len(known)}
        return self._observed(experiment, known, summary, facts, len(cells.texts) - len(known))

    def _exposures(self, experiment: PoissonCounts, rows: int) -> Any:
        """One exposure for all rows, or a list with one for each."""
        if self.exposure is None:
            exposure = experiment.exposure
        elif self.table is not None and not re.match(r"[-+.\d[(]|\w+\(.*\)$", self.exposure):
            return self.table.column(self.exposure).numbers(nonnegative)
        else:
            exposure = evaluate_option(self.exposure, "--exposure")
        if not isinstance(exposure, list | tuple):
            return exposure
        if len(exposure) != rows:
            raise InvalidInput(f"there are {len(exposure)} exposures, but {rows:,} rows of data")
        return list(exposure)

    def _categories(self, experiment: Categories, cells: Cells) -> Observed:
        """A column of labels, or else of counts, with a row for each category in order."""
        if self.category:
            tally = labels.by_category(cells, self.category)
            summary = ", ".join(
                f"{n:,} {name}" for n, name in zip(tally, self.category, strict=True)
            )
            missing = len(cells.texts) - sum(tally)
            return self._observed(experiment, tally, summary, {"values": sum(tally)}, missing)
        if not any(map(is_number, cells.distinct())):
            raise InvalidInput("name each label with --category, in the order of the prior's")
        counts = cells.counts()
        if None in counts:
            raise cells.refuse(cells.texts[counts.index(None)], "leaves a category with no count")
        summary = f"counts in {len(counts)} categories"
        return self._observed(experiment, counts, summary, {"values": len(counts)}, 0)

    def _cells(self) -> Cells:
        assert self.table is not None
        table = self.table
        if self.column is None and not _is_one_plain_column(table):
            raise InvalidInput(f"choose a --column: {table.file} has {table.listed_names()}")
        cells = table.column_at(0) if self.column is None else table.column(self.column)
        texts, name = cells.distinct(), cells.name.casefold()
        for text in texts:
            if text.casefold() == name and not is_number(text):
                raise cells.refuse(text, "is the column's name too: does the file have a header?")
        if not texts:
            raise InvalidInput(f"column {brief(cells.name)} of {table.file} has no values")
        return cells

    def _observed(
        self,
        experiment: Experiment,
        outcome: Any,
        summary: str,
        facts: dict[str, Any],
        missing: int,
    ) -> Observed:
        if self.table is not None:
            left_out = [f"{missing:,} missing"] * bool(missing) + self.table.notes()
            summary += f"; left out: {', '.join(left_out)}" * bool(left_out)
            facts = facts | {"missing": missing, "left_out": self.table.notes()}
        return Observed(experiment, outcome, summary, facts)


def _is_one_plain_column(table: Table) -> bool:
    """Whether there is one column, whose first row cannot be a value mistaken for its name."""
    if len(table.names) > 1:
        return False
    cells = table.column_at(0)
    texts = cells.distinct()
    if not table.has_header or not texts or is_number(texts[0]):
        return True
    # A first label that never comes again may be the true header, under a title.
    return len(texts) > 1 and cells.texts.count(texts[0]) > 1


def _several(count: int, noun: str, ending: str = "s") -> str:
    return f"{f'{count:,}' if count < 10**15 else brief(count)} {noun}{ending * (count != 1)}"


def _sides(counts: dict[str, Any], place: str) -> tuple[int | None, int | None]:
    """The successes and failures, as far as these of the three counts fix them."""
    successes, failures, trials = map(counts.get, ("--successes", "--failures", "--trials"))
    if trials is None or (successes is None and failures is None):
        return successes, failures
    rest = trials - (successes or 0) - (failures or 0)
    if rest < 0 or (rest and len(counts) == 3):
        given = " and ".join(f"{brief(n)} {name[2:]}" for name, n in list(counts.items())[:-1])
        raise InvalidInput(f"{place}{given} do not fit {brief(trials)} trials")
    return rest if successes is None else successes, rest if failures is None else failures


def _outcome(experiment: BernoulliExperiment, successes: int | None, failures: int | None) -> Any:
    """The outcome, in the experiment's own terms, that has these counts."""
    for outcome in (successes, failures, (successes, failures)):
        with contextlib.suppress(InvalidInput):
            found = experiment.counts(outcome)
            if successes in (None, found[0]) and failures in (None, found[1]):
                return outcome
    given = {"successes": successes, "failures": failures}
    words = " and ".join(f"{brief(n)} {name}" for name, n in given.items() if n is not None)
    if not words:
        raise InvalidInput(f"give the outcome of {experiment}, with --successes and --failures")
    raise InvalidInput(f"{words} is not a whole outcome that {experiment} can have")
