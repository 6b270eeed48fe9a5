"""The routes for projects and their configurations."""

from compat.base import CompatApi, Object, OfProject
from core.errors import Refusal
from projects.api import endpoint


class Named(OfProject, kw_only=True):
    name: str | None = None
    env: str | None = None


class Projects(CompatApi):
    @endpoint("list_projects")
    def get(self, query: Named) -> list[Object]:
        """The key's, under whichever name the program knows it by."""
        return [{"id": self.project.slug, "name": query.name or self.project.name, "description": ""}]


class Configurations(CompatApi):
    @endpoint("list_configurations")
    def get(self, query: Named) -> Object | list[Object]:
        """A project has none, as none can be stored. Asking for one by name is an error, and no empty answer."""
        if query.name or query.env:
            raise Refusal("Hive stores no configurations. Keep the prompt in your code.")
        return [] if self.is_old else {"configurations": []}
