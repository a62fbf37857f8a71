"""Who gets the cores, and how a computation is stopped.

NumPy and SciPy each bring a BLAS thread pool, and the two spin against each other. So a
computation holds BLAS to one thread and divides its own work among Python threads, whose kernels
and BLAS calls release the GIL.
"""

import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from contextvars import Context, ContextVar, copy_context
from typing import Any

import numpy as np

from shrinkage.runtime.arrays import AnyArray, chunks
from shrinkage.runtime.blas_threads import blas_limiter

# Below this many operations, starting a thread costs more than it saves.
WORTH_A_THREAD = 2e5

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_stop: ContextVar[AnyArray] = ContextVar("stop", default=np.zeros(1, np.uint8))  # noqa: B039


class Cancelled(BaseException):
    """Unwinds a worker whose caller has stopped waiting."""


def available() -> int:
    """The number of threads that the current task may use."""
    return _threads.get() or 1


def stop_flag() -> AnyArray:
    """An array whose one entry turns true on Ctrl-C, for kernels to watch."""
    return _stop.get()


def checkpoint() -> None:
    if _stop.get()[0]:
        raise Cancelled


def compute[Result](task: Callable[[], Result], work: float, n_jobs: int | None = None) -> Result:
    """Run `task`, of roughly `work` operations, with the cores that `n_jobs` allows.

    A long task runs on a thread of its own while the caller waits, because Python cannot
    interrupt LAPACK: Ctrl-C returns at once, and the task ends at its next checkpoint.
    """
    if _threads.get() is not None:
        return task()

    def run(threads: int, stop: AnyArray) -> Result:
        _threads.set(threads)
        _stop.set(stop)
        # Overflow and 0/0 are found in the results, where the message can name the cause.
        with np.errstate(all="ignore"):
            return task()

    stop = np.zeros(1, np.uint8)
    if work < WORTH_A_THREAD:
        return copy_context().run(run, 1, stop)
    thread_count = n_jobs or -1
    if thread_count < 0:
        thread_count = max(1, blas_limiter.get_core_count() + 1 + thread_count)
    try:
        return _Worker(lambda: run(thread_count, stop)).result()
    finally:
        stop[0] = True


def compute_alone[Result](task: Callable[[], Result]) -> Result:
    """Run `task` on one core, as a part of work that another scheduler distributes."""
    return Context().run(compute, task, np.inf, 1)


class _Worker(threading.Thread):
    """A daemon thread, so that an interrupted program need not wait for it to exit."""

    def __init__(self, task: Callable[[], Any]) -> None:
        super().__init__(daemon=True)
        self.task, self.variables = task, copy_context()
        self.value: Any = None
        self.error: BaseException | None = None
        self.start()

    def run(self) -> None:
        try:
            with blas_limiter.limit(1):
                self.value = self.variables.run(self.task)
        except BaseException as error:
            self.error = error

    def result(self) -> Any:
        while self.is_alive():
            self.join(0.2)  # An endless wait cannot be interrupted on Windows.
        if self.error is not None:
            raise self.error
        return self.value


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """`map` on the available threads, each of which then works alone."""
    tasks = list(items)
    if len(tasks) == 1:
        checkpoint()
        return [function(tasks[0])]
    results: list[Any] = [None] * len(tasks)
    waiting = iter(range(len(tasks)))
    threads = min(available(), len(tasks))

    def drain() -> None:
        if threads > 1:
            _threads.set(1)
        try:
            for index in waiting:
                checkpoint()
                results[index] = function(tasks[index])
        finally:
            for _ in waiting:  # After an error, leave nothing for the others to start.
                pass

    workers = [_Worker(drain) for _ in range(threads - 1)]
    copy_context().run(drain)
    for worker in workers:
        worker.result()
    return results


def shares(length: int, work: float) -> list[slice]:
    """One slice of `length` for each thread that `work` operations can keep busy."""
    count = max(1, min(available(), length, int(work / (10 * WORTH_A_THREAD))))
    return chunks(length, -(-length // count)) if count > 1 else [slice(0, length)]


def threaded_blas(order: int) -> AbstractContextManager[None]:
    """Lend the threads to BLAS for a factorisation, if one of this order can use them."""
    return nullcontext() if order < 900 or available() == 1 else blas_limiter.limit(available())
