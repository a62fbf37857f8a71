"""Time one job in a process of its own: `python -m benchmarks.worker FOLDER`.

It reads FOLDER/request.json, says "ready" before its first timed run and "timed" after it, and
leaves the answer and timing.json in FOLDER. contenders/glmnet.R does the same in R.
"""

import ctypes
import gc
import json
import re
import sys
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks.problem import Workload

FORMS = {
    "fortran": lambda X: X,
    "c": np.ascontiguousarray,
    "float32": lambda X: X.astype(np.float32),
    "frame": lambda X: import_module("pandas").DataFrame(X).add_prefix("x"),
}


def resident_bytes(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main(folder: Path) -> None:
    request = json.loads((folder / "request.json").read_text())
    job = getattr(import_module(f"benchmarks.contenders.{request['module']}"), request["job"])
    workload = Workload.read(folder)
    workload = replace(workload, X=FORMS[request["form"]](workload.X))
    if request["warm_up"]:
        short = replace(workload, alphas=workload.alphas[: request["warm_up"]])
        job(short, **request["options"]).run()
    call = job(workload, **request["options"])

    # Freed memory that the process kept would hide the job's own.
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = resident_bytes("VmRSS")
    print("ready", flush=True)
    times, min_runs = [], request["min_runs"]
    while len(times) < min_runs or sum(times) < request["min_seconds"]:
        start = time.perf_counter()
        result = call.run()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            memory = max(resident_bytes("VmHWM") - before, 0)
            print("timed", flush=True)
            min_runs = max(min_runs, 2 if times[0] < request["slow_seconds"] else 1)
    if call.read:
        call.read(result).save(folder)
    (folder / "timing.json").write_text(json.dumps({"seconds": min(times), "memory": memory}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
