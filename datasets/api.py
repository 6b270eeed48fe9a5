from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers, viewsets

from datasets.actions import current_version, visible_datasets
from datasets.models import Dataset
from projects.api import key_project


class DatasetSerializer(serializers.BaseSerializer[Dataset]):
    """Also what `import_dataset --json` prints."""

    def to_representation(self, instance: Dataset) -> dict[str, Any]:
        version = current_version(instance)
        return {
            "id": instance.id,
            "dataset": instance.name,
            "version": version.number,
            "rows": version.rows,
            "columns": [
                {"name": each.name, "role": each.role.value, "type": each.type.value} for each in version.columns
            ],
            "notes": version.notes,
        }


class DatasetViewSet(viewsets.ReadOnlyModelViewSet[Dataset]):
    serializer_class = DatasetSerializer
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet[Dataset]:
        return visible_datasets(key_project(self.request)).select_related("current")
