import re
from typing import Any

from hive_sdk import evaluator
from hive_sdk.texts import output_text

PATTERN = re.compile(r"\d{4}-\d{2}-\d{2}", re.IGNORECASE)  # A date such as 2025-01-31.
WHOLE_OUTPUT = False  # With False, a match anywhere counts.


@evaluator(returns="boolean")
def regex_match(outputs: Any) -> dict[str, Any]:
    """Whether the output matches a regular expression."""
    text = output_text(outputs)
    match = PATTERN.fullmatch(text.strip()) if WHOLE_OUTPUT else PATTERN.search(text)
    if match is None:
        return {"score": False, "explanation": "No match."}
    return {"score": True, "explanation": f"Matched: {match[0][:200]}"}
