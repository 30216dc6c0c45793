"""Splitting texts into words, without losing how they were typed."""

import unicodedata
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from crowdframe._typing import Array
from crowdframe.tables.ids import dense_codes

UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"\p{Tibetan}\x{30FC}\x{FF70}"
)
"""The scripts that are written without spaces. Each of their characters counts as a word."""
_SPACES = r"\s\x{200B}\x{FEFF}\x{200E}\x{200F}"


@dataclass(frozen=True)
class Tokens:
    """The words of many texts, end to end. Text ``i`` owns ``offsets[i]:offsets[i + 1]``.

    A token is a word with the spaces and punctuation before it. Each text ends in a token with an
    empty word, whose code is 0, so a text is exactly its tokens joined.
    """

    offsets: Array
    words: Array
    """Each token's word, folded: words that differ only in case or Unicode form share a code."""
    spellings: Array
    separators: Array
    vocabulary: pl.Series
    spelling_texts: pl.Series
    separator_texts: pl.Series

    @classmethod
    def of(cls, texts: pl.Series, punctuation_in_words: bool = False) -> Self:
        """Split texts that are not null."""
        between = _SPACES if punctuation_in_words else _SPACES + r"\p{P}"
        # A letter is added to carry the closing punctuation, and taken off again below.
        lists = (texts + " x").str.extract_all(_token_pattern(between))
        offsets = offsets_of(lists.list.len().to_numpy())
        codes, typed = dense_codes(lists.explode(empty_as_null=False))
        closing, last = np.unique(codes[offsets[1:] - 1], return_inverse=True)
        codes[offsets[1:] - 1] = len(typed) + last
        typed = pl.concat([typed, typed.gather(closing).str.head(-2)])
        before = typed.str.extract(f"^[{between}]*", 0)
        separators, separator_texts = dense_codes(before)
        spellings, spelling_texts = dense_codes(typed.str.strip_prefix(before))
        words, vocabulary = dense_codes(pl.Series(map(_fold, spelling_texts), dtype=pl.String))
        per_token = np.array([words[spellings], spellings, separators], np.int64).take(codes, 1)
        words, spellings, separators = per_token
        return cls(
            offsets, words, spellings, separators, vocabulary, spelling_texts, separator_texts
        )

    @property
    def lengths(self) -> Array:
        """The number of words in each text."""
        return np.diff(self.offsets) - 1


def _token_pattern(between: str) -> str:
    """Separators, then a character with its marks, or a word with its inner apostrophes."""
    character = rf"[{UNSPACED}--{between}][\p{{M}}\x{{FF9E}}\x{{FF9F}}]*"
    letters = f"[^{between}{UNSPACED}]+"
    return f"[{between}]*(?:{character}|{letters}(?:['\u2019]{letters})*)"


def _fold(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().replace("\u2019", "'")


def offsets_of(sizes: Array) -> Array:
    """Where runs of these sizes start and end, when they lie end to end."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def ranges(starts: Array, sizes: Array) -> Array:
    """Join the ranges that begin at ``starts`` and have ``sizes``."""
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)


def joined(pieces: pl.Series, offsets: Array) -> list[str]:
    """Join each run of pieces into one text."""
    whole = pieces.str.join("").item()
    return cut(whole, offsets_of(pieces.str.len_chars().to_numpy())[offsets])


def cut(text: str, offsets: Array) -> list[str]:
    """Cut a text at the offsets."""
    bounds = offsets.tolist()
    return list(map(text.__getitem__, map(slice, bounds, bounds[1:])))
