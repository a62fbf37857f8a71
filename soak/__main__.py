"""Fit seeded random problems. Each valid one must be solved, and each invalid one refused.

A ConvergenceWarning passes only if the answer is verified and round-off in the data is itself
larger than the tolerance.

Problems run in worker processes, so a hang or a segmentation fault is reported with its seed.
"""

import argparse
import faulthandler
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

GOOD = ("certified", "refused", "warned", "skipped")


def work(seeds, limit, pattern):
    from soak.checks import judge
    from soak.problems import draw

    for seed in seeds:
        faulthandler.dump_traceback_later(limit, exit=True)
        problem, start = draw(seed), time.perf_counter()
        outcome, detail = judge(problem) if re.search(pattern, str(problem)) else ("skipped", "")
        print(json.dumps([seed, outcome, detail, str(problem), time.perf_counter() - start]))


def supervise(seeds, variables):
    """The records of a range of seeds. A worker that dies is replaced, after its last seed."""
    records = []
    while len(records) < len(seeds):
        left = seeds[len(records) :]
        arguments = [*sys.argv[1:], "--worker", *map(str, [left.start, left.stop, left.step])]
        command = [sys.executable, "-u", "-X", "faulthandler", "-m", "soak", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as worker:
            noise = b""
            for line in worker.stdout:
                if not line.startswith(b"["):  # LAPACK prints its complaints.
                    noise += line
                    continue
                record = json.loads(line)
                if noise:
                    record[1:3], noise = ["crashed", f"printed {noise[:80]}"], b""
                records.append(report(record))
        if len(records) < len(seeds):
            detail = f"hung, or the worker died, with status {worker.returncode}"
            records.append(report([seeds[len(records)], "crashed", detail, "", 0.0]))
    return records


def report(record):
    seed, outcome, detail, problem, _ = record
    if outcome not in GOOD:
        print(f"{seed} {outcome}: {detail} | {problem}", flush=True)
    return record


def summarise(records):
    refusals = Counter(
        re.sub(r"\d[\d.e+-]*", "#", detail)[:90]
        for _, outcome, detail, *_ in records
        if outcome == "refused"
    )
    print(*(f"{count:6} refused: {message}" for message, count in refusals.most_common()), sep="\n")
    slowest = sorted(records, key=lambda record: -record[4])[:5]
    print("Slowest seeds:", ", ".join(f"{record[0]} ({record[4]:.1f} s)" for record in slowest))
    outcomes = Counter(record[1] for record in records).most_common()
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes))


def main():
    parser = argparse.ArgumentParser(prog="python -m soak", description=__doc__)
    add = parser.add_argument
    add("first", type=int, nargs="?", help="the first seed; alone, it repeats that one problem")
    add("stop", type=int, nargs="?", help="the seed after the last (default: 0 to 20000)")
    add("--jobs", type=int, default=os.process_cpu_count())
    add("--time-limit", type=float, default=60, help="seconds for a problem, compiling included")
    add("--bounds-check", action="store_true", help="compile the kernels with bounds checks")
    add("--match", default="", help="only problems whose description has this pattern")
    add("--worker", type=int, nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    first = args.first or 0
    seeds = range(first, args.stop or (20_000 if args.first is None else first + 1))
    if args.worker:
        return work(range(*args.worker), args.time_limit, args.match)

    with ThreadPoolExecutor(args.jobs) as pool:
        variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        if args.bounds_check:
            variables |= {"NUMBA_BOUNDSCHECK": "1"}
        parts = pool.map(
            lambda job: supervise(seeds[job :: args.jobs], variables),
            range(args.jobs),
        )
        records = [record for part in parts for record in part]
    summarise(records)
    if any(record[1] not in GOOD for record in records):
        return "Repeat one with `python -m soak SEED`, or inspect `soak.problems.draw(SEED)`."
    return None


if __name__ == "__main__":
    sys.exit(main())
