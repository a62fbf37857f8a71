"""Random tables with the features that break solvers, and the ways of passing one to `fit`."""

import tempfile

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse as sp


class Dice:
    """A generator that remembers the name of every chance that came up."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.traits = []

    def chance(self, probability, trait):
        if happens := self.rng.random() < probability:
            self.traits.append(trait)
        return happens

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def magnitude(self, low, high, size=None):
        return 10 ** self.rng.uniform(low, high, size)


def draw_shape(dice):
    """Mostly small, for speed; the others reach the solvers' paths for wide and for long data."""
    whole = dice.rng.integers
    if dice.chance(0.04, "wide"):
        return whole(10, 50), whole(65, 130)
    if dice.chance(0.01, "very wide"):
        return whole(10, 40), whole(410, 900)
    if dice.chance(0.005, "long"):
        return whole(4000, 9000), whole(15, 40)
    if dice.chance(0.05, "tiny"):
        return whole(1, 6), whole(1, 5)
    return whole(8, 70), whole(1, 13)


def draw_columns(dice, n, p):
    """Columns of about unit size."""
    rng = dice.rng
    X = rng.normal(size=(n, p)) + dice.pick(0, 1, 5) * rng.normal(size=(n, 1))
    if dice.chance(0.15, "ties"):
        X = np.sign(X) if rng.random() < 0.5 else X.round()
    if dice.chance(0.25, "zeros"):
        X *= rng.random((n, p)) < rng.uniform(0.1, 0.6)
    if dice.chance(0.08, "indicators"):
        count = rng.integers(1, min(p, 8) + 1)
        X[:, :count] = rng.integers(count, size=(n, 1)) == np.arange(count)
    if dice.chance(0.04, "powers"):
        count = min(p, 8)
        X[:, :count] = rng.random((n, 1)) ** np.arange(1, count + 1)
    source, copy = rng.integers(p, size=(2, 1 + p // 5))
    if dice.chance(0.15, "duplicate"):
        X[:, copy] = X[:, source] * dice.pick(1, 1, -1, 2)
    elif dice.chance(0.15, "nearly collinear"):
        X[:, copy] = X[:, source] + dice.magnitude(-12, -3) * rng.normal(size=(n, copy.size))
    if dice.chance(0.12, "constant"):
        X[:, rng.integers(p)] = dice.pick(0, 1, 0.1, -7.3)
    if dice.chance(0.05, "repeated rows"):
        X = X[rng.integers(n, size=n)]
    return X


def in_odd_units(dice, X, name):
    p = X.shape[1]
    if dice.chance(0.15, f"large means in {name}"):
        X = X + dice.magnitude(1, 9, p) * (dice.rng.random(p) < 0.6)
    if dice.chance(0.15, f"{name} scaled"):
        X = X * dice.magnitude(-12, 12)
    elif dice.chance(0.15, f"{name} scaled by column"):
        X = X * dice.magnitude(-12, 12, p)
    return X


def draw_targets(dice, X, family, k):
    """A column for each target; for a multinomial, an indicator for each class."""
    rng, (n, p) = dice.rng, X.shape
    eta = X @ (rng.normal(size=(p, k)) * (rng.random((p, 1)) < max(0.1, min(0.6, 8 / p))))
    eta = (eta - eta.mean(axis=0)) / (eta.std() or 1.0)
    if family == "gaussian":
        y = eta + dice.pick(1, 1, 0.3, 0.01, 1e-8, 0) * rng.normal(size=(n, k))
        if dice.chance(0.08, "tied y"):
            y = y.round()
        if dice.chance(0.01, "constant y"):
            y[:] = 3.0
        return in_odd_units(dice, y, "y")
    if family == "multinomial":
        return np.eye(k)[(eta + rng.gumbel(size=(n, k))).argmax(axis=1)]
    if family == "binomial":
        return (dice.pick(1, 3) * eta > rng.logistic(size=(n, k))) * 1.0
    mean = np.exp(eta.clip(-4, 4))
    y = rng.gamma(2, mean) if family == "gamma" else rng.poisson(mean) * 1.0
    return y * dice.magnitude(-6, 6) if dice.chance(0.2, "y scaled") else y


def draw_weights(dice, n):
    if not dice.chance(0.4, "weights"):
        return None
    wide = dice.chance(0.4, "weights over twelve orders")
    weights = dice.magnitude(-6, 6, n) if wide else dice.rng.uniform(0.2, 3, n)
    if dice.chance(0.3, "zero weights"):
        weights[1:] *= dice.rng.random(n - 1) < 0.8
    return weights


def _mapped(X):
    with tempfile.TemporaryFile() as file:
        X.tofile(file)
        return np.memmap(file, X.dtype, "r", shape=X.shape)


def _scrambled(X):
    """Every entry in two halves, in no order."""
    rows, columns = (np.tile(index[::-1], 2) for index in X.nonzero())
    return sp.coo_array((X[rows, columns] / 2, (rows, columns)), shape=X.shape)


def _names(X):
    return [f"x{j}" for j in range(X.shape[1])]


KINDS = {
    "array": np.array,
    "fortran": lambda X: np.array(X, order="F"),
    "strided": lambda X: X.repeat(2, axis=1)[::-1].copy()[::-1, ::2],
    "float32": lambda X: X.astype(np.float32),
    "integer": lambda X: X.astype(np.int64),
    "memory map": _mapped,
    "csr": sp.csr_array,
    "csc": sp.csc_matrix,
    "coo": _scrambled,
    "pandas": lambda X: pd.DataFrame(X, columns=_names(X)),
    "polars": lambda X: pl.DataFrame(X, schema=_names(X), orient="row"),
    "dask": lambda X: da.from_array(X.copy(), (1 + len(X) // 3, -1), name=False),
}


def representable(X, kind):
    """The values that X has once it is of this kind."""
    if kind == "integer":
        return (4 * X).round().clip(-(2**52), 2**52)
    return X.astype(np.float32).astype(np.float64) if kind == "float32" else X
