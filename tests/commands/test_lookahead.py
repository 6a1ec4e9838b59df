"""`dtree splits --lookahead` ends with the column that its table starts with."""


def test_the_verdict_is_the_lookaheads(dtree):
    # A split on a and then on b leaves pure leaves, and so removes all of the gini of 0.5.
    lines = dtree("splits", "xor", "--lookahead").out.splitlines()
    assert lines[3].startswith("a ≤")
    assert lines[-1] == (
        "Two splits deep, a ≤ 0 has the best gini gain, 0.5000. It ties with b. "
        "Growing looks one split deep, and does not take it."
    )


def test_it_says_when_growing_agrees(dtree, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,a\n2,a\n3,b\n4,b\n5,c\n6,c\n")
    assert dtree("splits", "t.csv", "--lookahead").out.splitlines()[-1] == (
        "Two splits deep, x ≤ 2.5 has the best gini gain, 0.6667. Growing takes it too."
    )
