from core.text import quoted
from experiments.actions import find_runs
from experiments.models import Run
from projects.actions import existing_project
from projects.commands import ProjectCommand


class RunCommand(ProjectCommand):
    """One that reads runs."""

    def find_run(self, project: str, reference: str) -> Run:
        runs = find_runs(existing_project(project), reference)
        if (count := runs.count()) > 1:
            self.say(f"{count} runs have the name {quoted(reference)}. This is the newest; give an id for another.")
        return runs[0]
