"""peerannot's ``answers.json``: for each example, each worker's label."""

from collections.abc import Iterator
from typing import Any

from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.submissions import Submission, as_id


def read(answers: dict[str, Any], options: ReadOptions) -> Iterator[Submission]:
    if "example" in options.chosen:
        raise LookupError("its examples are its keys, so example= does not apply")
    for key, labels in answers.items():
        example = as_id(key, "example")
        if not isinstance(labels, dict):
            raise LookupError(f"the example {key!r} has no object of workers and labels")
        yield Submission(example)
        for worker, label in labels.items():
            yield Submission(example, as_id(worker, "worker"), {"label": label})
