"""Values from R, written by make_reference.R, and the data behind them."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sksurv_lite import make_target
from sksurv_lite.datasets import load_gbsg2, load_rossi

HERE = Path(__file__).parent
R = json.loads(gzip.decompress((HERE / "reference.json.gz").read_bytes()))
SIMULATED = pd.read_csv(HERE / "simulated.csv")
FEATURES = ["dose", "age", "flag", "arm"]

# A data set small enough to solve by hand
D_X = np.array([[1, 1, 0, 0, 1, 0, 1, 0, 0, 1]], float).T
D_Y = make_target(time=[2, 3, 3, 5, 6, 8, 8, 11, 13, 15], event=[1, 1, 0, 1, 1, 1, 1, 0, 1, 0])


def each_case(section):
    """Run a test once for each case that R computed."""
    ids = [
        "-".join(key if value is True else str(value) for key, value in r["case"].items() if value)
        for r in R[section]
    ]
    return pytest.mark.parametrize("r", R[section], ids=ids)


def simulated_target(entry=False, **more):
    table = SIMULATED
    return make_target(
        time=table["time"], event=table["event"], entry=table["entry"] if entry else None, **more
    )


def load_case(case):
    """Return X, y and the weights of a case."""
    if case["data"] != "simulated":
        return *{"gbsg2": load_gbsg2, "rossi": load_rossi}[case["data"]](), None
    X = SIMULATED[FEATURES + ["site"] * case.get("strata", False)]
    return X, simulated_target(case["entry"]), SIMULATED.get(case["weights"])


def assert_close(actual, expected, rtol=1e-6, atol=1e-12):
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    np.testing.assert_allclose(np.squeeze(actual), np.squeeze(expected), rtol=rtol, atol=atol)
