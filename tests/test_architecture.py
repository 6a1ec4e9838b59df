"""Imports point only backwards along the flow that docs/architecture.md draws."""

import ast

import pytest
from support import ROOT

LAYERS = [
    "errors arrays text options files",
    "read",
    "rules criteria target",
    "table split route tree descend",
    "search",
    "growth predict candidate choices survey edit",
    "evaluate probe segments",
    "explain prune export migrations store",
    "model",
    "exploration plane report",
    "api imported estimators cli __init__",
]
LAYER = {name: index for index, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("part", LAYER)
def test_dtcore_imports_backwards_and_knows_no_screen(part):
    paths = [*(ROOT / "dtcore").glob(f"{part}.py"), *(ROOT / "dtcore" / part).rglob("*.py")]
    assert paths
    for path in paths:
        for package, *inside in (name.split(".") for name in imports(path)):
            assert package not in ("tui", "textual", "plotext"), path
            assert package != "sklearn" or part == "estimators", path
            assert package != "dtcore" or LAYER[inside[0]] <= LAYER[part], (path, inside)


def test_every_part_has_a_layer():
    parts = {path.relative_to(ROOT / "dtcore").parts[0] for path in (ROOT / "dtcore").rglob("*.py")}
    assert {part.removesuffix(".py") for part in parts} == set(LAYER)
