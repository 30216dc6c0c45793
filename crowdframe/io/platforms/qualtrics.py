"""Qualtrics: one row per respondent, under two or three rows of headings."""

import re
from collections.abc import Sequence

import polars as pl

from crowdframe._messages import counted
from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import RawTable, as_text
from crowdframe.io.messages import choose
from crowdframe.io.options import ReadOptions
from crowdframe.io.shaping.roles import column_named
from crowdframe.io.shaping.survey import note_questions, stack_examples
from crowdframe.tables.columns import GOLD_SYNONYMS, candidates, plain_name, spelled_like

_OWN_COLUMNS = re.compile(
    r"startdate|enddate|status|ipaddress|progress|duration\W*inseconds\W*|finished|recordeddate|"
    r"response(id|set)|recipient(lastname|firstname|email)|external(data)?reference|"
    r"location(latitude|longitude|accuracy)|distributionchannel|userlanguage|sc\d+|"
    r"q(recaptcha|relevantid|ballotbox|duplicate|totalduration|url|straightlining|unanswered).*"
)
# Timers, the order of display, details of the browser, and the text beside "Other".
_SIDE_COLUMNS = re.compile(
    r"_((First|Last)[ .]Click|Page[ .]Submit|Click[ .]Count|DO(_.*)?|Browser|Version|"
    r"Operating[ .]System|Resolution|\d+_TEXT)$"
)
_IMPORT_ID = r"^\{.ImportId"
_LOOPED = re.compile(r"X?\d+_(.+?)(?: \(\d+\))?")
# As text, and as the codes of an export with numeric values.
_NOT_REAL = r"^(?i:.*preview.*|survey test|.*spam|1|2|8|9|12|17)$"


def recognises(header: Sequence[str]) -> bool:
    """An export that has been reshaped to a long table is read as one."""
    names = set(map(plain_name, header))
    if "responseid" not in names or all(
        candidates(header, role, GOLD_SYNONYMS) for role in GOLD_SYNONYMS
    ):
        return False
    has_dates = len(names & {"startdate", "enddate", "finished"}) > 1
    return has_dates or any(re.match(r"(\d+_)?Q(ID)?\d", name) for name in header)


def read(raw: RawTable, options: ReadOptions) -> RawTable:
    ids = column_named(raw, "ResponseId", "the id of a response")
    worker = column_named(raw, options.chosen.get("worker", ids), "worker")
    is_heading = _is_heading(as_text(raw.frame[ids]).fill_null(""))
    headings = raw.keep(is_heading).frame
    raw = _without_tests(raw.keep(~is_heading), options)
    names = [c.name for c in headings if c.name != worker and _is_question(c)]
    return stack_examples(raw, worker, _one_question(names, raw, options), options)


def _is_heading(ids: pl.Series) -> pl.Series:
    """Flag the rows of wording, which is in the account's language, and of import ids."""
    is_import, is_response = ids.str.contains(_IMPORT_ID), ids.str.starts_with("R_")
    is_first = pl.int_range(len(ids), eager=True) == 0
    is_wording = is_import.shift(-1, fill_value=False) | (is_first & is_response.any())
    return is_import | (is_wording & ~is_response) | ids.str.contains("^(?i:response ?id)$")


def _is_question(headings: pl.Series) -> bool:
    """Embedded data, such as a participant's code, has no question id in the third row."""
    if _OWN_COLUMNS.fullmatch(plain_name(headings.name)) or _SIDE_COLUMNS.search(headings.name):
        return False
    return not any(
        "ImportId" in cell and "QID" not in cell for cell in as_text(headings).drop_nulls()
    )


def _without_tests(raw: RawTable, options: ReadOptions) -> RawTable:
    for name in spelled_like("Status", raw.frame.columns)[:1]:
        is_test = as_text(raw.frame[name]).str.contains(_NOT_REAL).fill_null(False)
        if is_test.any():
            options.notes.append(
                f"Left out {counted(int(is_test.sum()), 'response')} marked as a preview or spam."
            )
            raw = raw.keep(~is_test)
    return raw


def _one_question(names: list[str], raw: RawTable, options: ReadOptions) -> list[str]:
    """A loop asks each of its questions about every example, in columns such as ``7_Q2``."""
    looped: dict[str, list[str]] = {}
    for name in names:
        if match := _LOOPED.fullmatch(name):
            looped.setdefault(match[1], []).append(name)
    if options.examples:
        return names
    if not looped:  # The rows of a matrix question are Q2_1, Q2_2 and so on.
        for name in names:
            looped.setdefault(name.partition("_")[0], []).append(name)
        if not options.question:
            note_questions(looped, options)
            return names
    if not looped:
        raise InputError(f"{raw.name} has no questions.")
    return looped[choose("question", options.question, list(looped), raw.name)]
