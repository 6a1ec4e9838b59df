"""The nodes that the user has folded."""

from dtcore.tree import Node, Path


class Folding:
    """The paths of the folded nodes, and the reading order of the nodes that they leave on show."""

    def __init__(self) -> None:
        self.folded: set[Path] = set()

    def hides(self, path: Path) -> bool:
        return any(_is_above(fold, path) for fold in self.folded)

    def reveal(self, path: Path) -> None:
        self.folded = {fold for fold in self.folded if not _is_above(fold, path)}

    def unfold_below(self, path: Path) -> None:
        self.folded = {fold for fold in self.folded if fold[: len(path)] != path}

    def after(self, root: Node, path: Path) -> Path:
        """The next node on show, or the same one if it is the last."""
        lineage = root.lineage(path)
        if lineage[-1].children and path not in self.folded:
            return (*path, 0)
        for depth in reversed(range(len(path))):
            if path[depth] + 1 < len(lineage[depth].children):
                return (*path[:depth], path[depth] + 1)
        return path

    def before(self, root: Node, path: Path) -> Path:
        """The previous node on show, or the root itself."""
        if not path or path[-1] == 0:
            return path[:-1]
        path = (*path[:-1], path[-1] - 1)
        node = root.at(path)
        while node.children and path not in self.folded:
            path = (*path, len(node.children) - 1)
            node = node.children[-1]
        return path


def _is_above(one: Path, other: Path) -> bool:
    return len(one) < len(other) and other[: len(one)] == one
