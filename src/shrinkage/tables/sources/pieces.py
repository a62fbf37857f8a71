"""Reading a file a block of rows at a time, so that memory does not grow with its size."""

import codecs
import gzip
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec
import polars as pl

from shrinkage.tables.reading import delimited
from shrinkage.tables.reading.content import (
    GZIP_SIGNATURE,
    decode_text,
    decoding_errors,
    reading_errors,
)
from shrinkage.tables.reading.parquet import is_parquet, make_grid, parquet_errors
from shrinkage.tables.reading.reader import WORKBOOK_SIGNATURES, NoRowsError, Reader
from shrinkage.tables.reading.summaries import ScanState
from shrinkage.tables.reading.table import Table

BLOCK_BYTES = 2**26
# What gzip usually makes of a table. Its own record of the size overflows at 4 GiB.
_UNPACKED = 4


@dataclass(frozen=True)
class Piece:
    """What one worker reads: a text file, whose lines must be counted in order, or Parquet rows."""

    name: str
    path: str
    constants: dict[str, str]
    size: int
    """Roughly the bytes that it takes in memory."""
    rows: range | None = None
    is_packed: bool = False

    def blocks(self, reader: Reader) -> Iterator[tuple[Table, float]]:
        """Each block that has rows, and the bytes of `size` that it stands for."""
        reader = replace(reader, constants=self.constants)
        with reading_errors(self.name):
            if self.rows is None:
                yield from self._text_blocks(reader)
                return
            with parquet_errors():
                frame = _scan(self.path).slice(self.rows.start, len(self.rows)).collect()
            yield reader.from_grid(make_grid(frame, self.rows.start)), self.size

    def _text_blocks(self, reader: Reader) -> Iterator[tuple[Table, float]]:
        dialect, skipped, state = None, 0, ScanState()
        for data, used in _whole_lines(self._chunks(reader.encoding)):
            data = decode_text(data, "utf-8", skipped)
            if dialect is None:
                dialect = reader.detect_dialect(data)
            else:
                dialect = msgspec.structs.replace(dialect, first_line=skipped + 1, skipped=skipped)
            with suppress(NoRowsError):
                yield reader.from_text(data, dialect, state), used
            skipped += data.count(b"\n")

    def _chunks(self, encoding: str) -> Iterator[tuple[bytes, int]]:
        """The text as UTF-8, with how much of `size` each chunk used."""
        with open(self.path, "rb") as file:
            stream = gzip.GzipFile(fileobj=file) if self.is_packed else file
            position = lines = 0
            with decoding_errors(encoding, lines):
                decoder = codecs.getincrementaldecoder(encoding)()
            while chunk := stream.read(BLOCK_BYTES):
                used, position = file.tell() - position, file.tell()
                if encoding != "utf-8":
                    with decoding_errors(encoding, lines):
                        chunk = decoder.decode(chunk).encode()
                    lines += chunk.count(b"\n")
                yield chunk, used * (_UNPACKED if self.is_packed else 1)


def pieces_of(name: str, constants: dict[str, str]) -> list[Piece] | None:
    """None if the file can only be read whole: a workbook, a pipe or standard input."""
    if name == "-" or not os.path.isfile(name):
        return None
    path = os.path.abspath(name)
    with reading_errors(name), open(path, "rb") as file:
        start, size = file.read(1024), os.path.getsize(path)
    if start.startswith(WORKBOOK_SIGNATURES):
        return None
    if not is_parquet(start):
        is_packed = start.startswith(GZIP_SIGNATURE)
        return [Piece(name, path, constants, size * _UNPACKED**is_packed, None, is_packed)]
    with parquet_errors():
        height = _scan(path).select(pl.len()).collect().item()
        width = 8 * len(_scan(path).collect_schema())
    step = max(2 * BLOCK_BYTES // max(width, 1), 1)
    parts = (range(first, min(first + step, height)) for first in range(0, height, step))
    return [Piece(name, path, constants, width * len(rows), rows) for rows in parts]


def _scan(path: str) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _whole_lines(chunks: Iterator[tuple[bytes, int]]) -> Iterator[tuple[bytes, int]]:
    """The same text, cut only between rows."""
    rest, used = b"", 0
    for chunk, size in chunks:
        end = delimited.find_last_record_end(rest)
        # Empty lines at the end of a block would be taken for those at the end of the file.
        while rest.endswith((b"\n\n", b"\n\r\n"), 0, end):
            end = rest.rfind(b"\n", 0, end - 1) + 1
        if end > 0:
            yield rest[:end], used
            rest, used = rest[end:], 0
        if len(rest) > delimited.MAX_LINE_BYTES:
            raise delimited.make_long_line_error("A line")
        rest, used = rest + chunk, used + size
    if rest:
        yield rest, used
