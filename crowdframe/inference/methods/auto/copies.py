"""Finding workers who are copies of each other, and counting each group as one worker.

Two workers who nearly always agree are either both nearly always right, or copies. The other
workers tell which. If the pair were right, two others would agree with each other only by both
agreeing with the pair. So with Cohen's kappa, the pair's *reliability*,

    kappa(pair, other)² / kappa(other, other),

is the kappa that the two would reach by being right. Copies disagree far less than that allows.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, Run
from crowdframe.kernels.models import screening as kernels
from crowdframe.tables.ids import stable_keys, take

MAX_WORKERS = 256
"""Only the busiest workers are compared, as the cost grows with the square of their number."""
_MIN_RESPONSES = 20
_MAX_DISAGREEMENT = 0.4
"""Copies disagree at most this often, relative to independent workers of their reliability."""
_SAME_RULE = 0.95
"""The share of their examples that two rules for one class must have in common to be copies."""
_PASSES = 4


def find_copies(run: Run, rule_classes: Array) -> Array:
    """For each worker in a group of copies, the code of the group's first worker; otherwise -1."""
    groups = np.full(run.n_workers, -1)
    compared = busiest(run, MAX_WORKERS)
    if len(compared) < 2:
        return groups
    slots = np.full(run.n_workers, -1, np.int32)
    slots[compared] = np.arange(len(compared))
    pairs, given = run.sum(_tally, slots, len(compared))
    sizes, same = given.sum(axis=1), pairs[:, :, 1] + pairs[:, :, 1].T
    overlap = same + pairs[:, :, 0] + pairs[:, :, 0].T
    np.fill_diagonal(overlap, 0)

    # Agreement says nothing about rules, which give one class. Their copies fire together.
    classes = rule_classes[compared]
    same_rule = (classes >= 0) & (classes == classes[:, None])
    same_rule &= overlap >= _SAME_RULE * np.maximum(sizes, sizes[:, None])
    is_close = often_meet(overlap, sizes)
    if not is_close.any():
        return groups
    overlap = overlap * (classes < 0) * (classes[:, None] < 0)
    shares = given / sizes[:, None]
    room = overlap * (1 - np.einsum("ak,bk->ab", shares, shares))
    disagreements = np.where(room > 0, overlap - same, 0)
    return groups_of(link(room, disagreements, is_close, same_rule), compared, run.n_workers)


def merged(run: Run, groups: Array) -> Run:
    """The run in which each group gives its commonest label per example, as its first worker."""
    if groups.max(initial=-1) < 0:
        return run
    voices = run.on(run.map(_merge, groups))
    if (past := run.history) is not None:
        own = groups[past.workers]
        sizes = np.where(own >= 0, np.bincount(groups + 1)[own + 1], 1)
        workers = np.where(own >= 0, own, past.workers)
        voices.history = replace(past, workers=workers, counts=past.counts / sizes)
    return voices


def busiest(run: Run, limit: int) -> Array:
    """The codes of the workers to compare."""
    workers = np.flatnonzero(run.n_labels >= _MIN_RESPONSES)
    if len(workers) <= limit:
        return workers
    fewest = np.partition(run.n_labels[workers], -limit)[-limit]
    workers = workers[run.n_labels[workers] >= fewest]
    lots = stable_keys(take(run.worker_ids, workers), 0)
    return np.sort(workers[np.lexsort((lots, -run.n_labels[workers]))[:limit]])


def often_meet(overlap: Array, sizes: Array) -> Array:
    """A pair that seldom meets is not worth merging, and its figures are about other examples."""
    return 2 * overlap >= np.minimum(sizes, sizes[:, None])


def groups_of(first: Array, compared: Array, n_workers: int) -> Array:
    """Turn the result of ``link`` on the ``compared`` workers into that of ``find_copies``."""
    groups, is_merged = np.full(n_workers, -1), np.bincount(first)[first] > 1
    groups[compared[is_merged]] = compared[first[is_merged]]
    return groups


def link(room: Array, disagreements: Array, is_close: Array, linked: Array) -> Array:
    """Group the workers; give each the first of their group.

    ``room`` is a pair's disagreements by chance, so that 1 - kappa is ``disagreements / room``.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = np.where(room > 0, disagreements / room, np.inf)
        at_most = (np.sqrt(disagreements + 0.5) + 1) ** 2 / room  # Two standard errors more.
    at_most[~is_close | (at_most >= _MAX_DISAGREEMENT)] = np.inf
    first, links = _components(linked), set[tuple[int, int]]()
    # Each pass tests every worker's nearest one, and the links so far: a group found in the last
    # pass no longer counts as several other workers, which may clear a pair of experts.
    for _ in range(_PASSES):
        apart = first != first[:, None]
        outside = np.where(apart, at_most, np.inf)
        nearest = enumerate(outside.argmin(axis=1).tolist())
        tested = links | {(min(a, b), max(a, b)) for a, b in nearest if outside[a, b] < np.inf}
        reliability = partial(_reliability, room, room - disagreements, distance, apart)
        found = {x for x in tested if at_most[x] < _MAX_DISAGREEMENT * (1 - reliability(*x))}
        if found == links:
            break
        links, matrix = found, linked.copy()
        for pair in links:
            matrix[pair] = True
        first = _components(matrix)
    return first


def _reliability(
    room: Array, excess: Array, distance: Array, apart: Array, a: int, b: int
) -> float:
    """An upper bound on a pair's reliability, or 1 if the other workers cannot tell."""
    own_room, own_excess = (room[a] + room[b]) / 2, (excess[a] + excess[b]) / 2
    is_far = np.minimum(distance[a], distance[b]) > 2 * distance[a, b]
    others = np.flatnonzero(is_far & apart[a] & apart[b] & (own_room > 0))
    among = np.ix_(others, others)
    usable = apart[among] & (distance[among] > distance[a, b])
    rooms = (room[among] * usable).sum(axis=1)
    if rooms.sum() == 0:
        return 1.0
    between = (excess[among] * usable).sum() / rooms.sum() - 2 / np.sqrt(rooms.sum())
    weights = np.minimum(own_room[others], rooms)
    with_pair = abs(np.average(own_excess[others] / own_room[others], weights=weights))
    with_pair += np.sqrt(2 / weights.sum())
    return with_pair**2 / between if between > 0 else 1.0


def _components(links: Array) -> Array:
    """Each worker's lowest linked worker, directly or through others."""
    links = links | links.T | np.eye(len(links), dtype=bool)
    first = np.arange(len(links))
    while ((lowest := np.where(links, first, len(first)).min(axis=1)) != first).any():
        first = lowest[lowest]
    return first


def _tally(block: Block, slots: Array, n_slots: int) -> tuple[Array, Array]:
    pairs = np.zeros((n_slots, n_slots, 2), np.int32)
    given = np.zeros((n_slots, block.n_classes), np.int32)
    present = np.empty((block.most_responses, 2), np.uint32)
    kernels.tally_agreement(*block.responses, slots, pairs, given, present)
    return pairs, given


def _merge(block: Block, groups: Array) -> Block:
    kept = np.ones(len(block.workers), np.bool_)
    kernels.mark_group_answers(*block.responses, groups, kept)
    renamed = np.where(groups >= 0, groups, np.arange(len(groups))).astype(np.uint32)
    return replace(block, workers=renamed[block.workers]).only(kept)
