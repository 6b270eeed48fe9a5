REFUSED = 2  # A command's exit status.


class Refusal(Exception):
    """Hive will not do what was asked. The message is for the user: what is wrong, and how to mend it."""


class Conflict(Refusal):
    """What was to be changed has been changed by someone else."""
