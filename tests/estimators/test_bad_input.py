import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import linear_model

from shrinkage import (
    ElasticNet,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    Ridge,
    RidgeCV,
    fit_path,
)
from tests.reference import correlated

X, y = correlated(0, 40, 3)
FRAME = pd.DataFrame(X, columns=["age", "height", "weight"])


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(), Lasso(), RidgeCV(), LassoCV()])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("width", [3, 200])
@pytest.mark.parametrize("weight", [1, 0])
def test_bad_value_is_located(model, value, word, width, weight):
    bad, target = correlated(0, 40, width)
    bad[17, 2] = value
    weights = np.where(np.arange(40) == 17, weight, 1)
    for data, column in [(bad, "2"), (sp.csr_array(bad), "2"), (pl.DataFrame(bad), "'column_2'")]:
        with pytest.raises(ValueError, match=f"X contains {word} at column {column}, row 17"):
            model.fit(data, target, weights)


def with_value(values, row, value):
    return np.where(np.arange(len(values)) == row, value, values)


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        (Lasso(), {"y": with_value(y, 3, np.nan)}, "y contains NaN at row 3"),
        (Lasso(), {"y": y[:-1]}, "X and y .* 40 and 39"),
        (Lasso(), {"y": y * 1e200}, "y has values too large"),
        (Lasso(), {"X": FRAME * [1, 1e200, 1]}, "'height' of X has values too large"),
        (Lasso(), {"X": FRAME * [1, 1e-200, 1]}, "'height' of X has values too small"),
        (Lasso(), {"X": FRAME.assign(town="Ames")}, "'town' of X is not numeric"),
        (Lasso(), {"X": np.ma.masked_greater(X, X.max() - 1e-9)}, "X contains NaN"),
        (Ridge(), {"sample_weight": with_value(y**2, 5, -1)}, "sample_weight .* -1.0 at row 5"),
        (
            Ridge(),
            {"sample_weight": with_value(y**2, 5, np.inf)},
            "sample_weight contains infinity at row 5",
        ),
        (Ridge(), {"sample_weight": np.ones(3)}, "X and sample_weight"),
        (Ridge(), {"sample_weight": np.zeros(40)}, "sample_weight is zero"),
        (Lasso(-1), {}, "alpha must"),
        (Ridge(np.nan), {}, "alpha must"),
        (Ridge([1, 2]), {}, "alpha has 2 values"),
        (LassoCV(alphas=[1, -1]), {}, "alphas must"),
        (LassoCV(alphas=None), {}, "alphas must be a number or"),
        (LassoCV(alphas="many"), {}, "alphas must"),
        (ElasticNet(l1_ratio=2), {}, "l1_ratio must"),
        (Lasso(bounds=({"height": 2}, 1)), {}, "bounds are crossed for column 'height'"),
        (Lasso(bounds=(None, -1), positive=True), {}, "positive=True are crossed"),
        (Lasso(bounds=3), {}, "bounds must be a pair"),
        (Lasso(penalty_factor={"hieght": 0}), {}, "penalty_factor names 'hieght'.*mean 'height'"),
        (Lasso(penalty_factor=[1, -1, 1]), {}, "penalty_factor is negative for column 'height'"),
        (Lasso(penalty_factor=[1, 1]), {}, "penalty_factor has shape"),
        (Ridge(tikhonov=np.eye(2)), {}, "tikhonov must"),
        (Ridge(tikhonov=np.eye(3), penalty_factor=1), {}, "tikhonov and penalty_factor"),
        (LassoCV(cv=[(np.arange(40), [])]), {}, "cv: split 1 is empty"),
        (LassoCV(cv=[([0, 1], [99])]), {}, "cv: the test rows"),
        (LassoCV(cv=2), {"sample_weight": np.arange(40) < 20}, "cv: split 1 is empty"),
        (LassoCV(rule="2se"), {}, "rule must"),
        (LassoCV(scoring="mse"), {}, "scoring must"),
        (LassoCV(), {"groups": [1, 2]}, "X and groups"),
        (RidgeCV(cv=3, alpha_per_target=True), {}, "alpha_per_target"),
        (Lasso(n_jobs=0), {}, "n_jobs must"),
        (RidgeCV(cv=40), {}, "R² is undefined on test folds of one row"),
    ],
)
def test_error_names_the_cause_and_leaves_the_old_fit(model, changes, message):
    wrong = model.get_params()
    model = type(model)().fit(X[:, :2], y).set_params(**wrong)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": FRAME, "y": y} | changes)
    assert pickle.dumps(model) == before


def test_options_by_name_equal_options_by_position():
    named = Lasso(
        0.1, penalty_factor=pd.Series({"weight": 3, "age": 0}), bounds=(None, {"height": 0.1})
    )
    placed = Lasso(0.1, penalty_factor=[0, 1, 3], bounds=(-np.inf, [np.inf, 0.1, np.inf]))
    assert_allclose(named.fit(FRAME, y).coef_, placed.fit(X, y).coef_)


def test_refit_forgets_the_old_names():
    assert not hasattr(Ridge().fit(FRAME, y).fit(X, y), "feature_names_in_")


def test_prediction_locates_a_missing_value_and_checks_names():
    for fitted in (Lasso(100).fit(FRAME, y), fit_path(Lasso(), FRAME, y)):
        with pytest.raises(ValueError, match="NaN at column 'age', row 4"):
            fitted.predict(FRAME.assign(age=with_value(y, 4, np.nan)))
        with pytest.raises(ValueError, match="same order"):
            fitted.predict(FRAME.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LinearRegression(), "must have a penalty"),
        (LogisticRegression(penalty=None), "must have a penalty"),
        (LogisticRegressionCV(l1_ratios=[0.5, 1]), "l1_ratios must hold one value"),
        (linear_model.Lasso(), "from sklearn"),
    ],
)
def test_a_path_needs_one_of_our_penalties(model, message):
    with pytest.raises(ValueError, match=message):
        fit_path(model, X, y > 0)


def test_the_one_standard_error_rule_is_not_ignored_without_a_refit():
    with pytest.raises(ValueError, match="needs refit=True"):
        LogisticRegressionCV(rule="1se", refit=False).fit(X, y > np.median(y))
