"""An exponential that vectorises. NumPy's takes four times as long without AVX-512."""

from math import factorial

import numpy as np

from shrinkage.runtime.arrays import Array
from shrinkage.runtime.jit import kernel

# Results stay clear of overflow, and their products of the slow subnormal numbers.
LOWEST, HIGHEST = -300.0, 700.0
_TAYLOR = tuple(1 / factorial(power) for power in range(13))


@kernel
def _exp(values: Array, scale: float, out: Array) -> None:
    """e^x = 2^k e^r, with |r| ≤ log(2) / 2."""
    c = _TAYLOR
    for i in range(len(values)):
        x = min(max(scale * values[i], LOWEST), HIGHEST)
        k = np.rint(x * (1 / np.log(2.0)))
        r = x - k * np.log(2.0)
        r2 = r * r
        r4 = r2 * r2
        low = c[1] + c[2] * r + (c[3] + c[4] * r) * r2
        middle = c[5] + c[6] * r + (c[7] + c[8] * r) * r2
        high = c[9] + c[10] * r + (c[11] + c[12] * r) * r2
        power = np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)
        out[i] = (1 + r * (low + (middle + high * r4) * r4)) * power


def exp(values: Array, scale: float = 1.0) -> Array:
    """exp(scale × values) in a new array, with the exponent held from LOWEST to HIGHEST."""
    out = np.empty(values.shape)
    _exp(np.ascontiguousarray(values, np.float64).reshape(-1), scale, out.reshape(-1))
    return out
