from typing import Any

from sacrebleu.metrics.chrf import CHRF

from hive_sdk import evaluator
from hive_sdk.texts import output_text, references

WORD_ORDER = 0  # 2 gives chrF++, which also counts words and word pairs.
IGNORE_CASE = False
COLUMN = None  # The ground-truth column, such as "answer". Needed only if there are several.

SCORER = CHRF(word_order=WORD_ORDER, lowercase=IGNORE_CASE)


@evaluator(returns="number", needs_ground_truth=True)
def chrf(outputs: Any, inputs: dict[str, Any], ground_truth: dict[str, Any]) -> float | None:
    """chrF for translations in any language: runs of characters shared with the ground truth, from 0 to 1."""
    text = output_text(outputs)
    answers = references(inputs, ground_truth, COLUMN, output=text)
    return max((SCORER.sentence_score(text, [answer]).score / 100 for answer in answers), default=None)
