"""Logistic regression has scikit-learn's scale, scores and choices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import KFold

import shrinkage
from shrinkage import LogisticRegression, LogisticRegressionCV, bootstrap, fit_path
from tests.reference import correlated

CONVERGED = {"solver": "newton-cholesky", "tol": 1e-12, "max_iter": 10**5}
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:sklearn")


def make_classes(class_count, row_count=150):
    X, signal = correlated(0, row_count, 5, zeros=0.3)
    noisy = signal / signal.std() + np.random.default_rng(0).normal(size=row_count)
    return X, np.digitize(noisy, np.quantile(noisy, [0.6, 0.8][: class_count - 1]))


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LogisticRegression", {}),
        ("LogisticRegression", {"alpha": 2.0}),
        ("LogisticRegression", {"alpha": 0}),
        ("LogisticRegression", {"C": np.inf, "fit_intercept": False}),
        ("LogisticRegression", {"C": 0.3, "class_weight": "balanced"}),
        ("LogisticRegression", {"l1_ratio": 0.5, "solver": "saga", "class_weight": {"a": 2}}),
        ("LogisticRegressionCV", {}),
        ("LogisticRegressionCV", {"alphas": [2.0]}),
        ("LogisticRegressionCV", {"alphas": [1, 100, 10], "refit": False}),
        ("LogisticRegressionCV", {"alphas": 3, "class_weight": {"a": 3}, "scoring": "roc_auc_ovr"}),
        ("LogisticRegressionCV", {"Cs": 4, "class_weight": "balanced"}),
        ("LogisticRegressionCV", {"Cs": [1, 0.01, 0.1], "scoring": "neg_log_loss", "refit": False}),
        (
            "LogisticRegressionCV",
            {"Cs": [0.1, 1], "scoring": "balanced_accuracy", "fit_intercept": False},
        ),
    ],
)
def test_attributes_equal_converged_scikit_learns(name, options, class_count):
    X, y = make_classes(class_count)
    labels, weights = np.array(list("abc"))[y], np.linspace(0.5, 2, 150)
    theirs = getattr(linear_model, name)(**CONVERGED | options).fit(X, labels, weights)
    ours = getattr(shrinkage, name)(**options).fit(X, labels, weights)
    attributes = {key for key in vars(theirs) if key.endswith("_") and key[0] != "_"}
    for attribute in attributes | ({"C_", "Cs_"} if "CV" in name else set()):
        actual, expected = getattr(ours, attribute), getattr(theirs, attribute)
        assert np.shape(actual) == np.shape(expected), attribute
        if attribute not in ("n_iter_", "classes_", "solver_"):
            assert_allclose(actual, expected, atol=1e-6, err_msg=attribute)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert_allclose(
        ours.score(X, labels, weights), theirs.score(X, labels, sample_weight=weights), atol=1e-7
    )


@pytest.mark.parametrize(
    ("penalty", "equivalent"), [(None, {"alpha": 0}), ("l1", {"l1_ratio": 1}), ("l2", {})]
)
def test_penalty_selects_alpha_or_l1_ratio(penalty, equivalent):
    X, y = make_classes(2)
    expected = LogisticRegression(**equivalent).fit(X, y).coef_
    assert_allclose(LogisticRegression(penalty).fit(X, y).coef_, expected)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_alphas_of_a_path_are_the_reciprocals_of_c(l1_ratio):
    (X, y), weights = make_classes(2), np.linspace(0.5, 2, 150)
    path = fit_path(LogisticRegression(l1_ratio=l1_ratio), X, y, 5, sample_weight=weights)
    expected = LogisticRegression(C=1 / path.alphas[2], l1_ratio=l1_ratio).fit(X, y, weights)
    assert_allclose(path.coefs[2], expected.coef_[0], atol=1e-8)
    if l1_ratio:  # The grid starts at the largest absolute gradient of the summed loss.
        gradient = (weights * (y - np.average(y, weights=weights))) @ X
        assert_allclose(path.alphas[0], np.abs(gradient).max())


def test_a_tie_selects_the_first_alpha_before_the_first_l1_ratio():
    X, y = np.c_[[-2.0, -1, 1, 2] * 5], [0, 0, 1, 1] * 5
    options = {"alphas": [100, 0.1], "l1_ratios": [1, 0], "cv": KFold(5)}
    theirs = linear_model.LogisticRegressionCV(**options, solver="saga", max_iter=10**5).fit(X, y)
    ours = LogisticRegressionCV(**options).fit(X, y)
    assert (ours.alpha_, ours.l1_ratio_) == (theirs.alpha_, theirs.l1_ratio_) == (100, 0)


@pytest.mark.parametrize("scoring", ["f1", "precision", "average_precision", "neg_brier_score"])
@pytest.mark.parametrize("classes", [["no", "yes"], [1, 2], [False, True]])
def test_any_labels_score_as_zeros_and_ones_do(classes, scoring):
    X, y = make_classes(2)
    options, labels = {"alphas": [3, 0.1], "scoring": scoring}, np.array(classes)[y]
    theirs = linear_model.LogisticRegressionCV(**CONVERGED, **options).fit(X, y)
    ours = LogisticRegressionCV(**options).fit(X, labels)
    assert_allclose(ours.scores_, theirs.scores_, atol=1e-7)
    # Outside the folds, scikit-learn's positive label is 1 wherever that is a label.
    reference = theirs.fit(X, labels) if classes == [1, 2] else theirs
    expected = reference.score(X, labels if classes == [1, 2] else y)
    assert_allclose(ours.score(X, labels), expected, atol=1e-7)


def test_a_macro_average_of_the_final_model_uses_the_classes_that_are_present():
    X, y = make_classes(3)
    model = LogisticRegressionCV(alphas=[1], scoring="f1_macro").fit(X, y)
    rows = (y == 0) & (model.predict(X) == 0)
    assert model.score(X[rows], y[rows]) == 1


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("class_count", [2, 3])
def test_a_test_fold_without_a_class_is_scored_with_all_classes(class_count):
    X, y = make_classes(class_count)
    y[np.flatnonzero(y == class_count - 1)[3:]] = 0
    options = {"alphas": [3, 0.1], "scoring": "neg_brier_score"}
    theirs = linear_model.LogisticRegressionCV(**CONVERGED, **options).fit(X, y)
    ours = LogisticRegressionCV(**options).fit(X, np.array(list("abc"))[y])
    assert_allclose(ours.scores_, theirs.scores_, atol=1e-7)


def test_a_scorer_keeps_its_own_positive_label():
    X, y = make_classes(2)
    scoring = make_scorer(f1_score, pos_label="no")
    actual = LogisticRegressionCV(alphas=[1], scoring=scoring).fit(X, np.array(["no", "yes"])[y])
    expected = LogisticRegressionCV(alphas=[1], scoring="f1").fit(X, 1 - y)
    assert_allclose(actual.scores_, expected.scores_)


def test_a_scorer_may_call_the_estimators_score():
    X, y = make_classes(2)
    model = LogisticRegressionCV(alphas=3, scoring=lambda model, X, y: model.score(X, y)).fit(X, y)
    expected = LogisticRegressionCV(alphas=3).fit(X, y)
    assert_allclose(model.scores_, expected.scores_)
    assert model.score(X, y) == expected.score(X, y)


def test_without_a_refit_each_fold_uses_its_own_candidates_grid():
    X, y = make_classes(2)
    options = {"alphas": "auto", "cv": 10, "scoring": "neg_log_loss"}
    model = LogisticRegressionCV(l1_ratios=[0.1, 1], refit=False, **options).fit(X, y)
    grids = [LogisticRegressionCV(l1_ratios=[r], **options).fit(X, y).alphas_ for r in (0.1, 1)]
    choices = [np.unravel_index(scores.argmax(), scores.shape) for scores in model.scores_]
    assert {candidate for candidate, _ in choices} == {0, 1}
    expected = np.mean([grids[candidate][index] for candidate, index in choices])
    assert_allclose([model.alpha_, model.C_], [expected, 1 / expected])


def test_a_resample_inside_one_fold_keeps_the_chosen_c():
    X, y = make_classes(2, 40)
    model = LogisticRegressionCV(Cs=[0.5], cv=[(np.arange(39), np.array([39]))])
    assert_allclose(bootstrap(model, X, y, 10, random_state=0).alphas, 2)
