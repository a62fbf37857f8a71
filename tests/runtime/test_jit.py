"""A one-line kernel in a new process stands for a first fit."""

import os
import subprocess
import sys

import pytest

KERNEL = """
import sys
__name__ = "shrinkage.example"
sys.modules[__name__] = sys.modules["example"]
from shrinkage.runtime.jit import kernel

@kernel
def doubled(values):
    return 2 * values[0]
"""
SCRIPT = """
import sys, numpy, example
sys.stderr.isatty = lambda: sys.argv[1] == "terminal"
print(example.doubled(numpy.ones(1)), example.doubled(numpy.ones(1, int)))
print("numba.np.linalg" in sys.modules)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "example.py").write_text(KERNEL)
    (tmp_path / "home").touch()  # Nobody, not even root, can make a folder inside a file.
    hidden = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    variables = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | hidden

    def run(where):
        command = [sys.executable, "-c", SCRIPT, where]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.stdout.startswith("2.0 2\n"), done.stderr
        return done.stderr, done.stdout.endswith("True\n")

    return run


def test_compiling_is_announced_once_and_later_runs_do_not_load_the_compiler(run):
    notice = "shrinkage: compiling for a few seconds, once for this installation.\n"
    assert run("terminal") == (notice, True)
    assert run("terminal") == ("", False)


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache is not under HOME")
def test_kernels_run_where_no_cache_can_be_written(run, tmp_path):
    (tmp_path / "__pycache__").touch()
    assert "NUMBA_CACHE_DIR" in run("terminal")[0]
    assert run("log file") == ("", True)


def test_the_notice_leaves_a_function_without_a_module_alone():
    import numba

    import shrinkage.runtime.jit  # noqa: F401

    assert numba.njit(eval("lambda x: x + 1", {}))(1) == 2
