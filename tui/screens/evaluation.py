"""The screen that shows a frozen tree on other rows, and the browser that asks for them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult, SystemCommand
from textual.binding import ActiveBinding, Binding, BindingType
from textual.containers import Container

from dtcore import text
from dtcore.database import is_server_or_database_file
from dtcore.errors import DtreeError, NoTableChosen
from dtcore.explain import EMPTY_LEAF_RULE, path_name
from dtcore.read import Source
from dtcore.session import Change, EvaluatedTree, evaluate_tree, refit_to_evaluated
from dtcore.state import ModelState
from tui.dialogs.dialog import Question
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import Form
from tui.dialogs.saving import export_evaluation, lane_of
from tui.runtime.jobs import Work
from tui.screens.base import BaseScreen
from tui.screens.browser import Browser, Opener
from tui.screens.evaluation_panels import (
    Changes,
    ChangesPanel,
    Nodes,
    NodesPanel,
    Summary,
    SummaryPanel,
)
from tui.screens.tables import TableChooser
from tui.state.loading import Catalog, catalog_of, is_quick
from tui.state.open_tree import Message
from tui.state.session import Session
from tui.widgets.panel import Panel, tab_titles
from tui.widgets.text import apart, plain
from tui.widgets.theme import BOLD, DIM, theme_of

MOST_LABELS, PATIENCE = 30, 0.5
WIDE_FROM = 140
"""The width from which the columns stand beside the scores, and not in a tab behind the nodes."""


class EvaluationBrowser(Browser):
    """The file browser, for the rows to evaluate a tree on."""

    def __init__(
        self, opener: Opener, model: ModelState, typed: str, show: Callable[[EvaluatedTree], object]
    ) -> None:
        super().__init__(opener, typed, lambda _: None)
        self.model, self.show_evaluation = model, show
        self.heading = "Evaluate the tree, unchanged, on the rows of a file"
        schema = model.schema
        query, location = schema.options.query, schema.origin.location
        if model.dataset and query and not is_server_or_database_file(location):
            self.reading["query"] = query  # it derives the tree's columns

    def on_mount(self) -> None:
        """A tree in a database is most likely to be evaluated on another of its tables."""
        origin = self.model.schema.origin
        source = origin.connection or origin.location or ""
        if self.model.dataset and is_server_or_database_file(source):
            self.jobs.start("open", "Reading", partial(catalog_of, source), self._finished)

    def open_file(self, source: Source, reading: dict[str, Any]) -> None:
        def work() -> EvaluatedTree | Catalog:
            try:
                return self._evaluating(source, reading)()
            except NoTableChosen as several:
                return Catalog(source, several.name, several.tables)

        self.jobs.patience = PATIENCE if is_quick(source) else 0
        self.jobs.start("open", "Reading", work, self._finished)

    def _evaluating(self, source: Source, reading: dict[str, Any]) -> Work[EvaluatedTree]:
        return partial(evaluate_tree, self.model, source, reading, {})

    def _finished(self, found: EvaluatedTree | Catalog) -> None:
        if not isinstance(found, Catalog):
            self.show_evaluation(found)
        elif found.tables:
            work = partial(self._evaluating, found.source)
            self.app.push_screen(
                screen := TableChooser(self.opener, found, work, self.show_evaluation)
            )
            screen.say("Choose the rows to evaluate the tree on. Esc goes to your files.")


class EvaluationScreen(BaseScreen):
    """Then and now at every node. Only refitting, which is asked for by name, changes the tree."""

    DEFAULT_CSS = """
    #evaluation { height: 1fr; layout: grid; grid-size: 1; grid-rows: auto 1fr; }
    #evaluation SummaryPanel { max-height: 48vh; }
    #evaluation.-wide { grid-size: 2; }
    #evaluation.-wide ChangesPanel { max-height: 25vh; }
    #evaluation.-wide NodesPanel { column-span: 2; }
    #evaluation.-zoomed { layout: vertical; }
    #evaluation.-zoomed SummaryPanel { max-height: 100%; }
    """
    AUTO_FOCUS = "NodesPanel"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "back"),
        Binding("tab", "panel(1)", "panel"),
        Binding("shift+tab", "panel(-1)", show=False),
        Binding("ctrl+e", "export", "export"),
        Binding("z", "zoom", "zoom"),
        Binding("question_mark", "help", "help"),
        Binding("q,ctrl+c", "app.quit", show=False),
    ]
    KEYS: ClassVar = {
        "Evaluating a tree": {
            "↑ ↓": "Another node or column",
            "← →": "The leaf before or after that differs beyond chance",
            "Enter": "Go to the node in the explorer",
            "Tab": "The next panel",
            "z": "Zoom the panel to the whole screen, and back",
            "Ctrl+E": "Export the evaluation",
            "Ctrl+P": "Refit the tree to these rows, match their labels, or evaluate on others",
            "Esc": "Cancel long work, or go to the tree as it is",
            "q": "Quit",
        },
        "The figures": {
            "then, now": "In the training rows; in the new rows",
            "!": "The rates or means then and now differ beyond chance. At 5%, one node in "
            "twenty does so by luck",
            "PSI": "The population stability index: Σ (a − e)·ln(a/e) over the leaves, for their "
            f"shares a of the new rows and e of the training rows. {EMPTY_LEAF_RULE}",
            "new category": "One that training did not have. It goes where a missing value does",
        },
    }

    def __init__(
        self, session: Session, result: EvaluatedTree, ask_again: Callable[[], None]
    ) -> None:
        super().__init__()
        self.session, self.ask_again = session, ask_again
        self.jobs.patience = PATIENCE if is_quick(result.source) else 0
        self.result, self.comparison = result, result.comparison
        self.nodes, self.changes = Nodes(self.comparison), Changes(self.comparison)
        self.summary_panel = SummaryPanel(Summary(self.comparison), id="summary")
        self.nodes_panel = NodesPanel(self.nodes, id="nodes")
        self.changes_panel = ChangesPanel(self.changes, id="changes")
        self.panels: list[Panel] = [self.summary_panel, self.changes_panel, self.nodes_panel]
        self.panel: Panel = self.nodes_panel
        """The panel that has the keys."""
        self.grid = Container(*self.panels, id="evaluation")
        self._is_zoomed = False

    def _take(self, result: EvaluatedTree) -> None:
        """Show the same rows again, with their labels matched in another way."""
        self.result, self.comparison = result, result.comparison
        self.nodes_panel.view = self.nodes = Nodes(self.comparison)
        self.changes_panel.view = self.changes = Changes(self.comparison)
        self.summary_panel.view = Summary(self.comparison)

    def compose(self) -> ComposeResult:
        yield from (self.head, self.grid, self.status, self.foot)

    def commands(self) -> Iterable[SystemCommand]:
        if self._labels_to_match:
            yield SystemCommand(
                "Match the labels", "", partial(self.perform, self._ask_for_classes)
            )
        yield SystemCommand("Refit to these rows", "", partial(self.perform, self._ask_to_refit))
        yield SystemCommand("Evaluate on other rows", "", self._ask_for_other_rows)
        yield SystemCommand("Export the evaluation", "Ctrl+E", self.action_export)

    @property
    def holds_keys(self) -> bool:
        """Later keys start from the labels as they are being matched, or from the refitted tree."""
        return super().holds_keys or self.jobs.busy("work")

    @property
    def message(self) -> Message:
        """With nothing else to say, all of what is under the cursor."""
        comparison, room = self.comparison, 2 * self.size.width - 20
        if self._message.words or self.panel is self.summary_panel:
            return self._message
        if self.panel is self.changes_panel:
            column = self.changes.columns[self.changes.cursor]
            new = self.changes.words.new_categories(column, 20) if column.is_used else ""
            return Message(
                text.clipped(new and f"Treated as missing in {column.name}: {new}", room)
            )
        said = self.nodes.words.node_caption(self.nodes.cursor)
        path = comparison.root.tree.path(self.nodes.cursor)
        rule = path_name(comparison.schema, comparison.root, path, room - len(said))
        return Message(text.clipped(f"{said}: {rule}", room))

    # Updating

    @property
    def _has_tabs(self) -> bool:
        return self.size.width < WIDE_FROM and not self._is_zoomed

    def arrange_panels(self) -> None:
        behind = self.nodes_panel if self.panel is self.changes_panel else self.changes_panel
        for panel in self.panels:
            if self._is_zoomed:
                panel.display = panel is self.panel
            else:
                panel.display = not (self._has_tabs and panel is behind)
        self.grid.set_class(self._is_zoomed, "-zoomed")
        self.grid.set_class(not (self._is_zoomed or self._has_tabs), "-wide")
        self.set_focus(self.panel, scroll_visible=False)

    def draw(self) -> None:
        tabs = {f"screen.open_tab('{panel.id}')": panel.view.name for panel in self._tab_order[:2]}
        for panel in self.panels:
            title = None
            if self._has_tabs and panel is not self.summary_panel:
                title = tab_titles(tabs, f"screen.open_tab('{panel.id}')", theme_of(self.app))
            panel.draw(focused=panel is self.panel, title=title)
        self.head.show([self._headline()])

    def _headline(self) -> Text:
        comparison, width = self.comparison, self.size.width
        right = Text(f"the unchanged tree of {text.leaves(comparison.root.leaves)} ", DIM)
        rows = text.plural(comparison.now.rows[0], "row")
        name = text.clipped(comparison.source, max(width - right.cell_len - len(rows) - 22, 8))
        left = Text.assemble((" Evaluation", BOLD), " on ", plain(name, BOLD), f" · {rows}")
        return apart(left, right, width)

    def footer_keys(self) -> list[ActiveBinding]:
        """The palette is the only way to refit, so the footer says that it is there."""
        palette = self.active_bindings["ctrl+p"]
        words = "refit, more" if self.result.has_target else "more"
        named = palette._replace(binding=replace(palette.binding, description=words))
        keys = [key for key in super().footer_keys() if key.binding.key != "ctrl+p"]
        of_panel = [key for key in keys if key.node is self.panel]
        return [*of_panel, named, *(key for key in keys if key.node is not self.panel)]

    # Keys and the mouse

    @property
    def _tab_order(self) -> list[Panel]:
        return [self.nodes_panel, self.changes_panel, self.summary_panel]

    def _give_keys(self, panel: Panel) -> None:
        self.panel = panel

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "sideways" or len(self.comparison.differing_leaves) > 0

    def on_descendant_focus(self) -> None:
        """A click gives a panel the focus."""
        if isinstance(self.focused, Panel) and self.focused is not self.panel:
            self.attempt(partial(self._give_keys, self.focused))

    def action_open_tab(self, name: str) -> None:
        self.perform(partial(self._give_keys, self.query_one(f"#{name}", Panel)))

    def action_panel(self, steps: int) -> None:
        order = self._tab_order
        self.perform(
            partial(self._give_keys, order[(order.index(self.panel) + steps) % len(order)])
        )

    def action_zoom(self) -> None:
        def toggle() -> None:
            self._is_zoomed = not self._is_zoomed

        self.perform(toggle)

    def action_go_to(self) -> None:
        self.session.select(self.comparison.root.tree.path(self.nodes.cursor))
        self.app.pop_screen()

    def _ask_for_other_rows(self) -> None:
        self.jobs.cancel()
        self.ask_again()

    def action_export(self) -> None:
        def start(path: Path, work: Work[str]) -> None:
            self.jobs.start(lane_of(path), "Exporting", work, self.say)

        self.perform(lambda: export_evaluation(self.session, self, self.result, start))

    def leave(self) -> None:
        if self._is_zoomed:
            self.action_zoom()
        else:
            self.app.pop_screen()

    # Labels

    @property
    def _labels_to_match(self) -> list[str]:
        labels = self.comparison.new_data.labels
        return [*self.result.meanings, *islice(labels.unknown if labels else (), MOST_LABELS)]

    def _ask_for_classes(self) -> None:
        labels, given = self.comparison.new_data.labels, self.result.meanings
        if labels is None or not self._labels_to_match:
            raise DtreeError("These rows have no unknown label.")
        choices = {name: name for name in labels.target.names} | {"": "none of the classes"}
        entries = [
            Entry(label, label, given.get(label) or labels.resembled(label) or "", choices=choices)
            for label in self._labels_to_match
        ]

        def take(values: Values) -> Callable[[], None]:
            meanings = {label: name for label, name in values.items() if name}
            return lambda: self._evaluate_with(meanings)

        self.app.push_screen(Form("Which class does each label mean?", entries, take, "evaluate"))

    def _evaluate_with(self, meanings: Mapping[str, str]) -> None:
        result = self.result
        work = partial(evaluate_tree, result.model, result.source, result.reading, meanings)
        self.jobs.start("work", "Reading", work, self._take)

    # Refitting

    def _ask_to_refit(self) -> None:
        comparison, labels = self.comparison, self.comparison.new_data.labels
        if not self.result.has_target:
            raise DtreeError(
                f"Refitting needs {comparison.schema.target.name}, which these rows lack."
            )
        said = [
            "The splits stay. Every node's rows, rate and prediction are worked out again from "
            f"{comparison.source}, which becomes the tree's data. Its scores there are then "
            "training scores, and no longer a check."
        ]
        if labels and (labels.unknown or self.result.meanings):
            said.append("Its labels become the tree's classes, as they are spelled there.")
        said.append("No file is changed, and u undoes it.")
        answers = [("y", "refit", self._refit)]
        self.app.push_screen(Question("Refit the tree to these rows?", " ".join(said), answers))

    def _refit(self) -> None:
        def then(change: Change) -> None:
            if self.session.commit(self.result.model, change):
                if not self.jobs.patience:
                    self.session.jobs.patience = 0
                while self in self.app.screen_stack:  # the help may lie on top
                    self.app.pop_screen()

        self.jobs.start("work", "Refitting", partial(refit_to_evaluated, self.result), then)
