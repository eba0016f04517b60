"""The bundled studies. `data/NOTICE` credits them."""

from importlib.resources import files

import pandas as pd

from sksurv_lite._core.typing import Array
from sksurv_lite._data.target import make_target


def load_gbsg2() -> tuple[pd.DataFrame, Array]:
    """Load the German Breast Cancer Study Group 2 trial (Schumacher and others, 1994).

    Returns
    -------
    X : DataFrame of shape (686, 8)
        Hormone therapy (`horTh`), `age`, menopausal status (`menostat`), tumour size in mm
        (`tsize`) and grade (`tgrade`), positive nodes (`pnodes`), and progesterone and oestrogen
        receptors (`progrec`, `estrec`).
    y : structured array of shape (686,)
        Days to recurrence or death, with 299 events.

    Examples
    --------
    >>> X, y = load_gbsg2()
    >>> X.shape, int(y["event"].sum())
    ((686, 8), 299)
    """
    return _load("gbsg2.csv", time="time", event="cens")


def load_rossi() -> tuple[pd.DataFrame, Array]:
    """Load the study of arrests after release from prison (Rossi, Berk and Lenihan, 1980).

    Returns
    -------
    X : DataFrame of shape (432, 7)
        Financial aid (`fin`), `age`, `race`, work experience (`wexp`), marriage (`mar`), parole
        (`paro`) and the number of prior convictions (`prio`).
    y : structured array of shape (432,)
        Weeks to arrest within one year, with 114 events.

    Examples
    --------
    >>> X, y = load_rossi()
    >>> X.shape, int(y["event"].sum())
    ((432, 7), 114)
    """
    return _load("rossi.csv", time="week", event="arrest")


def _load(name: str, time: str, event: str) -> tuple[pd.DataFrame, Array]:
    with (files("sksurv_lite.datasets") / "data" / name).open("rb") as file:
        table = pd.read_csv(file)
    return table.drop(columns=[time, event]), make_target(time=table[time], event=table[event])
