"""The chooser, the file browser, the set-up view's pictures, and the bundled tables' lessons."""

import gzip
import os
import re
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from driver import LARGE, SMALL, explore
from support import bundled, state

import dtcore
from dtcore.read import BUNDLED
from tui.screens import browser, preview, setup

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
TABLE = "x,y\n1,a\n2,b\n3,b\n"
LESSONS = {
    "tennis": "ID3",
    "tennis-numeric": "C4.5",
    "watermelon": "ID3",
    "watermelon-numeric": "ID3",
    "watermelon-missing": "ID3",
}


def write(*names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.write_text(TABLE)


def listed(user):
    return [line[3:-1].split()[0] for line in user.lines("list")[1:-1] if line[1:-1].strip()]


def typed(user):
    return user.app.screen.search.value


# Lessons


@pytest.mark.parametrize("name", BUNDLED)
async def test_a_bundled_table_opens_on_its_lesson_without_a_note(name):
    async with explore(name, SMALL) as user:
        algorithm = LESSONS.get(name, "CART")
        assert state(user.app.model).schema.algorithm.name == algorithm
        assert set(state(user.app.model).schema.options.given()) <= {"algorithm"}
        assert user["status"].startswith("Enter makes the split")


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ({"algorithm": "cart"}, "CART, gini"),
        ({"criterion": "entropy"}, "CART, entropy"),
        ({"max_depth": 1}, "ID3, entropy"),
    ],
)
async def test_given_options_win_over_the_lesson(options, title):
    async with explore(**options) as user:
        await user.type("tennis")
        assert f"opens as {title}" in user["preview"]
        await user.press("enter")
        assert title in user["head"]


async def test_the_lesson_is_the_explorers_and_the_bundled_tables_alone():
    assert state(dtcore.grow("tennis")).schema.algorithm.name == "CART"
    bundled("tennis").to_csv("tennis", index=False)
    async with explore("tennis", target="play") as user:
        assert "CART" in user["head"]


async def test_a_copy_of_a_bundled_table_still_gets_its_notes():
    bundled("titanic").to_csv("people.csv", index=False)
    async with explore("people.csv") as user:
        assert "Ticket is read as text" in user["notes"]


# The chooser


async def test_the_chooser_starts_on_the_balls_and_shows_the_ways_in_and_out():
    async with explore(size=SMALL) as user:
        assert user.cursor("list") == "Gini and entropy, with balls"
        assert all(name in user["list"] for name in ["twelve-points", "A file…", "A database…"])
        assert "Esc quit" in user["foot"]
        await user.press("down")
        assert user.cursor("list").startswith("twelve-points")
        await user.press("home enter")
        assert "(8/10)²" in user.screen


def test_the_bags_of_the_preview_have_their_own_gini_and_entropy():
    for first, second, gini, entropy in preview.BAGS:
        shares = [count / (first + second) for count in (first, second) if count]
        assert float(gini) == round(1 - sum(share**2 for share in shares), 2)
        assert float(entropy) == round(-sum(share * np.log2(share) for share in shares), 2)


async def test_typing_narrows_the_chooser_and_escape_clears_and_then_quits():
    async with explore(size=SMALL) as user:
        await user.press("n u m")
        assert listed(user) == ["tennis-numeric", "watermelon-numeric"]
        await user.press("q")
        assert listed(user) == [] and "Ctrl+C" in user["preview"]
        await user.press("escape")
        assert "twelve-points" in listed(user)
        await user.pilot.press("escape")
        assert user.app.navigation.left_on_purpose


async def test_a_table_is_chosen_and_grown_by_keys_that_arrive_at_once():
    async with explore() as user:
        await user.burst("i r i s enter g")
        assert user["head"].startswith("iris") and "9 leaves" in user["head"]


async def test_a_path_that_is_typed_into_the_chooser_goes_to_the_browser():
    write("my/data.csv")
    async with explore() as user:
        await user.burst("m y / d enter enter")
        assert user["head"].startswith("data.csv")


async def test_a_preview_rounds_long_decimals():
    Path("long.csv").write_text("x,y\n0.123456789,a\n12.999999,b\n0.00123456789,b\n2.5,a\n")
    async with explore() as user:
        await user.press("ctrl+o")
        await user.type("long.csv")
        assert "0.12346 ● a │ │ 13.00000 ▲ b │ │ 0.0012346 ▲ b │ │ 2.5 ● a" in user["preview"]


async def test_the_chooser_previews_classes_and_rows():
    async with explore(size=SMALL) as user:
        await user.type("tennis")
        assert "14 rows × 5 columns" in user["preview"]
        assert "opens as ID3, entropy" in user["preview"]
        assert "no: 5 rows, 36% ▲ yes: 9 rows, 64%" in user["preview"]
        assert "sunny hot" in user["preview"]


async def test_the_chooser_previews_a_number_as_a_histogram():
    mpg = bundled("auto-mpg").mpg
    async with explore() as user:
        await user.type("mpg")
        assert f"mpg · 9 to {mpg.max()}, mean {mpg.mean():.2f}" in user["preview"]
        assert re.search(r"10 .*20 .*30 .*40", user["preview"])


@pytest.mark.parametrize("size", [(20, 6), SMALL, (200, 50)])
async def test_every_table_has_a_preview(size):
    async with explore(size=size) as user:
        seen = ""
        for _ in range(len(BUNDLED) + 2):
            await user.press("down")
            seen += user["preview"]
            assert "That failed" not in user.screen
        assert size < SMALL or all(f"{table.rows:,} rows ×" in seen for table in BUNDLED.values())


async def test_a_click_selects_and_a_second_opens():
    async with explore() as user:
        await user.click("list", "Real data")
        await user.click("list", "iris")
        await user.click("preview", "rows")
        assert "150 rows × 5 columns" in user["preview"]
        await user.click("list", "iris")
        assert user["head"].startswith("iris")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("", "Browse your files"),
        ("ctrl+o", "Go up a folder"),
        ("ctrl+o enter", "Make it the target"),
    ],
)
@pytest.mark.parametrize("no_colour", [False, True])
async def test_help_is_in_the_footer_and_opens(keys, words, no_colour, monkeypatch):
    write("data.csv")
    if no_colour:
        monkeypatch.setenv("NO_COLOR", "1")
    async with explore(size=SMALL) as user:
        await user.press(keys)
        footer = user["foot"]
        assert "? help" in footer and "…" not in footer
        await user.press("question_mark tab")
        assert words in user.screen
        await user.press("escape")
        assert user["foot"] == footer


async def test_unsaved_work_is_previewed():
    async with explore("iris") as user:
        await user.press("g")
    async with explore() as user:
        await user.command("Restore unsaved work")
        assert "grown on iris" in user["preview"] and "9 leaves" in user["preview"]


async def test_unsaved_work_is_announced_listed_and_discarded():
    for name in ("iris", "wine", "xor"):
        async with explore(name) as user:
            await user.press("enter")
    async with explore(size=SMALL) as user:
        assert "Unsaved work" in user["list"] and "xor (label)" in user["status"]
        await user.type("unsaved")
        await user.press("enter down x y")
        assert "wine" not in user["list"] and user.cursor("list").endswith("iris (species)")
        await user.command("Discard all")
        await user.press("y escape")
        assert user["status"] == "Discarded 2 trees." and "Unsaved" not in user["list"]
        assert not user.app.recovery.left_behind()


@pytest.mark.parametrize("name", ["iris.csv", "a long name of 100% (final).csv", "🍉" * 30])
async def test_a_recovery_copy_belongs_to_its_own_table_alone(name):
    write(name, "iris.csv2")
    async with explore(name, target="y") as user:
        await user.press("enter")
    async with explore(name, target="x") as user:
        (copy,) = user.app.recovery.left_behind()
        assert copy.belongs_to(state(user.app.model).schema.origin)
    for other in ("iris", "iris.csv2"):
        assert not copy.belongs_to(state(dtcore.grow(other)).schema.origin)


# The file browser


async def test_folders_are_walked_with_the_arrows():
    write("b/inner.csv", "a/other.csv", "top.csv", ".hidden.csv")
    async with explore() as user:
        await user.press("ctrl+o")
        assert listed(user) == ["../", "a/", "b/", "top.csv"]
        await user.press("down")
        assert "0 folders and 1 file" in user["preview"] and "inner.csv" in user["preview"]
        await user.press("right")
        assert typed(user) == "b/" and "3 rows × 2 columns" in user["preview"]
        await user.press("left")
        assert typed(user) == "" and user.cursor("list") == "b/"
        await user.press("enter enter")
        assert user["head"].startswith("inner.csv")


async def test_the_parent_folder_is_reached_from_the_list(tmp_path):
    async with explore() as user:
        await user.press("ctrl+o home up enter")
        assert typed(user) == "../" and user.cursor("list") == f"{tmp_path.name}/"
        await user.press("left")
        assert typed(user) == "../../"


async def test_typing_narrows_and_tab_completes():
    write("sales_2023.csv", "sales_2024.csv", "all_sales.csv", "other.csv", ".sales.csv")
    async with explore() as user:
        await user.press("ctrl+o s a")
        assert listed(user) == ["sales_2023.csv", "sales_2024.csv", "all_sales.csv"]
        await user.press("tab")
        assert typed(user) == "sales_202"
        await user.press("down right")
        assert typed(user) == "sales_2024.csv"
        await user.press("left left")
        assert typed(user) == "sales_2024.csv"
        await user.type(".s")
        assert listed(user) == [".sales.csv"]


async def test_completion_keeps_up_with_keys_that_arrive_at_once():
    write("deep/er/data.csv")
    async with explore() as user:
        await user.burst("ctrl+o d tab e tab d tab enter")
        assert user["head"].startswith("data.csv")


@pytest.mark.parametrize(("words", "opened"), [("iris", "iris ·"), ("Data.csv", "Data.csv ·")])
async def test_a_name_typed_in_full_is_opened_whatever_else_matches(words, opened):
    write("iris_copy.csv", "data.csv.old/x.csv", "Data.csv")
    async with explore() as user:
        await user.press("ctrl+o")
        await user.type(words)
        await user.press("enter")
        assert user["head"].startswith(opened)


@pytest.mark.parametrize("keys", ["", "ctrl+o", "ctrl+o right"])
@pytest.mark.parametrize("form", ["{}", "'{}' ", '"{}"\n'])
async def test_a_pasted_path_opens(keys, form):
    write("my tables/the data.csv")
    async with explore() as user:
        await user.press(keys)
        await user.paste(form.format(Path("my tables/the data.csv").absolute()))
        assert "3 rows × 2 columns" in user["preview"]
        await user.press("enter")
        assert user["head"].startswith("the data.csv")


async def test_the_reading_is_changed_before_opening():
    Path("data.csv").write_text("x:y\n1:a\n2:b\n3:b\n")
    async with explore() as user:
        await user.press("ctrl+o")
        assert "× 1 column" in user["preview"]
        await user.command("How the file is read")
        await user.fill(separator=":")
        await user.press("enter")
        assert "3 rows × 2 columns" in user["preview"]
        await user.press("enter")
        assert "classification of y" in user["head"]


async def test_a_saved_tree_is_previewed_and_nothing_is_written():
    dtcore.grow("iris", max_depth=1).save("tree.json")
    Path("z.zip").write_bytes(b"PK\x03\x04 and no more")
    before = sorted(Path().rglob("*"))
    async with explore() as user:
        await user.press("ctrl+o")
        assert "A saved tree, grown on iris" in user["preview"] and "2 leaves" in user["preview"]
        assert "petal_length ≤ 2.45: 50 rows" in user["preview"]
        await user.press("down")
        assert "does not read as a table" in user["preview"]
    assert sorted(Path().rglob("*")) == before


LONG = pd.DataFrame({"x": np.arange(60_000) % 9 + 100, "y": ["a\nb", "c\nd"] * 30_000})


@pytest.mark.parametrize(
    ("save", "words"),
    [
        (lambda: LONG.to_csv("t.csv", index=False), "about 60,000 rows × 2 columns"),
        (lambda: LONG.to_csv("t.csv", index=False, encoding="utf-16"), "about 60,000 rows × 2"),
        (lambda: LONG.to_csv("t.csv.gz", index=False), "rows × 2 columns"),
        (lambda: LONG.to_parquet("t.parquet"), "60,000 rows × 2 columns"),
        (lambda: LONG.to_stata("t.dta") or os.truncate("t.dta", 1 << 21), "too large to preview"),
        (lambda: LONG.to_json("t.json", orient="records"), "first lines alone make no table"),
        (lambda: Path("t").write_bytes(gzip.compress(gzip.compress(b"x"))), "It is compressed"),
        (lambda: Path("t.bin").write_bytes(bytes(range(256))), "binary data"),
        (lambda: Path("t.csv").touch(), "It is empty"),
    ],
)
async def test_a_large_or_unreadable_file_has_a_short_preview(save, words):
    save()
    async with explore() as user:
        await user.press("ctrl+o")
        assert words in user["preview"]


async def test_keys_do_not_wait_for_a_preview(monkeypatch):
    write("a.csv", "b.csv")
    async with explore() as user:
        begun, free, ended = threading.Event(), threading.Event(), threading.Event()

        def stuck_preview(*_):
            begun.set()
            free.wait(10)
            ended.set()
            return "Read at last."

        monkeypatch.setattr(browser, "preview_file", stuck_preview)
        await user.pilot.press("ctrl+o", "b")
        while not begun.is_set():
            await user.pilot.pause(0.01)
        await user.pilot.press("enter")
        while not (user["head"].startswith("b.csv") or ended.is_set()):
            await user.pilot.pause(0.01)
        assert user["head"].startswith("b.csv") and not ended.is_set()
        free.set()


@posix
async def test_a_pipe_and_a_link_to_nowhere_are_harmless():
    os.mkfifo("a-pipe.csv")
    Path("b-loop.csv").symlink_to("b-loop.csv")
    write("c.csv")
    async with explore() as user:
        await user.press("ctrl+o enter")
        assert "pipe or a device" in user["preview"] and "pipe or a device" in user["status"]
        await user.press("down enter")
        assert "Cannot use the path" in user["status"]
        await user.press("down enter")
        assert user["head"].startswith("c.csv")


async def test_a_folder_that_cannot_be_listed_says_so(monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    async with explore() as user:
        await user.press("ctrl+o")
        await user.type("nowhere/")
        assert "No such file" in user["preview"]
        with monkeypatch.context() as patch:
            patch.setattr(os, "scandir", refuse)
            await user.press("left tab down")
            assert "Permission denied" in user["preview"]


@posix
async def test_control_characters_in_names_are_spelled_out():
    write("a\x1b[2J[b]/new\nline.csv")
    async with explore() as user:
        await user.press("ctrl+o tab tab")
        assert typed(user) == r"a\x1b[2J[b]/new\nline.csv" and "\x1b" not in user.screen
        assert "3 rows × 2 columns" in user["preview"]
        await user.press("enter")
        assert user["head"].startswith(r"new\nline.csv")


async def test_a_folder_of_many_files_is_narrowed():
    for number in range(6000):
        Path(f"{number}.csv").touch()
    async with explore() as user:
        await user.press("ctrl+o")
        assert "first 1,000 of 6,001" in user["list"]
        await user.type("5999")
        assert listed(user) == ["5999.csv"]


# The set-up view

FRAME = pd.DataFrame(
    {
        "level": [1] * 7 + [2] * 3 + [4] + [None] * 3,
        "day": pd.date_range("2020-01-31", periods=14, freq="100D"),
        "colour": ["red"] * 7 + ["blue"] * 5 + ["grey"] * 2,
        "y": ["p"] * 10 + ["q"] * 4,
    }
)


async def test_each_column_has_its_distribution():
    async with explore(FRAME) as user:
        assert re.search(r"3 ▇+ ▃+ ▁+ 1 to 4$", user.cursor("list"))
        await user.press("down")
        assert user.cursor("list").endswith(f"2020-01-31 to {FRAME.day.max():%Y-%m-%d}")
        await user.press("down")
        assert user.cursor("list").endswith("▄ red: 50% blue: 36% grey: 14%")
        await user.press("down")
        assert user.cursor("list").endswith("● p: 71% ▲ q: 29%")


async def test_the_selected_column_has_a_picture_by_class(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with explore(FRAME, SMALL) as user:
        assert f"1 to 4 · mean {17 / 11:.3f} · 3 missing" in user["preview"]
        assert "y █● p ░▲ q" in user["preview"]
        assert re.search(r"0┤█+ █+ +░+", user.lines("preview")[-4])
        await user.press("down down")
        assert re.search(r"red 7 50% █+ .*blue 5 36% █+\S?░+ .*grey 2 14% ░+", user["preview"])


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_awkward_numbers_are_drawn(size):
    awkward = {
        "same": [5.0] * 4,
        "zero": [0.0] * 4,
        "vast": [-1.7e308, 0, 1, 1.7e308],
        "tiny": [5e-324, 0, 1e-320, 0],
        "close": [1e15, 1e15 + 1, 1e15 + 2, 1e15],
        "infinite": [np.inf, -np.inf, 1, 2],
        "empty": [np.nan] * 4,
        "ages": np.array(["0001-01-01", "9999-12-31", "2000-01-01", "NaT"], "M8[us]"),
        "instant": pd.to_datetime(["2024-01-01 10:00:01"] * 4),
    }
    for name, values in awkward.items():
        async with explore(pd.DataFrame({name: values, "x": 1, "y": [*"abab"]}), size) as user:
            assert "That failed" not in user.screen and "missing" in user["preview"], name


async def test_only_the_columns_in_sight_are_counted_and_only_once(monkeypatch):
    counted, count = [], setup.column_distribution
    monkeypatch.setattr(
        setup,
        "column_distribution",
        lambda one, *more: counted.append(one.name) or count(one, *more),
    )
    frame = pd.DataFrame(np.arange(3000).reshape(10, 300) / 7).add_prefix("c")
    async with explore(frame, SMALL) as user:
        await user.press("end home down up")
        assert len(counted) == len(set(counted)) < 40 and {"c0", "c299"} < set(counted)
