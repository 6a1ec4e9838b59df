"""The folds of the tree's outline."""

from dtcore.tree import Node, Path


class Folding:
    """The folded nodes, and the line of each node on show, found without listing them all."""

    def __init__(self) -> None:
        self.folded: set[Path] = set()
        self._counted: tuple[Node, frozenset[Path]] | None = None
        self._hidden: dict[int, int] = {}

    def reveal(self, path: Path) -> None:
        self.folded = {fold for fold in self.folded if not _is_above(fold, path)}

    def unfold_below(self, path: Path) -> None:
        self.folded = {fold for fold in self.folded if fold[: len(path)] != path}

    def count(self, root: Node) -> int:
        """The number of lines. It also brings the folds up to date with the tree."""
        if self._counted != (root, frozenset(self.folded)):
            self._hidden, outer, kept = {}, None, set()
            for fold in sorted(self.folded):
                if root.has_path(fold) and root.at(fold).children:
                    kept.add(fold)
                    if outer is None or not _is_above(outer, fold):
                        outer, lineage = fold, root.lineage(fold)
                        for node in lineage:
                            self._hidden[id(node)] = (
                                self._hidden.get(id(node), 0) + lineage[-1].size - 1
                            )
            self.folded, self._counted = kept, (root, frozenset(kept))
        return self._lines(root)

    def _lines(self, node: Node) -> int:
        return node.size - self._hidden.get(id(node), 0)

    def line_of(self, root: Node, path: Path) -> int:
        self.count(root)
        steps = zip(root.lineage(path), path, strict=False)
        return sum(1 + sum(map(self._lines, node.children[:branch])) for node, branch in steps)

    def path_at(self, root: Node, line: int) -> Path:
        line = min(max(line, 0), self.count(root) - 1)
        node, path = root, []
        while line:
            line, branch = line - 1, 0
            while line >= (below := self._lines(node.children[branch])):
                line, branch = line - below, branch + 1
            node = node.children[branch]
            path.append(branch)
        return tuple(path)


def _is_above(one: Path, other: Path) -> bool:
    return len(one) < len(other) and other[: len(one)] == one
