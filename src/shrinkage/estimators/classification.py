"""Class labels as targets, and the predictions of a fitted classifier."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.base import is_classifier
from sklearn.utils import column_or_1d, compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.base import Attributes, LinearModel
from shrinkage.estimators.conversion import refuse_collection, to_numpy
from shrinkage.estimators.inputs import GlmInputs, Inputs, as_inputs, as_targets
from shrinkage.problem.families import Binomial, Family, Multinomial
from shrinkage.runtime.arrays import EPS, AnyArray, Array
from shrinkage.selection.fits import Fits
from shrinkage.selection.scoring import HeldOut, Scorer


@dataclass(frozen=True, kw_only=True)
class ClassificationInputs(GlmInputs):
    """y is the indicator of the second of two classes, or else has an indicator for each class."""

    classes: AnyArray


def make_classification_inputs(
    X: Any, y: Any, sample_weight: Any, class_weight: Any = None
) -> ClassificationInputs:
    """Encode the labels, and multiply the row weights by `class_weight`."""
    labels = validate_labels(y)
    classes = np.unique(labels)
    codes = classes.searchsorted(labels)
    indicators = codes[:, None] == np.arange(classes.size == 2, classes.size)
    inputs = as_inputs(X, indicators, sample_weight)
    if class_weight is not None:
        weights = inputs.data.weights
        factors = compute_class_weight(
            class_weight, classes=classes, y=labels, sample_weight=weights
        )
        factors = options.penalties(np.nan_to_num(factors, posinf=0.0), "class_weight")
        inputs = as_inputs(X, indicators, weights * factors[codes])
    if (present := np.bincount(codes, inputs.data.weights).nonzero()[0]).size < 2:
        raise InputError(
            f"y has only one class of positive weight, {classes[present].tolist()}, but a "
            "classifier needs at least two classes."
        )
    return ClassificationInputs(**vars(replace(inputs, y_ndim=1)), classes=classes)


def validate_labels(y: Any) -> AnyArray:
    """Return y as a vector of class labels, none of them missing."""
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU":
        return y  # scikit-learn's checks would take as long as a small fit.
    if y is None:
        as_targets(y, 0)
    refuse_collection(y, "y")
    labels = column_or_1d(to_numpy(y), warn=True)
    if labels.dtype.kind == "f":
        as_targets(labels, labels.size)
    elif labels.dtype.kind in "OmM":
        import pandas as pd

        if (missing := pd.isna(labels)).any():
            raise InputError(f"y is missing at row {missing.argmax()} (counting from 0).")
    check_classification_targets(labels)
    return labels


def get_class_family(n_outputs: int) -> Family:
    return Binomial() if n_outputs == 1 else Multinomial()


def compute_probabilities(linear_predictor: AnyArray) -> AnyArray:
    """Return the probability of the second class or, along the last axis, of each class."""
    return get_class_family(linear_predictor.shape[-1]).mean(linear_predictor[..., None])[..., 0]


class ClassifierMethods(LinearModel):
    """The methods of an estimator whose tags make it a classifier, as `GLM`'s family can."""

    def _attributes(self, inputs: Inputs, fits: Fits) -> Attributes:
        attributes = super()._attributes(inputs, fits)
        if not isinstance(inputs, ClassificationInputs):
            return attributes
        return attributes | {
            "coef_": fits.coefs[0].astype(inputs.dtype),
            "intercept_": fits.intercepts[0].astype(inputs.dtype),
            "classes_": inputs.classes,
        }

    def _predict_labels(self, X: Any) -> AnyArray:
        scores = self._linear_predictor(X)
        indices = (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)
        return self.classes_[indices]

    @available_if(is_classifier)
    def decision_function(self, X: Any) -> AnyArray:
        """Return the log-odds of the second of two classes, or each class's linear predictor."""
        scores = self._linear_predictor(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @available_if(is_classifier)
    def predict_log_proba(self, X: Any) -> AnyArray:
        """Return a column of log-probabilities for each of `classes_`."""
        scores = self._linear_predictor(X)
        if scores.shape[1] == 1:
            return log_expit(np.hstack([-scores, scores]))
        return log_softmax(scores, axis=1)

    @available_if(is_classifier)
    def predict_proba(self, X: Any) -> AnyArray:
        """Return a column of probabilities for each of `classes_`."""
        return np.exp(self.predict_log_proba(X))


def _score_accuracy(held: HeldOut) -> Array:
    eta, y = held.linear_predictor, held.y
    correct = (eta[:, 0] > 0) == y[0] if len(y) == 1 else eta.argmax(axis=1) == y.argmax(axis=0)
    weights = held.data.weights[held.rows]
    return correct @ weights / weights.sum()  # Normalising last keeps ties exact.


def _score_neg_log_loss(held: HeldOut) -> Array:
    losses = get_class_family(len(held.y)).loss(held.linear_predictor, held.y)
    return -np.minimum(losses, -np.log(EPS)) @ held.weights


CLASSIFICATION_SCORERS: dict[str, Scorer] = {
    "accuracy": _score_accuracy,
    "neg_log_loss": _score_neg_log_loss,
}
