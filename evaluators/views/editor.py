"""The editor's page, and the requests that its script makes."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render

from core.errors import Refusal
from core.text import whole_number
from datasets.uploads import waiting_upload
from evaluators import drafts, pane, python_source, samples
from evaluators.actions import DELETED, SavedSince, save_evaluator
from evaluators.catalog import latest_versions
from evaluators.choices import Choice, clean_text
from evaluators.diffs import diff_lines
from evaluators.judges.providers import provider_names
from evaluators.judges.template import known_names, names_in, unknown_name
from evaluators.library import templates
from evaluators.models import EvaluatorVersion, Language
from evaluators.sandbox.policy import confinement_fault
from evaluators.trials import MOST_ROWS, Draft
from projects.access import WRITE, ProjectRequest, View, project_view
from projects.models import Role


@project_view(Role.EDITOR)
def new(request: ProjectRequest, language: str) -> HttpResponse:
    if language not in Language.values:
        raise Http404
    template = templates().get(request.GET.get("template", ""))
    if template and template.language == language:
        return _page(request, Language(language), template.name, template.text, None)
    return _page(request, Language(language), "", drafts.STARTERS[Language(language)], None)


@project_view(Role.VIEWER)
def edit(request: ProjectRequest, evaluator_id: int) -> HttpResponse:
    version = get_object_or_404(latest_versions(request.project), evaluator_id=evaluator_id)
    return _page(request, Language(version.evaluator.language), version.evaluator.name, version.text, version)


def _page(
    request: ProjectRequest, language: Language, name: str, text: str, version: EvaluatorVersion | None
) -> HttpResponse:
    sources, is_judge = samples.row_sources(request.project), language is Language.JUDGE
    sources.sort(key=lambda source: (source.key != request.GET.get("source"), not source.output))
    fields = drafts.fields_of(language, text)
    if is_judge and not version:
        fields["model"] = drafts.usual_model(request.project)
    context = {
        "language": language,
        "is_judge": is_judge,
        "name": name,
        "version": version,
        "fields": fields,
        "sources": sources,
        "upload": waiting_upload(request.project),
        "datapoint": samples.datapoint_text(sources[0].latest() if sources else samples.EXAMPLE),
        "trial_rows": MOST_ROWS[language],
        "templates": [template for template in templates().values() if template.language == language],
        "providers": provider_names() if is_judge else [],
        "unconfined": None if is_judge else confinement_fault(),
    }
    return render(request, "evaluators/editor.html", context)


def answering(view: Callable[[ProjectRequest], HttpResponse]) -> View:
    """A refusal becomes a notice for the pane, marked with the line that it is about.

    That is the answer that was asked for, so its status is 200, and the browser logs no error.
    """

    @wraps(view)
    def answer(request: ProjectRequest) -> HttpResponse:
        try:
            return view(request)
        except Refusal as refusal:
            context: dict[str, Any] = {"error": refusal, "error_line": pane.error_line(str(refusal))}
            if isinstance(refusal, SavedSince):
                context |= {
                    "theirs": refusal.theirs,
                    "diff": diff_lines(refusal.theirs.text, posted_draft(request)[0].text),
                }
            return render(request, "evaluators/refused.html", context)

    return project_view(Role.EDITOR, WRITE)(answer)


def posted_draft(request: ProjectRequest) -> tuple[Draft, EvaluatorVersion | None]:
    """What is in the editor, and the newest saved version of it."""
    posted, saved = request.POST, None
    if posted.get("language") not in Language.values:
        raise BadRequest
    language = Language(posted["language"])
    if evaluator_id := whole_number(posted.get("evaluator")):
        saved = latest_versions(request.project).filter(evaluator_id=evaluator_id, evaluator__language=language).first()
        if saved is None:
            raise Refusal(DELETED)
    text = drafts.posted_text(language, posted, saved.text if saved else "")
    name, is_on_traffic = posted.get("name", "").strip(), posted.get("source") == samples.TRAFFIC
    return Draft(request.project, name, language, text, saved.id if saved else None, is_on_traffic), saved


@answering
def save(request: ProjectRequest) -> HttpResponse:
    draft, saved = posted_draft(request)
    evaluator, base = (saved.evaluator, whole_number(request.POST.get("base"))) if saved else (None, 0)
    choice = Choice.written(draft.name, draft.language, draft.text, draft.version_id)
    version = save_evaluator(request.project, request.user, choice, evaluator, base)
    if saved and saved.network_allowed and version != saved:
        messages.warning(request, "The new version has no network until the site admin allows it, under History.")
    messages.success(
        request, f"Version {version.number} is saved." if version == saved else f"Saved as version {version.number}."
    )
    return JsonResponse(
        {"url": version.evaluator.get_absolute_url() + f"?source={samples.TRAFFIC}" * draft.is_on_traffic}
    )


@answering
def test(request: ProjectRequest) -> HttpResponse:
    row = samples.parse_datapoint(request.POST.get("datapoint", ""))
    trial = posted_draft(request)[0].try_on(
        [(1, row)], request.POST.get("output_name", ""), fresh="fresh" in request.POST
    )
    return render(request, "evaluators/tested.html", pane.one_row(trial))


@answering
def try_rows(request: ProjectRequest) -> HttpResponse:
    draft, saved = posted_draft(request)
    source = samples.find_source(request.project, request.POST.get("source"))
    draft = replace(draft, is_on_traffic=source.key == samples.TRAFFIC)  # With none named, it is the latest.
    # The same rows each time, so that what changes is the draft's doing, and a judge's replies come from the cache.
    rows = source.sample(MOST_ROWS[draft.language], seed=source.version.id)
    trial, before = draft.try_on(rows, source.output, fresh="fresh" in request.POST), None
    context: dict[str, Any] = {"saved": saved, "source": source, "unchanged": saved and saved.text == draft.text}
    if saved and saved.text != draft.text:
        try:
            before = replace(draft, text=saved.text).try_on(rows[: len(trial.numbers)], source.output)
        except Refusal as refusal:
            context["saved_error"] = refusal
    return render(request, "evaluators/tried.html", context | pane.many_rows(trial, before, rows))


@answering
def datapoint(request: ProjectRequest) -> HttpResponse:
    is_latest = "latest" in request.POST
    source = samples.find_source(request.project, None if is_latest else request.POST.get("source"))
    if place := whole_number(request.POST.get("place")):
        row = source.at(place)
    else:
        row = source.latest() if is_latest else source.sample(1)[0][1]
    return JsonResponse({"text": samples.datapoint_text(row), "source": source.key, "output_name": source.output})


@answering
def check(request: ProjectRequest) -> HttpResponse:
    """What to underline, the names to complete, and for Python the settings that the code now has."""
    posted, text = request.POST, clean_text(request.POST.get("text", ""))
    if posted.get("language") == Language.JUDGE:
        row, output_name = samples.parse_datapoint(posted.get("datapoint", "")), posted.get("output_name", "")
        unknown = {name: unknown_name(f"{{{{{name}}}}}", [row], output_name) for name in names_in(text)[:100]}
        return JsonResponse({"unknown": unknown, "names": known_names(row, output_name)})
    if "apply" in posted:
        text = python_source.with_settings(text, drafts.posted_settings(posted))
    error, settings = python_source.syntax_error(text), python_source.read_settings(text)
    return JsonResponse(
        {
            "text": text,
            "error": error and {"message": error.msg, "line": error.lineno or 1, "column": error.offset or 1},
            "settings": settings and drafts.setting_fields(settings),
            "function": settings and settings["function"],
        }
    )
