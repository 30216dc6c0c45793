"""The logistic model with which ``auto`` corrects its probabilities from gold examples."""

import numpy as np

from crowdframe.kernels.jit import Array, kernel
from crowdframe.kernels.models.posterior import softmax


@kernel
def correct(
    responses: tuple[Array, Array, Array],
    entries: tuple[Array, Array, Array],
    gold: Array,
    weights: tuple[Array, Array, Array, Array, Array],
    gradient: tuple[Array, Array, Array, Array, Array],
    corrected: Array,
) -> float:
    """Write the corrected probabilities of ``entries``; return the log loss on the gold examples.

    ``weights`` are the terms of ``inference.methods.auto.gold_model``, flattened; the last two may
    be empty. The loss's gradient is added to ``gradient``. If ``entries`` list only some classes,
    the one that nobody gave stands for all those that are not listed.
    """
    offsets, workers, labels = responses
    starts, classes, values = entries
    members, trust, bias, crowd_confusion, own_confusion = weights
    n_classes, is_dense = len(bias), len(classes) == 0
    votes, trusted = np.zeros(n_classes), np.zeros(n_classes)
    base, to_vote, scores = np.empty(n_classes), np.empty(n_classes), np.empty(n_classes)
    loss = 0.0
    for example in range(len(gold)):
        start, stop = np.int64(offsets[example]), np.int64(offsets[example + 1])
        first, size = np.int64(starts[example]), np.int64(starts[example + 1] - starts[example])
        share, root = 1.0 / (stop - start), 1.0 / np.sqrt(stop - start)
        for response in range(start, stop):
            votes[labels[response]] += 1
            trusted[labels[response]] += root * trust[workers[response]]

        target = spare = -1
        for i in range(size):
            k = i if is_dense else np.int64(classes[first + i])
            base[i] = np.log(values[first + i] + 0.02 / n_classes)
            to_vote[i] = np.log((votes[k] + 1 / n_classes) / (stop - start + 1)) - base[i]
            scores[i] = (1 + members[0]) * base[i] + members[1] * to_vote[i] + trusted[k]
            scores[i] += bias[k] * is_dense
            target = i if k == gold[example] else target
            spare = i if votes[k] == 0 and not is_dense else spare
        for response in range(start, stop if len(crowd_confusion) else start):
            row = labels[response] * n_classes
            for k in range(n_classes):
                scores[k] += share * crowd_confusion[row + k]
            row += workers[response] * n_classes**2
            for k in range(n_classes if len(own_confusion) else 0):
                scores[k] += root * own_confusion[row + k]
        softmax(scores, scores, int(size))

        # The spare may carry much probability, but it is only one class, and must not win.
        rival = 0.0
        for i in range(size):
            rival = max(rival, scores[i] * (i != spare))
        excess = max(scores[spare] - 0.9 * rival, 0.0) if spare >= 0 else 0.0
        for i in range(size):
            corrected[first + i] = (scores[i] - excess * (i == spare)) / (1 - excess)

        target = spare if target < 0 else target
        if gold[example] >= 0 and target >= 0:
            loss -= np.log(scores[target] + 1e-300)
            scores[target] -= 1  # Now the gradient with respect to the scores.
            for i in range(size):
                k = i if is_dense else np.int64(classes[first + i])
                gradient[0][0] += scores[i] * base[i]
                gradient[0][1] += scores[i] * to_vote[i]
                gradient[2][k] += scores[i] * is_dense
                trusted[k] = scores[i] if votes[k] else 0.0
            for response in range(start, stop):
                gradient[1][workers[response]] += root * trusted[labels[response]]
                row = labels[response] * n_classes
                for k in range(n_classes if len(crowd_confusion) else 0):
                    gradient[3][row + k] += share * scores[k]
                row += workers[response] * n_classes**2
                for k in range(n_classes if len(own_confusion) else 0):
                    gradient[4][row + k] += root * scores[k]
        for response in range(start, stop):
            votes[labels[response]] = trusted[labels[response]] = 0.0
    return loss
