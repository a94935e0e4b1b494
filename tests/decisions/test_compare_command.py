import pytest

from tests.cli.running import answer, refusal, run
from tests.reference import decisions as reference


def arms_of(*arguments):
    return answer("compare", *arguments)["arms"]


def test_the_report_matches_polynomials():
    shapes = [(4, 3), (2, 5), (3, 3)]
    arms = arms_of("old=3/5", "1/5", "Beta(3, 3)", "--control", "B", "--by", "10%")
    assert [arm["name"] for arm in arms] == ["old", "B", "C"]
    for index, arm in enumerate(arms):
        assert arm["prob_best"]["exact"] == str(reference.beta_best(shapes, index))
        assert arm["expected_loss"]["exact"] == str(reference.beta_loss(shapes, index))
    lead = reference.beta_greater(shapes[0], shapes[1], reference.Fraction(1, 10))
    assert arms[0]["prob_greater"]["exact"] == str(lead)
    assert "prob_greater" not in arms[1]


@pytest.mark.parametrize(
    ("options", "typed"),
    [
        (["--column", "bought"], ["a=1/2", "B=2/3"]),
        (["--successes", "k", "--trials", "n"], ["a=3/10", "B=9/20"]),
        (
            ["--column", "k", "--exposure", "n", "--prior", "LogFlat()"],
            ["a=3/10", "B=9/20", "--prior", "LogFlat()"],
        ),
    ],
)
def test_a_file_gives_what_its_totals_give(tmp_path, options, typed):
    file = tmp_path / "test.csv"
    rows = [
        "Page;bought;n;k",
        "a;Yes;10;3",
        "B;no;12;4",
        "A;NO;;1",
        "b;yes;5;5",
        ";yes;1;1",
        "b;YES;3;0",
    ]
    file.write_text("\r\n".join(rows), encoding="utf-8-sig")
    assert arms_of("--data", file, "--arm", "page", *options) == arms_of(*typed)


def test_the_text_report():
    lines = [" ".join(line.split()) for line in run("compare", "9/12", "5/12").stdout.splitlines()]
    assert "posterior Beta(10, 4)" in lines
    right = reference.beta_greater((6, 8), (10, 4), 0)
    assert any(line.startswith(f"P(beats A) {right} = ") for line in lines)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["1/2"], "two arms"),
        (["5/3", "1/2"], "5 successes in 3 trials"),
        (["a=1/2", "a=1/3"], "named"),
        (["0.5", "1/3"], "SUCCESSES/TRIALS"),
        (["old=1/2", "1/3", "--control", "olde"], "old"),
    ],
)
def test_mistakes_get_one_line(arguments, words):
    assert words in refusal("compare", *arguments)
