"""The explorer takes ready data from `dtcore`, and never reads the rows itself."""

import ast
import re

from support import ROOT

RAW = re.compile(
    r"table\.values|(dataset|data)\.(y|train|holdout|parts|entries)\b|ranking\.entries"
    r"|dtcore\.tree\.(predict|route|descend)"
)
SOURCES = {path: path.read_text(encoding="utf-8") for path in (ROOT / "tui").rglob("*.py")}


def test_no_module_reads_the_arrays():
    assert [path.name for path, source in SOURCES.items() if RAW.search(source)] == []


def test_only_the_data_set_itself_comes_from_the_in_memory_engine():
    names = {
        alias.name
        for source in SOURCES.values()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("dtcore.fit.memory")
        for alias in node.names
    }
    assert names <= {"MemoryDataset"}
