import json
import sys

import pytest

from benchmarks.__main__ import main


@pytest.mark.skipif(sys.platform != "linux", reason="the harness reads memory from /proc")
def test_the_smallest_row_is_timed_and_exact_and_a_row_without_data_says_so(tmp_path, monkeypatch):
    monkeypatch.delenv("SHRINKAGE_DATA", raising=False)
    files = {kind: tmp_path / f"out.{kind}" for kind in ("json", "markdown")}
    main(["path/small", "path/poisson", "--no-peers", *(f"--{k}={f}" for k, f in files.items())])
    ours = json.loads(files["json"].read_text())["rows"]["path/small"]["results"]["shrinkage"]
    assert ours["failure"] == ""
    assert ours["seconds"] > 0
    assert max(ours["gap"], ours["error"]) < 1e-8
    assert "SHRINKAGE_DATA does not name" in files["markdown"].read_text(encoding="utf-8")
