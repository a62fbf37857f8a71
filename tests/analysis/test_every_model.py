"""Every analysis and plot, on every kind of model, on data in which only x0 and x1 matter."""

import numpy as np
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import shrinkage as sh
from shrinkage import plots


def make_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 12))
    signal = 2 * X[:, 0] - 2 * X[:, 1]
    y = signal + rng.normal(size=150)
    tasks, counts = (
        np.column_stack([y, signal + rng.normal(size=150)]),
        rng.poisson(np.exp(signal / 4)),
    )
    return X, y, tasks, counts


X, y, tasks, counts = make_data()
answers, grades = np.where(y > 0, "yes", "no"), np.array(list("abc"))[np.digitize(y, [-1.5, 1.5])]
WEIGHTS, PAIRS = np.arange(150) % 3 + 1.0, np.arange(12) // 2
FOLDS = [(np.arange(150) % 2 == k, np.arange(150) % 2 != k) for k in (0, 1)]
TUNING = {"alphas": [0.2, 0.05], "cv": FOLDS}

FIXED = {
    "binary": (sh.LogisticRegression(C=0.2, l1_ratio=1, class_weight="balanced"), answers),
    "multinomial": (sh.LogisticRegression(C=0.2, l1_ratio=0.5), grades),
    "multinomial-glm": (sh.GLM(0.03, family="multinomial"), grades),
    "poisson": (sh.GLM(0.05, family="poisson"), counts),
    "group": (sh.GroupLasso(0.1, feature_groups=PAIRS), y),
    "tasks": (sh.MultiTaskLasso(0.1), tasks),
    "tasks-net": (sh.MultiTaskElasticNet(0.1), tasks),
}
TUNED = {
    "binary-cv": (sh.LogisticRegressionCV(Cs=[0.05, 0.2], l1_ratios=[1], cv=FOLDS), answers),
    "multinomial-cv": (sh.GLMCV(family="multinomial", **TUNING), grades),
    "poisson-cv": (sh.GLMCV(family="poisson", **TUNING), counts),
    "group-cv": (sh.GroupLassoCV(feature_groups=PAIRS, **TUNING), y),
    "tasks-cv": (sh.MultiTaskLassoCV(**TUNING), tasks),
    "tasks-net-cv": (sh.MultiTaskElasticNetCV(**TUNING), tasks),
    "relaxed": (sh.RelaxedLassoCV(**TUNING), y),
    "adaptive": (sh.AdaptiveLassoCV(**TUNING), y),
}
MODELS = FIXED | TUNED
every_model = pytest.mark.parametrize(("model", "target"), MODELS.values(), ids=MODELS)


def strongest(coefs):
    return sorted(np.abs(coefs).reshape(-1, 12).max(axis=0).argsort()[-2:])


@every_model
def test_a_path_runs_from_nothing_to_the_true_features(model, target):
    path = sh.fit_path(model, X, target, 4)
    assert np.abs(path.coefs[0]).max() < 1e-6
    assert strongest(path.coefs[2]) == [0, 1]


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@every_model
def test_a_resample_equals_a_plain_fit_on_its_rows(model, target, form):
    model = clone(model).set_params(standardize=True, penalty_factor={2: 2.0}, tol=1e-13)
    result = sh.bootstrap(model, form(X), target, 1, sample_weight=WEIGHTS, random_state=0)
    rows = result.rows(0)
    if hasattr(model, "cv"):
        model.cv = [(train[rows], test[rows]) for train, test in FOLDS]
    plain = model.fit(X[rows], target[rows], WEIGHTS[rows])
    assert_allclose(result.coefs[0], np.squeeze(plain.coef_), atol=1e-6)


@every_model
def test_stability_selection_finds_the_true_features(model, target):
    result = sh.stability_selection(model, X, target, 0.5, 0.9, n_pairs=2, random_state=0)
    assert result.selected_names == ["x0", "x1"]


@every_model
def test_a_penalty_that_leaves_nothing_is_all_bias(model, target):
    scale = len(X) if "Logistic" in type(model).__name__ else 1
    result = sh.bias_variance(model, X, target, [1e3 * scale, 1e-3 * scale], 3, random_state=0)
    assert result.variance[0] == 0 < result.variance[1]
    assert result.squared_bias[0] > result.squared_bias[1]


@every_model
def test_compare_predicts_as_scikit_learns_loop_does(model, target):
    model = clone(model).set_params(cv=2) if hasattr(model, "cv") else model
    result = sh.compare({"model": model}, X, target, cv=2)
    method = "predict_proba" if is_classifier(model) else "predict"
    expected = cross_val_predict(model, X, target, cv=2, method=method)
    assert_allclose((result.probabilities or result.predictions)["model"], expected, atol=1e-6)
    assert result.deviance_explained["model"] > 0.2
    assert plots.actual_vs_predicted(result, ax=Figure().subplots()).lines


@every_model
def test_plots_show_the_fit(model, target):
    model, axes = clone(model).fit(X, target), iter(Figure().subplots(8))
    names = plots.coefficients(model, ax=next(axes)).get_yticklabels()
    assert {name.get_text() for name in names[:2]} == {"x0", "x1"}
    curves = plots.fit(model, X, target, alphas=[1e3], ax=next(axes)).lines
    assert np.ptp(curves[-1].get_ydata()) < 1e-9
    predicted = model.predict_proba(X) if is_classifier(model) else model.predict(X)
    points = plots.residuals(model, X, target, ax=next(axes)).lines[-2]
    assert_allclose(points.get_xdata(), predicted.reshape(150, -1)[:, -1])
    assert plots.actual_vs_predicted(model, X, target, ax=next(axes)).lines
    assert plots.bootstrap(sh.bootstrap(model, X, target, 2), ax=next(axes)).patches
    if hasattr(model, "cv"):
        assert plots.path(model, ax=next(axes)).lines[0].get_label()[:2] in ("x0", "x1")
        marks = plots.cv_curve(model, ax=next(axes)).lines[1:]
        assert [mark.get_xdata()[0] for mark in marks] == [model.alpha_min_, model.alpha_1se_]


@pytest.mark.parametrize(
    ("analysis", "case", "arguments", "named"),
    [
        (sh.bootstrap, "binary", {"method": "residual"}, "method='residual'.*LogisticRegression"),
        (sh.bootstrap, "poisson-cv", {"method": "wild"}, "method='wild'.*GLMCV"),
        (sh.bias_variance, "poisson", {"method": "wild"}, "method='wild'.*GLM"),
        (sh.confidence_intervals, "poisson", {}, "least squares.*GLM"),
        (sh.confidence_intervals, "tasks", {}, "y has 2 columns"),
    ],
)
def test_a_combination_with_no_meaning_is_refused_by_name(analysis, case, arguments, named):
    with pytest.raises(ValueError, match=f"(?s){named}"):
        analysis(MODELS[case][0], X, MODELS[case][1], **arguments)


def test_a_logistic_ridge_selects_nothing_and_is_refused():
    with pytest.raises(ValueError, match=r"LogisticRegressionCV\(\) has no lasso part"):
        sh.stability_selection(sh.LogisticRegressionCV(), X, answers)


def test_a_pipeline_need_not_name_its_columns():
    columns = make_column_transformer((FunctionTransformer(np.negative), [0, 1]))
    model, plain = make_pipeline(columns, sh.Lasso(0.1)), sh.Lasso(0.1)
    assert_allclose(sh.fit_path(model, X, y, 3).coefs, sh.fit_path(plain, -X[:, :2], y, 3).coefs)
    assert sh.bootstrap(model, X, y, 3).coefs.shape == (3, 2)
    ax = plots.coefficients(model.fit(X, y), ax=Figure().subplots())
    assert {label.get_text() for label in ax.get_yticklabels()} == {"x0", "x1"}
