"""A logarithm or a root needs its domain, even where it cancels."""

import math
from fractions import Fraction

import pytest

import refbayes as rb
from refbayes import exp, log, sqrt
from tests.languages.points import model_of

pytestmark = pytest.mark.spec("MODEL-RULES")

STANDARD = rb.Normal(0, sd=1)
EQUAL_TO_X = [
    lambda x: sqrt(x) ** 2,
    lambda x: sqrt(x) * sqrt(x),
    lambda x: exp(log(x)),
    lambda x: exp(2 * log(x)) / x,
    lambda x: x + log(x) - log(x),
]
USES = {
    "mean": lambda m, y: m.observe(rb.Normal(y, sd=1), 1),
    "value": lambda m, y: m.observe(STANDARD, y),
    "term": lambda m, y: m.add_log_density(-(y**2)),
    "condition": lambda m, y: m.require(y < 1),
    "prior": lambda m, y: m.observe(rb.Normal(m.unknown("z", rb.Normal(y, sd=1)), sd=1), 1),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("function", EQUAL_TO_X)
def test_a_proper_prior_is_not_cut(function, use):
    m = rb.Model()
    USES[use](m, function(m.unknown("x", STANDARD)))
    with pytest.raises(rb.InvalidInput, match="logarithm or a root can be negative"):
        m.posterior()


def test_a_gap_inside_the_range_is_found():
    m = rb.Model()
    m.observe(rb.Normal(sqrt(m.unknown("x", STANDARD) ** 2 - 1) ** 2, sd=1), 1)
    with pytest.raises(rb.InvalidInput, match="can be negative"):
        m.posterior()


@pytest.mark.parametrize("function", EQUAL_TO_X)
def test_a_flat_prior_takes_the_domain(function):
    m = rb.Model()
    m.add_log_density(-3 * function(m.unknown("x")))
    assert m.posterior()["x"].mean() == Fraction(1, 3)


@pytest.mark.parametrize("function", EQUAL_TO_X)
def test_only_the_quantity_without_a_value_is_refused(function):
    m = rb.Model()
    m.define("bad", function(x := m.unknown("x", STANDARD)))
    m.define("good", function(m.unknown("g", rb.Gamma(2, rate=3))))
    m.unknown("next", rb.Normal(function(x), sd=1))
    post = m.posterior()
    assert (post["x"].mean(), post["good"].mean()) == (0, Fraction(2, 3))
    with pytest.raises(rb.Undefined, match="bad has no value"):
        post["bad"]
    with pytest.raises(rb.InvalidInput, match="can be negative"):
        post["next"].mean()


def test_a_branch_needs_its_domain_only_where_it_is_taken():
    m = rb.Model()
    k = m.unknown("k", rb.Bernoulli("1/4"))
    x = m.unknown("x", rb.Finite([1, 3]))
    signed = (2 * k - 1) * x
    m.define("good", good := rb.choose(k, [0, exp(log(signed))]))
    m.define("bad", rb.choose(k, [exp(log(signed)), 0]))
    m.observe(rb.Bernoulli((1 + good) / 4), 1)
    post = m.posterior()
    assert post["good"].mean() == Fraction(2 + 3 * 4, 6 + 2 + 4)
    with pytest.raises(rb.Undefined):
        post["bad"]


def test_bugs(tmp_path):
    text = "model { x ~ dnorm(0, 1); z <- exp(log(x)); y ~ dnorm(%s, 1) }"
    with pytest.raises(rb.InvalidInput, match="can be negative"):
        model_of(tmp_path, text % "z", {"y": 1}, "bug").posterior()
    post = model_of(tmp_path, text % "ifelse(x > 0, z, x)", {"y": 1}, "bug").posterior()
    assert rb.digits(post["x"].mean(), 6) == "0.500000"
    with pytest.raises(rb.Undefined, match="z has no value"):
        post["z"]


@pytest.mark.spec("STAN-MEANING")
def test_constraints_on_what_stan_derives(tmp_path):
    text = """parameters { real<lower=0, upper=1> p, q; }
        transformed parameters { real<lower=q> same = p; real idle = exp(log(q - p)); }
        generated quantities {
          real<lower=0> gap = p - q; real<upper=0> above = p - q; real<lower=p> below = q;
          ordered[2] up = [q, p]'; ordered[2] down = [p, q]'; real root = sqrt(q - 0.5)^2;
          int<lower=0, upper=1> toss = bernoulli_rng(p); int<upper=1> two = binomial_rng(2, p);
        }"""
    post = model_of(tmp_path, text).posterior()
    means = [post[name].mean() for name in ("same", "gap", "up[1]", "toss")]
    assert means == [Fraction(k, 3) for k in (2, 1, 1, 2)]
    for name in "idle", "above", "below", "down[1]", "root", "two":
        with pytest.raises(rb.Undefined, match="no value"):
            post[name]


def test_a_count_whose_range_and_chance_are_both_unknown_has_its_moments():
    model = rb.Model()
    p, n = model.unknown("p", rb.Beta(2, 1)), model.unknown("n", rb.Poisson(4))
    model.unknown("k", rb.Binomial(n, p))
    k = model.posterior()["k"]  # given p, it is Poisson(4p)
    assert (3 * k.mean(), 9 * k.var()) == (8, 32)


def test_a_chance_that_only_looks_logistic_is_out_of_range():
    m = rb.Model()
    m.observe(rb.Bernoulli(1 / (1 + m.unknown("a", rb.Uniform(-0.5, 1)) / 2)), [1, 1])
    with pytest.raises(rb.InvalidInput, match="out of range"):
        m.posterior()


def test_a_parameter_that_fails_between_the_corners():
    """The rate is negative at a = 0 and b = 1."""
    model = rb.Model()
    a, b = model.unknown("a", rb.Uniform(-1, 1)), model.unknown("b", rb.Uniform(0, 1))
    model.observe(rb.Poisson(a * a + 0.5 - b), 1)
    with pytest.raises(rb.InvalidInput, match="can be out of range"):
        model.posterior()


def test_a_condition_may_keep_a_posterior_proper():
    """The precision is above 1 on the disc, though it is negative at the corners of the square."""
    model = rb.Model()
    a, b = model.unknown("ab", rb.Uniform(-1, 1), size=2)
    model.require(a * a + b * b < 0.5)
    model.add_log_density(-(model.unknown("x") ** 2) * (2 - a * a - 2 * b * b))
    with pytest.raises(rb.Undecided, match="unless the conditions"):
        model.posterior()


def test_a_condition_on_two_unknowns_gives_no_leave_to_cut_a_prior():
    def evidence(least):
        m = rb.Model()
        a, b = m.unknown("a", rb.Uniform(least, 1)), m.unknown("b", rb.Uniform(0, 1))
        m.require(a < b)
        m.observe(rb.Bernoulli(b - a), 1)
        return m.posterior().evidence()

    assert rb.digits(evidence(0), 8) == "0.16666667"
    with pytest.raises(rb.InvalidInput, match="out of range"):
        evidence(-1)


def test_a_parameter_that_leaves_its_range_in_a_small_patch():
    m = rb.Model()
    a, b = m.unknown("ab", rb.Uniform(0, 1), size=2)
    m.observe(rb.Poisson((a - 0.3) ** 2 + (b - 0.7) ** 2 - 0.001), 0)
    with pytest.raises(rb.InvalidInput, match="inside its range"):
        m.posterior()


CANCELLING = {
    "k/k": lambda k, x: k / k,
    "kx/k": lambda k, x: (k * x) / k,
    "0/k": lambda k, x: 0 / k,
    "k(1/k)": lambda k, x: k * (1 / k),
    "1/(1/k)": lambda k, x: 1 / (1 / k),
    "(1/k)^0": lambda k, x: (1 / k) ** 0,
    "0 log k": lambda k, x: 0 * log(k),
    "k log k": lambda k, x: k * log(k),
    "log k - log k": lambda k, x: log(k) - log(k),
    "0 sqrt": lambda k, x: 0 * sqrt(k - 1),
    "kink": lambda k, x: (y := rb.maximum(x - 1, k)) / y,
}


@pytest.mark.parametrize("name", CANCELLING)
def test_what_cancels_still_needs_a_value(name):
    def model(least):
        m = rb.Model()
        k, x = m.unknown("k", rb.DiscreteUniform(least, 1)), m.unknown("x", rb.Uniform(0, 2))
        return m, m.define("c", CANCELLING[name](k, x))

    with pytest.raises(rb.Undefined, match="c has no value"):
        model(0)[0].posterior()["c"]
    m, c = model(0)
    m.observe(rb.Normal(c, sd=1), 1)
    with pytest.raises((rb.InvalidInput, rb.Undefined), match=r"zero|negative"):
        m.posterior()
    assert model(1)[0].posterior()["c"].mean() == CANCELLING[name](*map(rb.number, (1, 1)))


def test_a_divisor_that_is_zero_with_no_chance():
    m = rb.Model()
    k, x = m.unknown("k", rb.Binomial(2, 0.5)), m.unknown("x", STANDARD)
    m.define("c", [y / y for y in (x, x - k, abs(x), rb.choose(k, [x, 1, -x]))])
    m.define("same", exp(log(k)))
    m.define("share", rb.choose(k > 0, [0, k / k]))
    post = m.posterior()
    assert [post[name].mean() for name in post.derived] == [1, 1, 1, 1, 1, Fraction(3, 4)]


@pytest.mark.spec("STAN-MEANING")
def test_stan_tells_nan(tmp_path):
    text = """parameters { real<lower=-1, upper=3> x; }
        generated quantities {
          int k = binomial_rng(2, 0.5); int a = is_nan(k * 1.0 / k); int b = is_nan(x ^ x);
        }"""
    post = model_of(tmp_path, text).posterior()
    assert post["b"].mean() == Fraction(1, 4)
    with pytest.raises(rb.TooLarge):
        post["a"]


@pytest.mark.spec("BUGS-MEANING")
@pytest.mark.parametrize(
    "law", ["dunif(0, 1) T(, a)", "dexp(1) T(, a)", "dgen.gamma(2, 1, 2) T(, a)"]
)
def test_a_prediction_does_not_cut_its_parent(tmp_path, law):
    post = model_of(tmp_path, f"model {{ a ~ dunif(-1, 1); z ~ {law} }}", {}, "bug").posterior()
    assert (post["a"].mean(), post.evidence()) == (0, 1)
    with pytest.raises((rb.InvalidInput, rb.TooLarge)):
        post["z"].mean()


@pytest.mark.spec("BUGS-MEANING")
def test_a_truncated_prediction(tmp_path):
    text = "model { a ~ dunif(3, 4); z ~ dunif(0, a) T(2, ); w ~ dgen.gamma(a, 1, 2) }"
    post = model_of(tmp_path, text, {}, "bug").posterior()
    assert rb.digits(post["z"].mean(), 6) == "2.75000"
    assert rb.digits(post.evidence(), 6) == "1.00000"


@pytest.mark.parametrize(
    ("parent", "law"),
    [
        (rb.Uniform(-1, 1), lambda a: rb.Uniform(0, a)),
        (rb.Uniform(-1, 1), lambda a: rb.Triangular(0, a, 1)),
        (rb.Uniform(-1, 1), lambda a: rb.Truncated(rb.Exponential(rate=1), upper=a)),
        (rb.DiscreteUniform(0, 3), lambda a: rb.Binomial(a - 1, 0.5)),
        (rb.DiscreteUniform(0, 3), lambda a: rb.DiscreteUniform(1, a)),
        (rb.Poisson(1), lambda a: rb.Binomial(5 - a, 0.5)),
    ],
)
def test_an_empty_support_does_not_cut_a_parent(parent, law):
    m = rb.Model()
    m.observe(rb.Normal(m.unknown("z", law(m.unknown("a", parent))), sd=1), 1)
    with pytest.raises(rb.InvalidInput, match="out of range"):
        m.posterior()


@pytest.mark.parametrize("rates", [lambda a, s: [a * s], lambda a, s: [a + s, a]])
def test_a_flat_unknown_gives_no_leave_to_cut_a_proper_one(rates):
    m = rb.Model()
    a, s = m.unknown("a", STANDARD), m.unknown("s")
    m.require(s > 0)
    m.observe(rb.Poisson(rates(a, s)), 2)
    with pytest.raises((rb.InvalidInput, rb.Undecided), match="range"):
        m.posterior()


def test_a_bound_on_a_sum_of_chances():
    """The sum is Beta(2, 2), with a mean of 11/16 above 1/2. s[1] has a third of the rest."""
    m = rb.Model()
    s = m.unknown("s", rb.Dirichlet(["2/3", 1, 1, "4/3"]))
    m.require(s[1] + s[2] > 0.5)
    assert rb.digits(m.posterior()["s[1]"].mean(), 8) == rb.digits(Fraction(5, 48), 8)


def test_a_function_of_a_posterior_takes_no_label_for_a_number():
    m = rb.Model()
    m.unknown("arm", rb.Finite(["a", "b"])), m.unknown("x", rb.Beta(1, 1))
    post = m.posterior()
    assert post.map(lambda p: rb.choose(p["arm"], {"a": p["x"], "b": 1})).mean() == Fraction(3, 4)
    with pytest.raises(rb.InvalidInput, match="labels, not numbers"):
        post.map(lambda p: p["arm"] * p["x"])


def test_zero_times_a_root_is_no_pivot(tmp_path):
    text = """parameters { real<lower=0, upper=1> v; }
        generated quantities { real d = determinant(sqrt(v) * [[0, 1], [1, 0]]); }"""
    assert rb.digits(model_of(tmp_path, text).posterior()["d"].mean(), 3) == "-0.500"


@pytest.mark.parametrize(
    ("prior", "condition", "refusal"),
    [
        (rb.Poisson(2), lambda x: x**2 == 2, "impossible"),
        (STANDARD, lambda x: exp(-abs(x)) <= 0, "impossible"),
        (rb.Bernoulli(0.5), lambda x: 2 / x >= 0, "zero"),
    ],
)
def test_a_condition_beside_the_unknown_of_interest(prior, condition, refusal):
    m = rb.Model()
    m.unknown("other", STANDARD)
    m.require(condition(m.unknown("x", prior)))
    with pytest.raises((rb.Undefined, rb.InvalidInput), match=refusal):
        m.posterior()


@pytest.mark.parametrize(("most", "is_valid"), [(1, True), ("1.001", False)])
def test_a_chance_with_a_guessing_rate(most, is_valid):
    m = rb.Model()
    g, x = m.unknown("g", rb.Uniform(0, most)), m.unknown("x", STANDARD)
    m.observe(rb.Bernoulli(g + (1 - g) * rb.expit(x)), 1)
    if is_valid:
        assert rb.digits(m.posterior().evidence(), 6) == "0.750000"
    else:
        with pytest.raises(rb.InvalidInput, match="out of range"):
            m.posterior()


@pytest.mark.parametrize("law", [lambda k: rb.Exponential(rate=k), lambda k: rb.Uniform(0, k)])
def test_a_positive_parameter_may_not_be_zero_with_a_chance(law):
    m = rb.Model()
    m.require(m.unknown("z", law(m.unknown("k", rb.Bernoulli(0.5)))) > 0.5)
    with pytest.raises((rb.InvalidInput, rb.Undecided), match="range"):
        m.posterior()


def test_a_required_sign_serves_a_prediction():
    m = rb.Model()
    m.require((s := m.unknown("s", rb.Uniform(-1, 2))) > 0)
    m.unknown("z", rb.Normal(0, sd=s))
    assert m.posterior()["z"].var() == Fraction(4, 3)


@pytest.mark.spec("BUGS-MEANING")
def test_a_rate_of_zero_has_no_density(tmp_path):
    text = "model { k ~ dbin(0.5, 2); t ~ dexp(k); y ~ dinterval(t, 1) }"
    mean = model_of(tmp_path, text, {"y": 1}, "bug").posterior()["k"].mean()
    assert float(mean) == pytest.approx(1 + 1 / (1 + 2 * math.e))


def test_a_predicted_count_whose_law_may_be_invalid():
    m = rb.Model()
    n, x = m.unknown("n", rb.DiscreteUniform(0, 4)), m.unknown("x", rb.Uniform(0, 1))
    k = m.unknown("k", rb.Binomial(n, 0.5))
    m.unknown("good", rb.Binomial(n - k, 0.5))
    m.unknown("after", rb.Poisson(1 + m.unknown("bad", rb.Binomial(n - 1, 0.5))))
    m.unknown("toss", rb.Bernoulli(n * x / 3))
    post = m.posterior()
    assert (post["n"].mean(), post["good"].mean()) == (2, Fraction(1, 2))
    for name in "bad", "after", "toss":
        with pytest.raises(rb.InvalidInput, match="out of range"):
            post[name]


def test_a_spread_that_divides_by_a_count():
    m = rb.Model()
    m.observe(rb.Normal(0, sd=1 / m.unknown("k", rb.Poisson(2))), 1)
    with pytest.raises((rb.InvalidInput, rb.Undecided), match="require"):
        m.posterior()


def test_a_maximum_that_is_out_of_range_on_its_continuous_side():
    m = rb.Model()
    k, x = m.unknown("k", rb.Bernoulli(0.5)), m.unknown("x", rb.Uniform(-1, 2))
    m.require(rb.number(2) != k)
    m.observe(rb.Bernoulli(rb.maximum(k**2, 2 - x) / 2), 1)
    with pytest.raises((rb.InvalidInput, rb.Undecided), match="range"):
        m.posterior()
