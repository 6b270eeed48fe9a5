"""Making, finding and changing projects and their keys."""

import os
from itertools import count

from django.db import transaction
from django.utils.text import slugify

from core import audit
from core.errors import Refusal
from core.text import choices_hint, clean_name, quoted
from projects.models import ApiKey, Project
from projects.tokens import digest, new_token

DEFAULT_PROJECT = "default"


@transaction.atomic
def create_project(name: str) -> Project:
    name = _free_name(name, None)
    stem = slugify(name)[:40] or "project"
    slugs = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    slug = next(slug for slug in slugs if not Project.objects.filter(slug=slug).exists())
    project, is_new = Project.objects.get_or_create(name=name, defaults={"slug": slug})
    if is_new:
        audit.record(f"Made the project {quoted(name)}", project)
    return project


@transaction.atomic
def rename_project(project: Project, name: str) -> Project:
    former, project.name = project.name, _free_name(name, project.id)
    project.save(update_fields=["name"])
    audit.record(f"Renamed the project {quoted(former)} to {quoted(project.name)}", project)
    return project


def find_project(name: str) -> Project | None:
    name = clean_name(name)
    return _named(name) or Project.objects.filter(slug=name).first()


def existing_project(name: str) -> Project:
    if project := find_project(name):
        return project
    hint = choices_hint(name, Project.objects.values_list("name", flat=True))
    if os.environ.get("HIVE_URL"):
        hint += " Commands use this machine's database. Only the SDK reads HIVE_URL."
    raise Refusal(f"There is no project named {quoted(name)}. {hint}")


@transaction.atomic
def ensure_project(name: str) -> Project:
    return find_project(name) or create_project(name)


@transaction.atomic
def create_key(project: Project, name: str) -> str:
    """The key itself, which is not stored."""
    key = f"hive_{new_token()}"
    made = project.keys.create(name=clean_name(name), hint=key[:10], digest=digest(key))
    audit.record(f"Made the API key {quoted(made.name)}, which begins {made.hint}", project)
    return key


def find_key(key: str) -> ApiKey | None:
    return ApiKey.objects.select_related("project").filter(digest=digest(key)).first()


def _named(name: str) -> Project | None:
    """In any letter case. SQLite knows only ASCII's."""
    return next((each for each in Project.objects.all() if each.name.casefold() == name.casefold()), None)


def _free_name(name: str, own_id: int | None) -> str:
    name = clean_name(name)
    if (other := _named(name)) and other.id != own_id:
        raise Refusal(f"There is already a project named {quoted(name)}.")
    return name
