"""The draws that catch each broken sampler three times in four: python -m benchmarks.zoo [WORD].

Every test has a false-alarm rate of 1e-5. Kolmogorov and Smirnov's is given every advantage: the
exact cdf, and for a discrete target the randomised one, without which its rate would not hold.
"""

import math
import statistics
import sys
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.broken_samplers import ZOO, Bug
from refbayes.testing import check_draws

RATE, POWER = 1e-5, 0.75


def ours(bug: Bug, rng, count: int, independent: bool) -> bool:
    return check_draws(bug.draw(rng, count), bug.target, independent, RATE).status == "fail"


def kstest(bug: Bug, rng, count: int) -> bool:
    draws = bug.draw(rng, count)
    ranks = bug.peer.cdf(draws)
    if bug.target.has_atoms:
        ranks -= rng.random(count) * bug.peer.pmf(draws)
    method = "exact" if count < 10_000 else "asymp"
    return stats.kstest(ranks, lambda u: u, method=method).pvalue <= RATE


def draws_needed(catches) -> float:
    """Robbins and Monro's search: up after a miss, and a third as far down after a catch."""
    size = 16.0
    while not (catches(round(size)) and catches(round(size))):
        size *= 1.5
    trials, logs = 300 if size < 200_000 else 40, [math.log(size)]
    for trial in range(trials):
        logs.append(
            logs[-1] + (POWER - catches(round(math.exp(logs[-1])))) * 2 / (trial + 6) ** 0.8
        )
    return math.exp(statistics.mean(logs[trials // 2 :]))


def main(word: str = "") -> None:
    print("| Bug | `independent=True` | Default | `kstest` | Ratio |")
    ratios = []
    for seed, bug in enumerate(ZOO):
        if word not in bug.name:
            continue
        rng = np.random.default_rng(seed)
        needed = [draws_needed(partial(ours, bug, rng, independent=i)) for i in (True, False)]
        cells = ["never", ""]
        if bug.peer is not None:
            peer = draws_needed(partial(kstest, bug, rng))
            ratios.append([peer / count for count in needed])
            cells = [rounded(peer), f"{ratios[-1][0]:.1f}"]
        print(f"| {' | '.join([bug.name, *map(rounded, needed), *cells])} |", flush=True)
    for mode, column in zip(
        ("independent=True", "default"), zip(*ratios, strict=True), strict=False
    ):
        print(f"Geometric mean ratio, {mode}: {statistics.geometric_mean(column):.1f}")


def rounded(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


if __name__ == "__main__":
    main(*sys.argv[1:2])
