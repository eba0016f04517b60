"""Judge a model as it would have been used: fitted at a date, to forecast what came next."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed
lazy from tqdm.auto import tqdm

from sksurv_lite._core.checks import check_number, refuse_rows
from sksurv_lite._core.ties import just_after, just_before
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.protocol import Tail, check_tail
from sksurv_lite._data.calendar import read_calendar
from sksurv_lite._data.columns import as_column, check_same_index
from sksurv_lite._data.landmarks import make_landmarks, time_to_go, with_time_so_far
from sksurv_lite._data.outcome import Outcome, check_same_rows
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_target
from sksurv_lite._wrapper import as_survival, weight_parameter
from sksurv_lite.metrics import brier_score, calibration_curve, cumulative_dynamic_auc
from sksurv_lite.metrics._forecasts import cause_of
from sksurv_lite.model_selection._history import History, read_history


class _Recipe(NamedTuple):
    """How a forecast is made, at any cut-off."""

    estimator: Any
    horizon: float
    cause: Any
    tail: Tail
    landmarks: bool | float
    is_weighted: bool


def backtest(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    start: Any,
    cutoffs: Any,
    horizon: float,
    unit: str | None = None,
    cause: Any = None,
    landmarks: bool | float = False,
    tail: Tail = "exponential",
    sample_weight: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    return_forecasts: bool = False,
) -> Any:
    """At each cut-off, fit to what was known then and judge the forecast for those then active.

    The fit sees only the rows that had begun before the cut-off, censored at it. A row is active
    if entry <= its time at the cut-off < time. It makes the forecast, given that time, and the
    outcome is its subject's. The features of a row must be those known at its entry.

    Where a subject's rows each count from their own start, as landmarks do, only the newest at the
    cut-off makes a forecast.

    Parameters
    ----------
    estimator : estimator
        One of our estimators, bare or inside pipelines and searches. Each cut-off fits a clone, so
        a search tunes afresh. A `FrozenEstimator` keeps whatever it had already learnt.
    X : array-like or DataFrame of shape (n_samples, n_features)
        The features.
    y : structured array of shape (n_samples,)
        The target as it is known today. It may have entry times, subjects and causes.
    start : array-like of shape (n_samples,)
        Each row's time 0 on the calendar, as dates or as numbers. For snapshots that is the
        subject's start, and for rows from `make_landmarks` it is the landmark's own date.
    cutoffs : date, number or array-like
        When to forecast. Follow-up must reach `horizon` beyond each.
    horizon : float
        How far ahead to forecast, in the unit of y.
    unit : str, optional
        The unit of y, such as "D" or "M". Dates need it.
    cause : str or int, optional
        Judge the incidence of this cause. The default is any event, or a `FineGray`'s own cause.
    landmarks : bool or float, default=False
        Whether to turn the snapshots known at each cut-off into landmarks before the fit. A number
        is their `horizon`, which must cover `horizon` plus the age of the latest readings.
    tail : {"flat", "exponential"} or float, default="exponential"
        How a step curve goes on. At every cut-off the oldest rows are at the end of follow-up.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each row, for `fit` and for the scores.
    n_jobs : int, optional
        How many cut-offs to run at once.
    verbose : int, default=0
        Whether to show a progress bar.
    return_forecasts : bool, default=False
        Whether to return each forecast too.

    Returns
    -------
    scores : DataFrame
        By cut-off: the number `n` of forecasts, the mean `predicted` chance of the event, the share
        `observed` (by Kaplan-Meier or Aalen-Johansen), `brier`, and `auc`, which is NaN if nobody
        or everybody had the event.
    forecasts : DataFrame
        Only with `return_forecasts`: `cutoff`, the position `row` in X, `given` and `predicted`.

    Examples
    --------
    >>> from sksurv_lite import CoxPH, target_from_dates
    >>> from sksurv_lite.datasets import make_churn_snapshots
    >>> table = make_churn_snapshots(500, random_state=0)[0]
    >>> start = table["signed_up"]
    >>> y = target_from_dates(start=start, end=table["cancelled"], cutoff="2024-12-31")
    >>> plan = {"start": start, "cutoffs": ["2024-01-01", "2024-07-01"], "horizon": 90, "unit": "D"}
    >>> list(backtest(CoxPH(), table[["contract"]], y, **plan))
    ['n', 'predicted', 'observed', 'brier', 'auc']
    """
    check_number("horizon", horizon, strict=True)
    check_tail(tail)
    if not isinstance(landmarks, bool):
        check_number("landmarks", landmarks, horizon)
    check_same_index(X=X, y=y, start=start, sample_weight=sample_weight)
    table, outcome = Table(X), check_target(y, sample_weight)
    check_same_rows(table.n_rows, outcome)
    if landmarks and outcome.entry is None:
        raise ValueError("landmarks needs snapshots: a y with entry times, as from make_snapshots.")
    if cause is not None and not outcome.has_cause(cause).any():
        raise ValueError(f"No row of y has the cause {cause!r}.")
    labels, moments, history = _read_dates(outcome, start, cutoffs, unit)
    for label, moment in zip(labels, moments, strict=True):  # before any fit, which may be slow
        history.check_cutoff(moment, horizon, label)

    recipe = _Recipe(estimator, horizon, cause, tail, landmarks, sample_weight is not None)
    # joblib asks for a task as another ends. Not every backend can tell us of results.
    progress = tqdm(labels, unit="cut-off", disable=not verbose)
    results = Parallel(n_jobs, pre_dispatch="n_jobs")(
        delayed(_run)(recipe, table.data, history, moment, label)
        for label, moment in zip(progress, moments, strict=True)
    )
    scores = pd.DataFrame([own for own, _ in results], labels)
    if not return_forecasts:
        return scores
    forecasts = pd.concat([own for _, own in results], ignore_index=True)
    forecasts.insert(0, "cutoff", labels.repeat(scores["n"].to_numpy()))
    return scores, forecasts


def _read_dates(
    outcome: Outcome, start: Any, cutoffs: Any, unit: str | None
) -> tuple[pd.Index, Floats, History]:
    """Return the cut-offs as labels and as moments, and the rows on the same calendar."""
    cutoffs = as_column(cutoffs if pd.api.types.is_list_like(cutoffs) else [cutoffs], "cutoffs")
    if not len(cutoffs):
        raise ValueError("cutoffs is empty. Give at least one.")
    calendar = read_calendar({"start": start, "cutoffs": cutoffs}, unit)
    for name, moments in calendar.moments.items():
        refuse_rows(~np.isfinite(moments), f"{name} is missing", "Give a date or a number.")
    starts = calendar.moments["start"]
    if len(starts) != len(outcome.time):
        raise ValueError(f"start has {len(starts)} rows but y has {len(outcome.time)}.")
    labels = pd.Index(cutoffs, name="cutoff")
    return labels, calendar.moments["cutoffs"], read_history(outcome, starts, calendar.unit)


def _run(
    recipe: _Recipe, X: Any, history: History, moment: float, label: Any
) -> tuple[dict[str, float], pd.DataFrame]:
    """Return the scores and the forecasts of one cut-off."""
    table, (rows, given) = Table(X), history.active_at(moment)
    try:
        model = _fit(recipe, table, *history.known_at(moment))
        recipe = recipe._replace(cause=cause_of(model.estimator, recipe.cause))
        risk = _forecast(recipe, model, table.take(rows), history.outcome.take(rows), given)
        scores = _judge(recipe, time_to_go(history.followed.take(rows), given), risk)
    except Exception as error:
        error.add_note(f"This was at the cut-off {label}.")
        raise
    return scores, pd.DataFrame({"row": rows, "given": given, "predicted": risk})


def _fit(recipe: _Recipe, table: Table, rows: Ints, known: Outcome) -> Any:
    X, y = table.take(rows).data, known.as_target()
    if recipe.landmarks:
        X, y = make_landmarks(X, y, None if recipe.landmarks is True else recipe.landmarks)
    params = {weight_parameter(recipe.estimator): known.weight} if recipe.is_weighted else {}
    return as_survival(clone(recipe.estimator).fit(X, y, **params))


def _forecast(recipe: _Recipe, model: Any, table: Table, active: Outcome, given: Floats) -> Floats:
    X = table.data
    if recipe.landmarks and active.entry is not None:
        X, given = with_time_so_far(table, active.entry), (given - active.entry).clip(0)
    options = {"given": given, "tail": recipe.tail, "cause": recipe.cause}
    return model.predict_event_probability(X, recipe.horizon, **options)[:, 0]


def _judge(recipe: _Recipe, to_go: Outcome, risk: Floats) -> dict[str, float]:
    y, horizon = to_go.as_target(), recipe.horizon
    options: dict[str, Any] = {"sample_weight": to_go.weight}
    if recipe.cause is not None:
        options["cause"] = recipe.cause
    is_event = to_go.event if recipe.cause is None else to_go.has_cause(recipe.cause)
    is_case = is_event & (to_go.time <= just_after(horizon))
    is_known = to_go.event | (to_go.time >= just_before(horizon))
    has_pairs = is_case.any() and (is_known & ~is_case).any()
    as_one_group = calibration_curve(y, 1 - risk, horizon, n_bins=1, **options)
    return {
        "n": len(risk),
        "predicted": np.average(risk, weights=to_go.weight),
        "observed": 1 - as_one_group["observed"].item(),
        "brier": brier_score(y, 1 - risk, horizon, **options).item(),
        "auc": cumulative_dynamic_auc(y, risk, horizon, **options).item() if has_pairs else np.nan,
    }
