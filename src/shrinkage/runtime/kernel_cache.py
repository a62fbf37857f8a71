"""The disk cache of compiled kernels. Any fault in it costs only a recompilation.

Numba's own cache ignores changes to other modules, raises on a damaged file, and lets concurrent
processes give one file name to different signatures. Here each signature has its own file, which
starts with a SHA-256 checksum of its name, its payload and everything that determines the machine
code. A stale, truncated or interleaved file fails that check and is overwritten.
"""

import hashlib
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

CHECKSUM_SIZE = 32


def hash_environment() -> bytes:
    """Hash the toolchain versions and the package's source, from which kernels inline constants."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    digest = hashlib.sha256(repr(versions).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


# Computed on import, so that it describes the source that this process has loaded.
_ENVIRONMENT_HASH = hash_environment()


class KernelCache(FunctionCache):
    """Uses Numba's choice of directory and its serialisation, with a different file layout."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        path = self._get_path(sig, target_context.codegen())
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, payload = content[:CHECKSUM_SIZE], content[CHECKSUM_SIZE:]
        if checksum != _compute_checksum(path, payload):
            return None
        # Only the runtime is needed. Numba would load the whole compiler, doubling start-up time.
        rtsys.initialize(target_context)
        return self._impl.rebuild(target_context, pickle.loads(payload))

    def save_overload(self, sig: Any, data: Any) -> None:
        if not self._impl.check_cachable(data):
            return
        path, payload = self._get_path(sig, data.codegen), dumps(self._impl.reduce(data))
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_compute_checksum(path, payload) + payload)

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        key = signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK
        suffix = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{suffix}.kernel")


def _compute_checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(_ENVIRONMENT_HASH + path.name.encode() + payload).digest()
