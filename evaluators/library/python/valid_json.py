import json
from typing import Any

from hive_sdk import evaluator
from hive_sdk.texts import output_text, unfenced

ALLOW_CODE_BLOCK = False  # With True, the JSON may be inside a Markdown code block.


def refuse(constant: str) -> None:
    # Python reads NaN and Infinity, which other programs reject.
    raise ValueError(f"{constant} is not allowed")


@evaluator(returns="boolean")
def valid_json(outputs: Any) -> bool | dict[str, Any]:
    """Whether the whole output is valid JSON."""
    text = output_text(outputs)
    try:
        json.loads(unfenced(text) if ALLOW_CODE_BLOCK else text, parse_constant=refuse)
    except ValueError as error:
        return {"score": False, "explanation": f"Not JSON: {error}"}
    return True
