"""Figures of what resampling found."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from shrinkage.analysis.results import BiasVariance, Bootstrap, Stability
from shrinkage.errors import InputError
from shrinkage.estimators.options import whole_number
from shrinkage.plots import canvas
from shrinkage.plots.penalties import ALPHA
from shrinkage.runtime.arrays import Array

ROW_HEIGHT = 0.85


def bootstrap(
    results: Mapping[str, Bootstrap] | Bootstrap,
    *,
    features: Sequence[str | int] | None = None,
    top: int = 8,
    ax: Axes | None = None,
) -> Axes:
    """Histograms of coefficients: a row for each feature, with the models laid over each other.

    It shows the `features` given by name or position, or else the `top` largest. The resamples in
    which a coefficient is exactly zero are a pin at zero, as high as their share of the row, and
    the histogram of the others is as high as theirs.
    """
    named = results if isinstance(results, Mapping) else {"resamples": results}
    if not named or not all(isinstance(each, Bootstrap) for each in named.values()):
        raise InputError("results must map each model's name to a result of `bootstrap`.")
    first, *others = named.values()
    layout = first.feature_names, first.coefs.shape[1:]
    if any((each.feature_names, each.coefs.shape[1:]) != layout for each in others):
        raise InputError("The bootstraps in results must have the same features and targets.")
    samples = [each.coefs.reshape(len(each.coefs), -1) for each in named.values()]
    p = len(first.feature_names)
    columns, top = np.arange(samples[0].shape[1]), whole_number(top, "top")
    if features is not None:
        listed = [features] if isinstance(features, str) else features
        if not (wanted := [_position(each, first.feature_names) for each in listed]):
            raise InputError("features is empty. Name one or more, or leave it out.")
        columns = np.concatenate([columns[columns % p == j] for j in wanted])
    elif columns.size > top:
        sizes = np.max([np.abs(each.mean(axis=0)) for each in samples], axis=0)
        columns = np.argsort(sizes, stable=True, descending=True)[:top]

    ax = canvas.axes(ax, "Coefficient in each resample", height=max(2.5, 1 + 0.7 * columns.size))
    handles: list[Artist] = []
    for row, j in enumerate(columns):
        handles = _histograms(ax, row + 0.45, [each[:, j] for each in samples])
    for handle, name in zip(handles, named, strict=True):
        handle.set_label(canvas.as_text(name))
    outputs = [f" ({name})" * (len(first.output_names) > 1) for name in first.output_names]
    canvas.name_rows(ax, [first.feature_names[j % p] + outputs[j // p] for j in columns])
    handles = handles if others else []
    if any((each[:, columns] == 0).any() for each in samples):
        handles.append(Line2D([], [], color=canvas.INK, marker=".", label="share exactly zero"))
    canvas.legend(ax, handles)
    return ax


def _histograms(ax: Axes, floor: float, samples: list[Array]) -> list[Artist]:
    """Each model has its own bins, since one may be a hundred times narrower than another."""
    ax.axhline(floor, color=canvas.GREY, linewidth=0.5)
    handles: list[Artist] = []
    for k, sample in enumerate(samples):
        shade, rest = canvas.colour(k), sample[sample != 0]
        low, high = (rest.min(), rest.max()) if rest.size else (0.0, 0.0)
        # Resamples that agree to round-off still need bins of some width.
        margin = 1e-6 * max(abs(low), abs(high)) or 1e-6
        count = int(np.clip(np.sqrt(rest.size), 5, 40))
        counts, edges = np.histogram(rest, count, (low - margin, high + margin))
        heights = ROW_HEIGHT * rest.size / sample.size * counts / max(counts.max(), 1)
        style: dict[str, Any] = {"facecolor": (shade, 0.35), "edgecolor": shade, "linewidth": 0.8}
        handles.append(ax.stairs(floor - heights, edges, baseline=floor, fill=True, **style))
        if zeros := np.mean(sample == 0):
            ax.plot([0, 0], [floor, floor - ROW_HEIGHT * zeros], ".-", color=shade, markevery=[1])
    return handles


def _position(feature: str | int, names: list[str]) -> int:
    if feature in names:
        return names.index(str(feature))
    if isinstance(feature, str) or not 0 <= feature < len(names):
        raise InputError(f"features has {feature!r}, which is not a feature's name or position.")
    return feature


def _require(result: object, kind: type, source: str) -> None:
    if not isinstance(result, kind):
        raise InputError(f"result must come from `{source}`, but is a {type(result).__name__}.")


def bias_variance(result: BiasVariance, *, ax: Axes | None = None) -> Axes:
    """The coefficients' squared bias, variance and their sum against alpha."""
    _require(result, BiasVariance, "bias_variance")
    order = np.argsort(result.alphas)
    alphas, total = result.alphas[order], result.total[order]
    ax = canvas.axes(ax, ALPHA, f"Squared distance of the coefficients\nfrom {result.reference}")
    canvas.alpha_scale(ax, alphas)
    curves = {
        "sum": total,
        "squared bias": result.squared_bias[order],
        "variance": result.variance[order],
    }
    handles: list[Artist] = []
    for k, (label, curve) in enumerate(curves.items()):
        handles += ax.plot(alphas, curve, canvas.dashes(k), color=canvas.colour(k), label=label)
    best = total.argmin()
    label = f"least sum, at {canvas.rounded(alphas[best])}"
    handles += ax.plot(alphas[best], total[best], "o", color=canvas.INK, label=label)
    # Bias grows so large that a linear scale would hide the trade with variance.
    if total.max() > 10 * total[best] > 0:
        ax.set_yscale("log")
        ax.set_ylim(bottom=total[best] / 30)
    canvas.legend(ax, handles)
    return ax


def stability(result: Stability, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """How often each of the `top` steadiest features was selected, beside the threshold."""
    _require(result, Stability, "stability_selection")
    shown = np.argsort(-result.probabilities, kind="stable")[: whole_number(top, "top")]
    count, total = result.selected.sum(), len(result.feature_names)
    label = f"Share of half-samples that select it\n({count:,} of {total:,} features are stable)"
    ax = canvas.axes(ax, label, height=canvas.height_for(shown.size) + 0.3)
    shades = [canvas.colour(0) if chosen else canvas.GREY for chosen in result.selected[shown]]
    ax.barh(range(shown.size), result.probabilities[shown], 0.75, color=shades)
    label = f"threshold: {result.threshold:g}"
    line = ax.axvline(result.threshold, color=canvas.INK, linestyle="--", linewidth=1, label=label)
    ax.set_xlim(0, 1)
    canvas.name_rows(ax, [result.feature_names[j] for j in shown])
    canvas.legend(ax, [line])
    return ax
