"""What the numbers of the report on classes mean, in plain sentences."""

from collections.abc import Iterator

import polars as pl

from crowdframe._messages import counted
from crowdframe.report.audit import CONFIDENT, PROMISE, Audit
from crowdframe.report.formatting import fixed, percent, quoted
from crowdframe.report.overview import spelling_problems
from crowdframe.report.sentences import (
    ACT,
    ENOUGH_GOLD,
    GOOD,
    NO_OVERLAP,
    RELIABLE,
    TENTATIVE,
    WATCH,
    Finding,
    about_workers,
    agreement_finding,
    alpha_sentence,
    tone_of,
    top_findings,
)
from crowdframe.report.verdicts import CONTRARY, FINE, RULE, SPAM, UNJUDGED, WEAK

_MOSTLY = 0.8


def findings(audit: Audit) -> list[Finding]:
    """List the findings for the top of the report."""
    parts = _scale, _consensus, _decisions, _agreement, _workers, _rules, _pairs, _queue
    return top_findings(audit.summary["n_labels"], (part(audit) for part in parts), problems(audit))


def problems(audit: Audit) -> list[tuple[str, str]]:
    """List the problems in the data itself, each with its consequence."""
    unjudged = audit.flagged(UNJUDGED).filter(
        pl.col("n_labels") > 0, pl.col("merged_with").is_null()
    )
    found = audit.overview.problems(unjudged.height)
    if audit.summary["n_classes"] == 1:
        found.append(("Every response is the same class.", "Agreement cannot be measured."))
    return found + spelling_problems(audit.crowd.classes, "classes")


def _scale(audit: Audit) -> Iterator[Finding]:
    if audit.looks_like_ratings:
        detail = (
            f"They were treated as {audit.summary['n_classes']:,} unrelated classes, so a near "
            "miss counts as wrong, and the accuracies on this page are too low. If they are "
            'ratings, make the report with kind="ratings" (--kind ratings).'
        )
        yield Finding(ACT, "agreement", "The labels look like ratings on a scale.", detail)


def _consensus(audit: Audit) -> Iterator[Finding]:
    if audit.scores is None:
        sure = float((audit.confidence >= CONFIDENT).mean())
        yield Finding(
            tone_of(sure, 0.85, 0.6),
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
    if (use := audit.gold_use) and use["use"] == "learned":
        detail += (
            f" If the method may learn from those answers, it gets {percent(use['accuracy'])} right"
            " in cross-validation."
        )
    checked = counted(audit.n_gold, "example")
    headline = (
        f"The consensus is right on {percent(accuracy)} of the {checked} with a known answer."
    )
    yield Finding(tone_of(accuracy, 0.9, 0.75), "consensus", headline, detail)


def _decisions(audit: Audit) -> Iterator[Finding]:
    if audit.nonrandom_reason:
        detail = (
            f"The reason: {audit.nonrandom_reason}. So the accuracy above may not hold for the "
            "other examples, and the true shares of the classes cannot be estimated."
        )
        headline = "The known answers do not look like a random sample."
        yield Finding(WATCH, "consensus", headline, detail)
    if audit.prevalence is None or audit.n_gold < ENOUGH_GOLD:
        return
    counts = dict(audit.classes.select("label", "n_examples").rows())
    rows = audit.prevalence.rows(named=True)
    for row in rows:
        row["found"] = counts.get(row["label"], 0) / audit.crowd.n_examples
    worst = max(rows, key=lambda row: max(row["low"] - row["found"], row["found"] - row["high"]))
    is_off = not worst["low"] - 0.02 <= worst["found"] <= worst["high"] + 0.02
    row = worst if is_off else rows[0]
    headline = f"The true share of {quoted([row['label']])} is about {percent(row['share'])}."
    detail = f"The consensus gives that class to {percent(row['found'])} of the examples"
    detail += ", so do not count its labels to get the share." if is_off else "."
    if audit.n_without_gold:
        detail = f"The 95% interval is {percent(row['low'])} to {percent(row['high'])}. {detail}"
    yield Finding(WATCH if is_off else GOOD, "prevalence", headline, detail)

    if not audit.n_without_gold:
        return
    reached = [accuracy for accuracy, n in audit.acceptable.items() if n]
    if not reached:
        detail = (
            f"The known answers cannot show an accuracy of {percent(min(audit.acceptable))}, even "
            "for the surest labels. Collect more known answers, or more responses."
        )
        yield Finding(WATCH, "accept", "No label can be accepted unchecked.", detail)
        return
    share = audit.acceptable[max(reached)] / audit.n_without_gold
    headline = f"{percent(share).capitalize()} of the other labels can be accepted unchecked."
    detail = (
        f"These are the surest ones. With a probability of {percent(PROMISE)}, at least "
        f"{percent(max(reached))} of them are right."
    )
    yield Finding(
        GOOD if max(reached) >= 0.9 and share >= 0.5 else WATCH, "accept", headline, detail
    )


def _agreement(audit: Audit) -> Iterator[Finding]:
    alpha, observed = audit.agreement["alpha"], audit.agreement["observed"]
    if observed is None:
        yield NO_OVERLAP
    if alpha is None:
        return
    same = f"Two workers give the same label {percent(observed)} of the time."
    detail = f"{same} {alpha_sentence(alpha, audit.level_name)}"
    if audit.looks_like_scale:
        ordinal = audit.ordinal_agreement["alpha"]
        advice = 'level="ordinal" (--level ordinal)'
        if audit.looks_like_ratings:
            advice = 'kind="ratings"'
        finding = agreement_finding(
            ordinal,
            f"{alpha_sentence(ordinal, 'ordinal')} If the classes have no order, it is "
            f'{fixed(alpha)} (nominal). {same} Choose with {advice} or level="nominal".',
        )
        yield finding._replace(headline=f"If the classes are a scale, t{finding.headline[1:]}")
    elif alpha < TENTATIVE and audit.agreement["gwet_ac1"] >= _MOSTLY:
        detail += (
            " It is low because one class has most of the answers, so much of this agreement could "
            "be chance. Gwet's AC1, which is made for such data, is "
            f"{fixed(audit.agreement['gwet_ac1'])}. "
            "To see if the workers can tell the classes apart, add examples of the rare ones."
        )
        yield Finding(
            WATCH, "agreement", "The workers mostly agree, but mainly on one class.", detail
        )
    else:
        if alpha < RELIABLE:
            cleaned = audit.alpha_without_flagged
            if cleaned is not None:
                detail += f" Without the poor workers named below it would be {fixed(cleaned)}."
            if (alpha if cleaned is None else cleaned) < TENTATIVE and audit.flagged(
                RULE
            ).is_empty():
                detail += " The task may be too vague or too hard" + _worst_confusion(audit)
        yield agreement_finding(alpha, detail)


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
    for verdict, *words in cases:
        yield from about_workers(audit.flagged(verdict), audit.summary["n_labels"], *words)
    if audit.flagged(SPAM, CONTRARY, WEAK).is_empty() and audit.flagged(FINE).height:
        detail = f"The typical worker is right {percent(audit.typical_accuracy)} of the time."
        yield Finding(GOOD, "workers", "No worker stands out as poor.", detail)


def _rules(audit: Audit) -> Iterator[Finding]:
    n_labels = audit.summary["n_labels"]
    advice = (
        "Each gives one class, and the other workers favour that class on its examples. A person "
        "who was shown mostly one class looks the same. Rules tend to make mistakes together, so "
        "test them on known answers."
    )
    rules = audit.with_role("rule")
    rest = "like a labelling rule" if rules.height == 1 else "like labelling rules"
    yield from about_workers(rules, n_labels, WATCH, "behaves|behave", rest, advice)
    advice = (
        "The consensus does not use their answers."
        if audit.method == "auto"
        else ("The method “auto” would not use their answers.")
    )
    rest = "the same class to nearly every example"
    yield from about_workers(audit.with_role("constant"), n_labels, ACT, "gives|give", rest, advice)


def _pairs(audit: Audit) -> Iterator[Finding]:
    if groups := audit.suspect_groups:
        detail = f"{_groups(groups)} may be copies of one model, or accounts of one person. "
        merged = audit.merged_groups if audit.method == "auto" else []
        if sorted(map(len, merged)) == sorted(map(len, groups)):
            detail += "Each group was merged into one vote, so its extra responses add nothing."
        else:
            if merged:
                detail += f"{_groups(merged)} were merged into one vote per group. "
            detail += (
                f"{'The others may' if merged else 'If so, they'} get several votes for one "
                "opinion, which makes the confidence here too high. Test them on known answers."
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
    detail += " in the consensus above, with no known answer." if audit.n_gold else "."
    headline = f"{counted(audit.queue.height, 'example')} would benefit from another label."
    yield Finding(WATCH, "queue", headline, f"{detail} The review queue says where to start.")
