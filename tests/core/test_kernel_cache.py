"""The cache of compiled kernels, on a small package of its own."""

import os
import shutil
import subprocess
import sys

import pytest

SOURCES = {
    "__init__": "",
    "limits": "STEP = 1",
    "records": "from collections import namedtuple\nPair = namedtuple('Pair', 'low high')",
    "inner": """
from sksurv_lite._core.jit import kernel
from toy.limits import STEP
@kernel
def raised(value):
    return value + STEP
""",
    "outer": """
from sksurv_lite._core.jit import kernel
from toy.inner import raised
@kernel
def top(pair):
    return raised(pair.high)
""",
}
CALL = """
from toy import outer, records
record = next(value for value in vars(records).values() if isinstance(value, type))
print(outer.top(record(10, 20)), "cached" if outer.top.stats.cache_hits else "compiled")
"""


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / f"toy/{name}.py").write_text(source)
    return tmp_path


def call(folder, before="", **variables):
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", before + CALL]
    return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_change_in_any_file_is_compiled_again(toy):
    assert call(toy) == "21 compiled"
    edit(toy / "toy/limits.py", "1", "2")
    assert call(toy) == "22 compiled"
    edit(toy / "toy/inner.py", "+", "-")
    assert call(toy) == "18 compiled"
    edit(toy / "toy/records.py", "low high", "high low")
    assert call(toy) == "8 compiled"
    edit(toy / "toy/records.py", "Pair", "Range")
    assert call(toy) == "8 compiled"


def test_truncated_files_are_replaced(toy):
    call(toy)
    for path in toy.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:100])
    assert [call(toy), call(toy)] == ["21 compiled", "21 cached"]


def test_a_folder_that_is_lost_after_it_was_found(toy):
    lose = (
        "import shutil, toy.outer; toy.outer.top.stats; shutil.rmtree('cache'); open('cache', 'w')"
    )
    assert call(toy, lose, NUMBA_CACHE_DIR=str(toy / "cache")) == "21 compiled"


def test_a_package_in_a_zip(toy):
    shutil.make_archive(toy / "toys", "zip", toy, "toy")
    shutil.rmtree(toy / "toy")
    (toy / "blocked").touch()
    zipped = "import sys; sys.path.insert(0, 'toys.zip')"
    for home in ("blocked", "home"):
        variables = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(toy / home))
        assert call(toy, zipped, **variables) == "21 compiled"
