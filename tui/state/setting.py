"""Options that are being tried on a table, and the changes that the set-up view makes to them."""

from dataclasses import dataclass, replace

from dtcore.errors import DtreeError
from dtcore.fit import TableDataset
from dtcore.loading import prepare
from dtcore.options import OF_CLASSES, Options
from dtcore.read import look_up_name
from dtcore.session import options_toggling
from dtcore.table import Table, target_name, with_order, with_renamed_columns

FEATURE, TARGET, LEFT_OUT, FREQUENCIES = "feature", "target", "left out", "frequencies"
"""The uses of a column."""
KIND_OPTIONS = {"category": "categorical", "number": "numeric", "date": "dates"}
"""The option that asks for each kind of column."""
ANOTHER_TARGET = "Press → on another column to make that the target."


@dataclass(frozen=True, eq=False)
class Setting:
    """Options tried on a table. There is no data set if they leave nothing to grow on."""

    options: Options
    table: Table
    dataset: TableDataset | None
    problem: str = ""

    @classmethod
    def of(cls, table: Table, options: Options) -> "Setting":
        try:
            return cls(options, table, prepare(table, options))
        except DtreeError as error:
            return cls(options, table, None, str(error))

    def use_of(self, column: int) -> str:
        if self.table.names[column] == target_name(self.table, self.options):
            return TARGET
        if self.options.frequency and self._means(self.options.frequency, column):
            return FREQUENCIES
        if self.dataset and column not in self.dataset.left_out:
            return FEATURE
        return LEFT_OUT

    def asked_kind(self, column: int) -> str:
        """The kind that the options ask for, or nothing if it is left to be found."""
        for kind, option in KIND_OPTIONS.items():
            if any(self._means(name, column) for name in getattr(self.options, option)):
                return kind
        return ""

    def with_target(self, column: int) -> Options:
        use = self.use_of(column)
        if use == TARGET:
            return self.options
        options = self.options
        features = options.features
        if features:  # the old target becomes a feature again
            features = (*self._without(features, column), target_name(self.table, options))
        return replace(
            self._without_classes(options),
            target=self.table.names[column],
            task=None,
            criterion=None,
            features=features,
            frequency=None if use == FREQUENCIES else options.frequency,
        )

    def with_use_switched(self, column: int) -> Options:
        name = self.table.names[column]
        if self.use_of(column) == TARGET:
            raise DtreeError(f"{name} is the target. {ANOTHER_TARGET}")
        if self.use_of(column) == FREQUENCIES:
            raise DtreeError(f"{name} is the frequencies. Press e to change that.")
        if self.dataset:
            return options_toggling(self.dataset, column)
        return replace(self.options, features=(*self._without(self.options.features, column), name))

    def with_column(
        self, column: int, *, use: str, task: str | None, kind: str, name: str
    ) -> Options:
        """The options after one column has been edited. `task` counts only for the target."""
        options = self._with_use(column, use)
        if use == TARGET and task != options.task:
            options = replace(self._without_classes(options), task=task, criterion=None)
        if kind != self.asked_kind(column):
            options = self._with_kind(options, column, kind)
        if name != self.table.names[column]:
            names = [*self.table.names]
            names[column] = name
            target = target_name(self.table, options)
            options = replace(options, names=tuple(names), target=target)
            options = with_renamed_columns(options, self.table.names)
        return options

    def _with_use(self, column: int, use: str) -> Options:
        options, name, old_use = self.options, self.table.names[column], self.use_of(column)
        if use == old_use:
            return options
        if use == TARGET:
            return self.with_target(column)
        if use == FREQUENCIES:
            return self._with_frequencies(column)
        if old_use != FREQUENCIES:
            return self.with_use_switched(column)
        # The target is named, or else the last column might become it again.
        options = replace(
            options,
            target=target_name(self.table, options),
            frequency=None,
            ignore=self._without(options.ignore, column),
        )
        if use == LEFT_OUT and not options.features:
            return replace(options, ignore=(*options.ignore, name))
        if use == FEATURE and options.features:
            return replace(options, features=(*options.features, name))
        return options

    def _with_frequencies(self, column: int) -> Options:
        """If the column was the target, that is found again as if none had been named."""
        options = self.options
        if self.use_of(column) == TARGET:
            options = replace(
                self._without_classes(options), target=None, task=None, criterion=None
            )
        features = self._without(options.features, column)
        return replace(options, frequency=self.table.names[column], features=features)

    def _with_kind(self, options: Options, column: int, kind: str) -> Options:
        asked = {
            option: self._without(getattr(options, option), column)
            for option in KIND_OPTIONS.values()
        }
        if kind:
            asked[KIND_OPTIONS[kind]] += (self.table.names[column],)
        if kind in ("number", "date"):  # only categories have an order to keep
            options = with_order(options, self.table.names, [column], None)
        return options.changed(asked)

    def _without_classes(self, options: Options) -> Options:
        """Without the costs and other options that name the present target's classes."""
        return options.changed(dict.fromkeys(OF_CLASSES)) if self.dataset else options

    def _means(self, name: str, column: int) -> bool:
        return look_up_name(name, self.table.names) == column

    def _without(self, names: tuple[str, ...], column: int) -> tuple[str, ...]:
        return tuple(name for name in names if not self._means(name, column))
