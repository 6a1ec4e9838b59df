"""The explorer's top line."""

from rich.text import Text

from dtcore.util import text
from tui.state.session import Session
from tui.widgets.text import clipped, plain
from tui.widgets.theme import BOLD

_SEEN = {"pruning": "pruned on it", "editing": "after edits"}


def headline(session: Session, width: int) -> Text:
    """The table and settings on the left, and the tree's size and scores on the right."""
    model, scores = session.model, session.scores or {}
    schema, size = model.schema, text.leaves(model.leaves)
    said = [
        f"{schema.part_name(name)}{':' * schema.other_rows} {score.headline}"
        for name, score in scores.items()
    ]
    if len(said) > 1:
        seen = f" ({_SEEN[schema.holdout_seen[-1]]})" if schema.holdout_seen else ""
        said[1] = f"holdout {said[1].split()[-1]}{seen}"
        if width < 100 and (seen or schema.weighted):
            said[0] = f"{'weighted: ' * schema.weighted}training {said[0].split()[-1]}"
    right = " · ".join([size, *(said or ["no data"] * (model.dataset is None))])
    rows = text.plural(model.dataset.table.rows if model.dataset else model.root.rows, "row")
    name, target = clipped(schema.origin.name, max(width // 5, 12)), clipped(schema.target.name, 20)
    algorithm = schema.title.partition(",")[0]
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
