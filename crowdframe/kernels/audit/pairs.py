"""Tallies for each pair of workers who share an example, one worker's partners at a time.

No worker may have two responses on one example. Partners and classes are chained through scratch
arrays as linked lists, so nothing is sorted and nothing grows with workers × workers.
"""

import numpy as np

from crowdframe.kernels.jit import Array, inline, kernel

FIRST, SECOND, OVERLAP, SAME, SAME_BY_CHANCE, JUDGED, EITHER, SHARED, EXPECTED = range(9)
N_TALLIES = 9
N_LEADERS = 4
"""Taking two votes away can unseat two classes; the next two then give the winner and its lead."""


@kernel
def find_leaders(
    offsets: Array, labels: Array, weights: Array, n_classes: int, leaders: Array, votes: Array
) -> float:
    """Fill in each example's heaviest classes and their votes; return how often two votes agree."""
    totals = np.zeros(n_classes)
    alike = pairs = 0.0
    for example in range(len(offsets) - 1):
        weight = 0.0
        for response in range(offsets[example], offsets[example + 1]):
            alike += totals[labels[response]] * weights[response]
            pairs += weight * weights[response]
            totals[labels[response]] += weights[response]
            weight += weights[response]
        for response in range(offsets[example], offsets[example + 1]):
            label = np.int32(labels[response])
            total = totals[label]
            totals[label] = 0
            for rank in range(N_LEADERS):
                if total > votes[example, rank]:
                    total, votes[example, rank] = votes[example, rank], total
                    label, leaders[example, rank] = leaders[example, rank], label
    return alike / pairs if pairs > 0 else 0.0


@inline
def _vote_of_the_rest(
    leaders: Array, votes: Array, example: int, own: tuple[int, float, int, float]
) -> tuple[int, float, float]:
    """The winning class without the pair's ``own`` labels and weights, its votes and the next's."""
    winner, most, next_most = -1, 0.0, 0.0
    for rank in range(N_LEADERS):
        label = leaders[example, rank]
        left = votes[example, rank] - (label == own[0]) * own[1] - (label == own[2]) * own[3]
        if left > most:
            winner, most, next_most = label, left, most
        elif left > next_most:
            next_most = left
    return winner, most, next_most


@inline
def _matches(
    latest: int, earlier: Array, said: Array, ignored: int, seen: Array
) -> tuple[int, int, float]:
    """Count a list's meetings, those with the same label, and the matches across all of them.

    The label ``ignored`` matches nothing. ``seen`` is scratch, all 0 before and after.
    """
    size = same = 0
    meeting = latest
    while meeting:
        size += 1
        if said[meeting, 0] != ignored:
            same += said[meeting, 0] == said[meeting, 1]
            seen[said[meeting, 0]] += 1
        meeting = earlier[meeting]
    crossed = 0.0
    meeting = latest
    while meeting:
        crossed += seen[said[meeting, 1]]
        meeting = earlier[meeting]
    meeting = latest
    while meeting:
        seen[said[meeting, 0]] = 0
        meeting = earlier[meeting]
    return size, same, crossed


@kernel
def _illusions(
    doubt: float, first_wrong: int, second_wrong: int, judged: int, n_classes: int
) -> float:
    """The mistakes that two good workers seem to share as the reference errs ``doubt`` times."""
    if doubt == 0:
        return 0.0
    rate, chance = doubt / judged, 1 / n_classes
    # How far above chance each matches the reference, next to a worker who is never wrong.
    best = max(1 - rate - chance, 0.05)
    first = min(max((1 - first_wrong / judged - chance) / best, -1.0), 1.0)
    second = min(max((1 - second_wrong / judged - chance) / best, -1.0), 1.0)
    return doubt * (1 - rate / max(n_classes - 1, 1)) * max(first * second, 0.0)


@kernel
def tally_pairs(
    block: tuple[int, int],
    by_example: tuple[Array, Array, Array],
    by_worker: tuple[Array, Array, Array],
    truth: tuple[Array, Array],
    vote: tuple[Array, Array, Array, float],
    n_classes: int,
    min_overlap: int,
    room: int,
    tallies: Array,
) -> int:
    """Write a column of ``tallies`` for each pair whose first worker is in ``block``; count them.

    ``by_worker`` is ``offsets, responses, examples``. Mistakes are judged by ``truth``: a class or
    -1 for each example, and the chance that it is wrong. If that is empty they are judged by
    ``vote``: ``find_leaders``' results, each response's weight, and the log odds that a vote adds.
    ``room`` is the most meetings that one worker has with later ones.
    """
    offsets, workers, labels = by_example
    own_offsets, own_responses, own_examples = by_worker
    leaders, votes, weights, log_odds = vote

    # Meetings are numbered from 1, so that 0 ends a list.
    latest_with = np.zeros(len(own_offsets) - 1, np.uint32)
    latest_in = np.zeros(n_classes, np.uint32)
    earlier = np.empty(room + 1, np.uint32)
    said = np.empty((room + 1, 2), np.uint32)
    references = np.empty(room + 1, np.int32)
    doubts = np.empty(room + 1)
    partners = np.empty(room, np.uint32)
    strata = np.empty(n_classes, np.uint32)
    seen = np.zeros(n_classes)

    n_pairs = 0
    for first in range(block[0], block[1]):
        n_meetings = n_partners = 0
        for turn in range(own_offsets[first], own_offsets[first + 1]):
            own, example = own_responses[turn], own_examples[turn]
            for other in range(own + 1, offsets[example + 1]):
                n_meetings += 1
                second = workers[other]
                if latest_with[second] == 0:
                    partners[n_partners] = second
                    n_partners += 1
                earlier[n_meetings], latest_with[second] = latest_with[second], n_meetings
                said[n_meetings, 0], said[n_meetings, 1] = labels[own], labels[other]
                if len(truth[0]):
                    references[n_meetings], doubts[n_meetings] = (
                        truth[0][example],
                        truth[1][example],
                    )
                    continue
                pair = labels[own], weights[own], labels[other], weights[other]
                winner, most, next_most = _vote_of_the_rest(leaders, votes, example, pair)
                references[n_meetings] = winner if most - next_most > 0.51 else -1
                odds = np.exp(log_odds * (next_most - most))
                if n_classes > 2:
                    odds += (n_classes - 2) * np.exp(-log_odds * most)
                doubts[n_meetings] = odds / (1 + odds)

        for partner in range(n_partners):
            second = partners[partner]
            latest, latest_with[second] = latest_with[second], 0
            overlap, same, by_chance = _matches(latest, earlier, said, -1, seen)
            if overlap < min_overlap:
                continue

            # Chain the meetings again, now by their reference class.
            n_strata = judged = first_wrong = second_wrong = either = 0
            doubt = 0.0
            meeting = latest
            while meeting:
                following, true = earlier[meeting], references[meeting]
                if true >= 0:
                    if latest_in[true] == 0:
                        strata[n_strata] = true
                        n_strata += 1
                    earlier[meeting], latest_in[true] = latest_in[true], meeting
                    judged += 1
                    doubt += doubts[meeting]
                    first_wrong += said[meeting, 0] != true
                    second_wrong += said[meeting, 1] != true
                    either += said[meeting, 0] != true or said[meeting, 1] != true
                meeting = following

            # By chance, a mistake meets the partner's answers to other examples of that class.
            shared, expected = 0, _illusions(doubt, first_wrong, second_wrong, judged, n_classes)
            for stratum in range(n_strata):
                true = strata[stratum]
                size, own_shared, crossed = _matches(latest_in[true], earlier, said, true, seen)
                latest_in[true] = 0
                shared += own_shared
                if size > 1:
                    expected += (crossed - own_shared) / (size - 1)
                else:
                    expected += first_wrong * second_wrong / judged**2 / max(n_classes - 1, 1)

            tallies[FIRST, n_pairs], tallies[SECOND, n_pairs] = first, second
            tallies[OVERLAP, n_pairs], tallies[SAME, n_pairs] = overlap, same
            tallies[SAME_BY_CHANCE, n_pairs] = by_chance / overlap
            tallies[JUDGED, n_pairs], tallies[EITHER, n_pairs] = judged, either
            tallies[SHARED, n_pairs], tallies[EXPECTED, n_pairs] = shared, expected
            n_pairs += 1
    return n_pairs
