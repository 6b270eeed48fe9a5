from typing import Any

from hive_sdk import evaluator, text_metrics
from hive_sdk.texts import output_text, references

COLUMN = None  # The ground-truth column, such as "answer". Needed only if there are several.


@evaluator(returns="boolean", needs_ground_truth=True)
def exact_match(outputs: Any, inputs: dict[str, Any], ground_truth: dict[str, Any]) -> bool | None:
    """Whether the output is the ground truth, ignoring letter case and spaces at either end."""
    text = output_text(outputs)
    answers = references(inputs, ground_truth, COLUMN, output=text)
    return max((text_metrics.exact_match(text, answer) for answer in answers), default=None)
