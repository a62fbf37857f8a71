"""The periods of a variable star: ridge spreads them over 200 frequencies, the lasso picks two."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline

from shrinkage import FourierFeatures, LassoCV, RidgeCV, plots
from shrinkage.datasets import load_star

figures = Path("figures")
figures.mkdir(exist_ok=True)

day, magnitude = load_star()
frequencies = np.linspace(1 / 600, 0.5, 200)
search = {
    "alphas": np.logspace(-3, 4, 30),
    "cv": TimeSeriesSplit(n_splits=5),
    "scoring": "neg_mean_squared_error",
}

for name, estimator, alphas in [
    ("ridge", RidgeCV(**search), [0.1, 100, 1000]),
    ("lasso", LassoCV(**search), [0.1, 1, 5]),
]:
    model = make_pipeline(FourierFeatures(frequencies=frequencies), estimator).fit(day, magnitude)
    print(f"Penalty chosen for {name} by time-series cross-validation: {estimator.alpha_:.4f}")

    figure = plt.figure(figsize=(13, 7), layout="constrained")
    axes = [panel.subplots() for panel in figure.subfigures(2, 2).flat]
    plots.fit(model, day, magnitude, ax=axes[0]).set(xlabel="Day", ylabel="Magnitude")
    plots.spectrum(model, ax=axes[1]).set(xlabel="Frequency (cycles per day)")
    plots.fit(model, day, magnitude, alphas=alphas, ax=axes[2]).set(
        xlabel="Day", ylabel="Magnitude"
    )
    plots.path(model, ax=axes[3])
    figure.savefig(figures / f"star-{name}.png", dpi=150)

kept = model[0].pair_periods_[estimator.coef_.reshape(-1, 2).any(axis=1)]
print("Periods that the lasso keeps:", " and ".join(f"{each:.2f}" for each in kept), "days")

found = FourierFeatures(n_cycles=2).fit(day, magnitude).periods_
print("Periods found off the grid:", " and ".join(f"{each:.2f}" for each in found), "days")
