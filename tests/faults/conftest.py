import random

import pytest

from tests.support.workload import Site


@pytest.fixture
def site(hive, provider):
    return Site(hive, provider)


@pytest.fixture
def chance(request):
    return random.Random(request.config.getoption("seed"))
