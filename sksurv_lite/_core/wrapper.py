"""Format 1 pickles look for `SurvivalView` here."""

from sksurv_lite._wrapper import SurvivalView  # noqa: F401
