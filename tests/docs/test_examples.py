"""Every example that a reader could copy is run: the README's, the manual's and the docstrings'."""

import doctest
import importlib
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import shrinkage

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = sorted((ROOT / "src").rglob("*.py"))
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def containing(text, files):
    return [file for file in files if text in file.read_text("utf-8")]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("page", containing("```python", PAGES), ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page):
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python"), "An indented block would not be run."
    for block in blocks:
        margin = "\n" * text.count("\n", 0, block.start(1))  # So that errors give the page's line.
        exec(compile(margin + block[1], page, "exec"), names)


@pytest.mark.parametrize("file", containing(">>> ", SOURCES), ids=lambda file: file.stem)
def test_docstrings_print_what_they_show(file):
    name = ".".join(file.relative_to(ROOT / "src").with_suffix("").parts)
    module = importlib.import_module(name.removesuffix(".__init__"))
    results = doctest.testmod(module, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert results.attempted
    assert not results.failed


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: shrinkage\.(\w+)", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert set(shrinkage.__all__) <= set(listed)
