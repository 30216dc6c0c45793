"""Prodigy's ``db-out``."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from crowdframe._messages import listing
from crowdframe.io.messages import option
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.answers import Answer, Comparison, answer_of, typed_text
from crowdframe.io.platforms.identity import suggest_worker_from
from crowdframe.io.platforms.option_lists import QUESTION, read_options
from crowdframe.io.platforms.questions import wanted_question
from crowdframe.io.platforms.rows import ExportFile, Reader, Record, status_cause, varying_fields
from crowdframe.io.platforms.shapes import Other
from crowdframe.io.platforms.submissions import UNNAMED, Submission, as_id, as_worker, field_of

_CAUSES = {"accept": None, "reject": "rejected", "ignore": "skipped"}
_START_TIME = re.compile(r"(.*-)?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")
_TYPED = ("user_input", "transcript")
_KNOWN = {"text", "html", "image", "audio", "video", "label", "answer", "field_id", "flagged"}
_KNOWN |= {
    "tokens",
    "options",
    "spans",
    "relations",
    "audio_spans",
    "versions",
    "sessions",
    "default",
}


def is_record(task: Record) -> bool:
    return "_input_hash" in task and ("answer" in task or "_task_hash" in task)


def reader(file: ExportFile) -> Reader:
    options = file.options

    def read(task: Record) -> Iterator[Submission]:
        example = field_of(options.chosen.get("example", "_input_hash"), task, task.get("meta"))
        example = as_id(example, "example").removesuffix(".0")
        if not (versions := task.get("versions")):
            yield _submission(example, task, _session(task), options)
            return
        # A review: the versions are the workers' answers, and the top level is the decision.
        shared = {key: task[key] for key in ("options", "label") if key in task}
        decision = task | {"_view_id": _view_of(versions[0]) or task.get("view_id")}
        yield replace(_submission(example, decision, None, options), worker=None, is_gold=True)
        for version in versions:
            for session in version.get("sessions") or [_session(version)]:
                yield _submission(example, shared | version, session, options)

    return read


def _session(task: Record) -> str | None:
    return task.get("_annotator_id") or task.get("_session_id")


def _submission(
    example: str, task: Record, session: str | None, options: ReadOptions
) -> Submission:
    """Hold the task. What it asks depends on the other tasks, so ``select`` reads its answers."""
    worker = as_worker(session)
    if options.worker_from and _START_TIME.fullmatch(worker):
        worker = UNNAMED
    time = task.get("_timestamp")
    time = time.partition(".")[0].zfill(20) if isinstance(time, str) else None
    cause = status_cause(task["answer"], _CAUSES) if task.get("answer") else "unanswered"
    return Submission(example, worker, cause=cause, time=time, details=task)


def select(submissions: list[Submission], options: ReadOptions, name: str) -> list[Submission]:
    workers = dict.fromkeys(each.worker for each in submissions if each.worker)
    times = [worker for worker in workers if _START_TIME.fullmatch(worker)]
    if times and not (options.worker_from or options.wants_gold):
        options.notes.append(
            f"The workers {listing(times, 2)} are start times, new for each run of Prodigy. If "
            "each person has their own file, pass "
            f"{suggest_worker_from(s.file for s in submissions)}."
        )
    return _answers_of(submissions, options)


def _view_of(task: Record) -> str:
    view = task.get("_view_id")
    return (task.get("view_id") if view == "review" else view) or ""


def _answers_of(submissions: Sequence[Submission], options: ReadOptions) -> list[Submission]:
    """Read the task that each submission holds."""
    tasks = [each.details for each in submissions]
    fields = _typed_fields(tasks)
    blocks = [task for task in tasks if _view_of(task) == "blocks"]
    n_typed = sum(any(task.get(key) for key in fields) for task in blocks)
    # In blocks, "accept" only means "saved", unless there is nothing else to give.
    blocks_are_binary = 2 * n_typed < len(blocks) and not any(map(_marks, blocks))
    blocks_are_binary &= any(task.get("answer") == "reject" for task in blocks)
    scripted = _scripted_fields(tasks, options)
    work: list[Submission] = []
    binary: list[Submission] = []
    for each in submissions:
        task, view, cause = each.details, _view_of(each.details), each.cause
        marks = _marks(task)
        if options.kind == "spans" and not view and "tokens" in task:  # Old files omit empty lists.
            marks.setdefault("spans", [])
        answers = marks | {key: typed_text(task[key]) for key in fields if key in task}
        has_options = "options" in task or isinstance(task.get("accept"), list)
        if has_options:
            answers[QUESTION] = answer_of(task.get("accept"))
        elif sorted(map(str, _mapping(task).values())) == ["accept", "reject"]:
            answers["answer"], cause = _compared(task), None if cause == "rejected" else cause
        elif not (view in ("text_input", "relations") or marks):
            is_sure = view != "blocks" or blocks_are_binary or isinstance(task.get("label"), str)
            verdict = {"answer": answer_of(task.get("answer"))}
            binary.append(
                replace(each, answers=verdict, cause=None if cause == "rejected" else cause)
            )
            binary[-1].on_request = () if is_sure else ["answer"]
        extra = {
            key: (typed_text if isinstance(task[key], str) and view != "html" else answer_of)(
                task[key]
            )
            for key in _other_fields(task, view, answers, (str, bool, list))
        }
        if answers or view in ("blocks", "text_input", "relations") or extra.keys() & scripted:
            work.append(replace(each, answers=answers | extra, cause=cause, on_request=list(extra)))
            work[-1].page = None if has_options and view != "blocks" else view
    chosen = [each for each in work if QUESTION in each.answers]
    read_options(chosen, [_option_texts(each.details) for each in chosen], options)
    _separate_tasks([each for each in work if not _marks(each.details)])
    return work + list(_binary_questions(binary, options))


def _marks(task: Record) -> dict[str, Answer]:
    """Read what a worker has marked. In a binary task, spans are only shown."""
    view = _view_of(task)
    is_open = view in ("blocks", "relations") or (not view and "tokens" in task)
    if view == "blocks" and isinstance(task.get("label"), str) and "tokens" not in task:
        is_open = False
    keys: list[str] = ["spans", "relations"] if is_open else []
    marks = {key: answer_of(task[key]) for key in keys if key in task}
    if "audio_spans" in task and (is_open or view == "audio_manual"):
        marks["audio_spans"] = [Other("time ranges")]
    elif view.endswith("_manual"):
        marks["spans"] = answer_of(task.get("spans"))
    return marks


def _typed_fields(tasks: Sequence[Record]) -> list[str]:
    """Name the text fields. A block's own name is not saved, but workers differ in it."""
    named = [task["field_id"] for task in tasks if isinstance(task.get("field_id"), str)]
    blocks = [task for task in tasks if _view_of(task) == "blocks" and "versions" not in task]
    varying = varying_fields(blocks, "_task_hash")
    found = [key for task in blocks for key in _other_fields(task, "blocks", {}) if key in varying]
    return list(dict.fromkeys([*named, *_TYPED, *found]))


def _scripted_fields(tasks: Sequence[Record], options: ReadOptions) -> set[str]:
    """Find where a page of the user's own HTML saves its answers, which nothing in it declares."""
    pages = [task for task in tasks if _view_of(task) == "html"]
    fields = {key for task in pages for key in _other_fields(task, "html", {}, (str, bool, list))}
    if wanted := wanted_question(options):
        return fields & {wanted}
    varying = sorted(fields & varying_fields(pages, "_task_hash"))
    if varying and not any(task.get("answer") == "reject" for task in pages):
        options.notes.append(
            f"No task was rejected, but workers differ in {listing(varying)}. If that is their "
            f"answer, pass {option('question', varying[0])}."
        )
    return set()


def _other_fields(
    task: Record, view: str, answers: dict[str, Answer], types: tuple[type, ...] = (str,)
) -> list[str]:
    if view not in ("blocks", "text_input", "html"):
        return []
    names = (key for key, value in task.items() if isinstance(value, types) and key not in answers)
    return [
        key for key in names if key not in _KNOWN and not key.startswith(("_", "field_", "view"))
    ]


def _option_texts(task: Record) -> dict[str, str]:
    """Map each option's id to what it showed."""
    texts = {}
    for each in task.get("options") or ():
        if isinstance(each, dict) and (ids := answer_of(each.get("id"))):
            shown = each.get("text") or each.get("html") or each.get("image") or each.get("audio")
            texts[str(ids[0])] = str(shown or ids[0])
    return texts


def _mapping(task: Record) -> Record:
    return task["mapping"] if isinstance(task.get("mapping"), dict) else {}


def _compared(task: Record) -> Answer:
    """Read the view ``compare``, whose ``mapping`` says which output each button stands for."""
    (left, button), (right, _) = task["mapping"].items()
    return [Comparison(left, right, "left" if button == task.get("answer") else "right")]


def _shown(task: Record) -> str:
    spans = [span for span in task.get("spans") or () if "start" in span and "end" in span]
    return " ".join(f"{s['start']}-{s['end']} {s.get('label') or ''}".strip() for s in spans)


def _separate_tasks(submissions: Sequence[Submission]) -> None:
    """Where one question is asked of several parts of an input, each part is an example."""
    parts: dict[Any, set[str]] = {}
    for each in submissions:
        parts.setdefault((each.example, *each.answers), set()).add(_shown(each.details))
    if any(len(shown) > 1 for shown in parts.values()):
        for each in submissions:
            each.example = f"{each.example}/{_shown(each.details)}".removesuffix("/")
    found: dict[Any, set[Any]] = {}
    for each in submissions:
        task = each.details
        key = each.example, task.get("_input_hash"), *each.answers
        found.setdefault((each.worker, key), set()).add(task.get("_task_hash"))
        asked = str(task.get("label")), frozenset(_option_texts(task).values())
        found.setdefault(key, set()).add(asked)
    if any(len(tasks) > 1 for tasks in found.values()):
        for each in submissions:
            each.example = f"{each.example}/{each.details.get('_task_hash')}"


def _binary_questions(submissions: list[Submission], options: ReadOptions) -> Iterator[Submission]:
    """Each label that is proposed for a yes or no is a question, if an input has several."""
    labels = [str(each.details.get("label") or "answer") for each in submissions]
    for each, label in zip(submissions, labels, strict=True):
        each.answers = {label: each.answers["answer"]}
    _separate_tasks(submissions)
    asked = {(each.example, label) for each, label in zip(submissions, labels, strict=True)}
    wanted = wanted_question(options)
    if options.kind == "tags" and wanted in (None, "answer") and {*labels} != {"answer"}:
        yield from _accepted_labels(submissions)
    elif wanted in (None, "answer") and len(asked) == len({example for example, _ in asked}):
        for each, label in zip(submissions, labels, strict=True):
            yield replace(each, answers={"answer": each.answers[label]})
    else:
        yield from submissions


def _accepted_labels(submissions: Sequence[Submission]) -> Iterator[Submission]:
    """Give one set per worker and example: the labels whose last answer was yes."""
    groups: dict[Any, tuple[Submission, dict[str, Answer]]] = {}
    for each in sorted(submissions, key=lambda each: each.time or ""):
        if each.cause:
            yield replace(each, answers={"answer": []})
        else:
            groups.setdefault((each.worker, each.example), (each, {}))[1].update(each.answers)
    for first, verdicts in groups.values():
        accepted: Answer = [label for label, verdict in verdicts.items() if verdict == ["accept"]]
        yield replace(first, answers={"answer": accepted})
