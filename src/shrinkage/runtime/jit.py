"""How kernels are compiled, and how they reach BLAS without losing the on-disk cache."""

import sys
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numba
from numba.core import event

from shrinkage.runtime.kernel_cache import KernelCache
from shrinkage.runtime.linalg import get_routine_address

# Sums may be reordered and fused, so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


class _Notice(event.Listener):
    """Explains the pause, once, to someone at a terminal."""

    remark = "once for this installation"
    given = False

    def on_start(self, compiling: Any) -> None:
        ours = str(compiling.data["dispatcher"].py_func.__module__).startswith("shrinkage.")
        if ours and not self.given and sys.stderr is not None and sys.stderr.isatty():
            self.given = True
            print(f"shrinkage: compiling for a few seconds, {self.remark}.", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


_notice = _Notice()
event.register("numba:compile", _notice)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, or that makes arrays."""
    compiled = numba.njit(_nrt=True, **_OPTIONS)(function)
    try:
        compiled._cache = KernelCache(function)
    except RuntimeError:
        _notice.remark = "in every run until NUMBA_CACHE_DIR names a writable directory"
    return compiled


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call; it is cached as part of them.

    It cannot make or return an array, because it counts no references, which would take longer
    than a short loop does.
    """
    return numba.njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)


def fortran_routine(name: str, n_arguments: int) -> Any:
    """A routine of SciPy's BLAS or LAPACK for kernels. Every argument is an address."""
    symbol = f"shrinkage_{name}"
    llvmlite.binding.add_symbol(symbol, get_routine_address(name))
    return numba.types.ExternalFunction(symbol, numba.void(*[numba.uintp] * n_arguments))
