"""Every case in cases/, through the JSON interface, as a user of another language would ask."""

import json
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from pathlib import Path

import pytest

from tests.cli.running import Stream

DIGITS = 20
CASES = [
    pytest.param(json.loads(line), id=f"{file.stem}-{place}")
    for file in sorted(Path(__file__).with_name("cases").glob("*.jsonl"))
    for place, line in enumerate(file.read_text().splitlines(), 1)
]


@pytest.fixture(scope="module")
def stream():
    with Stream("--digits", str(DIGITS)) as live:
        yield live


def rounds_to(right, shown):
    """Whether `shown` is within half a last digit of a value that is itself rounded to 25."""
    with localcontext(Context(prec=60, Emax=MAX_EMAX, Emin=MIN_EMIN)):
        top, _, bottom = right.partition("/")
        value = Decimal(top) / Decimal(bottom or 1)
        half_units = sum(Decimal(5).scaleb(value.adjusted() - count) for count in (DIGITS, 25))
        return abs(Decimal(shown) - value) <= (half_units if value else 0)


@pytest.mark.spec("CLI-JSON", "CLI-STREAM")
@pytest.mark.parametrize("case", CASES)
def test_case(stream, case):
    got = stream.ask(case["expr"])
    if "error" in case:
        assert got["error"]["kind"] == case["error"]
        assert got["error"]["message"]
        return
    assert "value" in got, got
    assert rounds_to(case.get("exact") or case["value"], got["value"])
    if "exact" in case:
        assert got["exact"] == case["exact"]


def test_a_wrong_last_digit_is_noticed():
    assert rounds_to("2/3", "0.66666666666666666667")
    assert not rounds_to("2/3", "0.66666666666666666666")
    assert not rounds_to("0", "1e-400")
