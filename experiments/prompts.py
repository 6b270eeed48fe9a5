"""A prompt with its model and parameters, which makes an output from each row."""

import json
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from core.errors import Refusal
from core.text import LONGEST_NAME, listed
from datasets.columns import depth_of
from datasets.evaluated_rows import evaluated_rows, first_rows
from datasets.models import DatasetVersion
from evaluators.judges.panel import Panel, Verdict, ask_now
from evaluators.judges.providers import find_provider
from evaluators.judges.tasks import BAD_MODEL, Question, Task
from evaluators.judges.template import known_names, look_up, names_in, render, unknown_name
from evaluators.models import Provider, Reply
from hive_sdk import Datapoint
from hive_sdk.outcomes import Failure, Value

LONGEST_TEMPLATE = 500_000
LARGEST_PARAMETERS = 100_000  # Characters of JSON.
DEEPEST_PARAMETERS = 50
PARAMETER_LIMITS = f"at most {LARGEST_PARAMETERS:,} characters and {DEEPEST_PARAMETERS} levels"
MOST_PROMPTS = 6  # Side by side.
MOST_TRIED_ROWS = 10
_MARK = "the ground truth"
# Hive sets these, or reads only the reply that their defaults give. A second limit would get round the cap.
_OWN_PARAMETERS = {
    "model", "messages", "system", "temperature", "top_p", "max_tokens", "max_completion_tokens", "n", "stream", "tools"
}  # fmt: skip


class Prompt(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each {{ name }} in the two templates is filled from the row. A null parameter is left to the provider."""

    name: Annotated[str, Meta(max_length=LONGEST_NAME)] = ""
    model: Annotated[str, Meta(max_length=LONGEST_NAME, examples=["openai:gpt-4o"])]
    system: Annotated[str, Meta(max_length=LONGEST_TEMPLATE)] = ""
    user: Annotated[str, Meta(max_length=LONGEST_TEMPLATE, examples=["Answer briefly: {{ question }}"])]
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    max_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] = 4096
    parameters: Annotated[dict[str, Any], Meta(description="Others, which are sent as they are.")] = {}

    @property
    def request_parameters(self) -> dict[str, Any]:
        named = {"temperature": self.temperature, "top_p": self.top_p}
        return {name: value for name, value in named.items() if value is not None} | self.parameters

    def asks_the_same_as(self, other: Prompt) -> bool:
        return msgspec.structs.replace(self, name=other.name) == other


class PromptTask(Task):
    def __init__(self, prompt: Prompt, trials_of: str = "") -> None:
        """`trials_of` names a run with repeated trials, each of which is a call of its own."""
        self.prompt, self.trials_of = prompt, trials_of
        self.model, self.max_tokens, self.parameters = prompt.model, prompt.max_tokens, prompt.request_parameters

    def question(self, number: int, row: Datapoint) -> Question:
        (system, _), (user, _) = (render(template, row, "") for template in (self.prompt.system, self.prompt.user))
        return Question(user, system, own_call=self.trials_of and f"{self.trials_of} {number}")

    def read(self, reply: Reply, question: Question) -> tuple[Value, str | None]:
        """A reply that is cut off or a refusal is still what these settings give, so it is scored."""
        if reply.text or not reply.fault:
            return reply.text, None
        if reply.fault == Reply.Fault.REFUSED:
            return Failure("The provider refused to answer this row."), None
        return Failure(f"The model used all {self.max_tokens:,} tokens before it wrote anything. Allow it more."), None


def prompt_names(version: DatasetVersion) -> list[str]:
    """What a template can name."""
    return [name for name in known_names(first_rows(version, "")[0], "") if name != "outputs"]


def check_prompt(prompt: Prompt, version: DatasetVersion) -> Provider:
    """Refuse one that could not work, before any call is paid for."""
    try:
        check_templates(prompt, version)
        if own := sorted(_OWN_PARAMETERS & prompt.parameters.keys()):
            raise Refusal(f"{listed(own)} cannot be among the other parameters.")
        if depth_of(prompt.parameters) > DEEPEST_PARAMETERS or len(json.dumps(prompt.parameters)) > LARGEST_PARAMETERS:
            raise Refusal(f"The other parameters can have {PARAMETER_LIMITS}.")
        if not (task := PromptTask(prompt)).names_a_model:
            raise Refusal(BAD_MODEL)
        return find_provider(task.provider_name)
    except Refusal as refusal:
        raise Refusal(f"{prompt.name}: {refusal}" if prompt.name else str(refusal)) from refusal


def rows_to_try(version: DatasetVersion, positions: Any, count: int, draw: int = 0) -> list[tuple[int, Datapoint]]:
    """Of these positions. Each `draw` gives the same rows again, so that what changes is the prompt's doing."""
    places = random.Random(draw).sample(range(len(positions)), min(MOST_TRIED_ROWS, len(positions)))[:count]
    return evaluated_rows(version, sorted(int(positions[place]) for place in places), "")


def try_prompts(
    prompts: Sequence[Prompt], version: DatasetVersion, rows: list[tuple[int, Datapoint]], *, fresh: bool
) -> list[list[Verdict]]:
    """Each one's outputs for these rows. Nothing is stored but the replies, which a run then uses."""
    project_id, providers = version.dataset.project_id, [check_prompt(prompt, version) for prompt in prompts]
    panels = [
        Panel(PromptTask(prompt), provider, iter(rows), project_id=project_id, fresh=fresh)
        for prompt, provider in zip(prompts, providers, strict=True)
    ]
    found = []
    for panel, settled in zip(panels, ask_now(panels), strict=True):
        unasked = Failure(panel.obstacle or "The provider did not reach this row in time.")
        found.append(settled + [Verdict(number, outcome=(number, unasked, None)) for number, _ in rows[len(settled) :]])
    return found


def shows_ground_truth(prompt: Prompt, version: DatasetVersion) -> bool:
    row = first_rows(version, "")[0]
    marked = replace(row, ground_truth=dict.fromkeys(row.ground_truth, _MARK))
    return any(_MARK in str(look_up(name, marked, "")) for name in names_in(f"{prompt.system}\n{prompt.user}"))


def check_templates(prompt: Prompt, version: DatasetVersion) -> None:
    templates = f"{prompt.system}\n{prompt.user}"
    if not prompt.user.strip():
        raise Refusal("Write the user's message.")
    if not (names := names_in(templates)):
        example = next((name for name in prompt_names(version) if "." in name), "inputs")
        raise Refusal(
            f"The prompt shows the model nothing of the row. Put {{{{ {example} }}}} in it, or another column."
        )
    if "outputs" in names:
        raise Refusal("A prompt cannot name {{ outputs }}: they are what it makes.")
    if problem := unknown_name(templates, first_rows(version, ""), "", unoffered="outputs"):
        raise Refusal(problem)
