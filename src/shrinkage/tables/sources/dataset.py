"""A table that may lie in many files: read whole, or block by block, here or on a cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from shrinkage.errors import InputError
from shrinkage.runtime.progress import advance
from shrinkage.tables.names import find_columns, listed, quoted
from shrinkage.tables.reading.cleaning import merge_levels
from shrinkage.tables.reading.content import MAX_BYTES, read_bytes
from shrinkage.tables.reading.reader import NoRowsError, Reader
from shrinkage.tables.reading.table import Table, kind_of, stack
from shrinkage.tables.sources.files import find_files
from shrinkage.tables.sources.pieces import Piece, pieces_of

if TYPE_CHECKING:
    from shrinkage.tables.sources.cluster import Cluster

type Task[Result] = Callable[[Table, tuple[int, int]], Result]
"""Takes a block, and the numbers of its piece and of its place in that piece."""

# Above this size a table is streamed whenever it can be, though it might fit in memory.
LARGE_BYTES = 2**30
# Reading and fitting a table whole take about this many times its size.
_COPIES = 4


class Dataset:
    def __init__(self, sources: Sequence[str], reader: Reader, memory: float | None = None) -> None:
        """`memory` is the bytes that may be used; by default, those that are free."""
        self.files, self.reader, self.memory = find_files(sources), reader, memory
        self.cluster: Cluster | None = None

    @cached_property
    def pieces(self) -> list[Piece] | None:
        """None if some file can only be read whole."""
        pieces = []
        for name, constants in self.files.items():
            with _inside(name, len(self.files) > 1):
                if self.reader.sheet is not None or (found := pieces_of(name, constants)) is None:
                    return None
            pieces += found
        return pieces

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces or [])

    @property
    def fits_in_memory(self) -> bool:
        return self.size <= min((self.memory or free_memory()) / _COPIES, MAX_BYTES)

    @property
    def prefers_streaming(self) -> bool:
        return self.cluster is not None or self.size > LARGE_BYTES or not self.fits_in_memory

    def read(self) -> Table:
        """All the rows. Later files are read as the earlier ones were spelled."""
        tables, spellings = dict[str, Table](), dict(self.reader.spellings)
        for name, table in self._read_files():
            with _inside(name):
                tables[name] = _with_columns(
                    table, next(iter(tables.values()), table).frame.columns
                )
            spellings |= table.spellings
        if not tables:
            raise NoRowsError("The table has column names but no rows.")
        table = replace(_stacked(tables), spellings=spellings) if len(self.files) > 1 else table
        return merge_levels(table, self.reader.categorical)

    def _read_files(self) -> Iterator[tuple[str, Table]]:
        """Yield the name and table of each file that has rows."""
        reader = self.reader
        for name, constants in self.files.items():
            with _inside(name, len(self.files) > 1):
                try:
                    table = replace(reader, constants=constants).read(read_bytes(name))
                except NoRowsError:
                    continue
            reader = replace(reader, spellings={**reader.spellings, **table.spellings})
            advance(1 / len(self.files))
            yield name, table

    def map_blocks[Result](self, task: Callable[[Table], Result]) -> Iterator[Result]:
        """Yield the task's result for each file in order, or for each block if they are large."""
        has_several = len(self.files) > 1
        if self.prefers_streaming:
            names = [piece.name if has_several else None for piece in self.pieces or []]
            yield from self.stream()[0].map(partial(_run_on_block, task, names))
            return
        for name, table in self._read_files():
            yield task(_with_file(table, name if has_several else None))

    def stream(self) -> tuple[Stream, Table]:
        """The blocks, and the first of them, which settles how the others are read."""
        if self.pieces is None:
            raise InputError("Only CSV, TSV and Parquet files can be read on a cluster.")
        for piece in self.pieces:
            with _inside(piece.name):
                for first, _ in piece.blocks(self.reader):
                    reader = replace(
                        self.reader, spellings={**self.reader.spellings, **first.spellings}
                    )
                    return Stream(
                        self.pieces, _Job(reader, first.frame.columns), self.cluster
                    ), first
        raise NoRowsError("The table has column names but no rows.")


@dataclass(frozen=True)
class _Job:
    """All that a worker needs besides its piece."""

    reader: Reader
    columns: list[str]

    def results[Result](
        self, task: Task[Result], number: int, piece: Piece, total: int
    ) -> Iterator[Result]:
        with _inside(piece.name):
            for block, (table, size) in enumerate(piece.blocks(self.reader)):
                yield task(_with_columns(table, self.columns), (number, block))
                advance(size / total)


@dataclass(frozen=True)
class Stream:
    pieces: list[Piece]
    job: _Job
    cluster: Cluster | None

    def map[Result](self, task: Task[Result]) -> Iterator[Result]:
        """Each block's result, in order."""
        if self.cluster is not None:
            return self.cluster.chain(self._work(task))
        return (result for work in self._work(task) for result in work())

    def reduce[Result](
        self, task: Task[Result], combine: Callable[[Sequence[Result]], Result]
    ) -> Result:
        """The blocks' results, combined as they come."""
        fold = partial(_fold, combine)
        total = (
            self.cluster.reduce(self._work(task), fold) if self.cluster else fold(self.map(task))
        )
        return total[0]

    def _work[Result](self, task: Task[Result]) -> list[Callable[[], Iterator[Result]]]:
        total = sum(piece.size for piece in self.pieces)
        return [partial(self.job.results, task, *each, total) for each in enumerate(self.pieces)]


def _fold[Result](
    combine: Callable[[Sequence[Result]], Result], results: Iterator[Result]
) -> list[Result]:
    """A list of their combination, or an empty one."""
    total: list[Result] = []
    for result in results:
        total = [combine([*total, result])]
    return total


def free_memory() -> int:
    import psutil

    limit = Path("/sys/fs/cgroup/memory.max")  # A container sees its host's memory as free.
    allowed = limit.read_text().strip() if os.access(limit, os.R_OK) else ""
    return min(psutil.virtual_memory().available, int(allowed) if allowed.isdigit() else 2**63)


@contextmanager
def _inside(name: str, is_needed: bool = True) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not is_needed or repr(name) in str(error):
            raise
        raise InputError(f"In {name!r}: {error}") from None


def _run_on_block[Result](
    task: Callable[[Table], Result], names: list[str | None], table: Table, index: tuple[int, int]
) -> Result:
    return task(_with_file(table, names[index[0]]))


def _with_file(table: Table, name: str | None) -> Table:
    if name is None:
        return table
    return replace(
        table, files=pl.repeat(name, len(table.lines), dtype=pl.Enum([name]), eager=True)
    )


def _with_columns(table: Table, names: list[str]) -> Table:
    """The table with the first file's columns, in their order and spelling."""
    if table.frame.columns == names:
        return table
    found = find_columns(names, table.frame.columns)
    if extra := [name for name in table.frame.columns if name not in found]:
        raise InputError(
            f"The first file has no column {listed(extra)}. Give all the same columns."
        )
    columns = [table.frame[own].alias(name) for own, name in zip(found, names, strict=True)]
    return replace(table, frame=pl.DataFrame(columns))


def _stacked(tables: dict[str, Table]) -> Table:
    first = next(iter(tables.values()))
    for name in first.frame.columns:
        parts = {file: table.frame[name] for file, table in tables.items()}
        kinds = {kind_of(part): file for file, part in parts.items() if part.count()}
        if len(kinds) > 1:
            clash = " but ".join(f"{kind} in {file!r}" for kind, file in kinds.items())
            raise InputError(f"Column {quoted(name)} holds {clash}. Correct it, or use --drop.")
    frame = stack([table.frame for table in tables.values()])
    files = [
        pl.repeat(n, len(t.lines), dtype=pl.Enum(list(tables)), eager=True)
        for n, t in tables.items()
    ]
    lines = pl.concat(table.lines for table in tables.values())
    notes = dict.fromkeys(note for table in tables.values() for note in table.notes)
    return Table(frame, lines, first.place, {}, tuple(notes), pl.concat(files))
