import numpy as np
import pytest

from shrinkage.runtime.linalg import product
from shrinkage.runtime.threads import compute


@pytest.mark.parametrize("count", [2, 8])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(3, 90_001), (2051, 1203), (90_001, 3)])
def test_a_thin_product_is_exact_on_whole_numbers(shape, order, count):
    rng = np.random.default_rng(0)
    right = np.array(rng.integers(-9, 9, shape), np.float64, order=order)
    left = rng.integers(-9, 9, (count, shape[0])).astype(np.float64)
    np.testing.assert_array_equal(compute(lambda: product(left, right), 1e9, 2), left @ right)
