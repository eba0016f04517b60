"""Scorers: the metrics as values for scikit-learn's `scoring=`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from sksurv_lite._core.checks import check_number, check_option, listing
from sksurv_lite._curves.protocol import check_tail
from sksurv_lite._data.outcome import without_zero_weights
from sksurv_lite._data.spells import last_intervals
from sksurv_lite._data.target import check_target
from sksurv_lite._risk.pairs import UndefinedScoreError
from sksurv_lite._wrapper import as_survival
from sksurv_lite.metrics._absolute_error import capped_error
from sksurv_lite.metrics._auc import areas_under_roc
from sksurv_lite.metrics._baseline import baseline_survival
from sksurv_lite.metrics._brier import mean_over_time, squared_errors
from sksurv_lite.metrics._censoring_model import CensoringModel
from sksurv_lite.metrics._forecasts import Forecasts, read_held_out
from sksurv_lite.metrics._grid import judging_times
from sksurv_lite.metrics._inputs import read_times, read_train
from sksurv_lite.metrics._ranking import Ranking, harrell_design, uno_design

_LIKELIHOOD = "log_likelihood"
# More than this is surely one a row, which could not follow the rows into a fold.
_MOST_GIVEN = 100


def survival_scorer(name: str, **options: Any) -> SurvivalScorer:
    """Make a value for `scoring=`, alone or in a dict. Higher is always better.

    It scores any of our estimators, bare or inside pipelines and searches. The two concordances
    also score any other estimator whose `predict` is higher for an earlier event.

    Default times come from the outcomes of the test fold alone, so they are the same for every
    candidate: up to 25 quantiles of its event times, ending at the time by which 90% of its rows
    have ended. Times past the fold's follow-up are moved back to its end.

    Parameters
    ----------
    name : str
        - "concordance": Harrell's C.
        - "concordance_ipcw": Uno's C up to `tau`, by default the last default time, or with no
          limit if there are entry times and no `given`.
        - "auc": the mean over `times` of the AUC of the predicted event probability. Times at
          which the fold has no comparable pair are left out.
        - "neg_brier": minus the mean over `times` of the Brier score.
        - "neg_integrated_brier": minus the Brier score integrated over `times`.
        - "brier_skill": 1 less that integral over the one of the fold's Kaplan-Meier curve.
        - "neg_mean_absolute_error": minus the error of the predicted median, weighted for
          censoring and capped at `horizon`, by default the last default time.
        - "log_likelihood": the mean log-likelihood, for a model that has a full one. It alone
          takes interval-censored targets, and it has no options.
    **options
        `times`, `tau` or `horizon` as above, and:

        - `given`: when the forecast is made. One time, or a list whose scores are averaged. With
          entry times the default is each row's entry, but the concordances then compare the rows
          at risk at each event.
        - `cause`: the cause to judge. Not for the absolute error.
        - `censoring`: one of our estimators, of which a clone learns the censoring of the fold
          from X. Or `y_train`, a target from which to estimate it. Neither is for Harrell's C.
        - `tail`: how the curves go on after follow-up. The default is "flat".

    Returns
    -------
    SurvivalScorer
        A picklable callable `scorer(model, X, y, sample_weight=None)`. Under metadata routing it
        requests `sample_weight`, unless `set_score_request` says otherwise.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> survival_scorer("brier_skill", given=26, times=13)(CoxPH().fit(X, y), X, y) > 0
    True
    """
    check_option("name", name, [*_SCORES, _LIKELIHOOD])
    allowed = () if name == _LIKELIHOOD else _SCORES[name].options
    if unknown := [option for option in options if option not in allowed]:
        raise ValueError(
            f"The scorer {name!r} has no option {listing(unknown)}. "
            f"Its options are: {listing(allowed) or 'none'}."
        )
    # A search would turn a later error into a NaN score, so check now.
    return SurvivalScorer(name, _checked({k: v for k, v in options.items() if v is not None}))


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    for option in {"times", "given"} & options.keys():
        options[option] = read_times(options[option], option)
    if len(options.get("given", ())) > _MOST_GIVEN:
        raise ValueError(
            f"given has {len(options['given'])} values, and a scorer takes up to {_MOST_GIVEN}, "
            "each of which applies to every row. For one time a row, make it the `entry` of y."
        )
    for option in {"tau", "horizon"} & options.keys():
        if (option, options[option]) != ("tau", np.inf):
            check_number(option, options[option])
    check_tail(options.get("tail"))
    if "y_train" in options:
        check_target(options["y_train"])
    if "cause" in options and not np.isscalar(options["cause"]):
        raise ValueError(f"cause must be one label; got {options['cause']!r}.")
    if "censoring" in options:
        if not hasattr(options["censoring"], "fit") or isinstance(options["censoring"], type):
            raise ValueError(
                f"censoring must be an estimator, such as CoxPH(); got {options['censoring']!r}."
            )
        if "y_train" in options:
            raise ValueError("Give y_train or censoring, not both: each estimates the censoring.")
    return options


class SurvivalScorer:
    """What `survival_scorer` returns. A plain function would silently lose routed weights."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.name, self.options = name, options
        self._weight_request: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        """Score a fitted model on X and its target."""
        if self.name == _LIKELIHOOD:
            return _log_likelihood(estimator, X, y_true, sample_weight)
        score, options = _SCORES[self.name], dict(self.options)
        outcome = read_held_out(estimator, X, y_true, sample_weight)
        reach = [options.pop(key) for key in ("times", "tau", "horizon") if key in options]
        # Harrell's and Uno's C respect entry times as they are, but a model of censoring cannot.
        options["at_entry"] = not self.name.startswith("concordance") or "censoring" in options
        moments, scores = options.pop("given", [None]), []
        for given in moments:
            try:
                forecasts = Forecasts(estimator, X, outcome, given, **options)
                scores.append(score.function(forecasts, *reach))
            except UndefinedScoreError as error:  # then it is so for every candidate
                undefined = error
        if not scores:
            raise undefined
        return float(np.mean(scores))

    def __repr__(self) -> str:
        shown = {
            k: repr(v.tolist() if hasattr(v, "tolist") else v) for k, v in self.options.items()
        }
        shown |= {"y_train": "..."} if "y_train" in shown else {}
        return f"survival_scorer({self.name!r}{''.join(f', {k}={v}' for k, v in shown.items())})"

    def set_score_request(self, *, sample_weight: bool | str | None) -> SurvivalScorer:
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


def _concordance(forecasts: Forecasts) -> float:
    return Ranking(harrell_design(forecasts.cohort), forecasts.risk()).index


def _concordance_ipcw(forecasts: Forecasts, tau: Any = None) -> float:
    cohort = forecasts.cohort
    # With entry times, rows may be intervals, and the share that has ended says nothing.
    if tau is None and cohort.truth.entry is None:
        tau = judging_times(cohort, None)[-1]
    if forecasts.censoring is not None:
        model = CensoringModel(forecasts.censoring, forecasts.features, cohort)
        return model.concordance(forecasts.risk(), tau)
    return Ranking(uno_design(cohort, tau, read_train(forecasts.y_train)), forecasts.risk()).index


def _auc(forecasts: Forecasts, times: Any = None) -> float:
    times = judging_times(forecasts.cohort, times)
    # The risk is -S, since 1 - S would round to ties.
    areas = areas_under_roc(-forecasts.survival(times), forecasts.status(times))
    if np.isnan(areas).all():
        raise UndefinedScoreError(
            f"y_true has no comparable pair at time {listing(times)}, so the AUC is undefined. It "
            "needs an event by that time and a row that survived it: use more rows or fewer folds."
        )
    return float(np.nanmean(areas))


def _neg_brier(forecasts: Forecasts, times: Any = None) -> float:
    times = judging_times(forecasts.cohort, times)
    return -squared_errors(forecasts.survival(times), forecasts.status(times)).mean()


def _neg_integrated_brier(forecasts: Forecasts, times: Any = None) -> float:
    times = judging_times(forecasts.cohort, times)
    errors = squared_errors(forecasts.survival(times), forecasts.status(times))
    return -mean_over_time(errors, times)


def _brier_skill(forecasts: Forecasts, times: Any = None) -> float:
    cohort, cause = forecasts.cohort, forecasts.judged_cause
    times = judging_times(cohort, times)
    status, outcome = forecasts.status(times), without_zero_weights(forecasts.outcome)[0]
    is_case = outcome.event if cause is None else outcome.has_cause(cause)
    baseline = baseline_survival(outcome, is_case, cohort.given, times)
    lines = np.zeros(len(cohort.rows), np.intp) if cohort.given is None else None
    to_beat = mean_over_time(squared_errors(baseline, status, lines), times)
    if to_beat < np.finfo(float).eps:
        raise UndefinedScoreError(
            f"Every known outcome is the same at time {listing(times)}, so Kaplan-Meier has no "
            "error and the skill is undefined. Use more rows, fewer folds or other times."
        )
    return 1 - mean_over_time(squared_errors(forecasts.survival(times), status), times) / to_beat


def _neg_mean_absolute_error(forecasts: Forecasts, horizon: Any = None) -> float:
    times = judging_times(forecasts.cohort, horizon)[-1:]
    return -capped_error(forecasts.median(), times[0], forecasts.status(times))


def _log_likelihood(model: Any, X: Any, y: Any, sample_weight: Any) -> float:
    view = as_survival(model)
    if not hasattr(view.estimator, "_log_likelihood_by_row"):
        raise ValueError(
            f"{type(view.estimator).__name__} has no full likelihood to score. ParametricSurvival "
            "and its AFT models, RoystonParmar, MixtureCure and DiscreteHazard have one. To "
            "compare other models, use survival_scorer('neg_integrated_brier')."
        )
    outcome = read_held_out(model, X, y, sample_weight, view.estimator._kinds)
    terms = view.estimator._log_likelihood_by_row(view.transform(X), outcome)
    outcome, used = without_zero_weights(outcome)
    weight = outcome.weight / outcome.weight.max()
    # A run of intervals counts once, so that cutting a row changes nothing.
    last = last_intervals(outcome)
    total = weight.sum() if last is None else weight[last == np.arange(len(last))].sum()
    return float(weight @ (terms if used is None else terms[used]) / total)


class _Score(NamedTuple):
    function: Callable[..., float]
    options: tuple[str, ...]


_WEIGHTED = ("given", "censoring", "y_train")
_OF_CURVES = ("times", "cause", "tail", *_WEIGHTED)
_SCORES = {
    "concordance": _Score(_concordance, ("given", "cause")),
    "concordance_ipcw": _Score(_concordance_ipcw, ("tau", "cause", *_WEIGHTED)),
    "auc": _Score(_auc, _OF_CURVES),
    "neg_brier": _Score(_neg_brier, _OF_CURVES),
    "neg_integrated_brier": _Score(_neg_integrated_brier, _OF_CURVES),
    "brier_skill": _Score(_brier_skill, _OF_CURVES),
    "neg_mean_absolute_error": _Score(_neg_mean_absolute_error, ("horizon", "tail", *_WEIGHTED)),
}
