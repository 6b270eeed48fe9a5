from typing import Any

from hive_sdk import evaluator
from hive_sdk.texts import output_text

PHRASES = ["thank you", "thanks"]
NEED_ALL = False  # With False, one of them is enough.
IGNORE_CASE = True


@evaluator(returns="boolean")
def contains(outputs: Any) -> dict[str, Any]:
    """Whether the output contains any, or all, of the phrases that you list."""
    fold = str.casefold if IGNORE_CASE else str
    text = fold(output_text(outputs))
    found = [phrase for phrase in PHRASES if fold(phrase) in text]
    missing = [phrase for phrase in PHRASES if phrase not in found]
    if not found or (NEED_ALL and missing):
        return {"score": False, "explanation": f"Missing: {', '.join(missing)}"}
    return {"score": True, "explanation": f"Found: {', '.join(found)}"}
