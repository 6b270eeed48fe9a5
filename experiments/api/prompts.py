"""Trying prompts on a few rows, as the playground does."""

from typing import Annotated, Any, TypedDict

from msgspec import Meta

from datasets.api.datasets import Version, version_in
from evaluators.judges.panel import Verdict
from experiments.prompts import MOST_PROMPTS, MOST_TRIED_ROWS, Prompt, rows_to_try, try_prompts
from hive_sdk.outcomes import Failure
from projects.api import Number, ProjectApi, Strict, endpoint


class PromptTrial(Strict, kw_only=True):
    dataset_id: Number
    version: Version = None
    prompts: Annotated[list[Prompt], Meta(min_length=1, max_length=MOST_PROMPTS)]
    sample: Annotated[int, Meta(ge=1, le=MOST_TRIED_ROWS)] = 3
    fresh: bool = False


class Answer(TypedDict):
    output: str | None
    error: str | None
    is_cut_off: bool
    was_cached: bool
    latency_ms: float | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


class TriedRow(TypedDict):
    row: int
    inputs: dict[str, Any]
    answers: list[Answer]  # One for each prompt.


class TriedPrompts(TypedDict):
    rows: list[TriedRow]


class TryPrompts(ProjectApi):
    @endpoint("try_prompts", example={"dataset_id": 1, "prompts": [{"model": "openai:gpt-4o", "user": "{{ inputs }}"}]})
    def post(self, body: PromptTrial) -> TriedPrompts:
        """Nothing is stored but the replies, which a run of the same prompts then uses."""
        version = version_in(self.project, body.dataset_id, body.version)
        rows = rows_to_try(version, range(version.rows), body.sample)
        answers = zip(*try_prompts(body.prompts, version, rows, fresh=body.fresh), strict=True)
        return {
            "rows": [
                {"row": position + 1, "inputs": dict(row.inputs), "answers": list(map(_answer, its))}
                for (position, row), its in zip(rows, answers, strict=True)
            ]
        }


def _answer(verdict: Verdict) -> Answer:
    value, reply = verdict.value, verdict.reply
    return {
        "output": value if isinstance(value, str) else None,
        "error": value.reason if isinstance(value, Failure) else None,
        "is_cut_off": verdict.is_cut_off,
        "was_cached": verdict.was_cached,
        "latency_ms": reply.milliseconds if reply else None,
        "input_tokens": reply.input_tokens if reply else None,
        "output_tokens": reply.output_tokens if reply else None,
        "cost": reply.cost if reply else None,
    }
