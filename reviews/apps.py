from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_delete

from experiments.signals import drawn


class ReviewsConfig(AppConfig):
    name = "reviews"

    def ready(self) -> None:
        drawn.connect(_add_to_cards)
        post_delete.connect(_stop_judging, sender=self.get_model("Duel"))


def _stop_judging(instance: Any, **_: Any) -> None:
    """One of the compared runs has gone, so further calls would be paid for nothing."""
    from experiments.actions import cancel_run
    from experiments.models import Run

    for run in Run.objects.filter(id=instance.run_id):
        cancel_run(run)


def _add_to_cards(source: Any, selection: Any, **_: Any) -> dict[int, dict[str, Any]]:
    from reviews.cards import card_additions  # It loads pandas, which most commands do without.

    return card_additions(source, selection)
