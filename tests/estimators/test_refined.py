"""The relaxed and adaptive lassos, against their definitions written with other solvers."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, LeaveOneGroupOut, ShuffleSplit, TimeSeriesSplit

from shrinkage import AdaptiveLassoCV, Lasso, LassoCV, MultiTaskLasso, RelaxedLassoCV, fit_path
from shrinkage.selection.nested import few_splits
from tests.reference import assert_passes_checks, correlated, deviations

BOTH = [RelaxedLassoCV, AdaptiveLassoCV]
ALPHAS = np.geomspace(1, 0.02, 7)
OPTIONS = {
    "plain": {},
    "standardized": {"standardize": True},
    "no intercept": {"fit_intercept": False},
    "positive": {"positive": True},
    "box": {"bounds": ({0: 0.2}, 0.6)},
    "factors": {"penalty_factor": {1: 0, 2: np.inf, 3: 4}},
}


def relaxed(X, y, weights, alpha, gamma, **options):
    lasso = Lasso(alpha, **options).fit(X, y, weights)
    lower, upper = np.full(X.shape[1], 0.0 if lasso.positive else -np.inf), np.inf
    if lasso.bounds:
        lower[0], upper = 0.2, 0.6
    x_mean, y_mean = (np.average(a, 0, weights) * lasso.fit_intercept for a in (X, y))
    chosen, roots, free = lasso.coef_ != 0, np.sqrt(weights), np.zeros(X.shape[1])
    if chosen.any():
        columns = (X - x_mean)[:, chosen] * roots[:, None]
        free[chosen] = lsq_linear(columns, (y - y_mean) * roots, (lower[chosen], upper), "bvls").x
    coef = gamma * lasso.coef_ + (1 - gamma) * free
    return coef, y_mean - x_mean @ coef


def adaptive(X, y, weights, alpha, first_alpha, power=1.0, **options):
    first = Lasso(first_alpha, **options).fit(X, y, weights)
    sizes = np.abs(first.coef_) * (deviations(X, weights) if first.standardize else 1)
    factors = np.array([(first.penalty_factor or {}).get(j, 1.0) for j in range(X.shape[1])])
    with np.errstate(divide="ignore"):
        second = Lasso(alpha, **options | {"penalty_factor": factors / sizes**power})
    second.fit(X, y, weights)
    return second.coef_, second.intercept_


def loop_errors(fit, X, y, weights, alphas):
    errors = np.empty((len(alphas), 3))
    for k, (train, test) in enumerate(KFold(3).split(X)):
        for i, alpha in enumerate(alphas):
            coef, intercept = fit(X[train], y[train], weights[train], alpha)
            squares = (y[test] - X[test] @ coef - intercept) ** 2
            errors[i, k] = np.average(squares, weights=weights[test])
    return errors


@pytest.mark.parametrize("kind", BOTH)
def test_check_estimator(kind):
    assert_passes_checks(kind(alphas=10, cv=3))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("shape", [(90, 8), (36, 80)])
@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
class TestCrossValidationEqualsAPlainLoop:
    def test_relaxed(self, options, shape, form):
        X, y = correlated(1, *shape, zeros=0.3)
        weights, gammas = np.linspace(0.5, 2, len(y)), [0.0, 0.6]
        model = RelaxedLassoCV(alphas=ALPHAS, gamma=gammas, cv=3, **options)
        model.fit(form(X), y, weights)
        errors = np.array(
            [
                loop_errors(lambda *a, g=g: relaxed(*a, g, **options), X, y, weights, ALPHAS)
                for g in gammas
            ]
        )
        assert_allclose(model.mse_path_, errors, rtol=1e-6)
        assert_allclose(-model.best_score_, errors.mean(axis=2).min(), rtol=1e-6)
        coef, intercept = relaxed(X, y, weights, model.alpha_, model.gamma_, **options)
        assert_allclose(np.append(model.coef_, model.intercept_), [*coef, intercept], atol=1e-7)

    def test_adaptive(self, options, shape, form):
        X, y = correlated(1, *shape, zeros=0.3)
        weights = np.linspace(0.5, 2, len(y))
        model = AdaptiveLassoCV(alphas=ALPHAS, first_alpha=0.15, power=1.5, cv=3, **options)
        model.fit(form(X), y, weights)

        def fit(*arguments):
            return adaptive(*arguments, 0.15, 1.5, **options)

        assert_allclose(model.mse_path_, loop_errors(fit, X, y, weights, ALPHAS), rtol=1e-6)
        assert_allclose(model.coef_, fit(X, y, weights, model.alpha_)[0], atol=1e-7)


def test_adaptive_lasso_is_scikit_learns_lasso_on_rescaled_columns():
    X, y = correlated(2, 60, 12)
    converged = {"tol": 1e-14, "max_iter": 10**6}
    sizes = np.abs(linear_model.Lasso(0.05, **converged).fit(X, y).coef_)
    expected = [linear_model.Lasso(a, **converged).fit(X * sizes, y).coef_ * sizes for a in ALPHAS]
    path = fit_path(AdaptiveLassoCV(first_alpha=0.05), X, y, ALPHAS)
    assert_allclose(path.coefs, expected, atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("shape", [(90, 18), (36, 80)])
def test_the_first_alpha_is_that_of_a_nested_search(shape, form):
    X, y = correlated(1, *shape, zeros=0.3)
    weights = np.linspace(0.5, 2, len(y))

    def first_alpha(X, y, w):
        # Of three consecutive folds, two are left within a fold's training rows.
        return LassoCV(alphas=34, cv=3 if len(y) == shape[0] else 2).fit(X, y, w).alpha_

    def fit(X, y, w, alpha):
        return adaptive(X, y, w, alpha, first_alpha(X, y, w))

    model = AdaptiveLassoCV(alphas=ALPHAS[::3], cv=3).fit(form(X), y, weights)
    assert_allclose(model.first_alpha_, first_alpha(X, y, weights))
    assert_allclose(model.mse_path_, loop_errors(fit, X, y, weights, ALPHAS[::3]), rtol=1e-6)


GROUPS = np.arange(60) % 12
SPLITTERS = {
    "five folds": KFold(5),
    "two folds": KFold(2),
    "twelve groups": LeaveOneGroupOut(),
    "forward": TimeSeriesSplit(4),
    "overlapping": ShuffleSplit(7, test_size=0.3, random_state=0),
}


@pytest.mark.parametrize("width", [6, 90])
@pytest.mark.parametrize("splitter", SPLITTERS.values(), ids=SPLITTERS)
def test_held_out_targets_cannot_change_a_folds_adaptive_fit(splitter, width):
    X, y = correlated(6, 60, width)
    splits = list(splitter.split(X, y, GROUPS if isinstance(splitter, LeaveOneGroupOut) else None))
    # This score is a function of the fit alone.
    model = AdaptiveLassoCV(alphas=ALPHAS, cv=splits, scoring=lambda m, X, _: m.predict(X).std())
    scores = model.fit(X, y).score_path_
    for k in 0, 1:
        changed = y.copy()
        changed[splits[k][1]] = 30 * np.cos(splits[k][1])
        others = model.fit(X, changed).score_path_
        assert_allclose(others[:, k], scores[:, k], rtol=1e-8, atol=1e-12)
        assert not np.allclose(others, scores)


@pytest.mark.parametrize("splitter", [LeaveOneGroupOut(), TimeSeriesSplit(11)])
def test_many_splits_become_a_few_that_keep_groups_whole_or_time_in_order(splitter):
    by_group = isinstance(splitter, LeaveOneGroupOut)
    splits = list(splitter.split(GROUPS, groups=GROUPS if by_group else None))
    few = few_splits(splits)
    assert 2 < len(few) <= 5
    assert np.array_equal(*(np.hstack([test for _, test in each]) for each in (few, splits)))
    for train, test in few:
        assert set(GROUPS[train]).isdisjoint(GROUPS[test]) if by_group else max(train) < min(test)


def test_adaptive_weights_learn_nothing_from_held_out_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 400)), rng.normal(size=60)
    # Weights from all the rows would appear to explain most of this noise.
    leaked = X * np.abs(Lasso(0.05).fit(X, y).coef_)
    assert -LassoCV().fit(leaked, y).best_score_ < 0.4 * y.var()
    assert -AdaptiveLassoCV(first_alpha=0.05).fit(X, y).best_score_ > 0.9 * y.var()


@pytest.mark.parametrize("kind", BOTH)
def test_fewer_false_features_and_less_bias_than_the_lasso(kind):
    rng, truth = np.random.default_rng(0), np.r_[3, -2, 2, 1.5, -1, np.zeros(295)]
    samples = [(X, X @ truth + rng.normal(size=120)) for X in rng.normal(size=(6, 120, 300))]
    plain, refined = (np.array([k().fit(*s).coef_ for s in samples]) for k in (LassoCV, kind))
    assert refined[:, :5].all()
    assert np.count_nonzero(refined[:, 5:]) <= np.count_nonzero(plain[:, 5:]) / 3
    assert np.sum((refined - truth) ** 2) < np.sum((plain - truth) ** 2) / 2


@pytest.mark.parametrize("kind", BOTH)
def test_units_change_the_answer_only_by_those_units(kind):
    X, y = correlated(3, 80, 9)
    units = 10.0 ** np.arange(-4, 5)
    model = kind(standardize=True)
    expected = model.fit(X, y).coef_ * 1e5 / units
    assert_allclose(model.fit(X * units, 1e5 * y).coef_, expected, rtol=1e-7)


@pytest.mark.parametrize("model", [RelaxedLassoCV(gamma=0.3), AdaptiveLassoCV(cv=4)])
def test_fit_path_is_the_path_of_the_fit_and_starts_empty(model):
    X, y = correlated(4, 50, 20)
    path = fit_path(model, X, y)
    assert_allclose(path.coefs, model.fit(X, y).path_.coefs[:100], atol=1e-9)
    assert_allclose(path.coefs[0], 0, atol=1e-12)
    assert path.df[1] > 0


def test_refit_of_dependent_columns_predicts_as_least_squares():
    X, y = correlated(5, 60, 4)
    X = np.column_stack([X, np.eye(3)[np.arange(60) % 3], X[:, 0]])
    model = RelaxedLassoCV(gamma=0, penalty_factor={4: 0, 5: 0, 6: 0})
    expected = linear_model.LinearRegression().fit(X, y).predict(X)
    assert_allclose(fit_path(model, X, y, [1e-5, 0]).predict(X).T, [expected] * 2, atol=1e-8)


def test_refit_of_ill_conditioned_columns_is_exact():
    X = np.linspace(1, 2, 80)[:, None] ** np.arange(1, 7)
    y = np.sin(9 * X[:, 0])
    path = fit_path(RelaxedLassoCV(gamma=0, standardize=True), X, y, np.geomspace(0.1, 1e-11, 9))
    assert path.df[-1] == 6
    for coef, fitted in zip(path.coefs, path.predict(X).T, strict=True):
        basis = np.linalg.qr(np.column_stack([np.ones(80), X[:, coef != 0]]))[0]
        assert_allclose(fitted, basis @ (basis.T @ y), atol=1e-5)


@pytest.mark.parametrize("kind", BOTH)
def test_constant_target_gives_an_empty_model(kind):
    model = kind().fit(correlated(0, 20, 3)[0], np.full(20, 2.0))
    assert (model.coef_.tolist(), model.intercept_) == ([0, 0, 0], 2)


def test_a_first_stage_that_stops_short_is_reported():
    model = AdaptiveLassoCV(first_alpha=1e-3, max_iter=1)
    with pytest.warns(ConvergenceWarning):
        fit_path(model, *correlated(0, 40, 30), [1e6])


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (RelaxedLassoCV(gamma=[0.5, 1.5]), "gamma"),
        (RelaxedLassoCV(gamma=[]), "gamma"),
        (AdaptiveLassoCV(power=-1), "power"),
        (AdaptiveLassoCV(first_alpha="cv"), "first_alpha"),
    ],
)
def test_bad_arguments_are_refused_by_name(model, name):
    with pytest.raises(ValueError, match=name):
        model.fit(*correlated(0, 20, 3))


@pytest.mark.parametrize(
    ("key", "model", "targets"),
    [
        ("relaxed", RelaxedLassoCV(gamma=0.25, standardize=True), 0),
        ("multi", MultiTaskLasso(standardize=True), slice(3)),
    ],
)
def test_paths_equal_glmnets_at_a_tight_threshold(key, model, targets):
    stored = json.loads(Path(__file__).with_name("glmnet_refined.json").read_text())
    X, y = np.reshape(stored["X"], (-1, 6)), np.reshape(stored["Y"], (-1, 3))[:, targets]
    fits = fit_path(model, X, y, stored["lambda"], sample_weight=stored["weights"]).fits
    found = np.concatenate([fits.intercepts[..., None], fits.coefs], axis=2)
    assert_allclose(found.swapaxes(0, 1).ravel(), stored[key], atol=1e-8)
