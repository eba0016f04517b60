"""Fits without features, and the columns that act on a model's other predictors."""

from typing import Any, NamedTuple

import numpy as np

from sksurv_lite._core.checks import listing, warn
from sksurv_lite._core.linear_algebra import independent
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.columns import check_same_index, is_frame
from sksurv_lite._data.design import Terms, learn_terms
from sksurv_lite._data.features import Schema, learn_complete_features
from sksurv_lite._data.outcome import Outcome, check_same_rows
from sksurv_lite._data.table import Table
from sksurv_lite._data.target import check_target
from sksurv_lite._regression import Regression, term_means

# They are not screened as the main terms are, so every step factorises their information.
MAX_OTHER_TERMS = 1000


class OptionalFeatures(Regression):
    """A regression that has a baseline, and so can be fitted to None or to an empty frame.

    It then ignores the columns of any X that it predicts for. None stands for one row.
    """

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance index of `predict`: 0.5 is chance and 1 is perfect.

        The parameters are those of `fit`. With intervals, the pairs are those whose order is known.
        """
        if X is None and getattr(self, "n_features_in_", None) == 0:
            X = np.empty((len(y), 0))
        return super().score(X, y, sample_weight)

    def _read_rows(
        self, X: Any, y: Any, sample_weight: Any, *, reset: bool = True
    ) -> tuple[Table, Outcome]:
        if not (reset and _has_no_columns(X)):
            return super()._read_rows(X, y, sample_weight, reset=reset)
        check_same_index(X=X, y=y, sample_weight=sample_weight)
        outcome = check_target(y, sample_weight, self._kinds)
        if X is not None and len(X):  # Polars forgets the rows with the last column
            check_same_rows(len(X), outcome)
        self.n_features_in_, self._subjects, self._labels = 0, None, None
        self.__dict__.pop("feature_names_in_", None)
        return _NoColumns(len(outcome.time)), outcome

    def _read_table(self, X: Any, *, reset: bool = False) -> Table:
        if reset or getattr(self, "n_features_in_", None) != 0:
            return super()._read_table(X, reset=reset)
        return _NoColumns(1 if X is None else np.shape(X)[0])

    def _rows_like(self, X: Any, outcome: Outcome) -> Any:
        """Let None stand for all the rows of an outcome."""
        return np.empty((len(outcome.time), 0)) if X is None else X


class _NoColumns(Table):
    def __init__(self, n_rows: int) -> None:
        super().__init__(np.empty((1, 1)))
        self.data, self.n_rows, self.n_columns = np.empty((n_rows, 0)), n_rows, 0

    def take(self, rows: Ints) -> Table:
        return _NoColumns(len(rows))


def _has_no_columns(X: Any) -> bool:
    return X is None or (is_frame(X) and not len(X.columns))


@stored
class OtherTerms(NamedTuple):
    """The terms of `scale_by`, `cure_by` or `time_varying`."""

    schema: Schema | None  # None if they are read from the main matrix
    terms: Terms
    names: list[str]
    means: Floats

    def design(self, table: Table, main: Floats) -> Floats:
        """Return the standardised terms, from X or from its `main` matrix."""
        schema = self.schema
        matrix = main if schema is None else schema.complete_rows(schema.encode(table))
        return self.terms.design(matrix, np.arange(len(matrix)))


def learn_other_terms(
    parameter: str,
    columns: Any,
    table: Table,
    main: tuple[Schema, Terms, Floats],
    outcome: Outcome,
    used: Bools | None,
    rows: Ints,
    penalised: bool,
) -> tuple[OtherTerms, Floats]:
    """Return the terms of `columns`, or else the `main` ones, and the design of `rows`.

    Those that cannot be estimated are left out.
    """
    schema, terms, matrix = main
    if columns is not None:  # a formula may have left them out of the main matrix, or changed them
        skip = set(range(table.n_columns)) - set(table.find(columns, parameter))
        schema, matrix = learn_complete_features(table, used, skip)
        terms = learn_terms(matrix, schema.n_levels, outcome.weight, penalised)
    if len(terms.column) > MAX_OTHER_TERMS:
        raise ValueError(
            f"{parameter} has {len(terms.column):,} terms, above the limit of {MAX_OTHER_TERMS:,}. "
            "Name fewer columns in it, or merge their levels."
        )
    design, names = terms.design(matrix, rows), terms.names(schema)
    kept = terms.inverse_sd > 0 if penalised else independent(design.T @ design)
    if not kept.all():
        design, terms = design.compress(kept, axis=1), terms.take(kept)
        if columns is not None:
            warn(
                f"The terms {listing(names[~kept], 20)} of {parameter} are constant, or collinear "
                "with earlier ones, so they are left out of it."
            )
    own_schema = None if columns is None else schema
    return OtherTerms(own_schema, terms, names[kept].tolist(), term_means(terms, schema)), design
