"""The bytes of a file or of standard input, within the limit on size, and their text."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from shrinkage.errors import InputError

GZIP_SIGNATURE = b"\x1f\x8b"
MAX_BYTES = 8 * 2**30
"""The most that is read into memory, after unpacking."""


def read_bytes(source: str | os.PathLike[str]) -> bytes:
    """The content of the file, or of standard input for ``-``. A name is never a pattern."""
    path = Path(source)
    with reading_errors(os.fspath(source)):
        if os.fspath(source) == "-":
            data = _drain(sys.stdin.buffer)
        elif path.is_file():
            _check_size(path.stat().st_size)
            data = path.read_bytes()
        else:
            with path.open("rb") as pipe:
                data = _drain(pipe)
        is_packed = data.startswith(GZIP_SIGNATURE)
        return _drain(gzip.GzipFile(fileobj=io.BytesIO(data))) if is_packed else data


def decode_text(data: bytes, encoding: str, skipped: int = 0) -> bytes:
    """Return the text as UTF-8, with no byte-order mark and with line ends that Polars knows."""
    if encoding != "utf-8" or not data.isascii():
        with decoding_errors(encoding, skipped):
            data = data.decode(encoding).removeprefix("\ufeff").encode()
    if b"\r" in data and re.search(rb"\r(?!\n)", data):
        data = re.sub(rb"\r\r?\n|\r", b"\n", data)
    return data


@contextmanager
def decoding_errors(encoding: str, skipped: int) -> Iterator[None]:
    """Explain a failure to decode the text that follows `skipped` lines."""
    try:
        yield
    except LookupError:
        raise InputError(f"{encoding!r} is not a known text encoding.") from None
    except UnicodeDecodeError as error:
        line = skipped + error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} is not {encoding} text. Name the file's encoding with --encoding "
            "(Excel on Windows writes cp1252 or utf-16), or save it as UTF-8."
        ) from None


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InputError(f"{name!r} is a damaged or incomplete gzip file.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name!r}: {error.strerror or error}.") from None


def _drain(stream: BinaryIO | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while block := stream.read(2**24):
        content.write(block)
        _check_size(content.tell())
    return content.getvalue()


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The table is larger than {MAX_BYTES / 2**30:g} GiB, the most that is read into "
            "memory. Use a sample of its rows, or fewer columns."
        )
