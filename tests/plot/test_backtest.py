import numpy as np
import pandas as pd
import pytest

from sksurv_lite.plot import BacktestDisplay

TABLE = pd.DataFrame({"predicted": [0.2, 0.1], "observed": [0.25, 0.15], "auc": [0.7, np.nan]})


@pytest.mark.parametrize(
    "cutoffs",
    [[9, 3], ["2024-07-01", "2024-01-01"], pd.to_datetime(["2024-07", "2024-01"], utc=True)],
)
def test_two_backtests_share_the_observed_line(cutoffs):
    table = TABLE.set_axis(cutoffs)
    first = BacktestDisplay(table, name="$a$").plot()
    second = BacktestDisplay(table.assign(predicted=0.3), name="b").plot(first.ax_)
    first.figure_.canvas.draw()
    assert first.line_.get_ydata().tolist() == [0.1, 0.2]
    assert first.observed_.get_ydata().tolist() == [0.15, 0.25]
    assert second.observed_ is None
    assert [text.get_text() for text in first.ax_.get_legend().texts] == ["Observed", "$a$", "b"]
    assert first.ax_.get_ylim()[0] == 0


def test_a_score():
    display = BacktestDisplay(TABLE, kind="auc").plot()
    assert (display.line_.get_ydata()[0], display.ax_.get_ylabel()) == (0.7, "AUC")
    with pytest.raises(ValueError, match="kind must be"):
        BacktestDisplay(TABLE, kind="lift").plot()
