import subprocess
import sys

import pytest
from matplotlib.text import Text

from sksurv_lite import CoxNetCV, CoxPH, KaplanMeier, RandomSurvivalForest, plot

# As mathematics the column's name would not even parse.
COLUMN, LEVELS = r"_fee $\oops$", {"monthly": "_label", "two years": "$5 to $10", "one year": "$1"}
PICTURES = {
    "curves": lambda X, y: plot.SurvivalCurveDisplay.from_estimator(
        KaplanMeier(by=COLUMN).fit(X, y)
    ),
    "log_log": lambda X, y: plot.LogLogDisplay.from_estimator(KaplanMeier(by=COLUMN).fit(X, y)),
    "rows": lambda X, y: plot.PredictedCurveDisplay.from_estimator(
        CoxPH().fit(X, y), X[:3], labels=list(LEVELS.values())
    ),
    "effect": lambda X, y: plot.FeatureEffectDisplay.from_estimator(CoxPH().fit(X, y), X, COLUMN),
    "ratios": lambda X, y: plot.CoefficientDisplay.from_estimator(CoxPH().fit(X, y)),
    "counts": lambda X, y: plot.CoefficientDisplay.from_estimator(CoxPH().fit(X, y), X, y),
    "adjusted": lambda X, y: plot.AdjustedCurveDisplay.from_estimator(
        CoxPH().fit(X, y), X, y, COLUMN
    ),
    "subgroups": lambda X, y: plot.SubgroupDisplay.from_estimator(
        CoxPH().fit(X, y), X, y, COLUMN, {COLUMN: X.index % 2}
    ),
    "spline": lambda X, y: plot.HazardRatioDisplay.from_estimator(
        CoxPH().fit(X := X.assign(**{"$x$": X.index}), y), X, "$x$", treatment=COLUMN
    ),
    "path": lambda X, y: plot.LassoPathDisplay.from_estimator(
        CoxNetCV(alphas=4, l1_ratio=0.1).fit(X, y)
    ),
    "schoenfeld": lambda X, y: plot.SchoenfeldDisplay.from_estimator(CoxPH().fit(X, y), X, y),
    "importance": lambda X, y: plot.ImportanceDisplay.from_estimator(
        RandomSurvivalForest(n_estimators=3).fit(X, y), X, y, groups={"_label $5 to $10": [COLUMN]}
    ),
}


@pytest.mark.parametrize("picture", PICTURES)
def test_names_stay_text(churn, picture):
    X = churn[0]["contract"].map(LEVELS).to_frame(COLUMN)
    figure = PICTURES[picture](X, churn[1]).figure_
    figure.canvas.draw()
    texts = [text for text in figure.findobj(Text) if text.get_visible()]
    for label in "_label", "$5 to $10":
        assert any(label in text.get_text() for text in texts)
    assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())


def test_matplotlib_is_needed_only_for_plots():
    code = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "import sksurv_lite.metrics, sksurv_lite.stats; print('imported')\n"
        "import sksurv_lite.plot"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "imported\n"
    assert "pip install matplotlib" in result.stderr
