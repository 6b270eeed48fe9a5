from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers, viewsets

from experiments.metrics import summaries, with_metrics
from experiments.models import Run
from experiments.progress import waiting_for
from experiments.spending import known_cost
from projects.api import key_project


class RunSerializer(serializers.BaseSerializer[Run]):
    """Also what `evaluate --json` and `show --json` print."""

    def to_representation(self, instance: Run) -> dict[str, Any]:
        return {
            "run": instance.id,
            "name": instance.name,
            "dataset": instance.version.dataset.name,
            "version": instance.version.number,
            "part": instance.version.source if instance.version.whole_id else None,
            "output": instance.output or None,
            "status": instance.status,
            "waiting_for": waiting_for(instance),
            "error": instance.error or None,
            "rows": instance.version.rows,
            "calls": instance.calls,
            "cost": known_cost(instance),
            "metrics": {
                named.name: {
                    "kind": named.kind,
                    "direction": named.direction,
                    **summary,
                }
                for named, summary in summaries(instance)
            },
        }


class RunViewSet(viewsets.ReadOnlyModelViewSet[Run]):
    serializer_class = RunSerializer
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet[Run]:
        return with_metrics(key_project(self.request).runs.all())
