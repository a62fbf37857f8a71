"""Rough times in nanoseconds, for choosing between methods. Only their ratios matter."""

PER_FLOP = 0.03  # in BLAS
PER_CELL = 0.4  # of a dense matrix that is read or written
PER_ENTRY = 3.0  # of a sparse matrix, there and back
PER_CALL = 1.2e4  # the Python around one step of an iteration


def factorising(order: float) -> float:
    """Forming a Gram block, in some forty passes, and Cholesky's method on it."""
    return PER_FLOP * order**3 / 3 + 40 * PER_CELL * order**2
