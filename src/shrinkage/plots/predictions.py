"""Figures that set predictions beside the data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from sklearn.base import clone, is_classifier

from shrinkage.analysis.results import Comparison
from shrinkage.errors import InputError
from shrinkage.estimators.conversion import as_array
from shrinkage.estimators.path import fit_path, steps_of
from shrinkage.plots import canvas, models
from shrinkage.runtime.arrays import AnyArray, Array

Pairs = Mapping[str, tuple[Array, Array]]
"""Actual and predicted values, by label."""

# What a CV estimator chooses besides alpha, and which of its arguments each choice settles.
_CHOICES = {
    "l1_ratio": "l1_ratio_",
    "l1_ratios": "l1_ratio_",
    "gamma": "gamma_",
    "first_alpha": "first_alpha_",
}


def fit(
    model: Any, X: Any, y: Any, x: Any = None, alphas: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The data and the fitted curve or, given `alphas`, the curve of a new fit at each.

    `x` is the horizontal axis: a value for each row, or a column of X by name or position. By
    default it is X's only column, or else the row number. Where other columns scatter the fitted
    values, they are points instead of a curve.
    """
    if alphas is None:
        estimator, curves = models.final(model), {"fit": models.predicted(model, X)}
    else:
        estimator, curves = _curves_along_path(model, X, y, alphas)
    like = next(iter(curves.values()))
    actual = models.observed(estimator, y, like)
    outputs = [canvas.as_text(each) for each in models.output_names(estimator, like.shape[1], y)]
    x, x_label = _horizontal(X, x, len(actual))
    order = np.argsort(x, kind="stable")

    is_single = len(outputs) == 1
    is_scattered = np.prod(np.shape(X)[1:]) > 1 and _is_jagged(x[order], like[order])
    y_label = outputs[0] if is_single else "y"
    if is_classifier(estimator):
        y_label = f"Probability of {y_label}" if is_single else "Probability"
    ax = canvas.axes(ax, x_label, y_label)
    handles: list[Artist] = []
    for k, output in enumerate(outputs):
        shade = canvas.GREY if is_single else canvas.colour(k)
        handles += [canvas.points(ax, x, actual[:, k], shade, "data")] * is_single
        for i, (label, curve) in enumerate(curves.items()):
            shade = canvas.colour(i if is_single else k)
            label = label if is_single else f"{output}, {label}"
            if is_scattered:
                handles.append(canvas.points(ax, x, curve[:, k], shade, label))
                continue
            style: dict[str, Any] = {"color": shade, "linewidth": 1.2, "label": label}
            handles += ax.plot(x[order], curve[order, k], canvas.dashes(i), **style)
    canvas.legend(ax, handles)
    return ax


def actual_vs_predicted(
    model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """Actual against predicted values, for a model and data, or for the result of `compare`.

    For classes, it is how often a class occurs against its predicted probability.
    """
    if not isinstance(model, Comparison):
        return draw_agreement(_pairs(model, X, y), is_classifier(models.final(model)), ax)
    pairs = {}
    for name, values in (model.probabilities or model.predictions).items():
        actual = model.y
        if model.probabilities:
            first = int(values.shape[1] == 2)
            actual, values = (actual[:, None] == model.classes)[:, first:], values[:, first:]
        pairs[name] = np.ravel(actual).astype(float), np.ravel(values)
    return draw_agreement(pairs, bool(model.probabilities), ax)


def residuals(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Actual minus predicted against predicted, with local means, which should stay near zero."""
    ax = draw_residuals(_pairs(model, X, y), ax)
    if is_classifier(model):
        ax.set_xlabel("Predicted probability")
    return ax


def draw_agreement(pairs: Pairs, are_classes: bool, ax: Axes | None) -> Axes:
    labels = ("Predicted probability", "Observed share") if are_classes else ("Predicted", "Actual")
    ax = canvas.axes(ax, *labels)
    handles: list[Artist] = []
    for k, (name, (actual, predicted)) in enumerate(pairs.items()):
        shade, label = canvas.colour(k), canvas.as_text(name)
        style = _line_style(k, len(pairs))
        # A scatter of a few distinct values, such as small counts, is only stripes.
        if are_classes or (actual.size > 200 and np.unique(actual).size <= 10):
            means = _local_means(predicted, actual)
            handles += ax.plot(*means, marker="o", label=f"{label}, local means", **style)
            continue
        handles.append(canvas.points(ax, predicted, actual, shade, label))
        if np.ptp(predicted) > 0:
            trend = np.polynomial.Polynomial.fit(predicted, actual, 1).linspace(2)
            handles += ax.plot(*trend, label=f"{label}, trend", **style)
    ends = ax.get_xlim()
    handles += ax.plot(ends, ends, ":", color=canvas.INK, linewidth=1.2, label="perfect", zorder=4)
    ax.set_xlim(ends)
    canvas.legend(ax, handles)
    return ax


def draw_residuals(pairs: Pairs, ax: Axes | None) -> Axes:
    ax = canvas.axes(ax, "Predicted", "Residual (actual − predicted)")
    ax.axhline(0, color=canvas.INK, linewidth=0.8)
    handles: list[Artist] = []
    for k, (name, (actual, predicted)) in enumerate(pairs.items()):
        errors, label = actual - predicted, canvas.as_text(name)
        handles.append(canvas.points(ax, predicted, errors, canvas.colour(k), label))
        means = _local_means(predicted, errors)
        style = _line_style(k, len(pairs))
        handles += ax.plot(*means, marker=".", label=f"{label}, local means", **style)
    canvas.legend(ax, handles)
    return ax


def _line_style(index: int, count: int) -> dict[str, Any]:
    """For a line through points: their colour if several sets must be told apart, else another."""
    return {
        "color": canvas.colour(index + (count == 1)),
        "linestyle": canvas.dashes(index),
        "path_effects": canvas.halo(),
        "zorder": 3,
    }


def _is_jagged(x: AnyArray, fitted: Array) -> bool:
    """Whether neighbours differ at the same x, or about as much as rows taken at random."""
    jumps, spread = np.abs(np.diff(fitted, axis=0)), fitted.std(axis=0)
    at_ties = (jumps[x[1:] == x[:-1]] > 1e-6 * spread).any()
    return bool(at_ties or (jumps.sum(axis=0) > 0.9 * len(jumps) * spread).any())


def _local_means(x: Array, y: Array) -> tuple[list[float], list[float]]:
    """The means of x and y in up to ten bins of equal count. Equal x share a bin."""
    count = int(np.clip(x.size // 15, 2, 10))
    bins = np.searchsorted(np.quantile(x, np.arange(1, count) / count), x)
    members = [bins == each for each in np.unique(bins)]
    return [x[each].mean() for each in members], [y[each].mean() for each in members]


def _pairs(model: Any, X: Any, y: Any) -> Pairs:
    if X is None or y is None:
        raise InputError("A model needs X and y beside it; only a comparison holds its own.")
    estimator = models.final(model)
    predicted = models.predicted(model, X)
    actual = models.observed(estimator, y, predicted)
    names = models.output_names(estimator, predicted.shape[1], y)
    names = [f"class {name}" for name in names] if is_classifier(estimator) else names
    return {name: (actual[:, k], predicted[:, k]) for k, name in enumerate(names)}


def _curves_along_path(model: Any, X: Any, y: Any, alphas: Any) -> tuple[Any, dict[str, Array]]:
    estimator, fresh = steps_of(model)[-1], clone(model)
    for argument, choice in _CHOICES.items():
        if hasattr(estimator, choice) and argument in estimator.get_params():
            setattr(steps_of(fresh)[-1], argument, getattr(estimator, choice))
    path = fit_path(fresh, X, y, np.atleast_1d(alphas))
    values = path.predict(X)
    values = values.reshape(*values.shape[:2], -1)
    if is_classifier(estimator):
        estimator = models.final(model)
        values = values[..., -1:] if len(estimator.classes_) == 2 else values
    return estimator, {f"alpha {alpha:g}": values[:, i] for i, alpha in enumerate(path.alphas)}


def _horizontal(X: Any, x: Any, n_rows: int) -> tuple[AnyArray, str]:
    shape, columns = np.shape(X), list(getattr(X, "columns", []))
    if x is None and len(shape) == 2 and shape[1] > 1:
        return np.arange(n_rows), "Row"
    if x is None:
        x = X if len(shape) == 1 else 0
    if isinstance(x, str):
        if x not in columns:
            raise InputError(f"x is {x!r}, but X has no column of that name.")
        x = X[x]
    elif isinstance(x, int | np.integer):
        if not 0 <= x < np.prod(shape[1:]):
            raise InputError(f"x is {x}, but X has no column at that position.")
        x = X[columns[x]] if columns else as_array(X)[0][:, [x]]
    name = getattr(x, "name", None)
    values = np.ravel(x.toarray() if hasattr(x, "toarray") else np.asarray(x))
    if values.size != n_rows:
        raise InputError(f"x has {values.size} values, but X has {n_rows} rows.")
    if values.dtype.kind in "OUS" and isinstance(values[0], str):
        raise InputError("x must hold numbers or dates, not text.")
    return values, canvas.as_text(name) if name else "x"
