"""Whole programs, from the command line. Each answers.json comes from fractions or quadrature."""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad

from refbayes import Undecided, Undefined
from tests.cli.running import DATA, answer, refusal, run
from tests.languages.points import model_of

PROGRAMS = sorted(Path(__file__).with_name("programs").iterdir())
TRIAL = [DATA / "trial.bug", "--data", DATA / "trial.R"]


def is_right(found, right, scale, digits):
    if right == "undefined":
        return found["error"]["kind"] == "Undefined"
    gap = abs(Fraction(found["value"]) - Fraction(right))
    return gap <= max(abs(Fraction(right)), scale) / 10 ** (digits - 1)


@pytest.mark.spec("CLI-SOLVE", "STAN-MEANING", "BUGS-MEANING")
@pytest.mark.parametrize("folder", PROGRAMS, ids=lambda folder: folder.name)
def test_programs(folder):
    right = json.loads((folder / "answers.json").read_text())
    words = ["solve", next(folder.glob("model.*")), "--data", next(folder.glob("data.*"))]
    if "error" in right:
        assert refusal(*words).startswith(f"refbayes: {right['error']}")
        return
    digits = 20 if right["dimension"] < 2 else 6
    words += [word for name in right["marginals"] for word in ("--only", name)]
    words += ["--quantiles"] * (right["dimension"] == 0)
    report = answer(*words, "--digits", digits)
    for name, row in right["marginals"].items():
        scale = Fraction(row["sd"].replace("undefined", "0")) if "sd" in row else 0
        for label in row.keys() & report["marginals"][name].keys():
            assert is_right(report["marginals"][name][label], row[label], scale, digits), name
    assert "evidence" not in right or is_right(report["evidence"], right["evidence"], 0, digits)


@pytest.mark.spec("CLI-SOLVE")
def test_which_quantities_are_reported(tmp_path):
    (file := tmp_path / "model.stan").write_text("""
        parameters { vector[2] x; }
        model { x ~ normal(1, 2); }
        generated quantities { vector[21] long = rep_vector(x[1], 21); real bad = floor(x[1]); }
    """)
    result = run("solve", file, "--json")
    marginals = json.loads(result.stdout)["marginals"]
    assert list(marginals) == ["x[1]", "x[2]", "bad"]
    assert marginals["bad"]["sd"]["error"]["kind"] == "TooLarge"
    assert "long" in result.stderr
    only = answer("solve", file, "--only", "long[ 21 ]", "--only", "x")["marginals"]
    assert {name: row["sd"]["exact"] for name, row in only.items()} == dict.fromkeys(
        ["long[21]", "x[1]", "x[2]"], "2"
    )
    assert "did you mean 'long'" in refusal("solve", file, "--only", "lung")


@pytest.mark.spec("CLI-SOLVE")
def test_a_mean_that_is_zero_by_symmetry_is_not_refused(tmp_path):
    (file := tmp_path / "model.stan").write_text("parameters { real x; } model { target += -x^4; }")
    row = answer("solve", file, "--digits", 8)["marginals"]["x"]
    assert float(row["mean"]["value"]) == 0
    assert row["sd"]["value"] == f"{math.sqrt(math.gamma(3 / 4) / math.gamma(1 / 4)):.8f}"


@pytest.mark.spec("STAN-EVIDENCE")
@pytest.mark.parametrize(
    ("parameter", "statements", "evidence"),
    [
        ("real<lower=0, upper=1> x", "3 ~ binomial(9, x);", 1 / 10),
        ("real<lower=0, upper=4> x", "3 ~ binomial(9, x / 4);", 1 / 10),
        ("real<lower=0> x", "0 ~ poisson(x); x ~ exponential(2);", 2 / 3),
        ("real<lower=1> x", "x ~ exponential(2); 0 ~ poisson(x);", 2 / 3 / math.e),
        ("real<lower=1> x", "x ~ exponential(2) T[1, ]; 0 ~ poisson(x);", 2 / 3 / math.e),
        ("real<lower=1> x", "target += exponential_lpdf(x | 2); target += -x;", 2 / 3 / math.e**3),
        ("simplex[3] x", "1 ~ categorical(x);", 1 / 3),
        ("simplex[3] x", "x ~ dirichlet([2, 1, 1]); 1 ~ categorical(x);", 1 / 2),
        ("real<lower=0, upper=2> x", "1 ~ binomial(2, x / 2) T[, 2];", 1 / 3),
        ("real x", "x ~ skew_normal(0, 1, 1); target += log(x > 0);", 3 / 4),
        ("real<lower=0> x", "x ~ skew_normal(0, 1, 1); target += -1;", 1 / math.e),
        ("real<lower=0> x", "target += skew_normal_lpdf(x | 0, 1, 1);", 3 / 4),
        ("ordered[2] x", "x ~ normal(0, 1); target += log(x[1] > 0);", 1 / 4),
        ("ordered[2] x", "target += normal_lpdf(x | 0, 1);", 1 / 2),
        ("positive_ordered[2] x", "x ~ exponential(1); 0 ~ poisson(x[1]);", 2 / 3),
        ("positive_ordered[2] x", "x ~ exponential([1, 2]); 0 ~ poisson(x[1]);", 3 / 4),
        ("corr_matrix[2] x", "x ~ lkj_corr(2); target += log(x[1, 2] > 0);", 1 / 2),
        ("real x", "1 ~ normal(x, 1);", Undefined),
        ("ordered[2] x", "x[1] ~ normal(0, 1); 1 ~ normal(x[2], 1);", Undefined),
        ("real x", "target += -x^2;", Undecided),
    ],
)
def test_the_evidence_of_a_stan_program(tmp_path, parameter, statements, evidence):
    post = model_of(tmp_path, f"parameters {{ {parameter}; }} model {{ {statements} }}").posterior()
    if isinstance(evidence, type):
        with pytest.raises(evidence):
            post.evidence()
    else:
        assert float(post.evidence()) == pytest.approx(evidence, rel=1e-14)


@pytest.mark.spec("STAN-MEANING")
@pytest.mark.parametrize(
    "statement",
    [
        'if (x < 0 || x > 1) reject("no");',
        "if (!(x >= 0 && x <= 1)) target += negative_infinity();",
        "target += 0 * bernoulli_lpmf(1 | x);",
        "x ~ uniform(0, 1);",
        "target += 0 * (log(x) + sqrt(1 - x));",
        "target += 0 * log_mix(x, 0, -1);",
    ],
)
def test_a_point_that_stan_rejects_has_no_density(tmp_path, statement):
    post = model_of(tmp_path, f"parameters {{ real x; }} model {{ {statement} }}").posterior()
    assert post["x"].var() == Fraction(1, 12)


@pytest.mark.spec("STAN-MEANING")
@pytest.mark.parametrize(
    ("statements", "height"),
    [
        ("real a = log(x); if (x > 0) target += a;", lambda x: x if x > 0 else 1),
        ("vector[2] v = [log(x), x]'; target += v[2];", math.exp),
        ("if (sqrt(x) > 0.5) target += 1;", lambda x: math.exp(x > 1 / 4)),
        ("if (x > 0 && log(4 * x) > 0) target += 1;", lambda x: math.exp(x > 1 / 4)),
        ("target += fmax(sqrt(x), 0.5);", lambda x: math.exp(max(x, 1 / 4) ** 0.5)),
        ("target += is_nan(sqrt(x));", lambda x: math.exp(x < 0)),
        ("target += x ^ (x > 0 ? 1 : 2);", lambda x: math.exp(x if x > 0 else x * x)),
        ("real unused = log1m(4 * x);", lambda x: x < 1 / 4),
        ("real unused = log1m(2 * sqrt(x));", lambda x: x < 1 / 4),
        ("real a; if (x < 0) a = poisson_lpmf(-1 | 1);", lambda x: x > 0),
        ("real unused = normal_lpdf(log(x) | 0, 1);", lambda x: x > 0),
        ("target += exponential_lccdf(x | 1);", lambda x: (x > 0) * math.exp(-x)),
        ("3 ~ yule_simon(2 + x) T[2, ];", lambda x: (2 + x) / (4 + x) / (5 + x)),
    ],
)
def test_a_nan_cuts_only_where_it_reaches_the_density(tmp_path, statements, height):
    text = f"parameters {{ real<lower=-1, upper=1> x; }} model {{ {statements} }}"
    mass, moment = (
        quad(lambda x, k=k: x**k * height(x), -1, 1, points=[0, 1 / 4])[0] for k in (0, 1)
    )
    found = model_of(tmp_path, text).posterior()["x"].mean()
    assert float(found) == pytest.approx(moment / mass, rel=1e-7)


@pytest.mark.spec("STAN-GENERATED")
def test_a_generated_density_has_no_value_where_stan_would_reject(tmp_path):
    text = """parameters { real<lower=-1, upper=1> x; } generated quantities {
        real bad = exponential_lpdf(x | 1); real good = x > 0 ? exponential_lpdf(x | 1) : 0;
        int k = discrete_range_rng(-3, 2); int half = k / 2; int odd = k % 2;
        real face = floor(uniform_rng(1, 7)); }"""
    post = model_of(tmp_path, text).posterior()
    assert [post[name].mean() for name in ("good", "half", "odd")] == [
        -1 / 4,
        *[Fraction(-1, 6)] * 2,
    ]
    assert post["face"].mean() == 3.5
    with pytest.raises(Undefined):
        post["bad"]


@pytest.mark.spec("BUGS-MEANING")
@pytest.mark.parametrize(
    ("relations", "mean"),
    [
        ("x ~ dflat() T(0, )  y ~ dpois(x)", 3),
        ("x ~ dnorm(0, 1)  z ~ dnormmix(c(x, x), c(1, 1), c(1, 1)) T(0, )", 0),
        ("x ~ dbern(0.5)  n ~ dpois(2) T(x + 2, )", Fraction(1, 2)),
        ("x ~ dbern(0.5)  y ~ dbin(0.5, 3) T(x + 1, )", Fraction(7, 7 + 4)),
        ("x ~ dbin(0.5, 5)  y ~ dround(x / 2 + 1, 0)", Fraction(5 + 20 + 30, 25)),
        ("u ~ dunif(0.5, 3.5)  x <- round(u)  y ~ dbin(0.5, x)", Fraction(2 * 2 + 3 * 3, 2 + 3)),
        ("x ~ dunif(0, 4)  y ~ dbin(0.5, trunc(x))", Fraction(2 * 5 + 3 * 7, 10)),
    ],
)
def test_truncation_and_rounding_in_bugs(tmp_path, relations, mean):
    post = model_of(tmp_path, f"model {{ {relations} }}", {"y": 2}, "bug").posterior()
    assert float(post["x"].mean() + 1) == pytest.approx(mean + 1, rel=1e-14)


@pytest.mark.spec("STAN-MEANING", "BUGS-MEANING")
def test_a_value_that_nothing_uses_cuts_nothing(tmp_path):
    text = """parameters { real<lower=-1, upper=1> x; }
        transformed parameters { real a = 0 * log(x); real b = a; } model { target += %s; }"""
    assert model_of(tmp_path, text % "0").posterior()["x"].mean() == 0
    assert model_of(tmp_path, text % "b").posterior()["x"].mean() == Fraction(1, 2)
    text = "model { x ~ dunif(-1, 1)  y ~ dbern(x) }"
    assert model_of(tmp_path, text, None, "bug").posterior()["x"].mean() == 0
    assert model_of(tmp_path, text, {"y": 1}, "bug").posterior()["x"].mean() == Fraction(2, 3)


@pytest.mark.spec("CLI-SOLVE")
def test_draws_are_checked_against_a_program(tmp_path):
    (file := tmp_path / "model.stan").write_text("""
        data { int k; }
        parameters { real<lower=0, upper=1> p; }
        model { k ~ binomial(12, p); }
        generated quantities { real bad = floor(1 / p); }
    """)
    draws = np.random.default_rng(0).beta(10, 4, size=4000)
    (table := tmp_path / "draws.csv").write_text("p,bad\n" + "".join(f"{x},0\n" for x in draws))
    for successes, status in (9, 0), (8, 1):
        result = run("check", table, "--model", file, "--data", "-", stdin=f"k <- {successes}")
        assert (result.exit_code, "left out bad" in result.stdout) == (status, True)
    assert "either --target or --model" in refusal("check", table)


@pytest.mark.spec("CLI-SOLVE")
def test_a_picture(tmp_path):
    result = run("solve", *TRIAL, "--only", "common", "--plot", tmp_path / "trial.svg")
    assert result.exit_code == 0
    assert (tmp_path / "trial.svg").stat().st_size > 1000


@pytest.mark.spec("CLI-SOLVE")
def test_a_tiny_mean_keeps_its_digits(tmp_path):
    (file := tmp_path / "model.bug").write_text("model { rare ~ dbern(exp(-100)) }")
    mean = answer("solve", file)["marginals"]["rare"]["mean"]["value"]
    assert float(mean) == pytest.approx(math.exp(-100), rel=1e-14, abs=0)
