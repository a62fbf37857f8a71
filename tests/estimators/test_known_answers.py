"""Small problems with exact answers, each a kind of fault that other libraries have had."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, train_test_split

from shrinkage import ElasticNet, Lasso, LassoCV, LinearRegression, Ridge, RidgeCV, fit_path
from tests.reference import correlated, lasso_gaps, star_design

x = np.array([[0.0], [1], [2], [3]])
xz = np.column_stack([x, [1, 0, 0, 2]])
xx = np.hstack([x, x])
y = np.array([1.0, 3, 2, 6])
w = np.array([3.0, 1, 1, 1])
storages = pytest.mark.parametrize("storage", [np.array, sp.csr_array, sp.csc_matrix])


@storages
@pytest.mark.parametrize(
    ("model", "X", "weights", "coef", "intercept"),
    [
        (LinearRegression(), x, None, [7 / 5], 9 / 10),
        (Ridge(3), x, w, [1], 4 / 3),
        (Lasso(0.5), x, None, [1], 3 / 2),
        (Lasso(0.5, penalty_factor=[0, 0]), xz, None, [53 / 46, 19 / 23], 15 / 23),
        (Lasso(0.5, penalty_factor=[1, np.inf]), xz, None, [1, 0], 3 / 2),
        (Ridge(4, penalty_factor=[0, 1]), xz, None, [55 / 42, 19 / 63], 17 / 21),
        (Ridge(2), xx, None, [7 / 12, 7 / 12], 5 / 4),
        (Ridge(1e-14), xx, None, [0.7, 0.7], 0.9),
        (Ridge(1e-40), xx, None, [0.7, 0.7], 0.9),
        (Lasso(0), xx, None, [0.7, 0.7], 0.9),
        (LinearRegression(), xx, None, [0.7, 0.7], 0.9),
        (LinearRegression(), xx * [1, 2], None, [7 / 25, 14 / 25], 0.9),
    ],
)
@pytest.mark.parametrize("lift", [0, 1e6])
def test_exact_fractions(model, X, weights, coef, intercept, storage, lift):
    model.fit(storage(X), y + lift, sample_weight=weights)
    assert_allclose(model.coef_, coef, rtol=1e-12)
    assert_allclose(model.intercept_, intercept + lift, rtol=1e-12)


@storages
@pytest.mark.parametrize(("weights", "top"), [(None, 7 / 4), (w, 11 / 6)])
def test_grid_follows_the_weights(weights, top, storage):
    assert_allclose(fit_path(Lasso(), storage(x), y, sample_weight=weights).alphas[0], top)


def test_grid_follows_the_sign_constraint():
    X = np.array([[1, 1, -1, -1], [1, -1, 1, -1]]).T
    target = X @ [0.5, -2000]
    assert_allclose(fit_path(Lasso(positive=True), X, target).alphas[0], 0.5)
    assert_allclose(Lasso(0.25, positive=True).fit(X, target).coef_, [0.25, 0])


def test_grid_starts_where_the_first_penalised_feature_enters():
    X, target = correlated(0, 40, 6)
    model = Lasso(penalty_factor=[0, 1, 2, 1, 0.5, np.inf])
    top = fit_path(model, X, target).alphas[0]
    path = fit_path(model, X, target, [top, top * 0.999])
    assert path.df.tolist() == [1, 2]


@storages
@pytest.mark.parametrize(
    ("weights", "expected"),
    [(None, [5 / 3, 37 / 17, 72 / 17, 8 / 3]), (w, [5 / 3, 11 / 5, 54 / 13, 20 / 7])],
)
def test_left_out_predictions(weights, expected, storage):
    model = RidgeCV([1], scoring="neg_mean_squared_error", store_cv_results=True)
    assert_allclose(model.fit(storage(x), y, weights).cv_results_[:, 0], expected)


@pytest.mark.parametrize("shape", [(30, 4), (20, 90)])
@pytest.mark.parametrize("model", [Lasso(0.1), Ridge(), LinearRegression(), LassoCV(), RidgeCV()])
def test_read_only_inputs_are_accepted(model, shape):
    arrays = (*correlated(0, *shape), np.linspace(1, 2, shape[0]))
    expected = model.fit(*[array.copy() for array in arrays]).coef_
    for array in arrays:
        array.flags.writeable = False
    assert_allclose(model.fit(*arrays).coef_, expected)


@storages
@pytest.mark.parametrize("model", [Lasso(1e-3), Ridge(1e-3), ElasticNet(1e-3)])
@pytest.mark.parametrize("width", [3, 100])
def test_column_that_varies_only_on_unweighted_rows_is_ignored(model, storage, width):
    X, target = correlated(1, 20, width)
    X[3:, 0] = 0.1
    weights = np.r_[0, 0, 0, np.linspace(0.3, 1, 17)]
    assert model.set_params(standardize=True).fit(storage(X), target, weights).coef_[0] == 0


@pytest.mark.parametrize("model", [LassoCV(cv=2), RidgeCV(), RidgeCV(cv=2)])
def test_constant_target(model):
    model.fit(x, [2, 2, 2, 2])
    assert (model.coef_[0], model.intercept_) == (0, 2)
    assert np.isfinite(model.alphas_).all()


def test_zero_alpha_in_a_grid():
    model = RidgeCV([0, 1], store_cv_results=True).fit(x, y)
    assert_allclose(model.cv_results_[:, 0], np.array([1 / 3, 1, 17 / 7, 3]) ** 2)


def test_warm_start_forgets_a_column_that_became_zero():
    model = Lasso(0.01, warm_start=True).fit(xz, y)
    assert model.coef_[1] > 0
    assert_allclose(model.fit(xz * [1, 0], y).coef_, [1.392, 0])


def test_screening_finds_a_feature_that_is_uncorrelated_with_y():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3000))
    target = X[:, 0] - X[:, 0].mean()
    X[:, 1] -= target * (X[:, 1] @ target) / (target @ target)
    X[:, 0] += X[:, 1]
    model = Lasso(0.01).fit(X, target)
    assert model.coef_[1] < -0.9
    assert lasso_gaps(X, target, np.array([0.01]), model.coef_[None]) < 1e-8


@pytest.mark.parametrize("shape", [(200, 5), (30, 200)])
@pytest.mark.parametrize("model", [Lasso(0.01), Ridge(), LinearRegression()])
def test_single_precision_with_a_large_mean(model, shape):
    X, target = correlated(2, *shape)
    single = (X + 1e4).astype(np.float32)
    expected = model.fit(single.astype(float) - 1e4, target).coef_
    assert model.fit(single, target).coef_.dtype == np.float32
    assert_allclose(model.coef_, expected, rtol=2e-7, atol=1e-10)


@pytest.mark.parametrize("by_grid_search", [False, True])
def test_the_star(by_grid_search):
    X, magnitude = star_design()
    alphas, options = (
        np.logspace(-3, 4, 30),
        {"cv": TimeSeriesSplit(5), "scoring": "neg_mean_squared_error"},
    )

    def search(single, tuned):
        if not by_grid_search:
            model = tuned(alphas=alphas, **options).fit(X, magnitude)
            return model.alpha_, model
        model = (
            GridSearchCV(single(), {"alpha": alphas}, **options).fit(X, magnitude).best_estimator_
        )
        return model.alpha, model

    alpha, ridge = search(Ridge, RidgeCV)
    assert_allclose([alpha, ridge.intercept_], [22.122162910704503, 17.0844703800242], rtol=1e-12)
    alpha, lasso = search(Lasso, LassoCV)
    assert_allclose([alpha, lasso.intercept_], [0.2592943797404667, 17.088178881013], rtol=1e-8)
    assert np.flatnonzero(lasso.coef_).tolist() == [27, 28, 33, 34]
    assert_allclose(lasso.coef_[[27, 28, 33, 34]], [8.3294, 3.5023, -2.1809, 6.0227], atol=5e-5)


@pytest.mark.parametrize(("model", "error"), [(Ridge(), 3077.41593882723), (Lasso(), 3403.5714223)])
def test_diabetes(model, error):
    X, X_test, target, test = train_test_split(
        *load_diabetes(return_X_y=True), test_size=0.2, random_state=42
    )
    assert_allclose(np.mean((model.fit(X, target).predict(X_test) - test) ** 2), error, rtol=1e-10)
