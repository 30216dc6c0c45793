"""Inference for callers that need a probability for every answered example."""

from typing import Any

from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.inference import Inference, MethodLike, infer_encoded
from crowdframe.tables.encoding import Crowd
from crowdframe.tables.ids import positions


def infer_every_example(crowd: Crowd, method: MethodLike, **options: Any) -> Inference:
    """Run ``infer_encoded``. Raise if a user's function skips an example or adds a class."""
    fit, answered = infer_encoded(crowd, method, **options), crowd.example_ids.coded
    if callable(method):
        examples, classes = (fit.probabilities[name].unique() for name in ("example", "label"))
        if len(skipped := answered.filter(positions(answered, examples) < 0)):
            raise InputError(f"{fit.method} must not skip examples: {listing(skipped)}.")
        if len(new := classes.filter(positions(classes, crowd.classes) < 0).sort()):
            raise InputError(f"{fit.method} must use the workers' classes, not {listing(new)}.")
    return fit
