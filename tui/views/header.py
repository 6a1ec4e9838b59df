"""The explorer's two top lines: the table with its scores, and the workspaces."""

from collections.abc import Sequence

from rich.text import Text

from dtcore import text
from dtcore.analysis import MEASURES, ClassScore, Score, measure_of, only_auc_moves
from dtcore.database import DatabaseDataset
from dtcore.state import ModelState
from dtcore.text import clipped
from dtcore.tree import ROWS, SEEN_LABEL
from tui.state.session import Session
from tui.widgets.keys import Hint, are_crowded, clickable, key_hints
from tui.widgets.text import apart, padded, plain
from tui.widgets.theme import BOLD, DIM, Theme

BRIEF_BELOW = 120
"""On a narrower screen, scores that include a holdout have short names."""
WAYS_ON: list[Hint] = [
    ("Ctrl+P", "commands", "screen.run('palette')"),
    ("?", "help", "screen.run('help')"),
    ("q", "quit", "screen.run('quit')"),
]


def _shown(score: Score, key: str, per_row: bool) -> str:
    if per_row and isinstance(score, ClassScore):
        return text.figure(score.figures[key] / score.confusion.sum())
    return score.value(key)


def _scores(session: Session, theme: Theme, is_brief: bool) -> list[Text]:
    """The training score, with what the previewed split would give, and then the holdout's.

    A cost means nothing alone, so the last one is followed by its baseline.
    """
    schema, scores = session.model.schema, session.scores
    if session.model.dataset is None:
        return [Text("no data")]
    if not scores:
        return []
    training, holdout, after = scores["training"], scores.get("holdout"), session.trial_score
    key = measure_of(training, *[after] if after else [])
    per_row = key == "cost" and holdout is not None  # totals over unequal parts do not compare
    name = schema.part_name("training") + (":" if schema.other_rows else "")
    name += f" {training.name(key)} " + ("per row " if per_row else "")
    if is_brief and holdout:
        name = "weighted: " if schema.weighted else ""
        if per_row:
            name += "cost/row "
        elif key in ("accuracy", "r2"):
            name += "training "
        else:
            name += f"training {MEASURES[key]} "

    first = Text.assemble(name, (_shown(training, key, per_row), BOLD))
    if after and not (is_brief and holdout) and only_auc_moves(training, after):
        first.append(", AUC ").append(training.value("auc"), BOLD)
        first.append(" → ", DIM).append(after.value("auc"), theme.key)
    elif after:
        first.append(" → ", DIM).append(_shown(after, key, per_row), theme.key)
    parts = [first]
    if holdout:
        seen = f" ({SEEN_LABEL})" if schema.holdout_seen else ""
        parts.append(Text.assemble("holdout ", (_shown(holdout, key, per_row), BOLD), seen))
    if key == "cost":
        parts[-1].append(f", baseline {_shown(holdout or training, 'baseline_cost', per_row)}")
    return parts


def _used_rows(model: ModelState) -> float:
    if model.dataset:
        return model.dataset.used_rows
    held_out = model.root.holdout_stats
    return model.root.rows + (0 if held_out is None else float(held_out[ROWS]))


def headline(session: Session, width: int, theme: Theme) -> Text:
    """The table and settings on the left, and the tree's size and scores on the right."""
    model, schema = session.model, session.model.schema
    name = plain(clipped(schema.origin.name, max(width // 5, 12)), BOLD)
    rows = plain(schema.unused.beside(_used_rows(model)))
    place = Text()
    if isinstance(model.dataset, DatabaseDataset):
        place = plain(f"in {model.dataset.engine_name}")
    target, algorithm = plain(clipped(schema.target.name, 20)), plain(schema.title)
    leaves = Text(text.leaves(model.leaves))
    left = [name, rows, place, target, algorithm]
    right = [leaves, *_scores(session, theme, is_brief=width < BRIEF_BELOW)]

    for least_needed in (rows, target, algorithm, place, leaves):
        if _joined(left).cell_len + _joined(right).cell_len + 4 > width:
            left = [part for part in left if part is not least_needed]
            right = [part for part in right if part is not least_needed]
    scores = _joined(right)
    about = padded(_joined(left), width - scores.cell_len - 4)  # a name may be cut, and no figure
    return Text.assemble(" ", about, "  ", scores)


def _joined(parts: Sequence[Text]) -> Text:
    return Text.assemble((" · ", DIM)).join(part for part in parts if part)


def workspace_bar(names: Sequence[str], open_name: str, width: int, theme: Theme) -> Text:
    """The workspaces with their numbers, and the keys that lead to everything else."""
    bar = Text()
    for number, name in enumerate(names, 1):
        is_open = name == open_name
        tab = Text.assemble((f" {number}", theme.key), (f" {name} ", BOLD if is_open else DIM))
        if is_open:
            tab.stylize(theme.cursor(True))
        tab.stylize(clickable(f"app.simulate_key('{number}')"))
        bar.append_text(tab)
    hints, room = list(WAYS_ON), width - bar.cell_len
    while hints and are_crowded(hints, room):
        hints.pop()
    return apart(bar, key_hints(hints, room, theme), width - 1)
