"""A live run's sets of datapoints, and the run as it stands."""

import numpy as np

from analysis.fields import Mask
from datasets.open import BLOCK
from datasets.open.snapshots import Numbers, snapshot
from experiments.models import Roster, Run

ROWS = "rows"  # The name of the set that it scores.


def members(run: Run, name: str = ROWS, among: Numbers | None = None) -> Numbers:
    """Ascending."""
    rosters = Roster.objects.filter(run=run, name=name)
    if among is not None:
        rosters = rosters.filter(block__in=np.unique(among // BLOCK).tolist())
    blocks = dict(rosters.values_list("block", "bits"))
    first, empty = min(blocks, default=0), bytes(BLOCK // 8)
    bits = b"".join(blocks.get(block, empty) for block in range(first, max(blocks, default=0) + 1))
    numbers = np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8)).view(bool)) + first * BLOCK
    return numbers if among is None else np.intersect1d(numbers, among)


def mark(run: Run, name: str, numbers: Numbers, are_in: Mask) -> None:
    """Put these datapoints in the set, or out of it. The run is locked."""
    for block in np.unique(numbers // BLOCK).tolist():
        roster = Roster.objects.filter(run=run, name=name, block=block).first()
        old = bytes(roster.bits) if roster else bytes(BLOCK // 8)
        bits, here = np.unpackbits(np.frombuffer(old, np.uint8)), numbers // BLOCK == block
        bits[numbers[here] % BLOCK] = are_in[here]
        if (new := np.packbits(bits).tobytes()) != old:
            roster = roster or Roster(run=run, name=name, block=block)
            roster.bits = new
            roster.save()


def as_it_stands(run: Run) -> Run:
    """Gives a live run a snapshot of its rows for a version, after which it reads as any other run does."""
    if run.is_live and not run.version.frozen:
        run.version = snapshot(run.version, members(run))
    return run
