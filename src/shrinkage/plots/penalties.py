"""Figures with the penalty on the horizontal axis."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from shrinkage.estimators.path import Path
from shrinkage.estimators.tabular import feature_labels
from shrinkage.estimators.tuned import scoring_of
from shrinkage.plots import canvas, models

ALPHA = "Penalty, alpha"
_TUNED = "a cross-validated model such as LassoCV"
_SCORE_NAMES = {"r2": "R²", "roc_auc": "area under the ROC curve"}


def path(path_or_model: Any, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each coefficient against alpha, with the largest named.

    Takes the result of `fit_path`, or a cross-validated model, whose alpha is marked. Given X,
    each coefficient is multiplied by its column's standard deviation, so that units do not matter.
    """
    if isinstance(path_or_model, Path):
        along, estimator = path_or_model, path_or_model.estimator
        names = feature_labels(along.feature_names, along.fits.n_features)
    else:
        estimator = models.final(path_or_model, "path_", f"a Path, or {_TUNED}")
        along, names = estimator.path_, models.feature_names(path_or_model)
    order, support = np.argsort(along.alphas), along.fits.support
    free = np.isin(support, models.free_columns(estimator, names))
    alphas, values = along.alphas[order], along.fits.values[order][..., free]
    if X is not None:
        values = values * models.deviations(path_or_model, X)[support[free]]
    outputs = models.output_names(estimator, values.shape[1])
    curves = values.reshape(len(alphas), -1).T
    chosen = np.unique(getattr(estimator, "alpha_", []))
    # What matters is the model that was chosen, not the overfitted end of the path.
    sizes = np.abs(curves).mean(axis=1)
    if chosen.size and (at_choice := np.abs(curves[:, np.abs(alphas - chosen[0]).argmin()])).any():
        sizes = at_choice + 1e-9 * sizes
    named = canvas.largest(sizes, len(canvas.COLOURS))

    ax = canvas.axes(ax, _alpha_label(estimator), canvas.coefficient_label(X))
    canvas.alpha_scale(ax, alphas)
    rest = np.delete(curves, named, axis=0)
    handles: list[Artist] = []
    for rank, curve in enumerate(named):
        output, column = divmod(curve, values.shape[2])
        label = canvas.as_text(names[support[free][column]])
        label += f" ({canvas.as_text(outputs[output])})" * (len(outputs) > 1)
        handles += ax.plot(alphas, curves[curve], color=canvas.colour(rank), label=label)
    if len(rest := rest[rest.any(axis=1)]):
        lines = LineCollection(
            list(np.stack(np.broadcast_arrays(alphas, rest), axis=-1)),
            colors=canvas.GREY,
            linewidths=0.6,
            alpha=0.6,
            zorder=1,
            rasterized=len(rest) > 200,
            label=f"{len(rest):,} more",
        )
        handles.append(ax.add_collection(lines))
    ax.axhline(0, color=canvas.INK, linewidth=0.6)
    handles += [_mark(ax, alpha, "chosen", "--") for alpha in chosen[: len(canvas.COLOURS)]]
    canvas.legend(ax, handles, beside=True)
    return ax


def cv_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The held-out error or score against alpha, with its standard error and both choices."""
    estimator = models.final(model, "cv_mean_", _TUNED)
    scoring = scoring_of(estimator)
    name = scoring if isinstance(scoring, str) else "score"
    sign = -1 if name.startswith("neg_") else 1
    name = _SCORE_NAMES.get(name, name.removeprefix("neg_").replace("_", " "))
    order = np.argsort(estimator.path_.alphas)
    alphas, mean = estimator.path_.alphas[order], sign * estimator.cv_mean_[order]
    spread = estimator.cv_std_error_[order]

    ax = canvas.axes(ax, _alpha_label(estimator), f"Cross-validated {name}")
    canvas.alpha_scale(ax, alphas)
    shade = canvas.colour(0)
    handles: list[Artist] = [*ax.plot(alphas, mean, color=shade, label="mean")]
    if np.isfinite(spread).any():
        band = mean - spread, mean + spread
        style: dict[str, Any] = {"color": shade, "alpha": 0.2, "linewidth": 0}
        handles.append(ax.fill_between(alphas, *band, label="± 1 s.e.", **style))
    # An error that explodes at one end would flatten the minimum, which is what is of interest.
    if sign < 0 and 0 < 30 * np.nanmin(mean) < np.nanmax(mean):
        ax.set_yscale("log")
        ax.set_ylim(bottom=np.nanmin(mean) / 2)
    handles += [_mark(ax, alpha, "best", "--") for alpha in np.unique(estimator.alpha_min_)]
    handles.append(_mark(ax, estimator.alpha_1se_, "within 1 s.e.", ":"))
    canvas.legend(ax, handles)
    return ax


def _alpha_label(estimator: Any) -> str:
    return f"{ALPHA} = 1 / C" if hasattr(estimator, "C") or hasattr(estimator, "Cs") else ALPHA


def _mark(ax: Axes, alpha: float, label: str, style: str) -> Artist:
    label = f"{label}: {canvas.rounded(alpha)}"
    return ax.axvline(alpha, color=canvas.INK, linestyle=style, linewidth=1, label=label)
