"""Fits on two worker processes, which talk over the loopback interface alone."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from shrinkage import LassoCV, LinearRegression, RidgeCV
from shrinkage.estimators.streaming import partitions


def make_data():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(1200, 6)) + 100
    y = X @ [1, -2, 0, 0, 3, 0] + rng.normal(size=1200)
    w = rng.uniform(size=1200)
    return X, y, w


X, y, w = make_data()


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def loaded(before):
    """X and y from one source, which calls `before` with the first row of a block that it reads."""

    def load(start, block):
        before(start)
        return block

    table = np.column_stack([X, y])
    blocks = [
        dask.delayed(load)(start, table[start : start + 100]) for start in range(0, 1200, 100)
    ]
    source = da.concatenate([da.from_delayed(block, (100, 7), float) for block in blocks])
    return source[:, :6], source[:, 6]


def assert_same_search(streamed, held):
    for name in ("coef_", "intercept_", "alpha_", "cv_mean_"):
        assert_allclose(getattr(streamed, name), getattr(held, name), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("sizes", [1200, 37, (0, 1, 700, 0, 499)])
def test_the_answer_is_that_in_memory_for_any_partitioning(client, sizes):
    cv, lazy = KFold(10, shuffle=True, random_state=0), da.from_array(X, (sizes, 4))
    streamed = LassoCV(cv=cv).fit(lazy, da.from_array(y, 500), da.from_array(w, 333))
    held = LassoCV(cv=cv).fit(X, y, w)
    assert_same_search(streamed, held)
    assert_allclose(streamed.predict(lazy).compute(), held.predict(X), rtol=1e-9)


def test_all_folds_and_alphas_take_one_pass(client, tmp_path):
    def count(start):
        with open(tmp_path / "reads", "a") as log:
            print(start, file=log)

    LassoCV(cv=10).fit(*loaded(count))
    assert sorted(map(int, (tmp_path / "reads").read_text().split())) == [*range(0, 1200, 100)]


def test_qr_factors_merge_across_workers(client):
    powers = (np.arange(300)[:, None] % 21.0) ** np.arange(1, 7)
    model = LinearRegression().fit(da.from_array(powers, 25), powers.sum(axis=1))
    assert_allclose(model.coef_, 1, rtol=2e-8)


def test_a_nan_in_a_late_partition_is_reported_with_its_column(client):
    spoiled = X.copy()
    spoiled[1150, 4] = np.nan
    with pytest.raises(ValueError, match="NaN at column 4, row 1150"):
        LassoCV(verbose=True).fit(da.from_array(spoiled, (100, 6)), y)


@pytest.mark.parametrize("scheduler", ["sync", "distributed"])
def test_the_progress_bar_advances_with_each_partition(client, scheduler, monkeypatch, capsys):
    shares = []
    monkeypatch.setattr(partitions, "advance", shares.append)
    with dask.config.set(scheduler=scheduler):
        streamed = RidgeCV(cv=3, verbose=True).fit(da.from_array(X, (100, 6)), y)
    assert [share for share in shares if share] == [1 / 12] * 12
    assert "Reading" in capsys.readouterr().err
    assert_same_search(streamed, RidgeCV(cv=3).fit(X, y))


def test_killing_a_worker_in_mid_fit_gives_the_same_answer(client, tmp_path):
    victim, reads = tmp_path / "victim", tmp_path / "reads"

    def stall_once(start):
        with open(reads, "a") as log:
            print(start, file=log)
        if start == 600 and not victim.exists():
            (tmp_path / "pid").write_text(str(os.getpid()))
            (tmp_path / "pid").rename(victim)
            time.sleep(60)

    workers = client.run(os.getpid).values()
    with ThreadPoolExecutor() as pool:
        fit = pool.submit(LassoCV(cv=10).fit, *loaded(stall_once))
        while not (victim.exists() or fit.done()):
            time.sleep(0.01)
        assert int(victim.read_text()) in workers
        os.kill(int(victim.read_text()), signal.SIGTERM)
        assert_same_search(fit.result(), LassoCV(cv=10).fit(X, y))
    assert reads.read_text().split().count("600") == 2
