"""A small tree that imitates another model: a global surrogate."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd

from dtcore.api import dataset_of
from dtcore.columns.features import features_frame
from dtcore.errors import DtreeError
from dtcore.interop.fitted import unwrapped
from dtcore.model import Model, fit
from dtcore.util import text
from dtcore.util.arrays import Array
from dtcore.util.lazy import lazy

LEAVES, HOLDOUT = 8, 0.3
SIZES = "max_depth", "max_leaves", "prune", "ccp_alpha"
"""The options that take the place of the usual limit on leaves."""


class Surrogate(Model):
    """A tree whose target is another model's prediction."""

    @lazy
    def _score(self) -> tuple[int, dict[str, float]]:
        if self.dataset is None:
            raise DtreeError("That needs the rows that the tree was grown on.")
        score = self.scores()["holdout"]
        return score.rows, score.figures

    @property
    def agreement(self) -> float:
        """The share of held-out rows that both models give the same class; for numbers, R²."""
        return self._score[1]["accuracy" if self.classes else "r2"]

    @property
    def summary(self) -> str:
        (rows, figures), name = self._score, self.schema.target.name
        held_out = text.plural(rows, "held-out row")
        held_out += f", which {caveat}" if (caveat := self.schema.holdout_caveat) else ""
        if not self.classes:
            return f"It agrees with {name} with an R² of {self.agreement:z.3f} on {held_out}."
        return (
            f"It agrees with {name} on {text.percent(self.agreement)} of {held_out}; "
            f"a single leaf would on {text.percent(figures['baseline'])}."
        )

    def __str__(self) -> str:
        return f"{super().__str__()}\n\n{text.visible(self.summary)}"

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}. {text.visible(self.summary)}>"

    def _repr_html_(self) -> str:
        return f"<p>{escape(text.visible(self.summary))}</p>\n{self._repr_svg_()}"


def approximate(fitted: Any, X: Any, **options: Any) -> Surrogate:
    """Grow a small tree on what `fitted` predicts for `X`. The options are those of `grow`."""
    if "target" in options:
        raise DtreeError("The target is what the model predicts, so target has no use here.")
    features, final = features_frame(X), unwrapped(fitted)[1]
    predicted, task = _predictions(fitted, final, X, len(features))
    defaults: dict[str, Any] = {"task": task}
    if not any(name in options for name in SIZES):
        defaults["max_leaves"] = LEAVES
    if not options.get("holdout_where"):
        defaults["holdout"] = HOLDOUT
    y = pd.Series(predicted, features.index, name=type(final).__name__)
    dataset = dataset_of(features, y, **defaults | options)
    if not dataset.has_holdout:
        raise DtreeError("The agreement is measured on a holdout. Give holdout=0.3, and more rows.")
    model = fit(dataset)
    return Surrogate(model.schema, model.root, model.dataset, model.pruning)


def _predictions(fitted: Any, final: Any, X: Any, rows: int) -> tuple[Array, str | None]:
    """What the model says of each row, and whether that is a class or a number, if it tells."""
    # XGBoost's own Booster takes a plain table only by another name.
    predict = getattr(fitted, "inplace_predict", None) or getattr(fitted, "predict", None)
    if predict is None:
        raise DtreeError(f"This {type(fitted).__name__} has no predict, so it cannot be imitated.")
    try:
        predicted = np.asarray(predict(X))
    except (ValueError, TypeError, KeyError) as error:
        raise DtreeError(f"The model cannot predict these rows: {error}") from None
    if predicted.ndim not in (1, 2) or len(predicted) != rows:
        raise DtreeError("The model's predict has to give one value for each row.")
    if predicted.ndim == 2 and predicted.shape[1] > 1:
        if predicted.dtype.kind != "f" or not np.allclose(predicted.sum(axis=1), 1, atol=1e-3):
            raise DtreeError("The model predicts several targets, and a tree here has one.")
        return predicted.argmax(axis=1), "classification"  # they are probabilities
    if hasattr(final, "classes_"):
        return predicted.ravel(), "classification"
    tags = final.__sklearn_tags__() if hasattr(final, "__sklearn_tags__") else None
    is_regressor = getattr(tags, "estimator_type", None) == "regressor"
    return predicted.ravel(), "regression" if is_regressor else None
