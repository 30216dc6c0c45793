"""Aligning each example's answers with one backbone, and voting on each word."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from crowdframe._typing import Array
from crowdframe.kernels.models import texts as kernels
from crowdframe.texts import edits
from crowdframe.texts.answers import Answers
from crowdframe.texts.tokens import UNSPACED, joined, offsets_of


@dataclass(frozen=True)
class Merged:
    """The winning words, end to end. Example ``i`` owns ``offsets[i]:offsets[i + 1]``."""

    offsets: Array
    tokens: Array
    """For each winning word, one token that voted for it."""
    strings: Array
    columns: Array
    """Each token's column in the alignment."""
    winning_columns: Array
    certainty: Array
    """Per example, the expected share of right words, if the weights are log odds."""


class Aligner:
    """Keeps each answer's alignment, and renews it only if its backbone has changed."""

    def __init__(self, answers: Answers) -> None:
        self.answers = answers
        self.backbones = np.full(len(answers.answered), None)
        self.is_extra = np.zeros(len(answers.letters), np.bool_)
        self.n_missing_before = np.zeros(len(answers.letters), np.int64)

    def columns(self, backbones: Array) -> tuple[Array, Array]:
        """Return each token's column, and where each example's columns start and end.

        Each word of a backbone has a column. Before it are as many more as any answer inserts.
        """
        answers, starts = self.answers, self.answers.tokens.offsets[:-1]
        is_stale = (backbones != self.backbones)[answers.example]
        self.backbones, own, stale = (
            backbones,
            backbones[answers.example],
            is_stale[answers.of_token],
        )
        rows = np.flatnonzero(is_stale & (own != answers.strings))
        extra, missing = edits.insertions_and_deletions(
            own[rows], answers.strings[rows], starts[rows]
        )
        self.is_extra[stale], self.n_missing_before[stale] = False, 0
        self.is_extra[extra] = True
        np.add.at(self.n_missing_before, missing, 1)

        bounds = offsets_of(np.fromiter(map(len, backbones), np.int64, len(backbones)))
        passed = offsets_of(self.n_missing_before + ~self.is_extra)
        slots = passed[:-1] + self.n_missing_before
        slots += (bounds[answers.example] - passed[starts])[answers.of_token]
        extra = np.flatnonzero(self.is_extra)
        run_starts = np.where(np.diff(extra, prepend=-2) > 1, extra, 0)
        place_in_run = extra - np.maximum.accumulate(run_starts)
        widths = np.ones(bounds[-1], np.int64)
        np.maximum.at(widths, slots[extra], place_in_run + 2)
        edges = offsets_of(widths)
        columns = edges[slots + 1] - 1
        columns[extra] = edges[slots[extra]] + place_in_run
        return columns, edges[bounds]


def merge(aligner: Aligner, backbones: Array, weights: Array) -> Merged:
    """Keep each column's heaviest word, unless the answers that have no word there weigh more."""
    answers = aligner.answers
    columns, bounds = aligner.columns(backbones)
    n_columns, own = int(bounds[-1]), weights[answers.of_token]
    example = np.repeat(np.arange(len(backbones)), np.diff(bounds))
    words, n_choices = answers.tokens.words, len(answers.tokens.vocabulary)
    winners, best, odds = kernels.vote(columns, words, own, n_columns, n_choices)
    # A backbone's word may have no voter left, once the answers are aligned with it anew.
    best[winners < 0] = -np.inf
    blank = answers.per_example(weights)[example] - np.bincount(columns, own, n_columns)
    is_kept = best > blank - 1e-9
    is_kept[bounds[1:] - 1] = True
    kept = np.flatnonzero(is_kept)
    offsets, tokens = np.searchsorted(kept, bounds), winners[kept]

    top = np.maximum(best, blank)
    # The last term is the odds of a word that nobody typed.
    risk = 1 - 1 / (odds * np.exp(best - top) + np.exp(blank - top) + np.exp(-top))
    risk[bounds[1:] - 1] = 0
    n_words = (np.diff(offsets) - 1).clip(min=1)
    certainty = (1 - np.bincount(example, risk, len(backbones)) / n_words).clip(0, 1)
    strings = edits.as_strings(answers.letters[tokens], offsets)
    return Merged(offsets, tokens, strings, columns, kept, certainty)


def spell(answers: Answers, merged: Merged, weights: Array) -> pl.Series:
    """Write the winning words as their voters typed them, with the punctuation between them.

    Capitals and punctuation depend on the word before, so voters who share that word come first.
    """
    tokens, n_words = answers.tokens, len(merged.tokens)
    place_of_column = np.full(merged.columns.max(initial=0) + 1, -1)
    place_of_column[merged.winning_columns] = np.arange(n_words)
    places = place_of_column[merged.columns]
    places[tokens.words != tokens.words[merged.tokens][places]] = -1
    opens_answer, opens_result = np.zeros(len(places), np.bool_), np.zeros(n_words, np.bool_)
    opens_answer[tokens.offsets[:-1]] = opens_result[merged.offsets[:-1]] = True

    voters = np.flatnonzero(places >= 0)
    place, answer = places[voters], answers.of_token[voters]
    same_start = opens_answer[voters] == opens_result[place]
    follows = same_start & (opens_answer[voters] | (places[voters - 1] == place - 1))
    say = (weights[answer] + 1e-3) * (1e-5 + 1e-2 * same_start + 1e2 * follows)

    choices = tokens.spellings[voters], tokens.separators[voters]
    n_choices = max(len(tokens.spelling_texts), len(tokens.separator_texts))

    def vote(say: Array) -> list[Array]:
        return [kernels.vote(place, own, say, n_words, n_choices)[0] for own in choices]

    # More say for those who write as most do keeps a text in one style.
    usual = vote(weights[answer])
    same = [own == own[rows][place] for own, rows in zip(choices, usual, strict=True)]
    style = np.bincount(answer, same[0] & same[1]) / np.bincount(answer).clip(min=1)
    spelling_rows, rows = vote(say * (0.1 + style[answer]))
    words = tokens.spelling_texts.gather(choices[0][spelling_rows])
    separators = tokens.separator_texts.gather(choices[1][rows])

    # Where no voter had these two words side by side, their separator may not fit.
    spliced = np.flatnonzero(~follows[rows])
    is_spaced = ~words.str.contains(f"^(?:[{UNSPACED}]|$)").to_numpy()
    needs_space = (is_spaced[spliced] & is_spaced[spliced - 1]) & (
        separators[spliced] == ""
    ).to_numpy()
    separators = separators.scatter(spliced[opens_result[spliced]], "")
    separators = separators.scatter(spliced[needs_space], " ")
    return pl.Series("label", joined(separators + words, merged.offsets), pl.String)
