"""A dataset as the API and `import_dataset --json` give it."""

from datasets.models import DatasetVersion
from hive_sdk.replies import DatasetReport


def dataset_report(version: DatasetVersion) -> DatasetReport:
    return {
        "id": version.dataset_id,
        "dataset": str(version.dataset.name),
        "version": version.number,
        "source": version.source,
        "rows": version.rows,
        "columns": [{"name": each.name, "role": each.role.value, "type": each.type.value} for each in version.columns],
        "notes": version.notes,
    }
