import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdframe as cf
from crowdframe.preferences import intervals

every_method = pytest.mark.parametrize("method", cf.preferences.METHODS)
both_models = pytest.mark.parametrize("method", ["auto", "bradley_terry"])
PROMPTED = cf.simulate.preferences(4000, 6, n_prompts=40, prompt_effect=1).labels


def coverage(method, resample="auto", **crowd):
    covered = []
    for seed in range(30):
        labels, gold, _ = cf.simulate.preferences(seed=seed, **crowd)
        board = cf.preferences.aggregate(labels, method, resample=resample).join(gold, "item")
        covered.append(board.select(pl.col("score_right").is_between("low", "high").mean()).item())
    return np.mean(covered)


def widths(labels, method, **options):
    board = cf.preferences.aggregate(labels, method, **options).sort("item")
    return (board["high"] - board["low"]).to_numpy()


@both_models
def test_intervals_cover_the_true_scores(method):
    assert 0.92 < coverage(method, n_items=30) < 0.985


@both_models
def test_intervals_cover_the_scores_of_items_with_few_comparisons(method):
    assert 0.92 < coverage(method, n_comparisons=1000, n_items=200, spread=2) < 0.98


@both_models
def test_prompts_need_resampling_by_prompt(method):
    # Averaging over prompts pulls scores toward 0, the more the further apart they are.
    crowd = {"n_comparisons": 5000, "n_prompts": 30, "spread": 0.5}
    assert coverage(method, "row", **crowd) < 0.85 < 0.9 < coverage(method, "prompt", **crowd)


@pytest.mark.parametrize("method", ["bradley_terry", "win_rate"])
def test_the_widths_are_those_of_a_bootstrap(method):
    rows = [np.flatnonzero(PROMPTED["prompt"] == prompt) for prompt in range(40)]
    draws = np.random.default_rng(0).integers(0, 40, (100, 40))
    samples = (PROMPTED[np.concatenate([rows[i] for i in draw])] for draw in draws)
    scores = [cf.preferences.aggregate(s, method).sort("item")["score"] for s in samples]
    expected = 2 * 1.96 * np.std(scores, axis=0)
    np.testing.assert_allclose(widths(PROMPTED, method, resample="prompt"), expected, rtol=0.25)


@every_method
def test_the_default_is_by_worker_only_if_there_are_enough(method):
    many, few = (PROMPTED.with_columns(worker=pl.col("prompt") % n) for n in (40, 9))
    by_prompt = widths(many, method, resample="prompt")
    np.testing.assert_allclose(widths(many, method), by_prompt)
    assert (by_prompt > 1.3 * widths(many, method, resample="row")).all()
    np.testing.assert_allclose(widths(few, method), widths(few, method, resample="row"))


@every_method
def test_row_order_changes_nothing_with_a_column(method):
    tables = (PROMPTED, PROMPTED.reverse())
    boards = (cf.preferences.aggregate(t, method, resample="prompt") for t in tables)
    assert_frame_equal(*boards, check_exact=True)


@pytest.mark.parametrize("resample", ["row", "prompt"])
def test_sampled_variances_match_the_exact_ones(resample, monkeypatch):
    labels = cf.simulate.preferences(4000, 200, n_prompts=12, prompt_effect=2).labels
    exact = widths(labels, "auto", resample=resample)
    monkeypatch.setattr(intervals, "_MAX_ITEMS_TO_INVERT", 0)
    ratios = widths(labels, "auto", resample=resample) / exact
    assert 0 < np.abs(ratios - 1).mean() < 0.03


def test_bad_options_are_named():
    def refused(message, labels=PROMPTED, **options):
        with pytest.raises(cf.InputError, match=message):
            cf.preferences.aggregate(labels, **options)

    refused("another column of labels \\('prompt'\\), not 'topic'", resample="topic")
    refused("resample must be", resample="prompt", by="prompt")
    refused("at least two", PROMPTED.drop("worker"), resample="worker")
    refused(
        "null prompt in row 0", PROMPTED.with_columns(pl.col("prompt").shift()), resample="prompt"
    )
    refused("level", level=95)
