"""The explorer's two top lines: the table with its scores, and the workspaces."""

from collections.abc import Sequence
from enum import IntEnum, auto

from rich.text import Text

from dtcore import text
from dtcore.analysis import MEASURES, ClassScore, Score, measure_of, only_auc_moves
from dtcore.database import DatabaseDataset
from dtcore.state import ModelState
from dtcore.text import clipped
from dtcore.tree import ROWS, SEEN_LABEL
from tui.state.session import Session
from tui.widgets.keys import Hint, are_crowded, clickable, key_hints
from tui.widgets.text import apart, plain
from tui.widgets.theme import BOLD, DIM, Theme

WAYS_ON: list[Hint] = [
    ("Ctrl+P", "commands", "screen.run('palette')"),
    ("?", "help", "screen.run('help')"),
    ("q", "quit", "screen.run('quit')"),
]


class _Room(IntEnum):
    """How much the right of the header leaves out. Each level adds to those before it."""

    AMPLE = auto()
    SHORT_NAMES = auto()
    NO_AUC = auto()
    NO_SIZE = auto()


def _shown(score: Score, key: str, per_row: bool) -> str:
    if per_row and isinstance(score, ClassScore):
        return text.figure(score.figures[key] / score.confusion.sum())
    return score.value(key)


def _scores(session: Session, theme: Theme, room: _Room) -> list[Text]:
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
    if room >= _Room.SHORT_NAMES and holdout:
        name = "weighted: " if schema.weighted else ""
        if per_row:
            name += "cost/row "
        elif key in ("accuracy", "r2"):
            name += "training "
        else:
            name += f"training {MEASURES[key]} "

    first = Text.assemble(name, (_shown(training, key, per_row), BOLD))
    if after and room < _Room.NO_AUC and only_auc_moves(training, after):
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
    model, schema, dot = session.model, session.model.schema, Text.assemble((" · ", DIM))
    used = _used_rows(model)
    place = f" in {model.dataset.engine_name}" if isinstance(model.dataset, DatabaseDataset) else ""
    name, target = clipped(schema.origin.name, max(width // 5, 12)), clipped(schema.target.name, 20)
    algorithm = schema.algorithm_name
    for room in _Room:
        size = [] if room is _Room.NO_SIZE else [Text(text.leaves(model.leaves))]
        right = dot.join([*size, *_scores(session, theme, room)])
        # The algorithm gives way before the tree's size does.
        beside = name if room >= _Room.NO_AUC else f"{name} · {algorithm}"
        if right.cell_len + len(beside) + 4 <= width:
            break
    for parts in (
        [schema.unused.beside(used) + place, target, schema.title],
        [text.plural(used, "row") + place, target, schema.title],
        *([[place.strip(), target, algorithm], [place.strip(), algorithm]] if place else []),
        [target, schema.title],
        [target, algorithm],
        [algorithm],
        [],
    ):
        left = dot.join([plain(name, BOLD), *map(plain, parts)])
        if (space := width - left.cell_len - right.cell_len - 2) > 1:
            break
    else:  # The scores matter more than the table's name.
        left = plain(clipped(name, width - right.cell_len - 4), BOLD)
    return Text.assemble(" ", left, " " * max(space, 2), right)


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
