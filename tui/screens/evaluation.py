"""The screen that shows a frozen tree on other rows, and the browser that asks for them."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.geometry import Region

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
from tui.screens.evaluation_panels import Changes, Nodes, Summary
from tui.screens.first import HELP, LIST_KEYS
from tui.screens.tables import TableChooser
from tui.state.loading import Catalog, catalog_of, is_quick
from tui.state.open_tree import Message
from tui.state.session import Session
from tui.widgets.lines import Lines
from tui.widgets.panel import Hint, Panel, are_crowded, key_hints
from tui.widgets.tabs import tab_titles
from tui.widgets.text import apart, plain
from tui.widgets.theme import BOLD, DIM, theme_of

BESIDE_FROM, FEWEST_COLUMN_LINES, MOST_LABELS, PATIENCE = 150, 6, 30, 0.5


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

    BINDINGS: ClassVar[list[BindingType]] = [
        *LIST_KEYS,
        Binding("tab,v", "panel(1)"),
        Binding("shift+tab,V", "panel(-1)"),
        Binding("z", "zoom"),
        Binding("n", "next"),
        Binding("enter", "go_to"),
        Binding("m", "match"),
        Binding("r", "refit"),
        Binding("E", "export"),
        Binding("A", "other"),
    ]
    KEYS: ClassVar = {
        "Evaluating a tree": {
            "↑ ↓": "Another node or column",
            "Tab": "The next panel",
            "z": "Zoom the panel to the whole screen, and back",
            "n": "The next leaf that differs beyond chance",
            "Enter": "Go to the node in the explorer",
            "m": "Say which class each unknown label means",
            "r": "Refit: keep the splits, and take every figure from these rows",
            "E": "Export the evaluation",
            "A": "Evaluate on another file",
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
        self._take(result)
        self.panels = [
            Panel(view, name)
            for view, name in zip(self.views, ("nodes", "changes", "summary"), strict=True)
        ]
        self._has_tabs = self._is_zoomed = False

    def _take(self, result: EvaluatedTree) -> None:
        self.result, self.comparison = result, result.comparison
        self.nodes, self.changes = Nodes(self.comparison), Changes(self.comparison)
        self.summary = Summary(self.comparison)
        self.views: list[Lines] = [self.nodes, self.changes, self.summary]
        self.view: Lines = self.nodes

    def compose(self) -> ComposeResult:
        yield from (self.head, Container(*self.panels, id="panels"), self.status, self.foot)

    @property
    def message(self) -> Message:
        """With nothing else to say, all of what is under the cursor."""
        comparison, room = self.comparison, 2 * self.size.width - 20
        if self._message.words or self.view is self.summary:
            return self._message
        if self.view is self.changes:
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

    def prepare(self) -> None:
        for panel, view, region in zip(self.panels, self.views, self._regions(), strict=True):
            panel.place(view, region)

    def _regions(self) -> list[Region]:
        """The columns stand beside the scores, or under the nodes, or else share their place."""
        whole = self.room()
        (width, height), is_beside = whole.size, whole.width >= BESIDE_FROM
        self._has_tabs = False
        if self._is_zoomed:
            return [whole if view is self.view else Region() for view in self.views]
        own_width, listed = width // 2 if is_beside else width, self.changes.length + 3
        needed = len(self.summary.content(own_width - 4, theme_of(self.app))) + 2
        needed = max(needed, min(listed, height // 4)) if is_beside else needed
        most = height - 6 if self.view is self.summary else height // 2
        top, rest = whole.split_horizontal(max(min(needed, most), 0))
        if is_beside:
            summary, changes = top.split_vertical(own_width)
            return [rest, changes, summary]
        below = min(rest.height - self.nodes.length - 4, listed)
        if below >= min(listed, FEWEST_COLUMN_LINES):
            return [*rest.split_horizontal(rest.height - below), top]
        self._has_tabs = True
        return [Region(), rest, top] if self.view is self.changes else [rest, Region(), top]

    def draw(self) -> None:
        comparison, theme, width = self.comparison, theme_of(self.app), self.size.width
        tabs = [(view.name, f"screen.tab({at})") for at, view in enumerate(self.views[:2])]
        for at, panel in enumerate(self.panels):
            title = (
                tab_titles(tabs, at, width, theme.open_tab) if self._has_tabs and at < 2 else None
            )
            panel.draw(panel.view is self.view, title)
        right = Text(f"frozen tree · {text.leaves(comparison.root.leaves)} ", DIM)
        rows = text.plural(comparison.now.rows[0], "row")
        name = text.clipped(comparison.source, max(width - right.cell_len - len(rows) - 22, 8))
        left = Text.assemble((" Evaluation", BOLD), " on ", plain(name, BOLD), f" · {rows}")
        self.head.show([apart(left, right, width)])
        self.foot.show([key_hints(self._hints(), width, theme)])

    def _hints(self) -> list[Hint]:
        """Where not all fit, the keys that work as they do in the explorer give way."""
        usual = [("Tab", "panel", "screen.panel(1)"), ("z", "zoom", "screen.zoom")]
        usual += [("⏎", "go to", "screen.go_to"), ("A", "another file", "screen.other")]
        own = [("m", "match labels", "screen.match")] if self._labels_to_match else []
        own += [("n", "next !", "screen.next")] if len(self.comparison.differing_leaves) else []
        own += [("r", "refit to these rows", "screen.refit")] if self.result.has_target else []
        own += [("E", "export", "screen.export"), ("Esc", "back", "screen.back"), HELP]
        while usual and are_crowded(usual + own, self.size.width):
            usual.pop()
        return usual + own

    # Keys and the mouse

    def prepare_for(self, key: str) -> bool:
        """Matching, refitting and exporting start from the labels as they were last matched."""
        return self.jobs.busy("work") and key in ("m", "r", "E")

    def _do(self, act: Callable[[], object]) -> None:
        self.say("")
        self.attempt(act)

    def on_panel_touched(self, touched: Panel.Touched) -> None:
        if touched.takes_focus:
            self.view = touched.panel.view
        self._do(touched.act)

    def action_move(self, lines: int) -> None:
        self._do(lambda: self.view.move(lines))

    def action_tab(self, at: int) -> None:
        self._do(lambda: setattr(self, "view", self.views[at]))

    def action_panel(self, steps: int) -> None:
        """The scores take the focus only if they have more lines than are in sight."""
        count = 3 if self.summary.position or self._is_zoomed or self.view is self.summary else 2
        self.action_tab((self.views.index(self.view) + steps) % count)

    def action_zoom(self) -> None:
        self._do(lambda: setattr(self, "_is_zoomed", not self._is_zoomed))

    def action_next(self) -> None:
        def act() -> None:
            nodes = self.comparison.differing_leaves
            if not len(nodes):
                raise DtreeError("No leaf differs beyond chance.")
            self.view, later = self.nodes, nodes.searchsorted(self.nodes.cursor, "right")
            self.nodes.cursor = nodes.item(later % len(nodes))

        self._do(act)

    def action_go_to(self) -> None:
        self.session.select(self.comparison.root.tree.path(self.nodes.cursor))
        self.app.pop_screen()

    def action_other(self) -> None:
        self.jobs.cancel()
        self.ask_again()

    def action_export(self) -> None:
        def start(path: Path, work: Work[str]) -> None:
            self.jobs.start(lane_of(path), "Exporting", work, self.say)

        self._do(lambda: export_evaluation(self.session, self, self.result, start))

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

    def action_match(self) -> None:
        self._do(self._ask_for_classes)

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
        model, source, reading = self.result[:3]
        work = partial(evaluate_tree, model, source, reading, meanings)
        self.jobs.start("work", "Reading", work, self._take)

    # Refitting

    def action_refit(self) -> None:
        self._do(self._ask_to_refit)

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
