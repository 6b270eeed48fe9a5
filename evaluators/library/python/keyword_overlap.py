from typing import Any

from hive_sdk import evaluator, text_metrics
from hive_sdk.texts import output_text, source_text

COLUMN = None  # The input column that holds the source, such as "document". Needed only if there are several.


@evaluator(returns="number")
def keyword_overlap(outputs: Any, inputs: dict[str, Any]) -> float | None:
    """The share of the input's top ten TF-IDF keywords that are also in the output's top ten."""
    text, source = output_text(outputs), source_text(inputs, COLUMN)
    return None if source is None else text_metrics.keyword_overlap(text, source)
