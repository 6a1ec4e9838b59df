"""The selected node against everyone else: its target, and the columns that set it apart."""

from functools import partial

import numpy as np
from rich.text import Text

from dtcore import text
from dtcore.analysis import PROFILE_BINS, PROFILE_ROWS, NodeProfile, TargetSpread, class_profile
from dtcore.export import GREY_LABEL
from dtcore.tree import Classification
from tui.runtime.jobs import Task
from tui.views.rows import titled
from tui.views.view import View
from tui.widgets.histogram import rising_bars
from tui.widgets.marks import class_bar, class_name
from tui.widgets.tabular import (
    Column,
    Stretch,
    fitted_table,
    indented,
    measures,
    thin_bar,
    words_column,
)
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM, foreground

SHORTEST_BAR, LONGEST_BAR, LONGEST_GAP_BAR = 8, 40, 16
LONGEST_NAME, USUAL_PHRASE, MOST_CLASSES = 12, 28, 16
SIDES = "here", "others"
GAP_MEANING = "gap: the largest difference in share, at any category or threshold"


class ProfileView(View):
    """The selected node's classes or values, and then the columns by how much they differ."""

    name = "Profile"
    shows_rows = True
    _place: object = None

    @property
    def title(self) -> str:
        return titled(self.name, self.session, self.width)

    def move(self, lines: int) -> None:
        self.top += lines

    def sideways(self, steps: int, far: bool = False) -> None:
        self.top += steps * self.height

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
        session, inner = self.session, width - 2
        self.key, self.position = Text(), ""
        if not session.node.rows:
            return wrapped("No training row reaches this node.", width)
        found, target = session.jobs.result(self._task), session.model.schema.target
        lines = []
        if isinstance(target, Classification):
            lines = self._classes(target, inner)
        elif found and found.spread:
            lines = self._values(found.spread, inner)
        if lines and height > 8:
            lines.append(Text())

        if found is None:
            lines += self.waiting(inner, self._task)
        elif found.differences:
            lines += self._differences(found, inner, height - len(lines))
        elif session.node.rows < session.model.root.rows:
            lines += wrapped("The sample has no row from here, or none from elsewhere.", inner)
        else:
            lines += wrapped("Every row is here. Select a node to see what sets it apart.", inner)
        if found:
            self.key = self._key(found)
        return indented(lines)

    def _key(self, found: NodeProfile) -> Text:
        notes = []
        if found.is_sampled:
            notes.append(f"a sample of {PROFILE_ROWS:,} a side")
        if self.session.model.schema.weighted:
            notes.append("by weight")
        if any(difference.in_rule for difference in found.differences):
            notes.append("* in its rule")
        return Text(" · ".join(notes))

    # The target

    @property
    def _sides(self) -> int:
        """The root has no other rows to be compared with."""
        return 2 if self.session.path else 1

    def _side_columns(self) -> list[Column]:
        model, rows = self.session.model, self.session.node.rows
        both = [text.count(rows), text.count(model.root.rows - rows)]
        heading = plain(text.clipped(model.schema.target.name, LONGEST_NAME), BOLD)
        return [
            Column(heading, SIDES[: self._sides], right=False),
            Column("rows", both[: self._sides]),
        ]

    def _classes(self, target: Classification, width: int) -> list[Text]:
        """The class that is rated keeps its column, and then the node's largest classes."""
        session = self.session
        shares = class_profile(target, session.model.root, session.node)[: self._sides]
        by_size = np.argsort(-shares[0], kind="stable").tolist()
        ranked = sorted(by_size, key=lambda label: label != session.rated)[:MOST_CLASSES]
        bars = Stretch(
            "",
            lambda cells: [class_bar(side, cells, self.theme) for side in shares],
            least=SHORTEST_BAR,
            most=LONGEST_BAR,
        )
        figures = [
            Column(
                class_name(label, text.clipped(target.names[label], LONGEST_NAME)),
                [text.percent(share) for share in shares[:, label]],
                priority=ranked.index(label),
            )
            for label in sorted(ranked)
        ]
        return fitted_table([*self._side_columns(), bars, *figures], width)

    def _values(self, spread: TargetSpread, width: int) -> list[Text]:
        """Two histograms on one axis, each scaled to its own peak."""
        values = [spread.low, spread.high, *np.nan_to_num(spread.medians[: self._sides]).tolist()]
        low, high, *medians = measures(values, spread.high / 4 - spread.low / 4)
        bars = max(count for count in (8, 12, 20, 30, 40, 60) if count <= max(width // 2 + 2, 8))
        shares = spread.shares[: self._sides].reshape(self._sides, bars, PROFILE_BINS // bars)
        styles = self.theme.level, foreground(GREY_LABEL)
        histograms = [
            Text(rising_bars(side.sum(axis=1).tolist()), style)
            for side, style in zip(shares, styles, strict=False)
        ]
        axis = f"{low} {high.rjust(bars - len(low) - 1)}"
        drawn = Column(axis if len(axis) <= bars else "", histograms, priority=1)
        return fitted_table([*self._side_columns(), drawn, Column("median", medians)], width)

    # The other columns

    def _differences(self, found: NodeProfile, width: int, height: int) -> list[Text]:
        """The columns of the node's own rule are bound to differ, so they are faint and last."""
        fields, theme = self.session.model.schema.fields, self.theme
        ranked = sorted(found.differences, key=lambda difference: difference.in_rule)
        meaning = wrapped(GAP_MEANING, width)
        if height - 1 - len(meaning) < min(len(ranked), 6):
            meaning = []
        shown = [ranked[at] for at in self.window(len(ranked), height - 1 - len(meaning))]
        styles = [DIM if difference.in_rule else "" for difference in shown]

        def styled(cells: list[str]) -> list[Text]:
            return [plain(cell, style) for cell, style in zip(cells, styles, strict=True)]

        def bars(cells: int) -> list[Text]:
            return [
                thin_bar(one.gap, cells, DIM if one.in_rule else theme.key, theme) for one in shown
            ]

        names = [fields[one.column].name + ("*" if one.in_rule else "") for one in shown]
        longest = max(len(text.visible(difference.phrase)) for difference in ranked)
        columns: list[Column | Stretch] = [
            words_column("column", styled(names)),
            Column("gap".rjust(4), styled([text.percent(one.gap, 0) for one in shown])),
            Stretch("", bars, least=SHORTEST_BAR // 2, most=LONGEST_GAP_BAR, priority=1),
            Stretch(
                "here against others",
                lambda cells: styled([_shortened(one.phrase, cells) for one in shown]),
                least=USUAL_PHRASE,
                most=max(longest, USUAL_PHRASE),
            ),
        ]
        return [*fitted_table(columns, width), *meaning]


def _shortened(phrase: str, width: int) -> str:
    """A phrase such as "rent 67% against 18%" in a width. Its figures are whole or left out."""
    if plain(phrase).cell_len <= width:
        return phrase
    if phrase.startswith("missing ") and ", median " in phrase:
        return _shortened(phrase.partition(", median ")[0], width)
    subject, *words = phrase.rsplit(" ", 3)
    figures = " ".join(words)
    room = width - len(figures) - 1
    if room < 4 or phrase.startswith(("median ", "≤ ", "> ", "= ")):
        return "…"
    return f"{text.clipped(subject, room)} {figures}"
