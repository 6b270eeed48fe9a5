"""How evaluators that measure text find their texts in a row."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, Literal

from hive_sdk.contract import EvaluatorError, is_blank

Against = Literal["expected", "article"]

_FENCED = re.compile(r"```[\w+-]*[ \t]*\r?\n(.*)```", re.DOTALL)


def as_text(value: Any) -> str:
    """A string as it is, None as empty text, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def output_text(outputs: Any) -> str:
    """The text to judge: `outputs`, or `outputs["response"]`. An absent output is an error."""
    if type(outputs) is str:
        return outputs
    if isinstance(outputs, Mapping) and "response" in outputs:
        outputs = outputs["response"]
    if outputs is None:
        raise EvaluatorError("This row has no output.")
    return as_text(outputs)


def unfenced(text: str) -> str:
    """The code inside, if the whole text is a Markdown code block. Otherwise the text."""
    block = _FENCED.fullmatch(text.strip())
    return block[1] if block else text


def references(
    inputs: Mapping[str, Any], ground_truth: Mapping[str, Any], column: str | None = None, *, output: str | None = None
) -> list[str]:
    """The right answers that are not blank, from `column`, else `expected`, else the only ground-truth column.

    A list holds several right answers. Pass the `output` text to let it equal such a list as a whole.
    """
    return alternatives(second_text("expected", inputs, ground_truth, column), output)


def source_text(inputs: Mapping[str, Any], column: str | None = None) -> str | None:
    """The text that the output was made from: `column`, else `article`, else the only input. None if blank."""
    value = second_text("article", inputs, {}, column)
    return None if is_blank(value) else as_text(value)


def alternatives(expected: Any, output: str | None = None) -> list[str]:
    """A list is a choice of right answers, unless the output is that very list."""
    if type(expected) is str:
        return [expected] if expected and not expected.isspace() else []
    if is_blank(expected):
        return []
    whole = as_text(expected)
    if type(expected) in (int, float) and abs(expected) < 2**53 and expected == int(expected):
        return [str(int(expected)), f"{int(expected)}.0"]  # pandas makes 1 into 1.0 in a column with a blank.
    if not isinstance(expected, list | tuple) or output == whole:
        return [whole]
    return [as_text(answer) for answer in expected if not is_blank(answer)]


def find_column(
    against: Against | None, inputs: Collection[str], ground_truth: Collection[str], reader: str
) -> str | None:
    """Which of these columns holds the second text; None if there is no candidate. `reader` is named in an error."""
    candidates = ground_truth if against == "expected" else inputs
    if against in inputs or against in candidates:
        return against
    if len(candidates) > 1:
        raise EvaluatorError(f"{reader} could take its {against} text from any of {', '.join(candidates)}. Pick one.")
    return next(iter(candidates), None)


def second_text(
    against: Against | None,
    inputs: Mapping[str, Any],
    ground_truth: Mapping[str, Any],
    column: str | None,
    reader: str = "This evaluator",
) -> Any:
    """The cell that an output is compared with, as it is stored."""
    column = column or find_column(against, inputs, ground_truth, reader)
    if column is None:
        return None
    return inputs[column] if column in inputs else ground_truth.get(column)
