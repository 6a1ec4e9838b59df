"""Growing under a limit on leaves, where the splits that remove most impurity are made first.

Splitting one node at a time would be slow. So the tree is grown a level at a time as usual, but
only as far as best-first growth could reach, and its order is then played through on the result.
"""

import heapq

import numpy as np

from dtcore.training.best_splits import BestSplits
from dtcore.training.dataset import NodeBatch
from dtcore.tree.splits import NONE, Splits
from dtcore.tree.stop import CODE, Stop
from dtcore.tree.target import Target
from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array, where


def worth(target: Target, best: BestSplits, whole: Array) -> Array:
    """How much of the whole tree's impurity each node's best split removes."""
    weight = target.weight(best.stats) / target.weight(whole)
    drop = best.winning_drop * (best.winning_drop > best.selection.tolerance)
    removed = weight * drop * (target.unit(best.stats) / target.unit(whole)) ** 2
    mantissa, exponent = np.frexp(removed)  # rounded, so that those that differ by noise tie
    return np.asarray(np.ldexp(np.rint(mantissa * 2.0**33), exponent - 33))


class Budget:
    """Keeps growth to the splits that may be among the first `allowance` to be made.

    A split's *bottleneck* is the least worth on the way to it, its own included. Best-first growth
    makes splits in the order of their bottlenecks, so only the largest of those can be reached.
    """

    def __init__(self, allowance: int, whole: Array) -> None:
        self.allowance, self.whole = allowance, whole
        self._largest = np.zeros(0)
        self._found: list[tuple[Array, Array, Array]] = []

    def afford(
        self, numbers: Array, batch: NodeBatch, best: BestSplits, splits: Splits, above: Array
    ) -> tuple[Splits, Array]:
        """The splits that are within reach, and each node's bottleneck."""
        own = worth(batch.dataset.target, best, self.whole)
        self._found.append((numbers, own, splits.branches))
        bottleneck = np.minimum(own, above)
        self._largest = np.concatenate((self._largest, bottleneck[splits.branches > 0]))
        if len(self._largest) > self.allowance:
            self._largest = np.partition(self._largest, -self.allowance)[-self.allowance :]
            within = bottleneck >= self._largest[0]
            splits = splits.take(np.where(within, np.arange(len(splits)), NONE))
        return splits, bottleneck

    def spend(self, tree: Tree, place: Array, spare: int) -> Tree | None:
        """The tree that best-first growth makes with so many more leaves.

        There is none if that needs a split that seemed out of reach. It can, where a split with
        many branches does not fit, and leaves room for others.
        """
        worths, branches = np.zeros(len(tree)), np.zeros(len(tree), np.intp)
        for numbers, own, counts in self._found:
            worths[place[numbers]], branches[place[numbers]] = own, counts
        unmade = branches > 0
        queue = [(-worths.item(root), root) for root in tree.roots.tolist() if unmade[root]]
        heapq.heapify(queue)
        while queue and spare > 0:
            node = heapq.heappop(queue)[1]  # of equals, the first in reading order
            if (added := branches.item(node) - 1) <= spare:
                if not (children := tree.children(node)):
                    return None
                spare, unmade[node] = spare - added, False
                for child in children:
                    if branches.item(child):
                        heapq.heappush(queue, (-worths.item(child), child))
        tree.stop[where(unmade)] = CODE[Stop.LEAVES]
        return tree.cut(unmade, Stop.LEAVES)
