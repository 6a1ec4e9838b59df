"""What the chooser and the file browser share: previewing what is under the cursor."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Protocol

from rich.text import Text

from dtcore.read import Source
from dtcore.session import preview_file
from tui.runtime.jobs import Task, Work
from tui.runtime.recovery import Recovery
from tui.screens.base import BaseScreen
from tui.screens.first import FirstScreen
from tui.screens.preview import Content, Preview
from tui.state.loading import Loaded
from tui.widgets.lines import CursorList
from tui.widgets.theme import BOLD, DIM


class Opener(Protocol):
    """The application, as the chooser sees it."""

    @property
    def recovery(self) -> Recovery: ...

    def options_with(self, reading: Mapping[str, Any]) -> dict[str, Any]: ...

    def open(
        self, source: Source, screen: BaseScreen, reading: dict[str, Any] | None = None
    ) -> None: ...

    def loading(self, source: Source, reading: Mapping[str, Any]) -> Work[Loaded]: ...

    def show_loaded(self, loaded: Loaded) -> None: ...

    @property
    def database(self) -> str: ...

    def offer_recovery(self) -> None: ...


class OpeningScreen(FirstScreen):
    """A list of things to open, beside a preview."""

    def __init__(self, opener: Opener, items: CursorList) -> None:
        self.opener, self.preview = opener, Preview()
        super().__init__(items, self.preview)

    def previewing(self, lane: str, source: str, reading: Mapping[str, str]) -> Task[Content]:
        options = self.opener.options_with({**reading, "query": None, "table": None})
        return Task(lane, (source, options), "Reading", partial(preview_file, source, options))

    def draw_head(self) -> None:
        self.head.show(
            [Text.assemble((" dtree-tui", BOLD), (" · decision trees, one split at a time", DIM))]
        )

    def clicked_again(self) -> None:
        self.action_take()

    def action_take(self) -> None:
        raise NotImplementedError
