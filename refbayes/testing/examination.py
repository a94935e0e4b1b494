"""Every test of a set of draws, under one false-alarm rate."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from refbayes.distributions.base import Joint
from refbayes.testing.autocorrelation import Mixing
from refbayes.testing.dependence import dependence
from refbayes.testing.draws import listed
from refbayes.testing.evidence import Finding, explained, failures, least, percent
from refbayes.testing.law import OUTNUMBERING
from refbayes.testing.lumps import lumpiness
from refbayes.testing.marginal import REPEATS, Sensitivity, Tally
from refbayes.testing.repeats import Repeats, gathering
from refbayes.testing.subject import Subject
from refbayes.testing.variable import Variable
from refbayes.testing.verdict import Status, Verdict

# The share of the rate that goes to dependence, when there is any to test.
_DEPENDENCE = 0.3

# Pairs grow as the square of the parameters, so many parameters are taken in groups of this size.
_GROUP = 100

# Below this many effective draws their number is itself a guess, and only a stray draw can fail.
_LEAST_EFFECTIVE = 20

# However a chain sticks, draws that lack more of the target than this are wrong.
_MOST_UNSEEN = 0.25

# Draws with a longer autocorrelation time than this came from a chain, and not from resampling.
_UNCHAINED = 2

# Only draws with so small a p-value are worth the further probabilities that lumps need.
_SUSPECT = 0.01

# A marginal whose probabilities are dear is proved if estimates come this near to failing it.
_NEAR = 1000


@dataclass(frozen=True)
class Parameter:
    """One parameter's draws beside its law."""

    name: str
    effective_draws: float
    sensitivity: Sensitivity
    cuts: tuple[float, ...] = field(repr=False)
    chances: tuple[float, ...] = field(repr=False)  # of the bins between the cuts
    shares: tuple[float, ...] = field(repr=False)  # of the draws in those bins
    labels: tuple[str, ...] = field(repr=False)  # of those bins, if the values are not numbers


@dataclass(frozen=True, repr=False)
class SamplerVerdict(Verdict):
    """A verdict on a sampler. It fails when `p_value` is at most `false_alarm`."""

    p_value: float = 1.0
    false_alarm: float = 0.0
    draws: int = 0
    findings: tuple[Finding, ...] = ()  # the tests that failed, the plainest first
    parameters: tuple[Parameter, ...] = ()
    unmatched: tuple[str, ...] = ()  # columns that hold no parameter
    unchecked: tuple[str, ...] = ()  # parameters that have no column


class Examination:
    def __init__(self, subject: Subject, target: Any, independent: bool, rate: float) -> None:
        self.target, self.count, self.independent = target, sum(subject.lengths), independent
        self.repeats = [Repeats(variable, independent) for variable in subject.variables]
        self.repeated = [f.sharing(REPEATS) for found in self.repeats for f in found.commonest()]
        layouts = [subject]
        if not independent and (order := gathering(self.repeats)) is not None:
            # Ties by rounding may be gathered too, which would hide a chain's own slowness.
            layouts.append(subject.reordered(order))
        tallied = list(map(self._tallied, layouts))
        times = [max([0, *(mixing.time for mixing in found[2])]) for found in tallied]
        self.subject, tallies, mixings = tallied[times.index(max(times))]
        self.times = [float(mixing.time) for mixing in mixings] or [1.0] * len(tallies)
        # A slow parameter leaks into the others, faintly and for long, so all take its pace.
        self.mixing = max(mixings, key=lambda mixing: float(mixing.time), default=None)
        self.effective = self.count / max(self.times, default=1)
        self.tallies = [self._proved(tally, rate) for tally in tallies]
        self._groups = _groups(self.subject.variables, target)
        self._share = (1 - _DEPENDENCE * bool(self._groups or subject.pairs)) / max(len(tallies), 1)
        self.findings = self.at_face_value = self._findings(unseen=0)
        self.unseen: dict[tuple[str, str], float] = {}  # by parameter and tail
        if not independent and least(self.findings) < 1:
            for tally, time in zip(self.tallies, self.times, strict=True):
                self.unseen |= tally.unseen(time)
            # What one parameter has missed is missing from every other too.
            if unseen := min(sum(self.unseen.values()), _MOST_UNSEEN):
                self.findings = self._findings(unseen)
        self.is_lumpy = False
        is_suspect = least(self.findings) <= max(rate, _SUSPECT)
        if is_suspect and self.mixing and times[0] < _UNCHAINED:
            places = [k for k, tally in enumerate(self.tallies) if not tally.variable.law.proved]
            first, proved = ([x[k].variable for k in places] for x in (tallies, self.tallies))
            # Estimated chances only add to the lumps, so dear ones are proved only if those show.
            if lumps := lumpiness(first) and lumpiness(proved):
                self.is_lumpy, self.mixing = least(self.findings) <= rate, self.mixing.slower(lumps)
                self.findings = self._findings(min(sum(self.unseen.values()), _MOST_UNSEEN))

    def _tallied(self, subject: Subject) -> tuple[Subject, list[Tally], list[Mixing]]:
        tallies = [Tally(variable, self.independent) for variable in subject.variables]
        chains = len(subject.lengths) if len(set(subject.lengths)) == 1 else 1
        return subject, tallies, [tally.mixing(chains) for tally in tallies if not self.independent]

    def _proved(self, tally: Tally, rate: float) -> Tally:
        """The tally against proved chances, unless estimates show that no test would come near."""
        law = tally.variable.law
        if law.proved is None or (
            law.basis >= OUTNUMBERING * self.effective
            and least(tally.findings(self.mixing)) * len(self.times) >= min(_NEAR * rate, 1)
        ):
            return tally
        return Tally(replace(tally.variable, law=law.proved()), self.independent)

    def _findings(self, unseen: float) -> list[Finding]:
        mixing, pairs = self.mixing, self.subject.pairs
        proved = [tally for tally in self.tallies if tally.variable.law.proved is None]
        singly = [f for tally in proved for f in tally.findings(mixing, unseen)]
        singly += self.repeated * self.independent
        jointly = [
            replace(finding, kind="dependence", description="they depend wrongly on each other")
            for pair in pairs
            for finding in Tally(pair, mixing is None).findings(mixing, unseen)
        ]
        for group in self._groups:
            jointly += dependence(self.target, group, mixing, unseen)
        findings = [finding.sharing(self._share) for finding in singly]
        findings += [f.sharing(_DEPENDENCE / (len(pairs) + len(self._groups))) for f in jointly]
        if mixing is not None and self.effective < _LEAST_EFFECTIVE:
            findings = [finding for finding in findings if finding.kind == "stray"]
        is_uneven = self.subject.weights is not None and self.subject.weights.doubt
        return self.subject.impossible + ([] if is_uneven else findings)

    @property
    def blurred(self) -> str | None:
        """Why no draws with these digits could pass."""
        names = [tally.variable.name for tally in self.tallies if tally.is_blurred]
        return (
            f"{listed(names)}: the draws are rounded too coarsely for this target"
            if names
            else None
        )

    def verdict(
        self, findings: list[Finding], rate: float, *, doubt: str | None, success: str, basis: str
    ) -> SamplerVerdict:
        """A failure if any of the findings is one; or else inconclusive, if there is a `doubt`."""
        failed, subject = failures(findings, rate), self.subject
        status: Status = "fail" if failed else "inconclusive" if doubt else "pass"
        summary, *details = explained(failed) or [doubt or success]
        parameters = tuple(
            _parameter(tally, self.count / time, tally.sensitivity(rate * self._share, self.mixing))
            for tally, time in zip(self.tallies, self.times, strict=True)
        )
        if status != "inconclusive" and (bias := _reach(parameters)):
            details.append(f"These draws would show {bias}.")
        details.append(basis)
        if isinstance(self.target, Mapping) and not self._groups and len(parameters) > 1:
            details.append("Only the marginals were tested, and not their dependence.")
        if subject.unmatched:
            details.append(f"Columns that match no parameter: {listed(subject.unmatched)}.")
        if subject.unchecked:
            details.append(f"Parameters with no draws: {listed(subject.unchecked)}.")
        return SamplerVerdict(
            status,
            summary,
            tuple(details),
            p_value=least(findings),
            false_alarm=rate,
            draws=self.count,
            findings=failed,
            parameters=parameters,
            unmatched=subject.unmatched,
            unchecked=subject.unchecked,
        )


def _groups(variables: list[Variable], target: Any) -> list[list[Variable]]:
    """The sets of a model's parameters within which dependence is tested."""
    if not isinstance(target, Joint):
        return []
    names = set(target)
    numeric = [v for v in variables if v.name in names and not v.law.labels]
    return [numeric[start : start + _GROUP + 1] for start in range(0, len(numeric) - 1, _GROUP)]


def _parameter(tally: Tally, effective: float, sensitivity: Sensitivity) -> Parameter:
    arrays = tally.bins.cuts, tally.bins.chances, tally.shares
    cuts, chances, shares = (tuple(array.tolist()) for array in arrays)
    return Parameter(
        tally.variable.name, effective, sensitivity, cuts, chances, shares, tally.bins.labels
    )


def _reach(parameters: tuple[Parameter, ...]) -> str:
    """The smallest biases that would have shown in every parameter, in words."""
    numbers = [p.sensitivity for p in parameters if p.cuts and not p.labels]
    shift = max((found.shift for found in numbers), default=math.inf)
    spread = max((found.spread for found in numbers if found.spread < math.inf), default=1.0)
    chance = max((p.sensitivity.chance for p in parameters if p.cuts and p.labels), default=1.0)
    told = [f"a shift of {shift:.2g} SD"] * (shift < 3)
    told += [f"a spread {percent(spread)} off"] * (spread < 1)
    return " or ".join(told + [f"a chance {chance:.2g} off"] * (chance < 1))
