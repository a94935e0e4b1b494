"""No module imports itself through others, but for the few that operators on numbers force."""

import ast
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "refbayes"

# `x + y`, `x < y`, `abs(x)` and `str(x)` are methods of the numbers that these modules build on.
BEHIND_OPERATORS = {
    *("arithmetic", "deciding", "formatting", "graph", "identities", "inputs", "mapping"),
    *("number", "partial", "piecewise", "powers", "rounding", "trigonometry"),
}


def imported_by(node):
    """Every name that is imported when the code runs, inside functions too."""
    if isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test):
        return
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.excepthandler | ast.match_case):
            yield from imported_by(child)


def test_there_is_no_other_cycle():
    files = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in PACKAGE.rglob("*.py")
    }

    def module(name):
        name = name if name in files else name.rpartition(".")[0]
        is_forced = name.startswith("refbayes.exact.") and name.split(".")[-1] in BEHIND_OPERATORS
        return "numbers" if is_forced and name.split(".")[2] in ("core", "special") else name

    order = graphlib.TopologicalSorter()
    for name, path in files.items():
        names = imported_by(ast.parse(path.read_text(encoding="utf-8")))
        ours = {module(x) for x in names if x.startswith("refbayes")}
        order.add(module(name), *ours - {module(name)})
    order.prepare()
