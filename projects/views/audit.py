from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from core.models import AuditEntry
from core.text import storable
from projects.access import ProjectRequest, project_view, site_admin_view
from projects.models import Role

PER_PAGE = 100


@site_admin_view()
def of_site(request: HttpRequest) -> HttpResponse:
    return _page(request, AuditEntry.objects.all(), is_whole=True)


@project_view(Role.ADMIN)
def of_project(request: ProjectRequest) -> HttpResponse:
    return _page(request, AuditEntry.objects.filter(project_id=request.project.id), is_whole=False)


def _page(request: HttpRequest, entries: QuerySet[AuditEntry], *, is_whole: bool) -> HttpResponse:
    search = storable(request.GET.get("q", ""))[:200]
    for word in search.split():
        entries = entries.filter(Q(actor__icontains=word) | Q(action__icontains=word) | Q(project_name__icontains=word))
    page = Paginator(entries.order_by("-id"), PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "projects/audit.html", {"page": page, "search": search, "is_whole": is_whole})
