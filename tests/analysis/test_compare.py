import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from shrinkage import (
    GLM,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    MultiTaskLasso,
    Ridge,
    compare,
)

X, y = load_diabetes(return_X_y=True)


def test_one_split_gives_the_known_errors_on_diabetes():
    train, test = train_test_split(np.arange(y.size), test_size=0.2, random_state=42)
    result = compare({"ridge": Ridge(alpha=1), "lasso": Lasso(alpha=1)}, X, y, cv=(train, test))
    assert result.error == pytest.approx({"ridge": 3077.41593882723, "lasso": 3403.5714223})
    squares = (result.y - result.predictions["ridge"]) ** 2
    assert result.std_error["ridge"] == pytest.approx(squares.std(ddof=1) / np.sqrt(test.size))
    assert result.size == {"ridge": 10, "lasso": 3}
    assert result.baseline_error == pytest.approx(np.mean((y[test] - y[train].mean()) ** 2))


@pytest.mark.parametrize("form", [np.asarray, sp.coo_array, pd.DataFrame, pl.DataFrame, list])
def test_folds_agree_with_scikit_learns_own_loop(form):
    result, expected = compare({"m": LassoCV()}, form(X), y), cross_val_predict(LassoCV(), X, y)
    scores = -cross_val_score(LassoCV(), X, y, scoring="neg_mean_squared_error")
    assert_allclose(result.predictions["m"], expected, rtol=1e-6)
    assert_allclose(result.fold_errors["m"], scores, rtol=1e-6)
    assert result.std_error["m"] == pytest.approx(scores.std(ddof=1) / np.sqrt(5), rel=1e-5)
    assert result.r2["m"] == pytest.approx(metrics.r2_score(y, expected))


def test_a_pipeline_learns_nothing_from_the_test_rows():
    noise = np.random.default_rng(0).normal(size=(60, 2001))
    model = make_pipeline(SelectKBest(f_regression, k=10), LinearRegression())
    assert compare({"m": model}, noise[:, 1:], noise[:, 0]).r2["m"] < 0


@pytest.mark.parametrize("inner", [None, list(KFold(4, shuffle=True, random_state=0).split(X))])
def test_changing_test_targets_changes_no_prediction(inner):
    split, other = (np.arange(100, 442), np.arange(100)), y.copy()
    other[:100] *= -5
    first, second = (compare({"m": LassoCV(cv=inner)}, X, each, split) for each in (y, other))
    assert_array_equal(first.predictions["m"], second.predictions["m"])


def test_weights_and_groups_reach_the_splits_the_transformers_and_the_tuning():
    rng = np.random.default_rng(1)
    weights, groups = rng.uniform(0, 3, y.size), rng.integers(30, size=y.size)
    model = make_pipeline(StandardScaler(), LassoCV())
    result = compare({"m": model}, X, y, 3, sample_weight=weights, groups=groups)
    expected = np.empty(y.size)
    for train, test in GroupKFold(3).split(X, y, groups):
        Z = StandardScaler().fit(X[train], sample_weight=weights[train]).transform(X)
        fitted = LassoCV().fit(Z[train], y[train], weights[train], groups[train])
        expected[test] = fitted.predict(Z[test])
    assert_allclose(result.predictions["m"], expected, rtol=1e-6)
    assert result.r2["m"] == pytest.approx(metrics.r2_score(y, expected, sample_weight=weights))


def test_rows_of_zero_weight_reach_no_step_of_a_pipeline():
    model, split = make_pipeline(MinMaxScaler(), Ridge()), (np.arange(300), np.arange(300, 442))
    weighted = compare({"m": model}, X, y, split, sample_weight=np.arange(442) >= 200)
    dropped = compare({"m": model}, X, y, (split[0][200:], split[1]))
    assert weighted.error == pytest.approx(dropped.error)


def test_time_splits_predict_only_later_rows():
    result = compare({"m": Ridge()}, X, y, TimeSeriesSplit(3, test_size=50))
    assert_array_equal(result.rows, np.arange(292, 442))
    assert_allclose(result.predictions["m"][:50], Ridge().fit(X[:292], y[:292]).predict(X[292:342]))
    assert_allclose(result.baseline_predictions[result.folds == 2], y[:392].mean())


def test_repeating_the_folds_does_not_shrink_the_standard_error():
    result = compare({"m": Ridge()}, X, y, RepeatedKFold(n_repeats=8, random_state=0))
    assert result.std_error["m"] == pytest.approx(result.fold_errors["m"].std(ddof=1) / 5**0.5)


def test_a_seed_shuffles_the_folds():
    folds = [compare({"m": Ridge()}, X, y, random_state=s).folds for s in (None, 0, 0, 1)]
    assert (np.diff(folds[0]) >= 0).all()
    assert_array_equal(folds[1], folds[2])
    assert (folds[1] != folds[3]).any()


@pytest.mark.parametrize("count", [100, 150])
def test_classifiers_are_measured_by_deviance(count):
    flowers, kinds = (each[:count] for each in load_iris(return_X_y=True))
    labels, model = np.array(["c", "a", "b"])[kinds], LogisticRegression(C=0.1)
    result = compare({"m": model}, flowers, labels)
    expected = cross_val_predict(model, flowers, labels, method="predict_proba")
    assert_allclose(result.probabilities["m"], expected, atol=1e-6)
    assert result.error["m"] == pytest.approx(2 * metrics.log_loss(labels, expected), rel=1e-5)
    explained = metrics.d2_log_loss_score(labels, expected)
    assert result.deviance_explained["m"] == pytest.approx(explained, rel=1e-5)
    assert result.accuracy["m"] == pytest.approx(np.mean(result.predictions["m"] == labels))


def test_a_class_missing_from_training_has_probability_zero():
    split = np.arange(50, 150), np.arange(50)
    result = compare({"m": LogisticRegression()}, *load_iris(return_X_y=True), split)
    assert not result.probabilities["m"][:, 0].any()
    assert np.isfinite(result.error["m"])


@pytest.mark.parametrize(("family", "power"), [("poisson", 1), ("gamma", 2), ("tweedie", 1.5)])
def test_a_shared_family_is_measured_by_its_deviance(family, power):
    model = GLM(alpha=1e-3, family=family)
    result, expected = compare({"m": model}, X, y), cross_val_predict(model, X, y)
    deviance = metrics.mean_tweedie_deviance(y, expected, power=power)
    assert result.error["m"] == pytest.approx(deviance, rel=1e-5)
    explained = metrics.d2_tweedie_score(y, expected, power=power)
    assert result.deviance_explained["m"] == pytest.approx(explained, rel=1e-5)
    mixed = compare({"m": model, "ridge": Ridge()}, X, y)
    assert mixed.error["m"] == pytest.approx(np.mean((y - expected) ** 2), rel=1e-5)


def test_an_exposure_earns_a_model_no_credit():
    rng = np.random.default_rng(2)
    exposure = rng.uniform(0.1, 20, 400)
    table = pd.DataFrame({"noise": rng.normal(size=400), "log_exposure": np.log(exposure)})
    counts, model = rng.poisson(exposure), GLM(alpha=10, family="poisson", offset="log_exposure")
    result = compare({"m": model}, table, counts)
    assert result.size["m"] == 0
    assert result.error["m"] == pytest.approx(result.baseline_error, rel=1e-6)
    assert abs(result.deviance_explained["m"]) < 0.02


def test_several_targets_are_averaged_as_in_scikit_learn():
    Y, model = np.column_stack([y, 100 * X[:, 2]]), MultiTaskLasso(alpha=0.1)
    result, expected = compare({"m": model}, X, Y), cross_val_predict(clone(model), X, Y)
    assert result.error["m"] == pytest.approx(metrics.mean_squared_error(Y, expected))
    assert result.r2["m"] == pytest.approx(metrics.r2_score(Y, expected))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"estimators": {}}, "estimators"),
        ({"estimators": [Ridge()]}, "estimators"),
        ({"estimators": {"m": StandardScaler()}}, "estimator must"),
        ({"estimators": {"a": Ridge(), "b": LogisticRegression()}}, "all classifiers"),
        ({"cv": ([0, 1, 2], [2, 3])}, "cv: row 2"),
        ({"cv": ([0, 1, 2], [])}, "cv: split 1"),
        ({"cv": ([0, 1, 2], [500])}, "cv: the test rows"),
        ({"cv": "five"}, "cv"),
        ({"y": y[1:]}, "X and y"),
        ({"y": np.where(np.arange(442) == 400, np.nan, y)}, "row 400"),
        ({"groups": [1, 2]}, "groups"),
        ({"sample_weight": -y}, "sample_weight"),
        ({"random_state": "x"}, "random_state"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(ValueError, match=named):
        compare(**{"estimators": {"m": Ridge()}, "X": X, "y": y} | arguments)
