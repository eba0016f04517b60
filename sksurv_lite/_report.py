"""A fitted regression as a reader wants to see it."""

import textwrap
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd


@dataclass(frozen=True, repr=False)
class ModelReport:
    """What `report()` returns. It prints in a terminal and renders in a notebook.

    Attributes
    ----------
    title : str
        The model and its parameters.
    facts : list of str
        The size of the data, the likelihood and the kind of variance.
    table : DataFrame
        The result of `summary()`.
    references : dict
        The reference level of each categorical column.
    tests : DataFrame or None
        `chi2`, `df` and `p` of the tests that every coefficient is 0. A penalised fit has none.
    """

    title: str
    facts: list[str]
    table: pd.DataFrame
    references: dict[str, Any]
    tests: pd.DataFrame | None

    def __repr__(self) -> str:
        parts = ["\n".join([self.title, *self.facts])]
        parts += [
            textwrap.fill(part, 88) if isinstance(part, str) else part.to_string()
            for part in self._body()
        ]
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        head = "<br>".join([f"<b>{escape(self.title)}</b>", *map(escape, self.facts)])
        body = (f"<p>{escape(p)}</p>" if isinstance(p, str) else p.to_html() for p in self._body())
        # The classes keep a notebook from reading dollar signs in names as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{head}</p>{"".join(body)}</div>'

    def _body(self) -> list[str | pd.DataFrame]:
        parts: list[str | pd.DataFrame] = [_written(self._shown())] if len(self.table) else []
        if self.references:
            levels = (f"{name} = {level}" for name, level in self.references.items())
            parts.append(f"Reference levels: {', '.join(levels)}")
        if self.tests is not None:
            parts.append(_written(self.tests.rename(lambda name: name.replace("_", " "))))
        return parts

    def _shown(self) -> pd.DataFrame:
        """Choose the columns. Where there is a ratio, the interval is that of the ratio."""
        table = self.table
        ratio = next((name for name in table if name.endswith("_ratio")), None)
        if ratio is None:
            shown = table[["coef", "se", "lower", "upper", "p"]]
        else:
            shown = table[["coef", "se", ratio, f"{ratio}_lower", f"{ratio}_upper", "p"]]
            shown.columns = ["coef", "se", ratio.replace("_", " "), "lower", "upper", "p"]
        return shown.dropna(axis=1, how="all")


def _written(table: pd.DataFrame) -> pd.DataFrame:
    formats = {"p": _write_p, "df": "{:.0f}".format, "chi2": "{:.2f}".format}
    columns = {
        name: values.map(formats.get(name, _write_number), na_action="ignore")
        for name, values in table.items()
    }
    return pd.DataFrame(columns, dtype=object).fillna("").rename_axis(None)


def _write_number(value: float) -> str:
    return f"{value:.3f}" if value == 0 or 0.01 <= abs(value) < 1e5 else f"{value:.2g}"


def _write_p(p: float) -> str:
    return "<0.0001" if p < 1e-4 else f"{p:.4f}"
