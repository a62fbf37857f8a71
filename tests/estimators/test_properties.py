"""Agreement with cvxpy, and invariances, across random combinations of options."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from shrinkage import ElasticNet, ElasticNetCV, Ridge, RidgeCV, fit_path
from tests.reference import compare_with_cvxpy, correlated, cp, deviations, penalty_term


@dataclass
class Case:
    model: object
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    rng: np.random.Generator

    def fit(self, X=None, y=None, weights=None, **changes):
        X, y = self.X if X is None else X, self.y if y is None else y
        model = clone(self.model).set_params(**changes)
        return model.fit(X, y, self.weights if weights is None else weights)


@st.composite
def cases(draw):
    seed = draw(st.integers(0, 10**6))
    n, p = draw(st.sampled_from([(30, 1), (60, 6), (24, 40), (24, 80), (400, 8)]))
    rng = np.random.default_rng(seed)
    X, y = correlated(seed, n, p, zeros=0.3)
    options = {"standardize": draw(st.booleans()), "fit_intercept": draw(st.booleans())}
    if draw(st.booleans()):
        options["bounds"] = (
            rng.choice([-np.inf, -0.2, 0, 0.05], p),
            rng.choice([0.05, 0.4, np.inf], p),
        )
    kind = draw(st.sampled_from(["ridge", "tikhonov", 1.0, 1.0, 0.5, 0.05]))
    if kind == "tikhonov":
        options["tikhonov"] = np.diff(np.eye(p + 1), axis=0)[:, 1:]
    elif draw(st.booleans()):
        factors = rng.choice([0.5, 1, 3, np.inf], p)
        factors[np.isinf(factors) & (options.get("bounds", [0])[0] > 0)] = 1
        factors[: p // 20 + 1] = 0
        options["penalty_factor"] = factors
    alpha = draw(st.sampled_from([0.003, 0.05, 0.7]))
    model = (
        Ridge(10 * alpha, **options)
        if isinstance(kind, str)
        else ElasticNet(alpha, l1_ratio=kind, **options)
    )
    weights = rng.choice([0.0, 1, 1, 1, 2, 5], n) if draw(st.booleans()) else np.ones(n)
    return Case(model, X, y, weights, rng)


def assert_same(first, second):
    assert_allclose(first.coef_, second.coef_, atol=1e-7)
    assert_allclose(first.intercept_, second.intercept_, atol=1e-6)


@settings(max_examples=150)
@given(cases())
@pytest.mark.cvxpy
def test_agrees_with_cvxpy(case):
    model, p = case.fit(), case.X.shape[1]
    beta, intercept = cp.Variable(p), cp.Variable()
    scales = deviations(case.X, case.weights) if model.standardize else np.ones(p)
    factors = np.ones(p) if model.penalty_factor is None else model.penalty_factor
    lower, upper = model.bounds or (np.full(p, -np.inf), np.full(p, np.inf))
    lower, upper = (np.where(np.isinf(factors), 0, limit) for limit in (lower, upper))
    factors = np.where(np.isinf(factors), 1, factors)
    squares = case.weights @ cp.square(case.y - case.X @ beta - model.fit_intercept * intercept)
    if isinstance(model, ElasticNet):
        cost = penalty_term(beta, model.l1_ratio, factors, scales)
        objective = squares / (2 * case.weights.sum()) + model.alpha * cost
    else:
        gamma = np.diag(np.sqrt(factors)) if model.tikhonov is None else model.tikhonov
        objective = squares + model.alpha * cp.sum_squares((gamma * scales) @ beta)
    constraints = [beta[j] >= lower[j] for j in np.flatnonzero(np.isfinite(lower))]
    constraints += [beta[j] <= upper[j] for j in np.flatnonzero(np.isfinite(upper))]
    compare_with_cvxpy(objective, constraints, [(beta, model.coef_), (intercept, model.intercept_)])


@given(cases())
def test_integer_weights_equal_repeated_rows(case):
    rows = np.repeat(np.arange(len(case.y)), case.weights.astype(int))
    assert_same(case.fit(), case.fit(case.X[rows], case.y[rows], np.ones(rows.size)))


@given(cases())
def test_storage_changes_nothing(case):
    expected, strided = case.fit(), np.repeat(case.X, 2, axis=1)[:, ::2]
    for X in (
        sp.csr_array(case.X),
        sp.coo_matrix(case.X),
        np.asfortranarray(case.X),
        strided,
        pd.DataFrame(case.X),
        pl.DataFrame(case.X),
    ):
        assert_same(expected, case.fit(X))


@given(cases())
def test_order_of_rows_and_columns_changes_nothing(case):
    rows, columns = (case.rng.permutation(size) for size in case.X.shape)
    changes = {
        name: np.asarray(value)[..., columns]
        for name in ("bounds", "penalty_factor", "tikhonov")
        if (value := getattr(case.model, name, None)) is not None
    }
    shuffled = case.fit(case.X[rows][:, columns], case.y[rows], case.weights[rows], **changes)
    assert_allclose(shuffled.coef_, case.fit().coef_[columns], atol=1e-7)


@given(cases())
def test_units_change_only_the_units(case):
    units = 10.0 ** case.rng.integers(-9, 9, case.X.shape[1])
    case.model.set_params(standardize=True)
    homogeneous = getattr(case.model, "l1_ratio", 0) in (0, 1)
    y_unit = 10.0 ** case.rng.integers(-9, 9) if homogeneous else 1.0
    changes = {"alpha": case.model.alpha * (y_unit if isinstance(case.model, ElasticNet) else 1)}
    if case.model.bounds is not None:
        changes["bounds"] = np.array(case.model.bounds) * y_unit / units
    rescaled = case.fit(case.X * units, case.y * y_unit, **changes)
    assert_allclose(rescaled.coef_ * units / y_unit, case.fit().coef_, atol=1e-7)


@given(cases())
def test_path_warm_start_and_several_targets_equal_single_fits(case):
    alphas = case.model.alpha * np.array([1, 30, 0.3, 3, 10, 1])
    Y = np.column_stack([case.y, case.y[::-1]])
    path = fit_path(case.model, case.X, Y, alphas, sample_weight=case.weights)
    warm = clone(case.model)
    warm.warm_start = True
    for i, alpha in enumerate(alphas):
        singles = [case.fit(y=column, alpha=alpha) for column in Y.T]
        assert_allclose(path.coefs[i], [single.coef_ for single in singles], atol=1e-7)
        assert_allclose(path.predict(case.X)[:, i, 1], singles[1].predict(case.X), atol=1e-6)
        assert_same(warm.set_params(alpha=alpha).fit(case.X, case.y, case.weights), singles[0])


def tuned(case, **changes):
    kind = RidgeCV if isinstance(case.model, Ridge) else ElasticNetCV
    shared = {k: v for k, v in case.model.get_params().items() if k in kind().get_params()}
    return kind(**shared | changes)


SPLITTERS = [
    KFold(3, shuffle=True, random_state=0),
    TimeSeriesSplit(2),
    RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ShuffleSplit(2, train_size=0.6, test_size=0.3, random_state=0),
]


@given(cases(), st.sampled_from(SPLITTERS))
def test_cross_validation_equals_a_loop_of_fits(case, splitter):
    alphas = case.model.alpha * np.array([30, 10, 3, 1, 0.5])
    model = tuned(case, alphas=alphas, cv=splitter, scoring="neg_mean_squared_error", rule="1se")
    model.fit(case.X, case.y, case.weights)
    errors = np.array(
        [
            [
                np.average(
                    (
                        case.fit(
                            case.X[train], case.y[train], case.weights[train], alpha=alpha
                        ).predict(case.X[test])
                        - case.y[test]
                    )
                    ** 2,
                    weights=case.weights[test],
                )
                for train, test in splitter.split(case.X)
            ]
            for alpha in alphas
        ]
    )
    mean, error = errors.mean(axis=1), errors.std(axis=1, ddof=1) / np.sqrt(errors.shape[1])
    assert_allclose(-model.cv_mean_, mean, rtol=1e-6)
    assert model.alpha_ == alphas[mean <= (mean + error)[mean.argmin()]].max()
    assert_same(model, case.fit(alpha=model.alpha_))


@given(cases().filter(lambda case: isinstance(case.model, Ridge) and len(case.y) < 100))
@settings(max_examples=20)
def test_leave_one_out_equals_a_loop_of_fits(case):
    case.model.set_params(standardize=False, bounds=None)
    alphas, n = [5.0, 0.01], len(case.y)
    case.X[1:, -1] = 0  # Row 0 alone has this feature.
    model = tuned(case, alphas=alphas, store_cv_results=True).fit(case.X, case.y, case.weights)
    left_out = [
        [
            case.fit(weights=case.weights * (np.arange(n) != i), alpha=a).predict(case.X[[i]])[0]
            for a in alphas
        ]
        for i in range(n)
    ]
    expected = case.weights[:, None] * (left_out - case.y[:, None]) ** 2
    assert_allclose(model.cv_results_, expected, rtol=1e-6, atol=1e-9)
