from collections.abc import Iterator
from contextlib import contextmanager

REFUSED = 2  # A command's exit status.


class Refusal(Exception):
    """Hive will not do what was asked. The message is for the user: what is wrong, and how to mend it."""


class Conflict(Refusal):
    """What was to be changed has been changed by someone else."""


@contextmanager
def refusing_file_errors(action: str) -> Iterator[None]:
    """For a path that the user gave. `action` is as in "read logs.csv"."""
    try:
        yield
    except OSError as error:
        raise Refusal(f"Cannot {action}: {(error.strerror or 'not a file').lower()}.") from error
