from collections import Counter
from typing import Any

import regex
from rapidfuzz.distance import LCSseq

from hive_sdk import evaluator
from hive_sdk.texts import output_text, references

COLUMN = None  # The ground-truth column, such as "answer". Needed only if there are several.

# In scripts that put no space between words, each character counts as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(rf"[{UNSPACED}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+", regex.VERSION1)


def rouge_n(got: list[str], wanted: list[str], n: int) -> float:
    ours, theirs = (Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1)) for words in (got, wanted))
    if not ours or not theirs:
        return float(bool(got) and got == wanted)  # A right one-word answer has no pairs, yet is right.
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def rouge_l(got: list[str], wanted: list[str]) -> float:
    return 2 * LCSseq.similarity(got, wanted) / (len(got) + len(wanted)) if got else 0.0


@evaluator(needs_ground_truth=True)
def rouge(outputs: Any, inputs: dict[str, Any], ground_truth: dict[str, Any]) -> dict[str, float | None]:
    """ROUGE-1, 2 and L for summaries: words, word pairs and word order shared with the ground truth, from 0 to 1."""
    text = output_text(outputs)
    got = WORD.findall(text.casefold())
    answers = [WORD.findall(answer.casefold()) for answer in references(inputs, ground_truth, COLUMN, output=text)]
    return {
        "rouge1": max((rouge_n(got, wanted, 1) for wanted in answers), default=None),
        "rouge2": max((rouge_n(got, wanted, 2) for wanted in answers), default=None),
        "rougeL": max((rouge_l(got, wanted) for wanted in answers), default=None),
    }
