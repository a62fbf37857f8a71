"""A progress bar on standard error that any thread of a computation can advance."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

_advance: ContextVar[Callable[[float], None] | None] = ContextVar("advance", default=None)


def advance(share: float) -> None:
    """Report that this share of the current step is done."""
    if (report := _advance.get()) is not None:
        report(share)


def is_watched() -> bool:
    return _advance.get() is not None


@contextmanager
def reporting_to(report: Callable[[float], None] | None) -> Iterator[None]:
    token = _advance.set(report)
    try:
        yield
    finally:
        _advance.reset(token)


@contextmanager
def steps(count: float) -> Iterator[None]:
    """Divide the current step into `count` equal ones."""
    report = _advance.get()
    with reporting_to(report and (lambda share: report(share / count))):
        yield


@contextmanager
def progress_bar(label: str, shown: bool | int) -> Iterator[None]:
    if not shown:
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1.0)
        with reporting_to(partial(bar.advance, task)):
            yield
        bar.update(task, completed=1.0)
