"""What `--missing fill` puts in, for the training rows in a database."""

from collections.abc import Sequence

import numpy as np

from dtcore.database.columns import is_finite
from dtcore.database.counting import CountCache
from dtcore.database.dataset import DatabaseDataset
from dtcore.database.population import COUNTED
from dtcore.database.query import product, total
from dtcore.engines.table import floats
from dtcore.util.numeric import first_best, ratio, shares
from dtcore.util.sql import case


def fills_of(dataset: DatabaseDataset) -> dict[int, float]:
    """What `fill` puts in for each feature: the mean, or the commonest category."""
    root, fills = dataset.batch([[]]), dict[int, float]()
    on_grid = [column for column in dataset.features if column in root.part.grids]
    for column, ((values, stats),) in root.first_counts(dataset.features).items():
        known = np.isfinite(values)
        values, weight = values[known], shares(dataset.target.weight(stats)[known])
        if dataset.fields[column].kind == "category":
            fills[column] = int(values[first_best(weight)]) if len(values) else 0
        else:
            fills[column] = float(values[:1].sum() + weight @ (values - values[:1]))
    fills |= zip(on_grid, _means(root.counter, on_grid), strict=True)
    is_date = dataset.constraints.is_date
    return {column: float(round(own)) if is_date[column] else own for column, own in fills.items()}


def _means(counter: CountCache, columns: Sequence[int]) -> list[float]:
    weight, sums = product(*counter.amounts) or "1e0", []
    for value in (counter.columns[column].number for column in columns):
        sums += [total(case([(is_finite(value), x)])) for x in (f"{weight} * {value}", weight)]
    if not sums:
        return []
    found = floats(
        counter.sums(f"SELECT {', '.join(sums)} FROM {COUNTED}").iloc[0].astype("Float64")
    )
    return list(ratio(*np.nan_to_num(found).reshape(-1, 2).T).tolist())
