from urllib.parse import urlsplit

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect

from core.dialogs import page_behind, refusal_as_message
from core.errors import Refusal
from core.purging import delete_on_record
from core.text import quoted
from datasets.models import SavedView
from datasets.saved_views import save_view
from projects.access import WRITE, ProjectRequest, project_view
from projects.models import Role


@project_view(Role.EDITOR, WRITE)
def save(request: ProjectRequest) -> HttpResponse:
    back, page = page_behind(request, request.project.get_absolute_url()), request.POST.get("kind", "")
    with refusal_as_message(request):
        if page not in SavedView.Page.values:
            raise Refusal("That page has no views to save.")
        view = save_view(request.project, page, request.POST.get("name", ""), QueryDict(urlsplit(back).query))
        messages.success(request, f"Saved this view as {quoted(view.name)}.")
    return redirect(back)


@project_view(Role.EDITOR, WRITE)
def delete(request: ProjectRequest, view_id: int) -> HttpResponse:
    view = get_object_or_404(request.project.views, id=view_id)
    delete_on_record(view, f"the view {quoted(view.name)}")
    messages.success(request, f"Deleted the view {quoted(view.name)}.")
    return redirect(page_behind(request, request.project.get_absolute_url()))
