import math
import pickle
import re
import shutil
import subprocess
from fractions import Fraction
from xml.etree import ElementTree

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import refbayes as rb
from refbayes.teaching.lessons import LESSONS
from refbayes.teaching.lessons.lesson import as_text
from refbayes.teaching.sample_space import endings, tails
from tests.teaching.calls import AWKWARD, CALLS, COFFEE, CONJUGATE, LEAD, ODD, ODD_PRIOR, PIN

SIDES = st.sampled_from(["greater", "less", "two-sided"])
CHANCES = st.fractions(Fraction(1, 10), Fraction(9, 10), max_denominator=10)
FUNCTIONS = {
    "mpf": mpmath.mpf,
    "Γ": mpmath.gamma,
    "B": lambda *a: mpmath.fprod(map(mpmath.gamma, a)) / mpmath.gamma(sum(a)),
    **{name: getattr(mpmath, name) for name in ("exp", "sqrt")},
}


def read(side):
    """What a reader would get by typing one side of an equation into a calculator."""
    source = re.sub(r"\d[\d.]*(e[-+]\d+)?", r"mpf('\g<0>')", side)
    return eval(source.replace("×", "*").replace("^", "**"), FUNCTIONS)


def column(working, place=-1):
    """The numbers in one column of the working's table."""
    rows = [line for line in working.markdown().splitlines() if line.startswith("|")][2:]
    cells = (row.strip("| ").split(" | ")[place].strip("$") for row in rows)
    return [Fraction(re.sub(r"\\frac\{(\d+)\}\{(\d+)\}", r"\1/\2", cell)) for cell in cells]


@pytest.mark.spec("TEACH-WORKING")
@pytest.mark.parametrize("problem", [*CONJUGATE, (rb.Truncated(rb.Beta(2, 3), upper="0.6"), *PIN)])
def test_every_equation_is_true_as_printed(problem):
    checked = 0
    with mpmath.workdps(60):
        for line in rb.explain(*problem, digits=40).text().splitlines():
            sides = re.split(" [=≈] ", line.strip())[1:] if line.startswith("    ") else []
            values = [read(side) for side in sides if not re.search("θ|v\\^", side)]
            for value in values[1:]:
                # No line has more than a few factors, each rounded to 40 digits.
                assert abs(value - values[0]) <= abs(value) * mpmath.mpf("1e-38"), line
                checked += 1
    assert checked >= 2


@pytest.mark.spec("TEACH-WORKING")
@pytest.mark.parametrize("call", CALLS)
def test_the_working_has_the_answer_and_is_well_formed(call):
    working = rb.explain(*call)
    assert repr(working.answer) == repr(call[0](*call[1:]))
    assert len(working.text().splitlines()) < 60
    assert "0x" not in working.text()
    ElementTree.fromstring(f"<div>{working.html()}</div>")
    depth = 0
    for brace in re.findall(r"[{}]", re.sub(r"\\[\\{}]", "", working.latex())):
        depth += 1 if brace == "{" else -1
        assert depth >= 0
    assert depth == 0
    assert working.latex().isascii()


@pytest.mark.spec("TEACH-FORMATS")
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles(tmp_path):
    body = "\n\n".join(rb.explain(*call).latex() for call in CALLS)
    body += as_text(dict(enumerate(LESSONS, 1)), "latex")
    source = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "all.tex").write_text(source)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.spec("TEACH-FORMATS")
def test_labels_stay_text():
    working = rb.explain(ODD_PRIOR, ODD, "+")
    markdown = MarkdownIt().enable("table").render(working.markdown())
    for page in (working.html(), markdown):
        cells = ElementTree.fromstring(f"<div>{page}</div>").iter("td")
        assert AWKWARD in [cell.text for cell in cells]
    assert "$x$" not in working.markdown()
    assert working.latex().count(r"\end{tabular}") == 1
    assert "\x1b" not in rb.explain(rb.decide, ODD_PRIOR, {"\x1b[2J": 0}).text()


def test_a_bayes_table():
    working = rb.explain(rb.diagnose, prevalence="2%", sensitivity="99%", specificity="99%")
    assert column(working, 3) == [Fraction(n, 10_000) for n in (198, 98, 296)]
    assert column(working) == [Fraction(198, 296), Fraction(98, 296), 1]
    assert working._repr_markdown_() == working.markdown()
    assert pickle.loads(pickle.dumps(working)) == working


@pytest.mark.spec("TEACH-TAILS")
@pytest.mark.parametrize(
    ("side", "tail", "share"),
    [("greater", "P(Z ≥ -2)", None), ("less", "P(Z ≤ -2)", 1), ("two-sided", "2 × P(Z ≥ 2)", 2)],
)
def test_a_z_test(side, tail, share):
    """The mean is 3 and the standard error 4 / sqrt(4), so a null of 7 is 2 of them away."""
    call = rb.p_value, rb.NormalMean(sd=4), [1, 2, 4, 5]
    shown = rb.explain(*call, null=7, alternative=side).text()
    chance = share * mpmath.ncdf(-2) if share else mpmath.ncdf(2)
    assert "se = 4 / sqrt(4) = 2\n" in shown
    assert "z = (m - 7) / se = -2\n" in shown
    assert f"P = {tail} ≈ {mpmath.nstr(chance, 6, strip_zeros=False)}" in shown


@pytest.mark.spec("TEACH-WORKING")
def test_a_bayes_table_that_never_ends():
    """Half of Poisson(3) fish are caught, so those that got away are Poisson(3/2)."""
    caught = rb.Likelihood(lambda fish: rb.Binomial(fish, "1/2"))
    working = rb.explain(rb.Poisson(3), caught, 2)
    rows = [line.split() for line in working.text().splitlines() if re.match(r"    \d", line)]
    assert [int(row[0]) for row in rows] == list(range(2, 14))
    for away, row in enumerate(rows):
        chance = mpmath.exp(-1.5) * 1.5**away / math.factorial(away)
        assert float(row[-1]) == float(mpmath.nstr(chance, 6))


def test_a_prediction_from_a_few_values_shows_its_terms():
    shown = rb.explain(rb.predictive, rb.Finite({"0.2": 1, "0.6": 3}), rb.FixedTrials(2)).text()
    assert "1/4 × 0.04 + 3/4 × 0.36 = 0.28" in shown


def test_data_are_shown_as_they_were_typed_and_fractions_cannot_be_misread():
    shown = rb.explain(rb.Normal(0, sd=1), rb.NormalMean(sd=3), ["1000000.502"]).text()
    assert "(1/9) (θ - 1000000.502)^2" in shown


def test_the_terms_of_a_tail():
    working = rb.explain(rb.p_value, *PIN, alternative="greater")
    assert column(working) == [Fraction(math.comb(12, k), 4096) for k in range(9, 13)]
    endless = rb.explain(rb.p_value, rb.UntilFailures(3), 9, alternative="greater")
    assert sum(column(endless)) == Fraction(1 + 11 + 55, 2**11)


@pytest.mark.spec("TEACH-TAILS")
@given(st.integers(1, 25), st.integers(0, 25), CHANCES, SIDES, st.integers(0, 3))
def test_the_marked_tails_add_up_to_the_p_value(size, seen, null, side, kind):
    rules = rb.FixedTrials(size + seen), rb.UntilFailures(size), rb.UntilSuccesses(size)
    rule = (*rules, rb.PoissonCounts(exposure=size))[kind]
    found = tails(rule, seen, rb.number(null), side)
    marked = sum(found.law.cdf(last) - found.law.cdf(first - 1) for first, last in found.ranges())
    assert found.holds(seen)
    assert rb.digits(marked, 25) == rb.digits(rb.p_value(rule, seen, null, side), 25)


@pytest.mark.spec("TEACH-TAILS")
@given(st.sampled_from([(COFFEE, (9, 3)), (COFFEE, (0, 10)), (LEAD, (4, 6))]), CHANCES, SIDES)
def test_the_marked_endings_add_up_to_the_p_value(test, null, side):
    found = list(endings(*test, rb.number(null), side))
    assert sum(ending.chance for ending in found) == 1
    assert sum(e.chance for e in found if e.is_extreme) == rb.p_value(*test, null, side)


def test_an_iterator_is_read_once():
    working = rb.explain(rb.Gamma(1, rate=1), rb.PoissonCounts(), iter([1, 2]))
    assert "shape = 1 + 3 = 4" in working.text()


@pytest.mark.parametrize("call", [(), (rb.Beta(11, 5),), (rb.grid, rb.Beta(2, 2))])
def test_only_some_calls_have_a_working(call):
    with pytest.raises(rb.InvalidInput, match="followed by its arguments"):
        rb.explain(*call)
