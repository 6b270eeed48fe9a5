"""Saving evaluators. Every change is a new version."""

import re

import msgspec
from django.db import transaction

from core import audit
from core.errors import Conflict, Refusal
from core.text import quoted
from evaluators.choices import Choice
from evaluators.models import LONGEST_EVALUATOR_NAME, Evaluator, EvaluatorVersion
from projects.models import Project, User

DELETED = "This evaluator has been deleted. Copy your draft into a new one."
_NAME = re.compile(rf"\w[\w -]{{0,{LONGEST_EVALUATOR_NAME - 1}}}")


class SavedSince(Conflict):
    """Someone else has saved since this draft was begun."""

    def __init__(self, theirs: EvaluatorVersion) -> None:
        who = theirs.author.email if theirs.author else "Someone"
        super().__init__(f"{who} saved version {theirs.number} while you were editing. Nothing has been overwritten.")
        self.theirs = theirs


@transaction.atomic
def save_evaluator(
    project: Project, author: User | None, choice: Choice, evaluator: Evaluator | None = None, base: int = 0
) -> EvaluatorVersion:
    """Save a loaded text as a new evaluator, or on top of version `base` of this one."""
    name = " ".join(choice.name.split())
    if not _NAME.fullmatch(name):
        raise Refusal(f"Give it a name of up to {LONGEST_EVALUATOR_NAME} letters, digits, spaces, - and _.")
    Project.objects.select_for_update(no_key=True).get(id=project.id)  # Saves take turns.
    if project.evaluators.filter(name=name).exclude(id=evaluator.id if evaluator else 0).exists():
        raise Refusal(f"There is already an evaluator named {quoted(name)}. Give this one another name.")
    if evaluator is None:
        evaluator = Evaluator(project=project, language=str(choice.language))
    else:
        latest = evaluator.versions.order_by("number").last()
        if latest is None:
            raise Refusal(DELETED)
        if latest.number != base:
            raise SavedSince(latest)
        if name != evaluator.name:
            audit.record(f"Renamed the evaluator {quoted(evaluator.name)} to {quoted(name)}", project)
        if latest.text == choice.text:
            project.evaluators.filter(id=evaluator.id).update(name=name)
            return latest
    evaluator.name, evaluator.latest = name, base + 1
    evaluator.save()
    audit.record(f"Saved version {evaluator.latest} of the evaluator {quoted(name)}", project)
    traits = msgspec.to_builtins(choice.traits)
    return evaluator.versions.create(number=evaluator.latest, text=choice.text, traits=traits, author=author)


def save_upload(project: Project, author: User | None, choice: Choice) -> EvaluatorVersion:
    """A file with an existing evaluator's name is that evaluator's next version."""
    same = project.evaluators.filter(name=choice.name, language=str(choice.language)).first()
    return save_evaluator(project, author, choice, same, same.latest if same else 0)


@transaction.atomic
def set_network(version: EvaluatorVersion, *, allowed: bool) -> None:
    version.network_allowed = allowed
    version.save(update_fields=["network_allowed"])
    which = f"version {version.number} of the evaluator {quoted(version.evaluator.name)}"
    audit.record(f"{'Opened' if allowed else 'Closed'} the network to {which}", version.evaluator.project)
