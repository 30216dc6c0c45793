"""Assigning examples to simulated workers."""

import numpy as np

from crowdframe.kernels.jit import Array, kernel


@kernel
def assign_workers(sizes: Array, edges: Array, uniforms: Array, workers: Array) -> None:
    """Draw ``sizes[i]`` different workers for each example, in proportion to their tickets.

    Worker ``w`` holds the tickets ``edges[w]:edges[w + 1]``, at least one. Each draw takes one of
    ``uniforms`` and steps over the tickets of those already drawn, so none is ever rejected.
    """
    one_ticket_each = edges[-1] == len(edges) - 1
    drawn = np.empty(len(edges), np.int64)
    response = 0
    for size in sizes:
        left = edges[-1]
        for n_drawn in range(size):
            ticket = min(int(uniforms[response] * left), left - 1)
            place = 0
            while place < n_drawn and edges[drawn[place]] <= ticket:
                ticket += edges[drawn[place] + 1] - edges[drawn[place]]
                place += 1
            worker = ticket if one_ticket_each else np.searchsorted(edges, ticket, "right") - 1
            for later in range(n_drawn, place, -1):
                drawn[later] = drawn[later - 1]
            drawn[place] = worker
            left -= edges[worker + 1] - edges[worker]
            workers[response] = worker
            response += 1
