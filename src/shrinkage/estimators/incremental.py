"""`partial_fit`: the exact fit to every row so far, from their merged moments and QR factors."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shrinkage.designs.moments import Moments, merge, no_root
from shrinkage.designs.rows import Rows
from shrinkage.designs.triangle import (
    Triangle,
    merge_triangles,
    triangle_from_moments,
    triangle_of,
)
from shrinkage.errors import InputError
from shrinkage.estimators.base import Attributes, Regressor, warn_if_short
from shrinkage.estimators.inputs import Inputs, Summarised, require_room
from shrinkage.selection.fits import Fits

# `fit` keeps its moments, so that `partial_fit` can go on from it, only where they are small.
MOST_KEPT_FEATURES = 256
# `fit` keeps no QR factor. Up to this condition number, its moments give one to ten digits.
MOST_KEPT_CONDITION = 1e6


@dataclass
class _Seen:
    moments: Moments
    triangle: Triangle | None = None


class Incremental(Regressor):
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a batch of rows, and fit all the rows so far. A refused batch changes nothing."""
        batch = self._validate_inputs(X, y, sample_weight)
        require_room(batch.data, 1)
        earlier = self._earlier(X, batch) if hasattr(self, "coef_") else None
        if earlier is not None:
            names = getattr(self, "feature_names_in_", None)
            batch = replace(
                batch,
                names=None if names is None else list(names),
                dtype=np.result_type(batch.dtype, self.coef_.dtype).type,
            )

        def solve() -> tuple[Attributes, Fits]:
            moments, triangle = batch.data.moments(), triangle_of(batch.data)
            if earlier is not None:
                moments = merge([earlier[0], moments])
                triangle = merge_triangles([earlier[1], triangle])
            # A design clears constant columns in place, and a later batch may make them vary.
            data = replace(moments, covariance=moments.covariance.copy(), root=triangle)
            inputs = Summarised(data, batch.names, batch.dtype, batch.y_ndim, batch.weighted)
            fits = self._solve(inputs)
            seen = _Seen(replace(moments, root=no_root), triangle)
            return self._attributes(inputs, fits) | {"_seen_": seen}, fits

        attributes, fits = self._run(solve, batch.work + batch.data.n_features**3 / 64)
        warn_if_short(fits.shortfall(), self.tol)
        return self._store(batch, attributes)

    def _earlier(self, X: Any, batch: Inputs) -> tuple[Moments, Triangle]:
        """What was kept of the rows so far, which must have the columns of this batch."""
        self._features(X)
        seen = getattr(self, "_seen_", None)
        triangle = seen and (
            seen.triangle or triangle_from_moments(seen.moments, MOST_KEPT_CONDITION)
        )
        if seen is None or triangle is None:
            raise InputError(
                "partial_fit cannot go on from this fit, which kept too little of its rows. Start "
                "with a new estimator, and give it every batch through partial_fit."
            )
        if batch.data.n_targets != seen.moments.n_targets:
            raise InputError(
                f"y has {batch.data.n_targets} targets, but earlier batches had "
                f"{seen.moments.n_targets}."
            )
        return seen.moments, triangle

    def _attributes(self, inputs: Inputs, fits: Fits) -> Attributes:
        attributes, data = super()._attributes(inputs, fits), inputs.data
        found = data.known_moments if isinstance(data, Rows) else data
        if found is not None and found.n_features <= MOST_KEPT_FEATURES:
            size = found.n_rows, found.total_weight, found.n_features
            attributes["_seen_"] = _Seen(Moments(*size, found.mean, found.covariance))
        return attributes
