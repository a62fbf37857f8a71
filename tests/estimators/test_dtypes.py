"""The storage of a table never changes the fit, and temporal values are rejected."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from shrinkage import GLM, LogisticRegression, LogisticRegressionCV, Ridge, compare, fit_path

DATES = pd.Series(pd.date_range("2024-01-01", periods=30))
TEMPORAL_COLUMNS = {
    **{unit: DATES.dt.as_unit(unit) for unit in ("s", "us", "ns")},
    "time zone": DATES.dt.tz_localize("UTC"),
    "timedelta": DATES - DATES[0],
    "period": DATES.dt.to_period("D"),
    "date objects": DATES.dt.date,
    "categorical": DATES.astype("category"),
    "arrow": DATES.astype("timestamp[us][pyarrow]"),
    "arrow duration": (DATES - DATES[0]).astype("duration[us][pyarrow]"),
}
EXTENSION_DTYPES = [
    "Int64", "UInt8", "Float64", "Float32", "boolean", "int64[pyarrow]", "bool[pyarrow]",
    pd.SparseDtype(int, 0), pd.SparseDtype(int, 1), pd.SparseDtype(float), pd.SparseDtype(bool),
]  # fmt: skip


def make_indicators():
    values = np.random.default_rng(0).integers(2, size=(30, 4))
    return pd.DataFrame(values[:, :3], columns=list("abc")), pd.Series(values[:, 3])


@pytest.mark.parametrize("other_columns", [[], ["a"]])
@pytest.mark.parametrize("column", TEMPORAL_COLUMNS.values(), ids=TEMPORAL_COLUMNS)
def test_a_temporal_column_is_named_in_fit_and_predict(column, other_columns):
    X, y = make_indicators()
    numeric = X[other_columns].assign(day=np.arange(30))
    model = Ridge().fit(numeric, y)
    for call in model.predict, lambda frame: Ridge().fit(frame, y):
        with pytest.raises(ValueError, match="Column 'day' of X is not numeric"):
            call(numeric.assign(day=column))


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ms"), pl.Duration("us"), pl.Time])
def test_a_temporal_polars_column_is_named(dtype):
    frame = pl.DataFrame({"a": np.arange(30.0), "day": pl.Series(range(30)).cast(dtype)})
    with pytest.raises(ValueError, match="Column 'day' of X is not numeric"):
        Ridge().fit(frame, np.arange(30))
    with pytest.raises(ValueError, match=r"^y (holds dates|must hold numbers)"):
        Ridge().fit(frame[["a"]], frame["day"])


@pytest.mark.parametrize("column", TEMPORAL_COLUMNS.values(), ids=TEMPORAL_COLUMNS)
def test_a_temporal_target_or_weight_is_rejected(column):
    X, y = make_indicators()
    with pytest.raises(ValueError, match=r"^y (holds dates|must hold numbers)"):
        Ridge().fit(X, column)
    with pytest.raises(ValueError, match=r"^sample_weight (holds dates|must hold numbers)"):
        Ridge().fit(X, y, column)


@pytest.mark.parametrize(
    "X",
    [
        np.arange(30).astype("datetime64[D]")[:, None],
        np.ma.masked_array(np.arange(30).astype("timedelta64[s]")[:, None]),
        [[np.datetime64(day, "ns"), 0.5] for day in range(30)],
    ],
)
def test_a_temporal_array_is_rejected(X):
    with pytest.raises(ValueError, match="X holds dates or durations"):
        Ridge().fit(X, np.arange(30))


def test_temporal_dask_columns_are_rejected():
    frame = dd.from_pandas(make_indicators()[0].assign(day=DATES), 2)
    with pytest.raises(ValueError, match="Column 'day'"):
        Ridge().fit(frame[["day"]], frame["a"])
    with pytest.raises(ValueError, match="y holds dates"):
        Ridge().fit(frame[["a"]], frame["day"])


@pytest.mark.parametrize("columns", ["a", "abc"])
@pytest.mark.parametrize("dtype", EXTENSION_DTYPES, ids=str)
def test_extension_dtypes_give_the_fit_of_plain_ones(dtype, columns):
    X, y = make_indicators()
    converted = X.astype(dict.fromkeys(columns, dtype))
    expected = Ridge().fit(X, y).predict(X)
    assert_allclose(Ridge().fit(converted, y.astype(dtype)).predict(converted), expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", [*EXTENSION_DTYPES, "string", "category"], ids=str)
def test_extension_dtypes_give_the_labels_of_plain_ones(dtype):
    X, y = make_indicators()
    labels = y.astype(dtype)
    plain = np.array(labels.tolist())
    model = LogisticRegressionCV(alphas=2, cv=2, scoring="balanced_accuracy").fit(X, labels)
    assert model.classes_.dtype.kind == plain.dtype.kind.replace("U", "O") or dtype == "UInt8"
    assert_array_equal(model.classes_, np.unique(plain))
    for classifier in LogisticRegression(), GLM(0.01, family="multinomial"):
        assert classifier.fit(X, labels).score(X, labels) == classifier.fit(X, plain).score(
            X, plain
        )
    actual, expected = (compare({"m": model}, X, target, cv=2).error for target in (labels, plain))
    assert actual == expected


@pytest.mark.parametrize(
    "dtype", ["Int64", "boolean", "bool[pyarrow]", pd.SparseDtype(float)], ids=str
)
def test_a_missing_value_in_an_extension_dtype_is_located(dtype):
    X, y = make_indicators()
    column = y.where(y.index != 7).astype("Float64" if "Sparse" not in str(dtype) else float)
    column = column.astype(dtype)
    with pytest.raises(ValueError, match="X contains NaN at column 'b', row 7"):
        Ridge().fit(X.assign(b=column), y)
    for model in Ridge(), LogisticRegression():
        with pytest.raises(ValueError, match="y contains NaN at row 7"):
            model.fit(X, column)


def test_unsorted_csr_indices_give_the_steps_and_result_of_sorted_ones():
    rng = np.random.default_rng(0)
    X = sp.random_array((2000, 200), density=0.3, format="csr", rng=rng)
    y = X @ rng.normal(size=200) + rng.logistic(size=2000) > 0
    unsorted = X[:, ::-1].sorted_indices()
    unsorted = sp.csr_array((unsorted.data, 199 - unsorted.indices, unsorted.indptr), X.shape)
    indices = unsorted.indices.copy()
    actual, expected = (fit_path(LogisticRegression(), data, y, 20) for data in (unsorted, X))
    assert_array_equal(actual.fits.n_iters, expected.fits.n_iters)
    assert_allclose(actual.coefs, expected.coefs, atol=1e-12)
    assert_allclose(actual.df, expected.df)
    assert_array_equal(unsorted.indices, indices)
