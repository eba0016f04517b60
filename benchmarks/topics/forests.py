"""The forest beside its fastest peers, at equal settings, and the call list that it makes.

These peers draw 63.2% of the rows without replacement, as many as a bootstrap has distinct rows.
In a bootstrap they would count a repeated row towards the leaf limit again, and grow 60% more
leaves than we do.
"""

from functools import cache

from benchmarks.case import LARGE, MEDIUM, PLAIN_FOREST, cases, held_out_concordance, over

FIT, CAUSES, CALL_LIST = "forest fit", "forest fit with causes", "forest probability with given"
SETTINGS = {"max_features": 4, "n_jobs": 1, "random_state": 0}
LEAF = PLAIN_FOREST["min_samples_leaf"]
CASES = [
    cases(FIT, LARGE, trees=10, tolerance=0.005, judge=held_out_concordance, least=12),
    cases(CAUSES, MEDIUM, LARGE, trees=10, tolerance=None, targets=over("comprisk", 8)),
    cases(CALL_LIST, MEDIUM, trees=300, needs=FIT, alone=True),
    cases("forest risk", MEDIUM, trees=300, needs=FIT, alone=True),
]


def ours(d):
    from sksurv_lite import RandomSurvivalForest, make_target

    y = cache(lambda: make_target(time=d.time, event=d.cause, censored_value=0))

    def fit():
        forest = RandomSurvivalForest(n_estimators=d.shape.trees, **PLAIN_FOREST)
        return forest.fit(d.X, y())

    def call_list():
        return d.model.predict_event_probability(d.X, d.times[0], given=d.time, tail="exponential")

    return {
        CAUSES: (fit, lambda model: model.predict(d.held_out.X, cause=1), y),
        CALL_LIST: (call_list, len),
    }


def with_comprisk(d):
    from comprisk import CompetingRiskForest

    def job(status):
        options = {"min_samples_leaf": LEAF, "max_depth": 64, "samptype": "swor", "device": "cpu"}
        forest = CompetingRiskForest(n_estimators=d.shape.trees, **options, **SETTINGS)
        return forest.fit(d.X, d.time, status)

    def risk(model):
        return model.predict_risk(d.held_out.X, cause=1)

    return {FIT: (lambda: job(d.event.astype(int)), risk), CAUSES: (lambda: job(d.cause), risk)}


def with_rftvc(d):
    from rftvc import SurvivalForestTV, make_survival_y

    def fit():
        options = {"min_ids_leaf": LEAF, "min_events_leaf": 1, "bootstrap": False}
        forest = SurvivalForestTV(n_estimators=d.shape.trees, **options, **SETTINGS)
        return forest.fit(d.X, make_survival_y(d.time, d.event))

    return {FIT: (fit, lambda model: model.predict(d.held_out.X))}


JOBS = {"ours": ours, "comprisk": with_comprisk, "rftvc": with_rftvc}
