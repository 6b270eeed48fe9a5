"""Making runs: of logged outputs, of prompts, or for a program to fill."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import msgspec
from django.db import transaction
from django.utils import timezone

from core.errors import Refusal
from core.text import LONGEST_NAME, clean_name, listed, shorten, storable, unused_name
from datasets.columns import Column, ColumnRole, depth_of, names_with_role
from datasets.models import DatasetVersion
from datasets.parts import chosen_part
from datasets.selection import Selection
from evaluators.catalog import pin
from evaluators.choices import Choice
from experiments.models import Run
from experiments.prompts import Prompt, check_prompt
from experiments.queueing import groups_of, queue
from experiments.results import OUTPUT, with_generated_output
from experiments.scorers import LocalEvaluator, add_column, add_evaluator, add_generation, add_local, score_columns_of
from hive_sdk.experiment import MOST_TRIALS

LARGEST_METADATA = 100_000  # Bytes of JSON.
DEEPEST_METADATA = 20


@dataclass(frozen=True)
class Program:
    """Code elsewhere that sends a run its scores, and its outputs if it `has_function`."""

    has_function: bool
    evaluators: Sequence[LocalEvaluator] = ()
    version: str = ""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """One run for each logged output or each prompt. With neither, for each output that the rows have."""

    choices: Sequence[Choice] = ()
    name: str = ""
    outputs: Sequence[str] = ()
    prompts: Sequence[Prompt] = ()
    program: Program | None = None
    trials: int = 1
    metadata: dict[str, Any] = field(default_factory=dict)
    selection: Selection | None = None
    sample: int | None = None  # So many of the selected rows, drawn at random.
    request_id: UUID | None = None

    @property
    def source(self) -> Run.Source:
        if self.prompts:
            return Run.Source.PROMPT
        return Run.Source.FUNCTION if self.program and self.program.has_function else Run.Source.LOG


def check_plan(columns: list[Column], choices: Iterable[Choice]) -> list[Choice]:
    """Refuse a run that could not work, while it still costs nothing. Returns the choices, pinned."""
    if not any(names_with_role(columns, role) for role in (ColumnRole.OUTPUT, ColumnRole.SCORE)):
        raise Refusal(
            "There is nothing to evaluate: no column is an output or an existing score. "
            "Give one the role (in a command, --output COLUMN or --score COLUMN), or run a prompt or a function."
        )
    return pin(choices, columns)


@transaction.atomic
def start_runs(version: DatasetVersion, plan: Plan) -> list[Run]:
    """Those that call a model begin paused."""
    _check_options(plan)
    generates = plan.source is not Run.Source.LOG
    columns = with_generated_output(version.columns) if generates else version.columns
    pinned, stored_outputs = check_plan(columns, plan.choices), names_with_role(columns, ColumnRole.OUTPUT)
    outputs = plan.outputs or stored_outputs or [""]
    if plan.program and len(outputs) > 1:
        raise Refusal(f"These rows have several outputs: {listed(outputs)}. Say which one to score.")
    version = chosen_part(version, plan.selection, plan.sample)
    runs, has_parts = [], len(plan.outputs if plan.name and plan.outputs else stored_outputs) > 1
    sources: list[tuple[str, Prompt | None]] = [(OUTPUT.name, prompt) for prompt in _named(plan.prompts)]
    for output, prompt in sources or [(output, None) for output in outputs]:
        provider = check_prompt(prompt, version) if prompt else None
        name = _run_name(version, plan.name, prompt.name if prompt else output if has_parts else "")
        run = _create(version, plan, name, output, prompt)
        for local in plan.program.evaluators if plan.program else ():
            add_local(run, local)
        added = [add_evaluator(run, choice) for choice in pinned]
        added += [[add_column(run, column)] for column in score_columns_of(output, columns)]
        generation = [add_generation(run, provider)] if generates else []
        queue(run, [generation] * bool(prompt) + groups_of(added))
        runs.append(run)
    return runs


def _check_options(plan: Plan) -> None:
    if sum(map(bool, (plan.outputs, plan.prompts, plan.source is Run.Source.FUNCTION))) > 1 or (
        plan.prompts and plan.program
    ):
        raise Refusal("A run's outputs come from a logged column, a prompt or a function, and not from two of these.")
    if not 1 <= plan.trials <= MOST_TRIALS:
        raise Refusal(f"A row can have from 1 to {MOST_TRIALS} trials.")
    if plan.trials > 1 and plan.source is Run.Source.LOG:
        raise Refusal("Trials repeat a prompt or a function. A logged output would be the same each time.")
    if depth_of(plan.metadata) > DEEPEST_METADATA or len(msgspec.json.encode(plan.metadata)) > LARGEST_METADATA:
        raise Refusal(f"A run's metadata can have at most {LARGEST_METADATA:,} bytes and {DEEPEST_METADATA} levels.")


def default_prompt_name(place: int) -> str:
    return f"Prompt {chr(ord('A') + place)}"


def _named(prompts: Sequence[Prompt]) -> list[Prompt]:
    named: list[Prompt] = []
    for place, prompt in enumerate(prompts):
        name = shorten(clean_name(prompt.name), 80) if prompt.name.strip() else default_prompt_name(place)
        named.append(msgspec.structs.replace(prompt, name=unused_name(name, [each.name for each in named])))
    return named


def _run_name(version: DatasetVersion, given: str, part: str) -> str:
    name = clean_name(given) if given else str(version.dataset.name)
    if part:
        name = clean_name(f"{shorten(name, LONGEST_NAME - 82)}: {shorten(part, 80)}")
    if given:
        return name
    similar = version.dataset.project.runs.filter(name__startswith=name[: LONGEST_NAME // 2])
    return unused_name(name, set(similar.values_list("name", flat=True)))


def _create(version: DatasetVersion, plan: Plan, name: str, output: str, prompt: Prompt | None) -> Run:
    slots = version.rows * plan.trials
    at_hand = 0 if plan.program or prompt else slots
    return Run.objects.create(
        project=version.dataset.project,
        version=version,
        name=name,
        source=plan.source,
        output=output,
        prompt=msgspec.to_builtins(prompt),
        metadata=plan.metadata,
        request_id=plan.request_id,
        trials=plan.trials,
        slots=slots,
        received=at_hand,
        ready=at_hand,
        status=Run.State.RUNNING if plan.program else Run.State.WAITING,
        program_version=storable(plan.program.version) if plan.program else "",
        heard_at=timezone.now() if plan.program else None,
    )
