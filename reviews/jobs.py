"""Reviews have no background work. Every process loads this module, which is where they join a run's cards."""

from typing import Any

from django.dispatch import receiver

from experiments.signals import drawn


@receiver(drawn)
def _add_to_cards(source: Any, selection: Any, **_: Any) -> dict[int, dict[str, Any]]:
    from reviews.checking import card_additions

    return card_additions(source, selection)
