"""The effect of a treatment within subgroups, and whether it differs between them."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from sksurv_lite._core.checks import listing, warn
from sksurv_lite._core.chi_squared import wald_test
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._curves.protocol import row_blocks
from sksurv_lite._data.columns import as_codes, as_numbers, check_same_index
from sksurv_lite._data.table import Table
from sksurv_lite._regression import Regression
from sksurv_lite._wrapper import SurvivalView, as_survival
from sksurv_lite.stats._contrast import Effects, effects_between
from sksurv_lite.stats._regressions import unpenalised_in
from sksurv_lite.stats._study import Study, read_study
from sksurv_lite.stats._what_if import with_value

MAX_SUBGROUPS = 50
# The refit gets these by position, since its labels are all text.
_COLUMN_PARAMETERS = ("strata", "offset", "scale_by", "cure_by", "time_varying")


class _Arm(NamedTuple):
    """One comparison with the control."""

    label: Any
    dose: Floats  # 1 in the rows of this arm, or the value of a continuous treatment
    treated: Any  # X as the estimator sees it, were every row in this arm
    control: Any
    sides: list[Bools]  # each of these sets of rows must have an event in a subgroup


def subgroup_effects(
    model: Any,
    X: Any,
    y: Any,
    treatment: str | int,
    by: Any,
    *,
    level: float = 0.95,
    sample_weight: Any = None,
    cluster: Any = None,
) -> pd.DataFrame:
    """Estimate the effect of a treatment in each subgroup, and test whether it differs.

    For each grouping in turn, the model is refitted to all rows with the subgroup and its
    interaction with the treatment added. Its other terms, strata and offset stay. If one of those
    makes the effect vary within a subgroup, the estimate is the mean over the subgroup's rows.

    Parameters
    ----------
    model : estimator
        An unpenalised regression in which `treatment` has a coefficient: bare, or fitted inside a
        pipeline or search. It is not changed.
    X, y
        Its training data.
    treatment : str or int
        The column of X. Each of its levels is compared with the reference level. A number with
        over two values has the effect of one more unit.
    by : str, int, list, array, Series, dict or DataFrame
        One or more columns of X. For groupings that are not in X, such as `pandas.cut(age, ...)`,
        give an array of labels, or several by name. Each may have at most 50 subgroups.
    level : float, default=0.95
        The coverage of the intervals.
    sample_weight, cluster : array-like of shape (n_samples,), optional
        As they were given to `fit`.

    Returns
    -------
    DataFrame
        A row for each subgroup and level of the treatment: `by`, `value`, `treatment`, `n` subjects
        and `events` in the whole subgroup, the columns of `contrast`, and `p_interaction`, the Wald
        test that the grouping's effects are all equal. Where an arm has no events there is no
        estimate, and the test is of the other subgroups.

    References
    ----------
    Wang, Lagakos, Ware, Hunter and Drazen (2007). Statistics in medicine: reporting of subgroup
    analyses in clinical trials. The New England Journal of Medicine 357.

    Examples
    --------
    >>> from sksurv_lite import CoxPH
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> table = subgroup_effects(CoxPH().fit(X, y), X, y, "horTh", "menostat")
    >>> print(table[["value", "n", "hazard_ratio", "p_interaction"]].round(2).to_numpy())
    [['Post' 396 0.73 0.72]
     ['Pre' 290 0.66 0.72]]
    """
    if isinstance(model, Regression) and not model.__sklearn_is_fitted__():
        model = clone(model).fit(X, y, sample_weight, cluster=cluster)
    fit, view = unpenalised_in(model), as_survival(model)
    study = read_study(view, X, y, sample_weight, cluster)
    groupings = _read_groupings(X, by, study)
    arms = _read_arms(view, study, treatment)
    seen = Table(view.transform(study.table.data))
    tables = [_within(fit, seen, study, arms, *grouping, level) for grouping in groupings]
    return fit._label_variance(pd.concat(tables, ignore_index=True))


def _read_groupings(X: Any, by: Any, study: Study) -> list[tuple[str, Ints, list[Any]]]:
    """Return each grouping's name, the subgroup of each row, and the subgroups' labels."""
    table = Table(X)
    if not isinstance(by, list | tuple) and np.shape(by) == (table.n_rows,):
        by = {getattr(by, "name", None) or "subgroup": by}
    if isinstance(by, Mapping | pd.DataFrame):
        columns = {str(name): labels for name, labels in by.items()}
    else:
        columns = {table.names[j]: table.column(j) for j in table.find(by, "by")}
    if not columns:
        raise ValueError("by is empty. Name at least one column.")
    groupings = []
    for name, column in columns.items():
        check_same_index(X=X, by=column)
        codes, labels = as_codes(column, f"by {name!r}", table.n_rows, study.used)
        if len(labels) > MAX_SUBGROUPS:
            raise ValueError(
                f"by {name!r} has {len(labels):,} values, above the limit of {MAX_SUBGROUPS}. "
                "Bin it, as in by=pandas.cut(column, edges)."
            )
        groupings.append((name, codes, labels.tolist()))
    return groupings


def _read_arms(view: SurvivalView, study: Study, treatment: Any) -> list[_Arm]:
    table = study.table
    (position,) = table.find([treatment], "treatment")
    column, name = table.column(position), table.names[position]
    codes, distinct = as_codes(column, f"treatment {name!r}", table.n_rows)
    levels, references = distinct.tolist(), view.estimator._reference_levels()

    def at(value: Any) -> Any:
        return view.transform(with_value(table, position, value))

    is_number = pd.Series(column).infer_objects().dtype.kind in "iuf"
    if is_number and len(levels) > 2 and name not in references:
        dose = as_numbers(column, "treatment")
        arms = [_Arm("per unit", dose, at(dose + 1), at(dose), [np.ones(len(dose), bool)])]
    else:
        first = levels.index(references[name]) if references.get(name) in levels else 0
        control = at(levels[first])
        arms = [
            _Arm(label, 1.0 * (codes == k), at(label), control, [codes == k, codes == first])
            for k, label in enumerate(levels)
            if k != first
        ]
    if not arms or not _has_effect(view.estimator, arms[0]):
        raise ValueError(f"The model has no coefficient for the treatment {name!r}.")
    return arms


def _has_effect(model: Regression, arm: _Arm) -> bool:
    rows = np.arange(0, len(arm.dose), 1 + len(arm.dose) // 1000)
    sample = (Table(X).take(rows).data for X in (arm.treated, arm.control))
    return bool(effects_between(model, *sample).slopes.any())


def _within(
    model: Regression,
    seen: Table,
    study: Study,
    arms: list[_Arm],
    name: str,
    codes: Ints,
    labels: list[Any],
    level: float,
) -> pd.DataFrame:
    """Return the rows of the table for one grouping."""
    members = [codes == k for k in range(len(labels))]
    events = study.events
    counts = [
        [[(own & side & events).sum() for side in arm.sides] for arm in arms] for own in members
    ]
    fewest = np.min(counts, axis=2)  # by subgroup and arm
    # The best-informed subgroup is the reference, so that no other leans on a term that diverges.
    others = [own for k, own in enumerate(members) if k != fewest.min(axis=1).argmax()]

    def widened(X: Any, doses: list[Any], rows: Ints | slice = slice(None)) -> Any:
        own = [member[rows] for member in others]
        return _with_columns(Table(X), [side * dose for dose, side in product([1.0, *doses], own)])

    table = widened(seen.data, [arm.dose for arm in arms])
    refit = _refit(model, seen, table, study, bool(fewest.all()))

    def effects_in(arm: _Arm, rows: Ints) -> Effects:
        treated, control = (Table(X).take(rows).data for X in (arm.treated, arm.control))
        return effects_between(
            refit,
            widened(treated, [other is arm for other in arms], rows),
            widened(control, [0] * len(arms), rows),
        )

    by_arm = [_mean_effects(partial(effects_in, arm), codes, len(refit.coef_)) for arm in arms]
    estimate, slopes = (np.stack(parts, axis=1) for parts in zip(*by_arm, strict=True))
    if not fewest.all():
        lacking = (label for label, own in zip(labels, fewest, strict=True) if not own.all())
        warn(f"An arm has no events where {name} is {listing(lacking)}, so its effect is NaN.")
        estimate[fewest == 0] = slopes[fewest == 0] = np.nan

    sizes = np.repeat([study.size_of(own) for own in members], len(arms), axis=0)
    values, treatments = zip(*product(labels, [arm.label for arm in arms]), strict=True)
    columns = {"by": name, "value": pd.Series(values, dtype=object), "treatment": treatments}
    columns |= {"n": sizes[:, 0], "events": sizes[:, 1]}
    effects = Effects(estimate.ravel(), slopes.reshape(estimate.size, -1))
    p = _interaction_p(refit, effects, fewest > 0)
    return pd.DataFrame(columns | effects.columns(refit, level) | {"p_interaction": p})


def _refit(model: Any, seen: Table, X: Any, study: Study, is_regular: bool) -> Regression:
    """Fit a copy of the model, in which the columns that X adds to `seen` are terms too."""
    settings = model.get_params()
    named = [name for name in _COLUMN_PARAMETERS if settings.get(name) is not None]
    refit = clone(model).set_params(**{name: seen.find(settings[name], name) for name in named})
    if model.formula is not None:
        refit.set_params(formula=" + ".join([model.formula, *Table(X).names[seen.n_columns :]]))
    options = {} if study.clusters is None else {"cluster": study.clusters}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*constant, or collinear")  # it had the subgroups
        if not is_regular:
            warnings.filterwarnings("ignore", ".*grow without bound", ConvergenceWarning)
        return refit.fit(X, study.outcome.as_target(), study.outcome.weight, **options)


def _mean_effects(effects_in: Callable[[Ints], Effects], codes: Ints, n_terms: int) -> Effects:
    """Return each subgroup's mean effect, without holding those of all the rows."""
    size = np.bincount(codes)
    estimate, slopes = np.zeros(len(size)), np.zeros((len(size), n_terms))
    for rows in row_blocks(len(codes), 8 * (n_terms + len(size))):  # the copies on the way
        effects, is_member = effects_in(rows), 1.0 * (codes[rows] == np.arange(len(size))[:, None])
        estimate += is_member @ effects.estimate
        slopes += is_member @ effects.slopes
    return Effects(estimate / size, slopes / size[:, None])


def _interaction_p(model: Regression, effects: Effects, is_known: Bools) -> float:
    """Test that each arm has one effect in all the subgroups where it is known."""
    rows = np.arange(is_known.size).reshape(is_known.shape)
    first = np.broadcast_to(np.where(is_known, rows, rows.size).min(axis=0), rows.shape)
    later = is_known & (rows != first)
    gaps = Effects._make(part[rows[later]] - part[first[later]] for part in effects)
    return wald_test(gaps.estimate, gaps.covariance(model)).p


def _with_columns(table: Table, added: list[Floats]) -> Any:
    """Return X with more columns, under names that a formula can use."""
    X, block = table.data, np.array(added, float).reshape(-1, table.n_rows).T
    if isinstance(X, np.ndarray) and X.dtype == float:
        return np.hstack([X, block])
    if not isinstance(X, pd.DataFrame | np.ndarray):
        X = {j: table.column(j) for j in range(table.n_columns)}
    frame = pd.DataFrame(X, copy=False).set_axis(table.names, axis=1)
    names = [f"_subgroup_{k}" for k in range(len(added))]
    return pd.concat([frame, pd.DataFrame(block, frame.index, names, copy=False)], axis=1)
