"""Rows and columns that would be paired wrongly, and state that a caller could change."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sksurv_lite import CoxPH
from tests.models import ALL, WITH_FEATURES, customers, each, fit, predictions

X, Y = customers()
SHUFFLED = pd.Series(np.arange(1.0, len(Y) + 1)).sample(frac=1, random_state=0)
FRAME = pd.DataFrame(Y).loc[SHUFFLED.index]


@each(ALL)
def test_pandas_arguments_in_another_order_are_refused(model):
    fitted = fit(model, X, Y)
    for call in [
        lambda: fit(model, X, Y, SHUFFLED),
        lambda: fit(model, X, FRAME),
        lambda: fitted.score(X, FRAME),
        lambda: fitted.score(X, Y, SHUFFLED),
        lambda: fitted.predict_survival_function(X, 1, given=SHUFFLED),
        lambda: fitted.predict_mean_time(X, SHUFFLED),
    ]:
        with pytest.raises(ValueError, match="same index in different orders"):
            call()


def test_clusters_in_another_order_are_refused():
    with pytest.raises(ValueError, match="same index in different orders"):
        CoxPH().fit(X, Y, cluster=SHUFFLED // 3)


@each(WITH_FEATURES)
def test_numbers_as_column_labels_are_checked(model):
    years = X.set_axis([2023, 2024, "plan", 2026], axis=1)[[2023, 2024, 2026]]
    if any(isinstance(v, str) and v in X for v in model.get_params().values()):
        pytest.skip("it names a column")
    fitted = fit(model, years, Y)
    assert_array_equal(fitted.predict(years), fitted.predict(years.to_numpy(float)))
    with pytest.raises(ValueError, match="feature names should match"):
        fitted.predict(years[[2024, 2023, 2026]])


@each(ALL)
def test_event_times_cannot_be_changed_in_place(model):
    fitted = fit(model, X, Y)
    before = predictions(fitted, X)
    with pytest.raises(ValueError, match="read-only"):
        fitted.event_times_ /= 365
    assert_array_equal(predictions(fitted, X), before)
