"""Time fits to a Dask array of up to 20,000,000 × 50 (8 GB), on Linux and the threaded scheduler.

The array is read from .npy files of 250,000 rows in a temporary folder. Each job runs in a process
of its own, once on two files to warm up and then timed (the best of three runs, but one of
dask-glm's). Memory is that process's whole peak.
dask-glm reads its data many times, so for that comparison both sides hold it in memory.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import dask.array as da
import numpy as np

from benchmarks.environments import ROOT, Contender, command, last_line
from benchmarks.problem import Unavailable

HEIGHT, WIDTH, ALPHA = 250_000, 50, 0.01
DASK_GLM = Contender("dask-glm", "scale", ("dask-glm==0.4.0",))


def write_part(folder: Path, part: int) -> None:
    """Columns with a correlation of a half, ten of which matter."""
    rng = np.random.default_rng(part)
    X = rng.standard_normal((HEIGHT, WIDTH))
    X += rng.standard_normal((HEIGHT, 1))
    X *= np.sqrt(0.5)
    np.save(folder / f"X{part}.npy", X)
    np.save(folder / f"y{part}.npy", X[:, :10] @ np.linspace(-1, 1, 10) + rng.normal(size=HEIGHT))


def stored(folder: Path, name: str, shape: tuple[int, ...], parts: int) -> da.Array:
    loads = [dask.delayed(np.load)(folder / f"{name}{part}.npy") for part in range(parts)]
    return da.concatenate([da.from_delayed(load, shape, np.float64) for load in loads])


def run_job(job: str, X: da.Array, y: da.Array) -> np.ndarray:
    if job == "gram":
        return (X.T @ X).compute().diagonal()
    if job == "dask-glm":
        from dask_glm import algorithms, families

        # The faster of its two lasso solvers. It minimises RSS + λ‖β‖₁, intercept and all.
        solve, penalty = algorithms.proximal_grad, 2 * len(y) * ALPHA
        return solve(X, y, family=families.Normal, lamduh=penalty, normalize=False)
    from shrinkage import Lasso, LassoCV

    return (LassoCV(cv=10) if job == "cv" else Lasso(ALPHA, fit_intercept=False)).fit(X, y).coef_


def time_job(job: str, folder: Path, parts: int) -> dict:
    from threadpoolctl import threadpool_limits

    times = []
    for count in (2, parts, parts, parts) if job != "dask-glm" else (2, parts):
        X, y = stored(folder, "X", (HEIGHT, WIDTH), count), stored(folder, "y", (HEIGHT,), count)
        if job not in ("gram", "cv"):
            X, y = dask.persist(X, y)
        with threadpool_limits(1):  # Dask's own advice, since its tasks already fill the cores.
            start = time.perf_counter()
            answer = run_job(job, X, y)
            times.append(time.perf_counter() - start)
    memory = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"seconds": min(times[1:]), "memory": memory, "answer": answer.tolist()}


def measure(job: str, folder: Path, rows: int, python: str | Path = sys.executable) -> dict:
    arguments = [python, "-m", "benchmarks.scale", "--job", job, folder, str(rows // HEIGHT)]
    done = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(last_line(done.stderr))
    return json.loads(done.stdout.splitlines()[-1])


def report_scaling(folder: Path, sizes: list[int]) -> None:
    print("| Rows | X.T @ X | LassoCV(cv=10) | Ratio (≤ 1.5) | ns a row | Memory (< 1.5 GB) |")
    print("| ---: " * 6 + "|")
    for rows in sizes:
        gram, ours = (measure(job, folder, rows) for job in ("gram", "cv"))
        floor, seconds = gram["seconds"], ours["seconds"]
        print(
            f"| {rows:,} | {floor:.2f} s | {seconds:.2f} s | {seconds / floor:.2f} | "
            f"{1e9 * seconds / rows:.0f} | {ours['memory'] / 1e9:.2f} GB |",
            flush=True,
        )


def report_peer(folder: Path, rows: int) -> None:
    print(f"\n| One lasso, {rows:,} rows | Time | Over ours (≥ 5) | Distance from ours |")
    print("| --- " + "| ---: " * 3 + "|")
    ours = measure("lasso", folder, rows)
    print(f"| shrinkage | {ours['seconds']:.2f} s | | |")
    try:
        peer = measure("dask-glm", folder, rows, command(DASK_GLM)[0])
    except Unavailable as reason:
        print(f"| dask-glm | {reason} | | |")
        return
    error = np.linalg.norm(np.subtract(peer["answer"], ours["answer"]))
    print(
        f"| dask-glm | {peer['seconds']:.2f} s | {peer['seconds'] / ours['seconds']:.1f} | "
        f"{error / np.linalg.norm(ours['answer']):.0e} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    add = parser.add_argument
    add("--millions", type=int, nargs="+", default=[2, 10, 20], help="of rows")
    add("--no-peers", action="store_true", help="leave out dask-glm, run at the smallest size")
    add("--job", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.job:
        print(json.dumps(time_job(args.job[0], Path(args.job[1]), int(args.job[2]))))
        return
    sizes = sorted(10**6 * millions for millions in args.millions)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda part: write_part(folder, part), range(sizes[-1] // HEIGHT)))
        report_scaling(folder, sizes)
        if not args.no_peers:
            report_peer(folder, sizes[0])


if __name__ == "__main__":
    main()
