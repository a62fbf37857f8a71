"""A study's plots, as images that a page can hold."""

import base64
import copy
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, ScalarFormatter

from shrinkage import plots
from shrinkage.plots import canvas
from shrinkage.plots.predictions import draw_agreement, draw_residuals
from shrinkage.study.conduct import Study
from shrinkage.study.request import Family
from shrinkage.study.scores import means

# Small, so that the text is still legible at the width of a phone.
WIDTH, HEIGHT = 4.8, 3.3
_MOST_BARS = 14
# Text stays text, for the browser's fonts to draw, and the same study gives the same bytes.
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "shrinkage",
    "font.size": 9.5,
    "date.converter": "concise",
}

Plot = tuple[str, str, Callable[..., Any]]


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    source: str
    """A data URL."""


def pictures(study: Study) -> list[Picture]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return [Picture(title, caption, _drawn(draw)) for title, caption, draw in _plots(study)]


def _drawn(draw: Callable[..., Any]) -> str:
    figure, image = Figure((WIDTH, HEIGHT), layout="constrained"), io.BytesIO()
    draw(ax=(ax := figure.add_subplot()))
    for axis in (ax.xaxis, ax.yaxis):
        low, high = axis.get_view_interval()
        # Long numbers would run into each other.
        if isinstance(axis.get_major_formatter(), ScalarFormatter) and abs(high - low) > 2e4:
            axis.set_major_formatter(EngFormatter(sep=""))
    unstamped = dict.fromkeys(["Date", "Creator"])
    figure.savefig(image, format="svg", dpi=160, metadata=unstamped, bbox_inches="tight")
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _plots(study: Study) -> Iterator[Plot]:
    fitted, setting = study.fitted, study.setting
    # The estimator was fitted to bare numbers; the plots find names on it.
    model = copy.copy(fitted.estimator)
    if model is not None:
        names = [feature.name for feature in fitted.recipe.features()]
        model.feature_names_in_ = np.array(names, dtype=object)
        if len(setting.target.classes) > 2:
            model.classes_ = np.array(setting.target.classes)

    series = fitted.recipe.series
    if series and study.findings:
        if not setting.target.classes:
            yield "The series", "The data, and the model of all the rows.", partial(_series, study)
        if series.basis.periods:
            caption = "The strength of each cycle, with the strongest ones' periods."
            yield "Cycles", caption, partial(plots.spectrum, model)
    yield from _held_out(study)
    design = fitted.recipe.design(setting.sample)
    if study.findings and fitted.recipe.encoding.columns:
        caption = "Each coefficient times its feature's standard deviation, so units do not matter."
        yield "What matters", caption, partial(plots.coefficients, model, design, top=_MOST_BARS)
    if model is not None and study.learner.alpha is None:
        caption = "Too little penalty fits noise, and too much misses the signal."
        yield "Choosing alpha", caption, partial(plots.cv_curve, model)
        if study.findings:
            caption = "Each feature's effect as the penalty grows. The line marks the one chosen."
            yield "The path", caption, partial(plots.path, model, design)


def _held_out(study: Study) -> Iterator[Plot]:
    held, target = study.held_out, study.setting.target
    name = f"log {target.name}" if target.is_logged else target.name
    pairs = {name: (held.actual, held.predicted)}
    if target.classes:
        common = np.argsort(-np.bincount(held.actual.astype(np.intp)), kind="stable")[:6]
        pairs = {
            str(target.classes[k]): ((held.actual == k).astype(float), held.predicted[:, k])
            for k in ([1] if len(target.classes) == 2 else common)
        }
    caption = "Rows that the model never saw. A perfect model would follow the dotted line."
    yield "Predicted and actual", caption, partial(draw_agreement, pairs, bool(target.classes))
    if target.family == Family.GAUSSIAN:
        caption = "The same rows' errors. A bend in the local means is a pattern that was missed."
        yield "Errors", caption, partial(draw_residuals, pairs)


def _series(study: Study, ax: Any) -> None:
    setting, target = study.setting, study.setting.target
    curve = means(target.family, study.fitted.linear(setting.sample))
    times = setting.sample[str(setting.request.time)]
    name = f"log {target.name}" if target.is_logged else target.name
    canvas.axes(ax, canvas.as_text(times.name), canvas.as_text(name))
    data = canvas.points(ax, times.to_numpy(), target.values, canvas.GREY, "data")
    (line,) = ax.plot(times.to_numpy(), curve, color=canvas.colour(0), linewidth=1, label="fit")
    canvas.legend(ax, [data, line])
