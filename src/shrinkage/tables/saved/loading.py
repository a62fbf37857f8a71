"""Opening a saved model of any released format version."""

import os
from pathlib import Path

import msgspec
from msgspec.structs import replace

from shrinkage.errors import InputError
from shrinkage.tables.saved.model import FORMAT, VERSION, TableModel

MAX_BYTES = 2**30


class _Header(msgspec.Struct):
    format: str = ""
    format_version: int = 0


def _migrate_version_1(text: bytes) -> TableModel:
    """Version 2 only adds keys. Version 1 matched levels exactly, and its models still do."""
    model = msgspec.json.decode(text, type=TableModel)
    encoding = model.recipe.encoding.map_levels(lambda column: replace(column, is_exact=True))
    return replace(model, format_version=2, recipe=replace(model.recipe, encoding=encoding))


def load(path: str | os.PathLike[str]) -> TableModel:
    """Open a model saved by `shrinkage fit --save`. The file is data only: nothing in it runs."""
    name = repr(os.fspath(path))
    try:
        with Path(path).open("rb") as file:
            # A table given in the model's place is refused without being read.
            text = file.read(4096)
            size = min(os.fstat(file.fileno()).st_size or MAX_BYTES, MAX_BYTES)  # A pipe has none.
            text += file.read(size) if text.lstrip().startswith(b"{") else b""
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    try:
        header = msgspec.json.decode(text, type=_Header)
        if (header.format, header.format_version) == (FORMAT, 1):
            return _migrate_version_1(text)
        if (header.format, header.format_version) == (FORMAT, VERSION):
            return msgspec.json.decode(text, type=TableModel)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"{name} is damaged, or is not a saved model ({error}). "
            "Save the model again with `shrinkage fit --save`."
        ) from None
    if header.format != FORMAT:
        raise InputError(f"{name} is not a model saved by `shrinkage fit --save`.")
    raise InputError(
        f"{name} has format version {header.format_version}, and this release reads versions "
        f"1 to {VERSION}. Upgrade shrinkage, or fit the model again."
    )
