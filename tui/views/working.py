"""The arithmetic of whatever is under the cursor."""

from rich.text import Text

from dtcore.explain import (
    Block,
    Heading,
    against_rivals,
    against_rivals_ahead,
    candidate_derivation,
    node_derivation,
    node_name,
    pruning_step_title,
    pruning_step_working,
)
from tui.views.view import Document
from tui.widgets.blocks import Page


class WorkingView(Document):
    """The arithmetic of the candidate, the node or the pruning step under the cursor."""

    name = "Working"
    arrows = "scroll", "threshold"
    _about: object = None
    _page: tuple[object, Page] | None = None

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
        about = session.pruning or (session.place, candidate and candidate.split.column)
        if about != self._about:
            self._about, self.top = about, 0
        shown = candidate and (candidate.split, session.applied, session.lookahead)
        state = about, session.node, shown, width, height, self.theme
        if self._page is None or self._page[0] != state:
            self._page = state, Page(self._blocks(), width, height, self.theme)
        page = self._page[1]
        lines = self.page(page, width, height)
        self.key = Text()
        if page.key and not self.top <= page.key[0] < self.top + height:
            formula = page.key[1]
            self.key = Text.assemble(f"{formula.name} ", (formula.result, self.theme.key))
        return lines

    def _blocks(self) -> list[Block]:
        session, model = self.session, self.session.model
        if session.pruning:
            plan, step = session.pruning
            if depths := session.depths:
                return [Heading(depths.title(step)), *depths.working(step)]
            return [Heading(pruning_step_title(plan, step)), *pruning_step_working(plan, step)]
        ranking, candidate = session.ranking, session.candidate
        if ranking is None or candidate is None:
            name = node_name(model.schema, model.root, session.path, None)
            return node_derivation(model.schema, session.node, name)
        if session.lookahead:
            remark = against_rivals_ahead(model.schema, session.lookahead)
        else:
            remark = against_rivals(ranking, candidate)
        return candidate_derivation(model.schema, ranking, session.node, candidate, remark)
