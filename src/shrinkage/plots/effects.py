"""Figures of one model's coefficients: by feature, and by frequency."""

import re
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from shrinkage.errors import InputError
from shrinkage.estimators.options import whole_number
from shrinkage.features.times import read_span
from shrinkage.plots import canvas, models
from shrinkage.runtime.arrays import Array, Indices


def coefficients(model: Any, X: Any = None, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The `top` largest coefficients, as bars.

    Given X, each is multiplied by its column's standard deviation, so that units do not matter.
    """
    estimator, names = models.final(model), models.feature_names(model)
    free, top = models.free_columns(estimator, names), whole_number(top, "top")
    coefs = np.atleast_2d(estimator.coef_) * (1 if X is None else models.deviations(model, X))
    coefs = coefs[:, free]
    sizes = np.abs(coefs).max(axis=0)
    shown = np.argsort(-sizes, kind="stable") if free.size <= top else canvas.largest(sizes, top)

    label = canvas.coefficient_label(X)
    label += f"\n({np.count_nonzero(sizes):,} of {free.size:,} features are non-zero"
    label += f"; the {top} largest are shown)" if np.count_nonzero(sizes) > top else ")"
    ax = canvas.axes(ax, label, height=canvas.height_for(shown.size * min(1 + len(coefs), 4) // 2))
    thickness = 0.75 / len(coefs)
    handles: list[Any] = []
    for k, output in enumerate(models.output_names(estimator, len(coefs))):
        rows = np.arange(shown.size) + (k - (len(coefs) - 1) / 2) * thickness
        style: dict[str, Any] = {"color": canvas.colour(k), "label": canvas.as_text(output)}
        handles.append(ax.barh(rows, coefs[k, shown], thickness, **style))
    for row in range(0, shown.size, 2) if len(coefs) > 1 else []:
        ax.axhspan(row - 0.5, row + 0.5, color=canvas.GREY, alpha=0.12, linewidth=0, zorder=0)
    ax.axvline(0, color=canvas.INK, linewidth=0.8)
    canvas.name_rows(ax, [names[j] for j in free[shown]])
    canvas.legend(ax, handles if len(handles) > 1 and shown.size else [])
    return ax


def spectrum(pipeline: Any, *, ax: Axes | None = None) -> Axes:
    """The amplitude of each cycle of a `FourierFeatures`, with the peaks' periods labelled."""
    estimator = models.final(pipeline)
    # Found by name, since a ColumnTransformer may put other columns around them.
    found = {
        (match[1], match[2]): j
        for j, name in enumerate(models.feature_names(pipeline))
        if (match := re.fullmatch(r"(?:.*__)?(cos|sin)\(period=(.+)\)", name))
    }
    if not found:
        raise InputError("spectrum needs a Pipeline whose FourierFeatures has at least one cycle.")
    spans = list(dict.fromkeys(span for _, span in found))
    has_dates = spans[0][-1].isalpha()
    frequencies = np.array([1 / read_span(span, "period", has_dates) for span in spans])
    coefs = np.atleast_2d(estimator.coef_)
    amplitudes = np.zeros((len(coefs), len(spans)))
    for (_, span), j in found.items():
        pair = amplitudes[:, spans.index(span)]
        np.hypot(pair, coefs[:, j], out=pair)

    unit = "day" if has_dates else "unit of time"
    ax = canvas.axes(ax, f"Frequency (cycles per {unit})", "Amplitude")
    handles: list[Artist] = []
    for k, output in enumerate(models.output_names(estimator, len(coefs))):
        shade, used = canvas.colour(k), amplitudes[k] > 0
        ax.vlines(frequencies, 0, amplitudes[k], color=shade, linewidth=1.2)
        style: dict[str, Any] = {"color": shade, "markersize": 3, "label": canvas.as_text(output)}
        handles += ax.plot(frequencies[used], amplitudes[k, used], "o", **style)
    heights = amplitudes.max(axis=0)
    peaks = _peaks(frequencies, heights)
    ax.set_xlim(0, max(1.02 * frequencies.max(), 1.25 * frequencies[peaks].max(initial=0)))
    ax.set_ylim(0, 1.12 * heights.max() or 1)
    for peak in peaks:
        place = frequencies[peak], heights[peak]
        ax.annotate(
            f"period {spans[peak]}", place, (4, 2), textcoords="offset points", fontsize="small"
        )
    canvas.legend(ax, handles if len(handles) > 1 else [])
    return ax


def _peaks(frequencies: Array, heights: Array, most: int = 5) -> Indices:
    """The highest lines, but for those whose labels would collide with a higher one's."""
    peaks: list[int] = []
    for j in canvas.largest(heights, heights.size):
        if len(peaks) == most or heights[j] < 0.1 * heights.max():
            break
        beside = np.abs(frequencies[peaks] - frequencies[j]) / frequencies.max()
        below = (heights[peaks] - heights[j]) / heights.max()
        is_shoulder = heights.size > 50 and (beside < 0.012).any()
        if not is_shoulder and not ((beside < 0.25) & (below < 0.05)).any():
            peaks.append(j)
    return np.array(peaks, dtype=np.intp)
