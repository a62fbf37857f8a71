"""The `shrinkage` command as a process."""

import atexit
import gc

from shrinkage.cli.app import main


def launch() -> None:
    # The libraries' objects live to the end, and searching them for garbage at the start and at
    # exit would take an eighth of a small fit's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    main()


if __name__ == "__main__":
    launch()
