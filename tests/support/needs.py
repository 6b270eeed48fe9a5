import os

import pytest


def unavailable(reason):
    """On a contributor's machine a missing part skips its tests. In CI that would hide them, so it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
