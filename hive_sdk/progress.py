import sys
from typing import Any


def progress_bar(description: str, total: int | None, unit: str, *, hidden: bool = False, delay: float = 1) -> Any:
    from tqdm import tqdm

    # In a log file, a bar that is redrawn ten times a second would bury everything else.
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=total is None or total >= 10_000,
        mininterval=0.1 if is_watched else 5,
        delay=delay,
        miniters=0,
        disable=hidden,
    )
