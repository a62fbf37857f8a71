"""The data that every contender is given: `load("tall")` returns a seeded `Workload`."""

import os
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import expit, softmax

from benchmarks.problem import Unavailable, Workload

N_TARGETS = 5


def standardised(X: np.ndarray) -> np.ndarray:
    X = np.asfortranarray(X, dtype=float)
    X -= X.mean(axis=0)
    X /= np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))
    return X


def autoregressive(rng: np.random.Generator, n: int, p: int) -> np.ndarray:
    """Rows that are AR(1) across the columns, plus a term common to the row."""
    X = rng.standard_normal((p, n)).T
    for j in range(1, p):
        X[:, j] = 0.7 * X[:, j - 1] + np.sqrt(1 - 0.7**2) * X[:, j]
    X += 0.5 * rng.standard_normal((n, 1))
    return standardised(X)


def blocks(rng: np.random.Generator, n: int, p: int) -> np.ndarray:
    """Blocks of 50 columns, with correlation 0.99 inside each."""
    shared = rng.standard_normal((n, p // 50)).repeat(50, axis=1)
    return standardised(np.sqrt(0.99) * shared + 0.1 * rng.standard_normal((n, p)))


def counts(rng: np.random.Generator, n: int, p: int) -> sp.csc_array:
    """75 counts a row, spread over the columns like words over a vocabulary."""
    frequency = 1 / (np.arange(p) + 50)
    columns = rng.choice(p, size=75 * n, p=frequency / frequency.sum()).astype(np.int32)
    rows = np.arange(n, dtype=np.int32).repeat(75)
    return sp.csc_array((np.ones(75 * n), (rows, columns)), shape=(n, p))


def simulate(n, p, n_true, depth, design=autoregressive, **problem) -> Workload:
    """A target driven by `n_true` features (or groups) of a random design."""
    rng = np.random.default_rng(0)
    X = design(rng, n, p)
    model, size = problem.get("model", "lasso"), problem.get("group_size", 1)
    width = N_TARGETS if model in ("multinomial", "multitask") else 1
    coefs = np.zeros((p // size, size, width))
    places = rng.choice(2000 if sp.issparse(X) else len(coefs), n_true, replace=False)
    coefs[places] = rng.standard_normal((n_true, size, width))
    signal = X @ coefs.reshape(p, width)
    signal = ((signal - signal.mean(axis=0)) / signal.std(axis=0)).squeeze()
    if model == "binomial":
        y = rng.binomial(1, expit(2 * signal)).astype(float)
    elif model == "multinomial":
        y = rng.multinomial(1, softmax(2 * signal, axis=1)).argmax(axis=1)
    else:
        y = signal + np.sqrt(1 / 3) * rng.standard_normal(signal.shape)
    return Workload(X, y, **problem).with_grid(depth)


def data_file(name: str) -> Path:
    if "SHRINKAGE_DATA" not in os.environ:
        raise Unavailable("SHRINKAGE_DATA does not name the folder of real data sets")
    return Path(os.environ["SHRINKAGE_DATA"]) / name


def table(file, target, depth, drop=(), **problem) -> Workload:
    """A real table: text one-hot, missing numbers at their medians, all standardised."""
    frame = pd.read_csv(data_file(file), keep_default_na=False, na_values=[""])
    y = frame.pop(target).to_numpy(float)
    frame = pd.get_dummies(frame.drop(columns=list(drop)), dtype=float)
    X = standardised(frame.fillna(frame.median()).to_numpy(float, copy=True))
    return Workload(X, y, **problem).with_grid(depth)


def reviews() -> Workload:
    X = sp.csc_array(sp.load_npz(data_file("we8there.npz")), dtype=float)
    y = pd.read_csv(data_file("we8there_ratings.csv"))["Overall"].to_numpy(float)
    return Workload(X, y).with_grid(1e-2)


def claims() -> Workload:
    """Motor claims by exposure: four standardised numbers and 594 sparse indicators."""
    frame = pd.read_csv(data_file("bemtpl97.csv.gz"))
    numbers = standardised(frame[["ageph", "bm", "power", "agec"]].to_numpy(float, copy=True))
    levels = frame[["coverage", "sex", "fuel", "use", "fleet", "postcode"]].astype(str)
    indicators = pd.get_dummies(levels, sparse=True, dtype=float).sparse.to_coo()
    X = sp.csc_array(sp.hstack([sp.coo_matrix(numbers), indicators]))
    y, offset = frame["nclaims"].to_numpy(float), np.log(frame["expo"].to_numpy())
    return Workload(X, y, "poisson", offset=offset).with_grid(1e-3)


def star() -> Workload:
    """The variable star on a constant and 200 pairs of sinusoids."""
    from shrinkage.datasets import load_star

    day, magnitude = load_star()
    angles = 2 * np.pi * np.outer(day, np.linspace(1 / 600, 0.5, 200))
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(day), -1)
    X = np.column_stack([np.ones(len(day)), waves])
    return Workload(X, np.asarray(magnitude, dtype=float), alphas=np.logspace(-3, 4, 30))


def collinear() -> Workload:
    from sklearn.datasets import make_regression

    X, y = make_regression(2000, 3, effective_rank=2, noise=10, random_state=0)
    return Workload(X, y).with_grid(1e-3)


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "small": partial(simulate, 442, 10, 5, 1e-3),
    "tall": partial(simulate, 100_000, 200, 20, 1e-3),
    "square": partial(simulate, 2000, 1000, 50, 1e-3),
    "wide": partial(simulate, 500, 20_000, 50, 1e-2),
    "big": partial(simulate, 6000, 4000, 50, 1e-3),
    "sparse": partial(simulate, 20_000, 50_000, 200, 1e-2, counts),
    "sparse-deep": partial(simulate, 20_000, 50_000, 200, 1e-3, counts),
    "logistic": partial(simulate, 5000, 500, 50, 1e-3, model="binomial"),
    "logistic-wide": partial(simulate, 300, 10_000, 20, 1e-2, model="binomial"),
    "multinomial": partial(simulate, 3000, 200, 20, 1e-3, model="multinomial"),
    "poisson": claims,
    "group": partial(simulate, 2000, 1000, 10, 1e-3, model="group", group_size=5),
    "multitask": partial(simulate, 1000, 2000, 50, 1e-2, model="multitask"),
    "star": star,
    "collinear": collinear,
    # Shapes between and beyond those above, to show up cliffs.
    "tall-10x-rows": partial(simulate, 1_000_000, 200, 20, 1e-3),
    "square-10x-rows": partial(simulate, 20_000, 1000, 50, 1e-3),
    "square-10x-columns": partial(simulate, 2000, 10_000, 50, 1e-2),
    "wide-10x-columns": partial(simulate, 500, 200_000, 50, 1e-2),
    "sparse-10x-rows": partial(simulate, 200_000, 50_000, 200, 1e-2, counts),
    "sparse-10x-columns": partial(simulate, 20_000, 500_000, 200, 1e-2, counts),
    "blocks": partial(simulate, 2000, 1000, 50, 1e-3, blocks),
    "blocks-wide": partial(simulate, 500, 20_000, 50, 1e-2, blocks),
    "enet-square": partial(simulate, 2000, 1000, 50, 1e-3, l1_ratio=0.1),
    "enet-wide": partial(simulate, 500, 20_000, 50, 1e-2, l1_ratio=0.1),
    "enet-sparse": partial(simulate, 20_000, 50_000, 200, 1e-2, counts, l1_ratio=0.1),
    "group-wide": partial(simulate, 500, 20_000, 10, 1e-2, model="group", group_size=5),
    "group-blocks": partial(simulate, 500, 20_000, 10, 1e-2, blocks, model="group", group_size=5),
    "group-100": partial(simulate, 2000, 1000, 3, 1e-3, model="group", group_size=100),
    "group-100-wide": partial(simulate, 500, 20_000, 3, 1e-2, model="group", group_size=100),
    "riboflavin": partial(table, "riboflavin.csv.gz", "y", 1e-2),
    "gasoline": partial(table, "gasoline.csv", "octane", 1e-3),
    "ames": partial(table, "ames.csv.gz", "SalePrice", 1e-3, drop=["Order", "PID"]),
    "diamonds": partial(table, "diamonds.csv.gz", "price", 1e-3),
    "leukemia": partial(table, "leukemia.csv.gz", "y", 1e-2, drop=["train"], model="binomial"),
    "we8there": reviews,
}


@lru_cache(maxsize=1)
def load(name: str) -> Workload:
    return WORKLOADS[name]()
