"""Small data with causes, and what R makes of it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from sksurv_lite import make_target

R = json.loads(Path(__file__).with_name("reference.json").read_text())
DATA, NEW, TIMES = pd.DataFrame(R["data"]), pd.DataFrame(R["new"]), R["times"]

# Twelve rows, few enough to work by hand
SMALL = pd.DataFrame(
    {
        "x": [0.5, 1.2, -0.3, 0.8, -1, 0.1, 1.5, -0.7, 0.4, -1.2, 0.9, 0],
        "g": [1, 0, 1, 0, 0, 1, 1, 1, 0, 0, 1, 0],
    }
)
SMALL_Y = make_target(
    time=np.arange(1, 13), event=[2, 1, 2, 0, 1, 2, 1, 0, 1, 2, 1, 0], censored_value=0
)


def target(time="time", **fields):
    return make_target(time=DATA[time], event=DATA["cause"], censored_value=0, **fields)
