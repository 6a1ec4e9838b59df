"""The dialog of options, and a form's entry for any option."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from dtcore.options import OPTIONS, Options
from dtcore.read import find_name
from dtcore.session import change_settings
from dtcore.table import Condition
from dtcore.tree import (
    ALGORITHMS,
    FREE_CATEGORIES,
    Algorithm,
    algorithm_for,
    has_many_categories,
)
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import Form
from tui.dialogs.host import Host
from tui.state.session import Session

GROUPS = {
    "Common": ("algorithm", "criterion", "max_depth", "max_leaves", "min_samples_leaf", "holdout"),
    "Splitting": (
        "min_samples_split",
        "min_gain",
        "min_weight_fraction_leaf",
        "missing",
        "category_charge",
        "alpha_split",
        "alpha_merge",
    ),
    "Rows": ("where", "holdout_where", "seed", "weight", "frequency", "class_weight"),
    "Pruning": ("prune", "prune_rule", "ccp_alpha"),
}
"""The pages of the dialog. Together they hold all of `dtcore.options.SETTINGS`."""

_OF_CHAID = "alpha_split", "alpha_merge"
_LABELS = {
    "min_weight_fraction_leaf": "Min weight in a leaf",
    "missing": "Missing values",
    "alpha_split": "Alpha to split",
    "alpha_merge": "Alpha to merge",
    "where": "Keep rows where",
    "holdout_where": "Hold out rows where",
    "weight": "Weight column",
    "frequency": "Frequency column",
    "prune": "Prune after growing",
    "prune_rule": "Choose the size by",
    "ccp_alpha": "Fixed alpha",
    "gaps": "Missing words",
    "not_gaps": "Not missing",
}
_HINTS = {
    "max_depth": "The most splits between the root and a leaf.",
    "max_leaves": "The most leaves. The best splits are then made first.",
    "min_samples_leaf": "The fewest rows that a split may leave in a branch.",
    "holdout": "The share of rows kept out of training to test the tree, such as 0.3.",
    "min_samples_split": "A node with fewer rows than this is not split.",
    "min_gain": "A split that gains less than this is not made.",
    "min_weight_fraction_leaf": "The smallest share of all weight that a branch may have.",
    "category_charge": f"A column of over {FREE_CATEGORIES} categories can gain by luck alone.",
    "alpha_split": "The largest adjusted p-value that is worth a split.",
    "alpha_merge": "Two categories are merged if their p-value is above this.",
    "where": "A condition, such as age >= 18. Put ; between several.",
    "holdout_where": "A condition, such as year > 2020, in place of a random holdout.",
    "seed": "Another seed draws another holdout, other folds and other samples.",
    "weight": "A column that says how much each row matters.",
    "frequency": "A column that says how many rows each row stands for.",
    "class_weight": "Balanced gives every class the same total weight.",
    "ccp_alpha": "Prune by cost-complexity at this alpha, with no cross-validation.",
    "in_database": "Whether the rows stay in the database, which then counts them.",
}
_BLANKS = {
    "max_leaves": "no limit",
    "min_gain": "0",
    "min_weight_fraction_leaf": "0",
    "alpha_split": "0.05",
    "alpha_merge": "0.05",
    "where": "all rows",
    "seed": "0",
    "names": "as in the table",
    **dict.fromkeys(("encoding", "separator", "header", "skip", "sheet"), "automatic"),
    "first_year": "automatic",
}
_CHOICE_LABELS = {
    **{name: algorithm.name for name, algorithm in ALGORITHMS.items()},
    "gain-ratio": "gain ratio",
    "squared-error": "squared error",
    "lowest": "lowest score",
    "one-se": "one standard error",
}
_NOTES = {
    "cart": "Every split has two branches.",
    "id3": "A branch for each category, chosen by information gain.",
    "c45": "A branch for each category, chosen by gain ratio.",
    "j48": "C4.5 exactly as Weka has it, with its pruning.",
    "chaid": "Merges like categories, and splits by a significance test.",
    "gini": "How often two rows drawn from a node differ in class.",
    "entropy": "The bits needed to tell a row's class. Its drop is the information gain.",
    "gain-ratio": "Information gain, scaled down for a split with many branches.",
    "misclassification": "The share of a node's rows outside its largest class.",
    "squared-error": "The variance of the target within a node.",
    "learn": "Rows that lack the value go to the branch where they fit best.",
    "fractional": "Rows that lack the value go down every branch, in parts.",
    "fill": "A missing value is filled in with a typical one.",
    "none": "The tree stays as it was grown.",
    "cost-complexity": "Cuts the weakest links, as far as cross-validation advises.",
    "reduced-error": "Cuts wherever the holdout is no worse for it.",
    "early-stop": "Splits only where the holdout improves.",
    "pessimistic": "Cuts by C4.5's cautious estimate of the errors.",
    "lowest": "Takes the tree with the lowest cross-validated error.",
    "one-se": "Takes the smallest tree within one standard error of the best.",
}


def option_entry(options: Options, name: str) -> Entry:
    """A form's entry for an option. A blank value leaves the option unset."""
    about, value = OPTIONS[name].metadata, getattr(options, name)
    if isinstance(value, tuple):
        shown = ("; " if about["kind"] is list else ",").join(value)
    else:
        shown = "" if value is None else str(value)
    choices = {choice: _CHOICE_LABELS.get(choice, choice) for choice in about.get("choices", ())}
    if choices and OPTIONS[name].default is None:
        choices = {"": "off" if name == "class_weight" else "automatic", **choices}
    if about["kind"] is bool:
        choices = {"False": "only if too large to fetch", "True": "always"}
    return Entry(
        name,
        _LABELS.get(name, name.replace("_", " ").capitalize()),
        shown,
        hint=_HINTS.get(name, f"{about['help'][0].upper()}{about['help'][1:]}."),
        choices=choices,
        notes={choice: _NOTES[choice] for choice in choices if choice in _NOTES},
        blank=_BLANKS.get(name, "none"),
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
    screen.open_dialog(_Options(session))


def _is_chaid(values: Values) -> bool:
    return values["algorithm"] == "chaid"


class _Options(Form):
    """An option that is unset shows what the chosen algorithm does in its place."""

    def __init__(self, session: Session) -> None:
        self.session, self.model, self.dataset = session, session.model, session.model.data
        has_many = any(has_many_categories(field) for field in self.dataset.fields)
        applies: dict[str, Callable[[Values], bool]] = {
            **dict.fromkeys(_OF_CHAID, _is_chaid),
            "criterion": lambda values: not _is_chaid(values),
            "category_charge": lambda values: has_many and values["algorithm"] == "cart",
            "class_weight": lambda _: not self.dataset.regression,
        }
        entries = []
        for group, names in GROUPS.items():
            for name in names:
                entry = option_entry(self.dataset.options, name)
                entries.append(
                    replace(entry, group=group, applies=applies.get(name, entry.applies))
                )
        super().__init__("Options", entries)
        self._algorithm = ""
        self._follow_algorithm()

    def values_changed(self) -> None:
        self._follow_algorithm()
        super().values_changed()

    def _follow_algorithm(self) -> None:
        if self.fields.values["algorithm"] == self._algorithm:
            return
        self._algorithm = self.fields.values["algorithm"]
        preset = ALGORITHMS[self._algorithm]
        limits = {
            "max_depth": preset.limits.max_depth or "no limit",
            "min_samples_leaf": preset.limits.min_leaf,
            "min_samples_split": preset.limits.min_split,
        }
        for name, limit in limits.items():
            self.fields.revise(replace(self.fields.entries[name], blank=str(limit)))
        self._offer_criteria(preset)
        self._offer("missing", OPTIONS["missing"].metadata["choices"], usual=preset.missing.value)
        self._offer("prune", OPTIONS["prune"].metadata["choices"], usual=preset.prune)

    def _offer_criteria(self, preset: Algorithm) -> None:
        if self.dataset.regression:
            self._offer("criterion", ["squared-error"], usual="squared-error")
        else:
            criteria = OPTIONS["criterion"].metadata["choices"]
            for_classes = [name for name in criteria if name != "squared-error"]
            self._offer("criterion", for_classes, usual=preset.criterion.option)

    def _offer(self, name: str, choices: list[str], usual: str) -> None:
        """The algorithm's usual choice leaves the option unset, unless it is set to that."""
        is_set_to_usual = self.fields.values[name] == usual
        labels, notes = {}, {}
        for choice in choices:
            value = "" if choice == usual and not is_set_to_usual else choice
            labels[value], notes[value] = _CHOICE_LABELS.get(choice, choice), _NOTES[choice]
        self.fields.revise(replace(self.fields.entries[name], choices=labels, notes=notes))

    def submit(self, values: Values) -> None:
        dataset = self.dataset
        unused = ("criterion",) if _is_chaid(values) else _OF_CHAID
        changed = dataset.options.changed(option_values(values) | dict.fromkeys(unused))
        # What can be checked at once is, so that nothing typed is lost.
        algorithm_for(changed, dataset.regression)
        for column in filter(None, (changed.weight, changed.frequency)):
            find_name(column, dataset.table.names)
        for condition in filter(None, (changed.holdout_where, *changed.where)):
            Condition.parse(condition, [column.field for column in dataset.table.whole.columns])
        work = partial(change_settings, self.model, changed, None)
        if changed == dataset.options:
            self.close()
        else:
            self.close(lambda: self.session.change("Recomputing", work))
