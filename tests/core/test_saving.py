import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx
from support import ROOT, bundled, random_table, titles

import dtcore
from dtcore.exploration import opening

VERSION_1 = ROOT / "tests" / "fixtures" / "version-1.json"


def test_a_version_1_file_opens_whole():
    """The file is never changed. Its figures are counted here from the table itself."""
    resumed = opening.resume(VERSION_1)
    model, frame = resumed.model, bundled("titanic")
    train, held = frame[frame.PassengerId <= 700], frame[frame.PassengerId > 700]
    assert model.study is not None, resumed.message
    assert titles(model) == ["Sex = female", "Pclass ≤ 2.5", "Age cut at 6, 60"]
    men = model.root.children[1]
    assert (men.by_hand, model.root.by_hand) == (True, False)
    assert men.tally[1:].tolist() == train[train.Sex == "male"].Survived.value_counts().tolist()
    assert men.held[0] == (held.Sex == "male").sum()
    boys = train[(train.Sex == "male") & (train.Age <= 6)]
    new = pd.DataFrame({"Sex": ["male"], "Age": [3], "Pclass": [1]})
    assert model.predict_proba(new)[1][0] == approx(boys.Survived.mean())


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("missing", ["learn", "fractional", "fill"])
def test_a_saved_tree_is_the_same_tree(classes, missing):
    frame = random_table(0, classes, 0.2, rows=80)
    model = dtcore.grow(frame, missing=missing, holdout=0.2, algorithm="c45")
    model.save("tree.json")
    opened = dtcore.load("tree.json")
    assert opened.predict(frame).tolist() == model.predict(frame).tolist()
    assert [opened.export(form) for form in ("rules", "sql")] == [
        model.export(f) for f in ("rules", "sql")
    ]
    opened.save("again.json")
    assert Path("again.json").read_text() == Path("tree.json").read_text()


def test_the_file_has_a_line_per_node_and_no_rows():
    model = dtcore.grow("titanic")
    model.save("tree.json")
    saved = Path("tree.json").read_text()
    assert saved.count('\n  {"depth"') == model.nodes
    assert "Braund" not in saved


def test_a_failed_write_leaves_the_old_file():
    def interrupt(doing, done):
        raise KeyboardInterrupt

    Path("tree.json").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        dtcore.grow("iris").save("tree.json", interrupt)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("tree.json", "old")]


def test_inputs_are_never_overwritten(dtree):
    data = Path(shutil.copy(ROOT / "datasets/iris.csv", "iris.csv"))
    before = data.read_bytes()
    Path("link.csv").symlink_to(data)
    dtree("grow", data, "-o", "tree.json")
    for arguments in (
        ["grow", data, "-o", "link.csv"],
        ["predict", "tree.json", data, "-o", data],
        ["predict", "tree.json", "iris", "-o", data],
        ["export", "tree.json", "-o", data],
        ["export", "tree.json", "-o", "tree.json"],
    ):
        assert "never overwritten" in dtree(*arguments).refusal
    assert data.read_bytes() == before


def values_in(document, path=()):
    yield path
    items = (
        document.items()
        if isinstance(document, dict)
        else enumerate(document)
        if isinstance(document, list)
        else ()
    )
    for key, value in items:
        yield from values_in(value, (*path, key))


def test_any_damage_is_reported_or_harmless():
    frame, refused = bundled("titanic")[:20], 0
    for *path, key in list(values_in(json.loads(VERSION_1.read_text())))[1:]:
        for wrong in (None, "text", -1, [[]]):
            part = document = json.loads(VERSION_1.read_text())
            for step in path:
                part = part[step]
            part[key] = wrong
            Path("tree.json").write_text(json.dumps(document))
            try:
                model = dtcore.load("tree.json")
                assert len(model.predict(frame)) == 20
                assert all(model.export(form) for form in ("rules", "sql", "python", "dot"))
            except dtcore.DtreeError:
                refused += 1
    assert refused > 400


def test_truncated_newer_and_foreign_files(dtree):
    saved = VERSION_1.read_text()
    newer = saved.replace('"version": 1', '"version": 99')
    for content, words in (
        (saved[:900], "damaged"),
        (newer, "newer"),
        ("[1]", "not a saved tree"),
        ("[" * 10**5, "damaged"),
    ):
        Path("tree.json").write_text(content)
        assert words in dtree("export", "tree.json").refusal


def test_a_tree_finds_data_that_moved_with_it():
    Path("before").mkdir()
    bundled("iris").to_csv("before/flowers.csv", index=False)
    dtcore.grow("before/flowers.csv").save("before/tree.json")
    Path("before").rename("after")
    assert opening.resume("after/tree.json").model.study is not None
    Path("after/flowers.csv").unlink()
    resumed = opening.resume("after/tree.json")
    assert (resumed.model.study, "gone" in resumed.message) == (None, True)


def test_changed_data_is_noticed_and_recomputed_by_name():
    frame = bundled("tennis")
    frame.to_csv("days.csv", index=False)
    model = dtcore.grow("days.csv", algorithm="id3")
    model.save("tree.json")
    frame[frame.outlook != "overcast"].iloc[:, ::-1].to_csv("days.csv", index=False)
    resumed = opening.resume("tree.json")
    assert "changed" in resumed.message
    again = opening.recompute(resumed.model, resumed.changed)
    assert titles(again) == titles(model)
    assert [child.rows for child in again.root.children] == [0, 5, 5]
