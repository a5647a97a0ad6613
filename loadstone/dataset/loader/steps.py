"""Cut what is left of an epoch into batches, one for each rank at each step.

A step takes the next run of the epoch's order, so one number says what all ranks together have consumed. Planning
again from the end of any step gives the same later steps.
"""

import numpy as np

from loadstone.dataset.loader.options import Options
from loadstone.dataset.views.table import Indices


def plan_steps(start: int, stop: int, widths: Indices | None, options: Options) -> Indices:
    """The bounds of the batches in turn. Places from `stop` on stand for repeats, each a batch of its own.

    `widths` are the padded lengths at all places, where there is a token budget.
    """
    world, size = options.world_size, options.batch_size or stop
    if widths is not None and options.max_tokens:
        bounds = _within_budget(widths, start, options.max_tokens, size)
    elif options.drop_last:
        bounds = np.arange(start, stop + 1, size)
    else:
        bounds = np.append(np.arange(start, stop, size), stop)
    batches = len(bounds) - 1
    if options.drop_last or not batches:
        return bounds[: batches - batches % world + 1]
    batches += -batches % world
    if stop - start <= batches:
        return np.arange(start, start + batches + 1)
    # Each batch leaves at least one row for each that follows it.
    bounds = np.minimum(np.pad(bounds, (0, batches + 1 - len(bounds)), "edge"), np.arange(stop - batches, stop + 1))
    if widths is None:
        first = bounds[-world - 1]
        bounds[-world - 1 :] = first - np.arange(world + 1) * (first - stop) // world
    return bounds


def _within_budget(widths: Indices, start: int, budget: int, most_rows: int) -> Indices:
    """Each batch is the longest run whose number of rows times its widest row is within the budget."""
    bounds = [start]
    while start < len(widths):
        ahead = widths[start : start + min(most_rows, budget // widths[start])]
        costs = np.maximum.accumulate(ahead) * np.arange(1, len(ahead) + 1)
        start += int(costs.searchsorted(budget, "right"))
        bounds.append(start)
    return np.array(bounds)
