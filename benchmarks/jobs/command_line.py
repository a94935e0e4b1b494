"""The command line: a cold start, and data files of a million rows."""

import atexit
import compileall
import random
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import refbayes
from benchmarks.job import Job, same_digits

ROWS = 1_000_000


def output(*arguments: str) -> str:
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    return done.stdout.strip()


def as_installed() -> None:
    """pip compiles what it installs, as it has the peers, but a checkout may have no bytecode."""
    compileall.compile_dir(Path(refbayes.__file__).parent, quiet=1)


def questions(rng: random.Random) -> list[tuple[float, ...]]:
    return [
        (rng.randint(3, 60) + 0.5, rng.randint(3, 60), rng.randint(30, 70) / 100) for _ in range(8)
    ]


def cold_eval(question: tuple[float, ...]) -> str:
    return output("-m", "refbayes", "eval", "Beta({}, {}).cdf({})".format(*question))


def cold_scipy(question: tuple[float, ...]) -> str:
    return output(
        "-c", "from scipy import stats; print(stats.beta({}, {}).cdf({}))".format(*question)
    )


def files(header: str, cells: Callable[[random.Random], object], rng: random.Random) -> list[str]:
    """One file, to be timed three times."""
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    path = Path(folder.name, "data.csv")
    with path.open("w") as file:
        file.write(f"draw,{header}\n")
        file.writelines(f"{row},{cells(rng)}\n" for row in range(ROWS))
    return [str(path)] * 3


def reported(command: str, label: str, path: str) -> str:
    """The last word on the last line that starts with the label."""
    lines = output("-m", "refbayes", *shlex.split(command), path).splitlines()
    return [line.split()[-1] for line in lines if line.startswith(label)][-1]


def on_a_file(name: str, title: str, draw: Callable, ours: Callable, script: str) -> Job:
    start = "import sys, pandas\nfrom scipy import stats\ndata = pandas.read_csv(sys.argv[1])\n"
    return Job(
        name=name,
        title=title,
        peer_name="pandas and `scipy.stats`",
        goal=2,
        prepare=as_installed,
        draw=draw,
        ours=ours,
        peer=partial(output, "-c", start + script),
        agree=lambda ours, theirs: ours == theirs or same_digits(9)(ours, theirs),
    )


def posterior(name: str, words: str, draw: Callable, options: str, law: str) -> Job:
    return on_a_file(
        name,
        f"`refbayes posterior` on a million {words}",
        draw,
        partial(reported, f"posterior {options} --column x --data", "median"),
        f"x = data['x'].dropna()\nlaw = {law}\n"
        "law.mean(), law.var(), law.interval(0.95)\nprint(law.median())",
    )


COUNTS = partial(files, "x", lambda rng: rng.randrange(12))
DECIMALS = partial(files, "x", lambda rng: f"{rng.gauss(50, 2):.4f}")
DOUBLES = partial(files, "x", lambda rng: rng.gauss(50, 2))
NORMAL_MEAN = "--prior 'Flat()' --experiment 'NormalMean(sd=2)'"
NORMAL_LAW = "stats.norm(x.mean(), 2 / len(x) ** 0.5)"

TWO_ARMS = """
arms = data.groupby("arm")["x"].agg(["sum", "count"])
a, b = (stats.beta(1 + wins, 1 + rows - wins) for wins, rows in arms.values)
a.interval(0.95), b.interval(0.95)
print(b.expect(a.cdf, lb=b.ppf(1e-14), ub=b.isf(1e-14)))
"""


def second_arm_wins(path: str) -> str:
    return reported("compare --arm arm --column x --control a --data", "P(beats", path)


def verdict(path: str) -> str:
    command = ("check", path, "--column", "x", "--target", "Normal(50, sd=2)")
    return output("-m", "refbayes", *command).partition(":")[0]


JOBS = [
    Job(
        name="cold-start",
        title="`refbayes eval`, cold start",
        peer_name="the same one-liner with `scipy.stats`",
        goal=4,
        prepare=as_installed,
        draw=questions,
        ours=cold_eval,
        peer=cold_scipy,
        agree=same_digits(12),
    ),
    posterior(
        "million-rows",
        "counts",
        COUNTS,
        "--prior 'Gamma(1, rate=1)'",
        "stats.gamma(1 + x.sum(), scale=1 / (1 + len(x)))",
    ),
    posterior(
        "million-labels",
        "labels",
        partial(files, "x", lambda rng: rng.choice(["up", "up", "down"])),
        "--prior 'Beta(1, 1)' --success up",
        "stats.beta(1 + (ups := (x == 'up').sum()), 1 + len(x) - ups)",
    ),
    posterior("million-decimals", "decimals of four places", DECIMALS, NORMAL_MEAN, NORMAL_LAW),
    posterior("million-doubles", "decimals of 17 digits", DOUBLES, NORMAL_MEAN, NORMAL_LAW),
    posterior(
        "million-wide",
        "rows of 20 columns",
        partial(
            files,
            ",".join("abcdefghixjklmnopqr"),
            lambda rng: ",".join(f"{100 * rng.random():.2f}" for _ in range(19)),
        ),
        NORMAL_MEAN,
        NORMAL_LAW,
    ),
    on_a_file(
        "million-eval",
        "`refbayes eval --data` on a million decimals",
        DECIMALS,
        partial(reported, "eval 'posterior(Flat(), NormalMean(sd=2), x).ppf(0.9)' --data", ""),
        f"x = data['x'].dropna()\nprint({NORMAL_LAW}.ppf(0.9))",
    ),
    on_a_file(
        "million-compare",
        "`refbayes compare` on a million visits",
        partial(files, "arm,x", lambda rng: f"{rng.choice('ab')},{int(rng.random() < 0.05)}"),
        second_arm_wins,
        TWO_ARMS,
    ),
    on_a_file(
        "million-check",
        "`refbayes check` on a million draws of 17 digits",
        DOUBLES,
        verdict,
        "print('PASS' if stats.kstest(data['x'], stats.norm(50, 2).cdf).pvalue > 1e-5 else 'FAIL')",
    ),
]
