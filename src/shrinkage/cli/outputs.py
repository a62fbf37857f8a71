"""Writing results: whole or not at all, and never over an input."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from shrinkage.errors import InputError


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would replace an input.

    `outputs` maps each option to its path.
    """
    taken = {_identity(path): "an input" for path in inputs}
    for option, path in outputs.items():
        if path is None:
            continue
        if _identity(path) in taken:
            raise InputError(
                f"{option} {str(path)!r} would overwrite {taken[_identity(path)]}. "
                "Choose another name."
            )
        folder = os.path.dirname(os.path.realpath(path))
        if os.path.isdir(path) or not os.path.isdir(folder):
            fault = "is a folder" if os.path.isdir(path) else "is in a folder that does not exist"
            raise InputError(f"{option} {str(path)!r} {fault}.")
        taken[_identity(path)] = f"the file of {option}"


def _identity(path: str | Path) -> object:
    """What is equal for two names of one file, links and a redirected standard input included."""
    try:
        status = os.fstat(sys.stdin.fileno()) if path == "-" else os.stat(path)
    except OSError, ValueError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def write_atomically(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """Write every file to a temporary directory beside it, and only then rename them all."""
    drafts: dict[Path, Path] = {}
    with ExitStack() as stack:
        try:
            for path, content in contents.items():
                draft = path  # A device or a pipe must not be replaced.
                if path.is_file() or not path.exists():
                    directory = TemporaryDirectory(prefix=".", dir=path.resolve().parent)
                    drafts[path] = draft = Path(stack.enter_context(directory), "draft")
                with draft.open("wb") as file:
                    file.writelines(content)
                    if path in drafts:
                        file.flush()
                        os.fsync(file.fileno())
                if path.is_file():
                    shutil.copymode(path, draft)
            for path, draft in drafts.items():
                draft.replace(path.resolve())
        except OSError as error:
            raise InputError(f"Cannot write {str(path)!r}: {error.strerror}.") from None
