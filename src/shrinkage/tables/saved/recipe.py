"""From a table's rows to a model's design: the encoded columns, then the cycles and the trend."""

from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from shrinkage.errors import InputError
from shrinkage.features.basis import Basis
from shrinkage.features.times import read_times
from shrinkage.tables.cells.dates import from_days, holds_dates
from shrinkage.tables.encoding.assembling import Design, Values, check_size, encode
from shrinkage.tables.encoding.columns import Encoding, Exposure, Feature, Levels, Plain
from shrinkage.tables.encoding.frames import Columns
from shrinkage.tables.encoding.values import as_floats
from shrinkage.tables.names import find_columns, quoted
from shrinkage.tables.saved.clocks import DateClock, NumberClock

MAX_TERMS = 100
"""The most cycles, harmonics or degrees of trend."""


class Series(Plain, frozen=True):
    """A time column and the sinusoids and trend that are made from it."""

    column: str
    basis: Basis
    clock: NumberClock | DateClock

    def __post_init__(self) -> None:
        basis = self.basis
        if not (
            1 <= basis.harmonics <= MAX_TERMS
            and 0 <= basis.trend <= MAX_TERMS
            and min([basis.half_span, *basis.periods]) > 0
            and abs(basis.origin) < 2**63
            and basis.dates == isinstance(self.clock, DateClock)
        ):
            raise InputError("The basis is not that of a fitted series")

    def design(self, table: Columns) -> Design:
        column = table.series(find_columns([self.column], table.names)[0])
        if column.has_nulls():
            raise InputError(
                f"Column {quoted(column.name)} has no time in row {column.is_null().arg_max()}. "
                "Fill or drop that row."
            )
        if not (holds_dates(column) if self.basis.dates else column.dtype.is_numeric()):
            column = pl.Series(as_floats(column, None, is_date=self.basis.dates))
            column = from_days(column) if self.basis.dates else column
        check_size(table.height * (width := len(self.basis.names())), width)
        return self.basis.columns(read_times(column.to_numpy()))


class Recipe(Plain, frozen=True):
    """All that was learnt from the rows before any coefficient was."""

    encoding: Encoding
    series: Series | None = None

    @property
    def exposure(self) -> str | None:
        """The column whose logarithm is the design's first column, and is not a predictor."""
        return next((c.name for c in self.encoding.columns if isinstance(c, Exposure)), None)

    def redact_levels(self) -> Recipe:
        """Return the recipe without the text of rare levels."""
        return Recipe(self.encoding.map_levels(Levels.redact_levels), self.series)

    def inputs(self) -> list[str]:
        """The columns from which the design is built."""
        names = [column.name for column in self.encoding.columns]
        return names + ([self.series.column] if self.series else [])

    def features(self) -> list[Feature]:
        """The design's columns, with distinct names."""
        features = self.encoding.features()
        if self.series:
            taken = {feature.name for feature in features}
            first, n_waves = len(features), 2 * len(self.series.basis.wave_periods)
            for j, name in enumerate(self.series.basis.names()):
                while name in taken:
                    name += "_"
                # A cosine and its sine are one group, so that the phase plays no part.
                features.append(
                    Feature(name, self.series.column, first + j - (j < n_waves) * j % 2)
                )
        return features

    def design(self, frame: Any, values: Values | None = None) -> Design:
        """The design for a pandas or Polars frame, whose columns are matched by name.

        `values` are those that learning the encoding took from the same frame.
        """
        table = Columns(frame)
        parts = [encode(self.encoding, table, values)] if self.encoding.columns else []
        parts += [self.series.design(table)] if self.series else []
        if len(parts) < 2:
            return parts[0] if parts else np.empty((table.height, 0))
        return sp.hstack(parts, format="csr") if sp.issparse(parts[0]) else np.hstack(parts)
