"""Survival trees straight from the textbook sums, and data to grow them on."""

from typing import NamedTuple

import numpy as np

from sksurv_lite import make_target


def simulate(n_rows=120, seed=0, *, ties=True, entry=False, n_features=3):
    """Return features, of which the first two matter, and a target with censoring."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    X[:, 1] = X[:, 1].round()
    dies = rng.exponential(8 * np.exp(0.5 * X[:, 1] - X[:, 0]))
    lost = rng.uniform(1, 25, n_rows)
    time = np.minimum(dies, lost)
    entries = time * rng.uniform(-0.7, 0.9, n_rows).clip(0)
    if ties:
        time, entries = np.ceil(time), np.floor(entries)
    return X, make_target(time=time, event=dies <= lost, entry=entries if entry else None)


def death_times(y):
    return np.unique(y["time"][y["event"]])


def risk_sets(y, weight, times):
    """Return the weight at risk and the weight that dies, at each of `times`."""
    times = times[:, None]
    entered = y["entry"] < times if "entry" in y.dtype.names else True
    at_risk = entered & (times <= y["time"])
    return at_risk @ weight, (y["event"] & (y["time"] == times)) @ weight


def hazard_steps(y, weight, times):
    at_risk, deaths = risk_sets(y, weight, times)
    return np.divide(deaths, at_risk, out=np.zeros(len(times)), where=deaths > 0)


def logrank(y, weight, left):
    times = death_times(y)
    (Y, d), (Y1, d1) = risk_sets(y, weight, times), risk_sets(y, weight * left, times)
    many = Y > 1 + 1e-9
    variance = np.sum((Y1 / Y * (1 - Y1 / Y) * (Y - d) * d)[many] / (Y[many] - 1))
    return np.sum(d1 - Y1 * d / Y) ** 2 / variance if variance > 1e-9 else 0


def logrank_score(y, weight, left):
    times = death_times(y)
    steps = hazard_steps(y, weight, times)
    scores = y["event"] - (times <= y["time"][:, None]) @ steps
    if "entry" in y.dtype.names:
        scores += (times <= y["entry"][:, None]) @ steps
    n, n_left, mean = weight.sum(), weight @ left, np.average(scores, weights=weight)
    variance = n_left * (1 - n_left / n) * (weight @ (scores - mean) ** 2) / (n - 1)
    return ((weight * left) @ scores - n_left * mean) ** 2 / variance if variance > 1e-18 else 0


def conserve(y, weight, left):
    times, total = death_times(y), 0
    for child in (weight * left, weight * ~left):
        Y, H = risk_sets(y, child, times)[0], hazard_steps(y, child, times).cumsum()
        total += child.sum() * np.sum(np.abs(Y[:-1] - Y[1:]) * Y[1:] * H[:-1])
    return 1 / (1 + total / weight.sum())


def numeric_cuts(column):
    """Yield each left side: first with missing values on the right, then on the left."""
    missing = np.isnan(column)
    values = np.unique(column[~missing])
    yield from (column <= value for value in values)
    if missing.any():
        yield from (missing | (column <= value) for value in values)


class Builder(NamedTuple):
    """Tries every cut of every feature. The first of equally good cuts wins."""

    rule: object
    min_rows: int
    min_times: int

    def leaves(self, X, y, weight):
        """Return the leaf of each row, numbered from left to right."""
        left = self.best_split(X, y, weight)
        leaves = np.zeros(len(y), int)
        if left is not None:
            leaves[left] = self.leaves(X[left], y[left], weight[left])
            leaves[~left] = self.leaves(X[~left], y[~left], weight[~left]) + leaves.max() + 1
        return leaves

    def best_split(self, X, y, weight):
        best, best_gain = None, 1e-18
        for column in X.T if y["event"].any() else []:
            for left in numeric_cuts(column):
                if self.allows(y[left]) and self.allows(y[~left]):
                    gain = self.rule(y, weight, left)
                    if gain > best_gain * (1 + 1e-9):
                        best, best_gain = left, gain
        return best

    def allows(self, y):
        return len(y) >= self.min_rows and len(death_times(y)) >= self.min_times


class Ensemble:
    """A fitted forest's curves, made again from nothing but its leaves and its samples."""

    def __init__(self, forest, X, y):
        self.forest, self.y, self.times = forest, y, death_times(y)
        self.leaves = forest.apply(X)
        samples = forest.estimators_samples_
        self.counts = np.column_stack([np.bincount(rows, minlength=len(y)) for rows in samples])

    def of_leaves(self, X, summary):
        """Apply `summary` to the in-bag counts in each leaf. The axes are row, tree, summary."""
        by_tree = []
        for found, leaves, counts in zip(
            self.forest.apply(X).T, self.leaves.T, self.counts.T, strict=True
        ):
            values = [summary(counts * (leaves == leaf)) for leaf in range(leaves.max() + 1)]
            by_tree.append(np.array(values)[found])
        return np.stack(by_tree, axis=1)

    def steps(self, X):
        return self.of_leaves(X, lambda weight: hazard_steps(self.y, weight * 1.0, self.times))

    def hazard(self, X, oob=False):
        return self.mean(self.steps(X).cumsum(axis=2), oob)

    def survival(self, X, oob=False):
        return self.mean((1 - self.steps(X)).cumprod(axis=2), oob)

    def mean(self, curves, oob):
        used = self.counts == 0 if oob else np.ones(curves.shape[:2])
        with np.errstate(invalid="ignore"):
            return np.einsum("rt,rtk->rk", used, curves) / used.sum(axis=1, keepdims=True)


def same_groups(labels, others):
    """Tell if two labellings group the rows alike."""
    return len(set(zip(labels, others, strict=True))) == len(set(labels)) == len(set(others))
