"""Running the `shrinkage` command in this process, and tables to run it on."""

import contextlib
import io
import json
from typing import NamedTuple

import numpy as np
import polars as pl

from shrinkage.cli.app import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(each) for each in arguments])
        except SystemExit as ending:
            status = ending.code or 0
    out.flush()
    return Outcome(status, out.buffer.getvalue().decode(), err.getvalue())


def succeed(*arguments):
    outcome = run(*arguments)
    assert outcome.status == 0, outcome.err
    return outcome


def fit(table, *options, target="y"):
    return json.loads(succeed("fit", table, "--target", target, "--json", *options).out)


def predict(*arguments):
    return pl.read_csv(succeed("predict", *arguments).out.encode(), try_parse_dates=True)


def refusal(*arguments):
    """The one line that bad input gets."""
    status, out, err = run(*arguments)
    (message,) = (line for line in err.splitlines() if not line.endswith("%"))
    assert (status, out) == (2, "")
    return message


def saved(frame, path):
    frame = pl.DataFrame(frame, nan_to_null=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.write_parquet(path) if path.suffix == ".parquet" else frame.write_csv(path)
    return path


def houses(n=200, seed=0):
    """y = 100 + 2 area − 3 age + 30 for slate, with noise of 5. `age` has gaps."""
    rng = np.random.default_rng(seed)
    area, age = rng.uniform(50, 150, n).round(1), rng.integers(0, 40, n).astype(float)
    roof = rng.choice(["tile", "slate", "None"], n)
    y = 100 + 2 * area - 3 * age + 30 * (roof == "slate") + rng.normal(0, 5, n)
    age[rng.random(n) < 0.03] = np.nan
    columns = {"ref": [f"H{i}" for i in range(n)], "area": area, "age": age, "roof": roof}
    columns |= {"door": rng.choice(list("abcd"), n), "y": y.round(2)}
    return pl.DataFrame(columns, nan_to_null=True)
