"""Time the package beside its peers, on Linux.

Times are warm, and the best of the runs that fit in half a second: at least three of ours, and two
of a peer that takes under two seconds. Each peer runs at its default tolerance and the best of its
options. The gap is the worst relative duality gap at the rescaled residual. The coefficient error
is the worst relative distance from a direct solve (ridge), or from our path at tol=1e-12. Memory is
the peak beyond the input.
"""

import argparse
from fnmatch import fnmatch
from pathlib import Path

from benchmarks import race, report
from benchmarks.environments import PEERS, at_commit
from benchmarks.problem import Unavailable
from benchmarks.rows import SUITES


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help="names or patterns, such as cv/tall or 'path/*'")
    add("--suite", choices=SUITES, default="main", help="where patterns look (default: main)")
    add("--list", action="store_true", help="print the rows' names and stop")
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS), help="default: all")
    add("--no-peers", dest="peers", action="store_const", const=[])
    add("--base", metavar="COMMIT", help="also time the package as it was at this commit")
    add("--time-limit", type=float, default=60, help="seconds for one run (default: 60)")
    add("--patience", type=float, default=3, help="stop peers this many times behind (default: 3)")
    add("--memory-limit", type=float, default=12, help="GB for each contender (default: 12)")
    add("--markdown", type=Path, metavar="FILE")
    add("--json", type=Path, metavar="FILE")
    add("--figure", type=Path, metavar="FILE", help="time against accuracy, as .png or .svg")
    return parser


def main(argv: list[str] | None = None) -> None:
    parser = make_parser()
    args = parser.parse_args(argv)
    rows = [] if args.rows else list(SUITES[args.suite])
    for pattern in args.rows:
        matches = [row for row in SUITES["all"] if row.name == pattern]
        matches = matches or [row for row in SUITES[args.suite] if fnmatch(row.name, pattern)]
        if not matches:
            parser.error(f"no row matches {pattern!r}; see --suite all --list")
        rows += [row for row in matches if row not in rows]
    order = [row.workload for row in rows]
    rows.sort(key=lambda row: order.index(row.workload))  # so that each is built once
    if args.list:
        print(*(row.name for row in rows), sep="\n")
        return

    try:
        base = at_commit(args.base) if args.base else None
    except Unavailable as reason:
        parser.error(f"--base {args.base}: {reason}")
    memory_limit = int(args.memory_limit * 1e9)
    settings = race.Settings(args.peers, base, args.time_limit, args.patience, memory_limit)

    print(report.machine(), "", *report.table_header(report.DETAIL_HEADER), sep="\n")
    outcomes = []
    for outcome in race.run(rows, settings):
        print(*report.detail_lines(outcome), sep="\n", flush=True)
        outcomes.append(outcome)
    print("", report.summary(outcomes), sep="\n")
    if args.markdown:
        args.markdown.write_text(report.markdown(outcomes), encoding="utf-8")
    if args.json:
        args.json.write_text(report.to_json(outcomes))
    if args.figure:
        report.save_figure(outcomes, args.figure)


if __name__ == "__main__":
    main()
