from typing import Any

from django.apps import AppConfig

from experiments.signals import drawn


class ReviewsConfig(AppConfig):
    name = "reviews"

    def ready(self) -> None:
        drawn.connect(_add_to_cards)


def _add_to_cards(source: Any, selection: Any, **_: Any) -> dict[int, dict[str, Any]]:
    from reviews.cards import card_additions  # It loads pandas, which most commands do without.

    return card_additions(source, selection)
