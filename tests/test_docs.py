"""The manual's commands, code and walk-throughs are run, and must show what it says."""

import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest
from driver import explore
from support import ROOT

from dtcore.arguments import Parser, add_options, given_options
from dtcore.options import OPTIONS, flag
from scripts.write_docs import GENERATED, current_page

PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
}
KEYS = {"↑": "up", "↓": "down", "←": "left", "→": "right", "Esc": "escape"}
NAMED_KEY = re.compile(r"Enter|Space|Tab|Backspace|Home|End|Ctrl\+.")


def pages_with(words):
    chosen = [pytest.param(page, id=path.stem) for path, page in PAGES.items() if words in page]
    return pytest.mark.parametrize("page", chosen)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


@pages_with("$ dtree ")
def test_commands(page, dtree):
    """A line of … stands for any lines."""
    for block in blocks(page, "console"):
        for command, shown in re.findall(
            r"^\$ dtree (.*)\n((?:[^$].*\n|\n)*?)(?=\$|\Z)", block, re.M
        ):
            result = dtree(*shlex.split(command))
            assert result.code == 0, result.err
            pattern = re.escape(shown or "…\n").replace(re.escape("…\n"), r"(?:.*\n)*")
            assert re.fullmatch(pattern, result.out), f"{command}\n{result.out}"


PRINTED = {
    # The root, and nodes of rpart's tree that the two rows with no measurements do not reach.
    "README": [
        "all rows: 344 rows",
        "bill_length_mm ≤ 42.35: 139 rows → Adelie (99.3%)",
        "island = Dream: 59 rows → Chinstrap (98.3%)",
        "flipper_length_mm > 206.5: 129 rows",
        "island = Biscoe: 122 rows → Gentoo (100.0%)",
        "bill_length_mm > 46.55: 5 rows → Chinstrap (100.0%)",
    ],
    # The plan separates the classes. The age sets one row apart, and leaves classes of 2 and 1:
    # 1/2 − 3/4 · 4/9 in gini, and 1 − 3/4 · 0.918296 in bits.
    "commands": ["split gini_drop gain 0 plan = a 0.500000 1.000000 1 age ≤ 30 0.166667 0.311278"],
    # Nodes of scikit-learn's own tree, whose 1.91 standard deviations are 43.5 months.
    "scikit-learn": [
        "checking_status = no checking: 292 rows",
        "duration ≤ 43.5: 425 rows",
        "checking_status = <0: 197 rows → good (51.8%)",
        "duration 36 → 44 gives bad (74.1%",
        "agrees with RandomForestClassifier",
    ],
}


@pages_with("```python")
def test_code(page, request, monkeypatch, capsys):
    monkeypatch.setattr("tui.launch.run", lambda model, options, **_: print(model))
    Path("datasets").symlink_to(ROOT / "datasets")
    exec("\n".join(blocks(page, "python")), {})
    printed = " ".join(capsys.readouterr().out.split())
    assert [words for words in PRINTED[request.node.callspec.id] if words not in printed] == []


def keys_of(word):
    """A word in a walk-through is the name of a key, or else is typed letter by letter."""
    if word in KEYS:
        return [KEYS[word]]
    return [word.lower()] if NAMED_KEY.fullmatch(word) else list(word)


@pages_with("| Press | Look for |")
async def test_walk_throughs(page):
    parser = Parser()
    parser.add_argument("source")
    add_options(parser)
    for part in page.split("\n$ dtree-tui ")[1:]:
        parsed = parser.parse_args(shlex.split(part.partition("\n")[0]))
        steps = re.findall(r"^\|((?: `[^`]+`)*) \| `([^`]+)` \|", part, re.MULTILINE)
        assert steps
        async with explore(parsed.source, **given_options(parsed)) as user:
            for keys, words in steps:
                for word in keys.replace("`", "").split():
                    await user.press(" ".join(keys_of(word)))
                assert words in " ".join(user.screen.split()), f"{keys}\n{user.screen}"


@pytest.mark.parametrize("name", GENERATED)
def test_the_tables_of_keys_and_marks_are_current(name):
    assert PAGES[ROOT / "docs" / name] == current_page(name), "Run scripts/write_docs.py."


@pages_with("ommand *")
def test_commands_are_called_as_in_the_palette(page):
    sources = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tui").rglob("*.py"))
    names = re.findall(r"[Cc]ommand \[?\*([^*]+)\*", " ".join(page.split()))
    assert [name for name in names if f'"{name}"' not in sources] == []


def test_every_option_is_described():
    manual = "".join(PAGES.values())
    assert [name for name in OPTIONS if not re.search(f"`{flag(name)}[ `]", manual)] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[path]):
        target = (path.parent / file).resolve() if file else path
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*?)\??$", PAGES[target], re.MULTILINE)
            assert anchor in [re.sub(",? ", "-", heading.lower()) for heading in headings]


def test_ci_runs_the_readmes_test_command():
    assert blocks(PAGES[ROOT / "README.md"], "sh")[1].strip() in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize(
    "module", ["explorer", "handover", "nodes", "questions", "ratios", "reading"]
)
def test_the_benchmarks_load(module):
    assert import_module(f"benchmarks.{module}").heading
