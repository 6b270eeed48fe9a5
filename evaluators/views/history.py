"""An evaluator's versions."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from core.dialogs import delete_dialog, refusal_as_message
from core.text import counted, whole_number
from evaluators.actions import save_evaluator, set_network
from evaluators.choices import Choice
from evaluators.diffs import diff_lines
from evaluators.models import ENDINGS, EvaluatorVersion, Language
from projects.access import FORM, WRITE, ProjectRequest, project_view, require_site_admin
from projects.models import Role


@project_view(Role.VIEWER)
def version(request: ProjectRequest, evaluator_id: int, number: int) -> HttpResponse:
    shown = _version(request, evaluator_id, number)
    versions, against = shown.evaluator.versions, whole_number(request.GET.get("against"))
    other = versions.filter(number=against or number - 1).first()
    context = {
        "evaluator": shown.evaluator,
        "shown": shown,
        "other": other,
        "diff": diff_lines(other.text, shown.text) if other else None,
        "versions": versions.select_related("author").defer("text", "traits").order_by("-number"),
    }
    return render(request, "evaluators/history.html", context)


@project_view(Role.VIEWER)
def download(request: ProjectRequest, evaluator_id: int, number: int) -> HttpResponse:
    found = _version(request, evaluator_id, number)
    name = found.evaluator.name + ENDINGS[Language(found.evaluator.language)]
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(found.text, "text/plain; charset=utf-8", headers=headers)


@project_view(Role.EDITOR, WRITE)
def restore(request: ProjectRequest, evaluator_id: int, number: int) -> HttpResponse:
    old, base = _version(request, evaluator_id, number), whole_number(request.POST.get("base"))
    with refusal_as_message(request):
        new = save_evaluator(request.project, request.user, Choice.saved(old), old.evaluator, base)
        messages.success(request, f"Version {new.number} is now the same as version {number}.")
    return redirect(old.evaluator)


@project_view(Role.ADMIN, WRITE)
def allow_network(request: ProjectRequest, evaluator_id: int, number: int) -> HttpResponse:
    found = _version(request, evaluator_id, number)
    require_site_admin(request.user)
    set_network(found, allowed="allow" in request.POST)
    return redirect("evaluator-version", request.project.slug, evaluator_id, number)


@project_view(Role.EDITOR, FORM)
def delete(request: ProjectRequest, evaluator_id: int) -> HttpResponse:
    evaluator = get_object_or_404(request.project.evaluators, id=evaluator_id)
    return delete_dialog(
        request,
        what=f"the evaluator “{evaluator.name}”",
        also=[f"its {counted(evaluator.latest, 'version')} (runs keep their scores, and their own copy of it)"],
        instance=evaluator,
        back=evaluator.get_absolute_url(),
        then=reverse("evaluators", args=[request.project.slug]),
    )


def _version(request: ProjectRequest, evaluator_id: int, number: int) -> EvaluatorVersion:
    return get_object_or_404(get_object_or_404(request.project.evaluators, id=evaluator_id).versions, number=number)
