"""The dialog that names a leaf."""

from collections.abc import Callable

import numpy as np
from rich.text import Text

from dtcore import text
from dtcore.analysis import NodeTable
from dtcore.errors import DtreeError
from dtcore.explain import ROOT_NAME
from dtcore.session import Change
from dtcore.tree import Classification, leaf_number, rule_in_words, rule_of
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import Form
from tui.dialogs.host import Host
from tui.state.session import Session
from tui.widgets.marks import class_name
from tui.widgets.text import plain

MOST_CATEGORIES, LONGEST_RULE = 12, 700


def name_leaf(session: Session, screen: Host) -> None:
    """In Segments, the cursor then goes on to the next leaf."""
    model, path = session.model, session.path
    if session.node.children:
        raise DtreeError("Only a leaf has a name. Select one, or press 4 for the list of leaves.")
    number, old = leaf_number(model.root, path), model.schema.segment_names.get(path, "")
    then = screen.leaves.path_after(1) if screen.is_shown(screen.leaves) else None

    def take(values: Values) -> Callable[[], object]:
        named = model.relabel({number: values["name"]})
        new = named.schema.segment_names.get(path, "")
        said = f"Leaf {number:,} " + (f"is called {new}." if new else "has no name.")
        said += "" if then in (None, path) else " The cursor is on the next: Enter names that."
        if new == old:
            return lambda: session.moved(then or path, said)
        change = Change(named, f"the naming of leaf {number:,}", said, path, then, is_choice=False)
        return lambda: session.commit(model, change)

    said = rule_in_words(model.schema, rule_of(model.root, path), MOST_CATEGORIES) or ROOT_NAME
    about = [Text(text.clipped(said, LONGEST_RULE)), _figures(session)]
    entry = Entry("name", "Name", old, blank="none")
    screen.open_dialog(Form(f"Name leaf {number:,}", [entry], take, "name it", about))


def _figures(session: Session) -> Text:
    schema, node, label = session.model.schema, session.node, session.rated
    said = text.plural(node.rows, "row")
    if not node.rows:
        return Text(said)
    if not isinstance(target := schema.target, Classification):
        return plain(f"{said} · {schema.statistic} {target.describe(node.stats)}")
    table = NodeTable.of_nodes(schema, session.model.root, [node], label)
    label = int(table.predicted[0]) if label is None else label
    lift = np.nan_to_num(table.training.lift[0])
    rate = f" {text.percent(table.training.rate[0])} · lift {lift:.2f}"
    return Text.assemble(f"{said} · ", class_name(label, target.names[label]), rate)
