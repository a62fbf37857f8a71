"""The contenders, and the environment under .peers/ that each one runs in."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from benchmarks.problem import Unavailable

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".peers"


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    module: str  # in contenders/
    packages: tuple[str, ...] = ()  # with none, it runs in our own environment
    options: dict[str, list[dict]] = field(default_factory=dict)  # by job; the fastest counts
    warm_up: int = 0  # how many alphas to solve untimed, so that it loads and compiles
    min_runs: int = 1
    source: Path | None = None  # where to import the package from


THREADS = [{"threads": 1}, {"threads": 2}]
METHODS = [{"other_method": False}, {"other_method": True}]
OURS = Contender("shrinkage", "ours", warm_up=100, min_runs=3)
FLOOR = Contender("floor", "floors", min_runs=3)
PEERS = {
    peer.name: peer
    for peer in (
        Contender(
            "glmnet",
            "glmnet.R",
            ("r-glmnet=5.0", "r-jsonlite"),
            {"path": METHODS, "cv": METHODS},
            warm_up=2,
        ),
        Contender(
            "adelie", "adelie", ("adelie==1.1.52", "numpy<2"), {"path": THREADS, "cv": THREADS}
        ),
        Contender("scikit-learn", "sklearn", ("scikit-learn==1.9.1", "pandas"), {"cv": THREADS}),
        # Its LassoCV passes an argument that scikit-learn 1.9 removed.
        Contender("celer", "celer", ("celer==0.7.4", "scikit-learn<1.9"), {"cv": THREADS}),
        Contender("glum", "glum", ("glum==3.4.1",)),
        Contender("skglm", "skglm", ("skglm==0.5",), warm_up=10),
    )
}


def at_commit(commit: str) -> Contender:
    """The package as it was at a commit, with today's dependencies and today's jobs."""
    digest = _run("git", "rev-parse", "--short", "--verify", f"{commit}^{{commit}}").strip()
    folder = HOME / f"base-{digest}"
    if not (folder / "src").exists():
        folder.mkdir(parents=True, exist_ok=True)
        _run("git", "archive", "--output", folder / "src.zip", digest, "src")
        shutil.unpack_archive(folder / "src.zip", folder)
    return replace(OURS, name="base", source=folder / "src")


def command(contender: Contender) -> list[str | Path]:
    """The command that runs the contender's worker, which is installed on first use."""
    if contender.packages and (failure := _install(contender)):
        raise Unavailable(f"not installed: {failure}")
    programs = HOME / contender.name / "bin"
    if contender.module.endswith(".R"):
        return [
            programs / "Rscript",
            "--vanilla",
            ROOT / "benchmarks/contenders" / contender.module,
        ]
    return [
        programs / "python" if contender.packages else sys.executable,
        "-m",
        "benchmarks.worker",
    ]


def variables(contender: Contender) -> dict[str, str]:
    return os.environ | ({"PYTHONPATH": str(contender.source)} if contender.source else {})


@cache
def _install(peer: Contender) -> str | None:
    """Return the reason if the peer cannot be had."""
    folder = HOME / peer.name
    receipt, wanted = folder / "installed", " ".join(peer.packages)
    if receipt.exists() and receipt.read_text() == wanted:
        return None
    print(f"Installing {wanted}", file=sys.stderr)
    try:
        if peer.module.endswith(".R"):
            _run("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", *peer.packages)
        else:
            _run(sys.executable, "-m", "venv", folder)
            _run(folder / "bin/python", "-m", "pip", "install", *peer.packages)
    except Unavailable as failure:
        return str(failure)
    receipt.write_text(wanted)
    return None


def _run(*arguments: str | Path) -> str:
    if shutil.which(arguments[0]) is None:
        raise Unavailable(f"{arguments[0]} is not on PATH")
    done = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(last_line(done.stderr))
    return done.stdout


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][:160]
