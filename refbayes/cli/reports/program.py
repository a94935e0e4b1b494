"""The report on a Stan or BUGS program: each quantity's mean, SD and quantiles."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from refbayes.cli.report import table_text
from refbayes.cli.reports.marginals import MOMENTS, Marginals
from refbayes.cli.showing import Showing
from refbayes.errors import InvalidInput, RefbayesError, TooLarge, suggestion
from refbayes.languages import read_model
from refbayes.models import Model

if TYPE_CHECKING:
    from refbayes.languages.data import Data

# With no --only, longer arrays of unknowns, and of other quantities, are left out.
_MOST_UNKNOWNS, _MOST_DERIVED = 100, 20

# The kind of a part of a report, and the part.
Finding = tuple[str, Any]


@dataclass(frozen=True)
class ProgramRequest:
    file: str
    data: Data
    only: Sequence[str]
    quantiles: bool
    digits: int | None
    as_json: bool
    showing: Showing

    @property
    def _writer(self) -> Marginals:
        return Marginals(self.quantiles, self.digits, self.as_json)

    def findings(self) -> Iterator[Finding]:
        """The parts of the report, cheapest first, so that a timeout loses the fewest."""
        model, writer = read_model(self.file, self.data), self._writer
        names, notes = _selected(model, self.only)
        yield "notes", notes + self.data.notes
        posterior = model.posterior()
        yield "names", names
        if self.showing.form:
            showing = replace(self.showing, digits=self.digits) if self.digits else self.showing
            yield "working", showing.written([("", showing.explain(posterior))])
        for name in names:
            yield "figures", {name: writer.figures(posterior, name, MOMENTS)}
        if not posterior.statements.lack_of_evidence():
            yield "evidence", writer.written(posterior.evidence)
        for name in names if self.quantiles else ():
            yield "figures", {name: writer.figures(posterior, name, writer.labels[len(MOMENTS) :])}
        if self.showing.picture is not None:
            from refbayes.teaching.joint_plots import joint_panels

            self.showing.draw(joint_panels(_narrowed(posterior, names, left_out := list[str]())))
            yield "notes", left_out

    def report(
        self, findings: Iterable[Finding], cut_short: TooLarge | None = None
    ) -> tuple[str, list[str]]:
        """The report, and notes on what it leaves out. `cut_short` stands for what is missing."""
        found = defaultdict(list)
        for kind, part in findings:
            found[kind].append(part)
        notes = list(chain.from_iterable(found["notes"]))
        marginals: dict[str, dict[str, Any]] = defaultdict(dict)
        if cut_short is not None:
            if not found["figures"]:
                raise cut_short
            notes.append(f"the report is not whole: {cut_short}")
            missing = dict.fromkeys(self._writer.labels, self._writer.refused(cut_short))
            marginals |= {name: missing.copy() for name in found["names"][0]}
        for name, figures in chain.from_iterable(part.items() for part in found["figures"]):
            marginals[name] |= figures
        whole = {kind: found[kind][0] for kind in ("evidence", "working") if found[kind]}
        if self.as_json:
            return json.dumps({"marginals": marginals} | whole), notes
        rows = [(name, *pair) for name, row in marginals.items() for pair in _lines(row)]
        report = table_text(rows + [("evidence", "", text) for text in found["evidence"]])
        return self.showing.after(report, whole["working"]) if found["working"] else report, notes


def _lines(row: dict[str, str]) -> list[tuple[str, str]]:
    """A reason that holds for the whole row is given once."""
    is_refused = len({*row.values()}) == 1 and row["mean"].endswith(")")
    return [("", row["mean"])] if is_refused else list(row.items())


def program_target(file: Any, data: Data, only: Sequence[str]) -> tuple[Any, list[str]]:
    """For a verdict: the posterior of what a report would give, and notes on the rest."""
    model = read_model(file, data)
    names, notes = _selected(model, only)
    return _narrowed(model.posterior(), names, notes), notes


def _narrowed(posterior: Any, names: list[str], notes: list[str]) -> Any:
    """With only those of these names that it can answer for. The others are noted."""
    refused = defaultdict(list)
    for name in names:
        try:
            posterior[name]
        except RefbayesError as refusal:
            refused[str(refusal)].append(name)
    notes += [f"left out {', '.join(group)}: {why}" for why, group in refused.items()]
    if not (kept := [x for x in names if not any(x in group for group in refused.values())]):
        posterior[names[0]]
    quantities = posterior.statements.quantities
    posterior.statements.quantities = {name: quantities[name] for name in kept}
    return posterior


def _selected(model: Model, only: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names to report, and a note of any that are left out."""
    arrays = defaultdict(list)
    for name in (quantities := model.statements.quantities):
        arrays[name.partition("[")[0]].append(name)
    if not quantities:
        raise InvalidInput("the program has no unknowns: there is nothing to report")
    if only:
        names = []
        for wanted in ("".join(name.split()) for name in only):
            # An array that was refused before it had a size has no names for its elements.
            whole = wanted.partition("[")[0]
            is_refused = isinstance(quantities.get(whole), RefbayesError)
            if wanted not in quantities and wanted not in arrays and not is_refused:
                hint = suggestion(wanted, [*arrays, *arrays.get(whole, [])])
                raise InvalidInput(f"--only: the program has no unknown quantity {wanted}{hint}")
            names += arrays.get(whole if is_refused else wanted, [wanted])
        return list(dict.fromkeys(names)), []
    derived = set(model.statements.defined)
    long = [
        whole
        for whole, names in arrays.items()
        if len(names) > (_MOST_DERIVED if derived.issuperset(names) else _MOST_UNKNOWNS)
    ]
    notes = [f"left out the long arrays {', '.join(long)}: ask for them with --only"] * bool(long)
    return [name for whole, names in arrays.items() if whole not in long for name in names], notes
