"""The table that a command was given, and where it is to be read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

from shrinkage.errors import InputError
from shrinkage.tables.reading.reader import Reader
from shrinkage.tables.sources.dataset import Dataset


@dataclass(frozen=True)
class Source:
    names: Sequence[str]
    reader: Reader
    scheduler: str | None = None
    gigabytes: float | None = None

    def dataset(self, **reading: Any) -> Dataset:
        """`reading` is what the command adds to the user's options for the reader."""
        if self.gigabytes is not None and not self.gigabytes > 0:
            raise InputError(f"--memory must be a positive number of GB, not {self.gigabytes}.")
        reader = replace(self.reader, **reading)
        return Dataset(self.names, reader, self.gigabytes and 1e9 * self.gigabytes)

    @contextmanager
    def connected(self, dataset: Dataset) -> Iterator[None]:
        if self.scheduler is None:
            yield
            return
        if find_spec("distributed") is None:
            raise InputError(
                "--scheduler needs Dask. Install it with: pip install 'shrinkage[dask]'"
            )
        from shrinkage.tables.sources.cluster import connect

        with connect(self.scheduler) as dataset.cluster:
            yield
