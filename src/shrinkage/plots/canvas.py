"""The look that all figures share. Matplotlib's global settings are never changed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patheffects import AbstractPathEffect, withStroke
from matplotlib.ticker import AutoLocator, NullLocator

from shrinkage.estimators.tabular import printable
from shrinkage.runtime.arrays import AnyArray, Array

# Okabe and Ito's colours, which colour-blind readers can tell apart; their yellow is too pale.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
GREY, INK = "#999999", "#333333"
SIZE = (6.4, 4.0)
LONGEST_NAME = 32


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def dashes(index: int) -> str:
    """Tells lines apart in black and white."""
    return ["-", "--", "-."][index % 3]


def axes(ax: Axes | None, x_label: str, y_label: str = "", height: float = SIZE[1]) -> Axes:
    """Labelled axes: those given, or a new figure's."""
    if ax is None:
        from matplotlib import pyplot  # It picks a backend, which given axes do not need.

        ax = pyplot.figure(figsize=(SIZE[0], height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=x_label, ylabel=y_label)
    # Ticks take most of the time to draw, and a few are enough.
    for axis in ax.xaxis, ax.yaxis:
        if isinstance(locator := axis.get_major_locator(), AutoLocator):
            locator.set_params(nbins=5)
    return ax


def as_text(name: object) -> str:
    """A user's name as matplotlib shows it unchanged: never mathematics, and of bounded length."""
    text = printable(str(name))
    if len(text) > LONGEST_NAME:
        # Names often differ only at one end or the other.
        text = text[: LONGEST_NAME // 2] + "…" + text[1 - LONGEST_NAME // 2 :]
    return text.replace("$", r"\$")


def coefficient_label(X: Any) -> str:
    return "Coefficient" if X is None else "Effect of one standard deviation"


def rounded(value: float) -> str:
    """Three digits, as 1230 rather than 1.23e+03."""
    return f"{float(f'{value:.3g}'):g}"


def legend(ax: Axes, handles: Sequence[Artist], *, beside: bool = False) -> None:
    """A legend outside the axes, where it hides no data."""
    if not handles:
        return
    # Given explicitly, since matplotlib skips a label of its own that starts with an underscore.
    labels = [str(handle.get_label()) for handle in handles]
    widths = [len(label) + 6 for label in labels]
    columns = len(labels) if sum(widths) <= 72 else max(1, 72 // max(widths))
    place: dict[str, Any] = (
        {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
        if beside
        else {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": columns}
    )
    key = ax.legend(handles, labels, frameon=False, fontsize="small", borderaxespad=0.2, **place)
    for mark in key.get_lines():  # The points of a crowded scatter are too faint for a key.
        mark.set(alpha=1, markersize=4)


def alpha_scale(ax: Axes, alphas: Array) -> None:
    """Logarithmic, with a linear stretch at the left if zero is among the alphas."""
    positive = alphas[alphas > 0]
    if positive.size == alphas.size:
        ax.set_xscale("log")
        plain_decades(ax.xaxis, np.ptp(np.log10(positive)))
    elif positive.size:
        ax.set_xscale("symlog", linthresh=positive.min())
    ax.margins(x=0.02)


def plain_decades(axis: Axis, count: float) -> None:
    """Label a logarithmic axis as 0.01, not as a power, if it spans enough decades to read."""
    if count >= 2:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(NullLocator())


def points(ax: Axes, x: AnyArray, y: AnyArray, shade: str, label: str) -> Artist:
    """A scatter that stays legible, and small on disk, with ten points or a million."""
    crowding = np.sqrt(max(len(x), 100) / 100)
    return ax.plot(
        x,
        y,
        "o",
        color=shade,
        markersize=max(4.5 / np.sqrt(crowding), 1.8),
        markeredgewidth=0,
        alpha=max(0.8 / np.sqrt(crowding), 0.25),
        rasterized=len(x) > 1000,
        label=label,
    )[0]


def halo() -> list[AbstractPathEffect]:
    """A white edge, by which a line stands out from points of its own colour."""
    return [withStroke(linewidth=3.2, foreground="white")]


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label rows 0, 1, ... from the top down."""
    ax.set_yticks(range(len(names)), map(as_text, names), fontsize="small")
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def height_for(n_rows: int) -> float:
    return max(2.0, 1.0 + 0.2 * n_rows)


def largest(sizes: Array, count: int) -> AnyArray:
    """The positions of the largest sizes that are not zero, in falling order."""
    order = np.argsort(-sizes, kind="stable")[:count]
    return order[sizes[order] > 0]
