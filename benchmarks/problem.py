"""A problem and its answer, and the plain files that carry them to a peer in any language.

This module is imported in the peers' environments, so it needs only NumPy and SciPy.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

N_ALPHAS = 100
N_FOLDS = 10


class Unavailable(Exception):
    """Something that a row needs is missing. The run reports it and goes on."""


@dataclass(frozen=True)
class Workload:
    """A penalised problem: mean loss + alpha × penalty, with a free intercept.

    `model` is "lasso", "binomial", "multinomial", "poisson", "group" or "multitask".
    """

    X: np.ndarray | sp.csc_array
    y: np.ndarray
    model: str = "lasso"
    l1_ratio: float = 1.0
    group_size: int = 1  # groups are runs of adjacent columns
    offset: np.ndarray | None = None
    alphas: np.ndarray | None = None

    @property
    def fold_ids(self) -> np.ndarray:
        return np.random.default_rng(0).permutation(len(self.y)) % N_FOLDS

    @property
    def folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        ids = self.fold_ids
        return [(np.flatnonzero(ids != k), np.flatnonzero(ids == k)) for k in range(N_FOLDS)]

    @property
    def targets(self) -> np.ndarray:
        """y with one column for each target or class."""
        if self.model == "multinomial":
            return np.eye(self.y.max() + 1)[self.y]
        return self.y.reshape(len(self.y), -1)

    def block_norms(self, values: np.ndarray) -> np.ndarray:
        """The Euclidean norm of each penalised block of a (features, targets) array."""
        size = values.shape[1] if self.model == "multitask" else self.group_size
        return np.linalg.norm(values.reshape(-1, size), axis=1)

    def with_grid(self, depth: float) -> Workload:
        """Add alphas from the largest useful one down to `depth` times it."""
        Y = self.targets
        exposure = np.ones((len(Y), 1)) if self.offset is None else np.exp(self.offset)[:, None]
        residual = Y - exposure * Y.sum(axis=0) / exposure.sum()
        largest = self.block_norms(self.X.T @ residual).max()
        largest /= len(Y) * self.l1_ratio * np.sqrt(self.group_size)
        return replace(self, alphas=largest * np.geomspace(1, depth, N_ALPHAS))

    def save(self, folder: Path) -> None:
        """Write each array as raw bytes, column by column, and the rest as JSON."""
        arrays = {"y": self.y, "alphas": self.alphas, "offset": self.offset, "folds": self.fold_ids}
        if sp.issparse(self.X):
            arrays |= {"data": self.X.data, "indices": self.X.indices, "indptr": self.X.indptr}
        else:
            arrays["X"] = self.X
        layout = {}
        for name, array in arrays.items():
            if array is not None:
                dtype = "float64" if array.dtype.kind == "f" else "int32"
                array.astype(dtype, copy=False).T.tofile(folder / name)
                layout[name] = {"dtype": dtype, "shape": array.shape}
        settings = {"model": self.model, "l1_ratio": self.l1_ratio, "group_size": self.group_size}
        header = {"arrays": layout, "shape": self.X.shape, "settings": settings}
        (folder / "problem.json").write_text(json.dumps(header))

    @classmethod
    def read(cls, folder: Path) -> Workload:
        header = json.loads((folder / "problem.json").read_text())
        arrays = {
            name: np.fromfile(folder / name, array["dtype"]).reshape(array["shape"], order="F")
            for name, array in header["arrays"].items()
        }
        del arrays["folds"]
        if "X" not in arrays:
            parts = tuple(arrays.pop(name) for name in ("data", "indices", "indptr"))
            arrays["X"] = sp.csc_matrix(parts, shape=header["shape"])
        return cls(**arrays, **header["settings"])


class Answer(NamedTuple):
    alphas: np.ndarray
    coefs: np.ndarray  # (alphas, targets, features)
    intercepts: np.ndarray  # (alphas, targets)

    def save(self, folder: Path) -> None:
        for name, values in self._asdict().items():
            np.asarray(values, dtype=float).tofile(folder / f"answer.{name}")

    @classmethod
    def read(cls, folder: Path) -> Answer:
        alphas, coefs, intercepts = (np.fromfile(folder / f"answer.{n}") for n in cls._fields)
        intercepts = intercepts.reshape(len(alphas), -1)
        return cls(alphas, coefs.reshape(*intercepts.shape, -1), intercepts)


class Call(NamedTuple):
    """What a job returns, once it has prepared its input. Only `run` is timed."""

    run: Callable[[], Any]
    read: Callable[[Any], Answer] | None = None  # from the result of `run`
