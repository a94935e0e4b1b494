"""The `$ refbayes` lines in the documents' console blocks print what the documents say.

They run in a copy of examples/data, in order within a document. `...` matches anything, and a
command with nothing under it need only not be refused.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.running import DATA, PROGRAM

ROOT = Path(__file__).parents[1]
DOCUMENTS = [ROOT / "README.md", ROOT / "SPEC.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
CALL = re.compile(r"(^|\| *)refbayes ")


def examples(document):
    """Each command that calls refbayes, with the output shown under it."""
    for block in BLOCK.findall(document):
        for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, _, shown = entry.partition("\n")
            if CALL.search(command):
                yield command, shown


def matches(shown, printed):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(shown, printed, flags)


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are written for a POSIX shell")
@pytest.mark.parametrize(
    "document",
    [path for path in DOCUMENTS if any(examples(path.read_text("utf-8")))],
    ids=lambda path: path.name,
)
def test_console_examples(document, tmp_path):
    folder = shutil.copytree(DATA, tmp_path / "data")
    for command, shown in examples(document.read_text("utf-8")):
        done = subprocess.run(
            CALL.sub(lambda call: f"{call[1]}{shlex.join(PROGRAM)} ", command),
            shell=True,
            cwd=folder,
            env=os.environ | {"PYTHONUTF8": "1", "COLUMNS": "100"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        is_right = matches(shown, done.stdout) if shown.strip() else done.returncode != 2
        assert is_right, f"$ {command}\nshould print\n{shown}\nbut printed\n{done.stdout}"
        assert "Traceback" not in done.stdout


def test_examples_are_found_and_compared():
    text = (
        "```console\n$ pip install x\n$ refbayes eval \\\n 1\n1\n$ echo 2 | refbayes eval -\n```\n"
    )
    assert list(examples(text)) == [("refbayes eval  1", "1\n"), ("echo 2 | refbayes eval -", "")]
    assert matches("mean 11/16\n...\n", "mean   11/16\nsd 1\n")
    assert not matches("mean 11/17\n...\n", "mean   11/16\nsd 1\n")
