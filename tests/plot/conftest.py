import pytest

from sksurv_lite.datasets import make_churn


@pytest.fixture(scope="package")
def churn():
    return make_churn(600, random_state=0)
