"""`shrinkage fit`: run the study, write its files, and print its summary."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from shrinkage.cli.outputs import check_outputs, write_atomically
from shrinkage.cli.sources import Source
from shrinkage.cli.terminal import progress, tell
from shrinkage.errors import InputError
from shrinkage.runtime.progress import steps
from shrinkage.study.request import Request
from shrinkage.tables.names import quoted, same_name
from shrinkage.tables.reading.table import Table
from shrinkage.tables.sources.dataset import Dataset


def run_fit(
    source: Source,
    request: Request,
    *,
    save: Path | None = None,
    report: Path | None = None,
    as_json: bool = False,
    arguments: Sequence[str],
) -> None:
    for option, name in request.columns().items():
        if any(same_name(name, dropped) for dropped in source.reader.drop):
            raise InputError(f"{quoted(name)} cannot be both --{option} and in --drop.")
    # A group's name is a label, and 007 is not 7.
    text = [*request.categorical, *filter(None, [request.group])]
    dataset = source.dataset(categorical=text)
    check_outputs({"--save": save, "--report": report}, dataset.files)

    contents = {}
    with source.connected(dataset):
        with progress("Reading"):
            table = _preload_table(dataset)
            from shrinkage.cli.printing import print_summary
            from shrinkage.study.conduct import conduct
            from shrinkage.study.planning import plan
            from shrinkage.study.record import as_data

            trials = plan(dataset, request, table)
            del table  # A sorted or filtered copy may have replaced it.
        with progress("Fitting"):
            study = conduct(trials)
        if save is not None:
            contents[save] = [study.model.to_json()]
        if report is not None:
            with progress("Drawing"):
                from shrinkage.report.page import render

                contents[report] = [render(study, arguments).encode()]
    write_atomically(contents)
    if as_json:
        print(json.dumps(as_data(study), indent=1, allow_nan=False))
    else:
        print_summary(study)
    for path in contents:
        tell(f"Wrote {path}")


def _preload_table(dataset: Dataset) -> Table | None:
    """Read a table that will not be streamed, while another thread imports the estimators.

    Importing scikit-learn and Numba takes seconds, and Polars reads without holding the GIL.
    """
    with ThreadPoolExecutor(1) as executor, steps(2):
        executor.submit(import_module, "shrinkage.study.planning")
        return None if dataset.prefers_streaming else dataset.read()
