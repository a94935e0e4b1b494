"""Options that are expressions, and the names that results go by."""

import json
import subprocess
import sys

import pytest

import refbayes as rb
from refbayes.cli.results import as_json


def answer(*arguments):
    command = [sys.executable, "-m", "refbayes", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


@pytest.mark.spec("CLI-LIMITS")
def test_an_option_is_worked_out_under_the_timeout():
    slow = "len(digits(Beta(pi, 2.5).hpd(0.9)[0][0], 9000))"
    assert "limit of 0.2 s" in answer("eval", "1", "--digits", slow, "--timeout", "0.2")
    assert json.loads(answer("eval", "1/3", "--digits", "1 + 2", "--json"))["value"] == "0.333"


@pytest.mark.spec("CLI-JSON")
def test_internal_classes_go_by_their_public_names():
    assert as_json(rb.grid(rb.Beta(2, 2), cells=1000))["name"] == "Finite"
    assert as_json(rb.predictive(rb.Uniform(0, 2), rb.PoissonCounts()))["name"] == "Compound"
