"""Names in a monitor's prompts that its spans lack. Later spans may have them, so they are allowed."""

import numpy as np

from core.text import quoted
from datasets.evaluated_rows import ROWS_CHECKED, evaluated_rows
from datasets.open.snapshots import snapshot
from datasets.stored import rows_per_read
from evaluators.judges.definition import parse_judge
from evaluators.judges.template import WHOLE_INPUTS, first_missing, unknown_name, without_names_under
from experiments.models import Run, Scorer
from hive_sdk import Datapoint
from traces.spans import FACTS, OUTPUT
from traces.storing import traffic_of

_CHAT = Datapoint({"messages": []}, "", {"ground_truth": ""}, dict.fromkeys(FACTS))
_UNFORESEEN = ("inputs.messages", "outputs", "ground_truth", "metadata")


def prompt_warnings(run: Run) -> dict[Scorer, str]:
    judges = run.scorers.filter(source=Scorer.Source.JUDGE, is_retired=False).order_by("id")
    prompts = {judge: parse_judge(judge.settings["text"]).prompt for judge in judges}
    latest = _latest_spans(run) if prompts else []
    found = {judge: _misfit(prompt, latest) if latest else _likely_misfit(prompt) for judge, prompt in prompts.items()}
    return {judge: f"{judge.name} {problem}" for judge, problem in found.items() if problem}


def _latest_spans(run: Run) -> list[Datapoint]:
    if not (version := traffic_of(run.project).version).rows:
        return []
    spans = snapshot(version, np.arange(version.stop - min(ROWS_CHECKED, rows_per_read(version)), version.stop))
    return [row for _, row in evaluated_rows(spans, range(spans.rows), OUTPUT, typed=False)]


def _misfit(prompt: str, spans: list[Datapoint]) -> str | None:
    problem = unknown_name(prompt, spans, OUTPUT)
    return problem and f"cannot score the latest spans. {problem}"


def _likely_misfit(prompt: str) -> str | None:
    """Before any span has come, going by what a chat model's has."""
    name = first_missing(without_names_under(prompt, *_UNFORESEEN), [_CHAT], OUTPUT)
    return name and f"names {quoted(name)}, which a chat model's span does not have. {WHOLE_INPUTS}"
