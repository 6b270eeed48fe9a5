from typing import Any

from hive_sdk import evaluator, text_metrics
from hive_sdk.texts import output_text


@evaluator(direction=None)
def length(outputs: Any) -> dict[str, int]:
    """The output's characters, words and lines."""
    return text_metrics.length(output_text(outputs))
