"""Ways to run the program: in this process, which is quick, or as users do."""

import json
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from refbayes.cli.main import program

DATA = Path(__file__).parents[2] / "examples" / "data"
PROGRAM = [sys.executable, "-m", "refbayes"]


def run(*arguments, stdin=None):
    return CliRunner().invoke(program, list(map(str, arguments)), stdin, catch_exceptions=False)


def answer(*arguments):
    """The JSON that a command gives."""
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(*arguments):
    """The one line with which a command refuses."""
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    (line,) = result.stderr.splitlines()
    return line


class Stream:
    """A live `refbayes eval --json -`. Each answer is read before the next line is sent."""

    def __init__(self, *options, **how):
        self.process = subprocess.Popen(
            [*PROGRAM, "eval", "--json", *options, "-"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **how,
        )

    def send(self, line):
        self.process.stdin.write((line if isinstance(line, bytes) else line.encode()) + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, line):
        self.send(line)
        return self.receive()

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.process.kill()
        self.process.communicate()
