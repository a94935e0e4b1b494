"""Which vectors there are, and the kind of bug that each catches. No answer is stored here.

A vector's id is made of its function and inputs, so rows may be added but never changed.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from refbayes.testing.audit.families import FAMILIES, QUANTILES, SUMMARIES, TAILS
from refbayes.testing.audit.search import opening

BUGS = {
    "wrong-formula": "A wrong constant, a swapped parameter, or a rate taken for a scale.",
    "off-by-one": "A count or a tail that leaves out, or takes in, the observed value.",
    "complement": "A small tail found as 1 minus the other, or a quantile through 1 - p.",
    "underflow": "A logarithm taken, or a product formed, after its terms have underflowed.",
    "cancellation": "Large log-gammas, or large squares, subtracted from each other.",
    "small-argument": "log(1 + x) or exp(x) - 1 written out, or a series cut short near zero.",
    "far-quantile": "A root search that stops early, or at the end of its bracket.",
    "tie": "A comparison made in floats where two probabilities are exactly equal.",
    "edge": "0 times log 0, an empty sample, or a point at or beyond an end of the support.",
    "stopping-rule": "A P-value that ignores the stopping rule, or a posterior that heeds it.",
    "prior-weights": "A mixture whose weights are not updated by each component's evidence.",
    "two-sided": "A two-sided P-value found by doubling one tail.",
    "unchecked-input": "An input outside its domain that gets an answer.",
    "undefined": "A number given where none exists: a missing moment, or zero evidence.",
}

# The bugs that are caught by a vector that must be refused, and the refusal.
REFUSALS = {"unchecked-input": "InvalidInput", "undefined": "Undefined"}


class Entry(NamedTuple):
    function: str
    definition: str
    inputs: dict[str, Any]
    catches: str


_POINTWISE = "density logdensity cdf logcdf sf logsf"
_LOGS = "logdensity logcdf logsf"
_INVERSES = "ppf isf"

# For each family: the bug, the methods, the parameters, and the points. Ordinary inputs, points
# outside the support and invalid inputs are added for every family.
_HARD: dict[str, list[tuple[str, str, tuple[float, ...], list[Any]]]] = {
    "Beta": [
        ("complement", "cdf logcdf sf logsf", (206, 385), [0.15, 0.55]),
        ("underflow", _LOGS, (3000, 2000), [0.01, 0.999]),
        ("cancellation", _POINTWISE, (1e12, 3e12), [0.25, 0.250001]),
        ("small-argument", _POINTWISE, (1e-20, 2), [0.25]),
        ("far-quantile", _INVERSES, (5.5, 0.25), [1e-200]),
        ("far-quantile", _INVERSES, (0.015, 100), [0.01]),
        ("edge", "density logdensity cdf", (1, 3), [0, 1]),
    ],
    "Gamma": [
        ("complement", "cdf logcdf sf logsf", (2.5, 1), [1e-12, 100]),
        ("underflow", _LOGS, (700, 16), [0.25, 1e6]),
        ("cancellation", _POINTWISE, (1e12, 1), [1e12, 0.999995e12]),
        ("small-argument", _POINTWISE, (1e-15, 1), [0.5]),
        ("far-quantile", _INVERSES, (1e9, 1), [1e-7, 1e-200]),
        ("edge", "density logdensity", (1, 2), [0]),
    ],
    "InverseGamma": [
        ("complement", "cdf logcdf sf logsf", (3, 2), [0.02, 1e9]),
        ("underflow", _LOGS, (500, 100), [0.04, 100]),
        ("cancellation", _POINTWISE, (1e12, 1e12), [1]),
        ("far-quantile", _INVERSES, (151, 4.5), [0.5, 1e-100]),
        ("undefined", "mean var", (1, 2), [None]),
    ],
    "Normal": [
        ("complement", "cdf logcdf sf logsf", (0, 1), [-10, 10]),
        ("underflow", _LOGS, (0, 1), [-40, 40, -1e10]),
        ("underflow", "density", (0, 1e-60), [4e-59]),
        ("far-quantile", _INVERSES, (0, 1), [1e-20, 1e-300, 5e-324]),
        ("small-argument", _INVERSES, (0, 1), [0.5 + 2**-40]),
    ],
    "StudentT": [
        ("complement", "cdf logcdf sf logsf", (5, 0, 1), [-1e6, 1e6]),
        ("underflow", _LOGS, (3, 0, 1), [-1e200, 1e200]),
        ("cancellation", _POINTWISE, (1e14, 0, 1), [1.5]),
        ("small-argument", "cdf sf", (1, 0, 1), [-1e-8]),
        ("far-quantile", _INVERSES, (3, 0, 1), [1e-20, 1e-238]),
        ("undefined", "mean var", (1, 0, 1), [None]),
    ],
    "Uniform": [
        ("complement", "sf logcdf", (0, 3), [3 - 2**-50]),
        ("edge", "density cdf sf", (1, 3), [1, 3]),
    ],
    "Pareto": [
        ("small-argument", "cdf logcdf logsf", (1e-10, 1), [1.5]),
        ("underflow", _LOGS, (40000, 1), [1.125]),
        ("far-quantile", _INVERSES, (3, 2), [1e-100]),
        ("undefined", "mean var", (1, 2), [None]),
    ],
    "Lomax": [
        ("small-argument", "cdf logcdf logsf ppf", (1, 1), [1e-100]),
        ("cancellation", "mean var", (1e8, 1e8), [None]),
        ("small-argument", "density isf", (1e15, 1), [1e-15]),
        ("undefined", "mean var", (1, 2), [None]),
    ],
    "Binomial": [
        ("complement", "cdf logcdf sf logsf", (100, 0.125), [0, 60]),
        ("underflow", _LOGS, (5000, 0.5), [3, 4990]),
        ("cancellation", _POINTWISE, (4e14, 0.25), [1e14]),
        ("complement", "isf", (10000, 4e-5), [1e-20]),
        ("tie", _INVERSES, (25, 0.5), [0.5]),
        ("edge", "density logdensity cdf sf", (5, 0), [0, 1]),
        ("edge", "density logdensity cdf sf", (5, 1), [4, 5]),
    ],
    "NegativeBinomial": [
        ("complement", "cdf logcdf sf logsf", (2.5, 0.5), [100]),
        ("underflow", _LOGS, (200, 0.01), [5]),
        ("cancellation", _POINTWISE, (1e14, 0.5), [1e14]),
        ("tie", _INVERSES, (5, 0.5), [0.5, 0.7255859375, 0.7255859374999989]),
        ("edge", "density logdensity cdf", (3, 1), [0, 1]),
    ],
    "Poisson": [
        ("complement", "cdf logcdf sf logsf", (1,), [30]),
        ("underflow", _LOGS, (1000,), [5, 5000]),
        ("cancellation", _POINTWISE, (5e15,), [5e15]),
        ("far-quantile", _INVERSES, (1e12,), [0.0625, 1e-30]),
        ("edge", "density logdensity cdf", (0,), [0, 1]),
    ],
    "BetaBinomial": [
        ("complement", "sf logsf logcdf", (13, 5, 2000), [12]),
        ("cancellation", _POINTWISE, (10, 1e14, 3e14), [3]),
        ("cancellation", "density logdensity", (1e14, 5, 10), [3e13]),
        ("small-argument", "density cdf", (5000, 0.001, 1), [200]),
        ("tie", _INVERSES, (7, 1, 1), [0.5]),
    ],
    "BetaNegativeBinomial": [
        ("complement", "sf logsf logcdf", (5, 1e6, 2), [12]),
        ("cancellation", _POINTWISE, (3, 1e14, 3e14), [8]),
        ("undefined", "mean var", (2, 1, 3), [None]),
    ],
    "Hypergeometric": [
        ("cancellation", _POINTWISE, (1e12, 1e5, 10), [0, 9]),
        ("underflow", _LOGS, (4000, 2000, 2000), [3, 1996]),
        ("complement", "isf", (1e6, 5e4, 100), [1e-30]),
        ("edge", "density cdf sf", (10, 7, 6), [2, 3, 6]),
    ],
}

_INVALID: dict[str, list[float]] = {
    "location": [],
    "end": [0],
    "chance": [-0.25, 1.5],
    "count": [-1, 2.5],
    "part": [-1, 13],
}


def _entry(family: str, method: str, values: Any, x: Any, catches: str) -> Entry:
    method = method.replace("density", "pmf" if FAMILIES[family].is_discrete else "pdf")
    names = FAMILIES[family].parameters
    inputs = dict(zip(names, values, strict=True)) | ({} if x is None else {"x": x})
    arguments = ", ".join(f"{name}={name}" for name in names)
    definition = f"{family}({arguments}).{method}({'' if x is None else 'x'})"
    return Entry(f"{family}.{method}", definition, inputs, catches)


def _of_family(name: str) -> Iterator[Entry]:
    family = FAMILIES[name]
    for method in family.methods:
        _, _, ordinary, x = opening(name, method)
        is_stepped = family.is_discrete and method in (*TAILS, *QUANTILES)
        bug = "off-by-one" if is_stepped else "wrong-formula"
        yield _entry(name, method, ordinary.values(), x, bug)
        if method in QUANTILES:
            yield from (_entry(name, method, ordinary.values(), p, "edge") for p in (0, 1))
            for p in (-0.25, 1.5, math.nan):
                yield _entry(name, method, ordinary.values(), p, "unchecked-input")
        elif method not in SUMMARIES:
            for far in (-math.inf, -1, math.inf):
                yield _entry(name, method, ordinary.values(), far, "edge")
    _, _, ordinary, x = opening(name, "cdf")
    for parameter, kind in family.parameters.items():
        for value in (*_INVALID.get(kind, [-1]), math.nan):
            yield _entry(name, "cdf", {**ordinary, parameter: value}.values(), x, "unchecked-input")
    if name == "StudentT":
        for method in f"{_POINTWISE} {_INVERSES}".split():
            yield _entry(name, method, (4.5, -1, 3), 0.125, "wrong-formula")
    for bug, methods, values, points in _HARD[name]:
        yield from (_entry(name, m, values, x, bug) for m in methods.split() for x in points)


_OFFSET = [1e9 + 0.25, 1e9 - 0.5, 1e9 + 1]
_MEASURED = [4.125, 5.25, 4.75, 5.5]
_BERNOULLI = [
    ("wrong-formula", 2, 2, 12, 9),
    ("wrong-formula", 0.5, 0.5, 20, 3),
    ("edge", 0.5, 2, 7, 0),
    ("edge", 3, 4, 0, 0),
    ("underflow", 1, 1, 493472, 251527),
    ("unchecked-input", 2, 2, 12, 13),
    ("unchecked-input", 0, 2, 12, 9),
]

# The name, the prior, experiment and outcome, their inputs, and rows of a bug and those inputs.
_PROBLEMS: list[tuple[str, str, str, list[tuple[Any, ...]]]] = [
    ("Beta.FixedTrials", "Beta(a, b), FixedTrials(n), successes", "a b n successes", _BERNOULLI),
    (
        "Beta.UntilFailures",
        "Beta(a, b), UntilFailures(r), successes",
        "a b r successes",
        [("stopping-rule", 2, 2, 3, 9), ("edge", 2, 2, 3, 0), ("unchecked-input", 2, 2, 3, -1)],
    ),
    (
        "Beta.UntilSuccesses",
        "Beta(a, b), UntilSuccesses(r), failures",
        "a b r failures",
        [("stopping-rule", 2, 2, 9, 3), ("unchecked-input", 2, 2, 9, 0.5)],
    ),
    (
        "BetaMixture.FixedTrials",
        "Mixture([Beta(a, b), Beta(b, a)], weights=[w, 1 - w]), FixedTrials(n), successes",
        "a b w n successes",
        [("prior-weights", 10, 20, 0.5, 10, 3), ("underflow", 10, 20, 0.25, 5000, 2400)],
    ),
    (
        "Finite.FixedTrials",
        "Finite(points), FixedTrials(n), successes",
        "points n successes",
        [
            ("edge", [0, 0.25, 0.5, 1], 4, 0),
            ("underflow", [0.25, 0.5, 0.75], 3000, 1107),
            ("undefined", [0, 1], 2, 1),
        ],
    ),
    (
        "Gamma.PoissonCounts",
        "Gamma(shape, rate=rate), PoissonCounts(exposure), counts",
        "shape rate exposure counts",
        [
            ("wrong-formula", 2, 4, 1, [1, 3, 2, 4, 10]),
            ("wrong-formula", 0.5, 0.25, 2.5, [7, 0]),
            ("cancellation", 2, 1, 1e9, [5e8, 5e8 + 1e4]),
            ("unchecked-input", 2, 1, 1, [1, -3]),
        ],
    ),
    (
        "Gamma.ExponentialTimes",
        "Gamma(shape, rate=rate), ExponentialTimes(), times",
        "shape rate times",
        [("wrong-formula", 2, 4, _MEASURED), ("unchecked-input", 2, 4, [1, -1])],
    ),
    (
        "Normal.NormalMean",
        "Normal(mean, sd=prior_sd), NormalMean(sd=sd), data",
        "mean prior_sd sd data",
        [
            ("wrong-formula", 1, 10, 2, _MEASURED),
            ("cancellation", 1e9, 4, 0.5, _OFFSET),
            ("unchecked-input", 0, 10, 0, _MEASURED),
        ],
    ),
    (
        "InverseGamma.NormalVariance",
        "InverseGamma(shape, scale=scale), NormalVariance(mean=mean), data",
        "shape scale mean data",
        [("wrong-formula", 3, 2, 5, _MEASURED), ("cancellation", 3, 2, 1e9, _OFFSET)],
    ),
    (
        "Pareto.UniformBound",
        "Pareto(shape, scale=scale), UniformBound(), data",
        "shape scale data",
        [("wrong-formula", 2, 1, _MEASURED), ("edge", 2, 8, _MEASURED)],
    ),
]

_OF_POSTERIOR: dict[str, dict[str, float]] = {
    "mean": {},
    "var": {},
    "cdf": {"x": 0.5},
    "ppf": {"x": 0.025},
    "isf": {"x": 0.025},
}

# The experiment, its outcome's name, and rows of a bug, the size, the outcome and the null.
_TESTS: list[tuple[str, str, str, list[tuple[str, float, float, float]]]] = [
    (
        "FixedTrials",
        "n",
        "successes",
        [
            ("off-by-one", 12, 9, 0.5),
            ("two-sided", 12, 9, 0.3125),
            ("tie", 967, 484, 0.5),
            ("complement", 400, 390, 0.5),
            ("cancellation", 2e10, 1e10, 0.5),
            ("edge", 12, 0, 0.25),
            ("unchecked-input", 12, 13, 0.5),
            ("unchecked-input", 12, 9, 1.5),
        ],
    ),
    ("UntilFailures", "r", "successes", [("stopping-rule", 3, 9, 0.5), ("edge", 3, 0, 0.5)]),
    ("UntilSuccesses", "r", "failures", [("stopping-rule", 9, 3, 0.5)]),
    ("PoissonCounts", "exposure", "count", [("off-by-one", 1, 9, 3), ("complement", 2, 80, 3)]),
]

_TABLES = [
    ("off-by-one", 3, 1, 1, 3),
    ("two-sided", 8, 2, 1, 5),
    ("tie", 345, 455, 260, 345),
    ("complement", 22, 0, 0, 102),
    ("unchecked-input", 3, -1, 1, 3),
]


def _of_posteriors() -> Iterator[Entry]:
    for name, problem, names, rows in _PROBLEMS:
        for bug, *values in rows:
            inputs = dict(zip(names.split(), values, strict=True))
            for method, point in _OF_POSTERIOR.items():
                definition = f"posterior({problem}).{method}({''.join(point)})"
                yield Entry(f"posterior.{name}.{method}", definition, inputs | point, bug)
            # Zero evidence leaves no posterior, but is itself an answer.
            bug = "edge" if bug == "undefined" else bug
            yield Entry(f"evidence.{name}", f"evidence({problem})", inputs, bug)


def _of_p_values() -> Iterator[Entry]:
    for side in ("less", "greater", "two-sided"):
        for experiment, size, outcome, rows in _TESTS:
            call = f"p_value({experiment}({size}), {outcome}, null=null, alternative='{side}')"
            for bug, *values in rows:
                inputs = dict(zip((size, outcome, "null"), values, strict=True))
                if bug != "two-sided" or side == bug:
                    yield Entry(f"p_value.{experiment}.{side}", call, inputs, bug)
        call = f"fisher_exact([[a, b], [c, d]], alternative='{side}')"
        for bug, *cells in _TABLES:
            if bug != "two-sided" or side == bug:
                yield Entry(
                    f"fisher_exact.{side}", call, dict(zip("abcd", cells, strict=True)), bug
                )


TOPICS = (*FAMILIES, "posteriors", "p-values")


def entries(topic: str) -> Iterator[Entry]:
    if topic in FAMILIES:
        return _of_family(topic)
    return _of_posteriors() if topic == "posteriors" else _of_p_values()
