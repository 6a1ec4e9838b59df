"""The colours of a picture on a white ground."""

from dtcore.diagram.palette import colour

WHITE, INK, QUIET, WARNING = "#ffffff", "#1c2430", "#414b5a", "#8a120c"
MIST, EDGE, BORDER, SLATE = "#f1f3f7", "#b4bcc8", "#9aa4b2", "#3b475c"
PALEST, DEEPEST = 0.04, 0.46
"""How much of a class's colour a fill has. All text keeps a contrast of 4.5 on the deepest."""


def fill(label: int, strength: float) -> str:
    return _mixed(WHITE, colour(label), PALEST + (DEEPEST - PALEST) * strength)


def outline(label: int) -> str:
    """A class's colour, dark enough to stand out from its own fill."""
    return _mixed(colour(label), INK, 0.25)


def _mixed(first: str, second: str, share: float) -> str:
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()
