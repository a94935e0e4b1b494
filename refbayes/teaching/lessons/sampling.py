"""Lesson 9: Gibbs sampling, on chains small enough to solve exactly."""

from __future__ import annotations

from functools import partial

from refbayes.distributions import Beta, Binomial, Finite
from refbayes.exact import text
from refbayes.inference import grid
from refbayes.markov import beta_binomial_chain, gibbs
from refbayes.teaching.chain_plots import plot_distance, plot_gibbs
from refbayes.teaching.lessons.lesson import LessonPage


def gibbs_sampling(page: LessonPage) -> None:
    page.say(
        "With many unknowns a grid is hopeless, yet each unknown is often easy once the others are "
        "fixed. A Gibbs sampler uses only that: it redraws each in turn, given the rest, again and "
        "again. It is not obvious that this ever gives the joint distribution. On a small enough "
        "case we can watch it happen, with no simulation at all."
    )
    _four_states(page)
    _how_long(page)
    page.exercise(
        "Start the four-state chain at (1, 1). How likely is (0, 0) after one sweep?",
        "gibbs(Finite({(0, 0): 9, (0, 1): 2, (1, 0): 3, (1, 1): 4})).law(1, (1, 1)).pmf((0, 0))",
    )


def _four_states(page: LessonPage) -> None:
    joint = Finite({(0, 0): 9, (0, 1): 2, (1, 0): 3, (1, 1): 4})
    chain, start, goal = gibbs(joint), (0, 0), (1, 1)
    page.heading("Four states")
    page.say(
        "Let $x$ and $y$ each be 0 or 1, with the chances in the last row below. A sweep draws $x$ "
        "given $y$, and then $y$ given the new $x$. So the chance of going from #a to #b is",
        a=start,
        b=goal,
    )
    first = joint.pmf((1, 0)) / (joint.pmf((0, 0)) + joint.pmf((1, 0)))
    second = joint.pmf((1, 1)) / (joint.pmf((1, 0)) + joint.pmf((1, 1)))
    page.show(
        "P(x = 1 | y = 0) × P(y = 1 | x = 1) = #a × #b =#p",
        a=first,
        b=second,
        p=chain.law(1, start).pmf(goal),
    )
    page.say("Repeat that for every pair of states, and we know where the sampler is at any time:")
    laws = [(sweeps, chain.law(sweeps, start)) for sweeps in (0, 1, 2, 3, 6)]
    page.table(
        ["sweeps", *joint.values],
        [
            [name, *(f"{law.pmf(state):.4f}" for state in joint.values)]
            for name, law in [*laws, ("target", joint)]
        ],
    )
    page.say(
        "The start fades. And once the state has the target's distribution, redrawing one part "
        "from its own conditional cannot change that: the target is stationary."
    )


def _how_long(page: LessonPage) -> None:
    n, prior = 16, Beta(2, 4)
    page.heading("How long does it take?")
    page.say(
        "Now let $θ$ be #prior, and $x$ the successes in $n$ trials. Given $θ$, $x$ is binomial; "
        "given $x$, $θ$ is beta. The larger $n$ is, the more tightly each pins the other down, and "
        "the shorter the sampler's steps. Start from $x = n$, and count the sweeps until no "
        "statement about $x$ has its chance wrong by more than 0.01:",
        prior=prior,
    )
    chains = {trials: beta_binomial_chain(trials, prior.a, prior.b) for trials in (4, n, 64)}
    page.table(
        [page.math("n"), "sweeps needed", "sweeps worth one independent draw"],
        [
            [trials, chain.mixing_time("0.01", trials), text(chain.autocorrelation_time(), 3)]
            for trials, chain in chains.items()
        ],
    )
    cells = grid(prior, cells=40).items()
    joint = Finite({(t, x): p * Binomial(n, t).pmf(x) for t, p in cells for x in range(n + 1)})
    page.picture(
        f"With n = {n}: one run creeps along the ridge, and the exact distance falls steadily.",
        partial(plot_gibbs, joint, 12, start=joint.values[-1], names=("θ", "x")),
        partial(plot_distance, chains[n], 30, start=n),
    )
    page.say(
        "At the extreme, if $x$ always equals $y$, the sampler never moves, though every draw that "
        "it makes is correct. A run can look calm and still be wrong, which is why samplers are "
        "tested on problems whose exact answers are known."
    )
