"""Votes on the words of aligned texts."""

import numpy as np

from crowdframe.kernels.jit import Array, kernel


@kernel
def number_locally(offsets: Array, words: Array, n_words: int) -> Array:
    """Renumber the words of each run ``offsets[i]:offsets[i + 1]`` from 0, as they first appear."""
    local = np.empty(len(words), np.uint32)
    first_seen = np.full(n_words, -1, np.int64)
    for run in range(len(offsets) - 1):
        n_seen = 0
        for token in range(offsets[run], offsets[run + 1]):
            if first_seen[words[token]] < offsets[run]:
                first_seen[words[token]], local[token] = token, n_seen
                n_seen += 1
            else:
                local[token] = local[first_seen[words[token]]]
    return local


@kernel
def vote(
    groups: Array, choices: Array, weights: Array, n_groups: int, n_choices: int
) -> tuple[Array, Array, Array]:
    """Find each group's choice with the highest total weight.

    Returns the first row that made that choice (-1 for an empty group), its total, and the sum over
    all the group's choices of ``exp(own total - best total)``. The earliest row wins a tie.
    """
    first, following = np.full(n_groups, -1, np.int64), np.empty(len(groups), np.int64)
    for row in range(len(groups) - 1, -1, -1):
        following[row], first[groups[row]] = first[groups[row]], row
    winners, best, odds = np.full(n_groups, -1, np.int64), np.zeros(n_groups), np.zeros(n_groups)
    totals, last_group = np.empty(n_choices), np.full(n_choices, -1, np.int64)
    contenders = np.empty(n_choices, np.int64)
    for group in range(n_groups):
        row, n_contenders = first[group], 0
        while row >= 0:
            choice = choices[row]
            if last_group[choice] != group:
                last_group[choice], totals[choice] = group, 0.0
                contenders[n_contenders] = row
                n_contenders += 1
            totals[choice] += weights[row]
            row = following[row]
        for row in contenders[:n_contenders]:
            # The margin keeps rounding from deciding a tie.
            if winners[group] < 0 or totals[choices[row]] > best[group] + 1e-9:
                winners[group], best[group] = row, totals[choices[row]]
        for row in contenders[:n_contenders]:
            odds[group] += np.exp(totals[choices[row]] - best[group])
    return winners, best, odds
