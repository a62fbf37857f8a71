"""The elastic net's table, as kernels read it."""

from shrinkage.runtime.arrays import Array
from shrinkage.runtime.jit import helper

L1, L2, LOWER, UPPER = range(4)


@helper
def confined(table: Array, j: int, side: float, value: float) -> float:
    """The nearest point to `value` on coordinate j's present piece of the penalty."""
    if table[L1, j] > 0 and value * side < 0:
        value = 0.0
    return min(max(value, table[LOWER, j]), table[UPPER, j])
