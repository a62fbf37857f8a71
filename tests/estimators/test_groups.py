"""The group and multi-task lassos, against cvxpy, scikit-learn and their own definitions."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

import shrinkage
from shrinkage import (
    GroupLasso,
    GroupLassoCV,
    Lasso,
    MultiTaskElasticNet,
    MultiTaskElasticNetCV,
    MultiTaskLasso,
    MultiTaskLassoCV,
    fit_path,
)
from tests.reference import assert_passes_checks, compare_with_cvxpy, correlated, cp, deviations

MULTI_TASK = [MultiTaskLasso, MultiTaskElasticNet, MultiTaskLassoCV, MultiTaskElasticNetCV]
CONVERGED = {"tol": 1e-13, "max_iter": 10**6}
OPTIONS = {
    "plain": {},
    "standardized": {"standardize": True},
    "no intercept": {"fit_intercept": False, "standardize": True},
    "positive": {"positive": True},
    "signs": {"bounds": ({0: 0, 4: 0, 7: 0}, {1: 0, 7: 0})},
    "factors": {"penalty_factor": {0: 0, 1: 3, 2: np.inf, 5: 0.2}, "standardize": True},
    "free and positive": {"penalty_factor": {0: 0, 3: 0}, "positive": True},
}


def several_targets(seed, n, p, zeros=0.0):
    X, y = correlated(seed, n, p, zeros)
    return X, np.column_stack([y, y**2 / 9, X[:, 0] + np.sin(y)])


def scattered(p):
    """Groups of unequal sizes whose columns are not side by side."""
    return np.random.default_rng(0).integers(p // 3, size=p)


class InPairs(GroupLasso):
    """Real groups, for checks that choose the number of columns themselves."""

    def _model_with(self, inputs, l1_ratio):
        pairs = np.arange(inputs.data.n_features) // 2
        return GroupLasso(**self.get_params() | {"feature_groups": pairs})._model(inputs)


@pytest.mark.parametrize(
    "estimator",
    [
        GroupLasso(),
        GroupLassoCV(alphas=10, cv=3),
        MultiTaskLasso(),
        MultiTaskElasticNet(),
        MultiTaskLassoCV(alphas=10, cv=3),
        MultiTaskElasticNetCV(alphas=10, cv=3),
        InPairs(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_check_estimator(estimator):
    assert_passes_checks(estimator)


def assert_optimal(model, X, y, weights, labels, group_share, lasso_share):
    (n, p), y = X.shape, y.reshape(len(y), -1)
    factors = np.array([(model.penalty_factor or {}).get(j, 1.0) for j in range(p)])
    low, high = model.bounds or ({}, {})
    low, high = list(range(p) if model.positive else low), list(high)
    excluded = sorted({*np.flatnonzero(np.isinf(factors)), *set(low) & set(high)})
    factors[excluded] = 0
    scales = deviations(X, weights) if model.standardize else np.ones(p)

    beta, intercept = cp.Variable((p, y.shape[1])), cp.Variable((1, y.shape[1]))
    residuals = y - X @ beta - np.ones((n, 1)) @ intercept
    sizes = cp.multiply((factors * scales)[:, None], beta)
    members = [np.flatnonzero((labels == g) & (factors > 0)) for g in np.unique(labels)]
    norms = sum(np.sqrt(g.size) * cp.norm(sizes[g], "fro") for g in members if g.size)
    ridge = cp.sum(factors * scales**2 @ cp.square(beta)) / 2
    penalty = group_share * norms + lasso_share * cp.sum(cp.abs(sizes))
    penalty += (1 - group_share - lasso_share) * ridge
    loss = cp.sum(weights @ cp.square(residuals)) / (2 * weights.sum())
    constraints = [beta[j] >= 0 for j in low + excluded] + [beta[j] <= 0 for j in high + excluded]
    constraints += [] if model.fit_intercept else [intercept == 0]
    ours = [(beta, model.coef_.T.reshape(p, -1)), (intercept, model.intercept_ + 0 * y[:1])]
    compare_with_cvxpy(loss + model.alpha * penalty, constraints, ours)


@pytest.mark.parametrize(
    ("shape", "form"), [((50, 12), np.asarray), ((20, 70), np.asarray), ((30, 40), sp.csr_array)]
)
@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
@pytest.mark.cvxpy
class TestAgainstCvxpy:
    @pytest.mark.parametrize("l1_ratio", [0, 0.25])
    def test_group_lasso(self, options, shape, form, l1_ratio):
        X, y = correlated(1, *shape, zeros=0.4)
        weights, labels = np.arange(len(y)) % 4.0, scattered(shape[1])
        model = GroupLasso(0.08, feature_groups=labels, l1_ratio=l1_ratio, **options)
        model.fit(form(X), y, weights)
        assert_optimal(model, X, y, weights, labels, 1 - l1_ratio, l1_ratio)

    @pytest.mark.parametrize("l1_ratio", [1, 0.5])
    def test_multi_task(self, options, shape, form, l1_ratio):
        X, y = several_targets(2, *shape, zeros=0.4)
        weights = np.arange(len(y)) % 4.0
        model = MultiTaskElasticNet(0.2, l1_ratio=l1_ratio, **options).fit(form(X), y, weights)
        assert_optimal(model, X, y, weights, np.arange(shape[1]), l1_ratio, 0)


@pytest.mark.parametrize("kind", MULTI_TASK)
def test_every_argument_of_the_namesake_is_accepted(kind):
    namesake = getattr(linear_model, kind.__name__)
    ours, theirs = (inspect.signature(k).parameters.values() for k in (kind, namesake))
    assert {(p.name, p.kind) for p in theirs} <= {(p.name, p.kind) for p in ours}


@pytest.mark.parametrize("shape", [(100, 8), (25, 40)])
@pytest.mark.parametrize(
    ("kind", "options", "targets"),
    [
        (MultiTaskLasso, {"alpha": 0.1}, 3),
        (MultiTaskLasso, {"alpha": 0.1}, 1),
        (MultiTaskElasticNet, {"alpha": 0.1, "fit_intercept": False}, 2),
        (MultiTaskLassoCV, {"alphas": 8, "eps": 0.02}, 3),
        (MultiTaskElasticNetCV, {"alphas": 5, "eps": 0.02, "l1_ratio": [0.3, 0.9]}, 3),
    ],
)
def test_attributes_equal_converged_scikit_learns(kind, options, targets, shape):
    X, y = several_targets(5, *shape)
    y = y[:, :targets]
    theirs = getattr(linear_model, kind.__name__)(**options, **CONVERGED).fit(X, y)
    ours = pickle.loads(pickle.dumps(kind(**options).fit(X, y)))
    for attribute, expected in vars(theirs).items():
        if attribute.endswith("_"):
            found = getattr(ours, attribute)
            assert np.shape(found) == np.shape(expected), attribute
            if attribute not in ("n_iter_", "eps_"):
                assert_allclose(found, expected, rtol=1e-7, atol=1e-8, err_msg=attribute)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-7, strict=True)


@pytest.mark.parametrize("targets", [1, 3])
@pytest.mark.parametrize("name", ["lasso_path", "enet_path"])
def test_path_functions_share_features_among_targets_as_scikit_learns_do(name, targets):
    X, y = several_targets(0, 40, 10)
    arguments = {"X": X, "y": y[:, :targets], "alphas": 9, "eps": 0.01}
    theirs = getattr(linear_model, name)(**arguments, **CONVERGED)
    for found, expected in zip(getattr(shrinkage, name)(**arguments), theirs, strict=True):
        assert_allclose(found, expected, atol=1e-8, strict=True)


@pytest.mark.parametrize("shape", [(120, 9), (24, 90)])
@pytest.mark.parametrize("grouped", [True, False])
def test_cross_validation_equals_a_plain_loop(grouped, shape):
    X, y = several_targets(3, *shape)
    weights, options = np.linspace(0.2, 2, len(y)), OPTIONS["factors"]
    kinds = MultiTaskElasticNetCV, MultiTaskElasticNet
    if grouped:
        kinds, y = (GroupLassoCV, GroupLasso), y[:, 0]
        options = options | {"feature_groups": scattered(shape[1])}
    model = kinds[0](alphas=[1, 0.3, 0.02], l1_ratio=[0.1, 0.7], cv=3, **options).fit(X, y, weights)
    for (i, j, k), error in np.ndenumerate(model.mse_path_):
        train, test = list(KFold(3).split(X))[k]
        single = kinds[1](model.alphas[j], l1_ratio=model.l1_ratio[i], **options)
        residuals = y[test] - single.fit(X[train], y[train], weights[train]).predict(X[test])
        assert_allclose(error, np.average(residuals**2, 0, weights[test]).mean(), rtol=1e-7)
    final = kinds[1](model.alpha_, l1_ratio=model.l1_ratio_, **options).fit(X, y, weights)
    assert_allclose(model.coef_, final.coef_, atol=1e-7)


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
@pytest.mark.parametrize("l1_ratio", [0, 0.6])
def test_the_grid_starts_where_the_first_group_enters(options, l1_ratio):
    X, y = correlated(4, 40, 12)
    model = GroupLasso(feature_groups=scattered(12), l1_ratio=l1_ratio, **options)
    top = fit_path(model, X, y, 3).alphas[0]
    penalised = [options.get("penalty_factor", {}).get(j) != 0 for j in range(12)]
    above, below = fit_path(model, X, y, [top * (1 + 1e-6), top * (1 - 1e-4)]).coefs[:, penalised]
    assert not above.any()
    assert below.any()


def test_alphas_in_any_order_with_repeats_and_zero():
    X, y = correlated(4, 40, 9)
    model, alphas = GroupLasso(feature_groups=scattered(9)), [0.1, 0, 1, 0.1, 50]
    expected = [clone(model).set_params(alpha=alpha).fit(X, y).coef_ for alpha in alphas]
    assert_allclose(fit_path(model, X, y, alphas).coefs, expected, atol=1e-9)
    assert_allclose(expected[1], linear_model.LinearRegression().fit(X, y).coef_)


def test_groups_of_one_and_a_whole_lasso_part_are_the_lasso():
    X, y = correlated(4, 40, 9)
    for model in GroupLasso(0.1), GroupLasso(0.1, feature_groups=scattered(9), l1_ratio=1):
        assert_allclose(model.fit(X, y).coef_, Lasso(0.1).fit(X, y).coef_)


def test_a_full_set_of_indicators_enters_whole_and_sums_to_zero():
    rng = np.random.default_rng(0)
    levels = rng.integers(4, size=(200, 3))
    X = np.hstack([np.eye(4)[column] for column in levels.T])
    y = np.array([0, 1, 3, -2])[levels[:, 0]] + 0.3 * rng.normal(size=200)
    coefs = fit_path(GroupLasso(feature_groups=np.arange(12) // 4), X, y, [0.1, 1e-5]).coefs
    assert_array_equal(coefs[0] != 0, np.arange(12) < 4)
    # Adding a constant to a set leaves the fit as it is, and its norm is least at a sum of zero.
    assert_allclose(coefs.reshape(-1, 4).sum(axis=1), 0, atol=1e-8)


@pytest.mark.parametrize("scale", [1e-40, 1e40])
def test_units_change_the_answer_only_by_those_units(scale):
    X, y = correlated(3, 80, 45)
    units = scale * 10.0 ** np.linspace(-6, 6, 45)
    model = GroupLasso(feature_groups=scattered(45), standardize=True, penalty_factor={0: 0})
    expected = fit_path(model, X, y, 20).coefs
    found = fit_path(model, X * units, y / scale, 20).coefs * units * scale
    assert_allclose(found, expected, atol=1e-7)


def test_a_warm_start_gives_the_same_answer_even_when_a_column_has_emptied():
    X, y = several_targets(0, 30, 80)
    model = MultiTaskLasso(0.05, warm_start=True).fit(X, y)
    assert model.coef_[:, 0].all()
    X[:, 0] = 0
    assert_allclose(model.fit(X, y).coef_, clone(model).fit(X, y).coef_, atol=1e-7)


def test_a_constant_target_gives_an_empty_model():
    X, _ = correlated(0, 20, 6)
    model = GroupLassoCV(feature_groups=scattered(6)).fit(X, np.full(20, 2.0))
    assert (model.coef_.any(), model.intercept_) == (False, 2)


def test_stopping_short_is_reported():
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        MultiTaskLasso(0.01, max_iter=2).fit(*several_targets(0, 30, 20))


@pytest.mark.parametrize(
    "groups",
    [
        np.array([7, 2, 7, 9]),
        [["a", "c"]],
        [[0, 2], [1], [-1]],
        {"first": ["a", "c"], "second": "b"},
        {"c": "x", "a": "x"},
        pd.Series(["x", "x", "y", "z"], index=["c", "a", "b", "d"]),
    ],
)
def test_every_way_to_state_the_groups_agrees(groups):
    X, y = correlated(0, 30, 4)
    expected = GroupLasso(0.2, feature_groups=["p", "q", "p", "r"]).fit(X, y).coef_
    found = GroupLasso(0.2, feature_groups=groups).fit(pd.DataFrame(X, columns=[*"abcd"]), y)
    assert_allclose(found.coef_, expected)


@pytest.mark.parametrize(
    ("model", "targets", "message"),
    [
        (GroupLasso(feature_groups=[0, 1]), 0, "feature_groups has 2 labels, but X has 4"),
        (GroupLasso(feature_groups=[[0, 1], [1, 2]]), 0, "column 1 twice"),
        (GroupLasso(feature_groups=[[0, 9]]), 0, "feature_groups names 9"),
        (GroupLasso(feature_groups=[0, 0, None, 1]), 0, "no label for column 2"),
        (GroupLasso(feature_groups=2), 0, "feature_groups must be"),
        (GroupLasso(l1_ratio=2), 0, "l1_ratio"),
        (GroupLassoCV(bounds=(-1, 1)), 0, "bounds for GroupLassoCV can only fix signs"),
        (GroupLasso(), slice(2), "GroupLasso takes one target"),
        (MultiTaskLasso(bounds=(0.5, None)), slice(2), "bounds for MultiTaskLasso"),
        (MultiTaskLassoCV(), 0, "use LassoCV"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(model, targets, message):
    X, y = several_targets(0, 20, 4)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y[:, targets])
