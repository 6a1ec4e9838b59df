"""The cache of all that has been counted in a database, so that nothing is counted twice.

Counts are kept by node, and a node is known by the branches that lead to it. So the counts serve
every tree that has that node, even after an edit, an undo or a change of settings.
"""

import hashlib
import threading
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.database.counted_rows import CountedRows
from dtcore.database.engine import acquire_cancellably
from dtcore.database.scan import Centre, Counts, Grouping, Scan
from dtcore.database.table import Key
from dtcore.lazy import lazy
from dtcore.tree import DEVIATION, MEAN, ROWS, Branch, Split, Tree

_MOST_BYTES = 400_000_000
"""When the kept counts outgrow this, all of them are dropped. The nodes' statistics stay."""
_OVERHEAD_BYTES = 600
"""What one `Counts` takes besides the contents of its arrays."""
_LEAST_DEVIATION = 1e-3
"""A deviation is worked out from sums about a centre. It has lost too many digits if it is less
than this share of the distance from that centre to the mean.
"""
_ALL_TOGETHER = Grouping(Key("0"))
"""A constant key, which puts all of a node's rows into one group."""


class CountedNode:
    """A node, in whatever trees it occurs, with all that has been counted there."""

    def __init__(self, parent: "CountedNode | None" = None, route: tuple[Branch, ...] = ()) -> None:
        self.parent = parent
        self.route = route
        self.stats: Array | None = None
        """Its statistics without class weights, once they are known."""
        self.rough_centre: Centre | None = None
        """A regression's mean and deviation here, as far as they are known."""
        self.counts: dict[Hashable, Counts] = {}
        """Keyed by `Grouping`. A column's finest counts are also under (column, `is_on_grid`)."""
        self._children: dict[Branch, CountedNode] = {}

    def child(self, branch: Branch) -> "CountedNode":
        if child := self._children.get(branch):
            return child
        # If two threads come here at once, both get the first one's node.
        return self._children.setdefault(branch, CountedNode(self, (*self.route, branch)))

    def children(self, split: Split) -> list["CountedNode"]:
        return [self.child(Branch(split, branch)) for branch in range(split.branches)]

    def below(self, route: Sequence[Branch]) -> "CountedNode":
        node = self
        for branch in route:
            node = node.child(branch)
        return node

    @lazy
    def smaller_siblings(self) -> list["CountedNode"]:
        """The non-empty siblings, if this node's counts can be had as its parent's less theirs.

        The list is empty unless this is the largest branch, all the siblings' sizes are known, and
        no split above shares rows out.
        """
        if self.parent is None or any(step.split.missing_branch is None for step in self.route):
            return []
        rows = {}
        for sibling in self.parent.children(self.route[-1].split):
            if sibling.stats is None:
                return []
            rows[sibling] = sibling.stats.item(ROWS)
        if max(rows, key=rows.__getitem__) is not self:
            return []
        return [sibling for sibling, size in rows.items() if size and sibling is not self]

    @property
    def centre(self) -> Centre:
        """What a regression's sums are taken about: the `rough_centre` here, or else above."""
        node: CountedNode | None = self
        while node is not None:
            if node.rough_centre:
                return Centre(node.rough_centre.mean, node.rough_centre.deviation or 1.0)
            node = node.parent
        return Centre(0.0, 1.0)

    def estimate_centre(self, stats: Array) -> None:
        """Set `rough_centre` from a regression's statistics."""
        self.rough_centre = Centre(stats.item(MEAN), stats.item(DEVIATION))


class CountRequest(NamedTuple):
    node: CountedNode
    grouping: Grouping


class CountCache:
    """Counts one set of rows on request, and keeps the answers in the nodes below its `root`."""

    def __init__(self, rows: CountedRows) -> None:
        self.rows = rows
        self.root = CountedNode()
        self.empty_stats = np.zeros(rows.y.target.width)
        """The statistics of no rows."""
        self._query_results: dict[bytes, pd.DataFrame] = {}
        self._nodes_with_counts: set[CountedNode] = set()
        self._bytes = 0
        self._lock = threading.Lock()

    # The statistics of whole nodes

    def stats(self, nodes: Sequence[CountedNode]) -> Array:
        """The nodes' statistics without class weights, as (nodes, statistics).

        The unknown ones take one scan. In a regression, a node whose centre turns out to be far
        from its mean takes a second scan, about that mean.
        """
        for is_last_try in (False, True):
            unknown = [node for node in dict.fromkeys(nodes) if node.stats is None]
            centres = [node.centre for node in unknown]
            counted = self._scan([CountRequest(node, _ALL_TOGETHER) for node in unknown])
            for node, centre, counts in zip(unknown, centres, counted, strict=True):
                stats = counts.stats[0] if len(counts.stats) else self.empty_stats
                self.offer_stats(node, stats, centre)
                if is_last_try:
                    node.stats = stats
        return np.array([node.stats for node in nodes]).reshape(len(nodes), len(self.empty_stats))

    def root_stats(self) -> Array:
        """The statistics of all the rows, without class weights."""
        return np.asarray(self.stats([self.root])[0])

    def tree_stats(self, tree: Tree, roots: Sequence[CountedNode] = ()) -> Array:
        """The statistics of a tree's nodes. One scan counts the leaves, and the others are sums.

        The tree starts at the cache's root, unless it is a forest that hangs from other `roots`.
        """
        by_index = dict(zip(tree.roots.tolist(), roots or [self.root], strict=True))
        inner = np.flatnonzero(~tree.is_leaf).tolist()
        for index, split in zip(inner, tree.splits.present(), strict=True):
            by_index.update(zip(tree.children(index), by_index[index].children(split), strict=True))
        nodes = [by_index[index] for index in range(len(tree))]
        if self.rows.is_regression:
            for node, basis in zip(nodes, tree.bases, strict=True):
                if node.rough_centre is None:
                    node.estimate_centre(basis)

        stats = np.zeros((len(tree), len(self.empty_stats)))
        stats[tree.is_leaf] = self.stats([nodes[index] for index in np.flatnonzero(tree.is_leaf)])
        stats = tree.merged_upwards(stats, self.rows.y.target.merge)
        for node, node_stats in zip(nodes, stats, strict=True):
            if node.stats is None:
                node.stats = node_stats
        return stats

    def offer_stats(self, node: CountedNode, stats: Array, centre: Centre) -> None:
        """Give a node its statistics, unless they were summed about too distant a centre.

        In that case they only improve its `rough_centre`, and it is counted again when next needed.
        """
        if self.rows.is_regression and stats[ROWS]:
            node.estimate_centre(stats)
            if 0 < stats[DEVIATION] < _LEAST_DEVIATION * abs(stats[MEAN] - centre.mean):
                return
        node.stats = stats

    # Counts by a key

    def counts(self, requests: Sequence[CountRequest]) -> dict[CountRequest, Counts]:
        """Answer requests, in at most one scan. Either all have a window, or none has."""
        answers = _kept_answers(requests)
        if all(request in answers for request in requests):
            return answers
        acquire_cancellably(self._lock)
        try:
            answers = _kept_answers(requests)  # another thread may have just counted some
            unknown = [request for request in dict.fromkeys(requests) if request not in answers]
            return answers | self._count(unknown)
        finally:
            self._lock.release()

    def keep(self, node: CountedNode, name: Hashable, counts: Counts) -> None:
        """Store counts in a node. If the cache is over `_MOST_BYTES`, it is emptied first."""
        if self._bytes > _MOST_BYTES:
            holders = [*self._nodes_with_counts]
            self._nodes_with_counts = set()
            self._bytes = 0
            for holder in holders:
                holder.counts = {}
        if name not in node.counts:
            self._nodes_with_counts.add(node)
            self._bytes += counts.values.nbytes + counts.stats.nbytes + _OVERHEAD_BYTES
        node.counts[name] = counts

    def check_adds_up(self, parts: Array, whole: Array) -> None:
        """Refuse statistics whose rows do not add up to the whole's: the table has changed."""
        if abs(parts[:, ROWS].sum() - whole[ROWS]) > 1e-10 * whole[ROWS] + 1e-9:
            raise self.rows.table.rows_changed_error()

    def query(self, sql: str, *clauses: str) -> pd.DataFrame:
        """Run a query of COUNTED that is no `Scan`, and keep its result, which should be small."""
        digest = hashlib.sha256("".join([sql, *clauses]).encode(errors="replace")).digest()
        if digest not in self._query_results:
            self._query_results[digest] = self.rows.run(sql, *clauses)
        return self._query_results[digest]

    def _count(self, requests: Sequence[CountRequest]) -> dict[CountRequest, Counts]:
        """Answer new requests, and keep the answers.

        A split's largest branch needs no scan, if it can be had as its parent less its siblings.
        """
        requested = set(requests)
        answers: dict[CountRequest, Counts] = {}
        subtracted = {}
        for request in requests:
            terms = self._terms_of_subtraction(request)
            kept = _kept_answers(terms)  # these are held here, since `keep` may drop them
            if terms and terms[0] in kept and requested.issuperset(set(terms) - set(kept)):
                subtracted[request] = terms
                answers |= kept

        scanned = [request for request in requests if request not in subtracted]
        answers.update(zip(scanned, self._scan(scanned), strict=True))
        for request, (parent, *siblings) in subtracted.items():
            parts = [answers[sibling] for sibling in siblings]
            answers[request] = self._subtract(answers[parent], parts)
        for request in requests:
            if request.grouping.window is None:
                self.check_adds_up(answers[request].stats, self.stats([request.node])[0])
        for request in requests:
            self.keep(request.node, request.grouping, answers[request])
        return answers

    def _terms_of_subtraction(self, request: CountRequest) -> list[CountRequest]:
        """The requests from which this one follows: at the parent, and then at the siblings.

        The list is empty if subtraction will not do. Only whole numbers of rows are subtracted,
        since they leave no rounding error.
        """
        node, grouping = request
        are_whole = not (self.rows.is_regression or self.rows.weight)
        if not are_whole or grouping.window or node.parent is None:
            return []
        if grouping not in node.parent.counts or not node.smaller_siblings:
            return []
        return [CountRequest(other, grouping) for other in (node.parent, *node.smaller_siblings)]

    def _subtract(self, whole: Counts, parts: Sequence[Counts]) -> Counts:
        stats = whole.stats.copy()
        for part in parts:
            positions = whole.values.searchsorted(part.values).clip(max=len(stats) - 1)
            stats[positions] -= part.stats
            whole_has_values = np.array_equal(whole.values[positions], part.values, equal_nan=True)
            if not whole_has_values or (stats < 0).any():
                raise self.rows.table.rows_changed_error()
        has_rows = stats[:, ROWS] > 0
        return Counts(whole.values[has_rows], stats[has_rows])

    def _scan(self, requests: Sequence[CountRequest]) -> list[Counts]:
        if not requests:
            return []
        nodes = [*dict.fromkeys(request.node for request in requests)]
        index_of = {node: index for index, node in enumerate(nodes)}
        scan = Scan(
            rows=self.rows,
            routes=[node.route for node in nodes],
            centres=[node.centre for node in nodes],
            tasks=[(index_of[node], grouping) for node, grouping in requests],
        )
        return scan.run()


def _kept_answers(requests: Sequence[CountRequest]) -> dict[CountRequest, Counts]:
    answers = {request: request.node.counts.get(request.grouping) for request in requests}
    return {request: counts for request, counts in answers.items() if counts is not None}
