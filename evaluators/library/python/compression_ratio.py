from typing import Any

from hive_sdk import evaluator, text_metrics
from hive_sdk.texts import output_text, source_text

COLUMN = None  # The input column that holds the source, such as "document". Needed only if there are several.


@evaluator(returns="number", direction=None)
def compression_ratio(outputs: Any, inputs: dict[str, Any]) -> float | None:
    """The output's length divided by the input's. A summary at 0.25 is a quarter of its source."""
    text, source = output_text(outputs), source_text(inputs, COLUMN)
    return None if source is None else text_metrics.compression_ratio(text, source)
