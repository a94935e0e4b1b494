"""The example's check can fail. Its answers are checked where posteriordb's files are at hand."""

import importlib.util
import json
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

SCRIPT = Path(__file__).parents[2] / "examples/posteriordb.py"

# With flat priors, this line's slope has mean 8/7 and its intercept -2/7.
DATA = {"earn": [1, 3, 2, 5, 4, 6, 9], "height": [1, 2, 3, 4, 5, 6, 7]}


@pytest.mark.parametrize(
    ("stan", "exact", "status"),
    [(1.17, "8/7", 0), (1.19, "8/7", 1), (1.17, "1.1428571428571428570", 1)],
)
def test_a_miss_fails_the_check(tmp_path, stan, exact, status):
    spec = importlib.util.spec_from_file_location("example", SCRIPT)
    example = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(example)
    example.DATA_SETS = {
        "toy": lambda earn, height: {"line": lambda: _slope(example.rb.regression(earn, [height]))}
    }
    database = tmp_path / "posterior_database"
    data = database / "data/data"
    means = database / "reference_posteriors/summary_statistics/mean_value/mean_value"
    for folder in (data, means):
        folder.mkdir(parents=True)
    with zipfile.ZipFile(data / "toy.json.zip", "w") as archive:
        archive.writestr("toy.json", json.dumps(DATA))
    summary = {"names": ["slope"], "mean_value": [stan], "mcse_mean": [0.01]}
    (means / "toy-line.json").write_text(json.dumps(summary))
    (tmp_path / "exact.json").write_text(json.dumps({"toy-line": {"mean": [exact]}}))

    result = CliRunner().invoke(example.main, [str(tmp_path), "--check"])
    assert result.exit_code == status
    assert json.loads(result.stdout)["toy-line"]["slope"]["50%"] == "1.1428571428571428571"


def _slope(post):
    return {"slope": post["beta[2]"]}
