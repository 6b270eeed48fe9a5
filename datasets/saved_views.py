"""Views kept by name. One saved on a run's page serves every run of the project that has its fields."""

from django.http import QueryDict

from core.text import clean_name
from datasets.models import SavedView
from datasets.row_sets import RowSet
from datasets.selection import can_apply
from projects.models import Project

PARAMETERS = ("f", "q", "group", "window", "show", "sort", "col", "chart", "metric", "label", "by")


def save_view(project: Project, page: str, name: str, query: QueryDict) -> SavedView:
    """It takes the place of one with the same name."""
    settings = {parameter: query.getlist(parameter) for parameter in PARAMETERS if parameter in query}
    return project.views.update_or_create(page=page, name=clean_name(name), defaults={"settings": settings})[0]


def views_for(project: Project, source: RowSet, query: QueryDict) -> list[tuple[SavedView, str]]:
    """Each with the query that shows it here."""
    found = []
    for view in project.views.filter(page=source.page).order_by("name"):
        if can_apply(view.settings.get("f", []), source):
            shown = query.copy()
            for parameter in (*PARAMETERS, "page", "row"):
                shown.setlist(parameter, view.settings.get(parameter, []))
            found.append((view, shown.urlencode()))
    return found
