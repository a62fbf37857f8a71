"""Naming the place of a value that no model can use."""

from collections.abc import Sequence

from shrinkage.errors import InputError
from shrinkage.matrices.matrix import Matrix


def require_finite(
    matrix: Matrix, argument: str, names: Sequence[str] | None = None, first_row: int = 0
) -> None:
    if (place := matrix.first_not_finite()) is None:
        return
    row, column = place
    value = matrix.take(slice(row, row + 1), slice(column, column + 1))[0, 0]
    where = f"row {first_row + row}"
    if names is not None:
        where = f"column {names[column]!r}, {where}"
    elif argument == "X" or matrix.shape[1] > 1:
        where = f"column {column}, {where}"
    raise InputError(
        f"{argument} contains {'NaN' if value != value else 'infinity'} at {where} (counting "
        "from 0). Remove the row or fill in the value."
    )
