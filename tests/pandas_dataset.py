"""A second `Dataset`, as a database's would be: it answers every question by grouping a DataFrame.

It overrides nothing, so its trees come from the plain splitter alone. It shares no routing, binning
or sorting with the data set in memory.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from dtcore.fit import Children, Dataset, Histogram, NodeBatch


class PandasDataset(Dataset):
    def __init__(self, memory):
        """Takes the settings and the cells of a data set in memory."""
        self.schema, self.left_out, self._constraints = memory.schema, {}, memory.constraints
        cells = {
            at: np.where(column.values < 0, np.nan, column.values)
            if column.is_category
            else column.values
            for at, column in enumerate(memory.table.columns)
        }
        weight = 1.0 if memory.row_weight is None else memory.row_weight
        frame = pd.DataFrame(cells).assign(y=memory.y, weight=weight, share=1.0)
        self.parts = frame.iloc[memory.train], frame.iloc[memory.holdout]

    @property
    def constraints(self):
        return self._constraints

    @property
    def has_holdout(self):
        return not self.parts[1].empty

    def row_labels(self, rows):
        return [str(row) for row in rows]

    def batch(self, routes, holdout=False):
        nodes = []
        for route in routes:
            nodes.append(self.parts[holdout])
            for split, branch in route:
                nodes[-1] = child(nodes[-1], split, branch)
        return PandasBatch(self, nodes)

    def stats(self, frames):
        rows = pd.concat([self.parts[0][:0], *frames])
        group = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames]).astype(int)
        share, weight = rows.share.to_numpy(), (rows.share * rows.weight).to_numpy()
        return self.target.stats(rows.y.to_numpy(), share, weight, group, len(frames))


def branches(rows, split):
    return np.array([split.branch_of(value) for value in rows[split.column]], float)


def child(rows, split, branch):
    taken = branches(rows, split)
    share = rows.share * np.where(np.isnan(taken), split.missing[branch], taken == branch)
    return rows.assign(share=share)[share > 0]


class PandasBatch(NodeBatch):
    def __init__(self, dataset, nodes):
        self.dataset, self.nodes, self._stats = dataset, nodes, dataset.stats(nodes)

    @property
    def stats(self):
        return self._stats

    def histogram(self, column):
        fill = self.dataset.schema.fills.get(column, np.nan)
        groups = [[*rows.groupby(rows[column].fillna(fill), dropna=False)] for rows in self.nodes]
        values, bins = zip(*(pair for own in groups for pair in own), strict=True)

        def stats_between(edges):
            runs = pairwise(edges)
            return self.dataset.stats([pd.concat([bins[0][:0], *bins[a:b]]) for a, b in runs])

        return Histogram(column, np.array([*map(len, groups)]), np.array(values), stats_between)

    def branch_stats(self, splits):
        known, missing = [], []
        for node, rows in enumerate(self.nodes):
            taken = branches(rows, splits[node])
            known += [rows[taken == branch] for branch in range(splits[node].branches)]
            missing.append(rows[np.isnan(taken)])
        return self.dataset.stats(known), self.dataset.stats(missing)

    def divide(self, splits):
        if links := [(n, b) for n in range(len(splits)) for b in range(splits.branches[n])]:
            children = [child(self.nodes[node], splits[node], branch) for node, branch in links]
            yield Children(*np.array(links).T, PandasBatch(self.dataset, children))

    def only(self, nodes):
        return PandasBatch(self.dataset, [self.nodes[node] for node in nodes])

    def sample(self, most):
        return self.nodes[0].index.to_numpy()[:most]
