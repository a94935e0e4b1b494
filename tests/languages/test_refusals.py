"""What is wrong with a program, or beyond us, is said with its place."""

import contextlib
import random
import re

import pytest

from refbayes import InvalidInput, RefbayesError, TooLarge, read_model
from refbayes.languages import work
from tests.languages.points import Point, model_of
from tests.languages.test_real_runs import FOLDER

MU = "parameters { real mu; }\n"


@pytest.mark.spec("PROGRAM-REFUSALS")
@pytest.mark.parametrize(
    ("text", "data", "words"),
    [
        (MU + "model {\n  mu ~ normal(0, 1)\n}", None, "line 4, column 1: syntax error at '}'"),
        (MU + "model { mu ~ normal(0, 1);", None, "the end of the file"),
        (MU + "model { mu ~ normal(0, $); }", None, "line 2, column 24: syntax error at '$'"),
        (MU + "model { mu ~ normal(nu, 1); }", None, "line 2, column 21: nu is not declared"),
        (MU + "model { mu ~ norml(0, 1); }", None, "did you mean 'normal'"),
        (MU + "model { mu ~ normal(0); }", None, "line 2, column 9: the types or sizes"),
        (MU + "model { mu ~ normal(0, -1); }", None, "sd is -1"),
        (MU + "model { mu ~ poisson(1); }", None, "a distribution of ints"),
        (MU + "model { mu = 1; }", None, "mu cannot be assigned"),
        (MU + "model { int n = 1.5; }", None, "must be int"),
        (MU + "model { real x; mu ~ normal(x, 1); }", None, "used before it is set"),
        (MU + "model { real x; if (mu > 0) x = 1; target += x; }", None, "before it is set"),
        (MU + "model { vector[2] x = [1, 2, 3]'; }", None, "size 3 is assigned to size 2"),
        (MU + "model { target += [1, 2][0]; }", None, "the index 0 is outside 1 to 2"),
        (MU + "model { [1, 2] ~ normal([mu], 1); }", None, "the sizes 1 and 2 do not match"),
        (MU + "model { target += [1, 2] * [1, 2]; }", None, "row_vector and row_vector"),
        (MU + "model { 1 ~ categorical([0.5, 0.6]'); }", None, "sum to 1"),
        (MU + "model { 1 ~ categorical([mu, 0.6]'); }", None, "sum to 1"),
        (MU + "transformed parameters { simplex[2] p = [mu, mu]'; }", None, "not a valid simplex"),
        (MU + "model { [0, 0] ~ multi_normal([0, 0], [[1, mu], [-mu, 1]]); }", None, "symmetric"),
        (MU + "model { target += log(-1); }", None, "not real"),
        (MU + "generated quantities { mu ~ normal(0, 1); }", None, "only the model block"),
        (MU + "data { }", None, "out of place"),
        ("parameters { int n; }", None, "cannot be an int"),
        ('transformed data { reject("no ", 1); }', None, 'stops at reject("no ", 1)'),
        ("data { int N; }", {"n": 3}, "line 1, column 12: the data have no N: did you mean 'n'"),
        ("data { int N; }", {"N": 2.5}, "N is 2.5, but must be an int"),
        ("data { vector<lower=0>[2] y; }", {"y": [1, -2]}, "y[2] is -2, but its lower bound is 0"),
        ("data { vector[3] y; }", {"y": [1, 2]}, "must be size 3, but in the data is size 2"),
        ("data { matrix[2, 2] y; }", {"y": [[1, 2], [3]]}, "not a rectangular array"),
        ("data { simplex[2] y; }", {"y": [0.5, 0.6]}, "not a valid simplex"),
        ("data { ordered[2] y; }", {"y": [1, 1]}, "not a valid ordered"),
        ("data { cov_matrix[2] y; }", {"y": [[1, 2], [2, 1]]}, "not a valid cov_matrix"),
        ("data { real y; }" + MU + "model { y ~ normal(mu, 1); }", {"y": None}, "missing"),
    ],
)
def test_faults_in_stan(tmp_path, text, data, words):
    with pytest.raises(InvalidInput, match=r"model\.stan, line \d+, column \d+: ") as refusal:
        model_of(tmp_path, text, data)
    assert words in str(refusal.value)


@pytest.mark.spec("PROGRAM-REFUSALS")
@pytest.mark.parametrize(
    ("text", "data", "words"),
    [
        ("x ~ dnorm(0, 1", None, "syntax error at '}'"),
        ("x ~ dnorm(centre, 1)", None, "column 19: centre is neither in the data nor defined"),
        ("x ~ dnorm(c[2], 1)", {"c": [1, None]}, "c[2] is missing from the data"),
        ("x ~ dnorm(c[3], 1)", {"c": [1, 2]}, "the index 3 is outside 1 to 2"),
        ("x ~ dnorm(c[1], 1)", {"c": [[1, 2], [3, 4]]}, "c has 2 dimensions"),
        ("x ~ dnormal(0, 1)", None, "did you mean 'dnorm'"),
        ("x ~ dnorm(y, 1)  y ~ dnorm(x, 1)", None, "depends on itself"),
        ("x[1] <- 1  x[1] <- 2", None, "x[1] is defined twice"),
        ("x <- 1", {"x": 1}, "x is in the data, so <- cannot define it"),
        ("x[1:2] ~ dnorm(0, 1)", None, "dnorm gives one number"),
        ("x ~ dmulti(c(1, 1), 3)", {"x": [1, None]}, "only partly observed"),
        ("m ~ dnorm(0, 1)  x ~ dnorm(m, 1) I(0, )", None, "I(,) needs fixed parameters"),
        ("k ~ dbern(0.5)  x[k + 1] <- 1", None, "an index on the left must be a fixed"),
        ("for (i in 1:x[1]) { x[i] <- 2 }", None, "depend on x"),
        ("sqrt(x) <- 1", None, "not one of the links"),
    ],
)
def test_faults_in_bugs(tmp_path, text, data, words):
    with pytest.raises(InvalidInput, match=r"model\.bug, line 1, column \d+: ") as refusal:
        model_of(tmp_path, f"model {{ {text} }}", data, "bug")
    assert words in str(refusal.value)


@pytest.mark.spec("PROGRAM-REFUSALS", "PROGRAM-LIMITS")
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("model { target += ode_rk45(f, mu); }", "differential equations"),
        ("model { target += floor(mu); }", "rounding an unknown"),
        ("model { while (mu > 0) { } }", "while loop"),
        ("model { int n = 2; for (i in 1:n) n = 3; }", "its own upper bound"),
        ("model { target += is_inf(mu > 0 ? 0 : negative_infinity()); }", "is_inf"),
        ("model { for (i in 1:3) if (mu > i) break; }", "leaving a loop"),
        ("model { if (mu > 0) 1 ~ normal(mu, 2); }", "constants that Stan drops"),
        ("model { target += log_sum_exp(normal_lupdf(mu | 0, 1), 0); }", "drops may matter"),
        ("model { tuple(real, real) x; }", "tuple"),
        ("model { for (i in 1:1000000000) { } }", "5,000,000 steps"),
        ("model { for (i in 1:10000) for (j in 1:10000) { } }", "5,000,000 steps"),
        ("model { matrix[100000, 100000] x; }", "5,000,000 steps"),
        ("model { target += inverse(identity_matrix(300)); }", "5,000,000 steps"),
        ("model { target += " + "exp(" * 101 + "mu" + ")" * 101 + "; }", "100 levels"),
        ("//" + "-" * 200_000, "200,000 characters"),
    ],
    ids=lambda value: value[:40],
)
def test_what_is_beyond_us(tmp_path, text, words):
    with pytest.raises(TooLarge, match=words):
        model_of(tmp_path, MU + text)


@pytest.mark.spec("PROGRAM-LIMITS")
def test_endless_work_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(work.STEPS, "limit", 10_000)
    with pytest.raises(TooLarge, match="steps"):
        model_of(tmp_path, "transformed data { int n = 2; while (1) n += 1; }")
    with pytest.raises(TooLarge, match="calls are nested"):
        model_of(tmp_path, "functions { int f(int n) { return f(n); } } model { int n = f(1); }")


@pytest.mark.spec("STAN-GENERATED")
def test_a_refused_generated_quantity_spoils_only_what_is_made_from_it(tmp_path):
    text = MU + "generated quantities { real a = floor(mu); real b = 2 * mu; real c = a + b; }"
    point = Point(model_of(tmp_path, text), {"mu": 3})
    assert point["b"] == 6
    for name in "ac":
        with pytest.raises(TooLarge, match="line 2, column 33: rounding"):
            point[name]


@pytest.mark.spec("BUGS-MEANING")
def test_a_refused_node_stops_the_program_only_if_data_depend_on_it(tmp_path):
    text = "model { x ~ dnorm(0, 1)  near <- round(x)  y ~ dnorm(near, 1)  nan <- x + 0 * log(0) }"
    quantities = model_of(tmp_path, text, None, "bug").statements.quantities
    refused = [name for name, x in quantities.items() if isinstance(x, RefbayesError)]
    assert refused == ["near", "y", "nan"]
    with pytest.raises(TooLarge, match="rounding"):
        model_of(tmp_path, text, {"y": 1}, "bug")


def mutated(text, rng):
    words = re.findall(r"[\w.]+|\s+|.", text)
    places = [i for i, word in enumerate(words) if not word.isspace()]
    for _ in range(rng.choice([1, 1, 2])):
        i = rng.choice(places)
        alike = [words[j] for j in places if words[j][:1].isalnum() == words[i][:1].isalnum()]
        words[i] = rng.choice(["0", "-1", "1e400", "", *rng.choices(alike, k=8)])
    return "".join(words)


def fuzz(tmp_path, seed):
    """A few lines of the programs that use everything, with a word or two changed."""
    rng = random.Random(seed)
    if seed % 2:
        start, rest = (FOLDER / "rows.stan").read_text().split("\nmodel {")
        model, generated = rest.split("}\ngenerated quantities {")
        first, *lines = generated.split(";\n")[:-13]
        block, body = rng.choice([("model", model), ("generated quantities", None)])
        body = body or ";".join([first, *rng.sample(lines, 3), ""])
        text = rng.choice([f"{start}{block} {{{mutated(body, rng)}}}"] * 3 + [mutated(start, rng)])
        files = {"model.stan": text}
    else:
        files = {f"model.{end}": (FOLDER / f"rows.{end}").read_text() for end in ("bug", "R")}
        name = rng.choice(["model.bug"] * 3 + ["model.R"])
        files[name] = mutated(files[name], rng)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with contextlib.suppress(RefbayesError):
        read_model(*(tmp_path / name for name in files))


@pytest.mark.spec("PROGRAM-REFUSALS")
def test_a_damaged_program_meets_only_our_refusals(tmp_path):
    for seed in range(60):
        fuzz(tmp_path, seed)
