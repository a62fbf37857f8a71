"""Changing the import is the whole migration."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import GridSearchCV

import shrinkage
from tests.reference import assert_passes_checks, correlated

NAMES = ["LinearRegression", "Ridge", "Lasso", "ElasticNet", "RidgeCV", "LassoCV", "ElasticNetCV"]
CONVERGED = {"tol": 1e-13, "max_iter": 10**6}
GRID = [0.1, 30.0, 3.0, 1.0, 300.0]


@pytest.mark.parametrize("name", NAMES)
def test_check_estimator(name):
    assert_passes_checks(getattr(shrinkage, name)())


NAMESAKES = [name for name in shrinkage.__all__ if name in linear_model.__all__]
CLASSES = [name for name in NAMESAKES if inspect.isclass(getattr(linear_model, name))]
# The differences that docs/migrating.md lists.
DIFFERENT_DEFAULTS = {"tol", "max_iter"}
ABSENT_METHODS = {"path", "sparsify", "densify", "set_callbacks"}


@pytest.mark.parametrize("name", CLASSES)
def test_signatures_and_defaults_equal_the_namesakes(name):
    ours, theirs = (getattr(module, name) for module in (shrinkage, linear_model))
    actual, expected = (inspect.signature(cls).parameters for cls in (ours, theirs))
    different = DIFFERENT_DEFAULTS | ({"scoring"} if "Logistic" in name else {"alphas"})
    for parameter in expected.values():
        assert actual[parameter.name].kind == parameter.kind
        if parameter.name not in different:
            assert actual[parameter.name].default == parameter.default, parameter.name
    for method, function in inspect.getmembers(theirs, inspect.isfunction):
        if not method.startswith(("_", "set_")) and method not in ABSENT_METHODS:
            actual, expected = (
                [
                    key
                    for key, p in inspect.signature(f).parameters.items()
                    if p.kind != p.VAR_KEYWORD
                ]
                for f in (getattr(ours, method), function)
            )
            assert actual[: len(expected)] == expected, method


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", CLASSES)
def test_the_namesakes_default_parameters_give_its_attributes(name):
    X, y = correlated(0, 90, 4)
    X = pd.DataFrame(X, columns=list("abcd"))
    if "Logistic" in name:
        y = y + np.random.default_rng(0).logistic(size=90) > np.median(y)
    if "MultiTask" in name:
        y = np.column_stack([y, np.sqrt(np.abs(y))])
    theirs = getattr(linear_model, name)()
    ours = getattr(shrinkage, name)(**theirs.get_params()).fit(X, y)
    converged = {key: value for key, value in CONVERGED.items() if key in theirs.get_params()}
    theirs.set_params(**converged).fit(X, y)
    ours.set_params(**dict.fromkeys(converged.keys() & {"tol"}, 1e-10)).fit(X, y)
    for attribute in dir(theirs):
        if attribute.endswith("_") and attribute[0] != "_" and hasattr(theirs, attribute):
            actual, expected = getattr(ours, attribute), getattr(theirs, attribute)
            if attribute == "sparse_coef_":
                assert type(actual) is type(expected)
                actual, expected = actual.toarray(), expected.toarray()
            assert np.shape(actual) == np.shape(expected) or expected is None, attribute
            if np.asarray(expected).dtype.kind == "f":
                assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, err_msg=attribute)
    assert_allclose(ours.score(X, y), theirs.score(X, y), rtol=1e-6)


@pytest.mark.parametrize("name", sorted(set(NAMESAKES) - set(CLASSES)))
def test_a_path_function_accepts_the_namesakes_defaults(name):
    X, y = correlated(0, 40, 5)
    function = getattr(linear_model, name)
    parameters = inspect.signature(function).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
    actual = getattr(shrinkage, name)(X, y, **defaults)
    assert_allclose(actual[1], function(X, y, **CONVERGED)[1], atol=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", [(200, 8), (25, 70)])
@pytest.mark.parametrize(
    ("name", "options", "targets"),
    [
        *[(name, {}, k) for name in NAMES[:4] for k in (0, 1, 3)],
        ("LinearRegression", {"fit_intercept": False}, 3),
        ("Ridge", {"alpha": np.array([0.1, 10, 3])}, 3),
        ("Lasso", {"alpha": 0.05, "positive": True, "fit_intercept": False}, 0),
        ("RidgeCV", {"alphas": 10}, 0),
        *[("RidgeCV", {"alphas": GRID, "store_cv_results": True}, k) for k in (0, 1, 3)],
        ("RidgeCV", {"alphas": GRID, "alpha_per_target": True}, 3),
        ("RidgeCV", {"alphas": GRID, "alpha_per_target": True, "scoring": "r2"}, 3),
        (
            "RidgeCV",
            {"alphas": GRID, "fit_intercept": False, "scoring": "neg_median_absolute_error"},
            0,
        ),
        *[
            ("RidgeCV", {"alphas": GRID, "cv": 3, "scoring": scoring}, 3)
            for scoring in (
                None,
                "neg_mean_absolute_error",
                "neg_root_mean_squared_error",
                "explained_variance",
            )
        ],
        ("LassoCV", {"alphas": 12, "eps": 0.02}, 0),
        ("LassoCV", {"alphas": [0.1, 1, 0.3], "positive": True, "cv": 3}, 0),
        ("ElasticNetCV", {"alphas": 8, "eps": 0.02, "l1_ratio": [0.3, 0.9]}, 0),
        ("ElasticNetCV", {"alphas": [0.1, 1], "l1_ratio": [0.3, 0.9]}, 0),
    ],
)
def test_attributes_equal_converged_scikit_learns(name, options, targets, shape, weighted):
    X, y = correlated(5, *shape)
    if targets:
        y = np.column_stack([y, y**2 / 9, X[:, 0] + np.sin(y)])[:, :targets]
    weights = np.linspace(0.5, 3, len(y)) if weighted else None
    extra = CONVERGED if "Lasso" in name or "Net" in name else {}
    theirs = getattr(linear_model, name)(**options, **extra).fit(X, y, sample_weight=weights)
    ours = pickle.loads(pickle.dumps(getattr(shrinkage, name)(**options).fit(X, y, weights)))
    for attribute, expected in vars(theirs).items():
        if attribute.endswith("_") and attribute != "solver_" and expected is not None:
            found = getattr(ours, attribute)
            assert np.shape(found) == np.shape(expected), attribute
            if attribute != "n_iter_":
                assert_allclose(found, expected, rtol=1e-7, atol=1e-8, err_msg=attribute)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-7, strict=True)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("lasso_path", {"alphas": 9, "eps": 0.01}),
        ("enet_path", {"alphas": [0.1, 1], "positive": True}),
    ],
)
def test_path_functions_equal_converged_scikit_learns(name, options):
    X, y = correlated(0, 40, 10)
    theirs = getattr(linear_model, name)(X, y, **options, **CONVERGED)
    for found, expected in zip(getattr(shrinkage, name)(X, y, **options), theirs, strict=True):
        assert_allclose(found, expected, atol=1e-8, strict=True)


def test_any_scorer_equals_grid_search():
    X, y = correlated(0, 60, 10)
    scoring, alphas = (
        make_scorer(mean_pinball_loss, alpha=0.8, greater_is_better=False),
        [1, 0.1, 0.01],
    )
    search = GridSearchCV(shrinkage.Lasso(), {"alpha": alphas}, scoring=scoring).fit(X, y)
    model = shrinkage.LassoCV(alphas=alphas, scoring=scoring).fit(X, y)
    assert_allclose(model.cv_mean_, search.cv_results_["mean_test_score"])
