"""What a case is, and the data that cases draw on, which is unlike the main workloads'."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Case:
    """`prepare(*size)` makes the input, and returns our call and then the alternative's."""

    name: str
    alternative: str
    sizes: dict[str, tuple]
    prepare: Callable


CASES: list[Case] = []


def case(name: str, alternative: str = "scikit-learn", **sizes: tuple) -> Callable:
    def register(prepare: Callable) -> Callable:
        CASES.append(Case(name, alternative, sizes, prepare))
        return prepare

    return register


@cache
def dense(rows: int, columns: int, targets: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Columns that share three factors, with unequal means and scales, in C order."""
    rng = np.random.default_rng([rows, columns])
    X = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns)) / 3
    X += rng.normal(size=X.shape)
    X = X * rng.uniform(0.5, 2, columns) + rng.normal(size=columns)
    return X, _response(X, targets, rng)


@cache
def counts(rows: int, columns: int, targets: int = 0) -> tuple[sparse.csr_array, np.ndarray]:
    """Like tf-idf: about thirty words a row, some far commoner than others, in rows of norm 1."""
    rng = np.random.default_rng([rows, columns])
    words = (columns ** rng.uniform(size=30 * rows)).astype(np.int32) - 1
    places = np.repeat(np.arange(rows, dtype=np.int32), 30), words
    X = sparse.csr_array((np.log(2.0 + words), places), shape=(rows, columns))
    X = sparse.csr_array(sparse.diags_array(1 / sparse.linalg.norm(X, axis=1)) @ X)
    X.sort_indices()
    return X, _response(X, targets, rng)


@cache
def one_hot(rows: int, columns: int, targets: int = 0) -> tuple[sparse.csr_array, np.ndarray]:
    """Six categories with every level encoded, so that the columns are dependent."""
    rng, levels = np.random.default_rng([rows, columns]), columns // 6
    codes = (levels * (rng.uniform(size=(rows, 6)) ** 2 + np.arange(6))).astype(np.int32)
    starts = np.arange(0, codes.size + 1, 6, dtype=np.int32)
    X = sparse.csr_array((np.ones(codes.size), codes.ravel(), starts), shape=(rows, columns))
    return X, _response(X, targets, rng)


def classes(y: np.ndarray, count: int = 2) -> np.ndarray:
    """Equally common classes, in the order of y."""
    return np.searchsorted(np.quantile(y, np.arange(1, count) / count), y)


def _response(X, targets: int, rng: np.random.Generator) -> np.ndarray:
    """A tenth of the first 300 columns matter, and explain two thirds of the variance."""
    first = min(X.shape[1], 300)
    true = rng.choice(first, max(3, first // 10), replace=False)
    signal = X[:, true] @ rng.normal(size=(true.size, max(targets, 1)))
    y = signal / signal.std(axis=0) + np.sqrt(0.5) * rng.normal(size=signal.shape)
    return y if targets else y[:, 0]
