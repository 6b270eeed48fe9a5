"""Who may do what. Every page and socket gets its project from here, and its objects from that project."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from projects.models import Project, Role, User

View = Callable[..., HttpResponseBase]

LAST_PROJECT = "last_project"

READ = ("GET", "HEAD")
WRITE = ("POST",)
FORM = (*READ, *WRITE)


class ProjectRequest(HttpRequest):
    """A request that `project_view` has admitted."""

    user: User
    project: Project
    role: Role


def visible_projects(user: User | AnonymousUser) -> QuerySet[Project]:
    if not isinstance(user, User):
        return Project.objects.none()
    projects = Project.objects.order_by("name")
    return projects if user.is_site_admin else projects.filter(memberships__user=user)


def authorize(user: User | AnonymousUser, slug: str, needs: Role) -> tuple[Project, Role]:
    """To anyone outside it, a project does not exist."""
    project = visible_projects(user).filter(slug=slug).first()
    if project is None or not user.is_authenticated:
        raise Http404
    role = Role.ADMIN if user.is_site_admin else Role(project.memberships.get(user=user).role)
    if role < needs:
        raise PermissionDenied(
            f"This needs the {needs.label.lower()} role, and yours in {project.name} is {role.label.lower()}. "
            "An admin of the project can change that."
        )
    return project, role


def require_site_admin(user: User | AnonymousUser) -> None:
    if not (isinstance(user, User) and user.is_site_admin):
        raise PermissionDenied("Only the site admin can do this.")


def project_view(needs: Role, methods: tuple[str, ...] = READ) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        @never_cache  # One address serves a page and its fragments, and some pages show a secret.
        def admitted(request: ProjectRequest, slug: str, **route: Any) -> HttpResponseBase:
            request.project, request.role = authorize(request.user, slug, needs)
            if request.session.get(LAST_PROJECT) != slug:
                request.session[LAST_PROJECT] = slug
            return require_http_methods(methods)(view)(request, **route)

        return admitted

    return decorate


def site_admin_view(methods: tuple[str, ...] = READ) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        @never_cache
        def admitted(request: HttpRequest, **route: Any) -> HttpResponseBase:
            require_site_admin(request.user)
            return require_http_methods(methods)(view)(request, **route)

        return admitted

    return decorate


def page_context(request: HttpRequest) -> dict[str, Any]:
    """What the sidebar shows, and which controls a page offers. The views make the real checks."""
    role, mine = getattr(request, "role", 0), visible_projects(getattr(request, "user", AnonymousUser()))
    # A page outside any project still leads back to the one that the user was in.
    last = mine.filter(slug=getattr(request, "session", {}).get(LAST_PROJECT))
    return {
        "project": getattr(request, "project", None) or last.first(),
        "my_projects": mine,
        "sso_name": settings.OIDC_NAME,
        "can_review": role >= Role.REVIEWER,
        "can_edit": role >= Role.EDITOR,
        "can_admin": role >= Role.ADMIN,
    }
