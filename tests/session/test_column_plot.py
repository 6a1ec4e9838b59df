"""The data behind the Column view: bars that a threshold cuts, points, and categories in order."""

import numpy as np
import pandas as pd
import pytest
from pandas_dataset import PandasDataset
from pytest import approx
from support import bundled, random_table, state

import dtcore
from dtcore.fit import rank_splits
from dtcore.session import ColumnPlot, category_bars
from dtcore.session.column_bars import ColumnBars


def column_of(frame, name, in_memory=True, **options):
    """The model, the root's rows and a column's candidates there."""
    model = dtcore.grow(frame, **{"target": "y", "max_depth": 0, **options})
    dataset = state(model).data if in_memory else PandasDataset(state(model).data)
    ranking = rank_splits(dataset.batch([[]]), 0)
    return model, ranking.batch, ranking.candidates(ranking.for_column(list(frame).index(name)))


def bars_of(values, cells):
    frame = pd.DataFrame({"x": values, "y": np.resize(["a", "b", "b"], len(values))})
    return ColumnBars.of(column_of(frame, "x", features=["x"])[2], cells)


def check_in_order(divided, cells):
    """Bars and uprights follow each other, inside the axis, and share no cell."""
    used = []
    for bars, upright in zip(divided.branches, [*divided.uprights, cells], strict=True):
        assert all(bar.cells for bar in bars)
        used += [*(cell for bar in bars for cell in bar.cells), upright]
    assert used == sorted(set(used)) and used[0] >= 0


@pytest.mark.parametrize("seed", range(12))
def test_each_side_of_the_uprights_holds_exactly_its_rows(seed):
    random = np.random.default_rng(seed)
    frame = random_table(seed, classes=3, gaps=0.1, rows=int(random.integers(20, 900)))
    frame.loc[:2, "a"] = [[-1e6, 1e9, np.inf], [0, 0, 0], [40, 50, 60]][seed % 3]
    frame["w"] = random.integers(1, 4, len(frame)) / 2
    options = {"weight": "w", "algorithm": ["cart", "c4.5"][seed % 2]}
    for name in "abc":
        thresholds = column_of(frame, name, in_memory=seed % 4 > 0, **options)[2]
        cells = int(random.integers(20, 190))
        bars = ColumnBars.of(thresholds, cells)
        picked = [0, thresholds.count - 1, *random.integers(thresholds.count, size=4)]
        singles = [thresholds[int(index)].split.cuts for index in picked]
        for cuts in [*singles, tuple(sorted({*sum(singles, ())}))]:
            divided = bars.divided(cuts)
            check_in_order(divided, cells)
            known = frame.dropna(subset=name)
            branch = sum((known[name] > cut for cut in cuts), 0 * known["w"])
            for at, own in enumerate(divided.branches):
                weights = known[branch == at].groupby("y")["w"].sum()
                expected = weights.reindex(["k0", "k1", "k2"], fill_value=0).tolist()
                assert sum((bar.stats[1:] for bar in own), np.zeros(3)) == approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_no_point_is_on_the_wrong_side(seed):
    frame = random_table(seed, classes=0, gaps=0.1, rows=300).dropna(subset="y")
    for name in "abc":
        model, batch, thresholds = column_of(frame, name)
        plot = ColumnPlot.of(state(model), batch, thresholds, 30 + 20 * seed)
        for index in range(0, thresholds.count - 1, 7):
            cuts = thresholds[index].split.cuts
            divided = plot.bars.divided(cuts)
            cell, (upright,) = plot.points.beside(divided).astype(int), divided.uprights
            left, right = (
                frame["y"][side] for side in (frame[name] <= cuts[0], frame[name] > cuts[0])
            )
            assert sorted(plot.points.targets[cell < upright]) == sorted(left)
            assert sorted(plot.points.targets[cell > upright]) == sorted(right)


def test_only_the_bars_beside_the_upright_change():
    thresholds = column_of(bundled("titanic"), "Age", target="Survived")[2]
    bars = ColumnBars.of(thresholds, 56)
    still = {(bar.cells, bar.values) for bar in bars.bars}
    for index in range(thresholds.count - 1):
        divided = bars.divided(thresholds[index].split.cuts)
        changed = [bar for bar in divided.bars if (bar.cells, bar.values) not in still]
        assert len(changed) <= 4
        assert all(abs(bar.cells.start - divided.uprights[0]) <= 4 for bar in changed)


@pytest.mark.parametrize("step", [1, 0.1, 250])
@pytest.mark.parametrize("count", [13, 37, 100, 365])
def test_evenly_filled_steps_make_no_comb(count, step):
    values = (np.arange(count).repeat(6) * step).round(1)
    for cells in 34, 56, 109:
        bars = bars_of(values, cells)
        assert len({bar.stats[0] for bar in bars.bars[1:-1]}) == 1
        starts, stops = zip(*((bar.cells.start, bar.cells.stop) for bar in bars.bars), strict=True)
        assert bars.apart or starts[1:] == stops[:-1]


def test_far_values_get_a_bar_of_their_own():
    bars = bars_of([-np.inf, *np.linspace(0, 1, 300), 1e6, 1e9], 56)
    scale = bars.scale
    assert (scale.far_low, scale.low, scale.high, scale.far_high) == (-np.inf, 0, 1, 1e9)
    assert (bars.bars[0].stats[0], bars.bars[-1].stats[0]) == (1, 2)
    assert len(bars.bars) > 20


def test_small_categories_are_pooled_by_branch():
    frame = bundled("credit")
    model, _, groupings = column_of(frame, "purpose", target="class")
    split, field = groupings[0].split, state(model).schema.fields[groupings.column]
    bars = category_bars(groupings, split, 0, 5)
    rates = [bar.stats[1] / bar.stats[0] for bar in bars]
    assert rates == sorted(rates, reverse=True)
    large = [field.show(bar.codes[0]) for bar in bars if len(bar.codes) == 1]
    pools = sorted((bar for bar in bars if len(bar.codes) > 1), key=lambda bar: min(bar.branches))
    assert large == ["new car", "furniture/equipment", "radio/tv"] and len(pools) == 2
    for branch, pool in enumerate(pools):
        names = {field.show(code) for code in split.groups[branch]}
        own = frame[frame["purpose"].isin(names - {"new car", "furniture/equipment", "radio/tv"})]
        assert pool.branches == {branch}
        assert pool.stats.tolist() == [len(own), *own["class"].value_counts().sort_index()]
