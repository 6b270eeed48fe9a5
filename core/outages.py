"""Failures that are no fault of the work, and will pass: the database is away, or a disk is full."""

import errno
import logging

from django.db import InterfaceError, OperationalError, connection

logger = logging.getLogger(__name__)


def outage(error: BaseException | None) -> str | None:
    """Its cause in a sentence, or None if it is another kind of error."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "A disk is full."
    # Django and the job engine each wrap the driver's errors in their own.
    driver = connection.Database  # type: ignore[attr-defined]
    kinds = OperationalError, InterfaceError, driver.OperationalError
    if isinstance(error := getattr(error, "orig", error), kinds):
        cause = str(error).strip().partition("\n")[0]
        return f"The database cannot be used: {cause}"
    return None


def log_setback(what: str, error: Exception) -> None:
    if cause := outage(error):
        logger.warning("%s. %s", what, cause)
    else:
        logger.error(what, exc_info=error)
