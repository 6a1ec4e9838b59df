"""Opening, saving, exporting, and never losing work."""

import os
import time
from pathlib import Path

from driver import SMALL, explore
from support import bundled, state, titles

import dtcore


async def test_the_chooser_opens_a_bundled_table():
    async with explore(size=SMALL) as user:
        await user.type("tennis")
        assert "The classic ID3 example: categories only" in user["preview"]
        await user.press("enter")
        assert user["head"].startswith("tennis ·")


async def test_a_file_is_set_up_first():
    bundled("titanic").to_csv("people.csv", sep=";", index=False)
    async with explore(size=SMALL) as user:
        await user.press("ctrl+o")
        await user.type("people.csv")
        await user.press("enter")
        assert (
            "classification of Embarked" in user["head"] and "separator semicolon" in user["notes"]
        )
        assert "identifier" in user.cursor("list")
        await user.press("down right down e")
        await user.fill(kind="categor")
        await user.press("enter")
        assert user.cursor("list").startswith("✓ Pclass category 3 0")
        await user.press("down down space up up up e")
        await user.fill(task="regression")
        await user.press("enter")
        assert "regression of Survived" in user["head"]
        await user.press("e")
        await user.fill(task="classification")
        await user.press("enter enter")
        assert "Survived" in user["head"] and user.cursor("splits").startswith("Pclass in {1, 2}")


async def test_how_a_file_is_read_can_be_overridden_and_revisited():
    Path("days.csv").write_text("day,n,y\n01/02/2024,1,a\n01/03/2024,1,b\n01/04/2024,2,b\n")
    async with explore("days.csv") as user:
        assert "--date-order" in user["notes"]
        await user.press("o")
        await user.fill(date_order="dmy")
        await user.press("enter enter enter")
        assert titles(user.app.model) == ["day ≤ 2024-02-15"]
        await user.command("Set up")
        await user.press("down space enter")
        assert "≤ 2024-02-15" in user["tree"] and state(user.app.model).schema.options.ignore == (
            "n",
        )


async def test_a_bad_target_is_explained_and_mended_in_the_set_up():
    Path("data.csv").write_text("x,y,name\n1,a,Ann\n2,b,Bo\n3,b,Cy\n")
    async with explore("data.csv") as user:
        await user.press("enter")
        assert "identifier" in user["status"]
        await user.press("down right enter")
        assert user.cursor("splits").startswith("x ≤ 1.5")


async def test_the_tree_survives_a_failed_load_and_is_not_dropped_unasked():
    Path("bad.csv").write_text("a,y\n1,p\n2,q,r\n")
    async with explore("iris") as user:
        await user.press("g ctrl+o ctrl+o")
        await user.type("bad.csv")
        await user.press("enter")
        assert "Line 3" in user["status"]
        await user.press("escape down enter")
        assert "not saved" in user.screen
        await user.press("escape escape")
        assert "9 leaves" in user["head"]
        await user.press("ctrl+o down enter y")
        assert user["head"].startswith("twelve-points")


async def test_saving_asks_before_replacing_and_resumes():
    Path("iris_tree.json").write_text("other")
    async with explore("iris") as user:
        await user.press("right enter ctrl+s enter")
        assert "exists already" in user.screen
        await user.press("escape")
        assert Path("iris_tree.json").read_text() == "other"
        await user.press("ctrl+s enter y")
        assert "Saved as" in user["status"]
        await user.pilot.press("q")
        assert user.app.navigation.left_on_purpose
    async with explore("iris_tree.json") as user:
        assert "✎" in user["tree"] and "petal_length ≤ 3.15 ✓" in user.cursor("splits")


async def test_quitting_asks_and_can_save_first():
    async with explore("iris") as user:
        await user.press("g q ctrl+q escape")
        assert "9 leaves" in user["head"]
        await user.press("ctrl+q s")
        await user.pilot.press("enter")
    assert dtcore.load("iris_tree.json").leaves == 9
    async with explore() as user:
        assert "Unsaved" not in user["list"]


async def test_the_data_is_never_replaced():
    bundled("iris").to_csv("flowers.csv", index=False)
    async with explore("flowers.csv", target="species") as user:
        await user.press("ctrl+s")
        await user.type("./flowers.csv")
        await user.press("enter")
        assert "never overwritten" in user["result"]


async def test_exports_to_a_file_and_the_clipboard():
    async with explore("tennis", algorithm="id3") as user:
        await user.press("g ctrl+e")
        await user.fill(format="solution")
        await user.press("enter ctrl+e")
        await user.fill(format="sql", to="the clipboard", table="days")
        await user.press("enter")
        assert user.app.clipboard.endswith("FROM days;\n")
    assert Path("tennis_tree.md").read_text() == dtcore.grow("tennis", algorithm="id3").explain()


async def test_a_tree_without_its_data():
    dtcore.grow(bundled("twelve-points")).save("tree.json")
    async with explore("tree.json") as user:
        assert "no data" in user["head"] and "≤ 2.5" in user["tree"]
        for key in ["g", "n", "e", "p", "o", "w", "s", "m", "c", "1", "2", "3", "4", "5", "1"]:
            await user.press(key)
            assert "That failed" not in user.screen
        await user.press("t")
        await user.type("9")
        assert "Predicts 1" in user["result"]
    bundled("twelve-points").to_csv("points.csv", index=False)
    async with explore("tree.json", data="points.csv") as user:
        assert "accuracy 100.0%" in user["head"]


async def test_changed_data_can_be_refitted():
    bundled("iris").to_csv("flowers.csv", index=False)
    dtcore.grow("flowers.csv", max_depth=1).save("tree.json")
    bundled("iris")[20:].to_csv("flowers.csv", index=False)
    async with explore("tree.json") as user:
        assert "The data has changed" in user.screen
        await user.command("Refit")
        await user.press("y")
        assert state(user.app.model).root.children[0].rows == 30 and "≤ 2.45" in user["tree"]


async def left_unsaved(table):
    async with explore(table) as user:
        await user.press("g")
        user.app.recovery.flush()
        about = [copy.table for copy in type(user.app.recovery)().left_behind()]
        assert not any(table in name for name in about)  # not while it is still open


async def test_work_that_was_cut_off_is_offered_back():
    await left_unsaved("iris")
    async with explore("tennis", algorithm="cart") as user:
        await user.command("Restore unsaved work")
        await user.press("enter")
        assert "9 leaves" in user["head"]
    async with explore() as user:
        await user.type("unsaved")
        assert "iris" in user["preview"]
        await user.press("enter x y")
        assert "Unsaved" not in user["list"] and "Discarded 1 tree" in user["status"]


async def test_old_copies_are_listed_newest_first_and_discarded_only_when_confirmed():
    for table in ("iris", "wine", "blobs"):
        await left_unsaved(table)
    for days, copy in enumerate(sorted(Path().rglob("unsaved/*.json"), key=os.path.getmtime)[::-1]):
        os.utime(copy, (0, time.time() - (30 + days) * 86_400))
    async with explore("tennis", SMALL, algorithm="cart") as user:
        assert "Unsaved" not in user["status"]
        await user.command("Restore unsaved work")
        await user.press("down x escape")
        assert "wine" in user.cursor("list")
        await user.press("x y")
        assert "wine" not in user["list"] and "iris" in user.cursor("list")
        await user.command("Discard all")
        await user.press("y")
        assert user["head"].startswith("tennis") and not list(Path().rglob("unsaved/*.json"))


async def test_a_tree_that_a_new_target_set_aside_is_still_unsaved_work():
    async with explore("iris") as user:
        await user.press("g")
        await user.command("Set up")
        await user.press("home right enter g")
        user.app.recovery.flush()
        assert len(list(Path().rglob("unsaved/*.json"))) == 2
        await user.press("u q")
        assert "The earlier tree for species is not saved" in user.screen
        await user.press("s")
        await user.pilot.press("enter")
    assert dtcore.load("iris_tree_species.json").leaves == 9


async def test_leaving_the_set_up_asks():
    bundled("iris").to_csv("flowers.csv", index=False)
    async with explore("flowers.csv") as user:
        await user.press("escape")
        assert "This closes flowers.csv" in user.screen
        await user.press("escape space q")
        assert "Your changes here are not applied" in user.screen
        await user.press("escape enter")
        await user.command("Set up")
        await user.press("escape")
        assert state(user.app.model).schema.options.ignore == ("sepal_length",)
        await user.command("Set up")
        await user.press("space escape y")
        assert state(user.app.model).schema.options.ignore == ("sepal_length",)


async def test_saving_over_a_tree_that_changed_elsewhere():
    dtcore.grow("iris", max_depth=1).save("tree.json")
    async with explore("tree.json") as user:
        await user.press("ctrl+s enter")
        assert "Saved as tree.json" in user["status"]
        dtcore.grow("iris").save("tree.json")
        await user.press("ctrl+s enter")
        assert "changed elsewhere" in user.screen


async def test_an_exports_ending_chooses_its_format():
    async with explore("tennis", algorithm="cart") as user:
        await user.press("g ctrl+e")
        await user.fill(path="t.png")
        await user.press("enter")
        assert "not a .png file" in user["result"]
        await user.type("t.sql")
        await user.press("enter")
    assert Path("t.sql").read_text().endswith("FROM data;\n")


async def test_a_path_that_cannot_be_used():
    async with explore() as user:
        await user.press("ctrl+o")
        await user.type("~nosuchuser/x.csv")
        await user.press("enter")
        assert "Cannot use the path" in user["status"]


async def test_changed_data_has_no_holdout_until_the_tree_is_grown_without_it():
    bundled("credit").to_csv("loans.csv", index=False)
    dtcore.grow("loans.csv", holdout=0.3, max_depth=2).save("tree.json")
    bundled("credit")[1:].to_csv("loans.csv", index=False)
    async with explore("tree.json", SMALL) as user:
        await user.command("Refit")
        await user.press("y")
        assert "holdout" not in user["head"] and "There is no holdout" in user["status"]
        assert "Press o to set one" in user["status"]
        await user.press("o")
        await user.fill(holdout="0.3")
        await user.press("enter")
        assert "holdout" in user["head"] and "grown again" in user["status"]


async def test_other_data_with_other_classes_is_pointed_out():
    dtcore.grow("tennis", algorithm="cart").save("tree.json")
    dotted = bundled("tennis").assign(play=lambda frame: frame.play + ".")
    async with explore("tree.json", data=dotted) as user:
        assert "'no.', 'yes.'" in user.screen
