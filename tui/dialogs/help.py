"""The help: the concepts, the keys, and what the marks mean."""

from collections.abc import Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import ContentSwitcher

from tui.dialogs.glossary import CONCEPTS, MARKS
from tui.widgets.definitions import Definitions, Term
from tui.widgets.keys import key_hints
from tui.widgets.panel import Strips, tab_titles
from tui.widgets.theme import theme_of

FRAME = 5
"""The cells of a line that the border, the padding and the scrollbar take."""


class Help(ModalScreen[None]):
    """A screen with a tab each for the concepts, the keys and the marks."""

    DEFAULT_CSS = """
    Help ContentSwitcher { height: 1fr; border: round $accent; border-title-color: $foreground; }
    Help Definitions {
        padding: 0 1;
        overflow: hidden scroll;
        scrollbar-size-vertical: 1;
        scrollbar-color: $accent 60%;
        scrollbar-background: $background;
    }
    """
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,question_mark", "dismiss"),
        Binding("tab,right", "turn(1)"),
        Binding("shift+tab,left", "turn(-1)"),
    ]

    def __init__(self, keys: Mapping[str, Mapping[str, str]], marks: bool = True) -> None:
        """`keys` has a section for each group of actions, from their keys to what they do."""
        super().__init__()
        key_name = theme_of(self.app).key_name
        key_sections = {
            title: [Term(key_name(key), meaning) for key, meaning in group.items()]
            for title, group in keys.items()
        }
        self._pages = {
            "Concepts": Definitions(CONCEPTS, id="concepts"),
            "Keys": Definitions(key_sections, id="keys"),
        }
        if marks:
            terms = [Term(mark, meaning) for mark, meaning in MARKS.items()]
            self._pages["Marks"] = Definitions({"Marks": terms}, id="marks")
        self._open = 0
        self._switcher = ContentSwitcher(*self._pages.values(), initial="concepts", id="help")
        self._foot = Strips(id="foot")
        # Under a screen that lets it show through, the explorer would be painted too.
        self.styles.background = theme_of(self.app).background

    def compose(self) -> ComposeResult:
        yield self._switcher
        yield self._foot

    def on_mount(self) -> None:
        self.action_open(0)

    def on_resize(self) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        page = list(self._pages.values())[self._open]
        page.lay_out(max(self.app.size.width - FRAME, 1))

    def action_turn(self, steps: int) -> None:
        self.action_open((self._open + steps) % len(self._pages))

    def action_open(self, index: int) -> None:
        names, theme = list(self._pages), theme_of(self.app)
        page = self._pages[names[index]]
        self._open, self._switcher.current = index, page.id
        self._lay_out()
        self.set_focus(page, scroll_visible=False)
        titles = {f"screen.open({at})": name for at, name in enumerate(names)}
        self._switcher.border_title = tab_titles(titles, f"screen.open({index})", theme)
        following = names[(index + 1) % len(names)].lower()
        hints = [("Tab", following, "screen.turn(1)"), ("↑↓", "scroll", "")]
        hints.append(("Esc", "close", "screen.dismiss"))
        self._foot.show([key_hints(hints, self.app.size.width, theme)])
