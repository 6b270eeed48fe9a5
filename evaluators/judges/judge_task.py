"""What a judge is asked about one row."""

from typing import Any

from evaluators.judges.definition import Judge
from evaluators.judges.tasks import Question, Task
from evaluators.judges.template import render
from evaluators.judges.verdicts import expected_verdict, read_verdict
from evaluators.models import Reply
from hive_sdk import Datapoint
from hive_sdk.outcomes import Failure, Value

LONGEST_LISTED_SCALE = 20


class JudgeTask(Task):
    def __init__(
        self, judge: Judge, output_name: str, own_calls: str = "", renames: dict[str, str] | None = None
    ) -> None:
        """`own_calls` keeps its replies apart from those of equal questions. `renames` are for its labels."""
        self.renames = renames or {}
        self.judge, self.output_name, self.own_calls = judge, output_name, own_calls
        self.model, self.max_tokens = judge.model, judge.max_tokens
        self.parameters, self.schema = {"temperature": judge.temperature}, _reply_schema(judge)

    def question(self, number: int, row: Datapoint) -> Question | None:
        if self.judge.needs_ground_truth and not row.has_ground_truth:
            return None
        filled, data = render(self.judge.prompt, row, self.output_name)
        return Question(f"{filled}\n\n{_instruction(self.judge)}", data=data, own_call=self.own_calls)

    def read(self, reply: Reply, question: Question) -> tuple[Value, str | None]:
        if reply.fault == Reply.Fault.CUT_OFF:
            advice = f"Raise its max_tokens, which is {self.max_tokens:,}."
            return Failure(f"The judge's reply was cut off at a token limit. {advice}"), None
        if reply.fault:
            return Failure("The provider or the model refused to judge this row."), None
        value, reasons = read_verdict(self.judge, reply.text, question.data)
        return self.renames.get(value, value) if isinstance(value, str) else value, reasons


def _reply_schema(judge: Judge) -> dict[str, Any]:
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
