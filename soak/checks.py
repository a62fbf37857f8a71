"""Fitting one problem and judging what came back."""

import re
import traceback
import warnings
from dataclasses import replace
from itertools import pairwise, starmap

import dask
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

import shrinkage
from soak.data import KINDS
from soak.objective import EPS, LONG, Objective, half_deviance
from soak.problems import TUNED
from soak.validity import find_expected_error, is_separable, make_splits, uses_leave_one_out

POWERS = {"poisson": 1, "gamma": 2}


class WrongAnswerError(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise WrongAnswerError(complaint)


def judge(problem):
    """The outcome, and what there is to say about it."""
    expected_error = find_expected_error(problem)
    try:
        with warnings.catch_warnings(record=True) as caught, dask.config.set(scheduler="sync"):
            warnings.simplefilter("error")
            warnings.simplefilter("always", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The least populated class")
            result = fit(problem)
    except Exception as error:
        if (
            isinstance(error, ValueError)
            and expected_error
            and re.search(expected_error, str(error))
        ):
            return "refused", str(error)
        line = traceback.extract_tb(error.__traceback__)[-1]
        return "crashed", f"{type(error).__name__} in {line.name}: {error}"
    if expected_error:
        return "wrong", f"accepted an invalid problem; expected the error {expected_error!r}"
    warning = str(caught[0].message).partition(", above")[0] if caught else ""
    if "separable" in warning:
        if is_separable(problem):
            return "refused", warning
        return "wrong", "reported separation, but the linear programme finds none"
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            verify(problem, result)
            if warning and _is_beyond_float64(problem, result):
                return "warned", warning
    except WrongAnswerError as error:
        return ("uncertified", f"{warning}; {error}") if warning else ("wrong", str(error))
    return ("uncertified", f"{warning}; no fault found") if warning else ("certified", "")


def _is_beyond_float64(problem, result):
    """Whether round-off in the data moves the objective by more than the tolerance allows."""
    if problem.call != "fit_path" and problem.name not in TUNED:
        fits = [(_alpha(problem, result), result.coef_, result.intercept_)]
    else:
        path = getattr(result, "path_", result)
        fits = zip(path.alphas, path.coefs, path.intercepts, strict=True)
    for goal, coef, intercept in (one for fit in fits for one in _separately(problem, *fit)):
        B = goal.point(coef, intercept)
        if goal.round_off(B, EPS) > max(1e-8 * goal.value(B), 1e-3 * EPS * goal.null()):
            return True
    return False


def _may_separate(problem):
    return problem.family != "gaussian" and {"unpenalised", "no penalty"} & set(problem.traits)


def fit(problem):
    model, y, weights = problem.estimator, problem.target, problem.weights
    given = KINDS[problem.kind]
    if problem.call == "fit_path":
        return shrinkage.fit_path(model, given(problem.X), y, 6, sample_weight=weights)
    if problem.call == "fit":
        return model.fit(given(problem.X), y, weights)
    for rows in starmap(slice, pairwise([0, 1, len(y) // 2 + 1, None])):
        if y[rows].size and (weights is None or weights[rows].any()):
            with warnings.catch_warnings():
                if rows.stop is not None:  # Only the last fit is judged.
                    warnings.simplefilter("ignore", ConvergenceWarning)
                part = None if weights is None else weights[rows]
                model.partial_fit(given(problem.X[rows]), y[rows], part)
    return model


def weights_of(problem):
    return np.ones(len(problem.X)) if problem.weights is None else problem.weights


def objective(problem, alpha, factors=1.0):
    """As the docs state it."""
    options, name, weights = problem.estimator.get_params(), problem.name, weights_of(problem)
    used, p = weights > 0, problem.X.shape[1]
    X, w = problem.X[used].astype(LONG), weights[used].astype(LONG) / weights.sum()
    mean = X[w.argmax()] + w @ (X - X[w.argmax()])
    spread = np.sqrt(w @ (X - mean) ** 2)
    varies = spread > 2 * EPS * np.abs(mean)
    scales = np.where(varies & options.get("standardize", False), spread, 1)
    centre = mean * options["fit_intercept"]
    X = np.where(varies | (not options["fit_intercept"]), X - centre, 0)

    lower, upper = np.array(options["bounds"] or ([-np.inf] * p, [np.inf] * p), float)
    lower = lower.clip(0) if options["positive"] else lower
    if options.get("penalty_factor") is not None:
        factors = factors * options["penalty_factor"]
    excluded = np.isinf(factors) & np.ones(p, bool)
    lower[excluded], upper[excluded], factors = 0, 0, np.where(excluded, 0, factors)
    if options.get("offset") is not None:
        lower[0], upper[0], factors[0] = 1, 1, 0

    ratio = options.get("l1_ratios", [getattr(problem.estimator, "l1_ratio", 0.0)])[0]
    alpha = alpha / weights.sum() if name.startswith(("Ridge", "Logistic")) else alpha
    size, labels, gamma = alpha * factors * scales, np.arange(p), np.zeros((0, p))
    l1, l2, norm = ratio * size, (1 - ratio) * size * scales, 0 * size
    if name.startswith("MultiTask"):
        l1, norm = norm, l1
    if options.get("feature_groups") is not None:
        labels = options["feature_groups"]
        counts = np.bincount(labels, (factors > 0) & (lower < upper))[labels]
        if name.startswith("Group"):
            l2, norm = 0 * size, (1 - ratio) * size * np.sqrt(counts)
        else:
            l1, norm = norm, l1 * np.sqrt(counts)
    if options.get("tikhonov") is not None:
        l2, gamma = 0 * size, np.sqrt(alpha) * options["tikhonov"] * scales

    reach = np.inf if options["fit_intercept"] else 0.0
    return Objective(
        options["power"] if problem.family == "tweedie" else _power(problem),
        np.column_stack([X, np.ones(len(X))]),
        centre,
        problem.y[used].astype(LONG),
        w,
        np.append(l1, 0),
        np.append(l2, 0),
        np.column_stack([gamma, np.zeros(len(gamma))]),
        np.append(norm, 0),
        np.append(labels, -1),
        np.append(lower, -reach),
        np.append(upper, reach),
        np.finfo(np.float32).eps if problem.kind == "float32" else EPS,
    )


def _power(problem):
    return POWERS.get(problem.family, problem.family)


def require_optimal(goal, coef, intercept, eps):
    require(np.isfinite(coef).all() and np.isfinite(intercept).all(), "NaN or infinity")
    B = goal.point(coef, intercept)
    inside = B.clip(goal.lower, goal.upper)
    require((np.abs(B - inside) <= (eps > EPS) * eps * np.abs(B)).all(), "out of bounds")
    excess = goal.excess(inside, 1e-8, eps)
    require(excess <= 1, f"not optimal, by {excess:.3g} times the allowance")


def _separately(problem, alpha, coef, intercept):
    """Each target with its own objective, unless the model ties them together."""
    goal = objective(problem, alpha)
    if problem.family != "gaussian" or problem.name.startswith("MultiTask"):
        return [(goal, coef, intercept)]
    coef = np.atleast_2d(coef)
    intercept = np.broadcast_to(intercept, len(coef))
    return [(replace(goal, y=goal.y[:, [t]]), coef[t], intercept[t]) for t in range(len(coef))]


def _alpha(problem, model):
    if problem.name == "LogisticRegression":
        return 1 / model.C
    return getattr(model, "alpha_", getattr(model, "alpha", 0.0))


def verify(problem, result):
    if problem.call == "fit_path":
        for i in (0, 3, 5):
            for one in _separately(
                problem, result.alphas[i], result.coefs[i], result.intercepts[i]
            ):
                require_optimal(*one, EPS)
        return
    eps, alpha = np.finfo(result.coef_.dtype).eps, _alpha(problem, result)
    if problem.name in ("RelaxedLassoCV", "AdaptiveLassoCV"):
        verify_refined(problem, result, eps)
        return
    for one in _separately(problem, alpha, result.coef_, result.intercept_):
        require_optimal(*one, eps)
    if problem.name in TUNED:
        verify_search(problem, result)


def _plain(problem, name, **settings):
    """The same problem for an estimator at one alpha, fitted to a plain array."""
    model, given = getattr(shrinkage, name)(), problem.estimator.get_params()
    model.set_params(**{key: given[key] for key in model.get_params() if key in given} | settings)
    return replace(problem, estimator=model.fit(problem.X, problem.target, problem.weights))


def _is_determined(problem):
    """Whether the rows settle the coefficients well enough for two fits to be compared."""
    goal = objective(problem, 0.0)
    A = (goal.X[:, : goal.X.shape[1] - 1] * np.sqrt(goal.w)[:, None]).astype(float)
    lengths = np.linalg.norm(A, axis=0)
    tall = len(A) > A.shape[1] + 1 and (lengths > 1e-6 * np.abs(goal.centre)).all()
    return tall and lengths.all() and np.linalg.cond(A / lengths) < 100


def verify_refined(problem, model, eps):
    """Each stage is optimal, given the one before. If that is not unique, the loss is tested."""
    relaxed = problem.name == "RelaxedLassoCV"
    alpha = model.alpha_ if relaxed else model.first_alpha_
    first = _plain(problem, "Lasso", alpha=alpha).estimator
    goal = objective(problem, alpha)
    require_optimal(goal, first.coef_, first.intercept_, EPS)
    ours, lasso = (goal.point(fit.coef_, fit.intercept_) for fit in (model, first))
    limit = goal.value(lasso) if relaxed else goal.null()
    slack = 1e-7 * limit + goal.round_off(ours, eps) + 8 * EPS * goal.null()
    require(goal.loss(ours) <= limit + slack, "the second stage made the fit worse")
    shares = np.abs(first.coef_) * np.sqrt(goal.w @ goal.X[:, :-1] ** 2 / goal.null())
    if not _is_determined(problem) or ((shares > 0) & (shares < 1e-6)).any():
        return
    if not relaxed:
        unweighted = clone(model).set_params(penalty_factor=None)
        sizes = np.abs(first.coef_) * objective(replace(problem, estimator=unweighted), 1.0).l1[:-1]
        free = objective(problem, 1.0).l1[:-1] == 0
        goal = objective(problem, model.alpha_, np.where(free, 1, 1 / sizes))
        require_optimal(goal, model.coef_, model.intercept_, eps)
    elif model.gamma_ < 1 and eps == EPS and not {"bounds", "positive"} & set(problem.traits):
        coef, intercept = (
            (getattr(model, name) - model.gamma_ * getattr(first, name)) / (1 - model.gamma_)
            for name in ("coef_", "intercept_")
        )
        chosen = first.coef_ != 0
        goal = objective(problem, 0.0, np.where(chosen, 1, np.inf))
        require_optimal(goal, coef * chosen, intercept, 8 * eps)


def verify_search(problem, model):
    """The choice follows from the scores, and its score is that of separate fits to each fold."""
    require(not np.isnan(model.cv_mean_).any(), "NaN among the scores")
    # A grid's alphas are all equal where no feature can enter.
    best, chosen = model.alphas_ == model.alpha_min_, np.argmax(model.alphas_ == model.alpha_)
    require(model.cv_mean_[best].max() == model.cv_mean_.max(), "alpha_min_ is not the best")
    require(model.alpha_ >= model.alpha_min_, "the rule chose a weaker penalty")

    X, weights, name = problem.X, weights_of(problem), problem.name.removesuffix("CV")
    one_out = uses_leave_one_out(problem)
    if (problem.family != "gaussian" and _may_separate(problem)) or (one_out and len(X) > 25):
        return
    settings = {"alpha": model.alpha_}
    if is_classifier(model):
        settings = {"penalty": "deprecated", "C": model.C_, "l1_ratio": model.l1_ratio_}
    losses = []
    for train, test in make_splits(problem):
        fold = replace(problem, X=X[train], y=problem.y[train], weights=weights[train])
        if not (fold.weights.any() and _is_determined(fold)):
            return
        if problem.family != "gaussian" and not np.ptp(fold.y[fold.weights > 0], axis=0).all():
            return
        fitted = _plain(fold, name, **settings).estimator
        eta = X[test].astype(LONG) @ np.atleast_2d(fitted.coef_).T + fitted.intercept_
        loss = half_deviance(objective(fold, 0.0).power, problem.y[test], eta)
        loss = np.minimum(loss, -np.log(EPS)) if is_classifier(model) else 2 * loss
        losses.append(loss @ weights[test] / (1 if one_out else weights[test].sum()))
    expected = np.mean(losses) / (problem.y.shape[1] if problem.family == "gaussian" else 1)
    scale = np.abs(problem.y).max() * 1e-6 + np.abs(model.intercept_).max() * 1e-6
    allowed = 0.01 * expected + (1e-9 * problem.y.var() + 1e-12 * scale**2) * weights.max().clip(1)
    score = -model.cv_mean_[chosen]
    require(abs(score - expected) <= allowed, f"held-out error {score:.6g}, not {expected:.6g}")
