import re
from fractions import Fraction
from typing import Any

from hive_sdk import evaluator
from hive_sdk.texts import output_text, references

TOLERANCE = 1e-6  # How far apart the two numbers may be.
RELATIVE_TOLERANCE = 0.0  # Or as a share of the right answer: 0.01 allows 1%.
COLUMN = None  # The ground-truth column, such as "answer". Needed only if there are several.

NUMBER = re.compile(
    r"""
    (?: (?<![A-Za-z\d)]) [-−] [$€£]? )?                     # a minus, but not the dash in 3-5 or GPT-4
    (?: \d+ / [1-9]\d* (?![.,]?\d)                          # 3/4
      | (?: \d{1,3} (?:,\d{3})+ (?!\d) | \d+ ) (?:\.\d+)?   # 1,234.5
        (?: [eE][-+]?\d{1,3} (?!\d) )?                      # 2e-5
      | (?<![\w.]) \.\d+                                    # .5
    )""",
    re.VERBOSE,
)


def last_number(text: str) -> str | None:
    found = NUMBER.findall(text)
    return re.sub("[,$€£]", "", found[-1]).replace("−", "-") if found else None


def is_close(got: Fraction, wanted: Fraction) -> bool:
    # Fractions keep long integers exact, where floats would round different ones together.
    return abs(got - wanted) <= max(Fraction(str(TOLERANCE)), Fraction(str(RELATIVE_TOLERANCE)) * abs(wanted))


@evaluator(returns="boolean", needs_ground_truth=True)
def numeric_match(outputs: Any, inputs: dict[str, Any], ground_truth: dict[str, Any]) -> dict[str, Any]:
    """Whether the last number in the output is the last number in the ground truth."""
    got = last_number(output_text(outputs))
    wanted = [number for answer in references(inputs, ground_truth, COLUMN) if (number := last_number(answer))]
    if not wanted:
        return {"score": None, "explanation": "The ground truth has no number."}
    if got is None:
        return {"score": False, "explanation": "The output has no number."}
    return {
        "score": any(is_close(Fraction(got), Fraction(number)) for number in wanted),
        "explanation": f"Found {got}, expected {' or '.join(wanted)}.",
    }
