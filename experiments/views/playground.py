"""The playground: write prompts, try them side by side on a few rows, then run them on all.

Its address names the rows, as a dataset's page does (`dataset`, `version`, `f`, `q`), or a `run` to repeat, or both.
A POST says what it wants in `action`.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import UUID, uuid4

import msgspec
from django.db import transaction
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRedirect

from core.errors import Refusal
from core.text import LONGEST_NAME, whole_number
from datasets.actions import visible_datasets
from datasets.columns import ColumnRole, cell_text, names_with_role
from datasets.row_sets import VersionRows
from datasets.selection import Selection
from datasets.views.datasets import version_of
from evaluators.judges.protocols import ADJUSTMENTS, adjustments_for
from evaluators.judges.providers import provider_names
from evaluators.picker import picker_items, posted_choices
from experiments import prompts, spending
from experiments.launching import launch
from experiments.models import Run
from experiments.planning import Plan, default_prompt_name, start_runs
from experiments.prompt_forms import Texts, posted_texts, prompt_from, texts_of, with_a_copy
from experiments.prompts import Prompt, PromptTask
from experiments.repeating import kept_choices, kept_items, ticks_like
from experiments.results import with_generated_output
from experiments.views.comparison import comparison_address
from experiments.views.run_page import run_of
from experiments.views.runs import posted_spending
from experiments.views.starting import sample_size
from hive_sdk.experiment import MOST_TRIALS
from hive_sdk.outcomes import Failure
from projects.access import FORM, ProjectRequest, project_view
from projects.models import Role

TRIED_ROWS = (3, 5, prompts.MOST_TRIED_ROWS)
RECENT_RUNS = 50  # Whose models are offered.


@project_view(Role.EDITOR, FORM)
def playground(request: ProjectRequest) -> HttpResponse:
    # A pairwise judge's dataset holds two runs' answers. It comes last, so that it is not the one to begin with.
    ranked = visible_datasets(request.project).alias(duels=Count("versions__runs__duel")).order_by("duels", "-id")
    datasets = list(ranked.values_list("id", "name"))
    if not (datasets or request.GET):
        return render(request, "playground/page.html")
    page = _Playground(request, datasets)
    if request.method != "POST":
        return page.whole()
    action = request.POST.get("action", "")
    try:
        return {"try": page.tried, "estimate": page.estimate, "start": page.start}.get(action, page.edited)()
    except Refusal as refusal:
        return render(request, "playground/refused.html", {"error": refusal, "in_dialog": action != "try"})


class _Playground:
    def __init__(self, request: ProjectRequest, datasets: list[tuple[int, str | None]]) -> None:
        self.request, self.datasets, query = request, datasets, request.GET
        self.original = run_of(request, whole_number(query.get("run"))) if "run" in query else None
        self.draft_key = f"playground-{request.project.id}"
        self.draft: dict[str, Any] = request.session.get(self.draft_key, {})
        if self.original and not query.get("dataset"):
            self.version = self.original.version
        else:
            ids = [each for each, _ in datasets]
            usual = self.draft["dataset"] if self.draft.get("dataset") in ids else next(iter(ids), 0)
            self.version = version_of(request, whole_number(query["dataset"]) if query.get("dataset") else usual)
        self.selection = Selection.from_query(VersionRows(self.version), query)

    def whole(self) -> HttpResponse:
        request, original = self.request, self.original
        is_continued = self.draft.get("run") == (original and original.id) and "prompts" in self.draft
        ticks = ticks_like(original) if original else request.POST
        recent = request.project.runs.filter(source=Run.Source.PROMPT).order_by("-id")[:RECENT_RUNS]
        models = list(dict.fromkeys(prompt["model"] for prompt in recent.values_list("prompt", flat=True) if prompt))
        context = {
            **self._editor(self.draft["prompts"] if is_continued else self._first_prompts(models)),
            "datasets": self.datasets,
            "version": self.version,
            "selection": self.selection,
            "original": original,
            "names": prompts.prompt_names(self.version),
            "providers": provider_names(),
            "tried_rows": TRIED_ROWS,
            "picker": picker_items(request.project, with_generated_output(self.version.columns), ticks),
            "kept": kept_items(original, ticks),
            "trials": original.trials if original else 1,
            "most_trials": MOST_TRIALS,
        }
        return render(request, "playground/page.html", context)

    def edited(self) -> HttpResponse:
        """Keeps the draft, and says what is wrong with each prompt so far."""
        posted = self.request.POST
        texts = posted_texts(posted)
        place = min(whole_number(posted.get("place")), len(texts) - 1)
        if posted.get("action") == "copy" and texts:
            texts = with_a_copy(texts, place)
        elif posted.get("action") == "remove" and len(texts) > 1:
            del texts[place]
        if texts:
            draft = {"run": self.original and self.original.id, "dataset": self.version.dataset_id, "prompts": texts}
            self.request.session[self.draft_key] = draft
        is_typing = posted.get("action") == "check"
        return render(self.request, f"playground/{'problems' if is_typing else 'prompts'}.html", self._editor(texts))

    def tried(self) -> HttpResponse:
        posted, tried = self.request.POST, self._prompts()
        draw, count = whole_number(posted.get("draw")) + ("other_rows" in posted), whole_number(posted.get("rows"))
        rows = prompts.rows_to_try(self.version, self.selection.positions(), count or TRIED_ROWS[0], draw)
        answers = prompts.try_prompts(tried, self.version, rows, fresh="afresh" in posted)
        lines = [
            {
                "place": position + 1,
                "inputs": [(name, cell_text(cell, indent=2)) for name, cell in row.inputs.items()],
                "truths": [(name, cell_text(cell, indent=2)) for name, cell in row.ground_truth.items()],
                "answers": [(each, each.value.reason if isinstance(each.value, Failure) else "") for each in its],
            }
            for (position, row), *its in zip(rows, *answers, strict=True)
        ]
        notes = (
            f"{prompt.model} {ADJUSTMENTS[name]}."
            for prompt in tried
            for name in adjustments_for(prompts.check_prompt(prompt, self.version), PromptTask(prompt))
        )
        context = {"tried": tried, "lines": lines, "draw": draw, "notes": list(dict.fromkeys(notes))}
        return render(self.request, "playground/tried.html", context)

    def estimate(self) -> HttpResponse:
        plan, reused = self._plan()
        with transaction.atomic():  # The runs are made only to be asked what they would cost.
            likely = [(run.name, spending.estimate(run)) for run in start_runs(self.version, plan)]
            transaction.set_rollback(True)
        estimates = [each for _, each in likely if each]
        context = {"likely": likely, "reused": reused, "request_id": uuid4(), "plan": plan}
        return render(self.request, "playground/estimate.html", context | {"caps": spending.suggested_caps(estimates)})

    def start(self) -> HttpResponse:
        plan, _ = self._plan()
        with suppress(ValueError):
            plan = replace(plan, request_id=UUID(self.request.POST.get("request_id", "")))
        runs = [*filter(None, [self.original]), *launch(self.version, plan, posted_spending(self.request.POST))]
        address = comparison_address(self.request.project, runs) if len(runs) > 1 else runs[0].get_absolute_url()
        return HttpResponseClientRedirect(address)

    def _prompts(self) -> list[Prompt]:
        if not (found := [prompt_from(texts, place) for place, texts in enumerate(posted_texts(self.request.POST))]):
            raise Refusal("Write a prompt first.")
        return found

    def _plan(self) -> tuple[Plan, Run | None]:
        """With the run being repeated, if it stands for one of the prompts, which then need not be run again."""
        request, original, to_run = self.request, self.original, self._prompts()
        trials, sample = whole_number(request.POST.get("trials") or "1"), sample_size(request)
        reused = None
        if (
            original
            and original.prompt
            and len(to_run) > 1
            and (original.version, original.trials) == (self.version, trials)
        ):
            earlier = msgspec.convert(original.prompt, Prompt)
            if same := next((each for each in to_run if each.asks_the_same_as(earlier)), None):
                to_run, reused = [each for each in to_run if each is not same], original
        plan = Plan(
            choices=kept_choices(original, request.POST) + posted_choices(request.project, request.POST),
            name=request.POST.get("name", "").strip(),
            prompts=to_run,
            trials=trials,
            selection=self.selection,
            sample=sample,
        )
        return plan, reused

    def _first_prompts(self, models: list[str]) -> list[Texts]:
        if self.original and self.original.prompt:
            return with_a_copy([texts_of(msgspec.convert(self.original.prompt, Prompt))], 0)
        user = "\n\n".join(
            f"{{{{ inputs.{name} }}}}" for name in names_with_role(self.version.columns, ColumnRole.INPUT)
        )
        first = [texts_of(Prompt(name=default_prompt_name(0), model=next(iter(models), ""), user=user))]
        return first if self.original else with_a_copy(first, 0)

    def _editor(self, drafts: list[Texts]) -> dict[str, Any]:
        cards = [{**texts, "problem": self._problem(texts, place)} for place, texts in enumerate(drafts)]
        return {"prompts": cards, "can_add": len(cards) < prompts.MOST_PROMPTS, "longest": LONGEST_NAME}

    def _problem(self, texts: Texts, place: int) -> str:
        try:
            prompt = msgspec.structs.replace(prompt_from(texts, place), name="")
            prompts.check_templates(prompt, self.version)
            if prompt.model.partition(":")[2]:
                prompts.check_prompt(prompt, self.version)
        except Refusal as refusal:
            return str(refusal)
        return "This shows the model the ground truth." if prompts.shows_ground_truth(prompt, self.version) else ""
