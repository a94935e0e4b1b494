"""The command line: a cold start, and a data file of a million rows."""

import compileall
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import refbayes
from benchmarks.job import Job, same_digits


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


def files(rng: random.Random) -> list[str]:
    rows = (f"{row},{rng.randrange(12)}\n" for row in range(1_000_000))
    return ["day,calls\n" + "".join(rows)]


def with_file(content: str, *arguments: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "calls.csv")
        path.write_text(content)
        return output(*arguments, str(path))


def report(content: str) -> str:
    options = ("--prior", "Gamma(1, rate=1)", "--column", "calls", "--data")
    lines = with_file(content, "-m", "refbayes", "posterior", *options).splitlines()
    return next(line.split()[-1] for line in lines if line.startswith("median"))


PANDAS_REPORT = """
import sys, pandas
from scipy import stats
calls = pandas.read_csv(sys.argv[1])["calls"].dropna()
law = stats.gamma(1 + calls.sum(), scale=1 / (1 + len(calls)))
law.mean(), law.var(), law.interval(0.95)
print(law.median())
"""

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
    Job(
        name="million-rows",
        title="`refbayes posterior` on a million rows",
        peer_name="pandas and `scipy.stats`",
        goal=1,
        draw=files,
        ours=report,
        peer=lambda content: with_file(content, "-c", PANDAS_REPORT),
        agree=same_digits(12),
    ),
]
