"""Marking a design whose first column is a log exposure, so that no fit treats it as a predictor.

A Pipeline passes only X between steps, so the marker is an attribute of the design itself.
"""

from typing import Any

import numpy as np

from shrinkage.errors import InputError

_ATTRIBUTE = "_shrinkage_exposure"


class ExposureArray(np.ndarray):
    """An array that can hold the marker. Slices and copies do not inherit it."""


def mark_exposure(design: Any, name: str) -> Any:
    """Return the array, sparse matrix or frame, marked with the name of its exposure column."""
    marked = design.view(ExposureArray) if isinstance(design, np.ndarray) else design
    vars(marked)[_ATTRIBUTE] = name
    return marked


def require_offset(estimator: Any, X: Any) -> None:
    name = getattr(X, "__dict__", {}).get(_ATTRIBUTE)
    if name is None:
        return
    first_column = 0, -X.shape[1], *list(getattr(X, "columns", []))[:1]
    if getattr(estimator, "offset", None) not in first_column:
        raise InputError(
            f"Column 0 of X is the logarithm of the exposure {name!r}, which "
            f"{type(estimator).__name__} would fit as a predictor. Use GLM(offset=0) or "
            "GLMCV(offset=0), or remove exposure from the TableEncoder."
        )
