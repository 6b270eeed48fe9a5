"""Finding, renaming and discarding datasets."""

from django.db import transaction
from django.db.models import QuerySet

from core.errors import Refusal
from core.text import choices_hint, clean_name, quoted
from datasets.models import Dataset, DatasetVersion
from projects.models import Project


def visible_datasets(project: Project) -> QuerySet[Dataset]:
    return project.datasets.filter(current__isnull=False)


def current_version(dataset: Dataset) -> DatasetVersion:
    """Of a visible dataset, which always has one."""
    assert dataset.current is not None
    dataset.current.dataset = dataset
    return dataset.current


def find_dataset(project: Project, name: str) -> Dataset:
    datasets = visible_datasets(project)
    if dataset := datasets.filter(name=clean_name(name)).first():
        return dataset
    hint = choices_hint(name, map(str, datasets.values_list("name", flat=True)[:200]))
    raise Refusal(f"The project {quoted(project.name)} has no dataset {quoted(name)}. {hint}")


def versions_of(dataset: Dataset) -> QuerySet[DatasetVersion]:
    return dataset.versions.filter(published=True, whole=None)


def find_version(dataset: Dataset, number: int | None) -> DatasetVersion:
    """With no number, the latest."""
    latest = current_version(dataset)
    if number is None:
        return latest
    if not 1 <= number <= latest.number:
        raise Refusal(f"{quoted(str(dataset.name))} has versions 1 to {latest.number}.")
    return versions_of(dataset).get(number=number)


@transaction.atomic
def rename_dataset(dataset: Dataset, name: str) -> Dataset:
    dataset.name = clean_name(name)
    if dataset.project.datasets.filter(name=dataset.name).exclude(id=dataset.id).exists():
        raise Refusal(f"There is already a dataset named {quoted(dataset.name)}.")
    dataset.save(update_fields=["name"])
    return dataset


@transaction.atomic
def discard_version(version_id: int) -> None:
    """Undo an import that has not been published."""
    dataset = Dataset.objects.select_for_update(of=["self"]).filter(versions=version_id).first()
    if dataset and dataset.versions.filter(id=version_id, published=False).delete()[0] and not dataset.current_id:
        dataset.delete()
