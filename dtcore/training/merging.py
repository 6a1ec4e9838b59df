"""CHAID's merging of categories, for many columns and nodes at once.

A *segment* is one column at one node. Its categories stand in *slots*, with the missing rows last.
A merge empties the later of two slots into the earlier.
"""

from dataclasses import dataclass

import numpy as np

from dtcore import progress
from dtcore.algorithm.chaid import LEAST_LOG_P, log_alpha
from dtcore.algorithm.significance import compare
from dtcore.training.constraints import Constraints
from dtcore.tree.target import ROWS, Target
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
    large_enough: Array
    """Those, and then the ones that are made because a group is too small."""
    made: Array
    """Those, and then the one by which floating missing rows join a group, if they do."""
    groups: Array
    """(segments, slots, statistics), when all of those have been made."""


class Merger:
    """Makes one merge in every segment at a time, and tests only the pairs that this changes."""

    def __init__(
        self, constraints: Constraints, stats: Array, free: Array, floating: Array
    ) -> None:
        """`stats` is (segments, slots, statistics), and the others are (segments, slots).

        A `free` slot may merge with any other. So may a `floating` one, which holds the missing
        rows of an ordered column, but it waits until the known values have merged.
        """
        self.constraints, self.target = constraints, constraints.schema.target
        self.stats, self.free, self.floating = stats.copy(), free | floating, floating
        self.filled = (stats[..., ROWS] > 0) & ~floating
        count, slots = free.shape
        # For each pair of slots, both ways round. It is −∞ if they may not merge.
        self.log_p = np.full((count, slots, slots), -np.inf)
        self.pairs = np.zeros((count, slots, 2), np.intp)
        self.made = np.zeros(count, np.intp)

    def run(self) -> Merges:
        significance = self.constraints.algorithm.significance
        assert significance is not None
        for slot in range(self.filled.shape[1] - 1):
            progress.checkpoint()
            segments = where(self.filled[:, slot])
            self._test(segments, np.full(len(segments), slot), start=slot)
        self._merge_likest(log_alpha(significance.merge))
        alike = self.made.copy()
        self._merge_small()
        large_enough = self.made.copy()
        self._place_missing()
        made, groups = self.made.copy(), self.stats.copy()
        self._merge_likest(-np.inf)
        return Merges(
            pairs=self.pairs, alike=alike, large_enough=large_enough, made=made, groups=groups
        )

    def _merge_likest(self, above: float) -> None:
        """The pair with the largest log p, while that is `above` this and over two are left."""
        count, slots = self.filled.shape
        live = np.arange(count)
        while len(live := live[self.filled[live].sum(axis=1) > 2]):
            progress.checkpoint()
            log_p = self.log_p.reshape(count, -1)[live]
            pair = np.column_stack(np.divmod(first_best(log_p, SAME_LOG_P), slots))
            is_alike = log_p.max(axis=1) > above
            live = live[is_alike]
            self._merge(live, pair[is_alike])

    def _merge_small(self) -> None:
        """The smallest group that is too small joins the one most like it, until none is."""
        while True:
            progress.checkpoint()
            small = self.filled & ~self._is_large_enough(self.stats)
            groups = (self.filled | self.floating).sum(axis=1)
            if not len(live := where(small.any(axis=1) & (groups > 2))):
                return
            smallest = first_best(np.where(small[live], -self.stats[live, :, ROWS], -np.inf), 1e-6)
            self._merge(live, self._with_likest(live, smallest))

    def _place_missing(self) -> None:
        """They join the group most like them, if that gives a smaller p or they are too few."""
        segments, slot = self.floating.nonzero()
        self.filled[segments, slot] = True
        self._test(segments, slot)
        pair = self._with_likest(segments, slot)
        apart = self.stats[segments]
        joined = merged(self.target, apart, pair)
        log_p_apart, log_p_joined = (compare(self.target, own).log_p for own in (apart, joined))
        joins = log_p_joined < log_p_apart - SAME_LOG_P
        joins |= ~self._is_large_enough(self.stats[segments, slot])
        joins &= self.filled[segments].sum(axis=1) > 2
        self._merge(segments[joins], pair[joins])

    def _is_large_enough(self, stats: Array) -> Array:
        return self.constraints.large_enough(stats[..., ROWS], self.target.weight(stats))

    def _with_likest(self, segments: Array, slot: Array) -> Array:
        """(segments, 2): each one's slot and the allowed one with the largest p, in order."""
        likest = first_best(self.log_p[segments, slot], SAME_LOG_P)
        return np.sort(np.column_stack((slot, likest)))

    def _merge(self, segments: Array, pair: Array) -> None:
        kept, gone = pair.T
        self.pairs[segments, self.made[segments]] = pair
        self.made[segments] += 1
        self.stats[segments] = merged(self.target, self.stats[segments], pair)
        self.filled[segments, gone] = False
        self.log_p[segments, gone] = self.log_p[segments, :, gone] = -np.inf
        self._test(segments, kept)

    def _test(self, segments: Array, slot: Array, start: int = 0) -> None:
        """One slot of each segment against those, from `start` on, that it may merge with."""
        filled, own = self.filled[segments], (np.arange(len(segments)), slot)
        place = filled.cumsum(axis=1)
        distance = np.abs(place - place[own][:, None])
        is_free = self.free[segments] | self.free[segments, slot, None]
        allowed = filled & ((distance == 1) | (is_free & (distance > 0)))
        allowed[:, :start] = False
        at, other = allowed.nonzero()
        segments, slot = segments[at], slot[at]
        both = np.stack((self.stats[segments, slot], self.stats[segments, other]), axis=1)
        log_p = np.maximum(compare(self.target, both).log_p, LEAST_LOG_P)
        self.log_p[segments, slot, other] = self.log_p[segments, other, slot] = log_p


def merged(target: Target, stats: Array, pair: Array) -> Array:
    """(segments, slots, statistics), with the later slot of each pair emptied into the earlier."""
    segments, after = np.arange(len(stats)), stats.copy()
    after[segments, pair[:, 0]] = target.merge(stats[segments[:, None], pair])
    after[segments, pair[:, 1]] = 0
    return after
