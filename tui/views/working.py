"""The arithmetic of whatever is under the cursor."""

from dataclasses import replace

from rich.text import Text

from dtcore.explain import arithmetic, reasons
from dtcore.explain.blocks import Block, Heading, Prose, formula
from tui.views.view import Document
from tui.widgets.blocks import rendered


class WorkingView(Document):
    """The arithmetic of the candidate, the node or the pruning step under the cursor."""

    name = "Working"
    arrows = "scroll", "threshold"
    _about: object = None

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
        key = (
            about,
            session.node,
            candidate and candidate.split,
            candidate and session.applied,
            width,
        )
        if about != self._about:
            self._about, self.top = about, 0
        return self.page(
            self.remembered(key, lambda: rendered(self._blocks(), width)), width, height
        )

    def _blocks(self) -> list[Block]:
        session, schema, node = self.session, self.session.model.schema, self.session.node
        if session.pruning:
            plan, step = session.pruning
            return [Heading(plan.title(step)), *plan.working(step)]
        notes = [f"A leaf, because {schema.algorithm.why(node.stop)}."] if node.stop else []
        notes += reasons.import_notes(schema)
        ranking, candidate = session.ranking, session.candidate
        if ranking is None or candidate is None:
            criteria = arithmetic.criteria_in_order(schema)
            name = Heading(reasons.node_name(schema, session.model.root, session.path, None))
            working = arithmetic.node_working(schema.target, node.stats, criteria)
            if schema.statistic == "median":
                working = [formula("median", schema.target.describe(node.basis))]
            return [name, *map(Prose, notes), *working]
        ranked, split = ranking.of(candidate.split.column), candidate.split
        if split.divides_like(node.split):
            notes.append(reasons.standing(ranking, candidate, node.by_hand))
            ranked = ranked and replace(ranked, tied_with=())  # said just now
        remarks = (
            reasons.remarks(ranking, ranked)
            if ranked and split.divides_like(ranked.candidate.split)
            else []
        )
        return [
            Heading(split.title(schema.fields[split.column], 6)),
            *arithmetic.candidate_working(schema, ranking.stats, candidate, [*notes, *remarks]),
        ]
