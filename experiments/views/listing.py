"""The list of a project's runs."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from core.text import storable, whole_number
from datasets.actions import visible_datasets
from datasets.uploads import unfinished_uploads
from experiments import trends
from experiments.metrics import metric_headline, summaries, with_metrics
from experiments.models import Run
from experiments.pinned import runs_behind
from projects.access import ProjectRequest, project_view
from projects.models import Role

RUNS_PER_PAGE = 25
RUNS_IN_DATASET = 4


@project_view(Role.VIEWER)
def run_list(request: ProjectRequest) -> HttpResponse:
    runs, dataset_id = request.project.runs.order_by("-is_baseline", "-id"), whole_number(request.GET.get("dataset"))
    if dataset_id:
        runs = runs.filter(version__dataset_id=dataset_id)
    for word in storable(request.GET.get("q", "")).split()[:20]:
        named = Q(name__icontains=word) | Q(version__dataset__name__icontains=word) | Q(output__icontains=word)
        runs = runs.filter(named | Q(id__in=request.project.runs.filter(scorers__name__icontains=word)))
    in_dataset = "brief" in request.GET  # As a part of the dataset's page.
    pages = Paginator(with_metrics(runs), RUNS_IN_DATASET if in_dataset else RUNS_PER_PAGE)
    page = pages.get_page(request.GET.get("page"))
    listed = list(map(_line, page))
    baseline = with_metrics(request.project.runs.filter(is_baseline=True)).first()
    context = {"page": page, "runs": listed, "any_active": any(run.is_active for run in page), "baseline": baseline}
    if in_dataset or request.headers.get("HX-Target") == "run-table":
        return render(request, "runs/table.html", {**context, "in_dataset": in_dataset, "dataset_id": dataset_id})
    latest = with_metrics(runs.filter(status=Run.State.COMPLETED).order_by("-id"))[: trends.MOST_RUNS]
    context |= {
        "trends": trends.trends(list(latest)[::-1], baseline),
        "uploads": unfinished_uploads(request.project),
        "datasets": visible_datasets(request.project).filter(versions__runs__isnull=False).distinct().order_by("name"),
        "dataset_id": dataset_id,
        "is_narrowed": bool(dataset_id or request.GET.get("q")),
    }
    return render(request, "runs/list.html", context)


def _line(run: Run) -> tuple[Run, list[dict[str, Any]], bool]:
    found = summaries(run)
    return run, [metric_headline(*each, run.version.rows) for each in found], any(each["errors"] for _, each in found)


@project_view(Role.VIEWER)
def behind(request: ProjectRequest, evaluator_id: int) -> HttpResponse:
    """A part of the evaluator's page."""
    evaluator = get_object_or_404(request.project.evaluators, id=evaluator_id)
    return render(request, "runs/behind.html", {"evaluator": evaluator, "behind": runs_behind(evaluator)})
