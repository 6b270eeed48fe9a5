from django.dispatch import Signal

# A run's cards are being drawn, for a `source` and a `selection`. A receiver returns more for them, by metric id.
drawn = Signal()
