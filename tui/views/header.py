"""The explorer's header line."""

from rich.text import Text

from dtcore.util import text
from dtcore.util.text import clipped
from tui.state.session import Session
from tui.widgets.text import plain
from tui.widgets.theme import BOLD

_SEEN = {"pruning": "pruned on it", "editing": "after edits"}


def _scores(session: Session, width: int) -> list[str]:
    """The training score in full if there is room, and the holdout's value after it."""
    schema, scores = session.model.schema, session.scores
    if session.model.dataset is None:
        return ["no data"]
    if not scores:
        return []
    training = scores["training"]
    part = schema.part_name("training") + (":" if schema.other_rows else "")
    first = f"{part} {training.headline}"
    if "holdout" not in scores:
        return [first]
    seen = f" ({_SEEN[schema.holdout_seen[-1]]})" if schema.holdout_seen else ""
    if width < 100 and (seen or schema.weighted):
        first = f"{'weighted: ' if schema.weighted else ''}training {training.value}"
    return [first, f"holdout {scores['holdout'].value}{seen}"]


def headline(session: Session, width: int) -> Text:
    """The table and settings on the left, and the tree's size and scores on the right."""
    model, schema = session.model, session.model.schema
    right = " · ".join([text.leaves(model.leaves), *_scores(session, width)])
    rows = text.plural(model.dataset.table.rows if model.dataset else model.root.rows, "row")
    name, target = clipped(schema.origin.name, max(width // 5, 12)), clipped(schema.target.name, 20)
    algorithm = schema.algorithm_name
    for parts in (
        [rows, target, schema.title],
        [target, schema.title],
        [target, algorithm],
        [algorithm],
        [],
    ):
        left = Text(" · ").join([plain(name, BOLD), *map(plain, parts)])
        if (space := width - left.cell_len - len(right) - 2) > 1:
            break
    return Text.assemble(" ", left, " " * max(space, 2), right)
