"""Explain each prediction by the user's own columns."""

from sksurv_lite.inspection._explain import Explanation, explain

__all__ = ["Explanation", "explain"]
