"""BLAS thread counts during and after a fit.

threadpoolctl obeys only the first thread that sets a limit, so each scenario runs in a new process.
"""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import scipy

from shrinkage.runtime import blas_threads, linalg
from shrinkage.runtime.threads import available, compute, parallel_map

PREAMBLE = """
import numpy as np, shrinkage
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info, threadpool_limits
from shrinkage.runtime.threads import available, compute, threaded_blas

def get_counts():
    return {item["num_threads"] for item in threadpool_info() if item["user_api"] == "blas"}

X = np.random.default_rng(0).normal(size=(20_000, 40))
"""
requires_two_cores = pytest.mark.skipif(os.process_cpu_count() < 2, reason="requires two cores")


def run_script(script):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    command = [sys.executable, "-c", PREAMBLE + script]
    return subprocess.check_output(command, env=environment, text=True).strip()


@requires_two_cores
@pytest.mark.parametrize(
    "fit",
    [
        "import dask.array as da; shrinkage.Ridge().fit(da.from_array(X, (500, -1)), X[:, 0])",
        "list(pool.map(lambda _: shrinkage.RidgeCV().fit(X, X[:, 0]), range(12)))",
    ],
    ids=["Dask", "thread pool"],
)
def test_the_thread_count_is_restored_and_the_user_can_still_set_it(fit):
    script = f"""
pool = ThreadPoolExecutor(4)
for _ in range(3):
    {fit}
    print(get_counts())
with threadpool_limits(1):
    print(get_counts())
"""
    assert run_script(script).split() == ["{2}", "{2}", "{2}", "{1}"]


@requires_two_cores
@pytest.mark.parametrize("setup", ["", "threadpool_limits(2)"])
def test_a_large_factorisation_uses_all_threads(setup):
    script = f"""
{setup}
def task():
    before = get_counts()
    with threaded_blas(5000):
        during = get_counts()
    return before, during, get_counts()
print(*compute(task, np.inf), get_counts())
"""
    assert run_script(script) == "{1} {2} {1} {2}"


@requires_two_cores
@pytest.mark.skipif(sys.platform != "linux", reason="requires sched_setaffinity")
def test_the_affinity_mask_limits_the_thread_count():
    script = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(get_counts(), compute(available, np.inf))
"""
    assert run_script(script) == "{2} 1"


class ThreadLocalLibrary(threading.local):
    """Behaves as MKL does, on a 64-core host."""

    num_threads = 64

    def set_num_threads(self, count):
        self.num_threads = count


@pytest.fixture
def library(monkeypatch):
    mock = ThreadLocalLibrary()
    monkeypatch.setattr(blas_threads, "_find_libraries", lambda: [mock])
    return mock


def test_a_cpu_quota_limits_the_thread_count(library, monkeypatch):
    monkeypatch.setattr(blas_threads.joblib, "cpu_count", lambda: 3)
    blas_threads._count_allowed_cpus.cache_clear()
    counts = [compute(available, np.inf, n_jobs) for n_jobs in (None, -1, -2, 5)]
    blas_threads._count_allowed_cpus.cache_clear()
    assert counts == [3, 3, 2, 5]


def test_a_thread_local_limit_applies_to_every_worker_and_not_to_the_caller(library):
    barrier = threading.Barrier(3, timeout=30)

    def get_count(_):
        barrier.wait()
        return library.num_threads

    assert compute(lambda: parallel_map(get_count, range(3)), np.inf, 3) == [1, 1, 1]
    assert library.num_threads == 64


def test_an_ilp64_blas_is_rejected(monkeypatch):
    blas = scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]
    monkeypatch.setitem(blas, "cython blas ilp64", True)
    linalg._routine.cache_clear()
    with pytest.raises(RuntimeError, match="64-bit integers"):
        linalg.cholesky(np.eye(100))
