"""Run the contenders of each row, one process at a time, and judge their answers."""

import json
import resource
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from math import inf
from pathlib import Path

import scipy.sparse as sp

from benchmarks import accuracy, environments, workloads
from benchmarks.environments import FLOOR, OURS, PEERS, Contender
from benchmarks.problem import N_FOLDS, Answer, Unavailable, Workload
from benchmarks.rows import Row

REPEAT_SECONDS = 0.5  # a quicker job is repeated for this long, and its best time kept
SLOW_SECONDS = 2.0  # a quicker job is never stopped, and runs twice: a first run grows the heap


@dataclass(frozen=True)
class Settings:
    peers: list[str]
    base: Contender | None
    time_limit: float
    patience: float  # a peer is stopped at this multiple of the fastest peer's time so far
    memory_limit: int


@dataclass
class Result:
    contender: str
    seconds: float | None = None
    memory: int | None = None
    gap: float | None = None
    error: float | None = None
    options: dict = field(default_factory=dict)
    failure: str = ""  # why there is no time


@dataclass
class Outcome:
    row: Row
    results: dict[str, Result] = field(default_factory=dict)
    input_bytes: int = 0

    def seconds(self, contender: str) -> float | None:
        return self.results.get(contender, Result(contender)).seconds

    @property
    def fastest_peer(self) -> Result | None:
        timed = [r for r in self.results.values() if r.contender in PEERS and r.seconds]
        return min(timed, key=lambda result: result.seconds, default=None)


def run(rows: list[Row], settings: Settings) -> Iterator[Outcome]:
    for name, group in groupby(rows, key=lambda row: row.workload):
        try:
            workload = workloads.load(name)
        except (Unavailable, ImportError) as reason:
            yield from (
                Outcome(r, {OURS.name: Result(OURS.name, failure=str(reason))}) for r in group
            )
            continue
        with tempfile.TemporaryDirectory() as folder:
            yield from map(Race(workload, Path(folder), settings).run, group)


class Race:
    """The rows of one workload, which is written to `folder` once."""

    def __init__(self, workload: Workload, folder: Path, settings: Settings) -> None:
        self.workload, self.folder, self.settings = workload, folder, settings
        self.path: Outcome | None = None
        workload.save(folder)

    def run(self, row: Row) -> Outcome:
        X, settings = self.workload.X, self.settings
        outcome = Outcome(row, input_bytes=(X.data if sp.issparse(X) else X).nbytes)
        for ours in filter(None, [OURS, settings.base]):
            outcome.results[ours.name] = self._best(ours, row, settings.time_limit)
        if row.floor:
            floor = replace(row, job=row.floor)
            outcome.results[FLOOR.name] = self._best(FLOOR, floor, settings.time_limit)
        for name in (name for name in row.peers if name in settings.peers):
            if row.job == "cv" and self._far_behind_on_path(name):
                outcome.results[name] = Result(name, failure="not run: far behind on one path")
            else:
                limit = self._limit(outcome.fastest_peer)
                outcome.results[name] = self._best(PEERS[name], row, limit)
        if row.job == "path":
            self.path = outcome
        return outcome

    def _far_behind_on_path(self, name: str) -> bool:
        if self.path is None or self.path.fastest_peer is None:
            return False
        allowed = self.settings.patience * self.path.fastest_peer.seconds
        return (self.path.seconds(name) or inf) > max(allowed, SLOW_SECONDS / N_FOLDS)

    def _limit(self, fastest: Result | None) -> float:
        wanted = self.settings.patience * fastest.seconds if fastest else inf
        return min(max(wanted, SLOW_SECONDS), self.settings.time_limit)

    def _best(self, contender: Contender, row: Row, limit: float) -> Result:
        """The contender at the fastest of its options. What won the path serves for its folds."""
        choices = contender.options.get(row.job, [{}])
        if row.job == "cv" and self.path and choices is contender.options.get("path"):
            choices = [self.path.results[contender.name].options]
        best, answer = None, None
        for options in choices:
            result, found = self._time(contender, row, options, limit)
            if best is None or (result.seconds or inf) < (best.seconds or inf):
                best, answer = result, found
            limit = min(limit, (best.seconds or inf) + SLOW_SECONDS / 2)
        if answer is not None:
            self._judge(best, answer, row)
        return best

    def _judge(self, result: Result, answer: Answer, row: Row) -> None:
        if answer.alphas.all():  # without a penalty there is no dual point
            result.gap = accuracy.worst_gap(self.workload, answer, row.ridge)
        exact = accuracy.exact_ridge(self.workload, answer.alphas[0]) if row.ridge else self._exact
        if exact is not None:
            result.error = accuracy.coefficient_error(answer, exact)

    @cached_property
    def _exact(self) -> Answer | None:
        """Our path at a far tighter tolerance, provided that its gap bears that out."""
        once = replace(OURS, warm_up=0, min_runs=1)
        _, answer = self._time(once, Row("path", ""), {"tol": 1e-12}, self.settings.time_limit)
        return answer if answer and accuracy.worst_gap(self.workload, answer) < 1e-6 else None

    def _time(
        self, contender: Contender, row: Row, options: dict, limit: float
    ) -> tuple[Result, Answer | None]:
        request = {
            "module": contender.module,
            "job": row.job,
            "form": row.form,
            "options": options,
            "warm_up": contender.warm_up,
            "min_runs": contender.min_runs,
            "min_seconds": REPEAT_SECONDS,
            "slow_seconds": SLOW_SECONDS,
        }
        (self.folder / "request.json").write_text(json.dumps(request))
        (self.folder / "answer.alphas").unlink(missing_ok=True)
        try:
            self._launch(contender, limit)
        except Unavailable as reason:
            return Result(contender.name, options=options, failure=str(reason)), None
        timing = json.loads((self.folder / "timing.json").read_text())
        answer = Answer.read(self.folder) if (self.folder / "answer.alphas").exists() else None
        return Result(contender.name, **timing, options=options), answer

    def _launch(self, contender: Contender, limit: float) -> None:
        """Run a worker. The limit applies to its first timed run."""
        with subprocess.Popen(
            [*environments.command(contender), self.folder],
            cwd=environments.ROOT,
            env=environments.variables(contender),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            resource.prlimit(process.pid, resource.RLIMIT_AS, (self.settings.memory_limit,) * 2)
            timer, output = threading.Timer(limit, process.terminate), ""
            try:
                for line in process.stdout:
                    output += line
                    if line == "ready\n":
                        timer.start()
                    elif line == "timed\n":
                        timer.cancel()
            finally:
                timer.cancel()
        if process.returncode == -signal.SIGTERM:
            raise Unavailable(f"stopped after {limit:.2g} s")
        if process.returncode:
            raise Unavailable(f"failed: {environments.last_line(output)}")
