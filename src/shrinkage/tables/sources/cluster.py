"""Running a table's pieces on a Dask cluster that someone else has started."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

from distributed import Client, KilledWorker, as_completed

from shrinkage.errors import InputError
from shrinkage.estimators.streaming.partitions import FAN_IN
from shrinkage.runtime.progress import advance
from shrinkage.runtime.threads import compute_alone

type Work[Result] = Callable[[], Iterator[Result]]
type Fold[Result] = Callable[[Iterator[Result]], list[Result]]

WAIT_SECONDS = 10


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Only ever a connection outward: given no address, Dask would start a cluster that listens."""
    if not address.strip():
        raise InputError("--scheduler needs an address, such as tcp://HOST:8786.")
    try:
        client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=3 * WAIT_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {address!r} has no workers.") from None
        try:
            yield Cluster(client)
        except KilledWorker:
            raise InputError(
                "The workers died on one piece of the table. Check that they have this release "
                "of shrinkage, and 1 GB of memory for each thread."
            ) from None


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client

    def chain[Result](self, works: Sequence[Work[Result]]) -> Iterator[Result]:
        """All the results in order, with only a few pieces' held at once."""
        ahead = 2 * sum(self.client.nthreads().values())
        running: deque[Any] = deque()
        for position, work in enumerate(works, start=1):
            running.append(self.client.submit(_run, list, work, pure=False))
            while len(running) > (ahead if position < len(works) else 0):
                yield from running.popleft().result()
                advance(1 / len(works))

    def reduce[Result](self, works: Sequence[Work[Result]], fold: Fold[Result]) -> list[Result]:
        """`fold` of all the results, in a tree whose root alone comes back."""
        level = [self.client.submit(_run, fold, work, pure=False) for work in works]
        leaves = as_completed(level, loop=self.client.loop)
        while len(level) > 1:
            groups = [level[first : first + FAN_IN] for first in range(0, len(level), FAN_IN)]
            level = [self.client.submit(_merge, fold, *group, pure=False) for group in groups]
        for leaf in leaves:
            if leaf.status == "error":
                leaf.result()
            advance(1 / len(works))
        return level[0].result()


def _run[Result](
    fold: Callable[[Iterator[Result]], list[Result]], work: Work[Result]
) -> list[Result]:
    """Dask shares out the cores, so a task keeps to one."""
    return compute_alone(lambda: fold(work()))


def _merge[Result](fold: Fold[Result], *parts: Iterable[Result]) -> list[Result]:
    return _run(fold, lambda: chain(*parts))
