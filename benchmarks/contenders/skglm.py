"""skglm, warm-started along the path. Its Poisson loss takes no offset."""

from functools import partial

import numpy as np
import skglm

from benchmarks.contenders import shared


def path(w):
    if w.model == "multitask":
        solve = skglm.MultiTaskLasso(fit_intercept=False).path
        return shared.centred_path(solve, w)
    if w.model == "group":
        weights = np.full(w.X.shape[1] // w.group_size, np.sqrt(w.group_size))
        model = partial(skglm.GroupLasso, w.group_size, weights=weights)
    else:
        model = skglm.SparseLogisticRegression
    return shared.warm_started(partial(model, warm_start=True), w)
