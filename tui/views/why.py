"""A row's explanation as lines: its steps, the changes that would alter it, and its lit path."""

from rich.text import Text
from textual.geometry import Size

from dtcore import text
from dtcore.explain import MOST_CHANGES, Counterfactual, PathStep, Why
from dtcore.export import Cards, DiagramFitter, Drawing, Room
from dtcore.text import clipped
from dtcore.tree import Classification, Node
from tui.widgets.diagram import painted, sight_of
from tui.widgets.marks import class_name
from tui.widgets.tabular import Column, Stretch, fitted_table, words_column
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM, Theme

MOST_CLASSES, MOST_CARDS, FEWEST_CHANGES = 4, 60, 2
SHORTEST_CELL, LONGEST_CELL = 18, 40
HEADINGS = 3
"""The lines of the verdict, and over the steps and the changes."""


def wanted_height(root: Node) -> int:
    """What any row's explanation takes, with two lines of air and one for a note."""
    return HEADINGS + 3 + root.height + min(MOST_CHANGES, root.leaves - 1)


def verdict(why: Why) -> Text:
    said, target = plain(f"Predicts {why.prediction}", BOLD), why.schema.target
    if not isinstance(target, Classification):
        return said
    shares = [
        class_name(label, f"{target.names[label]}: {text.percent(why.rates[label])}")
        for label in why.rate_names(MOST_CLASSES)
        if why.rates[label]
    ]
    return Text("   ").join([said, *shares])


def explanation(why: Why, width: int, height: int) -> list[Text]:
    """Where the height is short, the further changes give way, and then the middle steps."""
    head = [verdict(why).append(f"   {text.visible(why.place)}", DIM)]
    head += [plain(note, DIM) for note in why.notes]
    room = height - len(head) - (HEADINGS - 1)
    listed, most = list[Text](), max(room - len(why.steps), FEWEST_CHANGES)
    for lines in (_change(why, change, width) for change in why.changes):
        if listed and len(listed + lines) > most:
            break
        listed += lines
    room -= len(listed)
    hidden = len(why.steps) - max(room - 1, 1) if len(why.steps) > room else 0
    first = (len(why.steps) - hidden) // 2
    steps = _steps(why, why.steps[:first] + why.steps[first + hidden :], width)
    if hidden:
        steps.insert(1 + first, Text(f"⋮ {text.plural(hidden, 'more step')}", DIM))
    air = [Text()] * (room - len(why.steps) >= 2)
    return [*head, *air, *steps, *air, Text(why.changes_title, DIM), *listed]


def _steps(why: Why, steps: list[PathStep], width: int) -> list[Text]:
    target = why.schema.target
    headings = {0: Text(why.schema.statistic, DIM)}
    if isinstance(target, Classification):
        names = {label: clipped(target.names[label], 11) for label in why.rate_names(MOST_CLASSES)}
        headings = {label: class_name(label, name) for label, name in names.items()}
    columns: list[Column | Stretch] = [
        words_column("column", [step.field.name for step in steps], least=SHORTEST_CELL),
        words_column("value", [plain(step.value, BOLD) for step in steps], least=SHORTEST_CELL),
        _branches(steps),
        Column("rows", [text.count(round(step.rows, 1)) for step in steps]),
    ]
    for priority, (label, heading) in enumerate(headings.items()):
        shifts = [why.shift(step, label) for step in steps]
        columns.append(Column(heading, shifts, priority=priority))
    return fitted_table(columns, width)


def _branches(steps: list[PathStep]) -> Stretch:
    def tests(width: int) -> list[str]:
        return [step.test(width) for step in steps]

    longest = Column("branch", tests(LONGEST_CELL)).width
    return Stretch("branch", tests, least=min(longest, SHORTEST_CELL), most=longest)


def _change(why: Why, change: Counterfactual, width: int) -> list[Text]:
    said = plain(change.after.prediction, BOLD)
    if isinstance(why.schema.target, Classification):
        said = class_name(int(change.after.predicted), said.plain)
    line = Text.assemble(why.moves(change, width // 2), (" gives ", DIM), said)
    more = plain(f"  {why.outcome(change)}", DIM)
    first, *others = wrapped(
        line + more if (line + more).cell_len <= width else line,
        width - 2 * (line.cell_len > width),
    )
    return [first, *(Text("  ") + other for other in others)]


def lit_diagram(why: Why, cards: Cards, size: Size, theme: Theme) -> list[Text]:
    """The tree, folded around the row's path, which has heavy lines."""
    layout, faces = DiagramFitter(cards).fit(Room(MOST_CARDS, *size), focus=why.path)
    drawing = Drawing(layout, faces, cursor=why.path, has_fills=theme.colourful)
    return painted(drawing, sight_of(drawing, size), theme)
