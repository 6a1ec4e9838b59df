"""The SQL that tells at which of some nodes a row is."""

from collections import defaultdict
from collections.abc import Sequence

from dtcore.database.columns import SqlColumns
from dtcore.tree.region import region_along
from dtcore.tree.split import Branch
from dtcore.util.sql import ALWAYS, NESTED_DEPTH, case, chained


class Routing:
    """Gives each row a *place*: the number of its node, or a later one if it is shared out.

    A row is shared out from a split at which it has no branch. It then counts, with some share, at
    each of the nodes below. The nodes are of one tree, and none is above another.
    """

    def __init__(
        self, columns: SqlColumns, routes: Sequence[Sequence[Branch]], wanted: Sequence[str] = ()
    ) -> None:
        """A row that is at a node whole has no place if it fails that node's `wanted` condition."""
        self._numbers = [case([(own, node)]) for node, own in enumerate(wanted)] or [
            *map(str, range(len(routes)))
        ]
        self.columns, self.routes = columns, routes
        self.shared: list[list[int]] = []
        """The nodes of each later place."""
        first, whole = routes[0], 0
        while all(own[whole : whole + 1] == first[whole : whole + 1] != () for own in routes):
            if self.columns.shares_out(first[whole].split):
                break
            whole += 1
        self.condition = self._reaches(first[:whole]) or ALWAYS
        """What all the nodes' rows have in common, which a database may have an index for."""
        self.place = self._place([*range(len(routes))], whole, NESTED_DEPTH)

    def _reaches(self, route: Sequence[Branch]) -> str:
        return self.columns.all_of(region_along(route))

    def _place(self, nodes: list[int], depth: int, nesting: int) -> str:
        """For the rows that have come whole to the nodes' common ancestor at this depth."""
        rest = [self.routes[node][depth:] for node in nodes]
        if not rest[0]:
            return self._numbers[nodes[0]]
        if len(nodes) == 1 or not nesting:
            whens = [
                (self._reaches(own), self._numbers[node])
                for own, node in zip(rest, nodes, strict=True)
            ]
            splits = {split for own in rest for split, _ in own}
        else:
            below = defaultdict(list)
            for own, node in zip(rest, nodes, strict=True):
                below[own[0]].append(node)
            whens = [
                (self._reaches([branch]), self._place(own, depth + 1, nesting - 1))
                for branch, own in below.items()
            ]
            splits = {split := rest[0][0].split}
            if len(below) == split.branches and not self.columns.shares_out(split):
                return case(whens[:-1], whens[-1][1])
        if not any(map(self.columns.shares_out, splits)):
            return case(whens)
        self.shared.append(nodes)
        return case(whens, len(self.routes) + len(self.shared) - 1)

    @property
    def links(self) -> list[tuple[int, int]]:
        """Each place with each of its nodes."""
        later = enumerate(self.shared, len(self.routes))
        own = [(node, node) for node in range(len(self.routes))]
        return own + [(place, node) for place, nodes in later for node in nodes]

    @property
    def share(self) -> str:
        """How much of a row with some `place` is at a `node`."""
        fields, whens = self.columns.fields, []
        for node in sorted({node for nodes in self.shared for node in nodes}):
            regions = region_along(self.routes[node]).items()
            factors = [self.columns.share(fields[column], own) for column, own in regions]
            whens.append((node, chained(" * ", factors)))
        return case([("place = node", "1e0")], case(whens, of="node"))
