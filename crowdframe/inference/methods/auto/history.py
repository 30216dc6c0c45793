"""How much a history counts.

Most histories are inferred, so they repeat the model's own mistakes. That is a fair price where
the batch says little about its workers, but in a large batch it only feeds EM's drift.
"""

from crowdframe.inference.engine.blocks import Run

_SMALL_BATCH = 40.0
"""The responses per worker at which a history counts half."""
_MANY_CONTRARY = 0.3


def history_weight(run: Run, strict: bool = False) -> float:
    """The factor on the history's counts. With ``strict``, only a very small batch uses them."""
    n_responses = max(run.n_labels.sum(), 1)
    right, wrong = run.past_record()
    is_contrary = right + 1 < 0.7 * (right + wrong) / run.n_classes
    if run.n_labels[is_contrary].sum() >= _MANY_CONTRARY * n_responses:
        return 1.0  # No batch of any size can show that so many workers are worse than chance.
    typical = (run.n_labels**2.0).sum() / n_responses
    return (1 + (typical / _SMALL_BATCH) ** 2) ** (-4 if strict else -1)
