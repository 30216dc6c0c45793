"""Each method's kernels against a few lines of plain NumPy that share nothing with them."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from scipy.special import digamma, expit, logsumexp, softmax

import crowdframe as cf
from tests.strategies import integer_labels

ROUNDS = 3


def dense(labels):
    """Counts by example, worker and label, with the vote shares."""
    w, e, y = (np.unique(column, return_inverse=True)[1] for column in labels)
    n = np.zeros((e.max() + 1, w.max() + 1, y.max() + 1))
    np.add.at(n, (e, w, y), 1)
    # Unanimous data is held to its labels after the fit, which the battery checks.
    assume(((n.sum(1) > 0).sum(1) > 1).any())
    return SimpleNamespace(n=n, w=w, e=e, y=y, K=n.shape[2], votes=rows(n.sum(1)))


def rows(matrix):
    return matrix / matrix.sum(-1, keepdims=True)


def check(labels, method, expected, **options):
    fit = cf.infer(labels, method, **({"max_iter": ROUNDS, "tol": 0} | options))
    actual = fit.probabilities["probability"].to_numpy().reshape(expected.shape)
    np.testing.assert_allclose(actual, expected, atol=1e-8)
    return fit


def expected_log(counts):
    return digamma(counts) - digamma(counts.sum(-1, keepdims=True))


responses = integer_labels(n_classes=3, min_size=4, nulls=False)
two_class_responses = integer_labels(n_classes=2, min_size=4, nulls=False)


@given(responses)
def test_majority_vote(labels):
    c = dense(labels)
    fit = cf.majority_vote(labels)
    np.testing.assert_allclose(fit.probabilities["probability"], c.votes.ravel())
    np.testing.assert_allclose(fit.classes["share"], c.votes.mean(0))
    np.testing.assert_allclose(
        fit.workers["accuracy"], np.einsum("ewk,ek->w", c.n, c.votes) / c.n.sum((0, 2))
    )
    ties = (c.votes == c.votes.max(1, keepdims=True)).sum(1) > 1
    assert fit.consensus["tied"].to_list() == ties.tolist()


def dawid_skene(c, prior):
    q = c.votes
    for _ in range(ROUNDS):
        matrices = rows(np.einsum("ek,ewl->wkl", q, c.n) + prior)
        joint = np.log(q.mean(0)) + np.einsum("ewl,wkl->ek", c.n, np.log(matrices))
        q = softmax(joint, 1)
    return q, matrices, logsumexp(joint, 1).sum() + (prior * np.log(matrices)).sum()


@given(responses)
def test_dawid_skene(labels):
    c = dense(labels)
    q, _, objective = dawid_skene(c, 0.5 + 0.5 * np.eye(c.K))
    assert check(labels, "dawid_skene", q).trace["objective"][-1] == pytest.approx(objective)


@pytest.mark.parametrize(("n_classes", "per_example"), [(2, 900), (11, 300)])
def test_dawid_skene_on_long_examples_and_many_classes(n_classes, per_example):
    labels = cf.simulate.crowd(
        20, 900, n_classes, per_example=per_example, quality=1.05 / n_classes
    ).labels
    c = SimpleNamespace(n=np.zeros((20, labels["worker"].n_unique(), n_classes)))
    np.add.at(c.n, (labels["example"], labels["worker"].rank("dense") - 1, labels["label"]), 1)
    c.votes = rows(c.n.sum(1))
    q, _, objective = dawid_skene(c, np.where(np.eye(n_classes), 10, min(5, 20 / (n_classes - 1))))
    fit = check(labels, "dawid_skene", q, smoothing=5)
    assert fit.trace["objective"][-1] == pytest.approx(objective)


@given(two_class_responses)
def test_raykar(labels):
    q, matrices, _ = dawid_skene(dense(labels), np.array([[1.0, 2.0], [0.5, 4.0]]))
    fit = check(labels, "raykar", q, sensitivity_prior=(5, 1.5), specificity_prior=(2, 3))
    np.testing.assert_allclose(fit.workers["sensitivity"], matrices[:, 1, 1])
    np.testing.assert_allclose(fit.workers["specificity"], matrices[:, 0, 0])


@given(responses)
def test_gal_dawid_skene(labels):
    c = dense(labels)
    q, without_own = c.votes, c.votes[:, None, :].repeat(c.n.shape[1], 1)
    for _ in range(ROUNDS):
        matrices = rows(np.einsum("ewk,ewl->wkl", without_own, c.n) + 0.5 + 0.5 * np.eye(c.K))
        own = np.einsum("ewl,wkl->ewk", c.n, np.log(matrices))
        joint = np.log(q.mean(0)) + own.sum(1)
        q, without_own = softmax(joint, 1), softmax(joint[:, None] - own, 2)
    check(labels, "gal_dawid_skene", q)


@given(responses)
def test_ibcc_and_ebcc_with_one_subtype(labels):
    c = dense(labels)
    for method, class_prior, options in (
        ("ibcc", 1, {}),
        ("ebcc", c.votes.sum(0), {"subtypes": 1}),
    ):
        q = c.votes
        for _ in range(ROUNDS):
            logs = expected_log(np.einsum("ek,ewl->wkl", q, c.n) + 1 + 3 * np.eye(c.K))
            q = softmax(
                expected_log(q.sum(0) + class_prior) + np.einsum("ewl,wkl->ek", c.n, logs), 1
            )
        check(labels, method, q, **options)


@given(responses)
def test_mace(labels):
    c = dense(labels)
    q, know, guess = c.votes, np.full((c.n.shape[1], 1), 0.5), 0.5 / c.K
    for _ in range(ROUNDS):
        known = np.einsum("ek,ewk->wk", q, c.n) * know / (know + guess)
        guessed = c.n.sum(0) - known
        choice = np.exp(expected_log(np.c_[known.sum(1), guessed.sum(1)] + 0.5))
        know, guess = choice[:, :1], choice[:, 1:] * np.exp(expected_log(guessed + 10))
        q = softmax(np.einsum("ewk,wk->ek", c.n, np.log1p(know / guess)), 1)
    check(labels, "mace", q, restarts=1)


@given(responses)
def test_zencrowd(labels):
    c = dense(labels)
    q = c.votes
    for _ in range(ROUNDS):
        r = (np.einsum("ek,ewk->w", q, c.n) + 1) / (c.n.sum((0, 2)) + 1.5)
        q = softmax(np.einsum("ewk,w->ek", c.n, np.log(r * (c.K - 1) / (1 - r))), 1)
    np.testing.assert_allclose(check(labels, "zencrowd", q).workers["reliability"], r)


@given(responses)
def test_iwmv(labels):
    c = dense(labels)
    tally = c.n.sum(1)
    for _ in range(ROUNDS):
        winners = rows(1.0 * (tally > tally.max(1, keepdims=True) - 1e-9))
        weights = c.K * np.einsum("ek,ewk->w", winners, c.n) / c.n.sum((0, 2)) - 1
        tally = np.einsum("ewk,w->ek", c.n, weights)
    shifted = tally - np.minimum(tally.min(1, keepdims=True), 0)
    check(labels, "iwmv", rows(np.where(shifted.sum(1, keepdims=True) > 1e-9, shifted, 1)))


@given(responses)
def test_bwa(labels):
    c = dense(labels)
    z, said = c.votes, np.eye(c.K)[c.y]
    by_worker, by_example = np.eye(c.n.shape[1])[c.w].T, np.eye(len(z))[c.e].T
    b = 15 * np.maximum(4 * (1 - 1 / c.K) * (z * (1 - z))[c.e].mean(0), 1e-9)
    for _ in range(ROUNDS):
        v = (15 + by_worker.sum(1, keepdims=True)) / (b + by_worker @ (z[c.e] - said) ** 2)
        z = (z.mean(0) + by_example @ (v[c.w] * said)) / (1 + by_example @ v[c.w])
    check(labels, "bwa", rows(z))


@given(two_class_responses)
def test_kos(labels):
    c = dense(labels)
    answer, y = 2.0 * c.y - 1, np.ones(len(c.y))

    def mean_of_others(groups, values):
        others = (groups[:, None] == groups) & ~np.eye(len(groups), dtype=bool)
        return (others @ values / np.maximum(others.sum(1), 1)).round(13)

    for _ in range(ROUNDS):
        y = mean_of_others(c.w, answer * mean_of_others(c.e, answer * y))
    verdict, weight = np.bincount(c.e, answer * y).round(11), np.bincount(c.e, abs(y))
    score = np.where(verdict != 0, 0.5 + 0.5 * verdict / np.maximum(weight, 1e-99), c.votes[:, 1])
    check(labels, "kos", np.c_[1 - score, score])


@given(responses)
def test_glad_ends_on_a_flat_point_of_its_posterior(labels):
    c = dense(labels)

    def joint_and_objective(parameters):
        ability, log_ease = np.split(parameters, [c.n.shape[1]])
        right = expit(np.exp(log_ease)[:, None] * ability)[:, :, None]
        wrong = c.n.sum(2, keepdims=True) - c.n
        joint = (c.n * np.log(right) + wrong * np.log((1 - right) / (c.K - 1))).sum(1) - np.log(c.K)
        return joint, logsumexp(joint, 1).sum() - 0.5 * ((parameters - 1) ** 2).sum()

    fit = cf.glad(labels, max_iter=400, tol=0)
    found = np.r_[fit.workers["ability"], -np.log(fit.consensus["difficulty"])]
    joint, objective = joint_and_objective(found)
    np.testing.assert_allclose(
        fit.probabilities["probability"], softmax(joint, 1).ravel(), atol=1e-7
    )
    assert fit.trace["objective"][-1] == pytest.approx(objective)
    slopes = [
        (joint_and_objective(found + 1e-5 * step)[1] - objective) / 1e-5
        for step in np.eye(len(found))
    ]
    assert np.abs(slopes).max() < 0.02


def test_gtic_clusters_as_scikit_learn_does():
    from sklearn.cluster import KMeans

    labels = cf.simulate.crowd(300, 40, 3, per_example=23, quality=0.5).labels
    votes = np.zeros((300, 3))
    np.add.at(votes, (labels["example"], labels["label"]), 1 / 23)
    points = np.c_[votes, (votes[:, 2] - votes[:, 0]) / 3]
    points = (points - points.min(0)) / np.ptp(points, axis=0)
    starts = [points[np.isclose(share, share.max())].mean(0) for share in votes.T]
    clusters = KMeans(3, init=np.array(starts), tol=0).fit_predict(points)
    assert cf.aggregate(labels, "gtic")["label"].equals(pl.Series("label", clusters))
