import json
import tracemalloc
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import d2_log_loss_score, log_loss, mean_tweedie_deviance, r2_score
from sklearn.model_selection import KFold, StratifiedKFold

from shrinkage import GLM, GLMCV, Lasso, LogisticRegression, LogisticRegressionCV, fit_path
from shrinkage.problem.certificate import certify_all
from tests.reference import (
    assert_passes_checks,
    compare_with_cvxpy,
    correlated,
    cp,
    deviations,
    penalty_term,
    published,
    reviews,
    table,
)

FAMILIES = ["binomial", "poisson", "gamma", "tweedie"]


def sample(family, seed=0, n=80, p=5):
    X, signal = correlated(seed, n, p, zeros=0.3)
    eta, rng = (signal - signal.mean()) / signal.std(), np.random.default_rng(seed)
    y = {
        "gaussian": signal,
        "binomial": rng.binomial(3, expit(eta)) / 3,
        "binary": rng.binomial(1, expit(2 * eta)),
        "poisson": rng.poisson(np.exp(eta)),
        "gamma": rng.gamma(3, np.exp(eta)),
        "tweedie": rng.gamma(3, np.exp(eta)) * rng.binomial(1, 0.7, n),
        "multinomial": np.digitize(eta + rng.normal(size=n), [-0.5, 0.5]),
    }[family]
    return X, y


@pytest.mark.parametrize(
    "model",
    [
        GLM(0.01),
        GLM(0.01, family="poisson"),
        GLMCV(),
        GLMCV(family="gamma", alphas=5),
        GLM(0.01, family="multinomial"),
        GLMCV(family="multinomial", alphas=5),
        LogisticRegression(),
        LogisticRegressionCV(Cs=[0.1, 1.0]),
    ],
)
def test_check_estimator(model):
    assert_passes_checks(model)


def as_cvxpy(model, family, X, y):
    """The variable for the coefficients, each row's loss, and the values that the model found."""
    n = len(y)
    coef = np.atleast_2d(model.coef_).T
    beta, intercept = cp.Variable(coef.shape), cp.Variable((1, coef.shape[1]))
    etas = X @ beta + model.fit_intercept * np.ones((n, 1)) @ intercept
    eta = etas[:, 0]
    loss = {
        "gaussian": lambda: cp.square(y - eta) / 2,
        "binomial": lambda: cp.logistic(eta) - cp.multiply(y, eta),
        "poisson": lambda: cp.exp(eta) - cp.multiply(y, eta),
        "gamma": lambda: cp.multiply(y, cp.exp(-eta)) + eta,
        "tweedie": lambda: 2 * cp.multiply(y, cp.exp(-eta / 2)) + 2 * cp.exp(eta / 2),
        "multinomial": lambda: cp.log_sum_exp(etas, axis=1) - etas[np.arange(n), y],
    }[family]()
    return beta, loss, [(beta, coef), (intercept, np.reshape(model.intercept_, (1, -1)))]


@settings(max_examples=80)
@given(
    st.sampled_from(["gaussian", "multinomial", *FAMILIES]),
    st.integers(0, 10**6),
    st.sampled_from([(60, 4), (30, 45)]),
    st.sampled_from([0.0, 0.4, 1.0]),
    st.sets(
        st.sampled_from(
            ["standardize", "origin", "factors", "bounds", "weights", "sparse", "offset"]
        )
    ),
)
@pytest.mark.cvxpy
def test_agrees_with_cvxpy(family, seed, shape, l1_ratio, extras):
    (n, p), (X, y), rng = shape, sample(family, seed, *shape), np.random.default_rng(seed)
    w = rng.choice([0.0, 1, 1, 1, 2.5], n) if "weights" in extras else np.ones(n)
    factors = np.r_[1, 0, rng.choice([0.5, 2], p - 2)] if "factors" in extras else np.ones(p)
    lower, upper = (-0.1, 0.2) if "bounds" in extras else (-1e9, 1e9)
    options = {
        "l1_ratio": l1_ratio,
        "penalty_factor": factors,
        "standardize": "standardize" in extras,
        "fit_intercept": "origin" not in extras,
        "bounds": (lower, upper) if "bounds" in extras else None,
    }
    offset = "offset" in extras and family != "multinomial"
    if family == "multinomial":
        model = LogisticRegression(C=1 / (0.03 * w.sum()), **options)
    else:
        model = GLM(0.03, family=family, offset=0 if offset else None, **options)
    model.fit(sp.csr_array(X) if "sparse" in extras else X, y, w)

    beta, loss, ours = as_cvxpy(model, family, X, y)
    scales = deviations(X, w) if model.standardize else np.ones(p)
    cost = sum(penalty_term(beta[:, k], l1_ratio, factors, scales) for k in range(beta.shape[1]))
    constraints = [beta[0] == 1] * offset + [
        beta[int(offset) :] >= lower,
        beta[int(offset) :] <= upper,
    ] * ("bounds" in extras)
    compare_with_cvxpy(w @ loss / w.sum() + 0.03 * cost, constraints, ours)


@settings(max_examples=30)
@given(
    st.sampled_from(["gaussian", "binomial", "poisson", "multinomial"]),
    st.integers(0, 10**6),
    st.sampled_from([(60, 6), (30, 45)]),
    st.sampled_from([0.5, 1.0]),
    st.sets(st.sampled_from(["standardize", "positive", "sparse", "offset"])),
)
@pytest.mark.cvxpy
def test_groups_agree_with_cvxpy(family, seed, shape, l1_ratio, extras):
    (n, p), (X, y) = shape, sample(family, seed, *shape)
    labels = np.r_[-1, np.random.default_rng(seed).integers(p // 2, size=p - 1)]
    options = {"l1_ratio": l1_ratio, "feature_groups": labels}
    options |= {name: name in extras for name in ("standardize", "positive")}
    offset = "offset" in extras and family in ("binomial", "poisson")
    if family == "multinomial":
        model = LogisticRegression(C=1 / (0.03 * n), **options)
    else:
        model = GLM(0.03, family=family, offset=0 if offset else None, **options)
    model.fit(sp.csr_array(X) if "sparse" in extras else X, y)

    beta, loss, ours = as_cvxpy(model, family, X, y)
    scaled = cp.multiply(beta, (deviations(X) if model.standardize else np.ones(p))[:, None])
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels[int(offset) :])]
    cost = sum(
        l1_ratio * np.sqrt(group.size) * cp.norm(scaled[group], "fro")
        + (1 - l1_ratio) * cp.sum_squares(scaled[group]) / 2
        for group in groups
    )
    constraints = [beta[0] == 1] * offset + [beta >= 0] * model.positive
    compare_with_cvxpy(cp.sum(loss) / n + 0.03 * cost, constraints, ours)


@pytest.mark.parametrize(("family", "power"), [("poisson", 1), ("tweedie", 1.3), ("gamma", 2)])
def test_agrees_with_scikit_learns_glm(family, power):
    X, y = sample(family)
    theirs = linear_model.TweedieRegressor(
        power=power, alpha=0.1, tol=1e-12, solver="newton-cholesky"
    ).fit(X, y)
    ours = GLM(0.1, l1_ratio=0, family=family, power=power).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-8)
    assert_allclose(ours.score(X, y), theirs.score(X, y), rtol=1e-8)


@pytest.mark.parametrize("family", ["binomial", "poisson", "multinomial"])
def test_agrees_with_glmnet(family):
    stored = json.loads((Path(__file__).parent / "glmnet_values.json").read_text())
    entry = stored[family]
    model = GLM(family=family, l1_ratio=0.7, standardize=True)
    path = fit_path(
        model, stored["X"], entry["y"], stored["lambda"], sample_weight=stored["weights"]
    )
    assert_allclose(path.coefs, entry["coefs"], atol=1e-6)
    assert_allclose(path.intercepts, entry["intercepts"], atol=1e-6)


def test_heart_disease(data_dir):
    entry = published(data_dir)["saheart"]
    frame = pd.read_csv(data_dir / entry["file"])
    X = frame.assign(famhist=frame["famhist"] == "Present")[entry["features"]]
    model = LogisticRegression(C=np.inf).fit(X, frame["chd"])
    assert_allclose(
        np.r_[model.intercept_, model.coef_[0]], [entry["intercept"], *entry["coef"]], atol=5e-4
    )


def assert_optimal(X, residuals, path):
    """Residuals of shape (alphas, outputs, rows) meet the lasso's conditions of optimality."""
    assert_allclose(residuals.mean(axis=2), 0, atol=1e-10)
    residuals = residuals - residuals.mean(axis=2, keepdims=True)
    for residual, coef, alpha in zip(residuals, path.coefs, path.alphas, strict=True):
        pull, coef = residual @ X / (alpha * X.shape[0]), np.atleast_2d(coef)
        assert np.abs(pull).max() <= 1 + 1e-7
        assert_allclose(pull[coef != 0], np.sign(coef[coef != 0]), atol=1e-7)


def test_path_on_leukemia(data_dir):
    X, y = table(data_dir, "leukemia.csv.gz", "y", ["train"])
    path = fit_path(GLM(family="binomial"), X, y)
    assert_optimal(X, (y - path.predict(X).T)[:, None], path)


def test_path_on_five_sparse_classes(data_dir):
    X, y = reviews(data_dir)
    top = fit_path(GLM(family="multinomial"), X, y, 1).alphas[0]
    path = fit_path(GLM(family="multinomial"), X, y, top * np.logspace(0, -1.5, 30))
    assert_optimal(X, (y == np.arange(1, 6)[:, None]) - path.predict(X).transpose(1, 2, 0), path)


def test_path_on_claims_with_exposure(data_dir):
    frame = pd.read_csv(data_dir / "bemtpl97.csv.gz")
    levels = pd.get_dummies(
        frame[["coverage", "fuel", "postcode"]].astype(str), sparse=True, dtype=float
    )
    X = sp.hstack([sp.coo_array(frame[["ageph", "bm"]] / 20), levels.sparse.to_coo()], format="csc")
    full, y = sp.hstack([X, np.log(frame[["expo"]])], format="csc"), frame["nclaims"].to_numpy()
    path = fit_path(GLM(family="poisson", offset=-1), full, y, 30)
    assert (path.coefs[:, -1] == 1).all()
    residuals = (y - path.predict(full).T)[:, None]
    path.coefs = path.coefs[:, :-1]
    assert_optimal(X, residuals, path)


@pytest.mark.parametrize("l1_ratio", [0, 0.02])
@pytest.mark.parametrize("kind", ["binary", "multinomial"])
def test_more_active_features_than_a_hessian_could_hold(kind, l1_ratio):
    X, y = sample(kind, n=60, p=4000)
    model = LogisticRegression(l1_ratio=l1_ratio, C=10).fit(X, y)
    residuals = ((y[:, None] == model.classes_) - model.predict_proba(X)).T[-len(model.coef_) :]
    pull = 10 * residuals @ X
    assert_allclose(
        (pull - np.clip(pull, -l1_ratio, l1_ratio)) / (1 - l1_ratio), model.coef_, atol=1e-7
    )


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("family", [*FAMILIES, "multinomial"])
def test_certificate_rejects_perturbed_answers(family, free):
    X, y = sample(family)
    options = {"l1_ratio": 1, "penalty_factor": [1 - free, 1, 1, 1, 1]}
    estimator = LogisticRegression(C=1 / (0.02 * 80), **options)
    if family != "multinomial":
        estimator = GLM(0.02, family=family, **options)
    inputs = estimator.fit(X, y)._inputs(X, y, None)
    best = np.column_stack([np.atleast_2d(estimator.coef_), estimator.intercept_])
    loss, penalty, _ = estimator._model(inputs)._problem(inputs.data, np.ones(len(best), bool))
    noise = np.random.default_rng(0).normal(size=(21, *best.shape))
    trials = best * (1 + np.r_[0, np.logspace(-3, 0, 20)][:, None, None] * noise)
    with np.errstate(all="ignore"):
        proof = certify_all(loss, penalty, np.full(21, 0.02), trials, 1e-8)
    assert proof.certified.tolist() == [True] + [False] * 20
    assert (proof.gaps >= proof.objectives - proof.objectives[0]).all()


@settings(max_examples=40)
@given(
    st.sampled_from(["multinomial", *FAMILIES]),
    st.integers(0, 10**6),
    st.sampled_from([(80, 5), (200, 50), (40, 150)]),
    st.sampled_from([0.0, 0.4, 1.0]),
    st.sets(st.sampled_from(["bounds", "factors", "weights", "sparse", "origin", "duplicate"])),
)
def test_path_equals_separate_fits(family, seed, shape, l1_ratio, extras):
    (n, p), (X, y), rng = shape, sample(family, seed, *shape), np.random.default_rng(seed)
    if "duplicate" in extras:
        X[:, 2] = X[:, 1]
    w = rng.choice([0.0, 1, 1, 1, 2.5], n) if "weights" in extras else np.ones(n)
    options = {
        "l1_ratio": l1_ratio,
        "penalty_factor": np.r_[0, rng.choice([0.5, 2], p - 1)] if "factors" in extras else None,
        "fit_intercept": "origin" not in extras,
        "bounds": (-0.1, 0.2) if "bounds" in extras else None,
    }

    def at(alpha):
        return GLM(alpha, family=family, **options)

    alphas = np.geomspace(0.5, 0.01, 40)
    stored = sp.csr_array(X) if "sparse" in extras else X
    path = fit_path(at(1), stored, y, alphas, sample_weight=w)
    for i in (13, 39):
        single = at(alphas[i]).fit(X, y, w)
        expected = getattr(single, "predict_proba", single.predict)(X[w > 0])
        assert_allclose(path.predict(X[w > 0])[:, i], expected, rtol=1e-5, atol=1e-7)


def test_path_takes_few_passes_over_the_rows():
    X, y = sample("binary", n=2000, p=100)
    assert fit_path(GLM(family="binomial"), X, y).fits.n_iters.mean() < 7


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_large_sparse_fit_is_optimal(n_classes, l1_ratio):
    rng = np.random.default_rng(0)
    X = sp.random_array((2000, 3000), density=0.005, format="csr", rng=rng)
    y = (X @ rng.normal(size=(3000, n_classes)) + rng.gumbel(size=(2000, n_classes))).argmax(axis=1)
    model = LogisticRegression(l1_ratio=l1_ratio, C=5).fit(X, y)
    residuals = ((y[:, None] == model.classes_) - model.predict_proba(X)).T[-len(model.coef_) :]
    pull, active = 5 * residuals @ X, model.coef_ != 0
    slopes = np.sign(model.coef_) if l1_ratio else model.coef_
    assert active.sum() > 1000
    assert_allclose(pull[active], slopes[active], atol=1e-7)
    assert np.abs(pull[~active]).max(initial=0) <= l1_ratio + 1e-7


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_large_dense_x_is_not_copied(dtype):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60_000, 150), dtype)
    y = X[:, 0] + rng.logistic(size=len(X)) > 0
    LogisticRegression().fit(X[:100], y[:100])
    tracemalloc.start()
    LogisticRegression(n_jobs=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.4 * 8 * X.size


def test_cross_validation_equals_a_loop_of_fits():
    X, y = sample("poisson")
    options, alphas = {"family": "poisson", "offset": 4, "standardize": True}, [0.3, 0.1, 0.01]
    expected = [
        [
            mean_tweedie_deviance(
                y[test], GLM(a, **options).fit(X[train], y[train]).predict(X[test]), power=1
            )
            for train, test in KFold(3).split(X)
        ]
        for a in alphas
    ]
    assert_allclose(
        -GLMCV(alphas=alphas, cv=3, **options).fit(X, y).score_path_, expected, rtol=1e-7
    )


def test_gaussian_offset_is_subtracted_from_y():
    X, y = sample("gaussian")
    expected = Lasso(0.1).fit(X[:, 1:], y - X[:, 0]).coef_
    assert_allclose(
        GLM(0.1, offset="a").fit(pd.DataFrame(X, columns=list("abcde")), y).coef_, [1, *expected]
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_extreme_rows_neither_overflow_nor_give_nan(family):
    X, y = sample(family)
    X[0] *= 1e4
    model = GLM(1e-3, family=family).fit(X, y)
    assert np.isfinite(model.predict(np.vstack([X * 1e8, X * -1e8]))).all()


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (LogisticRegression(C=np.inf), [0, 1, 2, 3], [0, 0, 1, 1]),
        (LogisticRegression(C=np.inf), [0, 1, 1, 2], [0, 0, 1, 1]),
        (LogisticRegression(penalty=None), [0, 1, 2, 3], [0, 1, 2, 2]),
        (LogisticRegression(penalty_factor=[0]), [0, 1, 2, 3], [0, 0, 1, 1]),
        (GLM(0, family="poisson"), [0, 0, 1, 1], [0, 0, 1, 3]),
        (GLM(0, family="tweedie"), [0, 0, 1, 1], [0, 0, 1, 3]),
        (LogisticRegression(C=np.inf, tol=1e-14), [1] + [0] * 50000, [1] + [0, 1] * 25000),
    ],
)
def test_separation_is_named(model, X, y):
    with pytest.warns(ConvergenceWarning, match="separable"):
        assert np.isfinite(model.fit(np.c_[X], y).coef_).all()


@pytest.mark.parametrize("kind", ["binary", "multinomial"])
def test_rows_that_are_all_but_certain_are_not_separation(kind):
    X, y = sample(kind, n=200)
    X = np.vstack([X, X[y == 0].mean(axis=0) * 300 - X[y > 0].mean(axis=0) * 299])
    y = np.append(y, 0)
    assert LogisticRegression(C=np.inf).fit(X, y).predict_proba(X)[-1, 0] > 1 - 1e-12
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LogisticRegression(C=np.inf, max_iter=3).fit(X, y)


def test_bounds_give_separable_classes_an_optimum():
    model = LogisticRegression(C=np.inf, bounds=(-30, 30)).fit(np.c_[0:4], [0, 0, 1, 1])
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [30, -45])


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_powers_of_a_column_fit_as_an_orthogonal_basis_does(family):
    x, y = np.linspace(1, 2, 200), sample(family, n=200)[1]
    powers, basis = np.vander(x, 9)[:, :-1], np.polynomial.legendre.legvander(2 * x - 3, 8)[:, 1:]
    first, second = (GLM(0, family=family).fit(X, y).predict(X) for X in (powers, basis))
    assert_allclose(first, second, rtol=1e-5)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (GLM(family="poisson"), [1, -2, 0], "non-negative .* -2 at row 1"),
        (GLM(family="gamma"), [1, 2, 0], "positive .* 0 at row 2"),
        (GLM(family="binomial"), [1, 2, 0], "between 0 and 1"),
        (GLM(family="poisson"), [0, 0, 0], "0 in every row"),
        (GLM(family="normal"), [0, 1, 0], "family must"),
        (GLM(family="tweedie", power=3), [0, 1, 0], "power must"),
        (GLM(offset="expo"), [0, 1, 0], "offset names 'expo'"),
        (LogisticRegression(), ["a", "a", "a"], "only one class"),
        (LogisticRegression(), ["a", None, "b"], "y is missing at row 1"),
        (LogisticRegression(feature_groups=[0]), [0, 1, 0], "needs l1_ratio above 0"),
        (GLM(family="poisson", feature_groups=[0], bounds=(0, 1)), [0, 1, 0], "only fix signs"),
        (GLM(feature_groups=[0], offset=0), [0, 1, 0], "offset with feature_groups"),
        (GLM(family="multinomial", offset=0), [0, 1, 2], "offset .* family='multinomial'"),
        (LogisticRegression(alpha=-1), [0, 1, 0], "alpha must be"),
        (LogisticRegression(alpha=2, C=2), [0, 1, 0], "alpha or C, not both"),
        (LogisticRegressionCV(alphas=3, Cs=3, cv=KFold(2)), [0, 1, 0], "alphas or Cs, not both"),
        (LogisticRegression(C=0), [0, 1, 0], "C must be positive"),
    ],
)
def test_bad_input_is_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1], [2]], y)


@pytest.mark.parametrize("kind", ["binary", "multinomial"])
def test_class_missing_from_a_fold(kind):
    X, y = sample(kind)
    rare = y == y.max()
    splits = [(np.flatnonzero(~rare)[::2], np.arange(1, 80, 2)), (np.arange(40), np.arange(40, 80))]
    model = LogisticRegressionCV(Cs=[1.0], cv=splits).fit(X, y)
    train, test = splits[0]
    guesses = (
        0 if kind == "binary" else LogisticRegression(C=2).fit(X[train], y[train]).predict(X[test])
    )
    assert model.scores_[0, 0, 0] == np.mean(guesses == y[test])


@pytest.mark.parametrize("kind", ["binary", "multinomial"])
def test_the_multinomial_family_is_logistic_regression_on_the_mean_loss(kind):
    X, y = sample(kind)
    labels, w = np.array(list("abc"))[y], np.linspace(0.5, 2, 80)
    reference = linear_model.LogisticRegression(
        alpha=0.05 * w.sum(), solver="newton-cholesky", tol=1e-12
    ).fit(X, labels, w)
    model = GLM(0.05, family="multinomial", l1_ratio=0).fit(X, labels, w)
    assert_allclose(model.predict_proba(X), reference.predict_proba(X), atol=1e-8)
    assert (model.predict(X) == reference.predict(X)).all()
    expected = d2_log_loss_score(labels, reference.predict_proba(X), sample_weight=w)
    assert_allclose(model.score(X, labels, w), expected, rtol=1e-7)


def test_multinomial_cross_validation_holds_alpha_fixed_on_stratified_folds():
    (X, y), alphas = sample("multinomial"), [0.1, 0.01]
    expected = [
        [
            2
            * log_loss(
                y[test],
                GLM(alpha, family="multinomial").fit(X[train], y[train]).predict_proba(X[test]),
            )
            for train, test in StratifiedKFold(3).split(X, y)
        ]
        for alpha in alphas
    ]
    model = GLMCV(family="multinomial", alphas=alphas, cv=3).fit(X, y)
    assert_allclose(-model.score_path_, expected, rtol=1e-7)


@pytest.mark.parametrize("family", ["gaussian", *FAMILIES])
def test_a_model_of_an_intercept_and_an_offset_explains_no_deviance(family):
    X, y = sample(family)
    frame, w = pd.DataFrame(X, columns=list("abcde")), np.linspace(0.5, 2, 80)
    model = GLM(1e6, family=family, offset="b").fit(frame, y, w)
    assert model.score(frame, y, w) == pytest.approx(0, abs=1e-9)


def test_the_null_model_of_a_score_keeps_the_offset():
    X, y = sample("poisson")
    model, exposure = GLM(0.01, family="poisson", offset=-1).fit(X, y), np.exp(X[:, -1])
    deviance, null_deviance = (
        mean_tweedie_deviance(y, mean, power=1)
        for mean in (model.predict(X), exposure * y.sum() / exposure.sum())
    )
    assert_allclose(model.score(X, y), 1 - deviance / null_deviance)


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array, da.from_array])
def test_the_gaussian_score_is_that_of_y_less_the_offset(convert):
    X, y = sample("gaussian")
    model = GLM(0.1, offset=0).fit(X, y)
    expected = r2_score(y - X[:, 0], model.predict(X) - X[:, 0])
    assert_allclose(model.score(convert(X), y), expected)


@pytest.mark.parametrize("distance", [2.3e-16, 1e-12, 1e-9])
@pytest.mark.parametrize(("family", "limit", "sign"), [("poisson", 1, 1), ("gamma", 2, -1)])
def test_tweedie_is_continuous_at_both_ends_of_its_range(family, limit, sign, distance):
    X, y = sample(family)
    expected = GLMCV(family=family, alphas=20).fit(X, y)
    model = GLMCV(family="tweedie", power=limit + sign * distance, alphas=20).fit(X, y)
    assert_allclose(model.cv_mean_, expected.cv_mean_, rtol=1e-6)
    assert_allclose(model.alpha_, expected.alpha_, rtol=1e-6)
    assert_allclose(model.score(X, y), expected.score(X, y), rtol=1e-6)


@pytest.mark.parametrize("power", [1.005, 1.02, 1.98, 1.995])
def test_tweedie_deviance_near_the_ends_equals_scikit_learns(power):
    X, y = sample("tweedie")
    model = GLM(0.01, family="tweedie", power=power).fit(X, y)
    deviance, null_deviance = (
        mean_tweedie_deviance(y, mean, power=power) for mean in (model.predict(X), [y.mean()] * 80)
    )
    assert_allclose(model.score(X, y), 1 - deviance / null_deviance, rtol=1e-9)


def test_rows_that_a_penalised_feature_fits_perfectly_are_not_separation():
    """The unpenalised first column is non-zero on two rows, which pull it in opposite ways."""
    X = [[1, 90], [1, -90], [0, 1], [0, 1], [0, 1], [0, -1], [0, -1], [0, -1]]
    model = LogisticRegression(penalty_factor=[0, 1]).fit(X, [1, 0, 1, 1, 0, 0, 0, 1])
    assert model.dual_gap_ < 1e-8
