"""Values from R, written by reference.R, and the target with causes behind them."""

import json
from pathlib import Path

import numpy as np

from sksurv_lite import make_target
from tests.reference import SIMULATED

R = json.loads(Path(__file__).with_suffix(".json").read_text())
STATUS = SIMULATED["event"] * (1 + np.arange(1, len(SIMULATED) + 1) % 3)


def with_causes(entry=False, family=False):
    return make_target(
        time=SIMULATED["time"],
        event=STATUS,
        censored_value=0,
        entry=SIMULATED["entry"] if entry else None,
        subject=SIMULATED["family"] if family else None,
    )
