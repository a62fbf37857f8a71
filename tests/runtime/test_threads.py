import gc
import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from shrinkage import Lasso, LassoCV, Ridge, RidgeCV
from tests.reference import correlated

X, y = correlated(0, 200, 400)


def fit(_=None):
    return LassoCV(alphas=10, eps=0.05, cv=3).fit(X, y).mse_path_


def fit_and_count_threads():
    """Whether the fit left BLAS as it found it, set to a count that no fit would choose."""
    with threadpool_limits(3, "blas"):
        before = threadpool_info()
        return fit(), threadpool_info() == before


def test_concurrent_fits_agree_and_restore_the_blas_threads():
    expected = fit()
    with threadpool_limits(3, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        for found in pool.map(fit, range(8)):
            assert_allclose(found, expected)
        assert threadpool_info() == before


def test_a_failed_fit_restores_the_blas_threads():
    with threadpool_limits(3, "blas"):
        before = threadpool_info()
        with pytest.raises(ValueError, match="too large"):
            LassoCV().fit(X * 1e200, y)
        assert threadpool_info() == before


@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
def test_fits_agree_in_joblib_workers_and_after_a_fork():
    expected = fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        forked = pool.apply_async(fit_and_count_threads).get(60)
    for found, restored in [forked, *Parallel(2)([delayed(fit_and_count_threads)()] * 2)]:
        assert_allclose(found, expected)
        assert restored


INTERRUPTED = """
import threading, time, numpy as np, shrinkage
X = np.random.default_rng(0).normal(size=(700, 1500))
shrinkage.Lasso().fit(X, X[:, 0])
model = shrinkage.{}
try:
    threading.Timer(0.5, print, ["started"], dict(flush=True)).start()
    model.fit(X, X.sum(axis=1))
except KeyboardInterrupt:
    while threading.active_count() > 1:
        time.sleep(0.05)
    print("stopped", hasattr(model, "coef_"))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("model", ["LassoCV(cv=700, n_jobs=2)", "RidgeCV(cv=350, n_jobs=2)"])
def test_ctrl_c_ends_the_fit_and_its_threads(model):
    """Left alone, these fits take minutes."""
    command = [sys.executable, "-c", INTERRUPTED.format(model)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "started\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0] == "stopped False\n"
        finally:
            child.kill()


@pytest.mark.parametrize("model", [Lasso(0.1), Ridge(), LassoCV(alphas=5, eps=0.1), RidgeCV()])
def test_progress_is_shown_only_when_asked(model, capsys):
    model.fit(X, y)
    assert capsys.readouterr().err == ""
    model.set_params(verbose=True).fit(X, y)
    assert "100%" in capsys.readouterr().err


def test_ten_thousand_fits_hold_no_memory():
    """Python's blocks would show one object lost in a hundred fits, and the process's size a kB."""
    models = [Lasso(0.1), Ridge(), Lasso(0.1, positive=True), Ridge(standardize=True)]

    def churn(count):
        for model in models * (count // len(models)):
            model.fit(X[:12, :9], y[:12])
        gc.collect()
        sys._clear_internal_caches()  # The type cache holds thousands of attribute names.
        return sys.getallocatedblocks(), psutil.Process().memory_info().rss

    (blocks, size), (later_blocks, later_size) = churn(500), churn(10_000)
    assert later_blocks - blocks < 100
    assert later_size - size < 10**7
