"""celer, for least squares: its logistic path has no intercept."""

from functools import partial

import celer
import numpy as np
from celer.homotopy import mtl_path

from benchmarks.contenders import shared


def path(w):
    if w.model == "multitask":
        return shared.centred_path(mtl_path, w)
    if w.model == "group":
        weights = np.full(w.X.shape[1] // w.group_size, np.sqrt(w.group_size))
        problem = {"pb": "grouplasso", "groups": w.group_size, "weights": weights}
    else:
        problem = {"pb": "lasso", "l1_ratio": w.l1_ratio}
    # The tolerance and pruning are those of its estimators, which are quicker than the function's.
    return shared.centred_path(partial(celer.celer_path, tol=1e-4, prune=True, **problem), w)


def cv(w, threads):
    return shared.fit(celer.LassoCV(alphas=w.alphas, cv=w.folds, n_jobs=threads), w)
