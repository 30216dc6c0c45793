import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdframe as cf

CROWD = cf.simulate.crowd(200, 8, 3, per_example=3)
LABELS = CROWD.labels.with_columns(part=pl.col("example") % 2)
FIRST, SECOND = LABELS.partition_by("part")
CELL = ["worker", "true_label", "label"]


def test_with_gold_for_all_the_batches_add_up_to_the_confusion_of_all():
    history = cf.update_history(None, FIRST, gold=CROWD.gold)
    history = cf.update_history(history, SECOND, gold=CROWD.gold)
    assert_frame_equal(history, cf.confusion(LABELS, CROWD.gold))


@pytest.mark.parametrize("fade", [0, 0.25, 1])
def test_fade_multiplies_the_old_counts_only(fade):
    history = cf.update_history(cf.update_history(None, FIRST), SECOND, fade=fade)
    assert history["count"].sum() == pytest.approx(fade * FIRST.height + SECOND.height)


@pytest.mark.filterwarnings("error")
def test_absent_workers_stay_and_new_ones_join_whatever_the_type_of_their_ids():
    old = cf.update_history(None, FIRST)
    history = cf.update_history(old, SECOND.with_columns(worker=pl.format("new {}", "worker")))
    kept = history.filter(~pl.col("worker").str.starts_with("new"))
    assert_frame_equal(kept, old.cast({"worker": pl.String}))
    assert history["worker"].n_unique() == 16


def test_the_same_ids_in_another_type_add_up():
    old = cf.update_history(None, FIRST)
    assert_frame_equal(
        cf.update_history(old.cast(dict.fromkeys(CELL, pl.String)).reverse(), SECOND),
        cf.update_history(old, SECOND),
    )


def test_an_empty_batch_only_fades():
    old = cf.update_history(None, FIRST)
    history = cf.update_history(old, SECOND.clear(), fade=0.5)
    assert_frame_equal(history, old.with_columns(pl.col("count") / 2))


def test_groups_stay_apart_also_when_a_batch_lacks_one():
    history = cf.update_history(cf.update_history(None, FIRST, by="part"), SECOND, by="part")
    assert_frame_equal(history, cf.update_history(None, LABELS, by="part"))
    with pytest.raises(cf.InputError, match="'part', which an update would lose"):
        cf.update_history(history, SECOND)


def test_a_history_for_all_groups_stays_one():
    history = cf.update_history(cf.update_history(None, FIRST), LABELS, by="part")
    assert history.columns == [*CELL, "count", "probability"]
    assert history["count"].sum() == pytest.approx(FIRST.height + LABELS.height)


def accuracies(data, n_batches):
    """Of random batches alone, and of each with the history of those before it."""
    examples = data.labels.select("example").unique().sort("example")
    batch = np.random.default_rng(0).permutation(examples.height) % n_batches
    labels = data.labels.join(examples.with_columns(batch=batch), on="example").sort("batch")
    history, alone, informed = None, [], []
    for part in labels.partition_by("batch"):
        alone.append(cf.aggregate(part))
        informed.append(cf.aggregate(part, history=history))
        history = cf.update_history(history, part)
    return [cf.evaluate(pl.concat(x), data.gold)["accuracy"].item() for x in (alone, informed)]


@pytest.mark.parametrize("name", ["zc_all", "zc_us"])
def test_a_history_does_not_drift(shared, name):
    alone, informed = accuracies(cf.read_dataset(shared / "data" / "crowd" / name), 10)
    assert informed > alone - 0.005


def test_a_history_helps_small_batches():
    crowd = cf.simulate.crowd(400, 10, 3, per_example=4, quality=0.8, spammers=0.4)
    alone, informed = accuracies(crowd, 40)
    assert informed > alone + 0.02


def test_a_method_without_history_can_still_count():
    old = cf.update_history(None, FIRST)
    history = cf.update_history(old, SECOND, method="majority_vote")
    assert history["count"].sum() == pytest.approx(LABELS.height)


def test_a_history_of_inverters_overrules_even_a_large_batch():
    crowd = cf.simulate.crowd(1500, 5, per_example=5, quality=0.85, spread=0, difficulty=0.1)
    labels = crowd.labels.with_columns(label=(pl.col("label") + (pl.col("worker") < 3)) % 2)
    earlier, batch = (
        labels.filter(pl.col("example") < 1200),
        labels.filter(pl.col("example") >= 1200),
    )
    history = cf.update_history(None, earlier, gold=crowd.gold)
    assert cf.evaluate(cf.aggregate(batch), crowd.gold)["accuracy"].item() < 0.2
    assert cf.evaluate(cf.aggregate(batch, history=history), crowd.gold)["accuracy"].item() > 0.8
