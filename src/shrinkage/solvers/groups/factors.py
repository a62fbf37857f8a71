"""The factors that many columns share, which make block descent crawl unless they are split off."""

from dataclasses import dataclass

import numpy as np

from shrinkage.runtime.arrays import Array
from shrinkage.solvers.groups.problem import GroupProblem

# The largest rank of the sketch in which factors are sought.
SKETCH = 32


@dataclass(frozen=True)
class Factors:
    """G = G₀ + VV', where G₀ is positive semidefinite."""

    loadings: Array  # V'
    directions: Array  # which G takes to the loadings
    stiffness: Array  # how many times G exceeds G₀ in each direction

    @classmethod
    def none(cls, n_features: int) -> Factors:
        return cls(np.empty((0, n_features)), np.empty((0, n_features)), np.empty(0))


def common_factors(problem: GroupProblem) -> Factors:
    """From Nyström's approximation to the correlations, which never exceeds them."""
    norms = problem.column_norms
    if (rank := min(norms.size // 8, SKETCH)) < 4:
        return Factors.none(norms.size)
    chosen = np.arange(rank) * norms.size // rank
    sample = problem.rows(chosen) / norms / norms[chosen, None]
    images = problem.times(sample / norms) / norms
    values, vectors = np.linalg.eigh(images @ sample.T)
    kept = values > 1e-10 * values[-1]
    whitening = (vectors[:, kept] / np.sqrt(values[kept])).T
    root = whitening @ images
    values, vectors = np.linalg.eigh(root @ root.T)
    # A factor is brought down to a little above the bulk of the spectrum.
    level = 3 * max(values[-min(3 * rank // 4, values.size)], 0.03)
    strong = values > 2 * level
    mixture = (vectors[:, strong] * np.sqrt(1 - level / values[strong])).T @ whitening
    return Factors(mixture @ images * norms, mixture @ sample / norms, values[strong] / level)
