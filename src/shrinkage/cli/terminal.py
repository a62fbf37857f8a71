"""Progress and messages on standard error. Users' text is never markup or an escape code."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from shrinkage.runtime.progress import reporting_to
from shrinkage.tables.names import printable

# Where standard error is a log, a long step adds a line this often.
LOG_SECONDS = 5.0


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def progress(label: str, *, is_shown: bool = True) -> Iterator[None]:
    if not (is_shown and sys.stderr.isatty()):
        with reporting_to(_Log(label)):
            yield
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1.0)
        with reporting_to(lambda share: bar.advance(task, share)):
            yield


class _Log:
    def __init__(self, label: str) -> None:
        self.label, self.done, self.last = label, 0.0, time.monotonic()

    def __call__(self, share: float) -> None:
        self.done += share
        if time.monotonic() - self.last >= LOG_SECONDS:
            self.last = time.monotonic()
            tell(f"{self.label}: {min(self.done, 1):.0%}")
