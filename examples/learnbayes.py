"""Compare refbayes with Jim Albert's R package LearnBayes, and exit with 1 if they disagree.

    apt-get install --no-install-recommends r-cran-learnbayes
    python examples/learnbayes.py

It covers mixtures of conjugate priors, predictive distributions and tests of a point null, on
seeded random inputs. Every input is a short binary fraction, so both sides get the same numbers.
"""

import random
import shutil
import subprocess
import sys
from collections import defaultdict
from fractions import Fraction

import refbayes as rb

# LearnBayes works in doubles, through the exponential of a sum of fewer than 16 logarithms. On
# these inputs each is below 2**12 in size, and good to about its last bit: 2**-41.
PRECISION = Fraction(16, 2**41)
ROUNDS = 25


def r(*values):
    return f"c({', '.join(repr(float(value)) for value in values)})"


def rows(pairs):
    return f"rbind({', '.join(r(*pair) for pair in pairs)})"


def sixteenths(rng, lower, upper):
    return Fraction(rng.randint(int(16 * lower), int(16 * upper)), 16)


def mixtures(rng):
    weights = [Fraction(rng.randint(1, 8), 8) for _ in range(3)]
    pairs = [(sixteenths(rng, 1, 20), sixteenths(rng, 1, 20)) for _ in weights]

    def updated(components, experiment, outcome):
        return rb.posterior(rb.Mixture(components, weights), experiment, outcome)

    s, f = rng.randint(0, 40), rng.randint(0, 40)
    after = updated([rb.Beta(a, b) for a, b in pairs], rb.FixedTrials(s + f), s)
    yield (
        f"unlist(binomial.beta.mix({r(*weights)}, {rows(pairs)}, {r(s, f)}))",
        [*after.weights, *(c.a for c in after.components), *(c.b for c in after.components)],
    )

    counts = [rng.randint(0, 15) for _ in range(3)]
    exposures = [sixteenths(rng, 0.5, 3) for _ in counts]
    after = updated([rb.Gamma(a, rate=b) for a, b in pairs], rb.PoissonCounts(exposures), counts)
    data = f"list(y={r(*counts)}, t={r(*exposures)})"
    yield (
        f"unlist(poisson.gamma.mix({r(*weights)}, {rows(pairs)}, {data}))",
        [*after.weights, *(c.shape for c in after.components), *(c.rate for c in after.components)],
    )

    y, variance = sixteenths(rng, 1, 20), sixteenths(rng, 1, 9)
    normals = [rb.Normal(mean, variance=v) for mean, v in pairs]
    after = updated(normals, rb.NormalMean(variance=variance), y)
    yield (
        f"unlist(normal.normal.mix({r(*weights)}, {rows(pairs)}, {r(y, variance)}))",
        [
            *after.weights,
            *(c.mean() for c in after.components),
            *(c.var() for c in after.components),
        ],
    )


def predictives(rng):
    n, a, b = rng.randint(1, 40), sixteenths(rng, 0.5, 20), sixteenths(rng, 0.5, 20)
    trials = rb.FixedTrials(n)
    yield f"pbetap({r(a, b)}, {n}, 0:{n})", rb.predictive(rb.Beta(a, b), trials).pmf(range(n + 1))

    points = sorted(Fraction(k, 16) for k in rng.sample(range(1, 16), 4))
    weights = rng.sample([Fraction(1, 2), Fraction(1, 4), Fraction(1, 8), Fraction(1, 8)], 4)
    prior, s = rb.Finite(dict(zip(points, weights, strict=True))), rng.randint(0, n)
    given = f"{r(*points)}, {r(*weights)}"
    yield f"pdiscp({given}, {n}, 0:{n})", rb.predictive(prior, trials).pmf(range(n + 1))
    yield f"pdisc({given}, {r(s, n - s)})", rb.posterior(prior, trials, s).weights


def point_null(null, alternative, belief, experiment, outcome):
    """The Bayes factor for the null, and its posterior probability."""
    prior = rb.Mixture([rb.PointMass(null), alternative], [belief, 1 - belief])
    return [
        rb.bayes_factor(rb.PointMass(null), alternative, experiment, outcome),
        rb.posterior(prior, experiment, outcome).weights[0],
    ]


def point_nulls(rng):
    null, belief = (sixteenths(rng, 1 / 16, 15 / 16) for _ in range(2))
    a, b = sixteenths(rng, 0.5, 20), sixteenths(rng, 0.5, 20)
    s, f = rng.randint(0, 40), rng.randint(0, 40)
    yield (
        f"unlist(pbetat({r(null)}, {r(belief)}, {r(a, b)}, {r(s, f)}))",
        point_null(null, rb.Beta(a, b), belief, rb.FixedTrials(s + f), s),
    )

    n, mean, sd = rng.randint(1, 30), sixteenths(rng, -2, 2), sixteenths(rng, 1, 5)
    yield (
        f"unlist(mnormt.twosided({r(null)}, {r(belief)}, {r(a)}, {r(mean, n, sd)}))",
        point_null(null, rb.Normal(null, sd=a), belief, rb.NormalMean(sd=sd), [mean] * n),
    )


def main():
    if shutil.which("Rscript") is None:
        sys.exit("This needs R and LearnBayes: apt-get install r-cran-learnbayes")
    rng = random.Random(0)
    groups = (mixtures, predictives, point_nulls)
    cases = [case for _ in range(ROUNDS) for group in groups for case in group(rng)]
    lines = [f'cat(sprintf("%a", {call}), "\\n")' for call, _ in cases]
    script = "\n".join(["library(LearnBayes)", *lines, ""])
    run = subprocess.run(
        ["Rscript", "-"], input=script, stdout=subprocess.PIPE, text=True, check=True
    )

    gaps = defaultdict(list)
    for (call, ours), line in zip(cases, run.stdout.splitlines(), strict=True):
        theirs = map(float.fromhex, line.split())
        found = [float(abs(other / own - 1)) for own, other in zip(ours, theirs, strict=True)]
        gaps[call.removeprefix("unlist(").partition("(")[0]] += found
        if max(found) > PRECISION:
            print(f"DISAGREES by {max(found):.1e}: {call}")
    for name, found in gaps.items():
        print(f"{name:18} {len(found):4} values, largest relative gap {max(found):.1e}")
    return int(max(map(max, gaps.values())) > PRECISION)


if __name__ == "__main__":
    sys.exit(main())
