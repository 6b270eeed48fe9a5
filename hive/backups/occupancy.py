from core.text import counted
from projects.models import Project, User


def occupants() -> str | None:
    """What the database holds, in words. None if it is empty."""
    people, projects = User.objects.count(), Project.objects.count()
    return f"{counted(people, 'account')} and {counted(projects, 'project')}" if people or projects else None
