"""The columns that act on a model's other predictors."""

from typing import Any, NamedTuple

import numpy as np

from sksurv_lite._core.checks import listing, warn
from sksurv_lite._core.linear_algebra import independent
from sksurv_lite._core.state import stored
from sksurv_lite._core.typing import Bools, Floats, Ints
from sksurv_lite._data.design import Terms, learn_terms
from sksurv_lite._data.features import Schema, learn_complete_features
from sksurv_lite._data.outcome import Outcome
from sksurv_lite._data.table import Table
from sksurv_lite._regression import term_means

# They are not screened as the main terms are, so every step factorises their information.
MAX_OTHER_TERMS = 1000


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
        matrix = main if schema is None else schema.encode_checked(table, allow_missing=False)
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
