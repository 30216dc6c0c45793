"""From Zooniverse's tasks to questions: reused keys, shortcuts, dropdowns and follow-ups."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.answers import Answer
from crowdframe.io.platforms.submissions import Submission, short_name

_SELECT = "select:"


@dataclass(slots=True)
class Task:
    """One task of one classification."""

    key: str
    wording: str
    is_list: bool
    items: list[tuple[str, str, Answer]]
    """Each a sub-question or "", the part of the subject that it is about or "", and an answer."""

    @property
    def is_empty(self) -> bool:
        return not any(answer for _, _, answer in self.items)


def read_tasks(
    submissions: Sequence[Submission], tasks: Sequence[list[Task]], options: ReadOptions
) -> list[Submission]:
    """Give each submission its answers, and add one for each part of a subject that has several."""
    _rename_reused_keys([task for row in tasks for task in row])
    shortcuts = _shortcuts(tasks)
    rows = [_answers(row, shortcuts, options) for row in tasks]
    parts: dict[tuple[str, str], dict[str, None]] = {}
    divided: set[tuple[str, str]] = set()
    for each, (answers, _) in zip(submissions, rows, strict=True):
        for question, by_part in answers.items():
            found = parts.setdefault((each.example, question), {})
            found |= dict.fromkeys(filter(None, by_part))
            # Volunteers may differ on the one species in a photo, but two frames are two images.
            if len(by_part) > 1 or (len(found) > 1 and next(iter(found)).startswith("frame ")):
                divided.add((each.example, question))
    added = []
    for each, (answers, on_request) in zip(submissions, rows, strict=True):
        each.on_request = on_request
        for question, by_part in answers.items():
            if (each.example, question) not in divided:
                each.answers[question] = [item for answer in by_part.values() for item in answer]
                continue
            for part in parts[each.example, question]:
                if part in by_part or part.startswith("frame "):
                    example = f"{each.example}/{part.removeprefix('frame ')}"
                    answer = {question: by_part.get(part, [])}
                    added.append(replace(each, example=example, answers=answer, page=question))
        if answers and not each.answers:
            each.worker, each.is_gold = None, False
    return [*submissions, *added]


def _answers(
    tasks: Sequence[Task], shortcuts: dict[str, str], options: ReadOptions
) -> tuple[dict[str, dict[str, Answer]], set[str]]:
    """Give the answers by question and part, and the questions that only follow from others."""
    answers: dict[str, dict[str, Answer]] = {}
    on_request = set(shortcuts)
    for task in tasks:
        selects: Counter[str] = Counter()
        for sub, part, answer in task.items:
            question = f"{task.key}.{sub.removeprefix(_SELECT)}" if sub else task.key
            if sub.startswith(_SELECT):
                selects[sub] += 1
                question += f" ({selects[sub]})" if selects[sub] > 1 else ""
            elif sub and options.kind != "ratings":
                on_request.add(question)
            answers.setdefault(question, {}).setdefault(part, []).extend(answer)
        if not selects:
            answers.setdefault(task.key, {})
    for shortcut, main in shortcuts.items():
        is_used = main in answers and not any(answers[main].values()) and answers.get(shortcut)
        if is_used and options.kind not in ("spans", "boxes"):  # There, no mark says the same.
            answers[main] = answers[shortcut]
    return answers, on_request


def _shortcuts(rows: Sequence[list[Task]]) -> dict[str, str]:
    """Map each task such as "Nothing here" to its main task, which is empty when it is ticked."""
    choices: dict[str, set[object]] = {}
    is_worded: set[str] = set()
    n_ticked: Counter[str] = Counter()
    beside: dict[str, Counter[str]] = {}
    drawn = {
        t.key
        for row in rows
        for t in row
        if any(part.startswith("frame ") for _, part, _ in t.items)
    }
    for row in rows:
        empty = [task.key for task in row if task.is_empty]
        for position, task in enumerate(row):
            if task.is_empty:
                continue
            items = [item for sub, _, answer in task.items for item in answer]
            choices.setdefault(task.key, set()).update(items)
            n_ticked[task.key] += 1
            if task.wording:
                is_worded.add(task.key)
            if task.is_list and not any(sub for sub, _, _ in task.items) and task.key not in drawn:
                # The main task is shown first, so the nearest one before is the likeliest.
                before = [t.key for t in reversed(row[:position]) if t.key in empty]
                beside.setdefault(task.key, Counter()).update(
                    before or ([] if task.wording else empty)
                )
    found: dict[str, str] = {}
    for key, mains in beside.items():
        for main, count in mains.most_common(1):
            is_alike = len(choices[key]) == 1 or (key not in is_worded and len(choices[key]) <= 5)
            if is_alike and count >= 0.9 * n_ticked[key] and found.get(main) != key:
                found[key] = main
    return found


def _rename_reused_keys(tasks: Sequence[Task]) -> None:
    """Add the wording to a key that another version of the workflow uses for another question."""
    wordings: dict[str, dict[str, None]] = {}
    for task in tasks:
        if task.wording:
            wordings.setdefault(task.key, {})[task.wording] = None
    names: dict[tuple[str, str], str] = {}
    for key, found in wordings.items():
        distinct: dict[str, str] = {}
        for wording in found:
            same = next((other for other in distinct if _is_reworded(other, wording)), wording)
            if same not in distinct:
                distinct[same] = short_name(wording, distinct.values())
            names[key, wording] = f"{key}: {distinct[same]}"
        if len(distinct) == 1:
            names |= {(key, wording): key for wording in found}
    for task in tasks:
        task.key = names.get((task.key, task.wording), task.key)


def _is_reworded(first: str, second: str) -> bool:
    """Whether two wordings differ only in spelling, or in sentences added at the end."""
    words, others = (re.findall(r"\w+", text.casefold()) for text in (first, second))
    if len(words) == len(others):
        pairs = zip(words, others, strict=True)
        return all(a == b or SequenceMatcher(None, a, b).ratio() >= 0.8 for a, b in pairs)
    short, long = sorted((first.strip(), second.strip()), key=len)
    return long.startswith(short) and (short[-1:] in ".?!" or long[len(short)] == "\n")
