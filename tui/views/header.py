"""The explorer's header line."""

from rich.text import Text

from dtcore.analysis.metrics import MEASURES, ClassScore, Score, measure_of, only_auc_moves
from dtcore.database.dataset import DatabaseDataset
from dtcore.util import text
from dtcore.util.text import clipped
from tui.state.session import Session
from tui.widgets.text import plain
from tui.widgets.theme import BOLD, DIM, Theme

_SEEN = {"pruning": "pruned on it", "depth": "chose the depth", "editing": "after edits"}


def _scores(session: Session, theme: Theme, is_brief: bool, with_auc: bool) -> list[Text]:
    """The training score, with what the previewed split would give, and then the holdout's."""
    schema, scores = session.model.schema, session.scores
    if session.model.dataset is None:
        return [Text("no data")]
    if not scores:
        return []
    training, after = scores["training"], session.trial_score
    key = measure_of(training, *[after] if after else [])
    name = schema.part_name("training") + (":" if schema.other_rows else "")
    name += f" {training.name(key)} "
    if is_brief and "holdout" in scores:
        name = f"{'weighted: ' if schema.weighted else ''}training "
        name += "" if key in ("accuracy", "r2") else f"{MEASURES[key]} "
    per_row = key == "cost" and "holdout" in scores  # totals over unequal parts do not compare
    name += "per row " * per_row

    def shown(score: Score) -> str:
        if per_row and isinstance(score, ClassScore):
            return text.figure(score.figures[key] / score.confusion.sum())
        return score.value(key)

    first = Text.assemble(name, (shown(training), BOLD))
    if after and with_auc and only_auc_moves(training, after):
        first.append(", AUC ").append(training.value("auc"), BOLD)
        first.append(" → ", DIM).append(after.value("auc"), theme.key)
    elif after:
        first.append(" → ", DIM).append(shown(after), theme.key)
    if "holdout" not in scores:
        return [first]
    seen = f" ({_SEEN[schema.holdout_seen[-1]]})" if schema.holdout_seen else ""
    return [first, Text.assemble("holdout ", (shown(scores["holdout"]), BOLD), seen)]


def headline(session: Session, width: int, theme: Theme) -> Text:
    """The table and settings on the left, and the tree's size and scores on the right."""
    model, schema, dot = session.model, session.model.schema, Text.assemble((" · ", DIM))
    rows = text.plural(model.dataset.size if model.dataset else model.root.rows, "row")
    place = f" in {model.dataset.engine_name}" if isinstance(model.dataset, DatabaseDataset) else ""
    name, target = clipped(schema.origin.name, max(width // 5, 12)), clipped(schema.target.name, 20)
    algorithm = schema.algorithm_name
    for manner in ((False, True), (True, True), (True, False)):
        right = dot.join([Text(text.leaves(model.leaves)), *_scores(session, theme, *manner)])
        if right.cell_len + len(name + algorithm) + 7 <= width:
            break
    for parts in (
        [rows + place, target, schema.title],
        *([[place.strip(), target, algorithm], [place.strip(), algorithm]] if place else []),
        [target, schema.title],
        [target, algorithm],
        [algorithm],
        [],
    ):
        left = dot.join([plain(name, BOLD), *map(plain, parts)])
        if (space := width - left.cell_len - right.cell_len - 2) > 1:
            break
    return Text.assemble(" ", left, " " * max(space, 2), right)
