"""Which words of two texts differ."""

import re

from rapidfuzz.distance import Indel

MOST_WORDS = 10_000  # Time and memory grow with the product of the two lengths. What follows is left unmarked.

# Chinese, Japanese and Thai have no spaces, so each character is a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\s*(?:[{_UNSPACED}]|[^\W{_UNSPACED}]+|\S)|\s+")

Pieces = list[tuple[str, bool]]  # Each with whether the other text lacks it.


def word_diff(before: str, after: str) -> tuple[Pieces, Pieces]:
    words = [_WORD.findall(text) for text in (before, after)]
    bare = [[word.strip() for word in each[:MOST_WORDS]] for each in words]
    # Spacing counts only where nothing else differs.
    steps = Indel.opcodes(*(bare if bare[0] != bare[1] else (each[:MOST_WORDS] for each in words)))
    stretches = (
        [(step.src_start, step.src_end, step.tag != "equal") for step in steps],
        [(step.dest_start, step.dest_end, step.tag != "equal") for step in steps],
    )
    return _pieces(words[0], stretches[0]), _pieces(words[1], stretches[1])


def around_first_change(pieces: Pieces, length: int) -> Pieces:
    """About this many characters, beginning a little before the first change."""
    lead = length // 3
    if len(pieces) > 1 and not pieces[0][1] and len(pieces[0][0]) > lead and sum(len(t) for t, _ in pieces) > length:
        pieces = [("…" + pieces[0][0][-lead:], False), *pieces[1:]]
    kept: Pieces = []
    for text, changed in pieces:
        if len(text) > length:
            return [*kept, (text[:length] + "…", changed)]
        kept.append((text, changed))
        length -= len(text)
    return kept


def _pieces(words: list[str], stretches: list[tuple[int, int, bool]]) -> Pieces:
    pieces: Pieces = []
    for start, stop, changed in [*stretches, (MOST_WORDS, len(words), False)]:
        text = "".join(words[start:stop])
        space = text[: len(text) - len(text.lstrip())] if changed and not (pieces and pieces[-1][1]) else ""
        for part, is_changed in ((space, False), (text[len(space) :], changed)):
            if part and pieces and pieces[-1][1] == is_changed:
                pieces[-1] = (pieces[-1][0] + part, is_changed)
            elif part:
                pieces.append((part, is_changed))
    return pieces
