"""A generalised linear model's path, by whichever route suits the shape of the problem."""

import numpy as np

from shrinkage.matrices.sparse import Sparse
from shrinkage.problem.elastic_net import ElasticNetPenalty
from shrinkage.problem.likelihood import Likelihood
from shrinkage.runtime.arrays import Array
from shrinkage.runtime.progress import advance, steps
from shrinkage.solvers.glm.method import GlmMethod
from shrinkage.solvers.glm.proof import certified, polished
from shrinkage.solvers.glm.wide_ridge import suits_rows, through_rows
from shrinkage.solvers.glm.working_problem import GlmPenalty
from shrinkage.solvers.solution import Solution, Stopping
from shrinkage.solvers.working_set import follow_path


def glm_path(
    loss: Likelihood, penalty: GlmPenalty, alphas: Array, stopping: Stopping, start: Array
) -> Solution:
    """Solve at decreasing alphas, from `start`, of shape (outputs, features)."""
    if isinstance(penalty, ElasticNetPenalty) and suits_rows(loss, penalty, alphas):
        with steps(np.inf):
            solution = through_rows(loss, penalty, alphas, stopping)
        if solution is not None:
            advance(1.0)
            return solution
    method = GlmMethod(loss, penalty, stopping, alphas)
    if _needs_no_screening(loss, penalty, alphas):
        result = method.solve(np.arange(loss.n_features), alphas, start)
        advance(1.0)
        solution = certified(loss, penalty, alphas, *result, stopping)
    else:
        solution = follow_path(
            loss, penalty, alphas, method, stopping.tol, start, margin=method.margin
        )
    return polished(loss, penalty, alphas, solution, stopping)


def _needs_no_screening(loss: Likelihood, penalty: GlmPenalty, alphas: Array) -> bool:
    """Whether nothing can be left out, or taking all the features costs but a few passes."""
    size, (k, n) = loss.n_features * loss.n_outputs, loss.y.shape
    if not (alphas[0] > 0 and penalty.selects.any()):
        return True
    cheap = size <= min(n / 2, 300 * k, 2000)
    if isinstance(X := loss.design.X, Sparse) and isinstance(penalty, ElasticNetPenalty):
        cheap |= k * X.n_stored <= 5e4  # Gathering columns would take longer than the passes.
    return size <= 32 or (alphas.size == 1 and cheap)
