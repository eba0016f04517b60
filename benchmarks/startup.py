"""What a new process pays: the import, and the first fit with a cold and a warm compile cache."""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchmarks.process import ONE_THREAD, ROOT

_BASE = "import time, pandas, sklearn.base"
_DATA = "import sksurv_lite as sl; from sksurv_lite.datasets import load_gbsg2; data = load_gbsg2()"
_MODELS = {
    "Cox": "CoxPH()",
    "forest": "RandomSurvivalForest()",
    "booster": "GradientBoostingSurvival()",
    "spline": "RoystonParmar()",
    "Fine-Gray": "FineGray()",
}
# The set-up, what is timed, the name of its compile cache, and the most seconds that it should take
STEPS = {
    "Import, beyond scikit-learn and pandas (s)": ("pass", "import sksurv_lite", "import", 0.5),
    **{
        f"First {name} fit ever (s)": (_DATA, f"sl.{model}.fit(*data)", name, 10)
        for name, model in _MODELS.items()
    },
    **{
        f"First {name} fit of a later process (s)": (
            _DATA,
            f"sl.{_MODELS[name]}.fit(*data)",
            name,
            1,
        )
        for name in ("Cox", "forest")
    },
}
KEYS = tuple(STEPS)


def run(results: dict) -> Iterator[str]:
    """Fill in `results`, and yield each new key. The steps share caches, so all run or none."""
    if all(key in results for key in KEYS):
        return
    # An install compiles the bytecode, which a checkout may still lack.
    compileall.compile_dir(ROOT / "sksurv_lite", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        for key, (setup, timed, cache, _) in STEPS.items():
            code = f"{_BASE}; {setup}; t = time.monotonic(); {timed}; print(time.monotonic() - t)"
            env = os.environ | ONE_THREAD | {"NUMBA_CACHE_DIR": f"{folder}/{cache}"}
            printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=env)
            results[key] = {"status": "ok", "seconds": float(printed)}
            yield key
