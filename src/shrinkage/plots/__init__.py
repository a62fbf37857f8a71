"""Figures of a fit, on matplotlib. Each function takes `ax=` and returns its axes."""

from shrinkage.plots.effects import coefficients, spectrum
from shrinkage.plots.penalties import cv_curve, path
from shrinkage.plots.predictions import actual_vs_predicted, fit, residuals
from shrinkage.plots.resampling import bias_variance, bootstrap, stability

__all__ = [
    "actual_vs_predicted",
    "bias_variance",
    "bootstrap",
    "coefficients",
    "cv_curve",
    "fit",
    "path",
    "residuals",
    "spectrum",
    "stability",
]
