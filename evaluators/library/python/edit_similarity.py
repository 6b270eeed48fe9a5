from typing import Any

from rapidfuzz.distance import Levenshtein

from hive_sdk import evaluator
from hive_sdk.texts import output_text, references

IGNORE_CASE = False
COLUMN = None  # The ground-truth column, such as "answer". Needed only if there are several.


def tidy(text: str) -> str:
    return text.strip().casefold() if IGNORE_CASE else text.strip()


@evaluator(returns="number", needs_ground_truth=True)
def edit_similarity(outputs: Any, inputs: dict[str, Any], ground_truth: dict[str, Any]) -> float | None:
    """How few characters must change to turn the output into the ground truth, from 0 (all) to 1 (none)."""
    text = output_text(outputs)
    answers = references(inputs, ground_truth, COLUMN, output=text)
    return max((Levenshtein.normalized_similarity(tidy(text), tidy(answer)) for answer in answers), default=None)
