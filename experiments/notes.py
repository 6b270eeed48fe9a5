"""What a reader should know about how a run's outputs and scores came about."""

from core.text import counted, listed
from evaluators.judges.protocols import ADJUSTMENTS, adjustments_for
from evaluators.models import Provider
from experiments.actions import failed_calls
from experiments.metrics import summaries
from experiments.models import Run
from experiments.scorers import task_of


def run_notes(run: Run) -> list[str]:
    notes = _changed_requests(run)
    if run.prompt and run.cut_off:
        limit = f"the limit of {counted(run.prompt['max_tokens'], 'token')}"
        notes.append(f"{counted(run.cut_off, 'output')} reached {limit}. What was written until then is scored.")
    if run.program_version and not run.is_active and (failed := failed_calls(run)):
        notes.append(
            f"The function failed on {counted(failed, 'row')}. evaluate(…, resume={run.id}) does only those again."
        )
    if run.trials > 1 and not run.is_active:
        lacking = {named.name: count for named, summary in summaries(run) if (count := summary.get("unscored_trials"))}
        if lacking:
            trials = f"{max(lacking.values()):,} of the {run.slots:,} trials"
            notes.append(
                f"{trials} gave no score for {listed(lacking, most=6)}. "
                "Those rows count with the mean of their other trials."
            )
    return notes


def _changed_requests(run: Run) -> list[str]:
    """What Hive has had to change in its requests to this run's models."""
    calling = [scorer for scorer in run.scorers.all() if "provider_id" in scorer.settings]
    providers = Provider.objects.in_bulk([scorer.settings["provider_id"] for scorer in calling])
    notes = (
        f"{scorer.settings['model']} {ADJUSTMENTS[name]}."
        for scorer in calling
        if (provider := providers.get(scorer.settings["provider_id"]))
        for name in adjustments_for(provider, task_of(scorer))
    )
    return list(dict.fromkeys(notes))
