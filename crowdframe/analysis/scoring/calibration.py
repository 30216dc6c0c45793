"""Correcting confidences with a little gold."""

import numpy as np
import polars as pl

from crowdframe._checks import checks_options
from crowdframe._messages import warn
from crowdframe._typing import Array, Table
from crowdframe.analysis.scoring.platt import fit_curve
from crowdframe.errors import InputError
from crowdframe.inference import Inference
from crowdframe.inference.engine.decoding import Fitted, floats
from crowdframe.inference.engine.solve import FittedGroups, split_gold
from crowdframe.tables.encoding import class_codes, known_gold
from crowdframe.tables.ids import shared_positions, stable_keys

_FOLDS = 5
_FEW = 20


@checks_options
def calibrate(inference: Inference, gold: Table) -> pl.DataFrame:
    """Return the consensus with confidences corrected by how often it is right on ``gold``.

    A few dozen examples will do, if they were drawn at random. Labels, and the order of the
    confidences, stay as they are. Examples that the method itself was given as ``gold=`` keep
    confidence 1; to score them as if unknown, it is fitted again without a fifth of them at a time.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(2000, 20, per_example=1, quality=0.7)
    >>> vote = cf.majority_vote(crowd.labels)
    >>> vote.consensus["confidence"].mean()
    1.0
    >>> round(calibrate(vote, crowd.gold.head(200))["confidence"].mean(), 1)
    0.7
    """
    if not isinstance(inference, Inference):
        raise InputError(
            f"calibrate takes an Inference, not {type(inference).__name__}. "
            "Pass the result of cf.infer(labels), rather than that of cf.aggregate."
        )
    source = inference._tables
    if isinstance(source, Fitted):
        parts, golds = [source], [gold]
    elif isinstance(source, FittedGroups):
        parts = source.parts
        golds = split_gold(gold, source.groups, [part.crowd.example_ids.all for part in parts])
    else:
        raise InputError("calibrate needs an inference that was made on this machine.")

    tables, n_scored = zip(*map(_calibrated, parts, golds), strict=True)
    if inference.consensus.height and max(n_scored) == 0:
        raise InputError("gold has no label for any example that has a response. Add a few dozen.")
    if inference.consensus.height and min(n_scored) < _FEW:
        where = " of one group" if len(parts) > 1 else ""
        warn(
            f"Only {min(n_scored)} examples{where} have both gold and a response, so the "
            "confidences are mostly a guess. Give a few dozen."
        )
    return source.groups.stack(tables) if isinstance(source, FittedGroups) else tables[0]


def _calibrated(fitted: Fitted, gold: Table) -> tuple[pl.DataFrame, int]:
    """Correct one group's consensus; also say how many examples could be scored."""
    crowd, consensus, known = fitted.crowd, fitted.consensus(), known_gold(gold)
    rows = shared_positions(known["example"], crowd.example_ids.all, "gold", "labels")
    truth = np.full(consensus.height, -2)  # -1 is a gold class that the consensus cannot give.
    truth[rows[rows >= 0]] = class_codes(known["label"], crowd.classes)[rows >= 0]
    answered = crowd.example_ids.spread(np.ones(crowd.n_examples, bool), False)
    scored, inferred = (truth > -2) & answered, (crowd.all_gold < 0) & answered
    if not scored.any():
        return consensus, 0
    if truth[scored].max() < 0:
        raise InputError("gold and the responses share no class. Spell the classes alike in both.")

    classes, confidence = _as_if_unknown(fitted, consensus, np.flatnonzero(scored & ~inferred))
    curve = fit_curve(confidence[scored], (classes == truth)[scored], confidence[scored | inferred])
    corrected = consensus["confidence"].to_numpy().copy()
    corrected[inferred] = curve(corrected[inferred])
    return consensus.with_columns(floats("confidence", corrected)), int(scored.sum())


def _as_if_unknown(fitted: Fitted, consensus: pl.DataFrame, told: Array) -> tuple[Array, Array]:
    """Each example's class and confidence, from a fit that was not told the gold of its row."""
    crowd = fitted.crowd
    classes = class_codes(consensus["label"], crowd.classes)
    confidence = consensus["confidence"].to_numpy().copy()
    told = told[np.argsort(stable_keys(consensus["example"].gather(told), fitted.run.seed))]
    for fold in range(min(_FOLDS, len(told))):
        hidden = told[fold::_FOLDS]
        blind = Fitted.of(fitted.model, crowd.without_gold(hidden), fitted.run.seed).consensus()
        classes[hidden] = class_codes(blind["label"].gather(hidden), crowd.classes)
        confidence[hidden] = blind["confidence"].to_numpy()[hidden]
    return classes, confidence
