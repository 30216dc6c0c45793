"""Prodigy's ``db-out``."""

import re
from collections.abc import Iterator
from dataclasses import replace

from crowdframe._messages import listing
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.identity import suggest_worker_from
from crowdframe.io.platforms.prodigy_tasks import answers_of, view_of
from crowdframe.io.platforms.rows import ExportFile, Reader, Record, status_cause
from crowdframe.io.platforms.submissions import UNNAMED, Submission, as_id, as_worker, field_of

_CAUSES = {"accept": None, "reject": "rejected", "ignore": "skipped"}
_START_TIME = re.compile(r"(.*-)?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")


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
        decision = task | {"_view_id": view_of(versions[0]) or task.get("view_id")}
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
    return answers_of(submissions, options)
