"""Transformers, saved models and the commands, which are timed from start to exit."""

import compileall
import pickle
import subprocess
import sys
import tempfile
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, signal

import shrinkage
from benchmarks.everyday import script
from benchmarks.everyday.cases import case, dense

FOLDER = tempfile.TemporaryDirectory()
SIZES = {"small": (300, 8), "large": (60_000, 30)}
SCRIPT = "a pandas and scikit-learn script"


@cache
def mixed(rows: int, columns: int) -> pd.DataFrame:
    """Numbers, a few of them missing, and three categories of 3, 12 and 40 levels."""
    X, y = dense(rows, columns)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(X.round(4), columns=[f"x{j}" for j in range(columns)])
    frame.loc[rng.random(rows) < 0.03, "x1"] = np.nan
    for count in 3, 12, 40:
        codes = (count * rng.random(rows) ** 2).astype(int)
        frame[f"kind{count}"] = [f"level {code}" for code in codes]
        y = y + rng.normal(0, 0.3, count)[codes]
    return frame.assign(y=y.round(4))


@case("TableEncoder", "`ColumnTransformer`", small=(300, 8), large=(300_000, 30))
def _(rows, columns):
    X = mixed(rows, columns).drop(columns="y")
    return (
        lambda: shrinkage.TableEncoder().fit_transform(X),
        lambda: script.encoder().fit_transform(X),
    )


@case("FourierFeatures", "statsmodels", small=(300, 3), large=(500_000, 10))
def _(rows, harmonics):
    from statsmodels.tsa.deterministic import Fourier

    times = np.arange(rows)
    ours = shrinkage.FourierFeatures(periods=[365.25], harmonics=harmonics)
    return lambda: ours.fit_transform(times), lambda: Fourier(365.25, harmonics).in_sample(times)


@case("FourierFeatures, search", "`periodogram` and `curve_fit`", small=(300,), large=(200_000,))
def _(rows):
    times = np.arange(rows)
    y = np.sin(times / 4.3) + np.cos(times / 1.7) / 2 + np.random.default_rng(0).normal(size=rows)

    def wave(t, frequency, a, b):
        return a * np.cos(2 * np.pi * frequency * t) + b * np.sin(2 * np.pi * frequency * t)

    def search():
        rest = signal.detrend(y)
        for _ in range(2):
            frequencies, power = signal.periodogram(rest, nfft=5 * rows)
            best = optimize.curve_fit(wave, times, rest, [frequencies[power.argmax()], 1, 1])[0]
            rest = rest - wave(times, *best)

    return lambda: shrinkage.FourierFeatures(n_cycles=2).fit(times, y), search


@case("load_star", "`read_csv`", small=(600, 2))
def _(*_):
    path = files("shrinkage.datasets") / "star.csv"
    return shrinkage.datasets.load_star, lambda: pd.read_csv(path).to_numpy().T


def run(module: str, *arguments) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True, capture_output=True)


@cache
def table(rows: int, columns: int) -> Path:
    # Installing does this, and did it for the script's libraries; an editable install does not.
    compileall.compile_dir(shrinkage.__path__[0], quiet=1)
    mixed(rows, columns).to_csv(path := Path(FOLDER.name) / f"{rows}x{columns}.csv", index=False)
    return path


def fits(*options):
    def prepare(*size):
        path = table(*size)
        ours, theirs = path.with_suffix(".json"), path.with_suffix(".pickle")
        return (
            lambda: run("shrinkage", "fit", path, "--target", "y", "--save", ours, *options),
            lambda: run(script.__name__, "fit", path, theirs, *options[1:]),
        )

    return prepare


@cache
def models(*size) -> tuple[Path, Path]:
    for fit in fits()(*size):
        fit()
    return table(*size).with_suffix(".json"), table(*size).with_suffix(".pickle")


case("shrinkage fit", SCRIPT, **SIZES)(fits())
case("shrinkage fit --report", SCRIPT, **SIZES)(fits("--report", Path(FOLDER.name) / "report.html"))


@case("shrinkage predict", SCRIPT, small=(300, 8), large=(300_000, 30))
def _(rows, columns):
    (ours, theirs), path = models(300, columns), table(rows, columns)
    return (
        lambda: run("shrinkage", "predict", ours, path),
        lambda: run(script.__name__, "predict", path, theirs),
    )


@case("load", "`pickle.load`", small=(300, 8), large=(100, 1_000))
def _(*size):
    ours, theirs = models(*size)
    return lambda: shrinkage.load(ours), lambda: pickle.loads(theirs.read_bytes())
