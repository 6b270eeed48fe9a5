from typing import Any

import regex
from sacrebleu.metrics.bleu import BLEU

from hive_sdk import evaluator
from hive_sdk.texts import output_text, references

IGNORE_CASE = False
COLUMN = None  # The ground-truth column, such as "answer". Needed only if there are several.

# With effective_order, a text of under four words can still score.
SCORERS = {name: BLEU(tokenize=name, lowercase=IGNORE_CASE, effective_order=True) for name in ("13a", "zh", "char")}


def scorer_for(answer: str) -> BLEU:
    # The usual tokenizer splits at spaces, so it would read a Chinese, Japanese or Thai sentence as one word.
    if regex.search(r"[\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]", answer):
        return SCORERS["char"]
    return SCORERS["zh" if regex.search(r"\p{Han}", answer) else "13a"]


@evaluator(returns="number", needs_ground_truth=True)
def bleu(outputs: Any, inputs: dict[str, Any], ground_truth: dict[str, Any]) -> float | None:
    """Sentence BLEU for translations: runs of up to four words shared with the ground truth, from 0 to 1."""
    text = output_text(outputs)
    answers = references(inputs, ground_truth, COLUMN, output=text)
    scores = [scorer_for(answer).sentence_score(text, [answer]).score for answer in answers]
    return min(max(scores) / 100, 1.0) if scores else None
