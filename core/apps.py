from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class CoreConfig(AppConfig):
    name = "core"

    def ready(self) -> None:
        # An app's `jobs` module registers its background work and what its deletions leave to purge.
        autodiscover_modules("jobs")
