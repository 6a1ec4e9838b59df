"""The selected node against everyone else: its target, and the columns that set it apart."""

from functools import partial

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from dtcore import text
from dtcore.analysis import PROFILE_BINS, PROFILE_ROWS, NodeProfile, TargetSpread, class_profile
from dtcore.arrays import Array
from dtcore.explain import path_name
from dtcore.export import GREY_LABEL, class_symbol
from dtcore.text import clipped
from dtcore.tree import Classification, leaf_number
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.views.column_pictures.stacks import RISING
from tui.views.view import View
from tui.widgets.marks import class_bar, class_name, level_bar
from tui.widgets.tabular import Column, measures, table_lines, table_width
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM, foreground

LONGEST_BAR, GAP_BAR, PHRASE_CELLS = 40, 10, 31
SIDES = "here", "others"
MEANINGS = (
    "gap: the largest difference in share, for a category, a threshold or missing",
    "gap: largest difference in share, by category or cut",
    "gap: largest difference in share",
)


class ProfileView(View):
    """The profile of the selected node."""

    name = "Profile"
    shows_rows = True
    arrows = "leaf", "columns"
    moves_candidates = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._place = object()

    @property
    def title(self) -> str:
        model, path = self.session.model, self.session.path
        if not path:
            return self.name
        name = path_name(model.schema, model.root, path, self.width // 3)
        if not self.session.node.children:
            name = f"leaf {leaf_number(model.root, path):,}"
            name += f" · {own}" if (own := model.schema.segment_names.get(path)) else ""
        return f"Profile of {clipped(name, self.width // 2 - 4)}"

    def move(self, lines: int) -> None:
        self.top += lines

    def sideways(self, steps: int, far: bool = False) -> None:
        self.top += steps * self.height

    def scroll(self, lines: int) -> None:
        self.top += lines

    @property
    def _task(self) -> Task[NodeProfile] | None:
        model, session = self.session.model, self.session
        if model.dataset is None:
            return None
        work = partial(NodeProfile.of, model.dataset.local_rows, model.root, session.path)
        return Task("profile", session.place, "Profiling", work)

    def request(self, width: int, height: int) -> None:
        self.session.jobs.request(self._task)
        if self._place != self.session.place:
            self._place, self.top = self.session.place, 0

    def lines(self, width: int, height: int) -> list[Text]:
        session, self.key, self.position = self.session, Text(), ""
        found, target = session.jobs.result(self._task), session.model.schema.target
        if not session.node.rows:
            return wrapped("No training row reaches this node.", width)
        above = []
        if isinstance(target, Classification):
            above = self._classes(target, width - 2)
        elif found and found.spread:
            above = self._numbers(found.spread, width - 2)
        above += [Text()] * (height > 12 and bool(above))
        if found is None:
            below = self.waiting(width - 2, self._task)
        elif not found.differences and session.node.rows < session.model.root.rows:
            below = wrapped("The sample has no row from here, or none from elsewhere.", width - 2)
        elif not found.differences:
            below = wrapped(
                "Every row is here. Select a node to see what sets it apart.", width - 2
            )
        else:
            below = self._differences(found, width - 2, height - len(above))
        if found:
            said = [f"a sample of {PROFILE_ROWS:,} a side"] * found.is_sampled
            said += ["by weight"] * session.model.schema.weighted
            self.key = Text(" · ".join(filter(None, [self.key.plain, *said])))
        return [Text(" ") + line for line in (*above, *below)]

    def _sides(self) -> list[Column]:
        """The target's name over the two sides', and their rows. The root has no others."""
        model, rows = self.session.model, self.session.node.rows
        both = [rows, model.root.rows - rows][: 1 + bool(self.session.path)]
        heading = plain(clipped(model.schema.target.name, 12), BOLD)
        return [
            Column(heading, SIDES[: len(both)], right=False),
            Column("rows", [*map(text.count, both)]),
        ]

    def _classes(self, target: Classification, width: int) -> list[Text]:
        """As many classes as fit: the one that is rated, and then the node's largest."""
        session, columns = self.session, self._sides()
        shares = class_profile(target, session.model.root, session.node)[: 1 + bool(session.path)]
        labels = np.argsort(-shares[0], kind="stable").tolist()
        shown: dict[int, Column] = {}
        for label in sorted(labels, key=lambda label: label != session.rated):
            heading = class_name(label, clipped(target.names[label], 12))
            if len(labels) > 3 and width < 60:
                heading = Text(class_symbol(label), foreground(label))
            column = Column(heading, [*map(text.percent, shares[:, label])])
            if shown and table_width([*columns, *shown.values(), column]) + GAP_BAR + 2 > width:
                break
            shown[label] = column
        figures = [shown[label] for label in sorted(shown)]
        cells = min(width - table_width([*columns, *figures]) - 2, LONGEST_BAR)
        bars = Column("", [class_bar(own, cells, self.theme) for own in shares])
        return table_lines([*columns, bars, *figures])

    def _numbers(self, spread: TargetSpread, width: int) -> list[Text]:
        """Two histograms on one axis, each scaled to its own peak."""
        columns, sides = self._sides(), 1 + bool(self.session.path)
        values = [spread.low, spread.high, *np.nan_to_num(spread.medians[:sides]).tolist()]
        low, high, *medians = measures(values, spread.high / 4 - spread.low / 4)
        middle = Column("median", medians)
        room = min(width - table_width([*columns, middle]) - 2, LONGEST_BAR)
        cells = next(count for count in range(max(room, 1), 0, -1) if PROFILE_BINS % count == 0)
        bins = spread.shares[:sides].reshape(sides, cells, -1).sum(axis=2)
        inks = self.theme.bar, foreground(GREY_LABEL)
        bars = [Text(_histogram(own), ink) for own, ink in zip(bins, inks, strict=False)]
        axis = f"{low} {high.rjust(cells - len(low) - 1)}"
        return table_lines([*columns, Column(axis * (len(axis) <= cells), bars), middle])

    def _differences(self, found: NodeProfile, width: int, height: int) -> list[Text]:
        """The columns of the node's own rule are faint. Where room is short, they come last."""
        fields, every = self.session.model.schema.fields, found.differences
        room = max(height - 2, 1)
        if 2 * sum(one.in_rule for one in every[:room]) >= room < len(every):
            every = sorted(every, key=lambda one: one.in_rule)
        shown = [every[at] for at in self.window(len(every), room)]
        are_marked = any(one.in_rule for one in shown)
        self.key = Text(
            "* in its rule"
            if are_marked
            else "its rule's columns last" * (every is not found.differences)
        )
        longest = min(max(cell_len(fields[one.column].name) for one in shown), width // 3)
        styles = [DIM if one.in_rule else "" for one in shown]
        names = [clipped(fields[one.column].name, longest) + "*" * one.in_rule for one in shown]
        gaps = [text.percent(one.gap, 0) for one in shown]
        columns = [
            Column("column", [*map(plain, names, styles)], right=False),
            Column("gap", [*map(plain, gaps, styles)]),
        ]
        if (cells := min(width - table_width(columns) - 4 - PHRASE_CELLS, GAP_BAR)) >= 4:
            faint = self.theme.ink(GREY_LABEL, 0.35) if self.theme.colourful else DIM
            inks = [faint if one.in_rule else self.theme.bar for one in shown]
            bars = [level_bar(one.gap, cells, ink) for one, ink in zip(shown, inks, strict=True)]
            columns.append(Column("", bars))
        room = width - table_width(columns) - 2
        phrases = [_fitted(one.phrase, room) for one in shown]
        columns.append(Column("here against others", [*map(plain, phrases, styles)], right=False))
        meaning = next((words for words in MEANINGS if len(words) <= width), MEANINGS[-1])
        return [*table_lines(columns), Text(meaning, DIM)]


def _histogram(shares: Array) -> str:
    steps = np.ceil(shares / (shares.max() or 1) * (len(RISING) - 1)).astype(int)
    return "".join(RISING[step] for step in steps)


def _fitted(phrase: str, width: int) -> str:
    """A long category gives way before the figures that follow it, and a median goes whole."""
    if cell_len(text.visible(phrase)) <= width:
        return phrase
    if phrase.startswith("missing ") and ", median " in phrase:
        return phrase.partition(", median ")[0]
    start, *figures = phrase.rsplit(" ", 3)
    return clipped(
        " ".join([clipped(start, max(width - len(" ".join(figures)) - 1, 6)), *figures]), width
    )
