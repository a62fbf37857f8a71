import base64
import html
import json
import os
import re
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from tests.commands import houses, saved, succeed

MARKUP = "<script>document.title='run'</script><img src=x>"
MONEY = r"$cost^{ \frac $ 面积"
LONG = "a_very_long_name_" * 8

# Loads the report at two widths, and writes what the browser made of it into its own page.
PROBE = """<!doctype html><body><script>
const measure = (width) => new Promise((done) => {
  const frame = Object.assign(document.createElement("iframe"), {src: "report.html", width});
  frame.onload = () => {
    const page = frame.contentDocument, root = page.documentElement;
    done({
      title: page.title,
      text: page.body.innerText,
      overflow: root.scrollWidth - root.clientWidth,
      bars: page.querySelectorAll(".findings .bar").length,
      drawn: [...page.images].map((image) => image.naturalWidth > 0 && image.width > 280),
      scripts: page.scripts.length,
      fetched: frame.contentWindow.performance.getEntriesByType("resource").length,
    });
  };
  document.body.append(frame);
});
Promise.all([360, 1200].map(measure)).then((all) => {
  document.body.textContent = JSON.stringify(all);
});
</script>"""


def write_report(frame, folder, *options):
    path = folder / "report.html"
    succeed(
        "fit", saved(frame, folder / "my table.csv"), "--target", "y", "--report", path, *options
    )
    return path


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    frame = houses().rename({"area": MARKUP, "age": MONEY, "roof": LONG})
    return write_report(frame, tmp_path_factory.mktemp("report"), "--model", "ridge")


def chromium(folder, *arguments):
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        f"--user-data-dir={folder / 'profile'}",
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    command = ["chromium", *flags, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_a_browser_shows_it_offline_on_a_phone_and_in_print(report):
    folder = report.parent
    (folder / "probe.html").write_text(PROBE)
    options = "--allow-file-access-from-files", "--virtual-time-budget=10000", "--dump-dom"
    dom = chromium(folder, *options, (folder / "probe.html").as_uri())
    phone, desktop = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))
    for view in (phone, desktop):
        assert view["title"] == "Predicting y"
        assert (view["overflow"], view["scripts"], view["fetched"]) == (0, 0, 0)
        assert view["bars"] == 3
        assert view["drawn"] == [True] * 5
        assert all(name in view["text"] for name in (MARKUP, MONEY, LONG))
    chromium(folder, f"--print-to-pdf={folder / 'report.pdf'}", report.as_uri())
    assert 2 <= len(re.findall(rb"/Type /Page\b", (folder / "report.pdf").read_bytes())) <= 4


def test_findings_come_first_and_the_command_last(report):
    page = report.read_text("utf-8")
    order = ["findings", "plots", "coefficients", "coverage", "method"]
    assert re.findall('<section id="(.*?)"', page) == order
    assert all(link.startswith("data:") for link in re.findall('(?:src|href)="(.*?)"', page))


def test_its_command_writes_the_same_report(report):
    page = report.read_text("utf-8")
    name, *arguments = shlex.split(html.unescape(re.search("<pre><code>(.*)</code>", page)[1]))
    report.unlink()
    succeed(*arguments)
    assert (name, report.read_text("utf-8")) == ("shrinkage", page)


def test_names_are_text_in_the_plots(report):
    images = re.findall('svg\\+xml;base64,(.*?)"', report.read_text("utf-8"))
    drawings = [ElementTree.fromstring(base64.b64decode(image)) for image in images]
    assert MONEY in {each.text for drawing in drawings for each in drawing.iter()}
    assert not any("script" in each.tag for drawing in drawings for each in drawing.iter())


def test_real_features_survive_resampling_and_idle_ones_do_not(report):
    rows = re.findall(
        '<th scope="row">(.*?)</th><td>[^<]*</td><td>(\\d+)%', report.read_text("utf-8")
    )
    survival = {html.unescape(name): int(share) for name, share in rows}
    assert survival[MARKUP] == survival[MONEY] == 100
    assert min(share for name, share in survival.items() if name.startswith("door")) < 80


def test_a_report_of_noise_names_no_feature(tmp_path):
    noise = houses().with_columns(y=np.random.default_rng(0).normal(size=200))
    page = write_report(noise, tmp_path, "--model", "ols").read_text("utf-8")
    images = b"".join(map(base64.b64decode, re.findall('base64,(.*?)"', page))).decode()
    assert "does not beat the baseline" in page
    assert "roof" not in page + images


@pytest.mark.parametrize(
    ("target", "options", "expected"),
    [
        (pl.format("c{}", pl.col("y").rank("ordinal") // 67), ["--alpha", 0.05], "(for c2)"),
        (pl.col("y") // 40, ["--family", "poisson", "--alpha", 0.05], "Deviance explained"),
        (pl.col("y"), ["--log-target", "--memory", 1e-6, "--model", "ols"], "×/÷"),
    ],
)
def test_every_kind_of_model_has_a_report(tmp_path, target, options, expected):
    page = write_report(houses().with_columns(y=target), tmp_path, *options).read_text("utf-8")
    assert expected in page
    assert "Survives" in page


def test_the_demo_reports_the_stars_periods(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "cycle of 29.00" in succeed("demo").out
    assert "cycle of 24.00" in (tmp_path / "star.html").read_text("utf-8")
