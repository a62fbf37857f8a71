"""Dask collections against the same rows in memory, on the local schedulers."""

import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import shrinkage as sh
from shrinkage.estimators.streaming.cell_plans import group_folds

N, SIZES, NAMES = 203, (50, 0, 1, 90, 62, 0), list("abcde")


def make_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 5)) * [1, 10, 0.1, 1, 1] + [0, 5, 0, 1e4, 0]
    y = X @ [1, 0.2, 0, -1, 0] + rng.normal(size=N)
    Y = np.column_stack([y, X[:, 0] + rng.normal(size=N)])
    w = rng.uniform(size=N) * (rng.uniform(size=N) > 0.2)
    return X, y, Y, w


X, y, Y, w = make_data()
TABLE = pd.DataFrame(X, columns=NAMES).assign(y=y, w=w)


def cut(values, sizes=SIZES):
    return da.from_array(values, (sizes, *values.shape[1:]))


def unreadable(*shape):
    def fail(block):
        raise AssertionError("The data was read.")

    return da.ones(shape, chunks=(10, *shape[1:])).map_blocks(fail, meta=np.ones([0] * len(shape)))


def assert_same_fit(streamed, held):
    for name in ("coef_", "intercept_", "alpha_", "alphas_", "cv_mean_", "cv_std_error_"):
        if hasattr(held, name):
            ours, theirs = getattr(streamed, name), getattr(held, name)
            assert np.shape(ours) == np.shape(theirs)
            assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("weights", [None, w], ids=["unweighted", "weighted"])
@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (sh.LinearRegression(), Y),
        (sh.LinearRegression(positive=True), y),
        (sh.Ridge([1, 30]), Y),
        (sh.Ridge(fit_intercept=False, tikhonov=np.diff(np.eye(5), axis=0)), y),
        (sh.Lasso(0.1, standardize=True), y),
        (sh.ElasticNet(0.1, bounds=(-0.5, 0.5)), y),
        (sh.LassoCV(rule="1se"), y),
        (sh.LassoCV(cv=KFold(4, shuffle=True, random_state=3)), y),
        (sh.LassoCV(cv=TimeSeriesSplit(3), scoring="r2"), y),
        (sh.LassoCV(cv=TimeSeriesSplit(4, gap=7, max_train_size=45, test_size=20)), y),
        (sh.ElasticNetCV(l1_ratio=[0.3, 0.9], standardize=True), y),
        (sh.RidgeCV(cv=7), Y),
        (sh.GroupLassoCV(feature_groups=list("aabbc"), alphas=10), y),
        (sh.MultiTaskLasso(0.1), Y),
        (sh.RelaxedLassoCV(alphas=10), y),
        (sh.AdaptiveLassoCV(alphas=10), y),
        (sh.AdaptiveLassoCV(alphas=10, cv=TimeSeriesSplit(7)), y),
        (sh.GLM(0.1, offset=0), y),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_streamed_fit_equals_the_fit_in_memory(estimator, target, weights):
    lazy_weights = None if weights is None else cut(weights, 31)
    streamed = clone(estimator).fit(cut(X), cut(target, 64), lazy_weights)
    assert_same_fit(streamed, clone(estimator).fit(X, target, weights))


@settings(max_examples=15)
@given(st.lists(st.integers(0, N), max_size=20), st.integers(1, 5))
def test_the_partitioning_does_not_matter(cuts, width):
    sizes = tuple(np.diff([0, *sorted(cuts), N]).tolist())
    streamed = sh.LassoCV(alphas=8).fit(da.from_array(X, (sizes, width)), cut(y, 40), w)
    assert_same_fit(streamed, sh.LassoCV(alphas=8).fit(X, y, w))


def test_a_path_and_its_lazy_predictions_equal_those_in_memory():
    streamed, held = (sh.fit_path(sh.Lasso(), values, Y, 7) for values in (cut(X), X))
    assert_allclose(streamed.coefs, held.coefs, atol=1e-9)
    assert_allclose(streamed.predict(cut(X)).compute(), held.predict(X), rtol=1e-9, atol=1e-9)


def test_a_filtered_frame_keeps_its_names_and_index():
    table = TABLE.assign(a=(10 * TABLE.a).round().astype("Int64"), e=TABLE.e > 0, row=TABLE.index)
    frame = dd.from_pandas(table, npartitions=6)
    frame, table = frame[frame.row > 80], table[table.row > 80]
    estimator = sh.LassoCV(penalty_factor={"c": 0})
    streamed = clone(estimator).fit(frame[NAMES], frame.y, frame.w)
    held = clone(estimator).fit(table[NAMES], table.y, table.w)
    assert_same_fit(streamed, held)
    assert list(streamed.feature_names_in_) == NAMES
    predictions = streamed.predict(frame[NAMES]).compute()
    assert predictions.index.equals(table.index)
    assert_allclose(predictions, held.predict(table[NAMES]))
    assert streamed.score(frame[NAMES], frame.y, frame.w) == pytest.approx(
        held.score(table[NAMES], table.y, table.w), abs=1e-12
    )
    with pytest.raises(ValueError, match="feature names should match"):
        streamed.predict(frame[NAMES[::-1]])


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_narrow_types_give_the_types_of_a_fit_in_memory(dtype):
    values = (X * [9, 1, 90, 1, 9]).astype(dtype)
    streamed, held = sh.Ridge().fit(cut(values), y), sh.Ridge().fit(values, y)
    assert streamed.coef_.dtype == held.coef_.dtype
    assert_allclose(streamed.coef_, held.coef_, rtol=1e-6)


def test_sparse_partitions_give_the_dense_fit():
    values = X * (X > 0.5)
    blocks = cut(values, 60).map_blocks(sp.csr_array)
    assert_same_fit(sh.LassoCV().fit(blocks, y), sh.LassoCV().fit(values, y))


@pytest.mark.parametrize("kind", [int, str])
def test_hashed_groups_stay_together_in_every_partitioning(kind):
    groups = (np.arange(N) * 7 % 40).astype(kind)
    folds = group_folds(GroupKFold(4))(groups).ravel()
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    held = sh.LassoCV(cv=PredefinedSplit(folds)).fit(X, y)
    for lazy in (groups, cut(groups, 17), dd.from_pandas(pd.Series(groups), npartitions=3)):
        assert_same_fit(sh.LassoCV(cv=4).fit(cut(X), y, groups=lazy), held)


def test_folds_that_no_group_reaches_are_reported():
    with pytest.warns(UserWarning, match="of the 10 folds"):
        assert sh.LassoCV(cv=10).fit(cut(X), y, groups=np.arange(N) % 6).mse_path_.shape[1] <= 6
    with pytest.raises(ValueError, match="needs more groups"):
        sh.LassoCV().fit(cut(X), y, groups=np.zeros(N))


def test_a_frame_is_read_once_to_count_and_once_to_fit():
    reads = []

    def read(start):
        reads.append(start)
        return TABLE[start : start + 50]

    frame = dd.from_map(read, range(0, N, 50), meta=TABLE[:0])
    sh.LassoCV(cv=10).fit(frame[NAMES], frame.y, frame.w)
    assert sorted(reads) == sorted(2 * [*range(0, N, 50)])


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_an_ill_conditioned_polynomial_is_recovered(fit_intercept):
    powers = (np.arange(N)[:, None] % 21.0) ** np.arange(1, 7)
    exact = powers.sum(axis=1)  # Integers below 2⁵³, so every coefficient is exactly 1.
    model = sh.LinearRegression(fit_intercept=fit_intercept).fit(cut(powers), exact, w)
    assert_allclose(model.coef_, 1, rtol=2e-8)


def test_held_out_errors_of_a_nearly_perfect_fit_do_not_cancel():
    rng = np.random.default_rng(1)
    close = X[:, :3] @ [1, 2, 3] + 1e-7 * rng.normal(size=N)
    estimator = sh.RidgeCV([1e-9, 1e-3], cv=4, scoring="neg_mean_squared_error")
    streamed, held = (clone(estimator).fit(values, close) for values in (cut(X[:, :3]), X[:, :3]))
    assert_allclose(streamed.cv_mean_, held.cv_mean_, rtol=1e-5)


def test_predictions_are_lazy_and_keep_the_model_that_made_them():
    model = sh.Ridge().fit(X, y)
    assert model.predict(unreadable(40, 5)).shape == (40,)
    expected, lazy = model.predict(X), model.predict(cut(X))
    model.fit(X, -y)
    assert_allclose(lazy.compute(), expected)


@pytest.mark.parametrize(
    ("argument", "value", "message"),
    [
        ("a", np.inf, "X contains infinity at column 'a', row 190"),
        ("y", np.nan, "y contains NaN at row 190"),
        ("w", -1.0, "negative, but is -1.0 at row 190"),
        ("w", np.nan, "sample_weight contains NaN at row 190"),
    ],
)
def test_a_bad_value_is_named_by_its_row_among_all_rows(argument, value, message):
    table = TABLE.assign(w=1.0)
    table.loc[190, argument] = value
    frame = dd.from_pandas(table, npartitions=4)
    with pytest.raises(ValueError, match=message):
        sh.LassoCV().fit(frame[NAMES], frame.y, frame.w)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sh.Ridge().fit(cut(X), cut(y[1:], 50)), "inconsistent numbers of samples"),
        (lambda: sh.Ridge().fit(cut(X), y, 0 * w), "zero for every row"),
        (lambda: sh.Ridge().fit(cut(X)[:0], y[:0]), "no rows"),
        (lambda: sh.LassoCV().fit(cut(X), y, np.arange(N) > 50), "split 1 is empty"),
        (lambda: sh.LassoCV().fit(cut(X)[:3], y[:3]), "only 3 rows"),
        (lambda: sh.Ridge().fit(cut(X).map_blocks(lambda b: b[1:]), y), "were expected"),
    ],
)
def test_unusable_data_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: sh.RidgeCV().fit(X, y), "Pass cv=10"),
        (lambda X, y: sh.LassoCV(cv=LeaveOneOut()).fit(X, y), "Pass a number of folds"),
        (lambda X, y: sh.LassoCV(cv=ShuffleSplit()).fit(X, y), "Pass a number of folds"),
        (lambda X, y: sh.LassoCV(cv=[([0], [1])]).fit(X, y), "Pass a number of folds"),
        (lambda X, y: sh.LassoCV(cv=GroupKFold()).fit(X, y), "needs groups"),
        (lambda X, y: sh.LassoCV(cv=KFold()).fit(X, y, groups=y), "would ignore groups"),
        (lambda X, y: sh.LassoCV(scoring="neg_mean_absolute_error").fit(X, y), "one of 'neg_mean"),
        (lambda X, y: sh.Lasso(-1).fit(X, y), "alpha must be"),
        (lambda X, y: sh.Lasso().fit(unreadable(40, 9000), y), "9000 columns"),
        (lambda X, y: sh.LassoCV(cv=10).fit(unreadable(40, 6000), y), "fewer columns or folds"),
        (lambda X, y: sh.Lasso().fit(np.ones((40, 5)), y), "y is a Dask collection"),
        (lambda X, y: sh.Lasso().partial_fit(X, y), "X is a Dask collection"),
        (lambda X, y: sh.LassoCV().fit(Y, Y[:, 1]).predict_interval(X), "Dask"),
        (lambda X, y: sh.Lasso().fit(dask.delayed(X), y), "Pass a Dask array"),
        (lambda X, y: sh.GLM(family="poisson").fit(X, y), "GLM goes back to the rows"),
        (lambda X, y: sh.LogisticRegressionCV().fit(X, y), "goes back to the rows"),
        (lambda X, y: sh.LogisticRegression().fit(Y[:40], y), "y is a Dask"),
        (lambda X, y: sh.LogisticRegression().fit(Y, w > 0).score(Y, y), "y is a Dask"),
        (lambda X, y: sh.bootstrap(sh.Ridge(), X, y), "X is a Dask"),
        (lambda X, y: sh.bias_variance(sh.Ridge(), X, y, [1]), "X is a Dask"),
        (lambda X, y: sh.stability_selection(sh.Lasso(), X, y), "X is a Dask"),
        (lambda X, y: sh.confidence_intervals(sh.Lasso(), X, y), "X is a Dask"),
        (lambda X, y: sh.compare({"ridge": sh.Ridge()}, X, y), "X is a Dask"),
        (lambda X, y: sh.FourierFeatures(periods=[3]).fit(y), "X is a Dask"),
        (lambda X, y: sh.TableEncoder().fit(X), "X is a Dask"),
        (lambda X, y: sh.fit_path(make_pipeline(StandardScaler(), sh.Lasso()), X, y), "Pipeline"),
    ],
)
def test_what_cannot_be_streamed_is_refused_before_reading(call, message):
    with pytest.raises(ValueError, match=message):
        call(unreadable(40, 5), unreadable(40))


def test_a_streamed_fit_has_no_prediction_intervals():
    with pytest.raises(ValueError, match="Fit to rows in memory"):
        sh.LassoCV().fit(cut(X), y).predict_interval(X)


def test_dask_is_not_imported_for_data_in_memory():
    code = "import sys, shrinkage; shrinkage.RidgeCV(cv=2).fit([[0], [1], [3], [4]], [1, 2, 4, 3])"
    subprocess.run([sys.executable, "-c", code + "; assert 'dask' not in sys.modules"], check=True)
