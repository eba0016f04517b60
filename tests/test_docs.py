"""Run the manual. With DRAW_DOCS=1 its pictures are written to docs/images."""

import doctest
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import sksurv_lite
from sksurv_lite import demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.walk_packages(sksurv_lite.__path__, "sksurv_lite.")
]
PUBLIC = {
    name: getattr(module, name)
    for module in [sksurv_lite, *MODULES]
    for name in getattr(module, "__all__", [])
}
# A text block straight after an example is what that example prints.
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    if os.environ.get("DRAW_DOCS"):
        (tmp_path / "images").symlink_to(ROOT / "docs/images")
    (tmp_path / "images").mkdir(exist_ok=True)
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {"__name__": "__main__"}
    for code, shown in EXAMPLE.findall(page.read_text()):
        exec(compile(code, page.name, "exec"), names)
        printed = capsys.readouterr().out
        assert not shown or printed.split() == shown.split(), printed
        plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "example",
    [test for module in MODULES for test in doctest.DocTestFinder().find(module) if test.examples],
    ids=lambda test: test.name,
)
def test_docstring_examples(example):
    plt.switch_backend("agg")
    assert doctest.DocTestRunner().run(example).failed == 0
    plt.close("all")


def test_the_site_builds_with_a_page_for_each_public_name(tmp_path):
    pytest.importorskip("myst_parser")
    for name in ("docs", "sksurv_lite/datasets/data"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("reference"))
    for path in ROOT.glob("*.md"):
        shutil.copy(path, tmp_path)
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "sphinx", "-qW", tmp_path / "docs", site], cwd=ROOT, check=True
    )
    pages = {path.stem.rpartition(".")[2]: path for path in site.glob("reference/*.html")}
    assert PUBLIC.keys() - pages.keys() == set()
    assert "predict_mean_time" in pages["WeibullAFT"].read_text()  # inherited methods too


def test_every_public_name_is_listed():
    index = (ROOT / "docs/api.md").read_text()
    assert [name for name in PUBLIC if f"`{name}`" not in index] == []


def test_every_public_name_has_an_example():
    assert [name for name, value in PUBLIC.items() if ">>>" not in value.__doc__] == []


def test_demo_reports_every_model(capsys):
    demo.main()
    printed = capsys.readouterr().out
    for name in demo.CANDIDATES:
        held_out = re.search(rf"^{name} +[\d.]+ +([\d.]+)", printed, re.M)[1]
        assert float(held_out) > (0.5 if name == "Kaplan-Meier" else 0.6)
    assert "horTh[yes]" in printed
    assert 0.25 < float(re.search(r"out-of-bag error.*: ([\d.]+)", printed)[1]) < 0.4
