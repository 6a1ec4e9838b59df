"""Bringing a row number into use. The figures are from Zhou's Machine Learning, section 4.2."""

import pandas as pd
import pytest
from pytest import approx

from dtcore.api import dataset_of
from dtcore.session import (
    change_settings,
    grow_subtree,
    options_toggling,
    ranking_at,
    resume_tree,
    with_row_numbers_as_asked,
)
from dtcore.state import ModelState


def toggled(model, name):
    options = options_toggling(model.data, model.data.table.names.index(name))
    return change_settings(model, options, with_row_numbers_as_asked(model.data, options)).model


def watermelons(**options):
    return ModelState.planted(dataset_of("watermelon", **options))


def test_under_id3_the_row_number_wins_with_all_of_the_entropy():
    best = ranking_at(toggled(watermelons(algorithm="id3"), "编号"), ()).ranked[0].candidate
    assert (best.split.column, best.split.branches) == (0, 17)
    assert best.drop == approx(0.998, abs=5e-4)


def test_gain_ratio_divides_that_by_the_logarithm_of_the_rows():
    ranking = ranking_at(toggled(watermelons(algorithm="c45"), "编号"), ())
    assert ranking.for_column(0).candidate.score == approx(0.998 / 4.0875, abs=5e-4)


@pytest.mark.parametrize("options", [{}, {"algorithm": "id3", "numeric": "编号"}])
def test_it_stays_a_number_under_cart_or_if_the_user_said_so(options):
    assert toggled(watermelons(**options), "编号").schema.fields[0].kind == "number"


def test_it_is_known_after_the_features_were_listed_by_name():
    model = toggled(watermelons(algorithm="id3", features="色泽"), "编号")
    assert model.schema.fields[0].kind == "category"
    assert toggled(toggled(model, "编号"), "编号").schema.options.categorical == ("编号",)


def test_a_measurement_stays_a_number():
    model = ModelState.planted(dataset_of("iris", algorithm="id3", ignore="petal_width"))
    assert toggled(model, "petal_width").schema.fields[3].kind == "number"


@pytest.mark.parametrize("options", [{}, {"where": "x > 0", "holdout": 0.25}])
def test_the_saved_tree_finds_its_data_again(tmp_path, options):
    frame = pd.DataFrame({"id": range(1, 25), "x": [0, 1, 2] * 8, "y": [*"ab"] * 12})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    model = ModelState.planted(dataset_of(tmp_path / "rows.csv", algorithm="id3", **options))
    model = grow_subtree(toggled(model, "id"), ()).model
    model.save(tmp_path / "tree.json")
    resumed = resume_tree(tmp_path / "tree.json").model
    assert resumed.dataset is not None and resumed.fingerprint == model.fingerprint
    assert resumed.schema.fields[0].categories == model.schema.fields[0].categories
