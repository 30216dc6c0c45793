"""Telling questions apart, and naming them, by their wording."""

import re
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher


def short_name(wording: str, taken: Collection[str]) -> str:
    """Name a question by its wording, in a form that is easy to copy from a message."""
    name = " ".join(re.sub(r"""['"`\\,*#]""", "", wording).split())[:60].strip()
    numbered = (f"{name} ({n})" if n > 1 else name for n in range(1, len(taken) + 2))
    return next(each for each in numbered if each not in taken)


def question_names(asked: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Name each pair of key and wording. A key that stands for one question is its name.

    >>> list(question_names([("T0", "Birds?"), ("T0", "Fish?"), ("T1", "Day?")]).values())
    ['T0: Birds?', 'T0: Fish?', 'T1']
    """
    wordings: dict[str, list[str]] = {}
    for key, wording in dict.fromkeys(asked):
        wordings.setdefault(key, []).append(wording)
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
    return names


def _is_reworded(first: str, second: str) -> bool:
    """Whether two wordings differ only in spelling, or in sentences added at the end."""
    words, others = (re.findall(r"\w+", text.casefold()) for text in (first, second))
    if len(words) == len(others):
        pairs = zip(words, others, strict=True)
        return all(a == b or SequenceMatcher(None, a, b).ratio() >= 0.8 for a, b in pairs)
    short, long = sorted((first.strip(), second.strip()), key=len)
    return long.startswith(short) and (short[-1:] in ".?!" or long[len(short)] == "\n")
