"""With metadata routing enabled, weights, groups and a scorer's requests arrive where expected."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.metrics import log_loss, make_scorer, mean_absolute_error
from sklearn.model_selection import GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import shrinkage
from shrinkage import Lasso, LassoCV, LogisticRegressionCV, RidgeCV
from tests.reference import correlated

X, y = correlated(0, 60, 10)
WEIGHTS = np.linspace(0.2, 3, 60)


@pytest.fixture(autouse=True)
def _enable_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Ridge", {}),
        ("RidgeCV", {"alphas": [0.1, 10]}),
        ("LassoCV", {"alphas": [1, 0.1], "tol": 1e-12}),
    ],
)
def test_sample_weight_is_requested_automatically(name, options):
    actual, expected = (
        cross_val_score(getattr(module, name)(**options), X, y, params={"sample_weight": WEIGHTS})
        for module in (shrinkage, linear_model)
    )
    assert_allclose(actual, expected, rtol=1e-7)


def test_a_request_for_no_weights_is_respected():
    model = LassoCV(alphas=3).set_fit_request(sample_weight=False)
    pipeline = make_pipeline(StandardScaler(), model).fit(X, y, sample_weight=WEIGHTS)
    assert_allclose(model.coef_, LassoCV(alphas=3).fit(pipeline[0].transform(X), y).coef_)


@pytest.mark.parametrize(
    ("alias", "expected_weights"), [(False, None), (True, WEIGHTS), ("cost", WEIGHTS[::-1])]
)
def test_a_scorer_receives_the_weights_that_it_requests(alias, expected_weights):
    scoring = make_scorer(mean_absolute_error, greater_is_better=False)
    scoring.set_score_request(sample_weight=alias)
    params = {"cost": expected_weights} if alias == "cost" else {}
    model = LassoCV(alphas=[0.1], cv=3, scoring=scoring)
    make_pipeline(model).fit(X, y, sample_weight=WEIGHTS, **params)
    expected = [
        mean_absolute_error(
            y[test],
            Lasso(0.1).fit(X[train], y[train], WEIGHTS[train]).predict(X[test]),
            sample_weight=None if expected_weights is None else expected_weights[test],
        )
        for train, test in KFold(3).split(X)
    ]
    assert_allclose(-model.score_path_, expected)


def test_leave_one_out_routes_metadata_as_scikit_learn_does():
    scoring = make_scorer(mean_absolute_error, greater_is_better=False)
    scoring.set_score_request(sample_weight="cost")
    ours, theirs = (
        cls(alphas=[0.1, 10], scoring=scoring).fit(X, y, cost=WEIGHTS)
        for cls in (RidgeCV, linear_model.RidgeCV)
    )
    assert_allclose(ours.best_score_, theirs.best_score_)


def test_the_logistic_score_routes_metadata_to_its_scorer():
    scoring = make_scorer(log_loss, greater_is_better=False, response_method="predict_proba")
    scoring.set_score_request(sample_weight="cost")
    labels = y > np.median(y)
    model = LogisticRegressionCV(alphas=2, scoring=scoring).fit(X, labels)
    expected = log_loss(labels, model.predict_proba(X), sample_weight=WEIGHTS)
    assert_allclose(-model.score(X, labels, cost=WEIGHTS), expected)


def test_metadata_is_rejected_when_nothing_requests_it():
    with pytest.raises(TypeError, match="cost"):
        LassoCV().fit(X, y, cost=WEIGHTS)
    with (
        sklearn.config_context(enable_metadata_routing=False),
        pytest.raises(TypeError, match="cost"),
    ):
        LassoCV().fit(X, y, cost=WEIGHTS)


@pytest.mark.parametrize("cv", [GroupKFold(3), 3])
def test_groups_are_routed_through_a_pipeline_and_kept_whole(cv):
    groups = np.arange(60) % 7
    routed = make_pipeline(StandardScaler(), LassoCV(cv=cv)).fit(X, y, groups=groups)
    splits = list(GroupKFold(3).split(X, y, groups))
    direct = LassoCV(cv=splits).fit(StandardScaler().fit_transform(X), y)
    assert_allclose(routed[-1].mse_path_, direct.mse_path_)


@pytest.mark.parametrize("model", [LassoCV(), LassoCV(cv=10), RidgeCV(), LogisticRegressionCV()])
def test_an_outer_fold_with_few_groups_holds_out_each_group(model):
    target = y > np.median(y) if isinstance(model, LogisticRegressionCV) else y
    params = {"groups": np.arange(60) % 6}
    result = cross_validate(
        model, X, target, cv=GroupKFold(3), params=params, return_estimator=True
    )
    assert np.isfinite(result["test_score"]).all()
    if isinstance(model, LassoCV):
        assert {fitted.mse_path_.shape[1] for fitted in result["estimator"]} == {4}
