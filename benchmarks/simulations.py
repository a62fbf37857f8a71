"""Seeded simulations of how often intervals cover and how often stability selection errs.

`python -m benchmarks.simulations {prediction,confidence,stability,ames}` prints a table of
docs/uncertainty.md. The tests run the same functions with fewer repeats.
"""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline

from shrinkage import (
    ElasticNetCV,
    Lasso,
    LassoCV,
    LinearRegression,
    RidgeCV,
    TableEncoder,
    confidence_intervals,
    stability_selection,
)

NEW_ROWS = 500


def autoregressive(noise, correlation):
    """An AR(1) sequence of unit variance along the last axis."""
    scale = np.sqrt(1 - correlation**2)
    start = (1 - scale) * noise[..., :1]
    return lfilter([scale], [1, -correlation], noise, zi=start)[0]


ERRORS = {
    "normal": lambda rng, signal: rng.normal(size=signal.size),
    "heavy": lambda rng, signal: rng.standard_t(3, signal.size) / np.sqrt(3),
    "growing": lambda rng, signal: rng.normal(size=signal.size) * np.exp(signal / signal.std() / 2),
    "serial": lambda rng, signal: autoregressive(rng.normal(size=signal.size), 0.5),
    "walk": lambda rng, signal: rng.normal(size=signal.size).cumsum() / 5,
}


@dataclass(frozen=True)
class World:
    """True coefficients are ±1, at random places, and features have unit variance."""

    n: int = 200
    p: int = 500
    n_true: int = 5
    correlation: float = 0.5
    all_pairs: bool = False  # whether every pair is so correlated, or only neighbours
    errors: str = "normal"

    def draw(self, seed, extra_rows=0):
        rng, rho = np.random.default_rng(seed), self.correlation
        X = rng.normal(size=(self.n + extra_rows, self.p))
        if self.all_pairs:
            X = np.sqrt(1 - rho) * X + np.sqrt(rho) * rng.normal(size=(len(X), 1))
        else:
            X = autoregressive(X, rho)
        coef = np.zeros(self.p)
        coef[rng.choice(self.p, self.n_true, replace=False)] = rng.choice([-1, 1], self.n_true)
        return X, X @ coef + ERRORS[self.errors](rng, X @ coef), coef


def _coverage(limits, y):
    inside, middles = (limits[:, 0] <= y) & (y <= limits[:, 1]), limits.mean(axis=1)
    top = middles >= np.quantile(middles, 0.9)
    return {"All rows": inside.mean(), "Highest tenth": inside[top].mean()}


def prediction(estimator, world, seed):
    X, y, _ = world.draw(seed, NEW_ROWS)
    limits = estimator.fit(X[: world.n], y[: world.n]).predict_interval(X[world.n :], 0.9)
    return _coverage(limits, y[world.n :])


def confidence(estimator, world, seed):
    X, y, coef = world.draw(seed)
    result = confidence_intervals(estimator, X, y, 0.95)
    inside, true = (result.lower <= coef) & (coef <= result.upper), coef != 0
    return {
        "All features": inside.mean(),
        "True features": inside[true].mean(),
        "Any false finding": (result.p_adjusted[~true] < 0.05).any(),
    }


def stability(estimator, world, seed):
    X, y, coef = world.draw(seed)
    result = stability_selection(estimator, X, y, random_state=seed)
    return {
        "Bound": result.false_bound,
        "False": result.selected[coef == 0].sum(),
        "True": result.selected[coef != 0].sum(),
    }


def ames(folder):
    """Each house's interval comes from a model of the other four fifths."""
    houses = pd.read_csv(Path(folder) / "ames.csv.gz", keep_default_na=False, na_values=[""])
    prices = houses.pop("SalePrice").to_numpy()
    houses, limits = houses.drop(columns=["Order", "PID"]), np.empty((prices.size, 2))
    folds = KFold(5, shuffle=True, random_state=0)
    for train, test in folds.split(houses):
        model = make_pipeline(
            TableEncoder(handle_unknown="ignore"), LassoCV(standardize=True, cv=folds)
        )
        model.fit(houses.iloc[train], prices[train])
        limits[test] = model[-1].predict_interval(model[:-1].transform(houses.iloc[test]))
    middles = limits.mean(axis=1, keepdims=True)
    band = middles + np.array([-1, 1]) * np.quantile(np.abs(prices - middles[:, 0]), 0.9)
    return pd.DataFrame(
        [_coverage(limits, prices), _coverage(band, prices)],
        ["predict_interval", "A band of constant width"],
    )


FORWARD = TimeSeriesSplit()
CASES = {
    prediction: {
        "Lasso, 200 × 20": (LassoCV(), World(p=20)),
        "Ridge, 200 × 20": (RidgeCV(), World(p=20)),
        "Lasso, 200 × 500": (LassoCV(), World()),
        "Lasso, 40 × 10": (LassoCV(), World(40, 10)),
        "Heavy-tailed errors": (LassoCV(), World(p=20, errors="heavy")),
        "Errors that grow with y, 1,000 × 20": (LassoCV(), World(1000, 20, errors="growing")),
        "Serial errors, forward splits": (LassoCV(cv=FORWARD), World(p=20, errors="serial")),
        "A random walk, forward splits": (LassoCV(cv=FORWARD), World(p=20, errors="walk")),
    },
    confidence: {
        "Least squares, 200 × 20": (LinearRegression(), World(p=20)),
        "Lasso": (LassoCV(), World()),
        "Elastic net": (ElasticNetCV(), World()),
        "Ridge": (RidgeCV(), World()),
        "Lasso, all pairs correlated": (LassoCV(), World(all_pairs=True)),
        "Lasso, correlation 0.9": (LassoCV(), World(correlation=0.9)),
        "Lasso, 80 true features": (LassoCV(), World(n_true=80)),
        "Lasso, errors that grow with y": (LassoCV(), World(errors="growing")),
    },
    stability: {
        "Correlation 0.5": (Lasso(), World()),
        "Pure noise": (Lasso(), World(n_true=0)),
        "All pairs correlated": (Lasso(), World(all_pairs=True)),
        "Correlation 0.95": (Lasso(), World(correlation=0.95)),
    },
}


def average(simulate, case, repeats):
    return pd.DataFrame([simulate(*CASES[simulate][case], seed) for seed in range(repeats)]).mean()


def main():
    simulations = {simulate.__name__: simulate for simulate in CASES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=[*simulations, "ames"])
    parser.add_argument("--repeats", type=int, default=100)
    arguments = parser.parse_args()
    if (simulate := simulations.get(arguments.table)) is None:
        table = ames(os.environ["SHRINKAGE_DATA"])
    else:
        rows = {case: average(simulate, case, arguments.repeats) for case in CASES[simulate]}
        table = pd.DataFrame(rows).T
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
