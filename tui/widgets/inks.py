"""Colours for regions, and for the marks that must stand out on them."""

from functools import cache

from rich.style import Style
from textual.color import Color

from dtcore.export import class_colour
from tui.widgets.theme import Theme

REGION, FAINT_REGION = 0.14, 0.06
"""How much of a class's colour a region has, inside the selected node and outside it."""
LEAST_CONTRAST = 7.5, 3.3
"""On a dark background and on a light one, where darker marks would lose their hues."""
TEXTURES = " ·:/\\=~'-,;^`_\"!<>+|"
"""What fills each class's regions where there is no colour."""


def texture(label: int) -> str:
    return TEXTURES[label % len(TEXTURES)]


@cache
def ink(theme: Theme, label: int) -> Style:
    """A class's colour, made lighter or darker until it is plain to see on its own region."""
    own, background = Color.parse(class_colour(label)), Color.parse(theme.background)
    region, is_light = background.blend(own, REGION), background.brightness > 0.5
    for tenths in range(11):
        found = own.darken(tenths / 25) if is_light else own.lighten(tenths / 25)
        darker, lighter = sorted(_luminance(one) + 0.05 for one in (found, region))
        if lighter / darker >= LEAST_CONTRAST[is_light]:
            break
    return Style(color=found.hex6)


def _luminance(shade: Color) -> float:
    """Relative luminance, as WCAG defines it for contrast."""
    red, green, blue = (
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4
        for part in shade.normalized
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)
