import itertools

import numpy as np
import pytest

from crowdframe.kernels.objects.clusters import agglomerate
from crowdframe.kernels.objects.overlaps import count_common, find_pairs, keep_greedily, row_ious
from tests.kernels.objects import oracles


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


def random_corners(rng, n, n_axes):
    low = rng.integers(0, 6, (n, n_axes))
    return np.hstack([low, low + rng.integers(1, 7, (n, n_axes))]).astype(float)


@pytest.mark.parametrize("n_axes", [1, 2])
@pytest.mark.parametrize("lowest", [0.0, 0.5])
def test_find_pairs(rng, n_axes, lowest):
    corners, example = random_corners(rng, 40, n_axes), np.sort(rng.integers(0, 3, 40))
    corners = corners[np.lexsort((corners[:, 0], example))]
    every = {p: oracles.iou(*corners[list(p)]) for p in itertools.combinations(range(40), 2)}
    wanted = {
        (i, j): v for (i, j), v in every.items() if example[i] == example[j] and v >= lowest and v
    }
    pairs, ious = np.empty((2, len(wanted)), np.int64), np.empty(len(wanted))
    counts = np.bincount([example[i] for i, _ in wanted])
    assert find_pairs(example, corners, lowest, counts.max(), pairs, ious) == len(wanted)
    assert dict(zip(map(tuple, pairs.T), ious, strict=True)) == wanted
    assert (
        find_pairs(example, corners, lowest, counts.max() - 1, pairs, ious) == -1 - counts.argmax()
    )


def test_row_ious(rng):
    first, second = random_corners(rng, 30, 2), random_corners(rng, 30, 2)
    assert row_ious(first, second).tolist() == list(map(oracles.iou, first, second))


def test_count_common(rng):
    member = rng.random((10, 8)) < 0.4
    offsets, (first, second) = (
        np.append(0, member.sum(axis=1).cumsum()),
        rng.integers(0, 10, (2, 30)),
    )
    found = count_common(offsets, np.nonzero(member)[1].copy(), first, second)
    assert found.tolist() == (member[first] & member[second]).sum(axis=1).tolist()


def test_keep_greedily(rng):
    rival = np.triu(rng.random((20, 20)) < 0.2, 1)
    rival |= rival.T
    order, kept, wanted = rng.permutation(20)[:15], np.zeros(20, bool), np.zeros(20, bool)
    for candidate in order:
        wanted[candidate] = not wanted[rival[candidate]].any()
    keep_greedily(
        order, np.append(0, rival.sum(axis=1).cumsum()), np.nonzero(rival)[1].copy(), kept
    )
    assert kept.tolist() == wanted.tolist()


def test_agglomerate(rng):
    corners, worker = random_corners(rng, 30, 2) + rng.random((30, 4)) / 2, rng.integers(0, 6, 30)
    first, second = rng.integers(0, 30, (2, 600))
    wanted = oracles.agglomerate(corners, worker, zip(first, second, strict=True), 0.2)
    assert agglomerate(corners, worker, 6, first, second, 0.2).tolist() == wanted
    assert len(set(wanted)) < 20
