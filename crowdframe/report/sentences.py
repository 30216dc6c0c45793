"""The findings that every kind of report words alike."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from crowdframe._messages import counted
from crowdframe.report.formatting import fixed, percent, quoted

GOOD, WATCH, ACT = "good", "watch", "act"
RELIABLE, TENTATIVE = 0.8, 0.667
"""Krippendorff's thresholds for alpha."""
ENOUGH_GOLD = 30


class Finding(NamedTuple):
    tone: str
    section: str
    headline: str
    detail: str


NO_RESPONSES = Finding(ACT, "data", "There are no responses.", "Check the file and its columns.")
NO_OVERLAP = Finding(
    ACT,
    "agreement",
    "Agreement cannot be measured.",
    "No example has two workers. Have some examples labelled twice.",
)


def tone_of(value: float, good: float, fair: float) -> str:
    """Grade a figure for which higher is better."""
    return GOOD if value >= good else WATCH if value >= fair else ACT


def alpha_sentence(alpha: float, level: str) -> str:
    """State alpha with its level of measurement or its distance."""
    return (
        f"Krippendorff's alpha ({level}) is {fixed(alpha)}, where 0 is chance and "
        f"{fixed(RELIABLE)} counts as reliable."
    )


def agreement_finding(alpha: float, detail: str) -> Finding:
    """Grade the agreement by alpha."""
    tone = tone_of(alpha, RELIABLE, TENTATIVE)
    verdict = {GOOD: "agree well", WATCH: "agree only moderately", ACT: "often disagree"}[tone]
    return Finding(tone, "agreement", f"The workers {verdict}.", detail)


def about_workers(
    workers: pl.DataFrame, n_labels: int, tone: str, verbs: str, rest: str, advice: str
) -> Iterator[Finding]:
    """Name these workers, if there are any, with their share of all ``n_labels`` responses."""
    if workers.height:
        share = percent(int(workers["n_labels"].sum()) / n_labels)
        who = f"Worker{'s' * (workers.height > 1)} {quoted(workers['worker'].to_list())}"
        headline = f"{counted(workers.height, 'worker', verbs)} {rest}."
        yield Finding(tone, "workers", headline, f"{who} gave {share} of the responses. {advice}")


def top_findings(
    n_labels: int, parts: Iterable[Iterable[Finding]], problems: list[tuple[str, str]]
) -> list[Finding]:
    """Join the findings of each part and the problems. Without responses, no part is read."""
    if not n_labels:
        return [NO_RESPONSES]
    return [*(finding for part in parts for finding in part), *_about_problems(problems)]


def _about_problems(problems: list[tuple[str, str]]) -> Iterator[Finding]:
    """Sum up the problems in the data, if there are any."""
    if problems:
        detail = " ".join(problem for problem, _ in problems[:2])
        yield Finding(WATCH, "data", f"The data has {counted(len(problems), 'problem')}.", detail)
