"""Run each job beside its peer, compare the answers, and print the ratio and peak memory."""

import importlib
import multiprocessing
import pkgutil
import random
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import click

from benchmarks import jobs
from benchmarks.job import Job


def jobs_in(area: str) -> list[Job]:
    return importlib.import_module(f"benchmarks.jobs.{area}").JOBS


def run_side(area: str, name: str, side: str, inputs: list[Any]) -> tuple[list, list, float]:
    """The answers, the seconds for each, and the megabytes by which peak memory grew."""
    [job] = [job for job in jobs_in(area) if job.name == name]
    job.prepare()
    before = peak_megabytes()
    answers, seconds = [], []
    for item in inputs:
        start = time.perf_counter()
        answers.append(getattr(job, side)(item))
        seconds.append(time.perf_counter() - start)
    return answers, seconds, peak_megabytes() - before


def peak_megabytes() -> float:
    whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return sum(resource.getrusage(who).ru_maxrss for who in whose) / 1024


def in_fresh_process(*task: Any) -> tuple[list, list, float]:
    # A forkserver's children inherit neither caches nor this process's peak memory.
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, mp_context=context) as pool:
        return pool.submit(importlib.import_module("benchmarks.__main__").run_side, *task).result()


def row(area: str, job: Job, seed: int) -> tuple[str, bool]:
    inputs = job.draw(random.Random(seed))
    if not inputs:
        return f"| {job.title} | {job.peer_name} | no inputs here | | | | | |", True
    ours, our_seconds, our_memory = in_fresh_process(area, job.name, "ours", inputs)
    theirs, their_seconds, their_memory = in_fresh_process(area, job.name, "peer", inputs)
    answered = [pair for pair in zip(ours, theirs, strict=True) if pair[1] is not None]
    same = sum(bool(job.agree(*pair)) for pair in answered)
    average = statistics.geometric_mean if job.average == "geometric" else sum
    our_time, their_time = average(our_seconds), average(their_seconds)
    cells = [
        job.title,
        job.peer_name,
        f"{our_time * 1000:,.4g} ms",
        f"{their_time * 1000:,.4g} ms",
        f"{their_time / our_time:.1f}×",
        f"{job.goal:g}×" + ("" if their_time / our_time >= job.goal else ", missed"),
        f"{our_memory:.0f} / {their_memory:.0f}",
        f"{same} of {len(answered)}"
        + (
            f" (peer gave up on {len(inputs) - len(answered)})"
            if len(answered) < len(inputs)
            else ""
        ),
    ]
    return f"| {' | '.join(cells)} |", same == len(answered)


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--seed", type=int, help="Repeat an earlier run's inputs.")
def main(names: tuple[str, ...], seed: int | None) -> None:
    seed = random.randrange(10**6) if seed is None else seed
    click.echo(f"seed {seed}\n")
    click.echo("| Job | Peer | refbayes | Peer | Ratio | Goal | Peak MB, ours / peer | Agree |")
    click.echo("|---" * 8 + "|")
    all_agree = True
    for area in (module.name for module in pkgutil.iter_modules(jobs.__path__)):
        try:
            chosen = [job for job in jobs_in(area) if not names or {area, job.name} & set(names)]
        except ImportError as missing:
            click.echo(f"{area}: skipped, as {missing}; install the bench extra", err=True)
            continue
        for job in chosen:
            line, agrees = row(area, job, seed)
            click.echo(line)
            all_agree &= agrees
    raise SystemExit(0 if all_agree else 1)


if __name__ == "__main__":
    main()
