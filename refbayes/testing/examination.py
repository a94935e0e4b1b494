"""Every test of a set of draws, under one false-alarm rate."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

from refbayes.distributions.base import Joint
from refbayes.testing.dependence import dependence
from refbayes.testing.evidence import Finding, percent
from refbayes.testing.law import OUTNUMBERING
from refbayes.testing.marginal import Sensitivity, Tally
from refbayes.testing.subject import Subject
from refbayes.testing.verdict import Verdict

# The share of the rate that goes to dependence, when there is any to test.
_DEPENDENCE = 0.3

# Pairs grow as the square of the parameters, so many parameters are taken in groups of this size.
_GROUP = 100

# Below this many effective draws their number is itself a guess, and only a stray draw can fail.
_LEAST_EFFECTIVE = 20

# However a chain sticks, draws that lack more of the target than this are wrong.
_MOST_UNSEEN = 0.25

_KINDS = ("support", "location", "spread", "region", "stray", "drift", "shape", "dependence")
_SHOWN = 8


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
    def __init__(self, subject: Subject, target: Any, independent: bool) -> None:
        self.subject, self.count = subject, sum(subject.lengths)
        self.tallies = [Tally(variable, independent) for variable in subject.variables]
        chains = len(subject.lengths) if len(set(subject.lengths)) == 1 else 1
        self.mixings = [] if independent else [tally.mixing(chains) for tally in self.tallies]
        # A slow parameter leaks into the others, faintly and for long, so all take its pace.
        self.mixing = max(self.mixings, key=lambda mixing: float(mixing.time), default=None)
        self.tallies = [self._proved(tally) for tally in self.tallies]
        self.findings = self._plain_findings = self._findings(target, 0)
        self._unseen: dict[tuple[str, str], float] = {}
        if not independent and self.p_value < 1:
            self._unseen = {
                (tally.variable.name, side): share
                for tally, mixing in zip(self.tallies, self.mixings, strict=True)
                for side, share in tally.unseen(float(mixing.time)).items()
            }
            # What one parameter has missed is missing from every other too.
            if unseen := min(sum(self._unseen.values()), _MOST_UNSEEN):
                self.findings = self._findings(target, unseen)

    def sticky_tail(self, rate: float) -> tuple[str, str] | None:
        """The parameter and side that stuck the most, if only that kept the draws from failing."""
        if self.p_value > rate and failures(self._plain_findings, rate):
            return max(self._unseen, key=self._unseen.__getitem__)
        return None

    def _proved(self, tally: Tally) -> Tally:
        """The tally against proved chances, unless estimates show that no test would come near."""
        law, effective = tally.variable.law, self.count / (self.mixing.time if self.mixing else 1)
        if law.proved is None:
            return tally
        least = min((finding.p_value for finding in tally.findings(self.mixing)), default=1)
        if law.basis >= OUTNUMBERING * effective and least * len(self.tallies) >= 1:
            return tally
        return Tally(replace(tally.variable, law=law.proved()), self.mixing is None)

    def _findings(self, target: Any, unseen: float) -> list[Finding]:
        families = self._dependence(target, unseen)
        self.share = (1 - _DEPENDENCE * bool(families)) / max(len(self.tallies), 1)
        findings = [
            f.sharing(self.share) for t in self.tallies for f in t.findings(self.mixing, unseen)
        ]
        findings += [f.sharing(_DEPENDENCE / len(families)) for found in families for f in found]
        if self.mixing is not None and self.count / self.mixing.time < _LEAST_EFFECTIVE:
            findings = [finding for finding in findings if finding.kind == "stray"]
        return self.subject.impossible + findings

    def _dependence(self, target: Any, unseen: float) -> list[list[Finding]]:
        """The findings of each family of tests of dependence."""
        told = "they depend wrongly on each other"
        families = [
            [
                replace(finding, kind="dependence", description=told)
                for finding in Tally(pair, self.mixing is None).findings(self.mixing, unseen)
            ]
            for pair in self.subject.pairs
        ]
        if isinstance(target, Joint):
            numeric = [v for v in self.subject.variables if v.name in target and not v.law.labels]
            for start in range(0, len(numeric) - 1, _GROUP):
                group = numeric[start : start + _GROUP + 1]
                families.append(list(dependence(target, group, self.mixing, unseen)))
        return families

    @property
    def p_value(self) -> float:
        return min((finding.p_value for finding in self.findings), default=1.0)

    def reach(self, rate: float) -> str:
        """The smallest biases that would have shown in every parameter, in words."""
        numbers: list[Sensitivity] = []
        labels: list[Sensitivity] = []
        for tally in self.tallies:
            if len(tally.bins.cuts):
                found = tally.sensitivity(rate * self.share, self.mixing)
                (numbers if tally.variable.law.labels is None else labels).append(found)
        shift = max((found.shift for found in numbers), default=math.inf)
        spread = max((found.spread for found in numbers if found.spread < math.inf), default=1.0)
        chance = max((found.chance for found in labels), default=1.0)
        told = [f"a shift of {shift:.2g} SD"] * (shift < 3)
        told += [f"a spread {percent(spread)} off"] * (spread < 1)
        return " or ".join(told + [f"a chance {chance:.2g} off"] * (chance < 1))

    def parameters(self, rate: float) -> tuple[Parameter, ...]:
        times = [float(mixing.time) for mixing in self.mixings] or [1.0] * len(self.tallies)
        return tuple(
            Parameter(
                tally.variable.name,
                self.count / time,
                tally.sensitivity(rate * self.share, self.mixing),
                tuple(tally.bins.cuts.tolist()),
                tuple(tally.bins.chances.tolist()),
                tuple(tally.shares.tolist()),
                tally.bins.labels,
            )
            for tally, time in zip(self.tallies, times, strict=True)
        )


def failures(findings: list[Finding], rate: float) -> tuple[Finding, ...]:
    """The worst parameter's first, and before dependence, which a wrong marginal upsets too."""
    failed = sorted((f for f in findings if f.p_value <= rate), key=lambda f: f.p_value)
    worst = {name: i for i, name in enumerate(dict.fromkeys(f.parameter for f in failed))}
    failed.sort(key=lambda f: (f.kind == "dependence", worst[f.parameter], _KINDS.index(f.kind)))
    return tuple({(f.parameter, f.description): f for f in failed}.values())


def explained(failed: tuple[Finding, ...]) -> list[str]:
    """A line for each parameter that failed, with its plainest few findings."""
    told: dict[str, list[Finding]] = {}
    for finding in [f for f in failed if f.kind != "dependence"] or failed:
        said = told.setdefault(finding.parameter, [])
        # One fault trips many tests. A vaguer finding is worth telling only if it is stronger.
        is_stronger = all(finding.p_value <= other.p_value for other in said)
        if not said or finding.kind == "spread" or (finding.kind == "region" and is_stronger):
            said.append(finding)
    lines = [f"{name}: {'; '.join(f.description for f in said)}" for name, said in told.items()]
    return lines[:_SHOWN] + [f"and {len(lines) - _SHOWN} more"] * (len(lines) > _SHOWN)
