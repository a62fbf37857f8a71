"""adelie, made to solve the whole path."""

import adelie
import numpy as np
import scipy.sparse as sp

from benchmarks.problem import N_FOLDS, Answer, Call


def _problem(w, threads):
    matrix = adelie.matrix.sparse if sp.issparse(w.X) else adelie.matrix.dense
    family = {"lasso": "gaussian", "group": "gaussian", "multitask": "multigaussian"}
    return {
        "X": matrix(w.X, method="naive", n_threads=threads),
        "glm": getattr(adelie.glm, family.get(w.model, w.model))(np.ascontiguousarray(w.y)),
        "n_threads": threads,
        "early_exit": False,
        "progress_bar": False,
    }


def path(w, threads):
    p, n_targets = w.X.shape[1], w.targets.shape[1]
    groups = np.arange(0, p, w.group_size)
    arguments = _problem(w, threads) | {
        "groups": groups,
        "penalty": np.full(len(groups), np.sqrt(w.group_size)),
        "alpha": w.l1_ratio,
        "offsets": w.offset,
        "lmda_path": w.alphas / n_targets,  # its loss is a mean over the targets too
    }

    def read(state):
        coefs = state.betas.toarray().reshape(-1, p, n_targets).transpose(0, 2, 1)
        return Answer(w.alphas, coefs, state.intercepts)

    return Call(lambda: adelie.grpnet(**arguments), read)


def cv(w, threads):
    """It takes neither a grid nor folds, but builds the same grid and draws as many folds."""
    problem, depth = _problem(w, threads), w.alphas[-1] / w.alphas[0]

    def run():
        search = adelie.cv_grpnet(**problem, min_ratio=depth, n_folds=N_FOLDS, seed=0)
        return adelie.grpnet(**problem, lmda_path=search.lmdas[: search.best_idx + 1])

    return Call(run, lambda s: Answer(s.lmdas[-1:], s.betas[-1].toarray(), s.intercepts[-1]))
