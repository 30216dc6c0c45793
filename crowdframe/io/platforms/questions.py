"""Choosing the question to read, and refusing answers that are not of the kind asked for."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.io.messages import choose, option
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms.answers import Comparison, Ranking, Text, Value, is_number, ranking_of
from crowdframe.io.platforms.pairs import names_a_side
from crowdframe.io.platforms.shapes import Box, Other, Span
from crowdframe.io.platforms.submissions import Submission
from crowdframe.io.shaping.kinds.ratings import rating_in

_FORMS: dict[type, str] = {
    str: "choices",
    Value: "values",
    Text: "free text",
    Span: "spans",
    Box: "boxes",
    Ranking: "rankings",
    Comparison: "comparisons",
}
_KIND_OF_FORM = {
    "spans": "spans",
    "boxes": "boxes",
    "rankings": "preferences",
    "comparisons": "preferences",
    "free text": "texts",
    "choices": "classes",
    "values": "classes",
}
_PLAIN = {"choices", "values", "free text"}
_COMMENT = re.compile(r"comment|feedback|remark|suggestion", re.I)


@dataclass
class Question:
    """What the answers to one question are like."""

    forms: Counter[str] = field(default_factory=Counter)
    texts: set[str] = field(default_factory=set)
    has_several: bool = False
    is_on_request: bool = True

    def fit(self, options: ReadOptions) -> int:
        """Grade the question as one of the kind asked for. 0 cannot be read; the best is chosen."""
        kind, forms = options.kind, self.forms.keys()
        if not forms:
            return 1
        if kind in ("spans", "boxes"):
            return 3 if kind in forms else 0
        if kind == "preferences" and forms & {"rankings", "comparisons"}:
            return 3
        if not forms <= _PLAIN:
            return 0
        texts = self.texts - set(options.null_values)
        if kind == "texts":
            return 4 if "free text" in forms else 3 if self.is_prose else 2
        if kind == "ratings":
            numeric = [is_number(rating_in(text)) for text in texts]
            return 4 if all(numeric) else 3 if 2 * sum(numeric) >= len(texts) else 2
        if "free text" in forms:
            return 0
        if kind == "preferences":
            return 3 if all(map(names_a_side, texts)) else 2
        if kind == "tags" and self.has_several:
            return 4
        return 3 if "choices" in forms else 2

    @property
    def is_prose(self) -> bool:
        """Whether plain answers look typed: most differ, and have several words."""
        n_long = sum(text.count(" ") > 1 for text in self.texts)
        return 2 * n_long > self.forms.total()

    @property
    def is_checkbox(self) -> bool:
        return bool(self.texts) and all(t.lower() in ("true", "false", "on") for t in self.texts)

    @property
    def form(self) -> str:
        """Name the answers by what makes them more than choices."""
        readable = [form for form in _KIND_OF_FORM if form in self.forms and form not in _PLAIN]
        others = [form for form, _ in self.forms.most_common() if form not in _PLAIN]
        return [*readable, *others, "free text" if "free text" in self.forms else "choices"][0]


def wanted_question(options: ReadOptions) -> str | None:
    return options.question or options.chosen.get("label")


def choose_question(submissions: Sequence[Submission], options: ReadOptions, name: str) -> str:
    """Pick the question that was named, or the only one that holds the kind asked for."""
    questions = survey([each for each in submissions if each.worker is not None or each.is_gold])
    questions = questions or survey(submissions)
    wanted = wanted_question(options)
    if not questions:
        return wanted or ""
    if wanted is not None:
        question = _named(wanted, questions, name)
        if not questions[question].fit(options):
            raise _refusal([question], questions, options, name)
        return question
    main = [key for key, question in questions.items() if not question.is_on_request]
    main = [key for key in main if questions[key].forms] or main
    if not main:
        usable = [key for key, question in questions.items() if question.fit(options)]
        if not usable:
            raise _refusal(list(questions), questions, options, name)
        raise _request(usable, questions, name, [key for key in questions if key not in usable])
    fits = {key: questions[key].fit(options) for key in main}
    unfit = [key for key in main if not fits[key]]
    best = [key for key in main if fits[key] == max(fits.values()) > 0]
    structured = [key for key in unfit if questions[key].form not in _PLAIN]
    if structured and options.kind in ("classes", "tags"):
        # Comments are not the real work, nor is a checkbox such as "nothing to mark".
        best = [key for key in best if not (_COMMENT.search(key) or questions[key].is_prose)]
        best = [key for key in best if not questions[key].is_checkbox]
    if not best:
        raise _refusal(unfit, questions, options, name)
    if len(best) > 1:
        raise _request(best, questions, name, structured)
    if others := [key for key in main if key != best[0] and questions[key].form != "free text"]:
        options.notes.append(
            f"Read the question {best[0]!r}, and not {listing(others)}."
            + _other_kinds(structured, questions)
        )
    return best[0]


def survey(submissions: Sequence[Submission]) -> dict[str, Question]:
    """Sum up the answers to each question."""
    questions: dict[str, Question] = {}
    for each in submissions:
        for key, answer in each.answers.items():
            question = questions.get(key) or questions.setdefault(key, Question())
            question.is_on_request &= key in each.on_request
            question.has_several |= len(answer) > 1
            for item in answer:
                question.forms[item.name if isinstance(item, Other) else _FORMS[type(item)]] += 1
                if isinstance(item, str):
                    question.texts.add(item)
    return questions


def _named(wanted: str, questions: Mapping[str, Question], name: str) -> str:
    """Let ``Answer.category.label`` and ``category`` both mean the question ``category.label``."""
    if wanted not in questions:
        wanted = re.sub(r"(?i)^(Answer\.|OUTPUT:|GOLDEN:)", "", wanted)
    if wanted.casefold() in map(str.casefold, questions):
        return choose("question", wanted, list(questions), name)
    part = re.escape(wanted)
    fitting = [key for key in questions if re.search(rf"(?i)^{part}(\.|: )|(\.|: ){part}$", key)]
    fitting = [key for key in fitting if not questions[key].is_on_request] or fitting
    return choose("question", None if fitting else wanted, fitting or list(questions), name)


def _request(
    keys: Sequence[str], questions: Mapping[str, Question], name: str, unfit: Sequence[str] = ()
) -> InputError:
    found = "holds several questions" if len(keys) > 1 else "does not mark its question; it has"
    return InputError(
        f"{name} {found}: {listing(keys, 40)}. Choose one with {option('question')}."
        + _other_kinds(unfit, questions)
    )


def _refusal(
    keys: Sequence[str], questions: Mapping[str, Question], options: ReadOptions, name: str
) -> InputError:
    expected = "choices among classes" if options.kind == "classes" else options.kind
    forms = " and ".join(dict.fromkeys(questions[key].form for key in keys))
    advice = _other_kinds(keys, questions) or " No kind= reads those."
    if usable := [key for key, each in questions.items() if each.fit(options) > 1]:
        advice += f" Or pass {option('question')} with one of {listing(usable, 40)}."
    return InputError(
        f"In {name}, the answers to {listing(keys)} are not {expected}, but {forms}.{advice}"
    )


def _other_kinds(keys: Sequence[str], questions: Mapping[str, Question]) -> str:
    forms = dict.fromkeys(questions[key].form for key in keys)
    return "".join(
        f" To read the {form}, pass {option('kind', kind)}."
        for form, kind in _KIND_OF_FORM.items()
        if form in forms
    )


def find_rankings(submissions: Sequence[Submission], options: ReadOptions, least: int = 3) -> None:
    """Take lists for rankings, and not for ticks, where all workers list the same items."""
    if options.kind == "tags" or all(len(a) < 2 for s in submissions for a in s.answers.values()):
        return
    for key, question in survey(submissions).items():
        if question.forms.keys() != {"choices"} or not question.has_several:
            continue
        answered = [each for each in submissions if each.answers.get(key)]
        orders = {(each.example, tuple(each.answers[key])) for each in answered}
        sets = {(example, frozenset(order)) for example, order in orders}
        n_items = min(len(items) for _, items in sets)
        if n_items < 2 or len(sets) > len({example for example, _ in sets}):
            continue
        is_reordered = len({order for _, order in orders}) > len({items for _, items in sets})
        is_whole = n_items == len(question.texts)
        is_shared = len(answered) > len(sets)
        if options.kind == "preferences" or (
            n_items >= least and is_reordered and (is_whole or is_shared)
        ):
            for each in answered:
                each.answers[key] = ranking_of(each.answers[key])
