"""The commands and their options. The library is imported only once one runs, so help is quick."""

import errno
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from shrinkage.errors import InputError
from shrinkage.study.request import Family, ModelName, Request, Rule

app = typer.Typer(
    help="From a table to a model, an honest estimate of its error, and a report to pass on.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


_TABLES = (
    "A CSV, TSV, Parquet or Excel file; a folder or pattern of files; or - for standard input."
)
Encoding = Annotated[str, _option("E", "The text's encoding, such as cp1252 or utf-16.")]
Decimal = Annotated[str | None, _option("X", "The decimal mark, if the table does not show it.")]
DateFormat = Annotated[str | None, _option("F", "How dates are written, such as %d/%m/%Y.")]
Sheet = Annotated[str | None, _option("S", "A workbook's sheet, by name or position.")]
Delimiter = Annotated[str | None, _option("D", "The character between fields, 'tab' or 'space'.")]
HeaderRow = Annotated[int | None, _option("N", "The line of the column names, from 1.")]
NoHeader = Annotated[bool, _option(None, "Name the columns column_1, column_2, ...", "--no-header")]
NaValue = Annotated[list[str] | None, _option("TEXT", "A code for a missing value. Repeatable.")]
Scheduler = Annotated[str | None, _option("ADDRESS", "Read the files on this Dask cluster.")]
Memory = Annotated[
    float | None, _option("GB", "The memory to stay within. [default: what is free]")
]


@app.command()
def fit(
    context: typer.Context,
    tables: Annotated[list[str], typer.Argument(metavar="TABLE", help=_TABLES)],
    target: Annotated[str, _option("COLUMN", "The column to predict.")],
    model: Annotated[
        ModelName, _option(None, "'all' compares them and keeps the best.")
    ] = ModelName.LASSO,
    family: Annotated[Family | None, _option(None, "By default, inferred from the target.")] = None,
    alpha: Annotated[
        float | None, _option("A", "The penalty. By default, cross-validated.")
    ] = None,
    rule: Annotated[
        Rule, _option(None, "'1se' prefers a simpler model that is as good.")
    ] = Rule.MIN,
    log_target: Annotated[
        bool, _option(None, "Fit the target's logarithm.", "--log-target")
    ] = False,
    folds: Annotated[int, _option("K", "The number of folds.")] = 5,
    drop: Annotated[list[str] | None, _option("C", "Leave a column out. Repeatable.")] = None,
    categorical: Annotated[list[str] | None, _option("C", "A column of codes. Repeatable.")] = None,
    group: Annotated[str | None, _option("C", "Test on groups that the fit never saw.")] = None,
    weight: Annotated[str | None, _option("C", "Each row's weight.")] = None,
    exposure: Annotated[str | None, _option("C", "What counts are proportional to.")] = None,
    time: Annotated[
        str | None, _option("C", "Sort by this column, and test on later rows.")
    ] = None,
    cycles: Annotated[int | None, _option("K", "Find this many cycles in the series.")] = None,
    min_period: Annotated[str | None, _option("P", "The shortest cycle to search for.")] = None,
    period: Annotated[
        list[str] | None, _option("P", "A known cycle: 12, 7d, 1y. Repeatable.")
    ] = None,
    harmonics: Annotated[int | None, _option("H", "More give cycles a sharper shape.")] = None,
    trend: Annotated[int | None, _option("DEGREE", "Of the trend in time. [default: 1]")] = None,
    shuffle: Annotated[
        bool, _option(None, "Use shuffled folds, even with a time column.", "--shuffle")
    ] = False,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    date_format: DateFormat = None,
    sheet: Sheet = None,
    delimiter: Delimiter = None,
    header_row: HeaderRow = None,
    no_header: NoHeader = False,
    na_value: NaValue = None,
    scheduler: Scheduler = None,
    memory: Memory = None,
    save: Annotated[Path | None, _option("MODEL.json", "Save the model, for predict.")] = None,
    report: Annotated[Path | None, _option("REPORT.html", "Write a report.")] = None,
    as_json: Annotated[
        bool, _option(None, "Print JSON in place of the summary.", "--json")
    ] = False,
) -> None:
    """Fit a model to a table, and test it on rows that it never saw."""
    request = Request(
        target=target,
        model=model,
        family=family,
        alpha=alpha,
        rule=rule,
        log_target=log_target,
        folds=folds,
        categorical=categorical or (),
        group=group,
        weight=weight,
        exposure=exposure,
        time=time,
        cycles=cycles,
        min_period=min_period,
        periods=period or (),
        harmonics=harmonics,
        trend=trend,
        shuffle=shuffle,
    )
    from shrinkage.cli.fitting import run_fit
    from shrinkage.cli.sources import Source
    from shrinkage.tables.reading.reader import Reader

    reader = Reader(
        encoding,
        decimal,
        date_format,
        sheet,
        drop=drop or (),
        delimiter=delimiter,
        header_row=header_row,
        no_header=no_header,
        na_values=na_value or (),
        reject_sentinels="" not in (na_value or ()),
    )
    source = Source(tables, reader, scheduler, memory)
    run_fit(source, request, save=save, report=report, as_json=as_json, arguments=context.obj)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL.json", help="From fit --save.")],
    tables: Annotated[list[str] | None, typer.Argument(metavar="[TABLE]", help=_TABLES)] = None,
    horizon: Annotated[int | None, _option("N", "Forecast a series' next N steps.")] = None,
    interval: Annotated[float | None, _option("LEVEL", "Add limits, such as 0.9 for 90%.")] = None,
    keep: Annotated[list[str] | None, _option("C", "Copy an input column. Repeatable.")] = None,
    out: Annotated[
        Path | None, _option("FILE", "A .csv, .xlsx or .parquet file. [default: standard output]")
    ] = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    date_format: DateFormat = None,
    sheet: Sheet = None,
    delimiter: Delimiter = None,
    header_row: HeaderRow = None,
    no_header: NoHeader = False,
    na_value: NaValue = None,
    scheduler: Scheduler = None,
    memory: Memory = None,
) -> None:
    """Predict each row of a table, or forecast a series."""
    if bool(tables) == (horizon is not None):
        raise InputError("Give either a table to predict or --horizon N, and not both.")
    if keep and not tables:
        raise InputError("--keep copies columns of a table, so it cannot go with --horizon.")
    from shrinkage.cli.predicting import run_predict
    from shrinkage.cli.sources import Source
    from shrinkage.tables.reading.reader import Reader

    reader = Reader(
        encoding,
        decimal,
        date_format,
        sheet,
        delimiter=delimiter,
        header_row=header_row,
        no_header=no_header,
        na_values=na_value or (),
    )
    source = Source(tables or [], reader, scheduler, memory)
    run_predict(model, source, horizon=horizon, level=interval, keep=keep or (), out=out)


@app.command()
def demo(
    report: Annotated[Path, _option("REPORT.html", "Where to write it.")] = Path("star.html"),
) -> None:
    """Find the periods of a variable star, and write a report."""
    from importlib.resources import as_file, files

    from shrinkage.cli.fitting import run_fit
    from shrinkage.cli.sources import Source
    from shrinkage.tables.reading.reader import Reader

    with as_file(files("shrinkage.datasets") / "star.csv") as path:
        request = Request(target="value", time="index")
        run_fit(Source([str(path)], Reader()), request, report=report, arguments=["demo"])


@contextmanager
def _reporting_full_output() -> Iterator[None]:
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE):
            raise
        # Python flushes the buffer again at exit, which would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.EPIPE:
            sys.exit(1)
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from None


def main(arguments: Sequence[str] | None = None) -> None:
    """Bad input ends with one message and exit status 2."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _reporting_full_output():
            app(arguments, prog_name="shrinkage", obj=arguments)
    except (InputError, MemoryError) as error:
        from shrinkage.cli.terminal import tell

        is_memory = isinstance(error, MemoryError)
        tell("Error: " + ("Out of memory. Try --memory GB." if is_memory else str(error)))
        sys.exit(2)
