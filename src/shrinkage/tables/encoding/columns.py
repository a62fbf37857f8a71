"""What was learnt about a table's columns: plain data that can be saved as JSON and read back."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from shrinkage.tables.cells.spelling import Spelling


class Plain(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Data that is saved as JSON."""


class Exposure(Plain, frozen=True, tag="exposure"):
    """A positive column whose logarithm is an offset."""

    name: str


class Quantity(Plain, frozen=True, tag="quantity"):
    """Numbers, truth values (0 and 1), dates (days since 1970) or durations (days)."""

    name: str
    fill: float
    """The mean, which stands in for a missing value."""
    is_date: bool = False
    has_values: bool = True
    """False if the values were all equal, so that only their absence can matter."""
    has_flag: bool = False
    """Whether an indicator marks the missing values."""
    spelling: Spelling | None = None
    """How the values were written, if they came as text."""
    range: tuple[float, float] | None = None
    """The minimum and maximum of the training values."""


class Levels(Plain, frozen=True, tag="levels"):
    """Categories. The classes are the common levels, then the pool, then the missing values."""

    name: str
    common: tuple[str, ...]
    pooled: tuple[str, ...] = ()
    has_missing: bool = False
    is_exact: bool = False
    """Whether labels that differ only in letter case or spacing are different levels."""
    variants: tuple[str, ...] = ()
    """The training labels that were merged into another spelling."""
    n_redacted: int = 0
    """The number of pooled levels that `pooled` does not name."""

    @property
    def has_pool(self) -> bool:
        return bool(self.pooled or self.n_redacted)

    @property
    def n_classes(self) -> int:
        return len(self.common) + self.has_pool + self.has_missing

    def redact_levels(self) -> Levels:
        """Omit the text of rare labels, which can identify a person."""
        return replace(self, pooled=(), variants=(), n_redacted=self.n_redacted + len(self.pooled))

    @property
    def first_class(self) -> int:
        """The first class with an indicator: of two, the second says everything."""
        return int(self.n_classes == 2)


class Feature(NamedTuple):
    """One column of the design."""

    name: str
    source: str
    group: int


class Encoding(Plain, frozen=True):
    """How to turn a table into a design. It holds names, means and levels, and no rows."""

    inputs: tuple[str, ...]
    columns: tuple[Exposure | Quantity | Levels, ...]
    left_out: dict[str, str]
    """Why each of the other inputs is not used."""
    sparse: bool
    has_names: bool = True
    """Whether the inputs' names came with the table."""

    def renamed(self, inputs: list[str]) -> Encoding:
        """The same encoding with other names for its inputs."""
        names = dict(zip(self.inputs, inputs, strict=True))
        return replace(
            self,
            inputs=tuple(inputs),
            columns=tuple(replace(column, name=names[column.name]) for column in self.columns),
            left_out={names[name]: why for name, why in self.left_out.items()},
        )

    def map_levels(self, function: Callable[[Levels], Levels]) -> Encoding:
        """Return the encoding with `function` applied to each categorical column."""
        columns = (function(each) if isinstance(each, Levels) else each for each in self.columns)
        return replace(self, columns=tuple(columns))

    def features(self) -> list[Feature]:
        """The design's columns in order, with distinct names."""
        features: list[Feature] = []
        taken, group = set(self.inputs), 0
        for column in self.columns:
            for names in _groups(column):
                for name in names:
                    while name != column.name and name in taken:
                        name += "_"
                    taken.add(name)
                    features.append(Feature(name, column.name, group))
                group += 1
        return features


def _groups(column: Exposure | Quantity | Levels) -> list[list[str]]:
    name = column.name
    if isinstance(column, Exposure):
        return [[f"log({name})"]]
    if isinstance(column, Quantity):
        return [[name]] * column.has_values + [[f"{name} (missing)"]] * column.has_flag
    indicators = [f"{name}={level}" for level in column.common]
    indicators += [f"{name} (other)"] * column.has_pool
    indicators += [f"{name} (missing)"] * column.has_missing
    return [indicators[column.first_class :]]
