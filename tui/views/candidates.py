"""The selected node's candidates: each column's best split, ranked."""

from collections import defaultdict

from rich.cells import cell_len
from rich.text import Text

from dtcore import text
from dtcore.explain import SHORTEST_NAME, fitted_condition, path_name, prediction_label
from dtcore.fit import Candidate, Excluded, Ranking
from dtcore.session import MOST_PRACTICE_ROWS, unused_columns
from dtcore.tree import Stop
from tui.views.candidate_figures import FIGURES_WIDTH, figure_columns, label_width
from tui.views.caption import MOST_NAMES
from tui.views.view import View
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import DIM

NO_SPLIT = "no split here"
ANALYSIS_WIDTH, LONG_LIST = 22, 8
WHY_EXCLUDED: dict[Excluded | None, str] = {
    Excluded.NOT_SIGNIFICANT: "n.s.",
    Excluded.CHANCE: "chance",
}


class CandidatesView(View):
    """A line for each column that has a split, and one line for all the others."""

    name = "Splits"
    _columns_shown: list[int | None]
    """By line, for the mouse."""

    @property
    def title(self) -> str:
        model = self.session.model
        if (typed := self.session.cursor.filter) is not None:
            return f"Filter: {typed}▏"
        notes = " · the given rows" * model.schema.other_rows
        notes += f" · a leaf: {stop.value}" if (stop := self.session.node.stop) else ""
        name = path_name(model.schema, model.root, self.session.path, self.width - len(notes) - 14)
        return f"Splits of {name}{notes}"

    @property
    def hint(self) -> str:
        session = self.session
        if session.cursor.filter is not None:
            return ""
        if self.position and len(session.columns) > LONG_LIST:
            return "F filter"
        is_small = session.model.root.rows <= MOST_PRACTICE_ROWS  # as a textbook's table is
        return "P practice" if is_small and session.has_every_row and session.has_candidates else ""

    @property
    def wanted_height(self) -> int:
        """The same at every node, so that the panels keep still."""
        if (dataset := self.session.model.dataset) is None:
            return 2
        names = (", ".join(dataset.fields[c].categories[:20]) for c in dataset.features[:20])
        whole_condition = min(max(map(len, names)) // 50, 3) or bool(dataset.algorithm.significance)
        return 1 + len(dataset.features) + bool(unused_columns(dataset)) + whole_condition

    @property
    def wanted_width(self) -> int:
        analysis = ANALYSIS_WIDTH if self.session.cursor.analysis else 0
        return 1 + label_width(self.session.model.schema) + FIGURES_WIDTH + analysis

    def click(self, line: int, column: int) -> None:
        session, shown = self.session, self._columns_shown
        if (
            line < len(shown)
            and (clicked := shown[line]) is not None
            and session.column is not None
        ):
            session.move_column(
                session.columns.index(clicked) - session.columns.index(session.column)
            )

    def request(self, width: int, height: int) -> None:
        self.session.request_candidates()
        self.session.jobs.request(self.session.stability_task)

    def lines(self, width: int, height: int) -> list[Text]:
        session, schema = self.session, self.session.model.schema
        self._columns_shown, self.position = [], ""
        if session.model.dataset and not session.has_candidates:
            why = schema.algorithm.why(Stop.PURE if session.node.rows else Stop.EMPTY)
            kind = "No candidates" if session.node.children else "A leaf"
            said = f"{kind}, because {why}. It predicts {prediction_label(schema, session.node)}."
            return [Text(" ") + line for line in wrapped(plain(said), width - 2)]
        if (ranking := session.ranking) is None:
            return self.waiting(width, session.ranking_task)
        if (current := session.column) is None:
            return wrapped("No column has that in its name.", width)
        columns, with_split = session.columns, {ranked.column for ranked in ranking.ranked}
        listed = [column for column in columns if column in with_split]
        others = columns[len(listed) :]
        cursor = listed.index(current) if current in with_split else len(listed)

        def table(room_for_rows: int) -> tuple[list[Text], list[Text]]:
            shown = self.window(len(listed) + bool(others), room_for_rows, cursor)
            self._columns_shown = [None, *[*listed, *others[:1]][shown.start : shown.stop]]
            lines, rest = self._table(ranking, listed[shown.start : shown.stop], width)
            if shown.stop > len(listed):
                line = self._others(ranking, others, width - 1)
                lines.append(self.marked(line, width, current in others))
            return lines, rest[: max(height - 2, 0)]

        lines, rest = table(height - 1)
        if rest:
            lines, at = table(height - 1 - len(rest))[0], self._columns_shown.index(current) + 1
            lines[at:at], self._columns_shown[at:at] = rest, [current] * len(rest)
        if self.position:
            last = min(self.top + self.height, len(listed))
            ends = dict.fromkeys(f"{end:,}" for end in (min(self.top + 1, last), last))
            self.position = f"{'–'.join(ends)} of {len(listed):,}"
        return lines

    def _table(
        self, ranking: Ranking, columns: list[int], width: int
    ) -> tuple[list[Text], list[Text]]:
        """The heading and the lines, and the cursor's whole condition if its line cuts that."""
        session, rest = self.session, list[Text]()
        current, count = session.column, self._count
        best = {ranked.column: ranked.candidate for ranked in ranking.ranked}
        best |= {column: ahead.candidate for column, ahead in (session.lookahead or {}).items()}
        candidates = {column: best[column] for column in columns}
        if current in candidates:
            candidates[current] = session.candidate or best[current]
        figures = figure_columns(session, ranking, [*candidates.values()], width, self.theme)
        room = width - 1 - sum(cells[0].cell_len for cells in figures)
        lines = [Text.assemble(" ", padded(Text("split", DIM), room), *(one[0] for one in figures))]
        for line, (column, candidate) in enumerate(candidates.items(), 1):
            label, is_whole = self._label(ranking, candidate, room, count * (column == current))
            row = Text.assemble(padded(label, room), *(cells[line] for cells in figures))
            lines.append(self.marked(row, width, column == current))
            if column == current and not is_whole:
                whole = candidate.split.title(ranking.dataset.fields[column], MOST_NAMES)
                said = Text.assemble(plain(whole), (f" {count}".rstrip(), DIM))
                rest = [padded(Text("   ") + part, width) for part in wrapped(said, width - 4)]
                for part in rest:
                    part.stylize(self.theme.cursor(self.focused))
        return lines, rest

    @property
    def _count(self) -> str:
        """The cursor's place among its column's candidates."""
        choices, index = self.session.choices, self.session.index
        if choices is None or choices.count < 2 or index is None:
            return ""
        return f"{index + 1:,}/{choices.count:,}"

    def _label(
        self, ranking: Ranking, candidate: Candidate, width: int, count: str
    ) -> tuple[Text, bool]:
        """A condition with its marks, and whether it is whole."""
        session, split = self.session, candidate.split
        field = ranking.dataset.fields[split.column]
        applied = ["✓"] if session.has_split(candidate) else []
        remarks = self._remarks(ranking, candidate)
        # The count matters least, and is shown only beside a whole condition.
        for marks in (applied + [count] * bool(count) + remarks, applied + remarks):
            tail = "".join(f" {mark}" for mark in marks)
            words, is_whole = fitted_condition(split, field, None, width - len(tail))
            if is_whole:
                break
        if not is_whole and split.known_branches > 2:
            size = f" ({split.branches} branches)"
            words = text.clipped(field.name, max(width - len(size + tail), SHORTEST_NAME)) + size
        return Text.assemble(words, (tail, DIM)), is_whole

    def _remarks(self, ranking: Ranking, candidate: Candidate) -> list[str]:
        column, known = candidate.split.column, ["known"] * bool(candidate.shared_out.any())
        if ahead := (self.session.lookahead or {}).get(column):
            return ["grid"] if ahead.tried < ahead.count else []
        ranked = ranking.for_column(column)
        if ranked is None or not candidate.split.divides_like(ranked.candidate.split):
            return known
        holds = {
            "tie": bool(ranked.tied_with),
            "heuristic": ranked.heuristic,
            "grid": ranked.on_grid,
            WHY_EXCLUDED.get(ranked.excluded, "low gain"): not ranked.eligible,
        }
        return known + [remark for remark, applies in holds.items() if applies]

    def _others(self, ranking: Ranking, columns: list[int], width: int) -> Text:
        """The columns that are left out or have no split, or the one of them under the cursor."""
        dataset, current = ranking.dataset, self.session.column
        if current in columns:
            reason = dataset.left_out.get(current)
            why = f"left out (press i to use): {reason}" if reason else NO_SPLIT
            count = f" {columns.index(current) + 1:,}/{len(columns):,}" * (len(columns) > 1)
            said = Text.assemble(plain(dataset.fields[current].name), plain(f"  {why}", DIM))
            return Text.assemble(padded(said, width - len(count)), (count, DIM))
        names = defaultdict(list)
        for column in columns:
            why = dataset.left_out.get(column, NO_SPLIT).partition(": ")[0]
            names[why].append(dataset.fields[column].name)
        for most in (4, 3, 2, 1, 0):
            groups = (
                f"{why}: {text.listed(own, most) if most else text.count(len(own))}"
                for why, own in names.items()
            )
            if cell_len(words := "▸ " + " · ".join(groups)) <= width:
                break
        return plain(words, DIM)
