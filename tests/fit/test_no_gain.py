"""Where nothing can be gained, rounding noise is not taken for a gain."""

from itertools import product

import pandas as pd
import pytest
from support import state

import dtcore
from dtcore.analysis import column_importance


def parity():
    """Any three columns leave the target evenly spread, so no tree of depth 2 gains anything."""
    rows = product(range(6), range(9), range(3), range(3))
    frame = pd.DataFrame(rows, columns=[*"abcd"])
    return frame.assign(y=frame.sum(axis=1) % 3 * 0.1 + 0.7)


WAYS = [{"task": "classification", "criterion": "entropy"}, {"task": "regression"}]


@pytest.mark.parametrize("options", WAYS)
def test_no_column_is_important(options):
    model = dtcore.grow(parity(), "y", max_depth=2, **options)
    assert model.leaves > 1
    assert set(column_importance(state(model).schema, state(model).root.tree).values()) == {0}


@pytest.mark.parametrize("options", WAYS)
def test_no_column_gains_two_splits_deep(options):
    assert dtcore.splits(parity(), "y", lookahead=True, **options).lookahead.tolist() == [0] * 4
