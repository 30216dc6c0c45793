"""What the audit's numbers mean, in plain sentences."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from crowdframe._messages import counted
from crowdframe.report.audit import (
    CONFIDENT,
    CONTRARY,
    ENOUGH_GOLD,
    FINE,
    SPAM,
    UNJUDGED,
    WEAK,
    Audit,
)
from crowdframe.report.formatting import fixed, percent, quoted

GOOD, WATCH, ACT = "good", "watch", "act"
_RELIABLE, _TENTATIVE = 0.8, 0.667
"""Krippendorff's thresholds for alpha."""


class Finding(NamedTuple):
    tone: str
    section: str
    headline: str
    detail: str


def findings(audit: Audit) -> list[Finding]:
    """List the findings for the top of the report."""
    if not audit.summary["n_labels"]:
        return [Finding(ACT, "data", "There are no responses.", "Check the file and its columns.")]
    parts = _consensus, _agreement, _workers, _pairs, _queue, _data
    return [finding for part in parts for finding in part(audit)]


def problems(audit: Audit) -> list[tuple[str, str]]:
    """List the problems in the data itself, each with its consequence."""
    summary = audit.summary
    busiest = audit.workers.top_k(1, by="n_labels").rows(named=True)
    share = busiest[0]["n_labels"] / summary["n_labels"] if summary["n_labels"] else 0
    isolated = audit.flagged(UNJUDGED).filter(pl.col("n_labels") > 0).height
    checks = [
        (summary["n_blank"], "row", "has|have", "a blank label", "They were left out."),
        (summary["n_unlabelled"], "example", "has|have", "no response", "They get no label."),
        (summary["n_repeats"], "response", "comes|come",
         "from a worker who had already answered that example",
         "Agreement and the workers' scores count such a worker once."),
        (audit.n_single, "example", "has|have", "only one worker", "Mistakes there go unnoticed."),
        (isolated, "worker", "shares|share", "no example with others",
         "Their accuracy is unknown."),
        (audit.n_unanswered_gold, "gold example", "has|have", "no response", "They were left out."),
    ]  # fmt: skip
    found = [(f"{counted(n, noun, verbs)} {rest}.", so) for n, noun, verbs, rest, so in checks if n]
    if summary["n_workers"] >= 10 and share > 0.25:
        who = quoted([busiest[0]["worker"]])
        found.append(
            (
                f"{who} gave {percent(share)} of all responses.",
                "The results depend heavily on one worker.",
            )
        )
    if summary["n_classes"] == 1:
        found.append(("Every response is the same class.", "Agreement cannot be measured."))
    for spellings in _spellings(audit.crowd.classes)[:3]:
        so = "They were treated as different classes."
        found.append((f"{quoted(spellings)} differ only in case or spacing.", so))
    return found


def _spellings(classes: pl.Series) -> list[list[object]]:
    alike: dict[str, list[object]] = {}
    for label in classes:
        alike.setdefault("".join(str(label).casefold().split()), []).append(label)
    return [group for group in alike.values() if len(group) > 1]


def _tone(value: float, good: float, fair: float) -> str:
    return GOOD if value >= good else WATCH if value >= fair else ACT


def _consensus(audit: Audit) -> Iterator[Finding]:
    if audit.scores is None:
        sure = float((audit.confidence >= CONFIDENT).mean())
        yield Finding(
            _tone(sure, 0.85, 0.6),
            "consensus",
            f"The confidence is at least {percent(CONFIDENT)} on {percent(sure)} of the examples.",
            "That is the model's own estimate, and it cannot see a mistake that all workers make. "
            "A few hundred examples with a known answer would test it.",
        )
        return
    accuracy, stated = audit.scores["accuracy"], audit.scores["confidence"]
    detail = f"A plain majority vote gets {percent(audit.scores['vote'])} right."
    if audit.n_gold < ENOUGH_GOLD:
        detail += " With so few examples, this is only a rough estimate."
    elif stated - accuracy > 0.05:
        detail += f" The model expected {percent(stated)}, so its confidence is too high."
    checked = counted(audit.n_gold, "example")
    headline = (
        f"The consensus is right on {percent(accuracy)} of the {checked} with a known answer."
    )
    yield Finding(_tone(accuracy, 0.9, 0.75), "consensus", headline, detail)


def _agreement(audit: Audit) -> Iterator[Finding]:
    alpha, observed = audit.agreement["alpha"], audit.agreement["observed"]
    if observed is None:
        advice = "No example has two workers. Have some examples labelled twice."
        yield Finding(ACT, "agreement", "Agreement cannot be measured.", advice)
    if alpha is None:
        return
    tone = _tone(alpha, _RELIABLE, _TENTATIVE)
    verdict = {GOOD: "agree well", WATCH: "agree only moderately", ACT: "often disagree"}[tone]
    detail = (
        f"Two workers give the same label {percent(observed)} of the time. Krippendorff's alpha is "
        f"{fixed(alpha)}, where 0 is chance and {fixed(_RELIABLE)} counts as reliable."
    )
    if tone != GOOD:
        cleaned = audit.alpha_without_flagged
        if cleaned is not None:
            detail += f" Without the poor workers named below it would be {fixed(cleaned)}."
        if (alpha if cleaned is None else cleaned) < _TENTATIVE:
            detail += " The task may be too vague or too hard" + _worst_confusion(audit)
    yield Finding(tone, "agreement", f"The workers {verdict}.", detail)


def _worst_confusion(audit: Audit) -> str:
    mistakes = audit.confusion.filter(pl.col("true_label") != pl.col("label"))
    if mistakes.is_empty():
        return "."
    worst = mistakes.sort("count", descending=True, maintain_order=True).row(0, named=True)
    true, given = quoted([worst["true_label"]]), quoted([worst["label"]])
    return f": the most common mistake is to answer {given} where {true} is true."


def _workers(audit: Audit) -> Iterator[Finding]:
    cases = [
        (SPAM, ACT, "seems|seem", "to answer without looking",
         "Their answers say almost nothing about the true class. Look at their work before you "
         "pay for more."),
        (CONTRARY, ACT, "is|are", "wrong more often than chance allows",
         "They may have misread the instructions, or swapped two classes."),
        (WEAK, WATCH, "is|are", "clearly less accurate than the rest",
         f"The typical worker is right {percent(audit.typical_accuracy)} of the time."),
    ]  # fmt: skip
    for verdict, tone, verbs, rest, advice in cases:
        if (flagged := audit.flagged(verdict)).height:
            share = percent(int(flagged["n_labels"].sum()) / audit.summary["n_labels"])
            who = f"Worker{'s' * (flagged.height > 1)} {quoted(flagged['worker'].to_list())}"
            detail = f"{who} gave {share} of the responses. {advice}"
            headline = f"{counted(flagged.height, 'worker', verbs)} {rest}."
            yield Finding(tone, "workers", headline, detail)
    if audit.flagged(SPAM, CONTRARY, WEAK).is_empty() and audit.flagged(FINE).height:
        detail = f"The typical worker is right {percent(audit.typical_accuracy)} of the time."
        yield Finding(GOOD, "workers", "No worker stands out as poor.", detail)


def _pairs(audit: Audit) -> Iterator[Finding]:
    if groups := audit.suspect_groups:
        detail = (
            f"{_groups(groups)} may be copies of one model, or accounts of one person. If so, "
            "they get several votes for one opinion, and the confidence here is too high"
        )
        detail += (
            "." if audit.pairs_by_gold else ", as is their accuracy. Test them on known answers."
        )
        headline = f"{sum(map(len, groups)):,} workers make the same mistakes as each other."
        yield Finding(ACT, "pairs", headline, detail)
    if groups := audit.identical_groups:
        detail = (
            f"{_groups(groups)} match on every example, mistakes included, but on too "
            "few to rule out chance. Check that they are not copies of one model."
        )
        headline = f"{sum(map(len, groups)):,} workers gave identical answers."
        yield Finding(WATCH, "pairs", headline, detail)


def _groups(groups: list[list[object]]) -> str:
    first, *others = (quoted(group) for group in groups[:3])
    others += [counted(len(groups) - 3, "more group")] * (len(groups) > 3)
    return f"Workers {first}" + (f" (and also {'; '.join(others)})" if others else "")


def _queue(audit: Audit) -> Iterator[Finding]:
    if audit.queue.is_empty():
        return
    share = audit.queue.height / audit.summary["n_examples"]
    detail = (
        f"That is {percent(share)} of all examples: those under {percent(CONFIDENT)} confidence"
    )
    detail += ", with no known answer." if audit.n_gold else "."
    headline = f"{counted(audit.queue.height, 'example')} would benefit from another label."
    yield Finding(WATCH, "queue", headline, f"{detail} The review queue says where to start.")


def _data(audit: Audit) -> Iterator[Finding]:
    if found := problems(audit):
        detail = " ".join(problem for problem, _ in found[:2])
        yield Finding(WATCH, "data", f"The data has {counted(len(found), 'problem')}.", detail)
