"""The tree on a bootstrap sample, against growing on a table of the very rows that were drawn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from dtcore.api import dataset_of
from dtcore.session import MapRows, grow_one_step, grown_on_resample, ranking_at
from dtcore.session.resampling import bootstrap_rows
from dtcore.state import ModelState, fit


def noisy(rows=120):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(rows, 2)).round(2), columns=["a", "b"])
    frame["c"] = random.choice([*"pqrs"], rows)
    frame["w"] = random.integers(1, 4, rows)
    score = frame.a + (frame.c == "p") + random.normal(size=rows)
    frame["y"] = np.where(score > 0, "yes", "no")
    frame.loc[::9, "b"] = np.nan
    return frame


def stepped(dataset, steps):
    model = ModelState.planted(dataset)
    for _ in range(steps):
        model = grow_one_step(model, ()).model
    return model


def shape(model):
    return [(path, node.split, node.stats.round(6).tolist()) for path, node, _ in model.root.walk()]


@pytest.mark.parametrize(
    "options",
    [{}, {"algorithm": "id3"}, {"weight": "w"}, {"missing": "fill"}, {"target": "a"}],
    ids=str,
)
@pytest.mark.parametrize("steps", [0, 1, 4, None])
def test_it_is_the_tree_of_the_drawn_rows(options, steps):
    frame, options = noisy(), {"target": "y", **options}
    dataset = dataset_of(frame, **options)
    model = fit(dataset) if steps is None else stepped(dataset, steps)
    limit = {0: {"max_depth": 1}, 1: {"max_depth": 1}, 4: {"max_leaves": model.leaves}, None: {}}
    drawn = frame.iloc[bootstrap_rows(dataset, 3)]
    expected = fit(dataset_of(drawn, **options, **limit[steps]))
    assert shape(grown_on_resample(model, 3)) == shape(expected)


def test_scikit_learn_finds_the_same_split_on_the_drawn_rows():
    frame = noisy()[["a", "y"]]
    dataset = dataset_of(frame)
    drawn = frame.iloc[bootstrap_rows(dataset, 1)]
    peer = DecisionTreeClassifier(max_depth=1).fit(drawn[["a"]], drawn.y).tree_
    root = grown_on_resample(ModelState.planted(dataset), 1).root
    assert [child.rows for child in root.children] == peer.n_node_samples[1:].tolist()


def test_a_sample_is_fixed_by_its_number_and_the_seed_and_not_by_the_rows_order():
    def drawn(frame, sample, **options):
        rows = bootstrap_rows(dataset_of(frame, **options), sample)
        return sorted(frame.a.iloc[rows])

    frame = noisy()
    assert drawn(frame, 1) == drawn(frame[::-1], 1)
    assert drawn(frame, 1) != drawn(frame, 2)
    assert drawn(frame, 1) != drawn(frame, 1, seed=5)


def test_the_holdout_is_never_drawn_and_stays_whole():
    model = fit(dataset_of(noisy(), holdout=0.25, max_depth=2))
    preview = grown_on_resample(model, 1)
    data = preview.data
    assert data.source_rows(data.holdout).tolist() == model.data.holdout.tolist()
    assert not np.isin(data.source_rows(data.train), model.data.holdout).any()
    assert (preview.root.rows, preview.root.holdout_stats[0]) == (90, 30)


def test_the_views_find_the_sample_s_rows_at_each_node():
    model = stepped(dataset_of(noisy(), frequency="w", target="y"), 3)
    preview = grown_on_resample(model, 2)
    assert preview.root.rows == model.root.rows
    for path, node, _ in preview.root.walk():
        assert ranking_at(preview, path).stats.tolist() == node.stats.tolist()
        assert MapRows.of(preview, path).inside.sum() == node.rows


def test_a_sample_of_one_class_is_a_leaf():
    model = ModelState.planted(dataset_of(pd.DataFrame({"x": [3, 5, 9], "y": [*"aab"]})))
    assert {grown_on_resample(model, sample).leaves for sample in range(20)} == {1, 2}
