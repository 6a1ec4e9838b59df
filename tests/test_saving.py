import io
import json
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx
from support import ROOT, bundled, file, public, random_table, state, titles

import dtcore
from dtcore import progress
from dtcore.read import Stored
from dtcore.session import opening, operations
from dtcore.tree import UnusedRows

VERSION_1 = ROOT / "tests" / "fixtures" / "version-1.json"
VERSION_2 = VERSION_1.with_name("version-2.json")
VERSION_3 = VERSION_1.with_name("version-3.json")


@pytest.mark.parametrize("saved", [VERSION_1, VERSION_2, VERSION_3], ids=lambda path: path.stem)
def test_a_file_of_each_version_opens_whole(saved):
    """The files are never changed. Their figures are counted here from the table itself."""
    resumed = opening.resume_tree(saved)
    model, frame = resumed.model, bundled("titanic")
    train, held = frame[frame.PassengerId <= 700], frame[frame.PassengerId > 700]
    assert model.dataset is not None, resumed.message
    assert titles(model) == ["Sex = female", "Pclass ≤ 2.5", "Age cut at 6, 60"]
    men = model.root.children[1]
    assert (men.by_hand, model.root.by_hand) == (True, False)
    counts = model.schema.target.counts(men.stats)
    assert counts.tolist() == train[train.Sex == "male"].Survived.value_counts().tolist()
    assert men.holdout_stats[0] == (held.Sex == "male").sum()
    boys = train[(train.Sex == "male") & (train.Age <= 6)]
    new = pd.DataFrame({"Sex": ["male"], "Age": [3], "Pclass": [1]})
    assert public(model).predict_proba(new)[1][0] == approx(boys.Survived.mean())


def test_version_4_keeps_an_imported_pipelines_thresholds():
    model, frame = dtcore.load(VERSION_1.with_name("version-4.json")), bundled("titanic")
    assert titles(model) == ["Embarked = C", "Age ≤ 62.5", "Age ≤ 6.5"]
    children = frame[(frame.Embarked != "C") & (frame.Age <= 6)]
    assert model.predict_proba(children)[1].tolist() == approx([children.Survived.mean()] * 39)
    assert model.predict({"Embarked": ["S", "S"], "Age": [6.4999998, 6.4999999]}).tolist() == [1, 0]


def test_version_5_keeps_its_query():
    model, frame = dtcore.load(VERSION_1.with_name("version-5.json")), bundled("titanic")
    assert (
        state(model).schema.options.in_database and "as family" in state(model).schema.options.query
    )
    assert titles(model) == ["Sex = female", "family ≤ 3.5", "family ≤ 0.5"]
    alone = frame[(frame.Sex == "male") & (frame.SibSp + frame.Parch == 0)]
    rates = model.predict_proba({"Sex": "male", "family": 0})
    assert rates[1].tolist() == approx([alone.Survived.mean()])


def test_version_6_keeps_units_times_of_day_and_how_the_table_held_its_columns():
    model = dtcore.load(VERSION_1.with_name("version-6.json"))
    assert titles(model) == ["at ≤ 13:00", "power ≤ 115", "job = Clerk"]
    new = {
        "power": ["90 hp", "120", "90 hp"],
        "at": ["9:15", "12:00", "2:00 PM"],
        "job": ["COOK"] * 3,
    }
    assert model.predict(pd.DataFrame(new)).tolist() == [*"abc"]
    assert "LOWER(TRIM(job))" in model.export("sql")


def test_the_attributes_that_are_saved_under_their_own_names_keep_them():
    assert Stored._fields == ("type", "form", "missing", "conversion")
    assert UnusedRows._fields == ("no_target", "weightless")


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
    model = dtcore.grow("iris")
    with pytest.raises(KeyboardInterrupt), progress.watching(interrupt):
        model.save("tree.json")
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


@pytest.mark.parametrize("saved", [VERSION_1, VERSION_2], ids=lambda path: path.stem)
def test_any_damage_is_reported_or_harmless(saved):
    frame, refused = bundled("titanic")[:20], 0
    for *path, key in list(values_in(json.loads(saved.read_text())))[1:]:
        for wrong in (None, "text", -1, [[]]):
            part = document = json.loads(saved.read_text())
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
    assert opening.resume_tree("after/tree.json").model.dataset is not None
    Path("after/flowers.csv").unlink()
    resumed = opening.resume_tree("after/tree.json")
    assert (resumed.model.dataset, "gone" in resumed.message) == (None, True)


def test_changed_data_is_noticed_and_recomputed_by_name():
    frame = bundled("tennis")
    frame.to_csv("days.csv", index=False)
    model = dtcore.grow("days.csv", algorithm="id3")
    model.save("tree.json")
    frame[frame.outlook != "overcast"].iloc[:, ::-1].to_csv("days.csv", index=False)
    resumed = opening.resume_tree("tree.json")
    assert "changed" in resumed.message
    again = resumed.model.refitted(resumed.changed_data)
    assert titles(again) == titles(model)
    assert [child.rows for child in again.root.children] == [0, 5, 5]


def version_1(name):
    """A tree that format version 1 was written for, on a bundled table or one of tests/files."""
    return VERSION_1.with_name(f"version-1-{name}.json")


def test_a_version_1_tree_keeps_its_random_holdout_through_saving_and_settings():
    saved = json.loads(version_1("holdout").read_text())["nodes"]
    opening.resume_tree(version_1("holdout")).model.save("again.json")
    model = opening.resume_tree("again.json").model
    model = operations.change_settings(
        state(model), model.schema.options.changed({"max_depth": 5})
    ).model
    nodes = [node for _, node, _ in model.root.walk()]  # counted afresh, from the rows
    assert [node.stats.tolist() for node in nodes] == [node["train"] for node in saved]
    assert [node.holdout_stats.tolist() for node in nodes] == [node["holdout"] for node in saved]


@pytest.mark.parametrize("name", ["bounds", "na_and_blank", "two_digit_years", "letter_header"])
def test_a_version_1_tree_reads_its_data_as_it_did(name):
    resumed = opening.resume_tree(version_1(name), file(f"{name}.csv"))
    assert resumed.model.dataset is not None, resumed.message
    again = resumed.model.refitted(resumed.model.data)
    saved = json.loads(version_1(name).read_text())["nodes"]
    assert [node.stats.tolist() for _, node, _ in again.root.walk()] == [n["train"] for n in saved]


def test_a_version_1_holdout_that_was_maybe_seen_is_not_scored():
    saved = json.loads(version_1("holdout").read_text()) | {"holdout_seen": "growing"}
    Path("tree.json").write_text(json.dumps(saved))
    resumed = opening.resume_tree("tree.json")
    assert "holdout" not in public(resumed.model).export("rules") and resumed.model.root.rows == 700
    assert (
        opening.refit_to_new_rows(resumed.model, resumed.changed_data).model.root.holdout_stats
        is None
    )


def test_a_version_1_import_keeps_scikit_learns_shares():
    """Balanced, five rows of one class weigh 0.6 each and one of the other weighs 3."""
    data = pd.DataFrame({"x": [0] * 4 + [1] * 2, "y": pd.Categorical([0] * 5 + [1])})
    resumed = opening.resume_tree(version_1("import"), data).model
    assert resumed.dataset is not None
    for model in (dtcore.load(version_1("import")), resumed):
        assert public(model).predict_proba({"x": 1})[1][0] == approx(3 / 3.6)


def test_a_column_that_a_tree_used_stays_in_use():
    frame = pd.DataFrame({"n": range(12), "x": [0, 1] * 6, "y": [*"aaaaaabbbbbb"]})
    dtcore.grow(frame, features="n,x").save("tree.json")
    saved = json.loads(Path("tree.json").read_text())
    del saved["options"]["features"]  # as from before such a column passed for an identifier
    Path("tree.json").write_text(json.dumps(saved))
    assert opening.resume_tree("tree.json", frame).model.schema.features == (0, 1)


@pytest.mark.parametrize("holdout", [{"holdout": 0.3}, {"holdout_where": "age > 50"}], ids=str)
def test_sorted_data_is_the_same_data(holdout):
    frame = bundled("credit")
    model = dtcore.grow(frame, max_depth=4, **holdout)
    model.save("tree.json")
    resumed = opening.resume_tree("tree.json", frame.sort_values("duration").iloc[:, ::-1])
    again = resumed.model.refitted(resumed.model.data)
    assert (
        public(again).export("rules")
        == public(resumed.model).export("rules")
        == model.export("rules")
    )


def test_changed_data_has_a_holdout_only_if_the_training_rows_are_the_same():
    frame = bundled("credit")
    dtcore.grow(frame, max_depth=2, holdout_where="age > 50").save("tree.json")

    def held(rows):
        resumed = opening.resume_tree("tree.json", rows)
        return opening.refit_to_new_rows(
            resumed.model, resumed.changed_data
        ).model.root.holdout_stats

    assert held(frame[frame.age != 60])[0] == ((frame.age > 50) & (frame.age != 60)).sum()
    assert held(frame.assign(age=frame.age[::-1].to_numpy())) is None


def test_a_pickled_or_recomputed_tree_knows_its_data():
    pickle.loads(pickle.dumps(dtcore.grow("tennis", algorithm="id3"))).save("tree.json")
    assert opening.resume_tree("tree.json").model.dataset is not None
    fewer = bundled("tennis").query("outlook != 'overcast'")
    resumed = opening.resume_tree("tree.json", fewer)
    opening.refit_to_new_rows(resumed.model, resumed.changed_data).model.save("again.json")
    assert opening.resume_tree("again.json", fewer).model.dataset is not None


def test_changed_data_is_read_as_in_training():
    dtcore.grow(file("zip_train.csv")).save("tree.json")
    resumed = opening.resume_tree("tree.json", pd.read_csv(file("zip_train.csv")))
    root = opening.refit_to_new_rows(resumed.model, resumed.changed_data).model.root
    assert [child.stats.tolist() for child in root.children] == [[4, 0, 4], [6, 6, 0]]


def test_a_version_2_tree_keeps_its_random_holdout():
    saved = VERSION_2.with_name("version-2-holdout.json")
    model = opening.resume_tree(saved).model
    again = model.refitted(model.data)
    held = [node["holdout"] for node in json.loads(saved.read_text())["nodes"]]
    assert [node.holdout_stats.tolist() for _, node, _ in again.root.walk()] == held


def test_a_tree_of_an_earlier_version_takes_the_rarer_class_as_positive():
    assert {dtcore.load(saved).segments()["class"][0] for saved in (VERSION_1, VERSION_2)} == {1}


@pytest.mark.parametrize("opened", [dtcore.load, lambda path: opening.resume_tree(path).model])
def test_a_version_3_tree_keeps_its_names_costs_and_cutoff(opened):
    model, frame = opened(VERSION_3), bundled("titanic").query("PassengerId <= 700")
    table = public(model).segments().set_index("leaf").sort_index()
    assert table["name"].tolist() == ["Upper-class women", "", "Boys", "", "", ""]
    rates = frame.groupby(public(model).apply(frame)).Survived.transform("mean")
    assert public(model).predict(frame).tolist() == (rates >= 0.5).astype(int).tolist()
    cost = ((rates < 0.5) * frame.Survived * 3 + (rates >= 0.5) * (1 - frame.Survived)).sum()
    assert state(model).scores()["training"].figures["cost"] == cost


def test_a_version_3_tree_keeps_its_filter_order_and_medians():
    saved, frame = VERSION_3.with_name("version-3-chaid.json"), bundled("credit").query("age < 60")
    assert opening.resume_tree(saved).model.data.table.rows == len(frame)
    model = dtcore.load(saved)
    assert "savings_status ≤ " in model.export("rules")
    medians = frame.groupby(model.apply(frame)).credit_amount.median()
    assert model.segments().sort_values("leaf")["median"].tolist() == medians.tolist()


@pytest.mark.parametrize(
    "damage",
    [{"costs": [[0, 1]]}, {"costs": [[0, -1], [1, 0]]}, {"positive": 2}, {"positive": None},
     {"cutoff": 2}, {"cutoff": "x"}],
)  # fmt: skip
def test_a_damaged_way_of_deciding_is_refused(damage):
    saved = json.loads(VERSION_3.read_text())
    Path("tree.json").write_text(json.dumps(saved | {"target": saved["target"] | damage}))
    with pytest.raises(dtcore.DtreeError, match="damaged"):
        dtcore.load("tree.json")


def test_a_pickle_names_only_classes_that_stay_where_they_are():
    from dtcore.estimators import DecisionTreeClassifier

    named = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    X = bundled("tennis")
    y = X.pop("play")
    fitted = DecisionTreeClassifier().fit(X, y)
    again = Noting(io.BytesIO(pickle.dumps(fitted))).load()
    assert again.predict(X).tolist() == y.tolist()
    ours = {name for name in named if name.startswith("dtcore")}
    assert ours == {"dtcore.estimators.DecisionTreeClassifier", "dtcore.model.Model"}


@pytest.mark.parametrize("microseconds", [1e300, 3e17, -7e16])
def test_a_date_threshold_outside_the_calendar_is_damage(tmp_path, microseconds):
    """A year is about 3.16e13 microseconds, so 3e17 is near the year 11,500 and −7e16 near −250."""
    days = pd.to_datetime(["2020-01-01", "2020-01-01", "2021-01-01", "2021-01-01"])
    path = tmp_path / "tree.json"
    dtcore.grow(pd.DataFrame({"day": days, "y": list("aabb")}), "y").save(path)
    saved = json.loads(path.read_text())
    saved["nodes"][0]["cuts"] = [microseconds]
    path.write_text(json.dumps(saved))
    with pytest.raises(dtcore.DtreeError, match="a threshold is no date"):
        dtcore.load(path)
