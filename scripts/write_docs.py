"""Writes the parts of the manual that come from the app: its pictures, keys and marks."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from tui.actions.registry import ACTIONS, keys_by_group
from tui.app import ExplorerApp
from tui.dialogs.glossary import MARKS

DOCS = Path(__file__).resolve().parents[1] / "docs"
SIZE = 146, 38
CELL, BELOW_BASELINE = (12.2, 24.65), 6.15  # as Rich draws them
OVERLAP = 0.5
BLOCKS = re.compile(
    r'<text class="([^"]+)" x="([^"]+)" y="([^"]+)"[^>]*>((?:&#160;)*[▁-▏](?:[▁-▏]|&#160;)*)</text>'
)
# The table, the options and the keys to press.
PICTURES = {
    "explorer": ("titanic", {}, "enter ]"),
    "predictions": ("iris", {"max_leaves": 3}, "g 3"),
    "segments": (
        "credit",
        {
            "holdout": 0.3,
            "cost": "bad=5",
            "max_leaves": 6,
            "min_samples_leaf": 40,
            "features": "checking_status,duration,credit_amount,age",
        },
        "g 4",
    ),
    "pruning": ("credit", {"holdout": 0.3}, "g p enter"),
}


def key_tables():
    lines = []
    for group, keys in keys_by_group().items():
        lines += ["", f"| {group} | |", "|---|---|"]
        for shown_keys, title in keys.items():
            quoted = " ".join(f"`{key}`" for key in shown_keys.split())
            lines.append(f"| {quoted} | {title} |")
    lines += ["", "These commands have no key of their own, and are in the palette:", ""]
    return lines + [f"- {action.title}" for action in ACTIONS.values() if not action.keys]


def mark_table():
    rows = [f"| `{mark}` | {meaning} |" for mark, meaning in MARKS.items()]
    return ["", "| Mark | Meaning |", "|---|---|", *rows]


GENERATED = {"keys.md": key_tables, "panels.md": mark_table}
"""The pages that end in generated lines, after a comment that says so."""


def current_page(name):
    written, end_of_comment, _ = (DOCS / name).read_text(encoding="utf-8").partition("-->")
    return "\n".join([written + end_of_comment, *GENERATED[name]()]) + "\n"


def rectangles(text):
    """A run of block characters as shapes, since most fonts leave stripes between their lines."""
    style, x, bottom, glyphs = text[1], float(text[2]), float(text[3]) + BELOW_BASELINE, text[4]
    shapes = []
    for at, glyph in enumerate(glyphs.replace("&#160;", " ")):
        if glyph != " ":
            eighths = ord(glyph) - ord("▀")
            across, up = (8, eighths) if eighths <= 8 else (16 - eighths, 8)
            width, height = CELL[0] * across / 8 + OVERLAP, CELL[1] * up / 8
            left = x + at * CELL[0]
            shapes.append(f"M{left:.1f} {bottom:.1f}h{width:.1f}v-{height:.1f}h-{width:.1f}z")
    return f'<path class="{style}" shape-rendering="crispEdges" d="{"".join(shapes)}"/>'


async def picture(table, options, keys):
    app = ExplorerApp(table, options)
    async with app.run_test(size=SIZE) as pilot:
        for key in keys.split():
            await pilot.press(key)
            while not getattr(app.screen, "settled", True):
                await pilot.pause(0.05)
        await pilot.pause(0.2)
        svg = app.export_screenshot(title=f"dtree-tui {table}")
    app.close_recovery()
    svg = BLOCKS.sub(rectangles, svg).replace("<text ", '<text xml:space="preserve" ')
    return re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)  # it is to fetch nothing


if __name__ == "__main__":
    for page in GENERATED:
        (DOCS / page).write_text(current_page(page), encoding="utf-8")
    (DOCS / "pictures").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state
        for name, scene in PICTURES.items():
            svg = asyncio.run(picture(*scene))
            (DOCS / "pictures" / f"{name}.svg").write_text(svg, encoding="utf-8")
