from django.http import HttpResponse
from django.shortcuts import render

from datasets.columns import Column, ColumnRole
from evaluators.picker import described, picker_items
from hive_sdk.built_in import BUILT_INS
from projects.access import WRITE, ProjectRequest, project_view
from projects.models import Role


@project_view(Role.VIEWER)
def evaluator_list(request: ProjectRequest) -> HttpResponse:
    return render(request, "evaluators/list.html", {"built_ins": map(described, BUILT_INS.values())})


@project_view(Role.EDITOR, WRITE)
def picker(request: ProjectRequest) -> HttpResponse:
    """The picker for the roles now chosen in an upload's preview, without reading its file again."""
    columns = [
        Column(name, (name,), ColumnRole(role))
        for place, name in enumerate(request.POST.getlist("column"))
        if (role := request.POST.get(f"role-{place}")) in ColumnRole.values
    ]
    return render(request, "evaluators/picker.html", {"picker": picker_items(columns, request.POST)})
