"""The selected node's candidates: each column's best split, ranked."""

from rich.cells import cell_len
from rich.text import Text

from dtcore.explain.labels import name_and_test, split_test
from dtcore.explain.listing import leading_figure, stability_cells, table_figures, value_of
from dtcore.explain.reasons import node_name, prediction
from dtcore.induction.ranking import Ranking
from dtcore.training.candidate import Candidate
from dtcore.tree.stop import Stop
from dtcore.util import text
from dtcore.util.text import clipped
from tui.views.view import View
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import BOLD, DIM

ROOMY = 84


class _FigureCells:
    """One figure down the table: its heading, and a cell for each of the data's columns."""

    def __init__(
        self, heading: str, cells: dict[int, str], margin: int, ranks: bool = False
    ) -> None:
        self.heading, self.cells, self.ranks = heading, cells, ranks
        self.width = max(map(cell_len, [heading, *cells.values()])) + margin

    def cell(self, column: int | None) -> Text:
        words = self.heading if column is None else self.cells[column]
        return Text(words.rjust(self.width), BOLD if self.ranks else "")


class CandidatesView(View):
    """The table of the selected node's candidates, with a line for each column."""

    name = "Splits"

    @property
    def title(self) -> str:
        model = self.session.model
        name, stop = node_name(model.schema, model.root, self.session.path), self.session.node.stop
        parts = [f"Splits of {name}"]
        if model.schema.other_rows:
            parts.append("the given rows")
        if stop:
            parts.append(f"a leaf: {stop.value}")
        return " · ".join(parts)

    def click(self, line: int, column: int) -> None:
        session = self.session
        if line and session.column is not None:
            session.move_column(self.top + line - 1 - session.columns.index(session.column))

    def request(self, width: int, height: int) -> None:
        self.session.request_candidates()
        self.session.jobs.request(self.session.stability_task)

    def lines(self, width: int, height: int) -> list[Text]:
        session, schema = self.session, self.session.model.schema
        if session.model.dataset and not session.has_candidates:
            self.position = ""
            why = schema.algorithm.why(Stop.PURE if session.node.rows else Stop.EMPTY)
            kind = "No candidates" if session.node.children else "A leaf"
            said = f"{kind}, because {why}. It predicts {prediction(schema, session.node)}."
            return wrapped(plain(said), width)
        if (ranking := session.ranking) is None:
            return self.waiting(width, session.ranking_task)
        columns, current = session.columns, session.column
        cursor = columns.index(current) if current is not None else None
        shown = [columns[line] for line in self.window(len(columns), height - 1, cursor)]
        candidates = {column: self._candidate(ranking, column) for column in shown}
        figures = self._figures(candidates, width)
        room = width - 1 - sum(one.width + 1 for one in figures)

        def row(label: Text, column: int | None) -> Text:
            """No column stands for the headings."""
            cells = [one.cell(column) for one in figures if column is None or column in one.cells]
            return Text(" ").join([padded(label, room), *cells])

        lines = [Text.assemble(" ", row(Text("split"), None), style=DIM)]
        for column, candidate in candidates.items():
            line = (
                row(self._label(ranking, column, candidate, room), column)
                if candidate
                else self._unused(ranking, column)
            )
            lines.append(self.marked(line, width, column == current))
        return lines

    def _candidate(self, ranking: Ranking, column: int) -> Candidate | None:
        session, ranked = self.session, ranking.of(column)
        if column == session.column and (candidate := session.candidate):
            return candidate
        ahead = (session.lookahead or {}).get(column)
        return ahead.candidate if ahead else ranked.candidate if ranked else None

    def _figures(self, candidates: dict[int, Candidate | None], width: int) -> list[_FigureCells]:
        session, schema = self.session, self.session.model.schema
        stability, lookahead = session.stability, session.lookahead
        present = {column: candidate for column, candidate in candidates.items() if candidate}
        narrow = width < ROOMY
        places, margin = 3 if narrow else 4, 1 if width >= ROOMY - 10 else 0
        shown, leading, figures = table_figures(schema, narrow), leading_figure(schema), []
        if stability or (lookahead and narrow):
            shown = [leading]
        for figure in shown:
            cells = {c: text.figure(value_of(one, figure), places) for c, one in present.items()}
            ranks = figure == leading and not lookahead
            figures.append(_FigureCells(figure.heading, cells, margin, ranks))
        if stability:
            wins, ranges = {}, {}
            for column in present.keys() & stability.keys():
                wins[column], ends = stability_cells(schema.fields[column], stability[column])
                ranges[column] = clipped(ends, width // 3)
            figures.append(_FigureCells("wins", wins, margin))
            figures.append(_FigureCells("threshold 5–95%", ranges, margin))
        if lookahead:
            totals = {}
            for column in present.keys() & lookahead.keys():
                ahead = lookahead[column]
                is_shown = ahead.candidate.split == present[column].split
                totals[column] = text.figure(ahead.total, places) if is_shown else ""
            figures.append(_FigureCells("lookahead", totals, margin, ranks=True))
        return figures

    def _label(self, ranking: Ranking, column: int, candidate: Candidate, width: int) -> Text:
        session, field, split = self.session, ranking.dataset.fields[column], candidate.split
        applied = ["✓"] if split.divides_like(session.node.split) else []
        count = []
        choices = session.choices if column == session.column else None
        if choices and choices.count > 1 and (index := session.index) is not None:
            count = [f"{index + 1}/{choices.count}"]
        remarks = self._remarks(ranking, candidate)
        marks, test = applied + count + remarks, split_test(split, field)
        least = min(cell_len(field.name), 14) + min(cell_len(test.full), 14) + 1
        if least + sum(len(mark) + 1 for mark in marks) > width:  # the count matters least
            marks = applied + remarks
        tail = "".join(f" {mark}" for mark in marks)
        return Text.assemble(name_and_test(field.name, test, width - len(tail)), (tail, DIM))

    def _remarks(self, ranking: Ranking, candidate: Candidate) -> list[str]:
        column = candidate.split.column
        if ahead := (self.session.lookahead or {}).get(column):
            return ["grid"] if ahead.tried < ahead.count else []
        ranked = ranking.of(column)
        if ranked is None or not candidate.split.divides_like(ranked.candidate.split):
            return []
        holds = {
            "tie": bool(ranked.tied_with),
            "heuristic": ranked.heuristic,
            "low gain": not ranked.eligible,
        }
        return [remark for remark, applies in holds.items() if applies]

    def _unused(self, ranking: Ranking, column: int) -> Text:
        reason = ranking.dataset.left_out.get(column)
        why = f"left out (press i to use): {reason}" if reason else "no split here"
        return plain(f"{ranking.dataset.fields[column].name}  {why}", DIM)
