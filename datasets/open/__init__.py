"""Open datasets, which grow without making versions.

Such a dataset has one version and no name. Rows are added at its end, superseded in place by late data, and expire
from its start. Nothing reads it directly: a snapshot of some of its rows stands in for an ordinary version.
"""

BLOCK = 10_000  # Datapoint numbers. Frames and searches are kept by block, so a write outdates only those it touches.
