"""The selected node's candidates: each column's best split, ranked."""

from rich.cells import cell_len
from rich.text import Text

from dtcore.algorithm.algorithm import Stop
from dtcore.explain.listing import CHARGED, figure_headings, stability_cells
from dtcore.explain.reasons import node_name, prediction, ranking_figure
from dtcore.induction.ranking import Ranking
from dtcore.training.candidate import Candidate
from dtcore.util import text
from tui.views.view import View
from tui.widgets.labels import name_and_test
from tui.widgets.text import clipped, padded, plain, wrapped
from tui.widgets.theme import BOLD, DIM

ROOMY = 84


class CandidatesView(View):
    name = "Splits"

    @property
    def title(self) -> str:
        model = self.session.model
        name, stop = node_name(model.schema, model.root, self.session.path), self.session.node.stop
        return (
            f"Splits of {name}"
            + " · the given rows" * model.schema.other_rows
            + (f" · a leaf: {stop.value}" if stop else "")
        )

    def click(self, line: int, column: int) -> None:
        session = self.session
        if line and session.column is not None:
            session.move_column(self.top + line - 1 - session.columns.index(session.column))

    def lines(self, width: int, height: int) -> list[Text]:
        session, schema = self.session, self.session.model.schema
        if session.model.dataset and not session.has_candidates:
            self.position = ""
            why = schema.algorithm.why(Stop.PURE if session.node.rows else Stop.EMPTY)
            said = f"A leaf, because {why}. It predicts {prediction(schema, session.node)}."
            return wrapped(plain(said), width)
        if (ranking := session.ranking) is None:
            return self.waiting(width, "ranking")
        columns, current = session.columns, session.column
        cursor = columns.index(current) if current is not None else None
        shown = [columns[line] for line in self.window(len(columns), height - 1, cursor)]
        candidates = {column: self._candidate(ranking, column) for column in shown}
        figures = self._figures(candidates, 4 if width >= ROOMY else 3, width)
        room = width - 1 - sum(len(cells[-1]) + 1 for cells in figures.values())
        lead = "lookahead" if session.lookahead else figure_headings(schema)[ranking_figure(schema)]
        lead = CHARGED if schema.algorithm.j48 and not session.lookahead else lead

        def row(label: Text, key: int) -> Text:
            cells = (
                Text(c[key], BOLD if name == lead else "")
                for name, c in figures.items()
                if key in c
            )
            return Text(" ").join([padded(label, room), *cells])

        lines = [Text.assemble(" ", row(Text("split"), -1), style=DIM)]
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

    def _figures(
        self, candidates: dict[int, Candidate | None], places: int, width: int
    ) -> dict[str, dict[int, str]]:
        """By heading, then by column, with the heading itself at −1. All are one width."""
        schema, stability, lookahead = (
            self.session.model.schema,
            self.session.stability,
            self.session.lookahead,
        )
        present = {column: candidate for column, candidate in candidates.items() if candidate}
        headings = figure_headings(schema)
        if stability or (lookahead and width < ROOMY):
            headings = {
                key: name for key, name in headings.items() if key == ranking_figure(schema)
            }
        figures = {
            heading: {
                column: text.figure(one.figures[key], places) for column, one in present.items()
            }
            for key, heading in headings.items()
        }
        if schema.algorithm.j48 and (ranking := self.session.ranking):
            figures.pop("gini" if width < ROOMY else "", None)
            figures[CHARGED] = {
                c: text.figure(ranking.score(one), places) for c, one in present.items()
            }
        if stability:
            pairs = {
                c: stability_cells(schema.fields[c], stability[c])
                for c in present
                if c in stability
            }
            figures["wins"] = {column: pair[0] for column, pair in pairs.items()}
            figures["threshold 5–95%"] = {
                c: clipped(pair[1], width // 3) for c, pair in pairs.items()
            }
        if lookahead:
            own = {c: lookahead[c] for c in present if c in lookahead}
            figures["lookahead"] = {
                column: text.figure(ahead.total, places)
                if ahead.candidate.split == present[column].split
                else ""
                for column, ahead in own.items()
            }
        for heading, cells in figures.items():
            cells[-1] = heading
            widest = max(map(cell_len, cells.values())) + (width >= ROOMY - 10)
            cells.update({key: cell.rjust(widest) for key, cell in cells.items()})
        return figures

    def _label(self, ranking: Ranking, column: int, candidate: Candidate, width: int) -> Text:
        session, field, ranked = self.session, ranking.dataset.fields[column], ranking.of(column)
        ahead, marks = (session.lookahead or {}).get(column), []
        is_best = ranked is not None and candidate.split[:3] == ranked.candidate.split[:3]
        if session.node.split and candidate.split[:3] == session.node.split[:3]:
            marks.append("✓")
        if column == session.column and (choices := session.choices) and choices.count > 1:
            index = session.index
            marks += [f"{index + 1}/{choices.count}"] if index is not None else []
        if ahead:
            marks += ["grid"] * (ahead.tried < ahead.count)
        elif ranked and is_best:
            marks += ["tie"] * bool(ranked.tied_with) + ["heuristic"] * ranked.heuristic
            marks += ["low gain"] * (not ranked.eligible)
        test = candidate.split.summary(field, 8)
        least = min(cell_len(field.name), 14) + min(cell_len(test), 14) + 1
        if least + sum(len(mark) + 1 for mark in marks) > width:  # the count matters least
            marks = [mark for mark in marks if "/" not in mark]
        tail = "".join(f" {mark}" for mark in marks)
        words = name_and_test(field.name, test, width - len(tail))
        return Text.assemble(words, (tail, DIM))

    def _unused(self, ranking: Ranking, column: int) -> Text:
        reason = ranking.dataset.left_out.get(column)
        why = f"left out (i brings it in): {reason}" if reason else "no split here"
        return plain(f"{ranking.dataset.fields[column].name}  {why}", DIM)
