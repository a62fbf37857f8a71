"""The saved model: plain JSON with a format version, and the predictions that it makes."""

import warnings
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
import numpy as np
import polars as pl
from scipy.special import expit, softmax

from shrinkage.errors import InputError
from shrinkage.runtime.arrays import AnyArray, Array
from shrinkage.selection.intervals import Calibration
from shrinkage.tables.cells.spelling import Spelling
from shrinkage.tables.encoding.anomalies import Anomaly, Locator, count_unseen, find_anomalies
from shrinkage.tables.encoding.columns import Exposure, Levels, Plain, Quantity
from shrinkage.tables.encoding.frames import Columns
from shrinkage.tables.names import join_problems, listed
from shrinkage.tables.saved.inputs import read_inputs
from shrinkage.tables.saved.recipe import Recipe

FORMAT, VERSION = "shrinkage-model", 2
MAX_HORIZON = 1_000_000

Link = Literal["identity", "log", "logit", "softmax"]
Label = str | int | float | bool


class Output(Plain, frozen=True):
    """One linear predictor. Coefficients are by feature name, in the features' own units."""

    intercept: float
    coefficients: dict[str, float]


class TableModel(Plain, frozen=True, kw_only=True, repr_omit_defaults=True):
    """A model fitted by `shrinkage fit`. It predicts from pandas and Polars frames."""

    format: str
    format_version: int
    target: str
    model: str
    family: str
    alpha: float
    link: Link
    """How the prediction follows from the linear predictors."""
    classes: tuple[Label, ...] = ()
    outputs: tuple[Output, ...]
    """One for each class of three or more, and otherwise one."""
    recipe: Recipe
    spellings: dict[str, Spelling]
    calibration: Calibration | None = None
    """Quantiles of the held-out residuals, on the scale of the linear predictor."""

    def __post_init__(self) -> None:
        names = [feature.name for feature in self.recipe.features()]
        if any(output.coefficients.keys() != set(names) for output in self.outputs):
            raise InputError("The coefficients are not those of the recipe's features")
        count = len(self.classes)
        shape = {"logit": (1, 2), "softmax": (count, max(count, 2))}.get(self.link, (1, 0))
        if (len(self.outputs), count) != shape:
            raise InputError(f"The outputs and classes do not suit the link {self.link!r}")

    def __repr__(self) -> str:
        count = len(self.outputs[0].coefficients)
        return f"<TableModel: {self.model} for {self.target!r}, with {count:,} features>"

    def predict(self, frame: Any) -> AnyArray:
        """Each row's prediction, in the target's units, or its likeliest class."""
        return self._predictions(self._linear(frame))

    def predict_proba(self, frame: Any) -> Array:
        """Each row's probability of each of `classes`."""
        if not self.classes:
            raise InputError("This model predicts a number, so it has no probabilities.")
        return self._probabilities(self._linear(frame))

    def predict_interval(self, frame: Any, level: float = 0.9) -> Array:
        """Lower and upper limits, of shape (n, 2), that hold the target with that probability."""
        return self._limits(self._linear(frame), level)

    def to_frame(self, frame: Any, level: float | None = None) -> pl.DataFrame:
        """What `shrinkage predict` writes: predictions, with probabilities or with limits."""
        return self.tabulate_predictions(self._linear(frame), level)

    def tabulate_predictions(self, linear: Array, level: float | None = None) -> pl.DataFrame:
        """Return the frame of `to_frame`, given the result of `compute_linear`."""
        columns = {"prediction": pl.Series(self._predictions(linear))}
        if level is not None:
            columns["lower"], columns["upper"] = map(pl.Series, self._limits(linear, level).T)
        if self.classes:
            for label, shares in zip(self.classes, self._probabilities(linear).T, strict=True):
                columns[f"probability_{label}"] = pl.Series(shares)
        return pl.DataFrame(columns)

    def count_unseen(self, frame: Any) -> dict[str, int]:
        """For each column that has any, the number of rows with a level that the fit never met."""
        inputs = read_inputs(frame, self.get_required_inputs(), self.spellings)
        return count_unseen(self._get_used_columns(), Columns(inputs))

    def get_required_inputs(self) -> list[str]:
        """Return the columns that a table must have: those on which predictions depend."""
        series = self.recipe.series
        names = [column.name for column in self._get_used_columns()]
        return names + ([series.column] if series else [])

    def find_anomalies(self, inputs: pl.DataFrame, locate: Locator) -> Iterator[Anomaly]:
        """Yield the unseen levels, extreme numbers and missing values among typed columns."""
        return find_anomalies(self._get_used_columns(), Columns(inputs), locate)

    def compute_linear(self, inputs: pl.DataFrame, row_count: int) -> Array:
        """Return the linear predictors, given the required columns with their types."""
        if not row_count:
            return np.empty((0, len(self.outputs)))
        names = [feature.name for feature in self.recipe.features()]
        coefs = np.array([[each.coefficients[name] for name in names] for each in self.outputs])
        # Unused columns are all missing. The target's name gives an empty frame its height.
        unused = {self.target, *self.recipe.inputs()}.difference(inputs.columns)
        nulls = pl.repeat(None, row_count, dtype=pl.Float64, eager=True)
        frame = pl.DataFrame([*inputs, *(nulls.alias(name) for name in unused)])
        with np.errstate(all="ignore"):
            linear = self.recipe.design(frame) @ coefs.T
            return _finite(linear + [each.intercept for each in self.outputs])

    def future(self, horizon: int) -> pl.DataFrame:
        """A frame of the next times after the fitted ones, for `predict`."""
        series = self.recipe.series
        if series is None:
            raise InputError("A horizon needs a model that was fitted with a time column.")
        if others := [name for name in self.get_required_inputs() if name != series.column]:
            raise InputError(
                f"A horizon cannot give the future values of {listed(others)}. Predict from a "
                "table that has them, or fit again without them."
            )
        if not 1 <= horizon <= MAX_HORIZON:
            raise InputError(f"The horizon must be from 1 to {MAX_HORIZON:,}, not {horizon}.")
        return series.clock.future(horizon).to_frame(series.column)

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"

    def _get_used_columns(self) -> list[Exposure | Quantity | Levels]:
        used = {
            feature.source
            for feature in self.recipe.features()
            if any(output.coefficients[feature.name] for output in self.outputs)
        }
        return [column for column in self.recipe.encoding.columns if column.name in used]

    def _linear(self, frame: Any) -> Array:
        inputs = read_inputs(frame, self.get_required_inputs(), self.spellings)
        linear = self.compute_linear(inputs, len(frame))
        anomalies = self.find_anomalies(inputs, "row {}".format)
        if severe := [each for each in anomalies if each.is_severe]:
            warnings.warn(join_problems(severe, Anomaly.format_message), stacklevel=3)
        return linear

    def _predictions(self, linear: Array) -> AnyArray:
        if self.classes:
            return np.array(self.classes)[self._probabilities(linear).argmax(axis=1)]
        return self._in_units(linear[:, 0])

    def _probabilities(self, linear: Array) -> Array:
        return expit(np.hstack([-linear, linear])) if self.link == "logit" else softmax(linear, 1)

    def _limits(self, linear: Array, level: float) -> Array:
        if self.calibration is None:
            raise InputError(f"Intervals need the gaussian family; this model's is {self.family}.")
        return self._in_units(self.calibration.limits(linear[:, 0], level))

    def _in_units(self, linear: Array) -> Array:
        with np.errstate(over="ignore"):
            return _finite(np.exp(linear)) if self.link == "log" else linear


def _finite(values: Array) -> Array:
    if not (finite := np.isfinite(values)).all():
        raise InputError(
            f"The prediction for row {np.nonzero(~finite)[0][0] + 1} (counting from 1) is too "
            "large to compute. Check that row for a value far beyond those that were fitted."
        )
    return values
