"""A classifier as the hazard of each period."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter
lazy from sklearn.pipeline import Pipeline

from sksurv_lite._core.checks import check_size
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._curves.protocol import row_blocks
from sksurv_lite._risk.periods import Spells

# No period's chance is quite 1, so that a curve goes on for those who outlast it.
_HIGHEST_CHANCE = 1 - 1e-12


@stored
class PeriodColumns(NamedTuple):
    """The periods in which anyone was at risk, and the two columns that describe each."""

    numbers: Floats
    columns: Floats


def fit_classifier(
    classifier: Any, design: Floats, spells: Spells, weight: Floats
) -> tuple[Any, PeriodColumns]:
    """Fit a clone to a line for each row and period, whose label is the event in that period."""
    parameter = _weight_parameter(classifier, weight)
    rows, numbers, label, share = _person_periods(spells, design.shape[1] + 2)
    if parameter is None:
        kept = _thinned(design, rows, numbers, share)
        rows, numbers, label, share = rows[kept], numbers[kept], label[kept], np.ones(kept.sum())
    weight = weight[rows] * share
    if label.all():
        raise ValueError(
            f"All {len(design)} sample(s) have their event in their first period, so a classifier "
            "has one class to learn from. Use a shorter period."
        )
    first = numbers.min()
    at_risk, events = (np.bincount(numbers - first, weight * w) for w in (1, label))
    is_seen = at_risk > 0
    at_risk, events = at_risk[is_seen], events[is_seen]
    # The pooled hazard gives even a linear classifier the baseline's shape. Half an event at the
    # overall rate keeps it finite.
    log_odds = logit((events + 0.5) / (at_risk + 0.5 * at_risk.sum() / events.sum()))
    columns = np.column_stack([np.flatnonzero(is_seen).astype(float), log_odds])
    columns -= np.average(columns, axis=0, weights=at_risk)
    columns[:, 0] /= np.sqrt(np.average(columns[:, 0] ** 2, weights=at_risk)) or 1
    lines = _lines(design, rows, columns, (np.cumsum(is_seen) - 1)[numbers - first])
    options = {} if parameter is None or (weight == 1).all() else {parameter: weight}
    fitted = clone(classifier).fit(lines, label.astype(np.intp), **options)
    return fitted, PeriodColumns(first + np.flatnonzero(is_seen).astype(float), columns)


def cumulative_hazards(
    classifier: Any, periods: PeriodColumns, design: Floats, places: Ints
) -> Floats:
    """Return H at the end of the periods in some ascending `places`."""
    n_periods, table = places[-1] + 1, np.empty((len(design), len(places)))
    for rows in row_blocks(len(design), n_periods * (design.shape[1] + 2)):
        every = np.tile(np.arange(n_periods), len(rows))
        lines = _lines(design, rows.repeat(n_periods), periods.columns, every)
        chance = np.asarray(classifier.predict_proba(lines)[:, 1], float).reshape(len(rows), -1)
        table[rows] = -np.log1p(-np.minimum(chance, _HIGHEST_CHANCE)).cumsum(axis=1)[:, places]
    return table


def _person_periods(spells: Spells, width: int) -> tuple[Ints, Ints, Bools, Floats]:
    """Return each line's row, period, label and share of the period, which is 1 for an event."""
    start = spells.start if (spells.event & (spells.last == 0)).any() else spells.start.clip(0)
    first = np.floor(start) + 1
    counts = np.maximum(spells.last - first + 1, 0)
    remedy = "Use a longer period, fewer rows, or the built-in regression, which repeats no rows."
    check_size(int(counts.sum()), width + 6, "The table of each row's periods", remedy)
    counts = counts.astype(np.intp)
    rows = np.arange(len(counts)).repeat(counts)
    numbers = np.arange(len(rows)) + (first.astype(np.intp) - counts.cumsum() + counts)[rows]
    label = spells.event[rows] & (numbers == spells.last[rows])
    share = np.minimum(spells.stop[rows], numbers) - np.maximum(start[rows], numbers - 1)
    return rows, numbers, label, np.where(label, 1.0, share)


def _thinned(design: Floats, rows: Ints, numbers: Ints, share: Floats) -> Bools:
    """Of the lines that are part of a period, keep as many as those parts add up to."""
    partial = np.flatnonzero(share < 1)
    # The features break ties, so that the order of the rows does not.
    partial = partial[np.lexsort((*design[rows[partial]].T, share[partial], numbers[partial]))]
    kept = np.ones(len(rows), bool)
    kept[partial] = np.diff(np.floor(share[partial].cumsum() + 0.5), prepend=0) > 0
    return kept


def _lines(design: Floats, rows: Ints, columns: Floats, places: Ints) -> Floats:
    lines = np.empty((len(rows), design.shape[1] + 2))
    for block in row_blocks(*lines.shape):
        run = slice(block[0], block[-1] + 1)
        lines[run, :-2], lines[run, -2:] = design[rows[run]], columns[places[run]]
    return lines


def _weight_parameter(classifier: Any, weight: Floats) -> str | None:
    """Return the argument of `fit` that carries weights, or None to do without them."""
    name = "sample_weight"
    if (weight == 1).all():  # a wrapper's signature does not say whether its parts take them
        is_wrapper = any("__" in parameter for parameter in classifier.get_params())
        return name if has_fit_parameter(classifier, name) and not is_wrapper else None
    if isinstance(classifier, Pipeline):
        step, classifier = classifier.steps[-1]
        name = f"{step}__{name}"
    if not (has_fit_parameter(classifier, "sample_weight") or hasattr(classifier, "refit")):
        raise ValueError(f"{type(classifier).__name__} takes no sample_weight. Use one that does.")
    return name
