"""Time a new process's first fit: with no kernels cached, and then with them."""

import compileall
import os
import subprocess
import sys
import tempfile
import time

import shrinkage

SCRIPT = """
import numpy as np, scipy.sparse as sp
from {package} import {name}
rng = np.random.default_rng(0)
X = {data}
y = X @ (rng.normal(size=X.shape[1]) * (np.arange(X.shape[1]) < 20)) + rng.normal(size=X.shape[0])
{name}({options}).fit(X, {target})
"""
SMALL, DENSE = "rng.normal(size=(400, 10))", "rng.normal(size=(3000, 100))"
SPARSE = "sp.random_array((3000, 3000), density=0.01, rng=rng)"
SEARCH = "l1_ratios=[1], scoring='neg_log_loss'"
FITS = [
    ("Lasso", "0.01", SMALL, "y"),
    ("LassoCV", "", SPARSE, "y"),
    ("Ridge", "", SPARSE, "y"),
    ("MultiTaskLassoCV", "", DENSE, "np.c_[y, y**2]"),
    ("LogisticRegression", "", DENSE, "y > 0"),
    ("LogisticRegression", "l1_ratio=1", SPARSE, "y > 0"),
    ("LogisticRegressionCV", SEARCH, DENSE, "y > 0"),
]


def seconds(package: str, fit: tuple[str, ...], cache: str) -> float:
    words = dict(zip(["name", "options", "data", "target"], fit, strict=True))
    command = [sys.executable, "-c", SCRIPT.format(package=package, **words)]
    start = time.perf_counter()
    subprocess.run(command, check=True, env=os.environ | {"NUMBA_CACHE_DIR": cache})
    return time.perf_counter() - start


def main() -> None:
    compileall.compile_dir(shrinkage.__path__[0], quiet=1)  # as installing does
    print("| Fit | X | Seconds spent compiling |\n| --- | --- | ---: |")
    for fit in FITS:
        with tempfile.TemporaryDirectory() as cache:
            first, later = (seconds("shrinkage", fit, cache) for _ in range(2))
            kind = "sparse" if fit[2] == SPARSE else "dense"
            print(f"| `{fit[0]}({fit[1]})` | {kind} | {first - later:.1f} |", flush=True)
            if fit is FITS[0]:
                packages = "shrinkage", "sklearn.linear_model"
                turns = [[seconds(package, fit, cache) for package in packages] for _ in range(5)]
    ours, theirs = map(min, zip(*turns, strict=True))
    print(f"\nImporting and fitting the first: {ours:.2f} s, {ours / theirs:.2f} × scikit-learn.")


if __name__ == "__main__":
    main()
