"""A model of labelling rules, in which abstaining is an answer too.

Each rule fires with one chance per true class, so a rule that stays silent is evidence against its
class. Real rules fire together for other reasons than the class, which makes the model far too
sure. It therefore gets a small weight, and mostly decides where the vote is close.
"""

import numpy as np

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, PerBlock, Run
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.methods.auto.pooling import start_at_votes
from crowdframe.inference.parts import confusions

_MAX_WEIGHT = 0.25
_PRIOR_EXAMPLES = 4.0  # Per class, on which a worker answers as on all examples together.


def fit_rules(run: Run, is_rule: Array, loop: Loop) -> PerBlock[Array]:
    """Run EM from the vote. Workers who are not rules get a plain confusion matrix."""
    posterior = run.map(start_at_votes)
    expected = posterior.sum(confusions.tally)

    def next_round() -> tuple[float, None]:
        nonlocal expected
        usual = expected.counts.sum(axis=2, keepdims=True) / run.n_examples
        given = expected.counts + _PRIOR_EXAMPLES * usual + 1e-9
        answered, sizes = confusions.row_totals(given), expected.totals + _PRIOR_EXAMPLES
        silent = np.maximum(sizes - answered, 0.5)
        # The prior has every rule silent, and each response trades that silence for its label.
        log_prior = np.log(expected.totals + 0.5) + np.log(silent[is_rule, 0] / sizes).sum(axis=0)
        odds = given / np.where(is_rule[:, None, None], silent, answered)
        prior, likelihood = np.exp(log_prior - log_prior.max()), odds / odds.max(2, keepdims=True)
        expected = confusions.e_step(posterior, prior, likelihood)
        return expected.change, None

    loop.run("auto", next_round)
    return posterior


def weight_at(rule_share: Array) -> Array:
    """The model's weight, which is full where half of the responses come from rules."""
    return _MAX_WEIGHT * np.minimum(2 * rule_share, 1)


def mix_in_rules(block: Block, pair: tuple[Array, Array], is_rule: Array) -> Array:
    """Mix the model's posterior, the second of ``pair``, into the first."""
    n_rules = np.diff(np.append(0, is_rule[block.workers].cumsum())[block.offsets])
    weight = weight_at(n_rules / np.diff(block.offsets))[:, None]
    return (1 - weight) * pair[0] + weight * pair[1]
