import matplotlib.pyplot as plt
import pytest

from sksurv_lite.datasets import make_churn

plt.switch_backend("Agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="package")
def churn():
    return make_churn(600, random_state=0)
