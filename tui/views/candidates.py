"""The selected node's candidates: each column's best split, ranked, with its figures."""

import math
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from dtcore import text
from dtcore.explain import (
    CHI2_FIGURE,
    DF_FIGURE,
    F_FIGURE,
    SHORTEST_NAME,
    Vocabulary,
    figure_value,
    fitted_condition,
    path_name,
    prediction_label,
    shown_test_figure,
    stability_cells,
)
from dtcore.fit import Candidate, Excluded, Ranking
from dtcore.session import unused_columns
from dtcore.tree import ENTROPY, GINI, RATIO_FIGURE, ROWS, Figure, Schema, Stop
from tui.views.view import View
from tui.widgets.tabular import Column, Stretch, fitted_table, indented, thin_bar, with_cursor
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import BOLD, DIM

ALWAYS_SHOWN = GINI.after, ENTROPY.after, ENTROPY.drop
PRIORITIES = {CHI2_FIGURE: 3, F_FIGURE: 3, DF_FIGURE: 4, RATIO_FIGURE: 5}
"""Of the figures that give way in a narrow panel. Any other has 3."""
NARROWEST_LABEL, SHORTEST_BAR, ROOMY = 22, 4, 140
MOST_CATEGORIES, MOST_BRANCHES, WHOLE = 200, 4, 10_000
WHY_EXCLUDED: dict[Excluded | None, str] = {
    Excluded.NOT_SIGNIFICANT: "n.s.",
    Excluded.CHANCE: "chance",
}


class CandidatesView(View):
    """A line for each column that has a split, and one line for all the others."""

    name = "Splits"
    _columns_shown: Sequence[int] = ()
    """The column of each line under the headings, for the mouse."""

    @property
    def title(self) -> str:
        model, stop = self.session.model, self.session.node.stop
        if (typed := self.session.cursor.filter) is not None:
            return f"Filter: {typed}▏"
        notes = ""
        if model.schema.other_rows:
            notes += " · the given rows"
        if stop:
            notes += f" · a leaf: {stop.value}"
        name = path_name(model.schema, model.root, self.session.path, self.width - len(notes) - 14)
        return f"Splits of {name}{notes}"

    @property
    def wanted_height(self) -> int:
        """The same at every node, so that the panels keep still."""
        if (dataset := self.session.model.dataset) is None:
            return 2
        height = 1 + len(dataset.features)
        if unused_columns(dataset):
            height += 1
        if _likely_label_width(dataset.schema) > 2 * NARROWEST_LABEL:
            height = max(height + 1, 5)  # for the whole of a condition that its line cuts short
        return height

    def click(self, line: int, column: int) -> None:
        session, columns = self.session, self.session.columns
        if 0 < line <= len(self._columns_shown) and session.column is not None:
            clicked = self._columns_shown[line - 1]
            session.move_column(columns.index(clicked) - columns.index(session.column))

    def request(self, width: int, height: int) -> None:
        self.session.request_candidates()
        self.session.jobs.request(self.session.stability_task)

    def lines(self, width: int, height: int) -> list[Text]:
        session, schema = self.session, self.session.model.schema
        self._columns_shown, self.position, self.key = (), "", Text()
        if session.model.dataset and not session.has_candidates:
            why = schema.algorithm.why(Stop.PURE if session.node.rows else Stop.EMPTY)
            kind = "No candidates" if session.node.children else "A leaf"
            said = f"{kind}, because {why}. It predicts {prediction_label(schema, session.node)}."
            return indented(wrapped(plain(said), width - 2))
        if (ranking := session.ranking) is None:
            return self.waiting(width, session.ranking_task)
        if session.column is None:
            return wrapped("No column has that in its name.", width)

        lines = self._list(ranking, width, height)
        if not (note := self._note(ranking, lines)):
            return lines
        below = indented(wrapped(note, width - 2))[: (height - 1) // 2]
        if len(lines) + len(below) > height:
            lines = self._list(ranking, width, height - len(below))
        return [*lines, *below]

    def _list(self, ranking: Ranking, width: int, height: int) -> list[Text]:
        session, current = self.session, self.session.column
        best = {ranked.column: ranked.candidate for ranked in ranking.ranked}
        best |= {column: ahead.candidate for column, ahead in (session.lookahead or {}).items()}
        columns = session.columns
        listed = [column for column in columns if column in best]
        others = columns[len(listed) :]
        entries = [*listed, *others[:1]]
        cursor = listed.index(current) if current in best else len(listed)
        shown = self.window(len(entries), height - 1, cursor)
        self._columns_shown = entries[shown.start : shown.stop]

        in_sight = listed[shown.start : shown.stop]
        if current in best and session.candidate:
            best[current] = session.candidate
        table = self._table(ranking, [best[column] for column in in_sight], width - 2)
        if shown.stop > len(listed):
            table.append(padded(self._others(ranking, others), width - 2))
        self.key = Text(self._choice(ranking) if current in best else "")
        if self.position or current not in best:
            self.position = f"column {columns.index(current or 0) + 1:,} of {len(columns):,}"
        return with_cursor(self, table, width, cursor - shown.start)

    def _choice(self, ranking: Ranking) -> str:
        """The cursor's place among its column's candidates."""
        session = self.session
        choices, index = session.choices, session.index
        if choices is None or choices.count < 2 or index is None or session.column is None:
            return ""
        is_category = ranking.dataset.fields[session.column].kind == "category"
        kind = "grouping" if is_category or ranking.schema.algorithm.significance else "threshold"
        return f"{kind} {index + 1:,} of {choices.count:,}"

    def _note(self, ranking: Ranking, lines: list[Text]) -> str:
        """What the cursor's line has no room for: its whole condition, or why it is left out."""
        column, candidate = self.session.column, self.session.candidate
        if column is not None and column in ranking.dataset.left_out:
            return f"Why: {ranking.dataset.left_out[column]}"
        if candidate is None:
            return ""
        split, field = candidate.split, ranking.dataset.fields[candidate.split.column]
        title = split.title(field, MOST_CATEGORIES)
        unshortened = fitted_condition(split, field, None, WHOLE).words
        if any(unshortened in line.plain or title in line.plain for line in lines):
            return ""
        return f"In full: {title}"

    def _others(self, ranking: Ranking, columns: list[int]) -> Text:
        """The columns that are left out or have no split, or the one of them under the cursor."""
        dataset, current = ranking.dataset, self.session.column
        if current in columns:
            why = " has no split here"
            if current in dataset.left_out:
                why = " is left out. Enter brings it in."
            return Text.assemble(plain(dataset.fields[current].name), plain(why, DIM))
        left_out = [dataset.fields[c].name for c in columns if c in dataset.left_out]
        no_split = [dataset.fields[c].name for c in columns if c not in dataset.left_out]
        groups = []
        if no_split:
            groups.append(f"no split here: {text.listed(no_split, 2)}")
        if left_out:
            names = text.listed(left_out, 8)
            groups.append(f"{len(left_out):,} left out (Enter on one brings it in): {names}")
        return Text.assemble(plain("▸ " + " · ".join(groups), DIM))

    # The table's columns

    def _table(self, ranking: Ranking, candidates: list[Candidate], width: int) -> list[Text]:
        """An analysis was asked for by name, so its figures come before the usual ones."""
        session, vocabulary = self.session, Vocabulary.of(ranking.schema)
        likely = _likely_label_width(ranking.schema)
        main_figures = 56 if ranking.schema.algorithm.significance else 46
        labels = Stretch(
            "split",
            lambda cells: [self._label(ranking, candidate, cells) for candidate in candidates],
            least=min(likely, max(width - main_figures, NARROWEST_LABEL)),
            most=max(likely, width // 5),
        )
        columns: list[Column | Stretch] = [labels, _branch_rows(candidates)]
        for figure in vocabulary.figures:
            if figure == vocabulary.leading and not session.lookahead:
                columns.append(self._ranking_figure(ranking, candidates, figure, width))
                continue
            priority = PRIORITIES.get(figure, 3)
            if figure in ALWAYS_SHOWN:
                priority = 2 if session.lookahead or session.stability else 0
            if figure == vocabulary.leading:
                priority = 1
            cells = _cells(ranking, candidates, figure, places=3)
            columns.append(Column(figure.heading, cells, priority=priority))
        columns += self._lookahead(candidates, width) + self._stability(ranking, candidates)
        return fitted_table(columns, width, gap=4 if width >= ROOMY else 2)

    def _label(self, ranking: Ranking, candidate: Candidate, width: int) -> Text:
        """A candidate's condition, with remarks on it. Its column's name is the last to go."""
        split, field = candidate.split, ranking.dataset.fields[candidate.split.column]
        tail = "".join(f" {remark}" for remark in self._remarks(ranking, candidate))
        words, is_whole = fitted_condition(split, field, None, width - len(tail))
        name = text.visible(field.name)
        if not is_whole and split.known_branches > 2:
            words = f"{name} ({split.branches} branches)"
        if not words.startswith(name) or cell_len(words + tail) > width:
            words = text.clipped(f"{name} …", max(width - len(tail), SHORTEST_NAME))
        return Text.assemble(words, (tail, DIM))

    def _remarks(self, ranking: Ranking, candidate: Candidate) -> list[str]:
        column = candidate.split.column
        holds = {"✓": self.session.has_split(candidate)}
        if ahead := (self.session.lookahead or {}).get(column):
            holds["grid"] = ahead.tried < ahead.count
        else:
            holds["known"] = bool(candidate.shared_out.any())
            ranked = ranking.for_column(column)
            if ranked and candidate.split.divides_like(ranked.candidate.split):
                holds["tie"] = bool(ranked.tied_with)
                holds["heuristic"] = ranked.heuristic
                holds["grid"] = ranked.on_grid
                holds[WHY_EXCLUDED.get(ranked.excluded, "low gain")] = not ranked.eligible
        return [remark for remark, applies in holds.items() if applies]

    def _ranking_figure(
        self, ranking: Ranking, candidates: list[Candidate], figure: Figure, width: int
    ) -> Stretch:
        top = max((figure_value(ranked.candidate, figure) for ranked in ranking.ranked), default=0)
        places = 3 if ranking.schema.algorithm.significance else 4
        return self._with_bars(
            heading=figure.heading,
            cells=_cells(ranking, candidates, figure, places),
            levels=[figure_value(one, figure) / top if top > 0 else 0 for one in candidates],
            width=width,
        )

    def _lookahead(self, candidates: list[Candidate], width: int) -> list[Stretch]:
        """The gain of two splits, which is known only for the split that it was tried with."""
        if not (lookahead := self.session.lookahead):
            return []
        top = max(ahead.total for ahead in lookahead.values())
        cells, levels = [], []
        for candidate in candidates:
            ahead = lookahead[candidate.split.column]
            is_known = ahead.candidate.split == candidate.split
            cells.append(text.figures([top, ahead.total], 4)[1] if is_known else "")
            levels.append(ahead.total / top if is_known and top > 0 else 0)
        return [self._with_bars(heading="lookahead", cells=cells, levels=levels, width=width)]

    def _with_bars(
        self, *, heading: str, cells: list[str], levels: list[float], width: int
    ) -> Stretch:
        """The column that ranks the candidates, with a bar beside each figure."""
        theme, digits = self.theme, max(map(len, cells), default=0)

        def draw(room: int) -> list[Text]:
            bars = [thin_bar(level, room - digits - 1, theme.key, theme) for level in levels]
            return [
                Text.assemble((cell.rjust(digits), BOLD), " ", bar)
                for cell, bar in zip(cells, bars, strict=True)
            ]

        title = Text(f"{heading} ▾", theme.key)
        least = max(digits + 1 + max(SHORTEST_BAR, width // 8 - 6), title.cell_len)
        return Stretch(title, draw, least=least, most=max(least, width // 2), narrowest=least)

    def _stability(self, ranking: Ranking, candidates: list[Candidate]) -> list[Column | Stretch]:
        if not (stability := self.session.stability):
            return []
        wins, thresholds = [], []
        for candidate in candidates:
            column = candidate.split.column
            won, ends = "", ""
            if column in stability:
                won, ends = stability_cells(ranking.dataset.fields[column], stability[column])
            wins.append(won)
            thresholds.append(ends)
        has_thresholds = any(column.low is not None for column in stability.values())
        if ranking.schema.algorithm.significance or not has_thresholds:
            return [Column("wins", wins)]
        return [Column("wins", wins), Column("threshold 5–95%", thresholds, priority=1)]


def _likely_label_width(schema: Schema) -> int:
    """What the conditions are likely to take. It is the same at every node, to keep them still."""
    widths = [
        min(cell_len(field.name), 24) + min(cell_len("".join(field.categories[:8])) // 3, 20)
        for field in (schema.fields[column] for column in schema.features[:200])
    ]
    return max(widths, default=0) + (24 if schema.algorithm.significance else 16)


def _branch_rows(candidates: list[Candidate]) -> Column:
    """The rows that each candidate sends down its branches."""
    cells = []
    for candidate in candidates:
        rows = candidate.branches[:, ROWS].tolist()
        if len(rows) > MOST_BRANCHES:
            cells.append(f"{len(rows):,} branches")
        else:
            cells.append(" + ".join(text.count(round(count, 1)) for count in rows))
    return Column("rows by branch", cells, priority=6)


def _cells(ranking: Ranking, candidates: list[Candidate], figure: Figure, places: int) -> list[str]:
    """A figure in the format that suits its largest value, whichever lines are in sight."""
    best = (figure_value(ranked.candidate, figure) for ranked in ranking.ranked)
    top = max((value for value in best if value < math.inf), default=0)
    _, *cells = text.figures([top, *(figure_value(one, figure) for one in candidates)], places)
    return [
        shown_test_figure(candidate.test, figure, places) or cell
        for candidate, cell in zip(candidates, cells, strict=True)
    ]
