"""The arithmetic of whatever is under the cursor."""

from rich.text import Text

from dtcore.explain import (
    Block,
    Heading,
    Prose,
    against_rivals,
    against_rivals_ahead,
    candidate_derivation,
    criterion_names,
    node_derivation,
    node_name,
    pruning_step_title,
    pruning_step_working,
)
from dtcore.session import MOST_PRACTICE_ROWS
from tui.views.view import Document
from tui.widgets.blocks import Page


class WorkingView(Document):
    """The arithmetic of the candidate, the node or the pruning step under the cursor."""

    name = "Working"
    _switched: tuple[str, str] | None = None
    """The criterion that was in use when the user switched, and the one that they switched to."""
    _subject: object = None
    _page: tuple[object, Page] | None = None

    @property
    def criterion(self) -> str:
        """The name of the criterion on show. Choosing another for the tree ends a switch."""
        names = criterion_names(self.session.model.schema)
        if self._switched:
            in_use, wanted = self._switched
            if in_use == names[0] and wanted in names:
                return wanted
        return names[0]

    @property
    def other_criterion(self) -> str:
        """The name of the criterion that `switch` would show, or blank if there is none."""
        names = criterion_names(self.session.model.schema)
        if self.session.pruning or len(names) == 1:
            return ""
        return names[(names.index(self.criterion) + 1) % len(names)]

    @property
    def title(self) -> str:
        return f"{self.name} · {self.criterion}" if self.other_criterion else self.name

    @property
    def can_switch(self) -> bool:
        return bool(self.other_criterion)

    def switch(self) -> None:
        if self.other_criterion:
            self._switched = criterion_names(self.session.model.schema)[0], self.other_criterion

    def sideways(self, steps: int, far: bool = False) -> None:
        if self._overflow > 0:
            super().sideways(steps, far)
        else:
            self.session.step(steps, far)

    def request(self, width: int, height: int) -> None:
        if not self.session.pruning:
            self.session.request_candidates()

    def lines(self, width: int, height: int) -> list[Text]:
        session = self.session
        candidate = None if session.pruning else session.candidate
        column = candidate.split.column if candidate else None
        subject = session.pruning or (session.place, column, self.criterion)
        if subject != self._subject:  # a moved threshold keeps the place that was scrolled to
            self._subject, self.top = subject, 0
        shown = (candidate.split, session.applied, session.lookahead) if candidate else None
        depends_on = subject, session.node, shown, width, height, self.theme
        if self._page is None or self._page[0] != depends_on:
            self._page = depends_on, Page(self._blocks(), width, height, self.theme)
        page = self._page[1]
        lines = self.page(page, width, height)
        self.key = self._result_out_of_sight(page, height)
        return lines

    def _result_out_of_sight(self, page: Page, height: int) -> Text:
        """For the border: the figure that matters most, unless its line is on show."""
        if page.key is None:
            return Text()
        line, formula = page.key
        if self.top <= line < self.top + height:
            return Text()
        return Text.assemble(f"{formula.name} ", (formula.result, self.theme.key))

    def _blocks(self) -> list[Block]:
        if self.session.pruning:
            plan, step = self.session.pruning
            if depths := self.session.depths:
                return [Heading(depths.title(step)), *depths.working(step)]
            return [Heading(pruning_step_title(plan, step)), *pruning_step_working(plan, step)]
        return [*self._derivation(), *self._note_on_switching(), *self._note_on_practice()]

    def _derivation(self) -> list[Block]:
        session, schema = self.session, self.session.model.schema
        ranking, candidate = session.ranking, session.candidate
        if ranking is None or candidate is None:
            name = node_name(schema, session.model.root, session.path, None)
            return node_derivation(schema, session.node, name, by=self.criterion)
        if session.lookahead:
            remark = against_rivals_ahead(schema, session.lookahead)
        else:
            remark = against_rivals(ranking, candidate)
        return candidate_derivation(
            schema, ranking, session.node, candidate, by=self.criterion, remark=remark
        )

    def _note_on_switching(self) -> list[Block]:
        other = self.other_criterion
        if not other:
            return []
        if other == criterion_names(self.session.model.schema)[0]:
            return [Prose(f"This tree grows by {other}. Space goes back.")]
        return [Prose(f"Space works it out by {other}.")]

    def _note_on_practice(self) -> list[Block]:
        """On a table that is small enough to count by hand, say that one can be quizzed on it."""
        session = self.session
        if session.candidate is None or session.model.root.rows > MOST_PRACTICE_ROWS:
            return []
        return [Prose('To try it yourself, choose "Practise" in Ctrl+P.')]
