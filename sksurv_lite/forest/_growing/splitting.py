"""Find the best split of one node among randomly chosen features."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.typing import Array, Floats, Ints
from sksurv_lite.forest._compile import indicator, inlined_kernel, inner_kernel, int64
from sksurv_lite.forest._growing.binning import Bins, count_up_to
from sksurv_lite.forest._growing.causes import Causes, leading_cause, screen_causes
from sksurv_lite.forest._growing.criteria import (
    AUTO,
    CONSERVE,
    FEW_LEVELS,
    LOGRANK,
    LOGRANK_RANDOM,
    LOGRANK_SCORE,
    Sweep,
    beats,
    logrank_at,
    screen_cuts,
    share_beyond_chance,
    sweep_conserve,
    sweep_logrank,
)
from sksurv_lite.forest._growing.histogram import (
    Lineup,
    assign_positions,
    clear_bins,
    fill_bins,
    list_occupied,
    sort_by_key,
)
from sksurv_lite.forest._growing.limits import LeafLimits, allowed_cuts, has_too_few_deaths
from sksurv_lite.forest._growing.renumbering import Renumbering, is_sparse, renumber, restore
from sksurv_lite.forest._growing.tallies import ROUND_OFF, Node
from sksurv_lite.forest._sampling import subkey, uniform

# The uses of the key of one feature in one node.
_CHOICE, _CUT, _SIDE, _LEVELS, _DRAWS = range(5)


class Rules(NamedTuple):
    """The parameters that shape a tree, as plain numbers."""

    criterion: int
    max_features: int
    random_share: float  # of the trees, to which AUTO gives random cuts
    random_features: int  # their `max_features`
    least: LeafLimits
    max_depth: int
    exact: bool
    impute: bool

    def with_leaf_rows(self, n_rows: int) -> Rules:
        """Return the rules for leaves of another size."""
        return self._replace(least=self.least._replace(rows=n_rows))

    def of_tree(self, seed: int) -> Rules:
        """Return the rules of one tree. Best cuts find steps, and random ones follow slopes."""
        if self.criterion != AUTO:
            return self
        if seed % 1000 < 1000 * self.random_share:
            return self._replace(max_features=self.random_features)
        return self._replace(criterion=LOGRANK)


class Search(NamedTuple):
    """Room for the search. Of the arrays with two rows, one row keeps the best feature so far."""

    features: Ints
    codes: Ints  # two rows
    order: Ints  # two rows, each with a spare first place for the missing bin
    bins: Array  # empty between uses
    position: Ints
    keys: Floats
    running: Floats
    sweep: Sweep


class Split(NamedTuple):
    """A feature whose bins `Search.order[side, start:stop]` are cut after the place `cut`."""

    gain: float
    feature: int
    side: int
    start: int
    stop: int
    cut: int
    stand_in: int  # the code that missing values follow


@inner_kernel
def find_split(
    codes: Array,
    bins: Bins,
    node: Node,
    rules: Rules,
    key: int,
    search: Search,
    causes: Causes | None,
    renumbering: Renumbering | None,
) -> Split:
    """Try `max_features` features, and more while none can split. A gain of 0 means none can."""
    features, none = search.features, int64(0)
    best = Split(0.0, none, none, none, none, none, none)
    is_hopeless = has_too_few_deaths(node, rules.least)
    for attempt in range(len(features)):
        if attempt >= rules.max_features and best.gain > 0:
            break
        feature_key = subkey(key, attempt)
        if rules.max_features < len(features):
            other = attempt + int(uniform(feature_key, _CHOICE) * (len(features) - attempt))
            features[attempt], features[other] = features[other], features[attempt]
        if is_hopeless:  # the shuffle goes on, since later nodes start from it
            continue
        feature, side = features[attempt], 1 - best.side
        node_codes = search.codes[side, : len(node.records)]
        for i in range(len(node_codes)):
            node_codes[i] = codes[node.records[i].row, np.uint64(feature)]
        missing = bins.starts[feature + 1] - bins.starts[feature]
        stand_in = missing
        if rules.impute:
            draws_key = subkey(feature_key, _DRAWS)
            stand_in = _draw_missing(node.records, node_codes, missing, draws_key, search.running)
        originals = node_codes[:0]
        if renumbering is not None and is_sparse(missing + 1, len(node_codes)):
            missing = renumber(node_codes, missing, renumbering)
            originals = renumbering.originals
        lineup = Lineup(node_codes, search.bins[: missing + 1], search.order[side], search.position)
        is_categorical = bins.n_levels[feature] > 0
        gain, start, stop, cut = _cut_feature(
            node,
            lineup,
            originals,
            is_categorical,
            rules,
            feature_key,
            best.gain,
            search.keys,
            search.running,
            search.sweep,
            causes,
        )
        if beats(gain, best.gain):
            best = Split(gain, feature, side, start, stop, cut, stand_in)
            if renumbering is not None and len(originals):
                restore(node_codes, originals)
                restore(lineup.order[start:stop], originals)
    return best


@inlined_kernel
def _cut_feature(
    node: Node,
    blank: Lineup,
    originals: Ints,
    is_categorical: bool,
    rules: Rules,
    key: int,
    to_beat: float,
    keys: Floats,
    running: Floats,
    sweep: Sweep,
    causes: Causes | None,
) -> tuple[float, int, int, int]:
    """Return the best gain, the part of the order that has it, and the cut.

    A gain below `to_beat` may be understated. `originals` is empty unless the codes are renumbered.
    """
    codes, bins, order, position = blank
    fill_bins(codes, node.tallies, bins)
    count = list_occupied(bins, order[1:])
    occupied = order[1 : count + 1]
    if causes is not None:
        for cause in range(len(causes.sizes)):
            fill_bins(codes, causes.tallies[cause], causes.bins[cause])
    # A start of 1 has the missing bin, if there is one, last. A start of 0 has it first.
    order[0] = len(bins) - 1
    first_start, last_start, credit = 1, 1, 1.0
    is_random = rules.criterion in (LOGRANK_RANDOM, AUTO)
    if is_categorical:
        # A random half of many levels hardly differs from the other half, so AUTO sorts those.
        is_shuffled = rules.criterion == LOGRANK_RANDOM or (is_random and count <= FEW_LEVELS)
        tallies, totals = node.tallies, bins
        if causes is not None:
            cause = leading_cause(occupied, causes)
            tallies, totals = causes.tallies[cause], causes.bins[cause]
        for code in occupied:
            rate = totals[code].excess / (totals[code].size + ROUND_OFF)
            level = int64(originals[code] if len(originals) else code)
            keys[code] = uniform(subkey(key, _LEVELS), level) if is_shuffled else rate
        sort_by_key(occupied, keys)
        if count > FEW_LEVELS and not is_shuffled:
            credit = share_beyond_chance(node, tallies, occupied, totals)
    elif bins[len(bins) - 1].rows > 0:
        last_start = int(is_random and uniform(key, _SIDE) < 0.5)
        first_start = last_start if is_random else 1
    best_gain, best_start, best_cut = 0.0, first_start, 0
    for start in range(first_start, last_start - 1, -1):
        lineup = Lineup(codes, bins, order[start : start + count], position)
        assign_positions(lineup.order, position)
        first, stop = allowed_cuts(node, lineup, rules.least)
        if first >= stop or credit == 0:
            continue
        if is_random:
            first += int(uniform(key, _CUT) * (stop - first))
            stop = first + 1
        if causes is not None:
            cut, gain = screen_causes(lineup.order, causes, first, stop)
        elif rules.criterion == CONSERVE:
            cut, gain = sweep_conserve(node, lineup, first, stop, sweep)
        elif rules.criterion == LOGRANK and rules.exact:
            cut, gain = sweep_logrank(node, lineup, first, stop, sweep)
        else:
            cut, gain = screen_cuts(lineup, node.size, first, stop, running)
            if rules.criterion != LOGRANK_SCORE:
                gain = logrank_at(node, lineup, cut, to_beat, running)
        if beats(gain, best_gain):
            best_gain, best_start, best_cut = gain, start, cut
    clear_bins(occupied, bins)
    if causes is not None:
        for cause in range(len(causes.sizes)):
            clear_bins(occupied, causes.bins[cause])
    return best_gain * credit, best_start, best_start + count, best_cut


@inner_kernel
def _draw_missing(records: Array, codes: Ints, missing: int, key: int, running: Floats) -> int:
    """Replace missing codes by draws from the observed ones, and return one draw more."""
    total = 0.0
    for i in range(len(codes)):
        total += max(records[i].weight, 0.0) * indicator(codes[i] != missing)
        running[i] = total
    if total == 0:
        return missing
    edges = running[: len(codes) - 1]
    for i in range(len(codes)):
        if codes[i] == missing:  # keyed by the row, so that its two records agree
            codes[i] = codes[count_up_to(edges, total * uniform(key, int64(records[i].row)))]
    return int64(codes[count_up_to(edges, total * uniform(key, int64(-1)))])
