"""Judge an answer from its coefficients alone: tolerances mean different things in each package."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax, xlogy

from benchmarks.problem import Answer, Workload


class Family(NamedTuple):
    """A loss A(η) − yη + A*(y), elementwise on arrays of shape (alphas, targets, rows)."""

    cumulant: Callable  # A
    conjugate: Callable  # A*
    mean: Callable  # A'


GAUSSIAN = Family(lambda eta: eta**2 / 2, lambda mu: mu**2 / 2, lambda eta: eta)
FAMILIES = {
    "binomial": Family(
        lambda eta: np.logaddexp(0, eta), lambda mu: xlogy(mu, mu) + xlogy(1 - mu, 1 - mu), expit
    ),
    "multinomial": Family(
        lambda eta: logsumexp(eta, axis=1, keepdims=True),
        lambda mu: xlogy(mu, mu),
        lambda eta: softmax(eta, axis=1),
    ),
    "poisson": Family(np.exp, lambda mu: xlogy(mu, mu) - mu, np.exp),
}


def worst_gap(w: Workload, answer: Answer, ridge: bool = False) -> float:
    """The largest duality gap along the path, relative to the objective."""
    alphas, l1_ratio = (answer.alphas / len(w.y), 0.0) if ridge else (answer.alphas, w.l1_ratio)
    chunks = [slice(start, start + 10) for start in range(0, len(alphas), 10)]
    gaps = [_gaps(w, alphas[c], l1_ratio, answer.coefs[c], answer.intercepts[c]) for c in chunks]
    return float(np.concatenate(gaps).max())


def _gaps(w: Workload, alphas, l1_ratio, coefs, intercepts) -> np.ndarray:
    family, Y = FAMILIES.get(w.model, GAUSSIAN), w.targets.T[None]
    n, p = w.X.shape
    offset = 0.0 if w.offset is None else w.offset
    l1, l2 = alphas * l1_ratio * np.sqrt(w.group_size), alphas * (1 - l1_ratio)

    def mean(terms):
        return terms.sum(axis=(1, 2)) / n

    def norms(arrays):
        return np.array([w.block_norms(array.T) for array in arrays])

    eta = (coefs.reshape(-1, p) @ w.X.T).reshape(len(alphas), -1, n)
    eta = np.ascontiguousarray(eta + intercepts[..., None] + offset)
    saturated, sizes = mean(family.conjugate(Y)), norms(coefs)
    primal = mean(family.cumulant(eta)) - mean(Y * eta) + saturated
    primal += l1 * sizes.sum(axis=1) + l2 * (sizes**2).sum(axis=1) / 2

    theta = Y - _balanced_means(family, eta, Y)
    scores = norms((theta.reshape(-1, n) @ w.X).reshape(coefs.shape) / n)
    if l1_ratio == 1:
        theta *= (l1 / np.maximum(scores.max(axis=1), l1))[:, None, None]
        excess = 0.0
    else:
        excess = (np.maximum(scores - l1[:, None], 0) ** 2).sum(axis=1) / (2 * l2)
    dual = saturated - mean(family.conjugate(Y - theta)) - mean(theta * offset) - excess
    return np.abs(primal - dual) / primal


def _balanced_means(family: Family, eta: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """The means at the best intercepts: a dual point must sum to zero."""
    wanted = Y.mean(axis=2, keepdims=True)
    if family is GAUSSIAN:
        return eta + wanted - eta.mean(axis=2, keepdims=True)
    for _ in range(1000):  # iterative scaling
        mu = family.mean(eta)
        shift = np.log(wanted / mu.mean(axis=2, keepdims=True))
        if np.abs(shift).max() < 1e-12:
            break
        eta = eta + shift
    return mu


def coefficient_error(answer: Answer, exact: Answer) -> float:
    """The worst ‖β − β*‖ / ‖β*‖ over the answer's alphas, leaving out the empty model."""
    nearest = np.abs(answer.alphas[:, None] - exact.alphas).argmin(axis=1)
    sizes = np.linalg.norm(exact.coefs, axis=(1, 2))
    errors = np.linalg.norm(answer.coefs - exact.coefs[nearest], axis=(1, 2))
    counted = sizes[nearest] > 1e-6 * sizes.max()
    return float(np.max(errors[counted] / sizes[nearest][counted], initial=0))


def exact_ridge(w: Workload, alpha: float) -> Answer:
    """Ridge, or the shortest least-squares solution, on the smaller side of a dense X."""
    X, y = w.X - w.X.mean(axis=0), w.y - w.y.mean()
    tall = X.shape[0] >= X.shape[1]
    gram = X.T @ X if tall else X @ X.T
    inverse = np.linalg.pinv(gram + alpha * np.eye(len(gram)), rcond=1e-12, hermitian=True)
    coef = inverse @ (X.T @ y) if tall else X.T @ (inverse @ y)
    intercept = w.y.mean() - w.X.mean(axis=0) @ coef
    return Answer(np.array([alpha]), coef[None, None], np.array([[intercept]]))
