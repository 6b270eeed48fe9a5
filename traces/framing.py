"""Leaving frames on disk as spans come, so that no page has many rows to read."""

from datasets.open import BLOCK
from datasets.open.blocks import block_of
from traces.models import Traffic


def frame_next_block(traffic_id: int) -> None:
    itself = Traffic.objects.filter(id=traffic_id)
    if not (traffic := itself.select_related("version").first()):
        return
    version = traffic.version
    block = max(traffic.framed_until, version.start) // BLOCK
    if version.start < version.stop:
        block_of(version, block)
    itself.update(framed_until=min((block + 1) * BLOCK, version.stop))
