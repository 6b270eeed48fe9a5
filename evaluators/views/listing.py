from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.errors import Refusal
from datasets.columns import Column, ColumnRole
from datasets.forms import keep_preview
from evaluators.actions import save_upload
from evaluators.catalog import latest_versions
from evaluators.drafts import usual_model
from evaluators.files import read_file
from evaluators.judges.providers import model_names
from evaluators.library import templates
from evaluators.picker import picker_items
from hive_sdk.built_in import BUILT_INS
from projects.access import FORM, WRITE, ProjectRequest, project_view
from projects.models import Role

_SHOWN = ("name", "description", "direction", "against", "needs_ground_truth")


@project_view(Role.VIEWER)
def evaluator_list(request: ProjectRequest) -> HttpResponse:
    context = {
        "versions": latest_versions(request.project).select_related("author"),
        # A template would call an evaluator rather than look inside it.
        "built_ins": [{name: getattr(built_in, name) for name in _SHOWN} for built_in in BUILT_INS.values()],
        "templates": templates().values(),
    }
    return render(request, "evaluators/list.html", context)


@project_view(Role.EDITOR, FORM)
def upload(request: ProjectRequest) -> HttpResponse:
    error = ""
    if file := request.FILES.get("file"):
        try:
            version = save_upload(request.project, request.user, read_file(str(file.name), file))
            messages.success(request, f"{file.name} is version {version.number} of {version.evaluator.name}.")
            return redirect(version.evaluator)
        except Refusal as refusal:
            error = str(refusal)
    context = {"title": "Upload an evaluator", "error": error, "back": request.path.removesuffix("upload/")}
    return render(request, "evaluators/upload.html", context)


@project_view(Role.EDITOR, WRITE)
def picker(request: ProjectRequest) -> HttpResponse:
    """The picker for the roles now chosen in an upload's preview, without reading its file again."""
    keep_preview(request.session, request.POST)
    columns = [
        Column(name, (name,), ColumnRole(role))
        for place, name in enumerate(request.POST.getlist("column"))
        if (role := request.POST.get(f"role-{place}")) in ColumnRole.values
    ]
    return render(request, "evaluators/picker.html", {"picker": picker_items(request.project, columns, request.POST)})


@project_view(Role.EDITOR)
def models(request: ProjectRequest) -> HttpResponse:
    names = dict.fromkeys([usual_model(request.project), *model_names()])
    return render(request, "evaluators/model_options.html", {"models": names})
