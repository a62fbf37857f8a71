"""Outcomes as Markdown, as JSON, and as a figure of time against accuracy."""

import json
import os
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks.environments import FLOOR, OURS, PEERS
from benchmarks.race import Outcome
from benchmarks.rows import NEAR_FLOOR

DETAIL_HEADER = ["Row", "Contender", "Seconds", "Gap", "Coefficient error", "Peak MB", "Note"]


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kernels = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture', 'own')} kernel)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    cores = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}"
    return "; ".join([cores, *sorted(kernels)])


def speed_up(outcome: Outcome, contender: str | None) -> float | None:
    """The contender's time over ours."""
    ours, theirs = outcome.seconds(OURS.name), outcome.seconds(contender)
    return theirs / ours if ours and theirs else None


def ratio(outcome: Outcome) -> float | None:
    return speed_up(outcome, outcome.fastest_peer and outcome.fastest_peer.contender)


def met(outcome: Outcome) -> bool | None:
    """Whether the row's targets are met, or None if what decides it was not measured."""
    row, floor = outcome.row, speed_up(outcome, FLOOR.name)
    memory = outcome.results[OURS.name].memory
    if row.max_memory and memory and memory > row.max_memory * outcome.input_bytes:
        return False
    if floor and floor * NEAR_FLOOR >= 1:
        return True
    if row.target is None:
        return False if floor else None
    return ratio(outcome) and ratio(outcome) >= row.target


def detail_lines(outcome: Outcome) -> list[str]:
    return [
        table_line(
            outcome.row.name,
            result.contender,
            _show(result.seconds, "{:.3g}"),
            _show(result.gap, "{:.0e}"),
            _show(result.error, "{:.0e}"),
            _show(result.memory and result.memory / 1e6, "{:.1f}"),
            result.failure or ", ".join(f"{k}={v}" for k, v in result.options.items()),
        )
        for result in outcome.results.values()
    ]


def summary(outcomes: list[Outcome]) -> str:
    names = ["Row", "Our seconds", "Fastest peer", "Ratio", "Target", "Met"]
    with_base = any("base" in outcome.results for outcome in outcomes)
    lines = table_header(names + ["Base over ours"] * with_base)
    for outcome in outcomes:
        peer = outcome.fastest_peer
        cells = [
            outcome.row.name,
            _show(outcome.seconds(OURS.name), "{:.3g}"),
            f"{peer.seconds:.3g} {peer.contender}" if peer else "–",
            _show(ratio(outcome), "{:.1f}x"),
            _target(outcome),
            {True: "yes", False: "no", None: "–"}[met(outcome)],
        ]
        lines.append(table_line(*cells, *[_show(speed_up(outcome, "base"), "{:.2f}x")] * with_base))
    return "\n".join(lines)


def markdown(outcomes: list[Outcome]) -> str:
    details = table_header(DETAIL_HEADER) + [line for o in outcomes for line in detail_lines(o)]
    return "\n\n".join([machine(), summary(outcomes), "\n".join(details)]) + "\n"


def to_json(outcomes: list[Outcome]) -> str:
    rows = {o.row.name: asdict(o) | {"ratio": ratio(o), "met": met(o)} for o in outcomes}
    return json.dumps({"machine": machine(), "rows": rows}, indent=1)


def save_figure(outcomes: list[Outcome], file: Path) -> None:
    """One mark for each contender on each path: lower is more exact, and further left quicker."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    paths = [o for o in outcomes if o.row.job == "path"]
    colours = ["#000000", "#E69F00", "#56B4E9", "#009E73", "#0072B2", "#D55E00", "#CC79A7"]
    axes = Figure(figsize=(7.5, 4.2), layout="constrained").subplots()
    for name, colour, marker in zip([OURS.name, *PEERS], colours, "os^DvPX", strict=True):
        points = [
            (speed_up(o, name), max(o.results[name].gap, np.finfo(float).eps))
            for o in paths
            if speed_up(o, name)
        ]
        if points:
            axes.scatter(*np.transpose(points), color=colour, marker=marker, label=name, alpha=0.85)
    axes.axhline(1e-8, color="0.6", linestyle=":", label="our default tolerance")
    axes.set(xscale="log", yscale="log", ylabel="Worst relative duality gap on the path")
    axes.set_xlabel("Time for 100 alphas, as a multiple of ours (one mark a workload)")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.legend(loc="outside right center", frameon=False)
    axes.figure.savefig(file, dpi=150)


def table_header(names: list[str]) -> list[str]:
    return [table_line(*names), table_line(*["---"] * len(names))]


def table_line(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _target(outcome: Outcome) -> str:
    row, floor = outcome.row, speed_up(outcome, FLOOR.name)
    speeds = [f"{row.target:g}x"] if row.target else []
    if row.floor:
        reached = f" (is {1 / floor:.2f})" if floor else ""
        speeds.append(f"{NEAR_FLOOR} × {row.floor.replace('_', ' ')}{reached}")
    return " or ".join(speeds) + (f"; memory {row.max_memory:g} × X" if row.max_memory else "")


def _show(value: float | None, template: str) -> str:
    return "–" if value is None else template.format(value)
