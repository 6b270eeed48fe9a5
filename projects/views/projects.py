from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from core.dialogs import delete_dialog, name_dialog
from core.text import counted
from projects import actions
from projects.access import FORM, ProjectRequest, project_view, site_admin_view, visible_projects
from projects.models import Project, Role


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    projects = visible_projects(request.user)[:2]
    return redirect(projects[0] if len(projects) == 1 else "projects")


@require_safe
def project_list(request: HttpRequest) -> HttpResponse:
    projects = visible_projects(request.user).annotate(**_contents())
    return render(request, "projects/list.html", {"projects": projects})


@site_admin_view(FORM)
def create(request: HttpRequest) -> HttpResponse:
    return name_dialog(
        request,
        title="New project",
        name="",
        button="Create",
        save=lambda name: actions.create_project(name).get_absolute_url(),
        back=reverse("projects"),
    )


@project_view(Role.ADMIN, FORM)
def rename(request: ProjectRequest) -> HttpResponse:
    back = reverse("settings", args=[request.project.slug])

    def save(name: str) -> str:
        actions.rename_project(request.project, name)
        return back

    return name_dialog(
        request, title="Rename project", name=request.project.name, button="Rename", save=save, back=back
    )


@project_view(Role.ADMIN, FORM)
def delete(request: ProjectRequest) -> HttpResponse:
    project = request.project
    contents = Project.objects.filter(id=project.id).aggregate(**_contents())
    counts = {
        "dataset": contents["dataset_count"],
        "run": contents["run_count"],
        "evaluator": project.evaluators.count(),
        "API key": project.keys.count(),
        "membership": project.memberships.count(),
    }
    return delete_dialog(
        request,
        what=f"the project “{project.name}”",
        also=[counted(count, noun) for noun, count in counts.items() if count],
        instance=project,
        back=reverse("settings", args=[project.slug]),
        then=reverse("projects"),
    )


def _contents() -> dict[str, Count]:
    return {
        "dataset_count": Count("datasets", filter=Q(datasets__current__isnull=False), distinct=True),
        "run_count": Count("datasets__versions__runs", distinct=True),
    }
