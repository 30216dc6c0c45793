"""Tallies for each pair of workers who share an example, one worker's partners at a time.

No worker may have two responses on one example. An *entry* is one example that a pair shares. Two
kernels give the same tallies, and neither has an array of the size workers × workers:

- ``tally_sparse`` keeps the entries in linked lists, by partner and then by class. Its time follows
  the number of entries, however many workers and classes there are.
- ``tally_dense`` counts the entries in one small table per partner. It is many times faster per
  entry, but reads a table for every possible pair. Examples whose reference class is the same for
  every pair can be counted 64 at a time, as bit sets.
"""

import numpy as np

from crowdframe.kernels.jit import Array, inline, kernel

FIRST, SECOND, OVERLAP, SAME, SAME_BY_CHANCE, JUDGED, EITHER, SHARED, EXPECTED = range(9)
N_TALLIES = 9
N_LEADERS = 4
"""Removing two votes can demote two classes; the next two then give the winner and its margin."""


@kernel
def find_leaders(
    offsets: Array, labels: Array, weights: Array, n_classes: int, leaders: Array, votes: Array
) -> float:
    """Fill in each example's top classes and their votes; return how often two votes agree."""
    totals = np.zeros(n_classes)
    agreeing = pairs = 0.0
    for example in range(len(offsets) - 1):
        weight = 0.0
        for response in range(offsets[example], offsets[example + 1]):
            agreeing += totals[labels[response]] * weights[response]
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
    return agreeing / pairs if pairs > 0 else 0.0


@kernel
def list_ballots(
    offsets: Array, labels: Array, weights: Array, ballots: tuple[Array, Array, Array]
) -> None:
    """Group each example's responses into *ballots*, which have one label and one weight.

    ``ballots`` receives the offsets of each example's ballots, one response of each ballot, and each
    response's ballot, counted from 0 within its example.
    """
    ballot_offsets, representatives, ballot_of = ballots
    n_ballots = 0
    for example in range(len(offsets) - 1):
        first = n_ballots
        for response in range(offsets[example], offsets[example + 1]):
            representatives[n_ballots] = response
            ballot = first
            while (
                labels[representatives[ballot]] != labels[response]
                or weights[representatives[ballot]] != weights[response]
            ):
                ballot += 1
            n_ballots += ballot == n_ballots
            ballot_of[response] = ballot - first
        ballot_offsets[example + 1] = n_ballots


@inline
def _vote_without_pair(
    leaders: Array,
    votes: Array,
    example: int,
    own: tuple[int, float, int, float],
    log_odds: float,
    n_classes: int,
) -> tuple[int, float]:
    """The clear winner, or -1, without the pair's ``own`` labels and weights; its chance of error."""
    winner, most, next_most = -1, 0.0, 0.0
    for rank in range(N_LEADERS):
        label = leaders[example, rank]
        left = votes[example, rank] - (label == own[0]) * own[1] - (label == own[2]) * own[3]
        if left > most:
            winner, most, next_most = label, left, most
        elif left > next_most:
            next_most = left
    odds = np.exp(log_odds * (next_most - most))
    if n_classes > 2:
        odds += (n_classes - 2) * np.exp(-log_odds * most)
    return winner if most - next_most > 0.51 else -1, odds / (1 + odds)


@inline
def _matches(
    latest: int, earlier: Array, given: Array, ignored: int, seen: Array
) -> tuple[int, int, float]:
    """Count a list's entries, those with the same label, and the matches across all of them.

    The label ``ignored`` matches nothing. ``seen`` is scratch, all 0 before and after.
    """
    size = same = 0
    entry = latest
    while entry:
        size += 1
        if given[entry, 0] != ignored:
            same += given[entry, 0] == given[entry, 1]
            seen[given[entry, 0]] += 1
        entry = earlier[entry]
    crossed = 0.0
    entry = latest
    while entry:
        crossed += seen[given[entry, 1]]
        entry = earlier[entry]
    entry = latest
    while entry:
        seen[given[entry, 0]] = 0
        entry = earlier[entry]
    return size, same, crossed


@kernel
def _false_shared_mistakes(
    reference_errors: float, first_wrong: int, second_wrong: int, judged: int, n_classes: int
) -> float:
    """The expected number of shared mistakes that are really mistakes of the reference.

    ``reference_errors`` is the expected number of wrong reference labels among the ``judged``.
    """
    if reference_errors == 0:
        return 0.0
    rate, chance = reference_errors / judged, 1 / n_classes
    # How far above chance each matches the reference, relative to a perfect worker.
    best = max(1 - rate - chance, 0.05)
    first = min(max((1 - first_wrong / judged - chance) / best, -1.0), 1.0)
    second = min(max((1 - second_wrong / judged - chance) / best, -1.0), 1.0)
    return reference_errors * (1 - rate / max(n_classes - 1, 1)) * max(first * second, 0.0)


@kernel
def tally_sparse(
    block: tuple[int, int],
    by_example: tuple[Array, Array, Array],
    by_worker: tuple[Array, Array, Array],
    truth: tuple[Array, Array],
    vote: tuple[Array, Array, Array, float],
    n_classes: int,
    min_overlap: int,
    capacity: int,
    tallies: Array,
) -> int:
    """Write a column of ``tallies`` for each pair whose first worker is in ``block``; count them.

    ``by_worker`` is ``offsets, responses, examples``. Mistakes are judged by ``truth``: a class or
    -1 for each example, and the chance that it is wrong. If that is empty they are judged by
    ``vote``: ``find_leaders``' results, each response's weight, and the log odds that a vote adds.
    ``capacity`` is the largest number of entries that one worker has with later workers.
    """
    offsets, workers, labels = by_example
    own_offsets, own_responses, own_examples = by_worker
    leaders, votes, weights, log_odds = vote

    # Entries are numbered from 1, so that 0 ends a list.
    latest_with = np.zeros(len(own_offsets) - 1, np.uint32)
    latest_in = np.zeros(n_classes, np.uint32)
    earlier = np.empty(capacity + 1, np.uint32)
    given = np.empty((capacity + 1, 2), np.uint32)
    references = np.empty(capacity + 1, np.int32)
    error_chances = np.empty(capacity + 1)
    partners = np.empty(capacity, np.uint32)
    strata = np.empty(n_classes, np.uint32)
    seen = np.zeros(n_classes)

    n_pairs = 0
    for first in range(block[0], block[1]):
        n_entries = n_partners = 0
        for position in range(own_offsets[first], own_offsets[first + 1]):
            own, example = own_responses[position], own_examples[position]
            for other in range(own + 1, offsets[example + 1]):
                n_entries += 1
                second = workers[other]
                if latest_with[second] == 0:
                    partners[n_partners] = second
                    n_partners += 1
                earlier[n_entries], latest_with[second] = latest_with[second], n_entries
                given[n_entries, 0], given[n_entries, 1] = labels[own], labels[other]
                if len(truth[0]):
                    references[n_entries], error_chances[n_entries] = (
                        truth[0][example],
                        truth[1][example],
                    )
                    continue
                pair = labels[own], weights[own], labels[other], weights[other]
                references[n_entries], error_chances[n_entries] = _vote_without_pair(
                    leaders, votes, example, pair, log_odds, n_classes
                )

        for partner in range(n_partners):
            second = partners[partner]
            latest, latest_with[second] = latest_with[second], 0
            overlap, same, by_chance = _matches(latest, earlier, given, -1, seen)
            if overlap < min_overlap:
                continue

            # Link the entries again, now by their reference class.
            n_strata = judged = first_wrong = second_wrong = either = 0
            reference_errors = 0.0
            entry = latest
            while entry:
                following, true = earlier[entry], references[entry]
                if true >= 0:
                    if latest_in[true] == 0:
                        strata[n_strata] = true
                        n_strata += 1
                    earlier[entry], latest_in[true] = latest_in[true], entry
                    judged += 1
                    reference_errors += error_chances[entry]
                    first_wrong += given[entry, 0] != true
                    second_wrong += given[entry, 1] != true
                    either += given[entry, 0] != true or given[entry, 1] != true
                entry = following

            # For chance, match each mistake with the partner's labels for others of that class.
            shared, expected = (
                0,
                _false_shared_mistakes(
                    reference_errors, first_wrong, second_wrong, judged, n_classes
                ),
            )
            for stratum in range(n_strata):
                true = strata[stratum]
                size, own_shared, crossed = _matches(latest_in[true], earlier, given, true, seen)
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


@kernel
def tally_dense(
    block: tuple[int, int],
    by_example: tuple[Array, Array, Array],
    by_worker: tuple[Array, Array, Array],
    truth: tuple[Array, Array],
    vote: tuple[Array, Array, Array, float],
    n_classes: int,
    min_overlap: int,
    ballots: tuple[Array, Array, Array],
    bit_sets: tuple[Array, Array, Array],
    tallies: Array,
) -> int:
    """As ``tally_sparse``. ``ballots`` holds the results of ``list_ballots``.

    ``bit_sets`` is each example's bit or -1, the offsets of the words of each reference class + 1,
    and the result of ``set_bits``.
    """
    offsets, workers, labels = by_example
    own_offsets, own_responses, own_examples = by_worker
    leaders, votes, weights, log_odds = vote
    ballot_offsets, representatives, ballot_of = ballots
    bit_of, word_offsets, bits = bit_sets
    n_workers = len(own_offsets) - 1

    # By partner, reference class + 1 and label: how often the first worker gave the label, alone or
    # with the partner, and how often the partner gave it.
    counts = np.zeros((n_workers, n_classes + 1, n_classes, 3), np.uint32)
    flat, errors = counts.reshape(n_workers, -1), np.zeros(n_workers)
    cells, error_chances = np.empty((n_workers, 2), np.uint32), np.empty(n_workers)
    totals = np.zeros((2, n_classes))

    n_pairs = 0
    for first in range(block[0], block[1]):
        for position in range(own_offsets[first], own_offsets[first + 1]):
            own, example = own_responses[position], own_examples[position]
            label, in_bits = labels[own], bit_of[example] >= 0
            if in_bits and len(truth[0]) and (truth[0][example] < 0 or truth[1][example] == 0):
                continue
            for ballot in range(ballot_offsets[example + 1] - ballot_offsets[example]):
                voter = representatives[ballot_offsets[example] + ballot]
                if len(truth[0]):
                    true, chance = truth[0][example], truth[1][example]
                else:
                    pair = label, weights[own], labels[voter], weights[voter]
                    true, chance = _vote_without_pair(
                        leaders, votes, example, pair, log_odds, n_classes
                    )
                row = (true + 1) * n_classes
                cells[ballot, 0] = (row + label) * 3 + (labels[voter] == label)
                cells[ballot, 1] = (row + labels[voter]) * 3 + 2
                error_chances[ballot] = chance if true >= 0 else 0.0
            # Unsigned indices spare Numba's check for negative ones.
            later = range(np.uint64(own + 1), np.uint64(offsets[example + 1]))
            if in_bits:
                for other in later:
                    errors[workers[other]] += error_chances[ballot_of[other]]
                continue
            for other in later:
                second, own_ballot = workers[other], ballot_of[other]
                flat[second, cells[own_ballot, 0]] += 1
                flat[second, cells[own_ballot, 1]] += 1
                errors[second] += error_chances[own_ballot]

        for partner in range(first + 1, n_workers):
            _count_bits(bits[first], bits[partner], word_offsets, counts[partner])
            tally = tallies[:, n_pairs]
            if _read_table(counts[partner], errors[partner], min_overlap, totals, tally):
                tally[FIRST], tally[SECOND] = first, partner
                n_pairs += 1
        counts[first + 1 :] = 0
        errors[:] = 0
    return n_pairs


@inline
def _popcount(word: np.uint64) -> int:
    """Count the bits that are set. LLVM turns this sequence into one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56)))


@kernel
def set_bits(by_example: tuple[Array, Array, Array], bit_of: Array, bits: Array) -> None:
    """Set an example's bit in ``bits[worker, label]``, and in the worker's last row for any label."""
    offsets, workers, labels = by_example
    for example in range(len(offsets) - 1):
        if bit_of[example] >= 0:
            word, bit = bit_of[example] // 64, np.uint64(1) << np.uint64(bit_of[example] % 64)
            for response in range(offsets[example], offsets[example + 1]):
                bits[workers[response], labels[response], word] |= bit
                bits[workers[response], -1, word] |= bit


@kernel
def _count_bits(first: Array, second: Array, word_offsets: Array, counts: Array) -> None:
    """Add to one pair's ``counts`` the examples in their bit sets."""
    n_classes = counts.shape[1]
    for stratum in range(n_classes + 1):
        words = range(np.uint64(word_offsets[stratum]), np.uint64(word_offsets[stratum + 1]))
        for label in range(n_classes if len(words) else 0):
            by_first = by_both = by_second = 0
            for word in words:
                by_first += _popcount(first[label, word] & second[n_classes, word])
                by_both += _popcount(first[label, word] & second[label, word])
                by_second += _popcount(first[n_classes, word] & second[label, word])
            counts[stratum, label, 0] += by_first - by_both
            counts[stratum, label, 1] += by_both
            counts[stratum, label, 2] += by_second


@kernel
def _read_table(
    counts: Array, reference_errors: float, min_overlap: int, totals: Array, tally: Array
) -> bool:
    """Write one pair's ``tally`` from its ``counts``, if they overlap enough. ``totals`` is scratch."""
    n_classes = counts.shape[1]
    overlap = same = judged = first_right = second_right = both_right = shared = n_alone = 0
    expected = 0.0
    totals[:] = 0
    for stratum in range(n_classes + 1):
        size = own_shared = 0
        crossed = 0.0
        for label in range(n_classes):
            both, second = np.int64(counts[stratum, label, 1]), np.int64(counts[stratum, label, 2])
            first = np.int64(counts[stratum, label, 0]) + both
            totals[0, label] += first
            totals[1, label] += second
            size += first
            same += both
            if label == stratum - 1:
                first_right += first
                second_right += second
                both_right += both
            else:
                own_shared += both
                crossed += float(first) * second
        overlap += size
        if stratum > 0:
            judged += size
            shared += own_shared
            n_alone += size == 1
            expected += (crossed - own_shared) / (size - 1) if size > 1 else 0.0
    if overlap < min_overlap:
        return False

    first_wrong, second_wrong = judged - first_right, judged - second_right
    if n_alone:
        expected += n_alone * (first_wrong * second_wrong / judged**2 / max(n_classes - 1, 1))
    expected += _false_shared_mistakes(
        reference_errors, first_wrong, second_wrong, judged, n_classes
    )
    by_chance = 0.0
    for label in range(n_classes):
        by_chance += totals[0, label] * totals[1, label]
    tally[OVERLAP], tally[SAME], tally[SAME_BY_CHANCE] = overlap, same, by_chance / overlap
    tally[JUDGED], tally[EITHER] = judged, judged - both_right
    tally[SHARED], tally[EXPECTED] = shared, expected
    return True
