"""`predict_interval` for the cross-validated regressors."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from shrinkage.errors import InputError
from shrinkage.estimators import options
from shrinkage.estimators.base import Regressor
from shrinkage.estimators.conversion import refuse_collection
from shrinkage.runtime.arrays import Array
from shrinkage.selection.intervals import Calibration


class PredictsIntervals(Regressor):
    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """Lower and upper limits, of shape (n, 2), that hold a new y with probability `level`.

        They come from the residuals of the held-out folds, and are wider at those predictions
        where the residuals were larger.

        >>> import numpy as np
        >>> from shrinkage import RidgeCV
        >>> X, y = np.zeros((100, 1)), np.tile([9.0, 11.0], 50)
        >>> RidgeCV().fit(X, y).predict_interval([[0.0]]).round(1)
        array([[ 9., 11.]])
        """
        refuse_collection(X, "X")
        return self.calibration().limits(self.predict(X), options.number(level, "level", 0, 1))

    def calibration(self) -> Calibration:
        """All that intervals need besides predictions, small enough to save with a model."""
        check_is_fitted(self)
        if (family := getattr(self, "family", "gaussian")) != "gaussian":
            raise InputError(f"predict_interval needs least squares, but family={family!r}.")
        if self.coef_.ndim > 1:
            raise InputError(
                f"predict_interval takes one target, but y had {len(self.coef_)}. Fit each by "
                "itself."
            )
        held = getattr(self, "_out_of_fold_", None)
        if held is None or not held.weights.any():
            raise InputError(
                "predict_interval needs held-out residuals, which a fit to streamed or distributed "
                "data does not keep. Fit to rows in memory."
            )
        return held.calibration
