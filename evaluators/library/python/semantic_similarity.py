from typing import Any

from hive_sdk import evaluator, text_metrics
from hive_sdk.texts import output_text, references

COLUMN = None  # The ground-truth column, such as "answer". Needed only if there are several.


@evaluator(returns="number", needs_ground_truth=True)
def semantic_similarity(outputs: Any, inputs: dict[str, Any], ground_truth: dict[str, Any]) -> float | None:
    """Word overlap and sentence count against the ground truth, from 0 to 1. It knows nothing of meaning."""
    text = output_text(outputs)
    answers = references(inputs, ground_truth, COLUMN, output=text)
    return max((text_metrics.semantic_similarity(text, answer) for answer in answers), default=None)
