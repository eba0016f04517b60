"""Two public studies, and simulators of churn and of loans."""

from sksurv_lite.datasets._churn import make_churn
from sksurv_lite.datasets._loans import make_loans, true_loan_incidence
from sksurv_lite.datasets._snapshots import make_churn_snapshots
from sksurv_lite.datasets._studies import load_gbsg2, load_rossi

__all__ = [
    "load_gbsg2",
    "load_rossi",
    "make_churn",
    "make_churn_snapshots",
    "make_loans",
    "true_loan_incidence",
]
