"""The four accelerated failure time models, as estimators of their own."""

from typing import Any

from sksurv_lite.parametric._estimator import ParametricSurvival


class _Preset(ParametricSurvival):
    """`ParametricSurvival` with the distribution fixed by the class."""

    def __init__(
        self,
        *,
        scale_by: Any = None,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        standardize: bool = True,
        robust: bool | None = None,
        formula: str | None = None,
        offset: Any = None,
        tol: float = 1e-7,
        max_iter: int = 100,
    ) -> None:
        self.scale_by = scale_by
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.robust = robust
        self.formula = formula
        self.offset = offset
        self.tol = tol
        self.max_iter = max_iter


class ExponentialAFT(_Preset):
    """Regression with a constant hazard.

    See `ParametricSurvival` for parameters and attributes.

    References
    ----------
    Kalbfleisch and Prentice (2002). The Statistical Analysis of Failure Time Data, second edition.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> print(ExponentialAFT().fit(X, y).summary().loc["fin", "time_ratio"].round(2))
    1.44
    """

    distribution = "exponential"


class WeibullAFT(_Preset):
    """Regression with a hazard that is a power of time.

    See `ParametricSurvival` for parameters and attributes.

    References
    ----------
    Kalbfleisch and Prentice (2002). The Statistical Analysis of Failure Time Data, second edition.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> print(WeibullAFT().fit(X, y).summary().loc["fin", "time_ratio"].round(2))
    1.31
    """

    distribution = "weibull"


class LogNormalAFT(_Preset):
    """Regression in which log time is normal.

    See `ParametricSurvival` for parameters and attributes.

    References
    ----------
    Kalbfleisch and Prentice (2002). The Statistical Analysis of Failure Time Data, second edition.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> print(LogNormalAFT().fit(X, y).summary().loc["fin", "time_ratio"].round(2))
    1.41
    """

    distribution = "lognormal"


class LogLogisticAFT(_Preset):
    """Regression in which log time is logistic.

    See `ParametricSurvival` for parameters and attributes.

    References
    ----------
    Kalbfleisch and Prentice (2002). The Statistical Analysis of Failure Time Data, second edition.

    Examples
    --------
    >>> from sksurv_lite.datasets import load_rossi
    >>> X, y = load_rossi()
    >>> print(LogLogisticAFT().fit(X, y).summary().loc["fin", "time_ratio"].round(2))
    1.33
    """

    distribution = "loglogistic"
