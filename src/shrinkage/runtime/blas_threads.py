"""Limiting BLAS's thread pools during a fit, and restoring them afterwards.

The limit is process-wide in OpenBLAS with pthreads, and thread-local in MKL and in OpenBLAS with
OpenMP. It is therefore set only from the package's own short-lived threads, never the caller's.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import joblib
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import OpenBLASController, ThreadpoolController


@cache
def _find_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _count_allowed_cpus() -> int:
    """Count the CPUs that the affinity mask and a container's quota allow."""
    return joblib.cpu_count()


class BlasLimiter:
    """A reference-counted limit: the first thread saves the counts, and the last restores them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reference_count = 0
        self._saved_counts: list[int] = []

    def get_core_count(self) -> int:
        """Return the number of threads that both the user's BLAS limit and the system allow."""
        with self._lock:
            return min([_count_allowed_cpus(), *self._get_user_counts()])

    @contextmanager
    def limit(self, thread_count: int) -> Iterator[None]:
        """Allow BLAS at most `thread_count` threads. An enclosing limit is taken to be 1."""
        with self._lock:
            self._saved_counts = self._get_user_counts()
            self._reference_count += 1
            self._apply(thread_count)
        try:
            yield
        finally:
            with self._lock:
                self._reference_count -= 1
                self._apply(1 if self._reference_count else None)

    def reset_after_fork(self) -> None:
        """Restore the counts in a child process, where the limiting threads do not exist."""
        if self._reference_count:
            self._apply(None)
        self._lock, self._reference_count = threading.Lock(), 0

    def _get_user_counts(self) -> list[int]:
        if self._reference_count:
            return self._saved_counts
        return [library.num_threads for library in _find_libraries()]

    def _apply(self, thread_count: int | None) -> None:
        """Set each library's count, capped by its saved one. None restores the saved one."""
        for library, saved_count in zip(_find_libraries(), self._saved_counts, strict=True):
            count = min(saved_count, thread_count or saved_count)
            if library.num_threads != count:
                # threadpoolctl ignores every thread but the first that set a limit, until cleared.
                OpenBLASController.clear_controlling_thread(force=True)
                library.set_num_threads(count)
                OpenBLASController.clear_controlling_thread()


blas_limiter = BlasLimiter()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=blas_limiter.reset_after_fork)
