"""The group lasso, and the multi-task models, in which a group is one feature in every target."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.base import Attributes
from shrinkage.estimators.elastic_net import AlongPath, AtOneAlpha, SparseRegressor
from shrinkage.estimators.inputs import Inputs, as_inputs, one_target
from shrinkage.runtime.arrays import Indices
from shrinkage.selection.fits import Fits
from shrinkage.selection.groups import GroupModel
from shrinkage.selection.model import Model


def group_labels(feature_groups: Any, inputs: Inputs) -> Indices:
    """Each column's group, numbered from 0. A column that is in no group is one by itself."""
    p = inputs.data.n_features
    if feature_groups is None:
        return np.arange(p)
    if not _is_list(feature_groups):
        raise InputError(
            "feature_groups must be a label for each column, lists of columns, or a dict, but is "
            f"{feature_groups!r}."
        )
    is_array = isinstance(feature_groups, np.ndarray)
    if is_array and feature_groups.shape == (p,) and feature_groups.dtype.kind in "iuU":
        return np.unique(feature_groups, return_inverse=True)[1]
    by_key = hasattr(feature_groups, "items")
    pairs = list(feature_groups.items() if by_key else enumerate(feature_groups))
    if any(_is_list(entry) for _, entry in pairs):
        pairs = [
            (column, label)
            for label, columns in pairs
            for column in (columns if _is_list(columns) else [columns])
        ]
    elif not by_key and len(pairs) != p:
        raise InputError(
            f"feature_groups has {len(pairs)} labels, but X has {p} columns. Give one label for "
            "each column, or a list of columns for each group."
        )

    positions: dict[Any, int] = {name: j for j, name in enumerate(inputs.names or [])}
    labels, numbers = np.full(p, -1), dict[Hashable, int]()
    for column, label in pairs:
        j = positions.get(column)
        if j is None:
            j = options.column_position(column, "feature_groups", inputs)
        if label is None or label != label:
            raise InputError(f"feature_groups has no label for column {column!r}.")
        if labels[j] >= 0:
            raise InputError(
                f"feature_groups lists column {column!r} twice. Groups must not overlap."
            )
        labels[j] = numbers.setdefault(label, len(numbers))
    alone = labels < 0
    labels[alone] = len(numbers) + np.arange(alone.sum())
    return labels


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def group_model(
    estimator: SparseRegressor, inputs: Inputs, labels: Indices, l1_ratio: Any, lasso_share: float
) -> GroupModel:
    penalty = estimator._penalty(inputs, l1_ratio)
    lower, upper = penalty.lower, penalty.upper
    if estimator.bounds is not None and not np.all(
        ((lower == 0) | (lower == -np.inf)) & ((upper == 0) | (upper == np.inf))
    ):
        raise InputError(
            f"bounds for {type(estimator).__name__} can only fix signs: each lower bound must be 0 "
            "or -inf, and each upper bound 0 or inf."
        )
    return GroupModel(
        penalty,
        options.flag(estimator.fit_intercept, "fit_intercept"),
        options.stopping(estimator.tol, estimator.max_iter),
        labels=labels,
        lasso_share=lasso_share,
    )


class _Grouped(SparseRegressor):
    def _inputs(self, X: Any, y: Any, sample_weight: Any) -> Inputs:
        return one_target(as_inputs(X, y, sample_weight), type(self).__name__)

    def _model_with(self, inputs: Inputs, l1_ratio: Any) -> Model:
        labels = group_labels(self.feature_groups, inputs)
        return group_model(self, inputs, labels, 1.0, options.number(l1_ratio, "l1_ratio", 0, 1))


@dataclass(kw_only=True, repr=False, eq=False)
class GroupLasso(_Grouped, AtOneAlpha):
    """Minimises Σ w r² / (2 Σ w) + α ((1 − ρ) Σ √(size of g) ‖β_g‖ + ρ‖β‖₁); ρ is `l1_ratio`.

    `feature_groups` is a label for each column, a list of columns (names or positions) for each
    group, or a dict from groups to their columns or from columns to their labels.

    >>> X = [[1, 0, 1], [-1, 0, 1], [0, 1, -1], [0, -1, -1]]
    >>> model = GroupLasso(alpha=0.5 * 2**0.5, feature_groups=["a", "a", "b"])
    >>> model.fit(X, [3, -3, 4, -4]).coef_.round(6)
    array([1.8, 2.4, 0. ])
    """

    feature_groups: Any = None
    l1_ratio: float = 0.0


@dataclass(kw_only=True, repr=False, eq=False)
class GroupLassoCV(_Grouped, AlongPath):
    """The group lasso with alpha, and `l1_ratio` if it is a list, chosen by cross-validation."""

    feature_groups: Any = None
    l1_ratio: Any = 0.0


class _MultiTask(SparseRegressor):
    _keeps_target_axis = True

    def _inputs(self, X: Any, y: Any, sample_weight: Any) -> Inputs:
        inputs = as_inputs(X, y, sample_weight)
        if inputs.y_ndim == 1:
            single = type(self).__name__.removeprefix("MultiTask")
            raise InputError(
                f"y must have a column for each task. For mono-task outputs, use {single}."
            )
        return inputs

    def _model_with(self, inputs: Inputs, l1_ratio: Any) -> Model:
        return group_model(self, inputs, np.arange(inputs.data.n_features), l1_ratio, 0.0)

    def _attributes(self, inputs: Inputs, fits: Fits) -> Attributes:
        attributes = super()._attributes(inputs, fits)
        # As in scikit-learn, `eps_` is the tolerance on the gap.
        return attributes | {"eps_": self.tol * float(fits.objectives[0, 0])}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class MultiTaskElasticNet(_MultiTask, AtOneAlpha):
    """Minimises Σ w ‖r‖² / (2 Σ w) + α Σ (ρ‖β_j‖ + (1 − ρ)‖β_j‖² / 2); ρ is `l1_ratio`.

    β_j holds feature j's coefficients for all the targets, so they use the same features.
    """

    l1_ratio: float = 0.5


class MultiTaskLasso(_MultiTask, AtOneAlpha):
    """Minimises Σ w ‖r‖² / (2 Σ w) + α Σ ‖β_j‖, over feature j's coefficients for all targets.

    >>> MultiTaskLasso(alpha=1).fit([[1], [-1]], [[3, 4], [-3, -4]]).coef_.round(6)
    array([[2.4],
           [3.2]])
    """

    l1_ratio = 1.0


@dataclass(kw_only=True, repr=False, eq=False)
class MultiTaskElasticNetCV(_MultiTask, AlongPath):
    """`MultiTaskElasticNet` with alpha, and `l1_ratio` if it is a list, cross-validated."""

    l1_ratio: Any = 0.5


class MultiTaskLassoCV(_MultiTask, AlongPath):
    """`MultiTaskLasso` with alpha chosen by cross-validation."""

    l1_ratio = 1.0
