"""The dialog of options, and a form's entry for any option."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from dtcore.options import OPTIONS, SETTINGS, Options
from dtcore.read import find_name
from dtcore.session import change_settings
from dtcore.table import Condition
from dtcore.tree import FREE_CATEGORIES, algorithm_for, has_many_categories
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import Form
from tui.dialogs.host import Host
from tui.state.session import Session

_OF_CHAID = "alpha_split", "alpha_merge"
_SHORT_LABELS = {
    "min_weight_fraction_leaf": "min weight",
    "gaps": "missing words",
    "not_gaps": "not missing",
}
_SHORT_HINTS = {
    "category_charge": f"a column of over {FREE_CATEGORIES} categories pays for luck",
    "prune_rule": "how cross-validation picks the size",
    "where": "keep rows, as in age >= 18",
}
_CHOICE_LABELS = {"lowest": "lowest score", "one-se": "one standard error"}


def option_entry(options: Options, name: str) -> Entry:
    """A form's entry for an option. A blank value leaves the option unset."""
    about, value = OPTIONS[name].metadata, getattr(options, name)
    shown, hint = "" if value is None else str(value), _SHORT_HINTS.get(name, about["help"])
    if isinstance(value, tuple):
        shown = ("; " if about["kind"] is list else ",").join(value)
        hint += "; several between ;" * (about["kind"] is list)
    choices = {choice: _CHOICE_LABELS.get(choice, choice) for choice in about.get("choices", ())}
    if choices and OPTIONS[name].default is None:
        choices = {"": "off" if name == "class_weight" else "automatic", **choices}
    if about["kind"] is bool:
        choices = {"False": "only if too large to fetch", "True": "always"}
        hint = "the rows stay there"
    return Entry(
        name,
        _SHORT_LABELS.get(name, name.replace("_", " ")),
        shown,
        hint,
        choices,
        has_lines=name == "query",
    )


def option_values(values: Values) -> dict[str, str | list[str]]:
    """An option that a command repeats is typed with semicolons."""
    return {
        name: between_semicolons(value) if OPTIONS[name].metadata["kind"] is list else value.strip()
        for name, value in values.items()
    }


def between_semicolons(typed: str) -> list[str]:
    return [part.strip() for part in typed.split(";") if part.strip()]


def options(session: Session, screen: Host) -> None:
    model = session.model
    dataset = model.data
    names = SETTINGS.copy()
    names.insert(names.index("max_depth"), names.pop(names.index("holdout")))
    names.remove("category_charge")
    names.insert(names.index("weight"), "category_charge")

    def take(values: Values) -> Callable[[], None] | None:
        unused = {} if _is_chaid(values) else dict.fromkeys(_OF_CHAID)
        changed = dataset.options.changed(option_values(values) | unused)
        # What can be checked at once is, so that nothing typed is lost.
        algorithm_for(changed, dataset.regression)
        for column in filter(None, (changed.weight, changed.frequency)):
            find_name(column, dataset.table.names)
        for condition in filter(None, (changed.holdout_where, *changed.where)):
            Condition.parse(condition, [column.field for column in dataset.table.whole.columns])
        if changed == dataset.options:
            return None
        return lambda: session.change("Recomputing", partial(change_settings, model, changed, None))

    entries = [option_entry(dataset.options, name) for name in names]
    applies = dict.fromkeys(_OF_CHAID, _is_chaid)
    has_many = any(has_many_categories(field) for field in dataset.fields)
    applies["category_charge"] = lambda values: has_many and values["algorithm"] == "cart"
    entries = [replace(entry, applies=applies.get(entry.name, entry.applies)) for entry in entries]
    screen.open_dialog(Form("Options", entries, take))


def _is_chaid(values: Values) -> bool:
    return values["algorithm"] == "chaid"
