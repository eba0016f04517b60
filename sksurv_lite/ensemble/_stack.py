"""A weighted mean of survival models."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch, Tags, check_random_state, get_tags
lazy from sklearn.model_selection import check_cv
lazy from sklearn.pipeline import Pipeline, make_pipeline

from sksurv_lite._core.checks import check_number, each_warning_once, listing
from sksurv_lite._core.state import atomic
from sksurv_lite._core.ties import distinct_times
from sksurv_lite._core.typing import Bools, Floats
from sksurv_lite._data.columns import check_same_index
from sksurv_lite._data.outcome import Outcome, require_events, without_zero_weights
from sksurv_lite._data.target import check_target
from sksurv_lite._wrapper import as_survival
from sksurv_lite.base import SurvivalEstimator
from sksurv_lite.boosting import GradientBoostingSurvival
from sksurv_lite.boosting._settings import count_cases
from sksurv_lite.competing import CauseSpecific, FineGray
from sksurv_lite.ensemble._held_out import Split, Trial, holds_rows_out
from sksurv_lite.ensemble._members import SmoothStretches, read_member
from sksurv_lite.ensemble._mixture import MixtureCurves
from sksurv_lite.ensemble._weights import choose_weights, cut_windows
from sksurv_lite.forest import RandomSurvivalForest, SurvivalTree
from sksurv_lite.nonparametric import AalenJohansen
lazy from sksurv_lite.model_selection import EventStratifiedKFold

_N_FOLDS = 5


class SurvivalStack(SurvivalEstimator):
    """A weighted mean of several models' curves, with the weights chosen on held-out rows.

    The weights make the held-out outcomes likeliest. The curves are known for as long as every
    member's follow-up lasts, and `tail` continues their mean from there.

    Parameters
    ----------
    estimators : list of estimators or of (name, estimator) pairs, optional
        Any of our models, bare or in a pipeline or search. The default is a booster and a forest.
        If y has causes, a model of one kind of event is fitted to each, through `CauseSpecific`.
    cv : int, splitter or iterable of splits, optional
        How to hold rows out. An integer means a shuffled `EventStratifiedKFold`. By default a
        forest is judged out of bag, a booster on the rows of its early stopping, and any other
        model on five folds.
    n_jobs : int, optional
        How many folds to fit at once, and the number of threads of the default members.
    random_state : int or RandomState, optional
        The seed of the folds, and of the members that have none of their own.

    Attributes
    ----------
    weights_ : ndarray of shape (n_estimators,)
        They are positive, and sum to 1.
    estimators_ : list
        The members, fitted to all the rows.
    named_estimators_ : Bunch
        The same, by name.
    causes_ : ndarray of shape (n_causes,)
        The sorted causes of training. A target without causes leaves it unset.
    event_times_ : ndarray of shape (n_times,)
        The distinct times of the training events.

    References
    ----------
    Yao, Vehtari, Simpson and Gelman (2018). Using stacking to average Bayesian predictive
    distributions. Bayesian Analysis 13.

    Examples
    --------
    >>> from sksurv_lite import CoxPH, KaplanMeier
    >>> from sksurv_lite.datasets import load_gbsg2
    >>> stack = SurvivalStack([CoxPH(), KaplanMeier()], random_state=0).fit(*load_gbsg2())
    >>> bool(stack.weights_[0] > 0.75)
    True
    """

    def __init__(
        self,
        estimators: Any = None,
        *,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimators = estimators
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit each member to all the rows, and weigh them on rows held out.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            Whatever the members take. The default ones take numbers, text and missing values.
        y : structured array of shape (n_samples,)
            The target, from `make_target`. A subject's rows are held out together.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row. In a pipeline it goes to the last step.
        groups : array-like of shape (n_samples,), optional
            Labels of rows to hold out together. Every member is then judged on folds.

        Returns
        -------
        self
        """
        check_same_index(X=X, groups=groups)
        table, everyone = self._read_rows(X, y, sample_weight)
        outcome, used = without_zero_weights(everyone)
        require_events(outcome)
        outcome = check_target(outcome.as_target(), outcome.weight)  # without absent causes
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        named = {name: _ready(model, outcome, seed) for name, model in self._members().items()}
        by_itself = [
            self.cv is None and groups is None and holds_rows_out(m) for m in named.values()
        ]
        splits = [] if all(by_itself) else self._split(X, y, groups, outcome, used, seed)
        table = table if used is None else table.take(np.flatnonzero(used))
        trial = Trial(table, outcome, sample_weight is not None, cut_windows(outcome))
        with each_warning_once():
            results = [
                trial.fit_and_judge_by_itself(model)
                if is_own_judge
                else (trial.fit(model), trial.judge_by_splits(model, splits, self.n_jobs))
                for model, is_own_judge in zip(named.values(), by_itself, strict=True)
            ]
        self.estimators_, self._names = [fitted for fitted, _ in results], list(named)
        self.weights_ = choose_weights(np.column_stack([c for _, c in results]), outcome.weight)
        self.event_times_ = distinct_times(outcome.time[outcome.event])
        steps = [as_survival(model).event_times_ for model in self.estimators_]
        self._steps = np.unique(np.concatenate(steps))
        self.__dict__.pop("causes_", None)
        if outcome.causes is not None:
            self.causes_ = outcome.causes
        return self

    def predict(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict risk: the mean chance of the event over quantiles of the training event times.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to predict for.
        cause : str or int, optional
            Rank by the incidence of this cause. The default is an event of any kind.

        Returns
        -------
        ndarray of shape (n_samples,)
            Higher means an earlier event.
        """
        return self._risk_from_curves(X, cause=cause)

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members, by name."""
        self._check_fitted()
        return Bunch(**dict(zip(self._names, self.estimators_, strict=True)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. With `deep`, also each named member and its `name__parameter`."""
        params = super().get_params(deep)
        for name, model in self.estimators if deep and _are_pairs(self.estimators) else ():
            params[name] = model
            params |= {f"{name}__{key}": value for key, value in model.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set the parameters, which may replace a named member or change one of its own."""
        self.estimators = params.pop("estimators", self.estimators)
        if _are_pairs(self.estimators) and any(name in params for name, _ in self.estimators):
            self.estimators = [(name, params.pop(name, model)) for name, model in self.estimators]
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        members = self._members().values()
        tags.input_tags.allow_nan = all(get_tags(model).input_tags.allow_nan for model in members)
        return tags

    def _members(self) -> dict[str, Any]:
        """Return the unfitted members by name."""
        given = self.estimators
        if given is None:
            booster = GradientBoostingSurvival(n_jobs=self.n_jobs)
            return {"booster": booster, "forest": RandomSurvivalForest(n_jobs=self.n_jobs)}
        if not (isinstance(given, list | tuple) and given):
            raise ValueError(f"estimators must be a list of at least one model; got {given!r}.")
        pairs = given if _are_pairs(given) else make_pipeline(*given).steps
        names = [name for name, _ in pairs]
        taken = set(super().get_params(deep=False))
        if len(set(names)) < len(names) or any("__" in name or name in taken for name in names):
            raise ValueError(
                f"The names in estimators must differ from each other and from the stack's "
                f"parameters, and hold no '__'; got {listing(names)}."
            )
        return dict(pairs)

    def _split(
        self, X: Any, y: Any, groups: Any, outcome: Outcome, used: Bools | None, seed: int
    ) -> list[Split]:
        """Return the splits, as positions among the rows that count."""
        if self.cv is not None and not isinstance(self.cv, Integral):
            splits = [
                tuple(map(np.asarray, pair)) for pair in check_cv(self.cv).split(X, y, groups)
            ]
            if used is None:
                return [(train, test) for train, test in splits]
            place = np.cumsum(used) - 1
            return [(place[a[used[a]]], place[b[used[b]]]) for a, b in splits]
        if self.cv is None and count_cases(outcome) < 2:
            return []
        n_folds: Any = min(_N_FOLDS, count_cases(outcome)) if self.cv is None else self.cv
        check_number("cv", n_folds, 2, integer=True)
        groups = groups if groups is None or used is None else np.asarray(groups)[used]
        splitter = EventStratifiedKFold(n_folds, shuffle=True, random_state=seed)
        return list(splitter.split(None, outcome.as_target(), groups))

    def _curves(self, X: Any) -> MixtureCurves:  # type: ignore[override]
        self._check_fitted()
        causes = getattr(self, "causes_", None)
        with each_warning_once():
            members = [read_member(m, as_survival(m)._curves(X), causes) for m in self.estimators_]
        is_smooth = any(
            isinstance(part, SmoothStretches)
            or (isinstance(part, MixtureCurves) and part.is_smooth)
            for part, _ in members
        )
        return MixtureCurves(members, self.weights_, self._steps, is_smooth)


def _are_pairs(estimators: Any) -> bool:
    return isinstance(estimators, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
        for pair in estimators
    )


def _ready(model: Any, outcome: Outcome, seed: int) -> Any:
    """Return a seeded clone of a member, which models the causes if there are any."""
    inner = model
    while not isinstance(inner, SurvivalEstimator):
        if not (isinstance(inner, Pipeline) or hasattr(inner, "estimator")):
            raise TypeError(
                "estimators must hold sksurv_lite estimators, bare or inside a Pipeline or search; "
                f"got {type(inner).__name__}."
            )
        inner = inner[-1] if isinstance(inner, Pipeline) else inner.estimator
    model = clone(model)
    unseeded = (
        k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
    )
    model.set_params(**dict.fromkeys(unseeded, seed))
    if outcome.causes is None:
        return model
    if isinstance(inner, FineGray):
        raise ValueError(
            "FineGray has a curve for one cause only, so it cannot be averaged with curves for all "
            "of them. Use CoxPH, which the stack fits to each cause."
        )
    with_causes = (
        RandomSurvivalForest | SurvivalTree | AalenJohansen | CauseSpecific | SurvivalStack
    )
    return model if isinstance(inner, with_causes) else CauseSpecific(model)
