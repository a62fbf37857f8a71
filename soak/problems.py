"""From a seed to an estimator, its options, its data, and the call that fits it."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

import shrinkage
from soak import data

AT_ONE_ALPHA = {
    "LinearRegression": 8, "Ridge": 10, "Lasso": 22, "ElasticNet": 12, "GroupLasso": 7,
    "MultiTaskLasso": 2, "MultiTaskElasticNet": 2, "GLM": 10, "LogisticRegression": 7,
}  # fmt: skip
TUNED = {
    "RidgeCV": 4, "LassoCV": 5, "ElasticNetCV": 2, "GroupLassoCV": 1, "MultiTaskLassoCV": 0.5,
    "MultiTaskElasticNetCV": 0.5, "GLMCV": 1, "LogisticRegressionCV": 1, "RelaxedLassoCV": 1.5,
    "AdaptiveLassoCV": 1.5,
}  # fmt: skip
SHARES = AT_ONE_ALPHA | TUNED


@dataclass
class Problem:
    estimator: object
    family: str
    X: np.ndarray
    y: np.ndarray  # (rows, outputs)
    weights: np.ndarray | None
    kind: str
    call: str  # "fit", "fit_path" or "partial_fit"
    traits: list[str]

    @property
    def name(self):
        return type(self.estimator).__name__

    @property
    def target(self):
        """y as a user would pass it."""
        if self.family == "multinomial":
            return self.y.argmax(axis=1)
        return self.y if self.y.shape[1] > 1 else self.y[:, 0]

    def __str__(self):
        shape = "{} × {}".format(*self.X.shape)
        return f"{self.name}.{self.call}, {self.family}, {self.kind} {shape}: " + ", ".join(
            self.traits
        )


def draw(seed):
    dice = data.Dice(seed)
    shares = np.array(list(SHARES.values()))
    name = str(dice.rng.choice(list(SHARES), p=shares / shares.sum()))
    family, k = _family(dice, name)
    n, p = data.draw_shape(dice)
    X = data.draw_columns(dice, n, p)
    y = data.draw_targets(dice, X, family, k)
    if family == "multinomial":
        y = y[:, y.any(axis=0)]
        family, y = (family, y) if y.shape[1] > 2 else ("binomial", y[:, -1:])
    kind = dice.pick(*data.KINDS, "array", "array", "array")
    if kind == "dask" and (family != "gaussian" or p > 200 or dice.rng.random() < 0.5):
        kind = "array"
    X = data.representable(data.in_odd_units(dice, X, "X"), kind)
    weights = data.draw_weights(dice, n)

    estimator = getattr(shrinkage, name)()
    estimator.set_params(**_options(dice, estimator, X, y, family))
    problem = Problem(estimator, family, X, y, weights, kind, "fit", dice.traits)
    if name in TUNED:
        estimator.set_params(**_search(dice, problem))
    elif name != "LinearRegression":
        estimator.set_params(**_strength(dice, problem))
    if name in AT_ONE_ALPHA and name != "LinearRegression" and dice.rng.random() < 0.12:
        problem.call = "fit_path"
    elif hasattr(estimator, "partial_fit") and kind != "dask" and dice.rng.random() < 0.08:
        problem.call = "partial_fit"
    return problem


def _family(dice, name):
    if name.startswith("Logistic"):
        return dice.pick(("binomial", 1), ("binomial", 1), ("multinomial", 3))
    if name.startswith("GLM"):
        return dice.pick("gaussian", "binomial", "poisson", "poisson", "gamma", "tweedie"), 1
    several = name in ("LinearRegression", "Ridge", "RidgeCV", "Lasso") and dice.rng.random() < 0.15
    return "gaussian", dice.pick(2, 3) if several or name.startswith("MultiTask") else 1


def _options(dice, estimator, X, y, family):
    rng, name, p, known = dice.rng, type(estimator).__name__, X.shape[1], estimator.get_params()
    options = {"fit_intercept": not dice.chance(0.15, "no intercept")}
    if "standardize" in known:
        options["standardize"] = dice.chance(0.35, "standardize")
    if "tikhonov" in known and p < 50 and dice.chance(0.12, "tikhonov"):
        options["tikhonov"] = dice.pick(
            np.eye(p) - np.eye(p, k=1), rng.normal(size=(p // 2 + 1, p))
        )
    elif "penalty_factor" in known and dice.chance(0.2, "penalty_factor"):
        options["penalty_factor"] = rng.choice([1, 1, 1, 0.01, 30, np.inf], p)
        if dice.chance(0.5, "unpenalised"):
            options["penalty_factor"][rng.integers(p, size=2)] = 0
    if dice.chance(0.07, "positive"):
        options["positive"] = True
    elif dice.chance(0.12, "bounds"):
        spread = y.std(axis=0).max() if family == "gaussian" else 1.0
        size = spread / np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1.0)
        sizes = [0, np.inf] if name.startswith(("Group", "Multi")) else [0, 0.2, 2, np.inf]
        lower, upper = rng.choice(sizes, (2, p)) * (size + 1e-30) * [[-1], [1]]
        plain = name.removesuffix("CV") in ("LinearRegression", "Ridge", "Lasso", "ElasticNet")
        if plain and "penalty_factor" not in options and dice.chance(0.3, "zero out of bounds"):
            lower[0], upper[0] = 0.1 * size[0], size[0]
        options["bounds"] = lower, upper
    ratio = dice.pick(1.0, 1.0, 0.5, 0.99, 0.01, 0.0)
    if "l1_ratio" in known:
        options["l1_ratio"] = dice.pick(0.0, ratio) if "Group" in name else ratio
    if "l1_ratios" in known:
        options["l1_ratios"] = [ratio]
    if "feature_groups" in known and ("Group" in name or _takes_groups(dice, options)):
        options["feature_groups"] = rng.integers(1 + p // dice.pick(1, 2, 4), size=p)
    if "family" in known:
        options |= {"family": family, "power": rng.uniform(1.1, 1.9)}
        tame = np.abs(X[:, 0]).max() < 10 and "penalty_factor" not in options
        if tame and dice.chance(0.2, "offset"):
            options["offset"] = 0
    return options


def _takes_groups(dice, options):
    """Sometimes, for a generalised linear model whose other options allow them."""
    ratio = options.get("l1_ratio") or options.get("l1_ratios", [0])[0]
    clash = "bounds" in options or (ratio < 1 and "penalty_factor" in options)
    return ratio > 0 and not clash and dice.chance(0.15, "groups")


def _strength(dice, problem):
    """From a little above the alpha that selects nothing to far below it, or none at all."""
    X, y = problem.X - problem.X.mean(axis=0), problem.y - problem.y.mean(axis=0)
    if problem.estimator.standardize:
        X = X / np.where(X.std(axis=0) > 0, X.std(axis=0), 1.0)
    if problem.family in ("gamma", "tweedie"):
        y = y / (problem.y.mean() or 1.0) ** (1 if problem.family == "gamma" else 0.5)
    pulls = (X**2).sum(axis=0) if problem.name == "Ridge" else np.abs(y.T @ X).max(axis=0) / len(X)
    pull = dice.pick(pulls.max(), dice.rng.choice(pulls)) or 1.0
    alpha = 0.0 if dice.chance(0.03, "no penalty") else pull * dice.magnitude(-5, 0.2)
    if problem.name == "LogisticRegression":
        return {"C": 1 / (len(X) * alpha) if alpha else np.inf}
    return {"alpha": alpha}


def _search(dice, problem):
    splitters = [3, KFold(3, shuffle=True, random_state=0), TimeSeriesSplit(2)]
    if problem.kind != "dask":
        splitters.append(ShuffleSplit(2, test_size=0.3, random_state=0))
    options = {"cv": dice.pick(*splitters), "rule": dice.pick("min", "min", "1se")}
    if problem.name == "RidgeCV" and problem.kind != "dask" and dice.chance(0.5, "leave one out"):
        options["cv"] = None
    if problem.name == "LogisticRegressionCV":
        return options | {"Cs": 3, "scoring": "neg_log_loss"}
    automatic = problem.family == "gaussian" and dice.chance(0.15, "automatic grid")
    if problem.name == "RidgeCV":
        squares = problem.X.var(axis=0).max() * len(problem.X) or 1.0
        options["scoring"] = options["cv"] and "neg_mean_squared_error"
        return options | {"alphas": "auto" if automatic else squares * np.logspace(-6, 1, 4)}
    return options | {"alphas": "auto" if automatic else 5}
