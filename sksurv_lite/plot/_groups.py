"""What pictures read from an estimator of one curve a group."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from sksurv_lite._core.checks import check_number, check_option
from sksurv_lite._core.ranking import rank_values
from sksurv_lite._core.typing import Floats
from sksurv_lite._data.target import make_target
from sksurv_lite._data.times import check_times
from sksurv_lite.nonparametric import Turnbull
from sksurv_lite.plot._canvas import check_count, describe_p
from sksurv_lite.plot._models import estimator_in, group_labels
from sksurv_lite.stats._gray import GrayResult, gray_test
from sksurv_lite.stats._logrank import LogRankResult, logrank_test

_HEADINGS = {"at_risk": None, "events": "Events so far", "censored": "Censored so far"}


class Groups:
    """The tables of an estimator, group by group. Events are those of `cause`, a position."""

    def __init__(self, model: Any, name: str | None, kind: Any, description: str) -> None:
        self.estimator = estimator_in(model, kind, description)
        self.cause: int | None = None
        grouping = self.estimator._grouping
        self.levels, self.title, self.labels = pd.DataFrame(index=[0]), None, [name]
        if grouping is not None:
            self.levels = levels = grouping.labels
            check_count(len(levels), "groups", "Bin or merge the values of `by`.")
            self.title = ", ".join(levels.columns)
            self.labels = [*group_labels(levels)]

    @property
    def begins(self) -> Floats:
        """When the follow-up of each group begins: at its first entry, or else at 0."""
        table = self.estimator._life_table
        firsts = table.bounds[:-1]
        return np.where(table.at_risk[firsts] == 0, table.times[firsts], 0)

    def tables(self, **options: Any) -> Iterator[tuple[str | None, dict[str, Floats]]]:
        """Yield each group's label and its columns of `summary`."""
        return self.split(self.estimator.summary(**options))

    def split(self, frame: pd.DataFrame) -> Iterator[tuple[str | None, dict[str, Floats]]]:
        """Yield each group's label and its part of a table."""
        n_by = self.levels.shape[1]  # by position, as a group may be called "time"
        columns = {str(name): values.to_numpy() for name, values in frame.iloc[:, n_by:].items()}
        for k, label in enumerate(self.labels):
            is_own = np.ones(len(frame), bool)
            for j in range(n_by):
                is_own &= np.asarray(frame.iloc[:, j] == self.levels.iloc[k, j])
            yield label, {name: values[is_own] for name, values in columns.items()}

    def medians(self) -> list[float]:
        """Return the medians that lie within follow-up."""
        every = np.arange(len(self.labels))
        times = self.estimator._curves_of(every).quantile(0.5, None, "flat")
        return times[np.isfinite(times)].tolist()

    def counts(self, times: Any, names: str | Sequence[str]) -> dict[str, Any]:
        """Return a display's tables at `times`, or at round times if that is True."""
        names = [names] if isinstance(names, str) else names
        for name in names:
            check_option("table", name, _HEADINGS)
        if times is False or times is None:
            return {}
        table = self.estimator._life_table
        if times is True:
            begin, end = self.begins.min(), table.ends.max()
            times = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(begin, end or 1)
            times = times[(begin <= times) & (times <= end)]
        times = np.unique(check_times(times, "at_risk"))
        frames = {}
        for name in names:
            if name == "at_risk":
                values = table.at_risk_at(times)
            else:
                values = table.so_far(times, self._events if name == "events" else table.censored)
            frames[_HEADINGS[name]] = pd.DataFrame(values, index=self.labels, columns=times)
        at_risk = frames.pop(None, None)
        return {"at_risk": at_risk, "counts": frames, "weighted": self.estimator._is_weighted}

    def note(self, pvalue: Any) -> str | None:
        """Describe a p-value or a test's result. True stands for the usual test of the groups."""
        if pvalue is False or pvalue is None:
            return None
        result: Any = self._test() if pvalue is True else pvalue
        check_number("pvalue", p := getattr(result, "pvalue", result), 0, 1)
        test = {LogRankResult: "Log-rank ", GrayResult: "Gray's test "}.get(type(result), "")
        return test + describe_p(p)

    @property
    def _events(self) -> Floats:
        whole = self.estimator._life_table
        return (whole if self.cause is None else self.estimator._by_cause[self.cause]).events

    def _test(self) -> LogRankResult | GrayResult:
        """Test rows that have the life table's counts: three for each line, by how they end."""
        if isinstance(self.estimator, Turnbull) or self.estimator.robust_ or len(self.labels) < 2:
            raise ValueError(
                "pvalue=True needs two groups or more, exact event times and a model-based "
                "variance. Otherwise pass a p-value, or the result of a test such as logrank_test."
            )
        table, events = self.estimator._life_table, self._events
        time = rank_values(table.times)[1] + 1  # the tests need only the order
        entry = np.roll(time, 1)
        entry[table.bounds[:-1]] = 0
        y = make_target(
            time=np.tile(time, 3),
            event=np.arange(3).repeat(len(time)),
            entry=np.tile(entry, 3),
            censored_value=0,
        )
        weight = np.concatenate([table.at_risk - table.events, events, table.events - events])
        if self.cause is None:
            return logrank_test(y, np.tile(table.groups, 3), sample_weight=weight)
        return gray_test(y, np.tile(table.groups, 3), 1, sample_weight=weight)
