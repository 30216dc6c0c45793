import numpy as np
import pytest
from scipy.special import expit

from crowdframe.kernels.models import tags as kernels


def test_false_rates_leave_out_the_ticks_own_count():
    rng = np.random.default_rng(0)
    (workers, tags, pairs), own = rng.integers(0, 4, (3, 30)), rng.random(30)
    of_workers, of_tags, of_pairs = (1 + rng.random(shape) for shape in ((4, 3), (4, 2), 4))
    rates = np.empty(30)
    kernels.false_rates(workers, tags, pairs, own, of_workers, of_tags, of_pairs, 2.0, rates)
    (count, scale, n), (tag_count, tag_scale) = of_workers[workers].T, of_tags[tags].T
    usual = (count - own) * scale * (tag_count - own) * tag_scale
    assert rates == pytest.approx(usual * (of_pairs[pairs] - own) / (usual * n + 2))


def test_weighing_the_ticks_equals_bayes_rule_over_all_responses():
    rng = np.random.default_rng(0)
    ticked, priors = rng.random((20, 5)) < 0.4, rng.normal(size=(3, 20))
    priors[0], priors[1, ::3] = 0, -np.inf  # The states: neither, a lure, the tag applies.
    true, false = rng.uniform(0.1, 2, (20, 5)), rng.uniform(0.01, 0.3, (20, 5))
    known = rng.choice(np.array([-1, -1, 0, 1], np.int8), 20)
    ticking = 1 - np.exp(-false - np.multiply.outer([0, 0.1, 1], true))
    joint = np.exp(priors) * np.where(ticked, ticking, 1 - ticking).prod(axis=2)
    expected = np.log(joint[2] / joint[:2].sum(0))
    p = np.where(known < 0, expit(expected), known)
    states = np.array([*(1 - p) * joint[:2] / joint[:2].sum(0), p])
    per_tick = states[:, :, None] / ticking

    offsets = np.append(0, ticked.sum(1).cumsum())
    log_odds, lures = priors[2] - true.sum(1), priors[1] - 0.1 * true.sum(1)
    posterior, counts = np.empty(20), np.empty((2, ticked.sum()))
    rates = true[ticked], false[ticked]
    kernels.weigh_ticks(offsets, known, *rates, 0.1, log_odds, lures, posterior, *counts)
    assert log_odds == pytest.approx(expected)
    assert np.array([lures, posterior]) == pytest.approx(states[1:])
    assert counts[0] == pytest.approx((true * per_tick[2])[ticked])
    assert counts[1] == pytest.approx((false * per_tick.sum(0))[ticked])


def test_shared_tags_are_counted():
    has = np.random.default_rng(0).random((9, 6)) < 0.4
    (first, second), shared = np.divmod(np.arange(81), 9), np.empty(81)
    offsets = np.append(0, has.sum(1).cumsum())
    kernels.count_shared(offsets, has.nonzero()[1].copy(), first, second, shared)
    assert shared.tolist() == (has[first] & has[second]).sum(1).tolist()
