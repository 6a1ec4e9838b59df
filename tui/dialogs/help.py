"""The help: the keys, the concepts, and what the marks mean."""

from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from dtcore.tree import SEEN_LABEL
from tui.dialogs.dialog import Backdrop
from tui.dialogs.glossary import CONCEPTS
from tui.widgets.definitions import GUTTER, Sections, definitions
from tui.widgets.lines import FAR, Lines
from tui.widgets.panel import Panel
from tui.widgets.tabs import tab_titles
from tui.widgets.theme import Theme, theme_of

NARROWEST_COLUMN, WIDEST_COLUMN, FRAME = 54, 76, 4

MARKS = {
    "→ ▲ yes": "A leaf that predicts the class ▲, which is yes; an inner card says so at its foot",
    "●549": "549 rows of the class ●",
    "Age?": "The split under the cursor, whose branches are dashed until Enter makes it",
    "#3 Loyal": "Leaf 3, which is named Loyal",
    "▸ 37 leaves": "A folded node. ↓ or Space opens it",
    "car +2": "The category car and two more. Select it to read them all",
    "(3 of 4)": "A group of three of the column's four categories",
    "✓": "The split that the node has",
    "4/7": "The fourth of the column's seven thresholds or groupings",
    "known": "The gini and entropy are of the rows whose value is known",
    "tie": "Scores the same as another column; the earlier one goes first",
    "low gain": "Too little gain for the algorithm to take it",
    "chance": "Its many categories would gain as much by chance",
    "n.s.": "Not significant, so CHAID does not take it",
    "heuristic": "A good grouping, which may not be the best",
    "grid": "Only some thresholds were tried, as in a database",
    "✎": "A hand-made condition: growing and pruning keep it",
    "!": "The leaf's training and holdout rates differ beyond chance",
    f"({SEEN_LABEL})": "Choices were made with the holdout in sight, which may flatter its score",
    "or ?": "Short for: or missing",
    "12h": "Row 12, which is in the holdout",
}


class _Page(Lines):
    """One of the help's tabs."""

    def __init__(self, name: str, sections: Sections) -> None:
        self.name, self.sections = name, sections
        self.content: list[Text] = []

    def lines(self, width: int, height: int) -> list[Text]:
        return self.in_sight(self.content, height)


class Help(Backdrop):
    """The dialog with a tab each for the keys, the concepts and the marks."""

    DEFAULT_CSS = "Help Panel { padding: 0 1; background: $background; position: absolute; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,question_mark,f1,enter", "dismiss"),
        Binding("tab,right,l", "turn(1)"),
        Binding("shift+tab,left,h", "turn(-1)"),
        Binding("down,j", "scroll(1)"),
        Binding("up,k", "scroll(-1)"),
        Binding("pagedown,space", "page(1)"),
        Binding("pageup", "page(-1)"),
        Binding("end", f"scroll({FAR})"),
        Binding("home", f"scroll({-FAR})"),
    ]

    def __init__(self, keys: dict[str, dict[str, str]], marks: bool = True) -> None:
        """`keys` has a section for each group of actions, from their keys to what they do."""
        super().__init__()
        name = theme_of(self.app).key_name
        named = {title: {name(key): own[key] for key in own} for title, own in keys.items()}
        self.pages = [_Page("Keys", named), _Page("Concepts", CONCEPTS)]
        if marks:
            self.pages.append(_Page("Marks", {"Marks": MARKS}))
        self.at, self.panel = 0, Panel(self.pages[0], "help")

    def compose(self) -> ComposeResult:
        yield self.panel

    def on_resize(self) -> None:
        """Take the fewest columns that leave nothing to scroll, or else as many as fit."""
        theme, (width, height) = theme_of(self.app), self.size
        most = max((width - FRAME + GUTTER) // (NARROWEST_COLUMN + GUTTER), 1)
        for columns in range(1, most + 1):
            own = min(columns * (WIDEST_COLUMN + GUTTER) - GUTTER + FRAME, width)
            tallest = self._set_pages(own - FRAME, columns, theme) + 2
            if tallest <= height:
                break
        self.panel.styles.width = own
        self.panel.styles.offset = (width - own) // 2, max(height - tallest, 0) // 2
        self._draw()

    def _set_pages(self, width: int, columns: int, theme: Theme) -> int:
        """Gives the length of the longest."""
        for page in self.pages:
            page.content = definitions(page.sections, width, columns, theme)
        return max(len(page.content) for page in self.pages)

    def _draw(self) -> None:
        self.panel.view = page = self.pages[self.at]
        self.panel.styles.height = min(len(page.content) + 2, self.size.height)
        tabs = [(one.name, f"screen.open({at})") for at, one in enumerate(self.pages)]
        open_style = theme_of(self.app).key + Style(reverse=True)
        title = tab_titles(tabs, self.at, self.panel.size.width, open_style)
        following = self.pages[(self.at + 1) % len(self.pages)].name.lower()
        self.panel.draw(True, title, f"Tab {following} · Esc closes")

    def on_panel_resized(self) -> None:
        self._draw()

    def on_panel_touched(self, touched: Panel.Touched) -> None:
        touched.act()
        self._draw()

    def action_open(self, at: int) -> None:
        self.at = at % len(self.pages)
        self._draw()

    def action_turn(self, steps: int) -> None:
        self.action_open(self.at + steps)

    def action_scroll(self, lines: int) -> None:
        self.panel.view.move(lines)
        self._draw()

    def action_page(self, pages: int) -> None:
        self.action_scroll(pages * max(self.panel.size.height - 1, 1))
