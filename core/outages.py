"""Failures that are no fault of the work, and will pass: the database is away, or a disk is full."""

import errno
import logging
from collections.abc import Callable
from threading import Event

from django.db import InterfaceError, OperationalError, connection

logger = logging.getLogger(__name__)

RETRY_SECONDS = 1.0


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


def outlasting_outages[Result](action: Callable[[], Result], meanwhile: str, given_up: Event | None = None) -> Result:
    """Try it again for as long as an outage lasts. Call it outside any transaction."""
    is_first, given_up = True, given_up or Event()
    while True:
        try:
            return action()
        except Exception as error:
            if not outage(error) or given_up.is_set():
                raise
            if is_first:
                log_setback(meanwhile, error)
            is_first = False
            connection.close()
            given_up.wait(RETRY_SECONDS)
