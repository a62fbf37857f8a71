"""`TableEncoder`: the scikit-learn face of turning a frame of mixed columns into a design."""

import warnings
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.conversion import refuse_collection
from shrinkage.estimators.exposure import mark_exposure
from shrinkage.tables.cells.missing import could_be_sentinel, find_sentinel
from shrinkage.tables.encoding.anomalies import Anomaly, Kind, count_unseen, find_anomalies
from shrinkage.tables.encoding.assembling import Design, Values, encode
from shrinkage.tables.encoding.columns import Encoding, Exposure, Levels, Quantity
from shrinkage.tables.encoding.frames import Columns, is_frame
from shrinkage.tables.encoding.learning import learn, require_predictor
from shrinkage.tables.names import join_problems, quoted


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a pandas or Polars frame of numbers, text, dates and truth values into a design.

    Text becomes indicator columns, with rare levels pooled. Missing numbers are replaced by the
    mean and flagged. Empty, constant and identifier-like columns are left out. All of this is
    learnt in `fit`, so in a `Pipeline` held-out rows play no part in it.

    Parameters
    ----------
    categorical
        Names or positions of columns that are categories whatever they hold, as numeric codes are.
        Their labels are exact; in other columns, letter case and spacing are ignored.
    exposure
        A positive column whose logarithm comes first in the design, for ``GLM(offset=0)``.
    min_count
        Levels with fewer rows are pooled. ``"auto"`` is 1% of the rows, but from 2 to 10.
    sparse
        Whether the design is a SciPy CSR array. ``"auto"``: if it is large and mostly zeros.
    handle_unknown
        What `transform` does with a level that `fit` never saw: ``"warn"``, ``"error"`` or
        ``"ignore"``.

    Attributes
    ----------
    encoding_
        All that was learnt, as a msgspec structure. `from_encoding` rebuilds the encoder from it.
    feature_groups_
        A label for each output column, shared by the indicators of one category.
    feature_sources_
        The input column behind each output column.
    left_out_
        The reason why each unused column was left out.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"area": [50, None, 70, 90], "roof": ["tile", "tile", "tin", "tin"]})
    >>> TableEncoder().fit(frame).get_feature_names_out().tolist()
    ['area', 'area (missing)', 'roof=tin']
    """

    def __init__(
        self,
        *,
        categorical: Collection[str | int] = (),
        exposure: str | None = None,
        min_count: int | Literal["auto"] = "auto",
        sparse: bool | Literal["auto"] = "auto",
        handle_unknown: Literal["warn", "error", "ignore"] = "warn",
    ) -> None:
        self.categorical = categorical
        self.exposure = exposure
        self.min_count = min_count
        self.sparse = sparse
        self.handle_unknown = handle_unknown

    @classmethod
    def from_encoding(cls, encoding: Encoding) -> Self:
        """A fitted encoder that transforms exactly as the one that `encoding` came from."""
        columns = encoding.columns
        encoder = cls(
            categorical=tuple(each.name for each in columns if isinstance(each, Levels)),
            exposure=next((each.name for each in columns if isinstance(each, Exposure)), None),
            sparse=encoding.sparse,
        )
        encoder._adopt(encoding)
        return encoder

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the means and levels of these rows."""
        self._learn(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Design:
        """Fit and transform, reading each column once."""
        values = self._learn(X)
        return encode(self.encoding_, values.table, values)

    def transform(self, X: Any) -> Design:
        """The design. Columns are matched by name, and an unseen level joins the pool, if any."""
        check_is_fitted(self)
        table = _columns(X, self.encoding_.inputs)
        if self.handle_unknown != "ignore":
            levels = [each for each in self.encoding_.columns if isinstance(each, Levels)]
            anomalies = list(find_anomalies(levels, table))
            unseen = [each for each in anomalies if each.kind == Kind.UNSEEN]
            if unseen and self.handle_unknown == "error":
                raise InputError(join_problems(unseen, Anomaly.describe_problem))
            if anomalies:
                warnings.warn(join_problems(anomalies, Anomaly.format_message), stacklevel=4)
        return encode(self.encoding_, table)

    def count_unseen(self, X: Any) -> dict[str, int]:
        """For each column that has any, the number of rows with a level that `fit` never met."""
        check_is_fitted(self)
        return count_unseen(self.encoding_.columns, _columns(X, self.encoding_.inputs))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the design's columns."""
        check_is_fitted(self)
        encoding = self.encoding_
        if input_features is not None:
            if len(input_features) != len(encoding.inputs):
                raise InputError("input_features should have length equal to n_features_in_.")
            if encoding.has_names and tuple(input_features) != encoding.inputs:
                raise InputError("input_features is not equal to feature_names_in_.")
            encoding = encoding.renamed(list(map(str, input_features)))
        return np.array([feature.name for feature in encoding.features()], dtype=object)

    @property
    def feature_groups_(self) -> NDArray[np.intp]:
        check_is_fitted(self)
        return np.array([feature.group for feature in self.encoding_.features()], dtype=np.intp)

    @property
    def feature_sources_(self) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([feature.source for feature in self.encoding_.features()], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _learn(self, X: Any) -> Values:
        options.choice(self.handle_unknown, "handle_unknown", ["warn", "error", "ignore"])
        count = self.min_count
        if count != "auto" and not (isinstance(count, Integral) and count >= 1):
            raise InputError(f"min_count must be 'auto' or a whole number from 1, not {count!r}.")
        if self.sparse not in ("auto", True, False):
            raise InputError(f"sparse must be 'auto', True or False, not {self.sparse!r}.")
        table = _columns(X)
        if not table.height or not table.names:
            raise InputError("The table must have at least one row and one column.")
        marked = [self.categorical] if isinstance(self.categorical, str) else self.categorical
        encoding, values = learn(
            table,
            categorical=[name if isinstance(name, str) else table.names[name] for name in marked],
            exposure=self.exposure,
            min_count=None if count == "auto" else count,
            sparse=None if self.sparse == "auto" else bool(self.sparse),
        )
        require_predictor(encoding, table.height)
        _warn_of_sentinels(encoding, values)
        self._adopt(encoding)
        return values

    def _adopt(self, encoding: Encoding) -> None:
        self.encoding_ = encoding
        self.left_out_ = encoding.left_out
        self.n_features_in_ = len(encoding.inputs)
        self.__dict__.pop("feature_names_in_", None)
        if encoding.has_names:
            self.feature_names_in_ = np.array(encoding.inputs, dtype=object)


def _with_exposure_marker(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def transform_and_mark(self: TableEncoder, *args: Any, **kwargs: Any) -> Any:
        design = method(self, *args, **kwargs)
        return design if self.exposure is None else mark_exposure(design, self.exposure)

    return transform_and_mark


# Applied after the class is created, so that the frames which `set_output` builds are marked too.
for _name in "transform", "fit_transform":
    setattr(TableEncoder, _name, _with_exposure_marker(getattr(TableEncoder, _name)))


def _warn_of_sentinels(encoding: Encoding, values: Values) -> None:
    problems = []
    for column in encoding.columns:
        if isinstance(column, Quantity) and any(map(could_be_sentinel, column.range or ())):
            floats = pl.Series(values.floats[column.name], nan_to_null=True)
            if (value := find_sentinel(floats)) is not None:
                problems.append(
                    f"Column {quoted(column.name)} has {value:.10g}, far from the rest."
                )
    if problems:
        message = f"{join_problems(problems)} If that is a code for a missing value, use NaN."
        warnings.warn(message, stacklevel=3)


def _columns(X: Any, names: Sequence[str] | None = None) -> Columns:
    refuse_collection(X, "X")
    if not is_frame(X) and hasattr(X, "column_names") and hasattr(X, "__arrow_c_stream__"):
        X = pl.DataFrame(X)
    return Columns(X if is_frame(X) else check_array(X, dtype=None, ensure_all_finite=False), names)
