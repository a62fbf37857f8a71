"""Dense factorisations and products that leave the GIL free.

SciPy's Python wrappers hold the GIL, which would stall other folds and Ctrl-C, so the long
routines are called through ctypes. Symmetric and triangular matrices are in C order, with their
values in the upper triangle: the lower one, as Fortran sees it.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import scipy
from scipy.linalg import blas, cython_blas, cython_lapack, lapack

from shrinkage.runtime.arrays import AnyArray, Array, Indices, chunks
from shrinkage.runtime.threads import parallel_map, shares, threaded_blas

# Up to this order a routine is brief, and SciPy's wrapper far quicker than ctypes.
BRIEF = 64


def get_routine_address(name: str) -> int:
    """Return the address of a BLAS or LAPACK routine that takes 32-bit integer arguments."""
    if scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]["cython blas ilp64"]:
        raise RuntimeError(
            "shrinkage passes 32-bit integers to BLAS, but this SciPy build uses 64-bit integers "
            "(ILP64). Install a standard LP64 build of SciPy."
        )
    capsule = {**cython_blas.__pyx_capi__, **cython_lapack.__pyx_capi__}[name]
    label = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = label(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    return pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature)


@cache
def _routine(name: str) -> Any:
    return ctypes.CFUNCTYPE(None)(get_routine_address(name))


def _by_reference(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    if isinstance(value, bytes):
        return value
    return ctypes.byref(ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int(value))


def _call(name: str, *arguments: bytes | int | float | AnyArray) -> None:
    _routine(name)(*map(_by_reference, arguments))


def add_gram(total: Array, block: Array, scale: float = 1.0, keep: float = 1.0) -> None:
    """Set the upper triangle of `total` to that of keep × total + scale × block'block."""
    n, p = block.shape
    if block.flags.f_contiguous:  # An empty block is too.
        _call("dsyrk", b"L", b"T", p, n, scale, block, max(n, 1), keep, total, max(p, 1))
    elif block.flags.aligned and block.strides[0] == 8 and block.strides[1] >= 8 * n:
        _call("dsyrk", b"L", b"T", p, n, scale, block, block.strides[1] // 8, keep, total, p)
    else:
        _call("dsyrk", b"L", b"N", p, n, scale, np.ascontiguousarray(block), p, keep, total, p)


def mirror(upper: Array) -> Array:
    """Copy the upper triangle into the lower, which must be zero, in tiles that fit the cache."""
    diagonal = upper.diagonal().copy()
    tiles = chunks(len(upper), 128)
    for i, rows in enumerate(tiles):
        upper[rows, rows] += upper[rows, rows].T
        for columns in tiles[i + 1 :]:
            upper[columns, rows] = upper[rows, columns].T
    upper.flat[:: len(upper) + 1] = diagonal
    return upper


def product(left: Array, right: Array) -> Array:
    """`left @ right`, with the columns of `right` shared among the threads."""
    parts = shares(right.shape[1], right.size * (1 + len(left) / 16))
    thin = 1 < len(left) <= 8 and right.size > 2**18
    if len(parts) == 1 and not thin:
        return left @ right
    multiply: Callable[..., Any] = np.matmul
    if thin:  # Imported here so that small problems never load the compiler.
        from shrinkage.runtime.thin_product import thin_product as multiply
    out = np.empty((len(left), right.shape[1]))
    parallel_map(lambda part: multiply(left, right[:, part], out=out[:, part]), parts)
    return out


def cholesky(symmetric: Array) -> bool:
    """Overwrite the upper triangle with R, where R'R is the matrix. False if there is no such R."""
    if 0 < len(symmetric) <= BRIEF:
        return not lapack.dpotrf(symmetric.T, lower=True, clean=False, overwrite_a=True)[1]
    size, info = len(symmetric), np.zeros(1, np.intc)
    with threaded_blas(size):
        _call("dpotrf", b"L", size, symmetric, max(size, 1), info)
    return not info[0]


def solve_triangular(triangle: Array, rows: Array, transposed: bool = False) -> Array:
    """Solve Rx = b, or R'x = b, for each row b."""
    if 0 < rows.size <= BRIEF**2 and len(triangle) <= BRIEF:
        return blas.dtrsm(1.0, triangle.T, rows.T, lower=True, trans_a=not transposed).T
    solved = np.array(rows, order="C")
    size, side = len(triangle), b"N" if transposed else b"T"
    if solved.size:
        with threaded_blas(min(solved.shape)):
            _call(
                "dtrsm", b"L", b"L", side, b"N", size, len(rows), 1.0, triangle, size, solved, size
            )
    return solved


def solve_cholesky(triangle: Array, rows: Array) -> Array:
    """Solve R'Rx = b for each row b."""
    return solve_triangular(triangle, solve_triangular(triangle, rows, transposed=True))


def eigh(symmetric: Array) -> tuple[Array, Array]:
    with threaded_blas(3 * len(symmetric)):
        return np.linalg.eigh(symmetric, UPLO="U")


def pivoted_qr(matrix: Array, carried: Array) -> tuple[Array, Indices, Array]:
    """R, the column order, and Q' times the columns of `carried`."""
    packed = np.array(matrix, order="F")
    m, n = packed.shape
    order, tau, work = np.zeros(n, np.intc), np.empty(min(m, n)), np.empty(66 * (n + 1))
    _call("dgeqp3", m, n, packed, max(m, 1), order, tau, work, work.size, np.zeros(1, np.intc))
    if carried.size and tau.size:
        space = 64 * carried.shape[1] + 4160
        carried = lapack.dormqr("L", "T", packed[:, : tau.size], tau, carried, space)[0]
    return np.triu(packed[: tau.size]), order.astype(np.intp) - 1, carried[: tau.size]
