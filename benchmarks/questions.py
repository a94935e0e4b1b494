"""What the survey asks: every public function, on random inputs of a given size.

Size 1 is what people usually ask. Each question is an expression for Python and `refbayes eval`.
"""

import random
from collections.abc import Iterator


class Inputs:
    def __init__(self, rng: random.Random, size: int) -> None:
        self.rng, self.size = rng, size

    def count(self, usual: int) -> int:
        return round(usual * self.size * self.rng.uniform(0.8, 1.2))

    def real(self, usual: float) -> str:
        return f"'{usual * self.size * self.rng.uniform(0.6, 1.4):.2f}'"

    def chance(self) -> str:
        return f"'0.{self.rng.randint(11, 49)}'"

    def counts(self, usual: int, most: int) -> list[int]:
        return [self.rng.randint(0, most) for _ in range(usual * self.size)]

    def reals(self, usual: int, sd: float = 1) -> list[str]:
        return [f"{self.rng.gauss(1, sd):.2f}" for _ in range(usual * self.size)]

    def beta(self) -> str:
        return f"Beta({self.real(8)}, {self.real(12)})"

    def gamma(self) -> str:
        return f"Gamma({self.real(8)}, rate={self.chance()})"

    def normal(self) -> str:
        return f"Normal({self.real(3)}, sd={self.real(1)})"

    def poisson(self) -> str:
        return f"Poisson({self.real(9)})"

    def trials(self) -> str:
        return f"FixedTrials({self.count(40)}), {self.count(12)}"

    def mixture(self, component, usual: int = 3) -> str:
        weights = [count + 1 for count in self.counts(usual, 8)]
        return f"Mixture([{', '.join(component() for _ in weights)}], {weights})"


def families(x: Inputs) -> Iterator[str]:
    yield from (x.beta(), x.gamma(), x.normal(), x.poisson())
    yield f"InverseGamma({x.real(8)}, scale={x.real(3)})"
    yield f"StudentT({x.real(8)}, loc={x.real(1)})"
    yield f"Uniform(0, {x.real(3)})"
    yield f"Pareto({x.real(8)}, scale=2)"
    yield f"Lomax({x.real(8)}, scale=2)"
    yield f"Binomial({x.count(100)}, {x.chance()})"
    yield f"NegativeBinomial({x.real(8)}, {x.chance()})"
    yield f"BetaBinomial({x.count(100)}, {x.real(3)}, {x.real(4)})"
    yield f"BetaNegativeBinomial({x.real(5)}, {x.real(9)}, {x.real(4)})"
    yield f"Hypergeometric(population={x.count(500)}, successes={x.count(99)}, draws={x.count(80)})"


def built(x: Inputs) -> Iterator[str]:
    yield f"Finite({x.counts(100, 1000)})"
    yield from map(x.mixture, (x.beta, x.gamma, x.normal, x.poisson))
    yield f"Truncated({x.gamma()}, lower={x.real(9)})"
    yield f"SquareRoot(LocationScale({x.gamma()}, loc=1, scale=2))"
    yield f"Density(lambda t: exp(-t**4 / {x.count(9)}) * (2 + t), -1, 5)"
    yield f"posterior(StudentT(4), NormalMean(sd=2), {x.reals(20)})"
    yield f"posterior({x.mixture(x.beta)}, {x.trials()})"
    yield f"posterior(grid(Beta(2, 3), cells={x.count(1000)}), {x.trials()})"
    yield f"posterior(grid(Beta('2.5', '1.7'), cells={x.count(1000)}), {x.trials()})"
    yield f"predictive(Truncated({x.beta()}, lower='0.3'), FixedTrials({x.count(10)}))"


def marginals(x: Inputs) -> Iterator[str]:
    errors = [count + 8 for count in x.counts(8, 12)]
    schools = f"hierarchical_normal({x.reals(8, 15)}, sd={errors}, tau=Lomax(3, scale=9))"
    hours = [count + 1 for count in x.counts(10, 50)]
    pumps = f"{x.counts(10, 20)}, exposure={hours}, alpha='1.8', beta=Gamma(1, rate=1)"
    yield from (f"{schools}['mu']", f"{schools}['tau']")
    yield f"hierarchical_poisson({pumps})['theta[1]']"
    yield f"change_point({x.counts(40, 6) + x.counts(60, 2)}, rate=Gamma(1, rate=1))['early']"
    yield f"linkage([{x.count(125)}, {x.count(18)}, {x.count(20)}, {x.count(34)}])['theta']"
    yield (
        f"imperfect_test({x.count(10)}, {x.count(40)}, prevalence=Beta(1, 1), "
        "sensitivity=Beta(18, 3), specificity=Beta(30, 2))['prevalence']"
    )
    yield f"poisson_mixture({x.counts(3, 3) + x.counts(3, 9)}, rates=Gamma(1, rate=1))['rate[1]']"
    yield f"regression({x.reals(30)}, [{x.reals(30)}, {x.reals(30)}])['beta[2]']"


def summaries(x: Inputs) -> Iterator[str]:
    methods = "var()", "interval('0.9')", "modes()", "hpd('0.9')"
    for law in (*families(x), *built(x)):
        for method in (*methods, "entropy()", "expect(lambda t: sqrt(1 + t * t))", "rvs(1000, 1)"):
            yield f"{law}.{method}"
    for law in marginals(x):
        yield from (f"{law}.{method}" for method in methods)


def arrays(x: Inputs) -> Iterator[str]:
    points = 100 * x.size
    for law in families(Inputs(x.rng, 1)):
        yield f"{law}.logcdf([k * 20 / {points} for k in range({points})])"
        yield f"{law}.ppf([k / {points} for k in range(1, {points})])"


def many_digits(x: Inputs) -> Iterator[str]:
    usual, digits = Inputs(x.rng, 1), 100 * x.size
    for law in (*families(usual), *built(usual)):
        yield f"digits({law}.ppf('0.1'), {digits})"
    for law in marginals(usual):
        yield f"digits({law}.mean(), {digits})"
    yield f"digits({usual.beta()}.hpd('0.9')[0][0], {digits})"
    yield f"digits(prob_greater({usual.beta()}, {usual.beta()}), {digits})"


def functions(x: Inputs) -> Iterator[str]:
    n, actions = x.count(30), "{'go': lambda t: 1 - 3 * t, 'stay': 0}"
    yield f"integral(lambda t: exp(-t) * log(1 + t) ** {x.count(2)}, 0, 100)"
    yield f"formula({x.beta()}.ppf('0.3'))"
    yield f"bayes_factor({x.beta()}, PointMass('1/2'), {x.trials()})"
    yield f"evidence({x.gamma()}, PoissonCounts(), {x.counts(100, 9)})"
    yield f"posterior((Flat(), LogFlat()), NormalSample(), {x.reals(100)})['variance'].median()"
    yield f"posterior(Dirichlet({[1] * 5 * x.size}), Categories(), {x.counts(5, 30)}).cov()"
    yield f"diagnose(prevalence='2%', sensitivity='0.9', specificity='0.9', results='{'+-' * n}')"
    yield f"beta_from_quantiles({{'0.5': {x.chance()}, '0.9': '0.6'}}).a"
    yield f"gamma_from_quantiles({{'0.05': 2, '0.95': {x.real(9)}}}).shape"
    yield f"p_value({x.trials()}, null={x.chance()})"
    yield f"p_value(UntilFailures({n}), {x.count(40)}, null={x.chance()})"
    yield f"fisher_exact([[{n}, {x.count(50)}], [{x.count(40)}, {x.count(40)}]])"
    yield f"confidence_interval({x.trials()}, level='0.95')"
    yield f"coverage(lambda k: Beta(1 + k, {n + 1} - k).interval('0.95'), FixedTrials({n}), '0.3')"
    yield f"Peeking({x.count(100)}, null='1/2', alpha='0.05').rejection_rate()"
    yield f"bayes_estimate({x.beta()}, LinexLoss(2))"
    yield f"decide({x.beta()}, {actions}).expected_losses"
    yield f"bayes_risk({x.beta()}, FixedTrials({n}), AbsoluteLoss())"
    yield f"value_of_perfect_information({x.beta()}, {actions})"
    yield f"value_of_sample_information({x.beta()}, FixedTrials({n}), {actions})"
    yield f"SuccessRule({x.beta()}, FixedTrials({n}), above='0.3', level='0.9').chance_of_success()"
    yield f"prob_greater(StudentT({x.real(4)}, loc=1), StudentT({x.real(6)}))"
    yield f"prob_best([{', '.join(x.beta() for _ in range(2 + x.size))}])"
    yield f"expected_loss({x.gamma()}, {x.gamma()})"
    yield f"beta_binomial_chain({x.count(16)}, 2, 4).autocorrelation_time()"
    walk = f"metropolis_hastings(Binomial({x.count(16)}, '1/3'), lambda k: [k - 1, k + 1])"
    yield from (f"{walk}.spectral_gap()", f"{walk}.law({x.count(20)}, start=1).mean()")
    yield f"explain(posterior, {x.beta()}, {x.trials()}).text()"


def questions(rng: random.Random, size: int) -> list[str]:
    kinds = summaries, arrays, many_digits, functions
    return [question for kind in kinds for question in kind(Inputs(rng, size))]
