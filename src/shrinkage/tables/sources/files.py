"""The files that a name, a folder or a pattern stands for."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from natsort import natsorted

from shrinkage.errors import InputError

_TABLE = re.compile(r"(?i)[^._].*\.(parquet|parq|pq|(csv|tsv)(\.gz)?)")


def find_files(sources: Iterable[str]) -> dict[str, dict[str, str]]:
    """Each file once, in order, with the columns that folders such as ``year=2024`` give it.

    A name that exists is never a pattern.
    """
    files: dict[str, tuple[str, dict[str, str]]] = {}
    for source in sources:
        is_pattern = not os.path.lexists(source) and re.search(r"[*?[]", source)
        for match in _matches(source) if is_pattern else [source]:
            for path in _inside(match) if os.path.isdir(match) else [match]:
                below = os.path.relpath(path, match) if match == source else path
                files.setdefault(os.path.realpath(path), (path, _keys(below)))
    return dict(files.values())


def _matches(pattern: str) -> list[str]:
    paths = natsorted(glob.glob(pattern, recursive=True))
    # Spark and others leave marks such as _SUCCESS beside their files.
    if not (paths := [path for path in paths if not os.path.basename(path).startswith("_")]):
        raise InputError(f"No file matches {pattern!r}.")
    return paths


def _inside(folder: str) -> list[str]:
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] not in "._"]
        paths += [os.path.join(parent, name) for name in names if _TABLE.fullmatch(name)]
    if not paths:
        raise InputError(f"The folder {folder!r} holds no .csv, .tsv or .parquet files.")
    return natsorted(paths)


def _keys(path: str) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in Path(path).parts[:-1] if "=" in folder)
    return {
        unquote(name): unquote(value).removeprefix("__HIVE_DEFAULT_PARTITION__")
        for name, value in pairs
    }
