"""How each library does each job, by its quickest public route.

A module's `jobs(d)` maps the name of a job to the call that is timed, and to a function that reads
the answer from its result afterwards. `d.model` is the result of the job that this one needs, or
of "<that job> in full" where the quickest fit is too bare to predict from.
"""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder


def after_coding(model):
    text = OneHotEncoder(drop="first", sparse_output=False), ["a", "b"]
    return Pipeline(
        [("coding", make_column_transformer(text, remainder="passthrough")), ("model", model)]
    )


def centred(risk):
    return np.subtract(risk, np.mean(risk))


def finite(times):
    """Write a time that is never reached as 0, since each library has its own mark for it."""
    return np.nan_to_num(times, posinf=0)


def scores(search):
    return search.cv_results_["mean_test_score"]
