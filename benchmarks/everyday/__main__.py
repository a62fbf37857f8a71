"""Time every public name beside its obvious alternative, each with its own defaults."""

import argparse
import importlib
import pkgutil
import time
import warnings
from collections.abc import Callable
from fnmatch import fnmatch

from threadpoolctl import ThreadpoolController

from benchmarks import everyday
from benchmarks.everyday.cases import CASES


def best_times(ours: Callable, theirs: Callable, seconds: float) -> tuple[float, float]:
    """The calls take turns, so that a change in the machine's speed affects them alike.

    The alternative gets the better of one thread and all, since its thread pools may fight.
    """
    entries = [(ours, None), (theirs, 1), (theirs, None)]
    best, controller = [float("inf")] * 3, ThreadpoolController()
    for turn in range(3):
        for i, (call, threads) in enumerate(entries):
            if i and turn and best[i] > 0.5 + 2 * best[0]:  # Slow, and far behind.
                continue
            with controller.limit(limits=threads):
                opening = now = time.perf_counter()
                while now - opening < seconds / 3:
                    call()
                    start, now = now, time.perf_counter()
                    best[i] = min(best[i], now - start)
            if i == 2:  # Its threads spin for a while, at the expense of whatever runs next.
                time.sleep(0.15)
    return best[0], min(best[1:])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.everyday", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'Ridge*/small'")
    parser.add_argument("--seconds", type=float, default=0.2, help="to spend on each call")
    args = parser.parse_args()
    for module in pkgutil.iter_modules(everyday.__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{everyday.__name__}.{module.name}")
    warnings.filterwarnings("ignore", module="sklearn|statsmodels")

    print("| Call | Input | Our ms | Alternative | Its ms | Ratio |\n" + "| --- " * 6 + "|")
    for case in CASES:
        for label, size in case.sizes.items():
            if any(fnmatch(f"{case.name}/{label}", pattern) for pattern in args.patterns):
                ours, theirs = best_times(*case.prepare(*size), args.seconds)
                shape = " × ".join(f"{length:,}" for length in size)
                times = f"{1e3 * ours:.2f} | {case.alternative} | {1e3 * theirs:.2f}"
                print(
                    f"| {case.name} | {label}, {shape} | {times} | {theirs / ours:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
