"""Which problems have no solution, decided without the package."""

import warnings

import numpy as np
from scipy.optimize import linprog
from sklearn.model_selection import KFold, LeaveOneOut, check_cv

from soak.problems import TUNED


def uses_leave_one_out(problem):
    options = {"standardize", "bounds", "positive"} & set(problem.traits)
    return problem.name == "RidgeCV" and problem.estimator.cv is None and not options


def make_splits(problem):
    cv, row_count = problem.estimator.cv, len(problem.X)
    if uses_leave_one_out(problem):
        cv = LeaveOneOut()
    elif cv is None:
        cv = KFold(max(min(10, row_count), 2), shuffle=True, random_state=0)
    cv = check_cv(cv, problem.target, classifier=problem.name.startswith("Logistic"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return list(cv.split(problem.X, problem.target))


def _get_used_rows(problem):
    return np.ones(len(problem.X), bool) if problem.weights is None else problem.weights > 0


def find_expected_error(problem):
    """Return a pattern that the error message must match, or None if the problem is valid."""
    used, options, patterns = _get_used_rows(problem), problem.estimator.get_params(), []
    values = np.unique(problem.target[used])
    limits = {"gaussian": [], "binomial": [0, 1]}.get(problem.family, [0])
    if problem.name.startswith("Logistic") and values.size == 1:
        patterns.append("only one class")
    elif values.size == 1 and values[0] in limits:
        patterns.append("has no finite fit")
    has_groups = options.get("feature_groups") is not None
    if problem.family == "gaussian" and has_groups and options.get("offset") is not None:
        patterns.append("offset with feature_groups")
    if uses_leave_one_out(problem):
        if used.sum() < 2:
            patterns.append("Leave-one-out needs two rows")
    elif problem.name in TUNED:
        try:
            if not all(used[rows].any() for split in make_splits(problem) for rows in split):
                patterns.append(r"split \d+ is empty")
        except ValueError:
            patterns.append("n_splits=|number of folds=|train set will be empty|X has only")
    return "|".join(patterns) or None


def is_separable(problem):
    """Whether the unpenalised coefficients have no finite optimum, on all rows or in a fold."""
    used = _get_used_rows(problem)
    subsets = [np.arange(used.size)]
    if problem.name in TUNED:
        subsets += [train for train, _ in make_splits(problem)]
    return problem.family != "gaussian" and any(
        _has_recession_direction(problem, rows[used[rows]]) for rows in subsets
    )


def _has_recession_direction(problem, rows):
    """Search, by linear programming, for a direction that improves a row and worsens none."""
    options, X, y = problem.estimator.get_params(), problem.X[rows], problem.y[rows]
    p, factors = X.shape[1], options["penalty_factor"]
    factors = np.ones(p) if factors is None else factors
    is_unpenalised = "no penalty" in problem.traits and problem.call == "fit"
    free = np.isfinite(factors) if is_unpenalised else factors == 0
    free[0] &= options.get("offset") is None
    lower, upper = options["bounds"] or (np.full(p, -np.inf), np.full(p, np.inf))
    can_fall, can_rise = np.isinf(lower) & (not options["positive"]), np.isinf(upper)
    bounds = np.column_stack([np.where(can_fall, -np.inf, 0), np.where(can_rise, np.inf, 0)])[free]
    X = X[:, free]
    if options["fit_intercept"]:
        X, bounds = (
            np.column_stack([X - X[0], np.ones(len(X))]),
            np.vstack([bounds, [-np.inf, np.inf]]),
        )
    X = X / np.abs(X).max(axis=0).clip(1e-300)
    if np.isinf(bounds).all():  # An orthonormal basis keeps nearly collinear directions visible.
        basis, singular_values, _ = np.linalg.svd(X, full_matrices=False)
        X = basis[:, singular_values > 1e-14 * singular_values.max(initial=0)]
        bounds = bounds[: X.shape[1]]
    if not X.size:
        return False

    if problem.family == "multinomial":
        if options["fit_intercept"]:  # An absent class is excluded by its intercept alone.
            y = y[:, y.any(axis=0)]
        contrasts = y[:, None] - np.eye(y.shape[1])
        margins = np.einsum("ick,ij->ickj", contrasts, X).reshape(y.size, -1)
        bounds, fixed = np.tile(bounds, (y.shape[1], 1)), margins[:0]
    elif problem.family == "binomial":
        margins, fixed = (2 * y - 1) * X, X[:0]
    else:
        margins, fixed = -X[y[:, 0] == 0], X[y[:, 0] > 0]
    # With the total margin capped at 1, the maximum is 1 if there is a direction, and otherwise 0.
    total = margins.sum(axis=0)
    constraints, limits = np.vstack([-margins, total]), np.append(np.zeros(len(margins)), 1)
    result = linprog(-total, constraints, limits, fixed, np.zeros(len(fixed)), bounds)
    return result.success and result.fun < -0.5
