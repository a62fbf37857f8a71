"""Time the `shrinkage` command from start to exit, on Linux, beside a script that does less.

The script reads the table with pandas and fits scikit-learn's `LassoCV`. The command also tests its
model on five outer folds. Times are the best of a few runs; memory is the process's whole peak.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import shrinkage

WIDTH, BLOCK = 50, 100_000
COMMAND = [sys.executable, "-m", "shrinkage"]
SCRIPT = """
import sys, pandas
from sklearn.linear_model import LassoCV
table = pandas.read_csv(sys.argv[1])
LassoCV().fit(table.drop(columns="y"), table["y"])
"""


def write_table(path: Path, rows: int) -> None:
    """Columns with a correlation of a half, ten of which matter, to six decimal places."""
    rng, names = np.random.default_rng(0), [f"x{j}" for j in range(WIDTH)]
    with path.open("wb") as file:
        for start in range(0, rows, BLOCK):
            X = np.sqrt(0.5) * (rng.normal(size=(BLOCK, WIDTH)) + rng.normal(size=(BLOCK, 1)))
            y = X[:, :10] @ np.linspace(-1, 1, 10) + rng.normal(size=BLOCK)
            block = pl.DataFrame(X, names).with_columns(y=y).head(rows - start)
            block.write_csv(file, include_header=not start, float_precision=6)


def measure(arguments: list, runs: int) -> tuple[float, float]:
    """Seconds and gigabytes."""
    results = []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, arguments)
        results.append((time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9))
    return min(results)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.command", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=2)
    args = parser.parse_args()

    compileall.compile_dir(shrinkage.__path__[0], quiet=1)  # As installing does.
    print("| Command | Time | Memory | Target |\n| --- | ---: | ---: | --- |")

    def show(name: str, result: tuple[float, float], target: str = "") -> None:
        print(f"| {name} | {result[0]:.2f} s | {result[1]:.2f} GB | {target} |", flush=True)

    show("`shrinkage --help`", measure([*COMMAND, "--help"], 5), "under 0.3 s")
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder) / "table.csv", args.rows)
        size, fit = f"{args.rows:,} × {WIDTH}", [*COMMAND, "fit", path, "--target", "y"]
        script = measure([sys.executable, "-c", SCRIPT, path], args.runs)
        show(f"pandas and `LassoCV`, {size}", script)
        ours = measure(fit, args.runs)
        show(f"`shrinkage fit`, {size}", ours, f"2 times as fast: {script[0] / ours[0]:.1f}")
        show("the same, streamed", measure([*fit, "--memory", "0.001"], args.runs))


if __name__ == "__main__":
    main()
