"""Ridge against least squares on collinear data: a little bias buys a tenth of the variance."""

from pathlib import Path

import numpy as np
from sklearn.datasets import make_regression

from shrinkage import LinearRegression, Ridge, bias_variance, bootstrap, plots

figures = Path("figures")
figures.mkdir(exist_ok=True)

X, y = make_regression(n_samples=2000, n_features=3, effective_rank=2, noise=10, random_state=0)
plain = bootstrap(LinearRegression(), X, y, size=0.75, random_state=0)
ridge = bootstrap(Ridge(alpha=1), X, y, size=0.75, random_state=0)

print("Variance of least squares:", plain.variance.round(1))
print("Variance of ridge:        ", ridge.variance.round(1))
print("Bias that ridge accepts:  ", (ridge.mean - plain.mean).round(1))

histograms = plots.bootstrap({"least squares": plain, "ridge": ridge})
histograms.figure.savefig(figures / "collinear-histograms.png", dpi=150)

trade_off = bias_variance(Ridge(), X, y, np.logspace(-3, 2, 30), size=0.75, random_state=0)
plots.bias_variance(trade_off).figure.savefig(figures / "collinear-bias-variance.png", dpi=150)
