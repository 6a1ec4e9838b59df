"""CHAID's merging of categories, for many columns and nodes at once.

A *segment* is one column at one node. Its categories stand in *slots*, with the missing rows last.
A merge empties the later of two slots into the earlier.
"""

from dataclasses import dataclass

import numpy as np

from dtcore.algorithm.chaid import LEAST_LOG_P, log_alpha
from dtcore.algorithm.significance import compare
from dtcore.errors import Progress
from dtcore.training.constraints import Constraints
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array, where
from dtcore.util.numeric import first_best

SAME_LOG_P = 1e-9


@dataclass(frozen=True, eq=False)
class Merges:
    """Each segment's merges in order, down to two groups. CHAID makes only the first ones."""

    pairs: Array
    """(segments, slots, 2). Those after the last merge are (0, 0)."""
    alike: Array
    """How many are made because the pair does not differ."""
    made: Array
    """Those, and then the ones that are made because a group is too small."""
    groups: Array
    """(segments, slots, statistics), when all of those have been made."""


class Merger:
    """Makes one merge in every segment at a time, and tests only the pairs that this changes."""

    def __init__(self, constraints: Constraints, stats: Array, free: Array) -> None:
        """`stats` is (segments, slots, statistics). A `free` slot may merge with any other."""
        self.constraints, self.target = constraints, constraints.schema.target
        self.stats, self.free, self.filled = stats.copy(), free, stats[..., ROWS] > 0
        # For each pair of slots, both ways round. It is −∞ if they may not merge.
        self.log_p = np.full((*free.shape, free.shape[1]), -np.inf)

    def run(self, progress: Progress) -> Merges:
        alphas, (count, slots) = self.constraints.algorithm.alphas, self.free.shape
        assert alphas is not None
        for slot in range(slots - 1):
            progress("", 0)
            segments = where(self.filled[:, slot])
            self._test(segments, np.full(len(segments), slot), start=slot)
        alike, made = np.zeros((2, count), np.intp)
        merges = Merges(np.zeros((count, slots, 2), np.intp), alike, made, self.stats.copy())
        for step in range(slots - 2):
            progress("", 0)
            if not len(live := where(self.filled.sum(axis=1) > 2)):
                break
            log_p = self.log_p.reshape(count, -1)
            log_p = log_p if len(live) == count else log_p[live]
            pair = np.column_stack(np.divmod(first_best(log_p, SAME_LOG_P), slots))
            is_alike = (alike[live] == step) & (log_p.max(axis=1) > log_alpha(alphas.merge))
            smallest, too_small = self._smallest(live)
            forced = (made[live] == step) & ~is_alike & too_small
            nearest = first_best(self.log_p[live, smallest], SAME_LOG_P)
            pair[forced] = np.sort(np.column_stack((smallest, nearest))[forced])
            self._merge(live, pair)
            merges.pairs[live, step], taken = pair, live[is_alike | forced]
            alike[live[is_alike]] += 1
            made[taken] += 1
            merges.groups[taken] = self.stats[taken]
        return merges

    def _smallest(self, segments: Array) -> tuple[Array, Array]:
        """The slot of the smallest group among those that are too small, and whether any is."""
        stats = self.stats[segments]
        rows, weight = stats[..., ROWS], self.target.weight(stats)
        small = self.filled[segments] & ~self.constraints.large_enough(rows, weight)
        return first_best(np.where(small, -rows, -np.inf), 1e-6), np.asarray(small.any(axis=1))

    def _merge(self, segments: Array, pair: Array) -> None:
        kept, gone = pair.T
        self.stats[segments, kept] = self.target.merge(self.stats[segments[:, None], pair])
        self.stats[segments, gone], self.filled[segments, gone] = 0, False
        self.log_p[segments, gone] = self.log_p[segments, :, gone] = -np.inf
        self._test(segments, kept)

    def _test(self, segments: Array, slot: Array, start: int = 0) -> None:
        """One slot of each segment against those, from `start` on, that it may merge with."""
        filled, own = self.filled[segments], (np.arange(len(segments)), slot)
        place = filled.cumsum(axis=1)
        distance = np.abs(place - place[own][:, None])
        allowed = filled & ((distance == 1) | (self.free[segments] & (distance > 0)))
        allowed[:, :start] = False
        at, other = allowed.nonzero()
        segments, slot = segments[at], slot[at]
        both = np.stack((self.stats[segments, slot], self.stats[segments, other]), axis=1)
        log_p = np.maximum(compare(self.target, both).log_p, LEAST_LOG_P)
        self.log_p[segments, slot, other] = self.log_p[segments, other, slot] = log_p
