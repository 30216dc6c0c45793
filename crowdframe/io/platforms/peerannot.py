"""peerannot's ``answers.json``: for each example, each worker's label."""

from collections.abc import Iterator

from crowdframe.io.platforms.answers import answer_of
from crowdframe.io.platforms.rows import ExportFile, Reader, Record
from crowdframe.io.platforms.submissions import Submission, as_id


def reader(file: ExportFile) -> Reader:
    if "example" in file.options.chosen:
        raise LookupError("its examples are its keys, so example= does not apply")
    return _read


def _read(answers: Record) -> Iterator[Submission]:
    for key, labels in answers.items():
        example = as_id(key, "example")
        if not isinstance(labels, dict):
            raise LookupError(f"the example {key!r} has no object of workers and labels")
        yield Submission(example)
        for worker, label in labels.items():
            answer = {} if label is None else {"label": answer_of(label)}
            yield Submission(example, as_id(worker, "worker"), answer)
