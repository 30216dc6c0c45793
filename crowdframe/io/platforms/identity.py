"""Whether the files of an export mean the same worker, or the same example, by the same id."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from crowdframe._messages import counted, listing
from crowdframe.errors import InputError
from crowdframe.io.messages import option
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.rows import ExportFile, stem_of
from crowdframe.io.platforms.submissions import UNNAMED, Submission

_UPLOAD = re.compile(r"^/data/upload/\d+/[0-9a-f]{8}-")


def name_workers(submissions: Sequence[Submission], file: ExportFile, worker: str | None) -> None:
    """Give one file's submissions the worker that ``worker_from`` has found, if any."""
    named: dict[str, str] = {}
    for each in submissions:
        each.file = file.name
        if worker is None or each.worker is None:
            continue
        counts = each.worker and not each.cause
        if counts and (other := named.setdefault(each.example, each.worker)) != each.worker:
            raise InputError(
                f"{file.name} is not the work of one person: {other!r} and {each.worker!r} both "
                f"answered the example {each.example!r}. Read it without worker_from."
            )
        each.worker = worker


def suggest_worker_from(files: Iterable[str]) -> str:
    """Spell the option that tells these files' workers apart."""
    stems = [stem_of(name) for name in set(files)]
    return option("worker_from", "file" if len(set(stems)) == len(stems) else "folder")


def check_workers(submissions: Sequence[Submission], options: ReadOptions) -> None:
    """Refuse answers with no worker, and note files that may each be another person's."""
    workers: dict[str, set[str]] = {}
    for each in submissions:
        if each.worker is not None and not each.cause:
            workers.setdefault(each.file, set()).add(each.worker)
    if any(UNNAMED in names for names in workers.values()):
        for file in _without_unnamed(submissions):
            workers[file].discard(UNNAMED)
    if unnamed := [file for file, names in workers.items() if UNNAMED in names]:
        raise InputError(
            f"{unnamed[0]} has answers that name no worker. If each person has their own file, "
            f"pass {suggest_worker_from(workers)}."
        )
    is_personal = all(len(names) == 1 for names in workers.values())
    n_files = Counter(name for names in workers.values() for name in names)
    shared = [name for name, count in n_files.items() if count > 1]
    if shared and is_personal and not options.worker_from:
        options.notes.append(
            f"Each file has one worker, and {listing(shared, 3)} is in several. If the files are "
            f"different people's, pass {suggest_worker_from(workers)}."
        )


def _without_unnamed(submissions: Sequence[Submission]) -> set[str]:
    """In files that several people share, leave out answers such as a deleted account's."""
    named = {(e.file, e.example, e.worker) for e in submissions if e.worker and not e.cause}
    n_workers = Counter((file, example) for file, example, _ in named)
    shared = {file for (file, _), count in n_workers.items() if count > 1}
    for each in submissions:
        if each.worker == UNNAMED and each.file in shared:
            each.cause = each.cause or "with no worker"
    return shared


def as_uploaded(value: Any) -> Any:
    """Remove the folder and the random prefix that Label Studio gives an uploaded file."""
    return _UPLOAD.sub("", value) if isinstance(value, str) else value


def check_examples(submissions: Sequence[Submission], options: ReadOptions, name: str) -> None:
    """Refuse files that use one id for different inputs, and note one input with several ids."""
    if "example" in options.chosen or len({each.file for each in submissions}) < 2:
        return
    inputs = {(e.file, e.example): e.inputs for e in submissions if e.inputs}
    if not (key := _main_field(inputs)):
        return
    advice = f"To match the examples by their content, pass {option('example', key)}."
    by_id: dict[str, tuple[str, str]] = {}
    ids: dict[str, dict[str, set[str]]] = {}
    for (file, example), fields in inputs.items():
        if isinstance(content := as_uploaded(fields.get(key)), str):
            ids.setdefault(content, {}).setdefault(file, set()).add(example)
            other_file, other = by_id.setdefault(example, (file, content))
            if other.split() != content.split():
                raise InputError(
                    f"In {name}, the id {example!r} is {listing([other])} in {other_file}, but "
                    f"{listing([content])} in {file}. {advice}"
                )
    n_split = sum(
        len(files) > 1 and not set.intersection(*files.values()) for files in ids.values()
    )
    if n_split:
        options.notes.append(
            f"{counted(n_split, 'input', 'has|have')} another id in another file. {advice}"
        )


def check_copies(
    submissions: Sequence[Submission], options: ReadOptions, *, across_files: bool
) -> None:
    """Note inputs that were posted again under another id, in order to get more answers."""
    if "example" in options.chosen or options.wants_gold:
        return
    inputs = {(e.file, e.example): e.inputs for e in submissions if e.inputs}
    ids: dict[Any, set[str]] = {}
    for (file, example), fields in inputs.items():
        content = repr([*map(as_uploaded, fields.values())])
        ids.setdefault((across_files or file, content), set()).add(example)
    # A few texts recur in any collection, and one input for all is only the instructions.
    n_copied = sum(len(examples) > 1 for examples in ids.values())
    if n_copied > 1 and 5 * n_copied >= len(ids) and (key := _main_field(inputs)):
        n_values = len({(across_files or at[0], str(f.get(key))) for at, f in inputs.items()})
        advice = f" To join them, pass {option('example', key)}." * (n_values >= len(ids))
        options.notes.append(
            f"{n_copied:,} inputs each have several ids, which are read as different examples."
            + advice
        )


def _main_field(inputs: dict[tuple[str, str], Any]) -> str | None:
    """Find the field that tells the examples of a file apart best; among equals, the longest."""
    values: dict[str, set[tuple[str, str]]] = {}
    for (file, _), fields in inputs.items():
        for key, value in fields.items():
            if isinstance(value, str):
                values.setdefault(key, set()).add((file, value))
    sizes = {key: (len(v), sum(len(text) for _, text in v)) for key, v in values.items()}
    return max(sizes, key=sizes.__getitem__, default=None)
