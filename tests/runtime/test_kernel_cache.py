"""A fault in the kernel cache costs a recompilation, and never an error or a wrong result."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from packaging.requirements import Requirement

import shrinkage
from shrinkage.runtime.jit import kernel

SIGNATURE_INPUTS = [np.array([3.0]), np.array([5], np.int32)]


def double_first(values):
    return 2 * values[0]


def call_new_kernel(inputs=SIGNATURE_INPUTS):
    """Check the results of a new dispatcher, and return its number of cache hits."""
    compiled = kernel(double_first)
    assert [compiled(values) for values in inputs] == [2 * values[0] for values in inputs]
    return compiled.stats.cache_hits.total()


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    numba.config.reload_config()
    yield tmp_path
    monkeypatch.undo()
    numba.config.reload_config()


def flip_middle_bit(content):
    corrupted = bytearray(content)
    corrupted[len(content) // 2] ^= 1
    return corrupted


@pytest.mark.parametrize(
    "corrupt",
    [lambda content: b"", lambda content: content[:-100], flip_middle_bit],
    ids=["empty", "truncated", "flipped bit"],
)
def test_a_corrupted_file_is_a_cache_miss_and_is_replaced(cache_directory, corrupt):
    assert call_new_kernel() == 0
    for path in cache_directory.rglob("*.kernel"):
        path.write_bytes(corrupt(path.read_bytes()))
    assert call_new_kernel() == 0
    assert call_new_kernel() == 2


def test_machine_code_for_another_signature_is_never_loaded(cache_directory):
    call_new_kernel()
    first, second = cache_directory.rglob("*.kernel")
    shutil.copyfile(first, second)
    assert call_new_kernel() == 1


def test_signatures_cached_by_independent_processes_have_distinct_names(cache_directory):
    contents = {}
    for values in SIGNATURE_INPUTS:  # Each writer sees an empty cache, as in a race.
        call_new_kernel([values])
        (path,) = cache_directory.rglob("*.kernel")
        contents[path] = path.read_bytes()
        path.unlink()
    for path, content in contents.items():
        path.write_bytes(content)
    assert call_new_kernel() == 2


@pytest.mark.skipif(sys.platform != "linux", reason="requires RLIMIT_FSIZE")
def test_a_failed_write_does_not_stop_the_kernel(cache_directory):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        call_new_kernel()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.stat().st_size for path in cache_directory.rglob("*.kernel")] == [100, 100]
    assert call_new_kernel() == 0


@pytest.mark.parametrize(
    ("dependency", "expression"),
    [("value = {}", "value"), ("value = helper(lambda: {})", "value()")],
    ids=["constant", "helper"],
)
def test_a_change_in_another_module_recompiles_the_kernel(tmp_path, dependency, expression):
    package = tmp_path / "shrinkage"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(shrinkage.__file__).parent, package, ignore=ignore)
    header = "from shrinkage.runtime.jit import helper, kernel\n"
    (package / "caller.py").write_text(
        f"{header}from shrinkage.dependency import value\nget_value = kernel(lambda: {expression})"
    )
    command = [sys.executable, "-c", "import shrinkage.caller as c; print(c.get_value())"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for expected in "1", "22":
        (package / "dependency.py").write_text(header + dependency.format(expected))
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        assert output.strip() == expected


def test_untested_numba_releases_are_excluded():
    requirements = map(Requirement, importlib.metadata.requires("shrinkage"))
    (specifier,) = (item.specifier for item in requirements if item.name == "numba")
    major, minor = numba.version_info.short
    assert numba.__version__ in specifier
    assert f"{major}.{minor + 1}.0" not in specifier
