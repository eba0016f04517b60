"""Areas under step curves that are raised to each row's risk."""

from typing import NamedTuple

import numpy as np

from sksurv_lite._core.jit import kernel
from sksurv_lite._core.segments import count_before
from sksurv_lite._core.typing import Floats, Ints
from sksurv_lite._curves.protocol import discounted

# Terms of the series for exp(-x), which is exact to round-off for |x| <= 1/2.
_N_TERMS = 14
# The smallest block of steps that is summed by the series is 2 ** _FIRST_LEVEL long.
_FIRST_LEVEL = 3


class Span(NamedTuple):
    """Each row's stretch from `start` to `stop`, which lie in its steps `first` and `last`."""

    times: Floats  # of the steps, none below 0
    first: Ints
    last: Ints
    start: Floats
    stop: Floats
    discount: float

    @property
    def origin(self) -> Floats:
        """The time from which each row's area counts, and is discounted."""
        return np.maximum(self.start, 0)

    @property
    def wait(self) -> Floats:
        """The time that each row spends in its first step."""
        leaves = self.times.take(self.first + 1, mode="clip")
        return np.where(self.last > self.first, leaves, self.stop) - self.origin

    def add_last_step(self, area: Floats, drop: Floats) -> Floats:
        """Complete the `area` before each row's last step, by which log S has fallen by `drop`."""
        arrives, discount = self.times[self.last], self.discount
        height = np.exp(-drop - discount * np.maximum(arrives - self.origin, 0))
        rest = height * discounted((self.stop - arrives) * (self.last > self.first), discount)
        return np.where(self.stop > self.start, area + rest, 0.0)


def sum_earlier_steps(span: Span, log_drop: Floats, risk: Floats) -> Floats:
    """Return each row's discounted area under its first step and the others before its last."""
    widths = discounted(np.maximum(np.diff(span.times), 0), span.discount)
    steps = _Steps(span.times, widths, log_drop, span.discount)
    series = _summarise_blocks(steps, int((span.last - span.first).sum()))
    whole = _sum_steps(steps, span.first, span.last, span.origin, risk, *series)
    # A whole first step is summed with the others, as blocks are longest from step 0.
    is_part = (span.times[span.first] < span.origin) | (span.last == span.first)
    return whole + discounted(span.wait * is_part, span.discount)


class _Steps(NamedTuple):
    times: Floats
    widths: Floats  # the discounted time from each step to the next
    log_drop: Floats
    discount: float


def _summarise_blocks(steps: _Steps, n_steps_wanted: int) -> tuple[Floats, Ints]:
    """Expand the area of aligned blocks of 8, 16, 32, ... steps as a power series in the risk.

    A row then sums a few dozen blocks where it would otherwise sum every step.
    """
    times = steps.times
    worthwhile = n_steps_wanted > 20 * len(times)
    levels = np.arange(_FIRST_LEVEL, (len(times) - 1).bit_length() if worthwhile else 0)
    offsets = count_before((len(times) - 1) >> levels)
    return _block_series(steps, offsets), offsets


@kernel
def _block_series(steps: _Steps, offsets: Ints) -> Floats:
    times, log_drop = steps.times, steps.log_drop
    series = np.zeros((offsets[-1], _N_TERMS))
    for level in range(len(offsets) - 1):
        size = 1 << (level + _FIRST_LEVEL)
        for block in range(offsets[level + 1] - offsets[level]):
            low, high = log_drop[block * size], log_drop[block * size + size - 1]
            for k in range(block * size, block * size + size):
                # Distances are shares of the block's range, so that no power overflows.
                distance = 0.5 - (log_drop[k] - low) / (high - low) if high > low else 0.0
                term = steps.widths[k]
                if steps.discount:
                    term *= np.exp(steps.discount * min(times[block * size] - times[k], 0))
                for power in range(_N_TERMS):
                    series[offsets[level] + block, power] += term
                    term *= distance * (1.0 / (power + 1))
    return series


@kernel
def _sum_steps(
    steps: _Steps,
    first: Ints,
    last: Ints,
    now: Floats,
    risk: Floats,
    series: Floats,
    offsets: Ints,
) -> Floats:
    """Return each row's area under the steps from `first` up to `last` that it has whole."""
    areas, (times, widths, log_drop, discount) = np.zeros(len(risk)), steps
    for row in range(len(risk)):
        k, origin = first[row] + (times[first[row]] < now[row]), log_drop[first[row]]
        while k < last[row] and risk[row] * (log_drop[k] - origin) < 50:
            level, size, spread = -1, 1, 0.0
            while level + 2 < len(offsets):  # grow the block while the series holds for it
                wider = 1 << (level + 1 + _FIRST_LEVEL)
                if k & (wider - 1) or k + wider > last[row]:
                    break
                wider_spread = risk[row] * (log_drop[k + wider - 1] - log_drop[k])
                if wider_spread > 1:
                    break
                level, size, spread = level + 1, wider, wider_spread
            width = widths[k]
            if level >= 0:
                block, width = offsets[level] + (k >> (level + _FIRST_LEVEL)), 0.0
                for power in range(_N_TERMS - 1, -1, -1):
                    width = width * spread + series[block, power]
            decay = risk[row] * (log_drop[k] - origin) + discount * (times[k] - now[row])
            areas[row] += width * np.exp(-decay - spread / 2)
            k += size
    return areas
