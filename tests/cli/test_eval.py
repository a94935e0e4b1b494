import errno
import json
import os
import signal
import sys
import time
from fractions import Fraction
from pathlib import Path

import pytest

import refbayes as rb
from refbayes.cli.report import json_or_error, text_or_reason
from refbayes.cli.worker import Worker
from tests.cli.running import DATA, Stream, answer, refusal, run

on_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="it uses Linux's limits and terminals"
)

# It would run for hours.
ENDLESS = "Finite(range(10**6)).map(lambda k: digits(Beta(k + 0.5, 2.5).ppf(0.3), 5000))"


@pytest.mark.spec("CLI-JSON")
def test_a_number_in_json():
    assert answer("eval", "11/16") == {
        "value": "0.68750000000000000000",
        "exact": "11/16",
        "double": (11 / 16).hex(),
    }
    assert answer("eval", "sqrt(2)", "--digits", 3) == {
        "value": "1.41",
        "exact": None,
        "double": (2**0.5).hex(),
    }
    assert answer("eval", "12")["exact"] == "12"
    assert answer("eval", "-inf") == {"value": "-inf", "exact": None, "double": "-inf"}


@pytest.mark.spec("CLI-JSON")
def test_other_results_in_json():
    one = answer("eval", "1")
    assert answer("eval", '[(1, None), {"a": 1 < 2, 1/2: "b"}]') == [
        [one, None],
        {"a": True, "1/2": "b"},
    ]
    assert answer("eval", "Beta(1, 1)") == {"name": "Beta", "parameters": {"a": one, "b": one}}
    assert answer("eval", '{1: 1, "1": None}') == [[one, one], ["1", None]]
    assert answer("eval", "Dirichlet([1, 1])")["marginals"] == ["p[1]", "p[2]"]
    draws = answer("eval", "Beta(1, 1).rvs(3, rng=1)")
    assert [Fraction(draw["exact"]) for draw in draws] == list(rb.Beta(1, 1).rvs(3, rng=1))


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("-1/4", "-1/4 = -0.250"),
        ("(1000, sqrt(2), inf, 1 < 2)", "(1000, 1.41, inf, True)"),
        ("（−1\xa0×\xa02, “a − b”, '−')", "(-2, 'a − b', '−')"),
        ("1/3**100", "1.94e-48"),
        ("fraction(1/3**100)", f"1/{3**100} = 1.94e-48"),
        ("Gamma(3, rate=2)", "Gamma(3, rate=2)"),
        ('"a\\x1b[2J"', "a\\x1b[2J"),
    ],
)
def test_results_as_text(source, shown):
    assert run("eval", source, "--digits", 3).stdout == shown + "\n"


def test_a_name_alone_shows_its_help():
    assert run("eval", "Beta").stdout.startswith("Beta(a, b)\n\nThe density")
    assert "add ()" in refusal("eval", "Beta(1, 1).mean")


@pytest.mark.spec("CLI-STATUS")
def test_a_refusal_is_one_line_and_status_2():
    assert refusal("eval", "1/0").startswith("refbayes: Undefined: ")
    assert "did you mean 'eval'" in refusal("evl", "1")
    assert "--digits" in refusal("eval", "1", "--digts", "3")
    assert "TooLarge" in refusal("eval", "1", "--digits", "1e9")
    assert "No such file" in refusal("eval", "1", "--data", "absent.csv")
    result = run("eval", "--json", "1/0")
    assert (result.exit_code, json.loads(result.stdout)["error"]["kind"]) == (2, "Undefined")


@pytest.mark.spec("CLI-STREAM")
def test_every_line_gets_one_answer():
    lines = b"\xef\xbb\xbf1\r\n\n1/0\n\xff\n" + b"1" * 5_000_000 + b"\n2"
    result = run("eval", "--json", "-", stdin=lines)
    answers = map(json.loads, result.stdout.splitlines())
    assert [got.get("exact") or got["error"]["kind"] for got in answers] == [
        *("1", "InvalidInput", "Undefined", "InvalidInput", "TooLarge", "2")
    ]
    assert result.exit_code == 0
    result = run("eval", "-", stdin="1/0\n2\n")
    assert (result.exit_code, result.stdout) == (2, "2\n")


def _cap_memory():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))


@on_linux
@pytest.mark.spec("CLI-LIMITS")
def test_the_stream_outlives_whatever_a_line_does():
    unproved_zero = "(Beta(2.5, 3.5).cdf(Beta(2.5, 3.5).ppf(0.3)) - 0.3)"
    with Stream(preexec_fn=_cap_memory) as stream:
        for line in ("[1] * 10**12", "exp(exp(exp(100)))", "(" * 5000, "Finite(range(10**12))"):
            assert stream.ask(line)["error"]["kind"] == "TooLarge"
        assert stream.ask(f"1 / {unproved_zero}")["error"]["kind"] in ("Undecided", "Undefined")
        assert stream.ask("1")["exact"] == "1"


def _misbehave(how):
    if how == "crash":
        os.kill(os.getpid(), signal.SIGTERM)
    if how == "hang":
        time.sleep(1000)
    return how


@pytest.mark.spec("CLI-LIMITS")
def test_a_lost_worker_is_replaced():
    with Worker(_misbehave, 0) as worker:
        with pytest.raises(rb.TooLarge, match="cut short"):
            worker.ask("crash")
        assert worker.ask("well") == "well"
    with Worker(_misbehave, 0.05) as worker, pytest.raises(rb.TooLarge, match="--timeout"):
        worker.ask("hang")
    assert "--timeout" in refusal("eval", ENDLESS, "--timeout", "0.1")


@on_linux
@pytest.mark.spec("CLI-STATUS")
def test_long_work_shows_progress_and_stops_at_ctrl_c():
    import pty

    screen, terminal = pty.openpty()

    def as_in_a_shell():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with Stream(stderr=terminal, preexec_fn=as_in_a_shell) as stream:
        os.close(terminal)
        stream.send(ENDLESS)
        assert b"working" in os.read(screen, 100)
        stream.process.send_signal(signal.SIGINT)
        assert stream.process.wait() == -signal.SIGINT
    os.close(screen)


@pytest.mark.spec("CLI-REPORT")
def test_a_report_line_encloses_only_its_own_value():
    def zero():
        return rb.integral(lambda x: rb.exp(-x * x) * (x**3 - x), -2, 3) - rb.integral(
            lambda x: rb.exp(-x * x) * (x**3 - x), 2, 3
        )

    lower, upper = map(Fraction, text_or_reason(zero).split()[1::2])
    assert lower <= 0 <= upper
    assert Fraction(json_or_error(zero)["error"]["enclosure"][0]) <= 0
    assert text_or_reason(lambda: 5 + (zero() > 0)).startswith("undecided")
    assert "enclosure" not in json_or_error(lambda: 5 + (zero() > 0))["error"]
    assert text_or_reason(rb.StudentT(1).mean).startswith("undefined")


@pytest.mark.spec("CLI-COLUMNS")
def test_columns_are_names(tmp_path):
    result = run(
        "eval",
        "posterior(Gamma(1, rate=1), PoissonCounts(), Disasters)",
        "--data",
        DATA / "coal.csv",
    )
    assert result.stdout == "Gamma(189, rate=110)\n"
    assert "2 missing" in result.stderr
    assert answer("eval", "disasters[39]", "--data", DATA / "coal.csv") is None
    pin = ("--data", DATA / "pin.csv")
    assert answer("eval", 'number(sum(number)) + count(toss, "U")', *pin)["exact"] == "87"
    assert "'toss'" in refusal("eval", "tos", *pin)
    file = tmp_path / "pumps.csv"
    file.write_text("Hours run,n,note\n1.5,2,1\n,3,2\n2.5,,x\n")
    assert answer("eval", 'data["hours run"][0] + hours_run[2]', "--data", file)["exact"] == "4"
    assert "line 4" in refusal("eval", "note", "--data", file)


@pytest.mark.spec("CLI-COLUMNS")
@pytest.mark.parametrize("exposure", ["hours", "known(hours)"])
def test_missing_values_never_shift_one_column_against_another(tmp_path, exposure):
    file = tmp_path / "pumps.csv"
    file.write_text("hours,n\n1,2\n,3\n4,\n")
    source = "posterior(Gamma(1, rate=1), PoissonCounts({}), {})"
    assert "InvalidInput" in refusal("eval", source.format(exposure, "n"), "--data", file)
    paired = source.format("known(hours, n)", "known(n, hours)")
    assert run("eval", paired, "--data", file).stdout == "Gamma(3, rate=2)\n"


@pytest.mark.spec("CLI-COLUMNS")
def test_arithmetic_on_columns_goes_row_by_row(tmp_path):
    file = tmp_path / "sizes.csv"
    file.write_text("x,y\n1,10\n2,\n4,30\n")
    shown = {
        "x * 2": "[2, 4, 8]",
        "sqrt(x * x) + exp(log(y))": "[11, None, 34]",
        "(x + y) * 2 - 1": "[21, None, 67]",
        "8 / known(x, y)[:2] + [1, 0]": "[9, 2]",
        "[0] * len(y) + [sum(x)] * 2": "[0, 0, 0, 7, 7]",
        "(sum(known(y)), len(known(y)), min(x), max(known(y)))": "(40, 2, 1, 30)",
    }
    for source, result in shown.items():
        assert run("eval", source, "--data", file).stdout == result + "\n"
    assert "row by row" in refusal("eval", "x + x[1:]", "--data", file)
    assert "missing" in refusal("eval", "sum(y)", "--data", file)


@pytest.mark.spec("CLI-STATUS")
@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["1,000"], "write 1000"),
        (["1 2 3"], "commas"),
        (["x = 1"], "no variables"),
        (["Gamma(1, 1)"], "rate= or scale="),
        (["Beta(1, 1).quantile(0.5)"], "'ppf'"),
        (["pumps"], "problem('pumps')"),
        (["Beta(1,", "1)"], "quote"),
    ],
)
def test_ordinary_slips_get_advice(arguments, advice):
    assert advice in refusal("eval", *arguments)


def test_the_names_and_the_help_can_be_found():
    assert {"Beta", "posterior", "known"} <= set(run("eval", "--list").stdout.split())
    assert run("help", "eval").stdout == run("eval", "--help").stdout


def test_a_file_that_cannot_be_written_whole_is_left_as_it_was(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left")

    file = tmp_path / "vectors.json"
    file.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert "No space" in refusal("vectors", "--topic", "Uniform", "-o", file, "--force")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.spec("CLI-STATUS")
def test_a_reader_that_goes_away_is_not_taken_for_a_failure():
    with Stream() as stream:
        stream.process.stdout.close()
        stream.send("1 + 1")
        assert stream.process.wait() == 141
