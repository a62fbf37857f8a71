"""`shrinkage predict`: one row of a saved model's predictions for each record of a table."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from shrinkage.cli.formats import get_serializer
from shrinkage.cli.outputs import check_outputs, write_atomically
from shrinkage.cli.sources import Source
from shrinkage.cli.terminal import progress, tell
from shrinkage.errors import InputError
from shrinkage.tables.encoding.anomalies import Anomaly, Kind
from shrinkage.tables.encoding.values import require_simple
from shrinkage.tables.reading.table import Table
from shrinkage.tables.saved.loading import load
from shrinkage.tables.saved.model import TableModel


@dataclass(frozen=True)
class _Block:
    frame: pl.DataFrame
    anomalies: list[Anomaly]
    notes: tuple[str, ...]
    empty_count: int


def run_predict(
    path: Path,
    source: Source,
    *,
    horizon: int | None,
    level: float | None,
    keep: Sequence[str],
    out: Path | None,
) -> None:
    model = load(path)
    if level is not None:
        if not 0 < level < 1:
            raise InputError(f"--interval must be between 0 and 1, such as 0.9, not {level:g}.")
        model.tabulate_predictions(
            model.compute_linear(pl.DataFrame(), 0), level
        )  # Fails before any reading.
    required = model.get_required_inputs()
    # Columns with no names are matched by position, so a file that lacks any would be misread.
    unused = [name for name in model.recipe.encoding.inputs if name not in required]
    dataset = source.dataset(
        columns=required,
        drop=unused if source.reader.no_header else (),
        spellings=model.spellings,
        verbatim=keep,
    )
    check_outputs({"--out": out}, [path, *dataset.files])
    if horizon is not None:
        future = model.future(horizon)
        _write([_prepend_columns(future, model.to_frame(future, level))], out)
        return

    anomalies: dict[tuple[str, Kind], Anomaly] = {}
    notes: dict[str, None] = {}
    empty_count = 0

    def iter_frames() -> Iterator[pl.DataFrame]:
        nonlocal empty_count
        for block in dataset.map_blocks(partial(_predict_block, model, level)):
            for anomaly in block.anomalies:
                key = anomaly.column.name, anomaly.kind
                anomalies[key] = anomalies[key].merge_rows(anomaly) if key in anomalies else anomaly
            notes.update(dict.fromkeys(block.notes))
            empty_count += block.empty_count
            yield block.frame

    with (
        source.connected(dataset),
        progress("Predicting", is_shown=bool(out) or not sys.stdout.isatty()),
    ):
        _write(iter_frames(), out)
    for note in notes:
        tell(note)
    if empty_count:
        tell(f"{empty_count:,} row(s) are blank or not records, so their predictions are empty.")
    for anomaly in anomalies.values():
        tell(
            f"Warning: {anomaly.format_message()}"
            if anomaly.is_severe
            else anomaly.format_message()
        )


def _predict_block(model: TableModel, level: float | None, table: Table) -> _Block:
    # These checks come first, since the table knows each row's line and the model does not.
    if (series := model.recipe.series) is not None:
        name = table.find(series.column)
        table.require(name, table.frame[name].is_not_null(), "a time")
    if (exposure := model.recipe.exposure) is not None:
        name = table.find(exposure)
        table.require(name, table.frame[name].cast(pl.Float64) > 0, "a positive exposure")
    names = model.get_required_inputs()
    inputs = pl.DataFrame([table.frame[table.find(name)].alias(name) for name in names])
    predictions = model.tabulate_predictions(model.compute_linear(inputs, len(table.lines)), level)

    assert table.records is not None
    lines, kept = table.records.lines, table.records.frame
    for column in kept:
        require_simple(column)
    indices = lines.replace_strict(
        table.lines, range(len(table.lines)), default=None, return_dtype=pl.UInt32
    )
    frame = _prepend_columns(kept.cast({pl.Categorical: pl.String}), predictions[indices])
    anomalies = list(model.find_anomalies(inputs, table.where))
    return _Block(frame, anomalies, table.notes, len(lines) - len(table.lines))


def _prepend_columns(columns: pl.DataFrame, predictions: pl.DataFrame) -> pl.DataFrame:
    """Put input columns before the predictions. A name that is taken gets a trailing underscore."""
    result: dict[str, pl.Series] = {}
    for column in columns:
        name = column.name
        while name in predictions or name in result:
            name += "_"
        result[name] = column
    return pl.DataFrame(result | predictions.to_dict())


def _write(frames: Iterable[pl.DataFrame], out: Path | None) -> None:
    content = get_serializer(out)(frames)
    if out is None:
        sys.stdout.buffer.writelines(content)
        sys.stdout.buffer.flush()
    else:
        write_atomically({out: content})
