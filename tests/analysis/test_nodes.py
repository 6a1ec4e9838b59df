"""The table of nodes, for a few nodes and for a whole tree."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import state

import dtcore
from dtcore.analysis import NodeTable


@pytest.mark.parametrize("name", ["titanic", "penguins", "auto-mpg"])
def test_a_few_nodes_have_the_figures_that_they_have_in_the_whole_tree(name):
    model = state(dtcore.grow(name, max_depth=4, holdout=0.3))
    nodes = [node for _, node, _ in model.root.walk()]
    whole = NodeTable.of_tree(model.schema, model.root)
    few = NodeTable.of_nodes(model.schema, model.root, nodes[::3])
    assert_array_equal(few.predicted, whole.predicted[::3])
    assert_array_equal(few.holdout_differs, whole.holdout_differs[::3])
    for some, every in ((few.training, whole.training), (few.holdout, whole.holdout)):
        for figure in ("rows", "share", "rate", "lift", "interval"):
            assert_array_equal(getattr(some, figure), np.array(getattr(every, figure))[..., ::3])


def test_a_few_nodes_of_an_edited_tree_do_not_need_its_arrays(monkeypatch):
    model = state(dtcore.grow("titanic", max_depth=3))
    root = model.root.replaced((0,), model.root.at((0,)).as_leaf())
    monkeypatch.delattr(type(root), "tree")
    women = NodeTable.of_nodes(model.schema, root, [root.at((0,))], label=1).training
    assert (women.rows[0], women.events[0]) == (314, 233)
    assert women.lift[0] == pytest.approx((233 / 314) / (342 / 891))


def test_a_node_with_no_rows_predicts_but_has_no_rate():
    model = state(dtcore.grow("watermelon", algorithm="id3"))
    table = NodeTable.of_tree(model.schema, model.root)
    (empty,) = np.flatnonzero(table.training.rows == 0)
    assert table.predicted[empty] == table.predicted[model.root.tree.parent[empty]]
    assert np.isnan([table.training.rate[empty], table.training.lift[empty]]).all()
