"""Our trees as scikit-learn estimators. They take text and missing values as they are."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from dtcore.analysis import column_importance
from dtcore.arrays import Array
from dtcore.errors import DtreeError, warn
from dtcore.fit import prepare_in_memory
from dtcore.loading import load_table
from dtcore.model import Model, state_of
from dtcore.options import DEFAULTS, Options
from dtcore.read import Raw, as_frame
from dtcore.state import ModelState, fit
from dtcore.table import Column, NewRows, why_identifier
from dtcore.tree import free_categories, leaf_values

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("dtcore.estimators needs scikit-learn: pip install scikit-learn") from error


class _Tree(BaseEstimator):  # type: ignore[misc]
    """What the classifier and the regressor share.

    Parameters have scikit-learn's names where it has them. The others are the options that
    `dtree grow --help` describes. `None` means the algorithm's default.
    """

    def __init__(
        self,
        *,
        algorithm: str = "cart",
        criterion: str | None = None,
        missing: str | None = None,
        category_charge: str | None = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float | None = None,
        min_samples_split: float | None = None,
        min_weight_fraction_leaf: float | None = None,
        min_gain: float | None = None,
        class_weight: str | dict[Any, float] | None = None,
        prune: str | None = None,
        prune_rule: str | None = None,
        ccp_alpha: float | None = None,
        holdout: float | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.criterion = criterion
        self.missing = missing
        self.category_charge = category_charge
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.min_samples_split = min_samples_split
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_gain = min_gain
        self.class_weight = class_weight
        self.prune = prune
        self.prune_rule = prune_rule
        self.ccp_alpha = ccp_alpha
        self.holdout = holdout
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        """`X` as a DataFrame or an array, after scikit-learn's checks of its width and names."""
        if hasattr(X, "__arrow_c_stream__"):
            X = as_frame(X)
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            return X
        may_hold_text = np.asarray(X).dtype.kind in "OUT"
        if not may_hold_text:
            return validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")
        cells = validate_data(self, X, reset=reset, dtype=object, ensure_all_finite=False)
        return pd.DataFrame(cells).infer_objects()

    def _seed(self) -> int:
        """The seed from `random_state`. A generator gives a new seed each time; None does not."""
        if self.random_state is None:
            return DEFAULTS.seed
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))

    def _frame(self, X: Any) -> pd.DataFrame:
        """The training `X` as a DataFrame, with scikit-learn's feature names or else numbers."""
        frame = pd.DataFrame(self._checked(X, reset=True))
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return frame.set_axis([str(name) for name in names], axis=1)

    def _target(self, y: Any) -> Array:
        if y is None:
            raise DtreeError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return np.asarray(check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None))

    def _fit(self, frame: pd.DataFrame, y: Any, weight: Array | None, task: str) -> Self:
        """Grow the tree on one table of the features, the target and the weights."""
        check_consistent_length(frame, y)
        settings = self._settings(rows=len(frame))
        frame = frame.copy(deep=False)
        frame.insert(frame.shape[1], "target", y, allow_duplicates=True)
        if weight is not None:
            frame.insert(frame.shape[1], "sample_weight", weight, allow_duplicates=True)
        table = load_table(frame, Options()).finished

        # Reading renames the target or the weights if a feature has that name, so go by position.
        width = self.n_features_in_
        settings["target"] = table.names[width]
        settings["weight"] = None if weight is None else table.names[width + 1]
        options = Options().changed(settings | {"task": task})
        self._names = table.names[:width]

        left_out = _left_out(table.columns[:width], options)
        notes = [f"Left out {name} ({why})." for name, why in left_out.items()]
        warn([*table.notes, *notes], stacklevel=3)
        features = tuple(name for name in self._names if name not in left_out)
        dataset = prepare_in_memory(table, replace(options, features=features))
        grown = fit(dataset)
        # Like scikit-learn's own, a fitted estimator holds on to none of its training rows.
        self.model_ = Model(replace(grown, dataset=None, pruning=None))
        return self

    def _settings(self, rows: int) -> dict[str, Any]:
        """The estimator's parameters, as our options."""
        settings: dict[str, Any] = self.get_params()
        del settings["random_state"]
        settings["seed"] = self._seed()
        settings["max_leaves"] = settings.pop("max_leaf_nodes")
        settings["ccp_alpha"] = self.ccp_alpha or None
        settings["criterion"] = "entropy" if self.criterion == "log_loss" else self.criterion
        settings["class_weight"] = None  # it is in the row weights
        for name, least in (("min_samples_leaf", 1), ("min_samples_split", 2)):
            is_share = isinstance(settings[name], float) and 0 < settings[name] <= 1
            if is_share:
                settings[name] = max(int(np.ceil(settings[name] * rows)), least)
        return settings

    def _weights(self, sample_weight: Any, rows: int) -> Array | None:
        if sample_weight is None:
            return None
        weight = np.asarray(sample_weight, float)
        if weight.shape != (rows,):
            raise DtreeError(f"sample_weight must have the shape ({rows},), not {weight.shape}.")
        return weight

    @property
    def _state(self) -> ModelState:
        check_is_fitted(self, "model_")
        return state_of(self.model_)

    def _new_rows(self, X: Any) -> NewRows:
        """The rows to predict, with columns matched by position as everywhere in scikit-learn.

        Missing values and unseen categories are routine here, and give no warning.
        """
        reader = self._state.reader
        X = self._checked(X, reset=False)
        if reader.is_plain_array(X):
            return reader.of_array(X, self._state.columns_used)
        raw = Raw.of(pd.DataFrame(X), {"format": "DataFrame"})
        return reader.conform(replace(raw, header=self._names), DEFAULTS)

    @property
    def feature_importances_(self) -> Array:
        shares = column_importance(self._state.schema, self._state.root.tree)
        return np.array([shares.get(column, 0.0) for column in range(self.n_features_in_)])

    def get_depth(self) -> int:
        return self._state.depth

    def get_n_leaves(self) -> int:
        return self._state.leaves


def _with_class_weights(class_weight: Any, y: Array, weight: Array | None) -> Array | None:
    """Row weights times class weights. As in scikit-learn, `balanced` goes by counts of rows."""
    if class_weight is None:
        return weight
    labels, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if isinstance(class_weight, dict):
        known = labels.tolist()
        strange = [label for label in class_weight if label not in known]
        # As in scikit-learn, a label that is no class may stay if every class has a weight.
        if strange and any(label not in class_weight for label in known):
            raise DtreeError(f"class_weight names {strange[0]!r}, but the classes are {known}.")
        by_class = np.array([class_weight.get(label, 1.0) for label in known])
    elif class_weight == "balanced":
        by_class = len(y) / len(labels) / counts
    else:
        raise DtreeError(f"class_weight is 'balanced' or a dict, not {class_weight!r}.")
    by_row = np.asarray(by_class[codes], float)
    return by_row if weight is None else by_row * weight


def _left_out(columns: tuple[Column, ...], options: Options) -> dict[str, str]:
    """The reason for leaving out each unusable column, by name. At least one column is kept.

    Only a column of text can be left out as an identifier. Numbers are kept whatever their name.
    """
    problems: dict[str, str] = {}
    identifiers: dict[str, str] = {}
    for column in columns:
        rows = np.arange(len(column.values))
        if column.problem:
            problems[column.name] = column.problem
        elif column.is_category and (
            reason := why_identifier(column, rows, free_categories(options))
        ):
            identifiers[column.name] = reason
    if len(problems) + len(identifiers) < len(columns):
        return problems | identifiers
    if identifiers:  # they are all that is left, so they are used
        return problems
    return {}  # no column can be used, and preparing will say why


class DecisionTreeClassifier(ClassifierMixin, _Tree):  # type: ignore[misc]
    """A classification tree. After `fit`, `model_` can be saved and exported."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame = self._frame(X)
        y = self._target(y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weight = self._weights(sample_weight, len(y))
        weight = _with_class_weights(self.class_weight, y, weight)
        classes = pd.Categorical.from_codes(codes, pd.Index(self.classes_))
        return self._fit(frame, classes, weight, "classification")

    def predict_proba(self, X: Any) -> Array:
        rows = self._new_rows(X)
        model = self._state
        return leaf_values(model.root, model.schema.target.rates, rows.values, np.arange(rows.rows))

    def predict(self, X: Any) -> Array:
        shares = self.predict_proba(X)
        return np.asarray(self.classes_[self._state.schema.target.decide(shares)])


class DecisionTreeRegressor(RegressorMixin, _Tree):  # type: ignore[misc]
    """A regression tree. After `fit`, `model_` can be saved and exported."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.class_weight is not None:
            raise DtreeError("class_weight needs classes, and this tree predicts a number.")
        frame = self._frame(X)
        y = self._target(y).astype(float)
        return self._fit(frame, y, self._weights(sample_weight, len(y)), "regression")

    def predict(self, X: Any) -> Array:
        return self._state.predict(self._new_rows(X))
