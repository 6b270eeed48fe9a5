import json
from typing import Any

from jsonschema import Draft202012Validator

from hive_sdk import evaluator
from hive_sdk.texts import output_text, unfenced

SCHEMA = {
    "type": "object",
    "properties": {
        "answer": {"type": "string"},
        "confidence": {"type": "number", "minimum": 0, "maximum": 1},
    },
    "required": ["answer"],
}
ALLOW_CODE_BLOCK = False  # With True, the JSON may be inside a Markdown code block.

Draft202012Validator.check_schema(SCHEMA)
VALIDATOR = Draft202012Validator(SCHEMA, format_checker=Draft202012Validator.FORMAT_CHECKER)


def refuse(constant: str) -> None:
    # Python reads NaN and Infinity, which other programs reject.
    raise ValueError(f"{constant} is not allowed")


@evaluator(returns="boolean")
def json_schema(outputs: Any) -> bool | dict[str, Any]:
    """Whether the output is JSON that fits your JSON Schema."""
    text = output_text(outputs)
    try:
        value = json.loads(unfenced(text) if ALLOW_CODE_BLOCK else text, parse_constant=refuse)
    except ValueError as error:
        return {"score": False, "explanation": f"Not JSON: {error}"}
    faults = [f"{fault.json_path}: {fault.message[:200]}" for fault in VALIDATOR.iter_errors(value)]
    return {"score": False, "explanation": "\n".join(faults[:5])} if faults else True
