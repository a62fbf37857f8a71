import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from shrinkage import Lasso, LassoCV, Ridge, RidgeCV, fit_path
from tests.reference import correlated


def test_automatic_grid_continues_until_it_holds_the_best_alpha():
    X, y = correlated(0, 200, 6)
    X[:, 0] *= 1e5
    short, automatic = LassoCV(alphas=100).fit(X, y), LassoCV().fit(X, y)
    assert short.alpha_ == short.alphas_[-1]
    assert_allclose(automatic.alphas_[:100], short.alphas_)
    assert_allclose(automatic.mse_path_, LassoCV(alphas=automatic.alphas_).fit(X, y).mse_path_)
    assert automatic.mse_path_.mean(axis=1).min() < 1.2 < short.mse_path_.mean(axis=1).min()


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
@pytest.mark.parametrize("shape", [(100, 30), (60, 100)])
def test_ridges_automatic_grid_is_as_good_as_a_much_wider_one(unit, shape):
    X, y = correlated(0, *shape)
    wide = RidgeCV(np.logspace(-8, 8, 300)).fit(X, y)
    assert_allclose(RidgeCV().fit(X * unit, y).best_score_, wide.best_score_, rtol=2e-3)


def test_ridge_turns_to_ten_shuffled_folds_when_standardising():
    X, y = correlated(0, 50, 5)
    folds = RidgeCV(
        standardize=True,
        cv=KFold(10, shuffle=True, random_state=0),
        scoring="neg_mean_squared_error",
    )
    assert_allclose(RidgeCV(standardize=True).fit(X, y).cv_mean_, folds.fit(X, y).cv_mean_)


@pytest.mark.parametrize("outlier", [0, 1e12])
def test_held_out_error_keeps_its_digits(outlier):
    """Neither a near-perfect fit nor one fold's outlier may cancel another fold's error."""
    X, noise = correlated(0, 300, 3)
    y = X @ [1.0, 2, 3] + 1e-8 * noise
    X[-1, 0] += outlier
    y[-1] += outlier
    splits = [(np.arange(100), np.arange(100, 200)), (np.arange(100, 300), np.arange(100))]
    errors = LassoCV(alphas=[1e-12], cv=splits).fit(X, y).mse_path_
    expected = np.mean((Lasso(1e-12).fit(X[:100], y[:100]).predict(X[100:200]) - y[100:200]) ** 2)
    assert_allclose(errors[0], expected, rtol=1e-5)


@pytest.mark.parametrize("shape", [(3000, 40), (100, 1500)])
@pytest.mark.parametrize("kind", [LassoCV, RidgeCV])
def test_number_of_threads_changes_nothing(kind, shape):
    X, y = correlated(0, *shape)
    one, three = (kind(alphas=[3, 1, 0.3, 0.1, 0.03], n_jobs=jobs).fit(X, y) for jobs in (1, 3))
    assert_allclose(one.cv_mean_, three.cv_mean_, rtol=1e-9)


@pytest.mark.parametrize("shape", [(40, 6), (20, 90)])
def test_ridges_degrees_of_freedom_follow_the_singular_values(shape):
    X, y = correlated(0, *shape)
    path, squares = fit_path(Ridge(), X, y, 7), np.linalg.svd(X - X.mean(axis=0))[1] ** 2
    assert_allclose(path.df, (squares / (squares + path.alphas[:, None])).sum(axis=1), rtol=1e-7)


def test_path_prints_and_converts():
    X, y = correlated(0, 40, 3)
    path = fit_path(Lasso(), X, y, [0.5, 0.25])
    assert_allclose(path.to_frame().loc[0.25, ["x0", "x1", "x2"]], Lasso(0.25).fit(X, y).coef_)
    assert repr(path).startswith("Lasso path: 2 alphas, 3 features")
    assert "<table" in path._repr_html_()
