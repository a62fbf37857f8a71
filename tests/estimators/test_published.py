import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from shrinkage import Lasso, LinearRegression, Ridge, fit_path
from tests.reference import published


def check(entry, name, value, key=None):
    limits = entry["checks"][name]
    assert_allclose(value, entry[key or name], limits.get("rtol", 0), limits.get("atol", 0))


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(0), Lasso(0)])
@pytest.mark.parametrize("name", ["norris", "longley", "wampler1", "filip"])
def test_nist_certified_values(data_dir, name, model):
    entry = published(data_dir)["nist"][name]
    frame = pd.read_csv(data_dir / entry["file"])
    y, X = frame.pop("y").to_numpy(float), frame.to_numpy(float)
    if entry["degree"] > 1:
        X = X ** np.arange(1, entry["degree"] + 1)
    model.fit(X, y)
    check(entry, "B", np.r_[model.intercept_, model.coef_])
    check(entry, "r_squared", model.score(X, y))


def test_prostate(data_dir):
    entry = published(data_dir)["prostate"]
    frame = pd.read_csv(data_dir / entry["file"])
    Z, y, train = frame[entry["features"]], frame["lpsa"], frame["train"].astype(bool)
    Z = (Z - Z.mean()) / Z.std()
    for name, model in [
        ("least_squares", LinearRegression()),
        ("lasso", Lasso(0.2092, standardize=True)),
    ]:
        model.fit(Z[train], y[train])
        check(entry[name], "coef", model.coef_)
        check(entry[name], "intercept", model.intercept_)
        check(entry[name], "test_mse", np.mean((model.predict(Z[~train]) - y[~train]) ** 2))
    path = fit_path(Ridge(), Z[train], y[train], [entry["ridge"]["sklearn_alpha"]])
    check(entry["ridge"], "coef", path.coefs[0])
    check(entry["ridge"], "df", path.df[0])


@pytest.mark.parametrize("name", ["ridge_lambda_11498", "ridge_lambda_705"])
def test_hitters(data_dir, name):
    entry = published(data_dir)["hitters"]
    frame = pd.get_dummies(pd.read_csv(data_dir / entry["file"]).dropna(), prefix_sep="")
    X, y = frame[entry["features"]], frame["Salary"]
    model = Ridge(len(y) * entry[name]["lambda"] / y.std(ddof=0), standardize=True).fit(X, y)
    check(entry[name], "coef", model.coef_)
    check(entry[name], "intercept", model.intercept_)
    check(entry[name], "coef_l2_norm", np.linalg.norm(model.coef_))
