"""What a judge is asked about one row."""

import json
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from evaluators.judges.definition import Judge
from evaluators.judges.template import render
from evaluators.models import Provider
from hive_sdk import Datapoint

LONGEST_LISTED_SCALE = 20


@dataclass(frozen=True)
class Question:
    prompt: str
    data: str  # The row's own texts, in which a verdict may have been planted.
    digest: str  # The same for the same request to the same server.


def question_for(judge: Judge, provider: Provider, row: Datapoint, output_name: str) -> Question | None:
    """None for a row to skip. Raises EvaluatorError for one that lacks something that the prompt names."""
    if judge.needs_ground_truth and not row.has_ground_truth:
        return None
    filled, data = render(judge.prompt, row, output_name)
    prompt = f"{filled}\n\n{_instruction(judge)}"
    request = [provider.protocol, provider.address, judge.model_name, judge.temperature, judge.max_tokens, prompt]
    return Question(prompt, data, sha256(json.dumps(request).encode()).hexdigest())


def reply_schema(judge: Judge) -> dict[str, Any]:
    """The reasoning comes first, so that the verdict can follow from it."""
    verdict: dict[str, Any] = {"type": "boolean"}
    if judge.returns == "label":
        verdict = {"type": "string", "enum": judge.labels}
    elif judge.returns == "number":
        steps = _steps(judge)
        # Not every provider takes a minimum and a maximum, but all take a list.
        verdict = {"type": "integer", "enum": list(steps)} if steps else {"type": "number"}
    return {
        "type": "object",
        "properties": {"reasoning": {"type": "string"}, "score": verdict},
        "required": ["reasoning", "score"],
        "additionalProperties": False,
    }


def expected_verdict(judge: Judge) -> str:
    if judge.returns == "label":
        return "one of " + ", ".join(json.dumps(label, ensure_ascii=False) for label in judge.labels or ())
    if judge.returns == "number" and judge.scale:
        return f"a number from {judge.scale[0]:g} to {judge.scale[1]:g}"
    return "true or false"


def _steps(judge: Judge) -> range | None:
    """The points of a Likert scale. From 0 to 1 is a continuum."""
    low, high = judge.scale or (0, 1)
    return (
        range(low, high + 1)
        if isinstance(low, int) and isinstance(high, int) and 1 < high - low <= LONGEST_LISTED_SCALE
        else None
    )


def _instruction(judge: Judge) -> str:
    verdict = expected_verdict(judge) + (", where true means yes" if judge.returns == "boolean" else "")
    return (
        'Reply with one JSON object and nothing else. Its first key is "reasoning": your reasons, in a few '
        f'sentences. Its second key is "score": {verdict}.'
    )
