import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Reject module-level generators, which make test data depend on the order of the tests."""
    for module in {item.module for item in items}:
        for name, value in vars(module).items():
            if isinstance(value, np.random.Generator | np.random.RandomState):
                raise pytest.UsageError(
                    f"{module.__name__}.{name} is a shared random generator. Seed one in each test."
                )


@pytest.fixture(scope="session")
def data_dir():
    if "SHRINKAGE_DATA" not in os.environ:
        pytest.skip("SHRINKAGE_DATA does not name the directory of real data sets")
    return Path(os.environ["SHRINKAGE_DATA"])
