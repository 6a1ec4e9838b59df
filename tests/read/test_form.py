"""What pandas parses, what is parsed by its shape, and the text that is put off."""

import random

import numpy as np
import pandas as pd
import pytest

import dtcore
from dtcore.api import dataset_of
from dtcore.loading import load_table
from dtcore.options import Options
from dtcore.read import read_source
from dtcore.read.numbers import Shapes, parse_numbers

pytestmark = pytest.mark.filterwarnings("ignore::dtcore.DataWarning")
BELOW_THE_SAMPLE = 400


def written(lines):
    return "\n".join(lines).encode()


def column(lines, at=0, **options):
    return load_table(written(lines), Options(**options)).columns[at]


def long_table(row, last):
    return ["a;b;y", *[row] * BELOW_THE_SAMPLE, last]


@pytest.mark.parametrize(
    ("row", "options", "decimal"),
    [
        ("1,5;NA;p", {}, "comma"),
        ("1.5;?;p", {}, "point"),
        ("1,500;n/a;p", {"decimal": "comma"}, "comma"),
        ("1.5;unknown;p", {"gaps": "unknown,-999"}, "point"),
        ("1.5;;p", {"categorical": "y"}, "point"),
    ],
)
def test_pandas_parses_the_usual_forms(row, options, decimal):
    _, raw = read_source(written(["a;b;y", row, "2;7;q", "3;8;q"]), Options(**options))
    assert raw.parsed.decimal == decimal
    np.testing.assert_array_equal(raw.columns[0].to_numpy(), [1.5, 2, 3], strict=True)
    np.testing.assert_array_equal(raw.columns[1].to_numpy(), [np.nan, 7, 8], strict=True)


@pytest.mark.parametrize(
    ("row", "last", "expected"),
    [
        ("1,5;2;p", "1.234,5;2;q", 1234.5),
        ("1,5;2;p", "NA;2;q", np.nan),
        ("1.5;2;p", "1,234.5;2;q", 1234.5),
        ("7;2,5;p", "1.250;2;q", 1250),  # beside decimal commas
        ("7;2,5;p", "1,250;2;q", 1.25),
        ("1.5;2;p", "5%;2;q", 0.05),
    ],
)
def test_a_later_cell_of_another_form_is_read_rightly(row, last, expected):
    np.testing.assert_array_equal(column(long_table(row, last)).values[-1], expected)


def test_a_column_that_turns_out_to_be_text_keeps_its_missing_words():
    lines = ["a;y", "NA;p", *["1;p"] * BELOW_THE_SAMPLE, *["many;q"] * 500]
    assert column(lines).field.categories == ("1", "many", "NA")


def test_the_numbers_missing_word_counts_in_text_too():
    assert column(["a;b;y", "1,5;NA;p", "NA;x;q", "2;z;q"], 1).values.tolist() == [-1, 0, 1]


def test_a_row_of_missing_words_is_a_row_and_an_empty_line_is_none():
    assert column(["a,y", "1,2", "NA,NA", "", "3,4", "NA,5", "6,NA"]).missing == 2


def test_new_rows_are_read_from_their_text_where_training_was():
    training = written(["v,y", *["1.1,p", "1.10,q"] * 3])
    model = dtcore.grow(training, categorical="v")
    assert model.predict(written(["v", "1.10", "1.1"])).tolist() == ["q", "p"]
    assert model.evaluate(training)["accuracy"] == 1


@pytest.mark.parametrize("decimal", ["point", "comma"])
def test_numbers_by_shape_are_rounded_as_their_digits_are(decimal):
    draw, cells, expected = random.Random(0), [], []
    for _ in range(3000):
        whole = draw.randrange(10 ** draw.randint(1, 12))
        fraction = "".join(draw.choices("0123456789", k=draw.randint(1, 8)))
        form, sign, power = draw.choice(
            [("${}", "", 0), ("({})", "-", 0), ("-{}%", "-", -2), ("{} €", "", 0), ("{}e3", "", 3)]
        )
        cell = form.format(f"{whole:,}.{fraction}")
        cells.append(cell.translate(str.maketrans(".,", ",.")) if decimal == "comma" else cell)
        expected.append(float(f"{sign}{whole}.{fraction}e{power}"))
    assert parse_numbers(Shapes(cells), decimal).tolist() == expected


def test_shapes_tell_apart_what_the_patterns_do():
    cells = ["0,123", "1,123", "0", "１2", "1\0002", "", "inf", "$ -"]
    expected = [np.nan, 1123, 0, 12, np.nan, np.nan, np.inf, 0]
    np.testing.assert_array_equal(parse_numbers(Shapes(cells), "point"), expected)


@pytest.fixture(scope="module")
def with_comments():
    draw = np.random.default_rng(0)
    comments = [f"Note {number}" for number in draw.permutation(10_500)]
    comments[:3] = "same  one", "SAME ONE", "same  one"
    x = draw.integers(3, size=len(comments))
    return pd.DataFrame({"comment": comments, "x": x, "y": np.where(x > 1, "p", "q")})


def test_free_text_is_left_out_before_it_is_sorted(with_comments):
    dataset = dataset_of(with_comments)
    assert dataset.table.columns[0].deferred
    assert dataset.left_out[0].startswith("an identifier")


def test_putting_it_off_changes_no_holdout_and_no_fingerprint(with_comments):
    put_off = dataset_of(with_comments, holdout=0.3)
    at_once = dataset_of(with_comments, holdout=0.3, categorical="comment")
    assert not at_once.table.columns[0].deferred
    assert put_off.holdout.tolist() == at_once.holdout.tolist()
    assert put_off.fingerprint == at_once.fingerprint


@pytest.mark.parametrize("options", [{"features": "comment"}, {"where": "x >= 0"}])
def test_free_text_that_is_used_has_its_spellings_merged(with_comments, options):
    categories = dataset_of(with_comments, **options).fields[0].categories
    assert categories == (*sorted(with_comments.comment[3:]), "same  one")


def test_a_condition_on_free_text_meets_every_spelling(with_comments):
    assert dtcore.splits(with_comments, where="comment = same  one").attrs["rows"] == 3


def test_a_table_in_a_block_of_markdown_gains_no_row():
    lines = ["a,y", "1,p", "2,q", "3,q"]
    fenced = written(["```csv", *lines, "```"])
    assert load_table(fenced, Options()).values[0].tolist() == [1, 2, 3]
    assert dtcore.grow(written(lines)).predict(fenced).tolist() == ["p", "q", "q"]
