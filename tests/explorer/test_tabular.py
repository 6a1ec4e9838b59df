"""Fitting a table to a width."""

from tui.widgets.tabular import Column, Stretch, fitted_table, words_column


def table(width):
    columns = [
        words_column("name", ["a rather long name"], least=12),
        Column("rows", ["12,345"]),
        Stretch("", lambda cells: ["#" * cells], least=4, most=10, priority=1),
        Column("lift", ["1.25"], priority=2),
        Column("rate", ["67.8%"]),
    ]
    return fitted_table(columns, width)[1].plain


def test_columns_give_way_by_priority_and_spare_room_goes_to_words_and_then_to_bars():
    assert table(80) == "a rather long name  12,345  ##########  1.25  67.8%"
    assert table(46) == "a rather long name  12,345  #####  1.25  67.8%"
    assert table(39) == "a rather lo…  12,345  ####  1.25  67.8%"
    assert table(38) == "a rather long na…  12,345  ####  67.8%"
    assert table(27) == "a rather lo…  12,345  67.8%"


def test_a_number_is_whole_or_absent_and_the_name_is_the_last_to_go():
    for width in range(1, 60):
        line = table(width)
        figures = {word for word in line.split() if word[0].isdigit()}
        assert len(line) <= width and figures <= {"12,345", "1.25", "67.8%"}
        assert line.startswith("a rathe"[: width - 1])
