"""Scorers: the metrics as values for scikit-learn's `scoring=`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from sksurv_lite._core.checks import check_number, check_option, listing
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.target import check_target
from sksurv_lite._wrapper import SurvivalView, as_survival
from sksurv_lite.metrics._absolute_error import mean_absolute_error
from sksurv_lite.metrics._auc import areas_under_roc
from sksurv_lite.metrics._brier import brier_score, integrated_brier_score
from sksurv_lite.metrics._concordance import concordance_index, concordance_index_ipcw
from sksurv_lite.metrics._grid import default_times, judging_times
from sksurv_lite.metrics._inputs import has_late_entries, read_times


def survival_scorer(name: str, **options: Any) -> "SurvivalScorer":
    """Make a value for `scoring=`, alone or in a dict. Higher is always better.

    It scores any of our estimators, bare or inside pipelines and searches. Default times come
    from the outcomes of the test fold alone, so they are the same for every candidate: up to 25
    quantiles of its event times, ending at the time by which 90% of its rows have ended. Times
    past the fold's follow-up are moved back to its end, and curves get `tail="flat"`.

    Parameters
    ----------
    name : str
        - "concordance": Harrell's C.
        - "concordance_ipcw": Uno's C up to `tau`, by default the last default time, or with no
          limit if there are entry times.
        - "auc": the mean over `times` of the AUC of the predicted event probability. Times at
          which the fold has no comparable pair are left out.
        - "neg_brier": minus the mean over `times` of the Brier score.
        - "neg_integrated_brier": minus the Brier score integrated over `times`.
        - "neg_mean_absolute_error": minus the error of the predicted median, weighted for
          censoring and capped at `horizon`, by default the last default time.
    **options
        `times`, `tau` or `horizon` as above. All but "concordance" also take `y_train`, from which
        to estimate censoring in place of the test fold.

    Returns
    -------
    SurvivalScorer
        A picklable callable `scorer(model, X, y, sample_weight=None)`. Under metadata routing it
        requests `sample_weight`, unless `set_score_request` says otherwise.
    """
    check_option("name", name, _SCORES)
    allowed = _SCORES[name][1]
    if unknown := [option for option in options if option not in allowed]:
        raise ValueError(
            f"The scorer {name!r} has no option {listing(unknown)}. "
            f"Its options are: {listing(allowed) or 'none'}."
        )
    # A search would turn a later error into a NaN score, so check now.
    options = {option: value for option, value in options.items() if value is not None}
    if "times" in options:
        options["times"] = read_times(options["times"])
    if "y_train" in options:
        check_target(options["y_train"])
    for option in ("tau", "horizon"):
        if option in options and (option, options[option]) != ("tau", np.inf):
            check_number(option, options[option])
    return SurvivalScorer(name, options)


class SurvivalScorer:
    """What `survival_scorer` returns. A plain function would silently lose routed weights."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.name, self.options = name, options
        self._weight_request: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        """Score a fitted model on X and its target."""
        score = _SCORES[self.name][0]
        return float(score(as_survival(estimator), X, y_true, sample_weight, **self.options))

    def __repr__(self) -> str:
        shown = {
            k: "..." if k == "y_train" else np.array(v).tolist() for k, v in self.options.items()
        }
        return f"survival_scorer({self.name!r}{''.join(f', {k}={v}' for k, v in shown.items())})"

    def set_score_request(self, *, sample_weight: bool | str | None) -> "SurvivalScorer":
        """Take routed weights (True), leave them (False), or take them by an alias."""
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return what scikit-learn should route to this scorer."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """Answer a weighted search, which asks each scorer in a dict when routing is off."""
        return True


def _concordance(model: SurvivalView, X: Any, y: Any, weight: Any) -> float:
    return concordance_index(y, model.predict(X), sample_weight=weight)


def _concordance_ipcw(
    model: SurvivalView, X: Any, y: Any, weight: Any, tau: Any = None, y_train: Any = None
) -> float:
    if tau is None:
        truth = check_target(y, weight)
        # With entry times, rows may be intervals, and the share that has ended says nothing.
        tau = None if has_late_entries(truth) else default_times(truth)[-1]
    return concordance_index_ipcw(y, model.predict(X), tau, y_train=y_train, sample_weight=weight)


def _auc(
    model: SurvivalView, X: Any, y: Any, weight: Any, times: Any = None, y_train: Any = None
) -> float:
    times = judging_times(y, weight, times, y_train)
    areas = areas_under_roc(y, predicted_risk(model, X, times), times, y_train, weight)
    if np.isnan(areas).all():
        raise ValueError(
            f"y_true has no comparable pair at time {listing(times)}, so the AUC is undefined. It "
            "needs an event by that time and a row that survived it: use more rows or fewer folds."
        )
    return float(np.nanmean(areas))


def predicted_risk(model: SurvivalView, X: Any, times: Floats) -> Floats:
    """Rank rows by their chance of the event by each time, as -S: 1 - S would round to ties."""
    return -model.predict_survival_function(X, times, tail="flat")


def _neg_brier(
    model: SurvivalView, X: Any, y: Any, weight: Any, times: Any = None, y_train: Any = None
) -> float:
    times = judging_times(y, weight, times, y_train)
    survival = model.predict_survival_function(X, times, tail="flat")
    return -brier_score(y, survival, times, y_train=y_train, sample_weight=weight).mean()


def _neg_integrated_brier(
    model: SurvivalView, X: Any, y: Any, weight: Any, times: Any = None, y_train: Any = None
) -> float:
    times = judging_times(y, weight, times, y_train)
    survival = model.predict_survival_function(X, times, tail="flat")
    return -integrated_brier_score(y, survival, times, y_train=y_train, sample_weight=weight)


def _neg_mean_absolute_error(
    model: SurvivalView, X: Any, y: Any, weight: Any, horizon: Any = None, y_train: Any = None
) -> float:
    horizon = judging_times(y, weight, horizon, y_train)[-1]
    median = model.predict_time(X, tail="flat")
    return -mean_absolute_error(y, median, horizon=horizon, y_train=y_train, sample_weight=weight)


_SCORES: dict[str, tuple[Callable[..., float], tuple[str, ...]]] = {
    "concordance": (_concordance, ()),
    "concordance_ipcw": (_concordance_ipcw, ("tau", "y_train")),
    "auc": (_auc, ("times", "y_train")),
    "neg_brier": (_neg_brier, ("times", "y_train")),
    "neg_integrated_brier": (_neg_integrated_brier, ("times", "y_train")),
    "neg_mean_absolute_error": (_neg_mean_absolute_error, ("horizon", "y_train")),
}
