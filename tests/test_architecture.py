"""Imports point only up the tables in docs/architecture.md, and enter a folder by its front."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter

import pytest
from support import ROOT

LAYERS = {
    "dtcore": [
        "arrays ascii errors files lazy options passwords progress text",
        "read",
        "tree",
        "table",
        "fit",
        "database",
        "loading",
        "analysis",
        "explain",
        "migrations tree_file",
        "state",
        "export",
        "session",
        "model",
        "api",
        "interop",
        "estimators arguments commands cli __init__",
    ],
    "tui": [
        "runtime",
        "state",
        "widgets",
        "views",
        "dialogs",
        "actions",
        "screens",
        "app",
        "launch",
        "__init__",
    ],
}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("dtcore", "tui")
    for path in (ROOT / package).rglob("*.py")
}


@cache
def import_statements(module):
    """All of a module's imports, also those inside functions and for type checking alone."""
    nodes = ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8")))
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


def imports(module):
    """The modules that a module imports."""
    for node in import_statements(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        else:
            assert not node.level, f"{module} has a relative import"
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in MODULES else node.module


def part(module):
    """The package, and the file or folder at its top."""
    return (*module.split("."), "__init__")[:2]


def layer(module):
    package, name = part(module)
    (index,) = (index for index, names in enumerate(LAYERS[package]) if name in names.split())
    return index


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_up_the_layers(package):
    own = [module for module in MODULES if part(module)[0] == package]
    assert {part(module)[1] for module in own} == set(" ".join(LAYERS[package]).split())
    links = [(module, other) for module in own for other in imports(module) if other in own]
    assert [link for link in links if layer(link[1]) > layer(link[0])] == []


def test_a_folder_of_dtcore_is_entered_by_its_front():
    for module in MODULES:
        for other in imports(module):
            is_behind_a_front = other.startswith("dtcore.") and other.count(".") > 1
            assert not is_behind_a_front or part(other) == part(module), f"{module}: {other}"


def test_a_front_lists_only_names_that_are_used_outside_its_folder():
    listed, used = set(), set()
    for module in MODULES:
        for node in import_statements(module):
            if isinstance(node, ast.ImportFrom) and MODULES[module].match("dtcore/*/__init__.py"):
                listed |= {f"{module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
    assert listed - used == set()


def test_the_page_names_only_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    files = set(re.findall(r"`([\w/]+\.py)`", page)) - {"__init__.py"}
    lost = [
        name for name in files if not any((top / name).exists() for top in (ROOT, ROOT / "dtcore"))
    ]
    assert files and lost == []


def test_dtcore_knows_no_screen_and_needs_no_scikit_learn():
    for module in (module for module in MODULES if part(module)[0] == "dtcore"):
        packages = {part(other)[0] for other in imports(module)}
        assert not packages & {"tui", "textual", "plotext"}, module
        assert "sklearn" not in packages or module == "dtcore.estimators", module


@pytest.mark.parametrize("package", LAYERS)
def test_there_is_no_import_cycle(package):
    graph = {m: {*imports(m)} & MODULES.keys() for m in MODULES if part(m)[0] == package}
    assert graph.keys() <= set(TopologicalSorter(graph).static_order())  # a cycle raises
