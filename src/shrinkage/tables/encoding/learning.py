"""Learning an `Encoding` from the rows being fitted: means, levels, and what to leave out."""

from collections import Counter
from collections.abc import Collection

import msgspec
import numpy as np
import polars as pl

from shrinkage.errors import InputError
from shrinkage.runtime.arrays import Array
from shrinkage.tables.cells.dates import holds_dates
from shrinkage.tables.cells.levels import find_variants
from shrinkage.tables.cells.missing import has_na_among_codes
from shrinkage.tables.cells.text import tidy
from shrinkage.tables.encoding.assembling import Values, check_size, require_finite
from shrinkage.tables.encoding.columns import Encoding, Exposure, Levels, Quantity
from shrinkage.tables.encoding.frames import Columns
from shrinkage.tables.encoding.values import (
    as_floats,
    as_labels,
    require_simple,
    spelling_of,
)
from shrinkage.tables.names import find_columns, quoted

EMPTY = "it has no values"
CONSTANT = "it has the same value in every row"
IDENTIFIER = "most rows have a value of their own, as an identifier does"
RARE = "all its levels are rare"

# A design is sparse if it would take over 32 MB dense and is mostly zeros.
_SMALL_CELLS = 4_000_000
_SPARSE_SHARE = 0.2


def learn(
    table: Columns,
    *,
    categorical: Collection[str],
    exposure: str | None,
    min_count: int | None,
    sparse: bool | None,
) -> tuple[Encoding, Values]:
    """The encoding, and the table's values as far as they were extracted on the way."""
    check_size(table.height * len(table.names), len(table.names))
    marked = set(find_columns(categorical, table.names))
    offset = [] if exposure is None else find_columns([exposure], table.names)
    names = [name for name in table.names if name not in offset]
    min_count = min_count or usual_min_count(table.height)

    values = Values(table, [name for name in names if name in table.numeric and name not in marked])
    found: dict[str, Quantity | Levels | str] = {}
    found.update(zip(values.names, _quantities(values.block, values.names), strict=True))
    for name in names:
        if name not in found:
            found[name] = _column(table.series(name), name in marked, min_count, values)

    left_out = {name: why for name in names if isinstance(why := found[name], str)}
    used = [column for name in names if not isinstance(column := found[name], str)]
    sparse = suits_sparse(used, table.height) if sparse is None else sparse
    columns = (*map(Exposure, offset), *used)
    return Encoding(tuple(table.names), columns, left_out, sparse, table.is_named), values


def usual_min_count(n_rows: int) -> int:
    return min(10, max(2, n_rows // 100))


def suits_sparse(columns: Collection[Quantity | Levels], n_rows: int) -> bool:
    width = sum(each.n_classes if isinstance(each, Levels) else 1 for each in columns)
    return n_rows * width > _SMALL_CELLS and len(columns) < _SPARSE_SHARE * width


def require_predictor(encoding: Encoding, n_rows: int) -> None:
    """Refuse an encoding from which every column was left out, and say why they were."""
    if all(isinstance(column, Exposure) for column in encoding.columns):
        reasons = [f"{quoted(name)}, as {why}" for name, why in encoding.left_out.items()]
        reasons += ["the exposure, which is an offset"] * len(encoding.columns)
        raise InputError(
            f"No column can be a predictor in these {n_rows} sample(s). "
            + (f"Left out: {'; '.join(reasons[:5])}." if reasons else "There is none to use.")
        )


def _column(
    column: pl.Series, is_marked: bool, min_count: int, values: Values
) -> Quantity | Levels | str:
    """How to encode a column that is not plainly numeric, or why not to."""
    require_simple(column)
    name, is_temporal = column.name, column.dtype.is_temporal()
    spelling = None if is_marked or is_temporal else spelling_of(column)
    if is_marked or (spelling and spelling.kind == "text"):
        if not is_marked and is_identifier(column.n_unique() - column.has_nulls(), len(column)):
            return IDENTIFIER
        labelled = values.labelled[name] = as_labels(column)
        if spelling is None:
            keeps_na = column.dtype != pl.String or has_na_among_codes(tidy(column))
        else:
            keeps_na = spelling.keeps_na
        return learn_levels(
            name, labelled.count_labels(keeps_na), len(column), min_count, is_marked
        )
    is_date = spelling.kind == "date" if spelling else holds_dates(column)
    floats = values.floats[name] = as_floats(column, spelling, is_date=is_date)
    (found,) = _quantities(floats[:, None], [name])
    if isinstance(found, str):
        return found
    return msgspec.structs.replace(found, is_date=is_date, spelling=spelling)


def _quantities(block: Array, names: list[str]) -> list[Quantity | str]:
    """How to encode each numeric column, or why not to."""
    with np.errstate(invalid="ignore", over="ignore"):
        means = block.mean(axis=0)
    counts = np.full(len(names), len(block))
    for index in np.flatnonzero(~np.isfinite(means)):
        require_finite(column := block[:, index], names[index])
        present = column[~np.isnan(column)]
        counts[index], means[index] = len(present), (present / len(present)).sum()
    ranges = zip(np.fmin.reduce(block).tolist(), np.fmax.reduce(block).tolist(), strict=True)
    return [
        learn_quantity(name, count, len(block), mean, limits)
        for name, count, mean, limits in zip(names, counts.tolist(), means, ranges, strict=True)
    ]


def learn_quantity(
    name: str, present: int, rows: int, mean: float, limits: tuple[float, float]
) -> Quantity | str:
    """How to encode numbers, of which `present` are not missing, or why not to."""
    varies = limits[0] < limits[1]
    if not present:
        return EMPTY
    if present == rows and not varies:
        return CONSTANT
    return Quantity(name, float(mean), has_values=varies, has_flag=present < rows, range=limits)


def is_identifier(distinct: int, rows: int) -> bool:
    """Whether most rows have a value of their own; in a tiny table, whether all do."""
    return distinct > max(rows / 2, 20) or distinct == rows > 2


def learn_levels(
    name: str, counts: Counter[str], rows: int, min_count: int, is_exact: bool
) -> Levels | str:
    """How to encode categories with these counts, or why not to. The other rows are missing."""
    if not counts:
        return EMPTY
    counts, variants = counts.copy(), {} if is_exact else find_variants(counts)
    for variant, usual in variants.items():
        counts[usual] += counts.pop(variant)
    rare = {label for label, count in counts.items() if count < min_count}
    # One rare level has nothing to be pooled with, and keeps its name.
    rare = rare if len(rare) > 1 else set()
    common = sorted(counts.keys() - rare, key=_in_order)
    levels = Levels(
        name, tuple(common), tuple(sorted(rare)), counts.total() < rows, is_exact, tuple(variants)
    )
    if levels.n_classes == 1:
        return RARE if rare else CONSTANT
    return levels


def _in_order(label: str) -> tuple[int, str]:
    """Sort whole numbers by value, ahead of words, which go alphabetically."""
    return (len(label) if label.isdecimal() else 2**31, label)
