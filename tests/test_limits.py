"""The benchmark's cases, against a real server under a memory cap. Their speed is the benchmark's to measure."""

import resource
import shutil

import pytest

from benchmarks.capped import CAP_BYTES, capped_server
from benchmarks.limit_cases import CASES
from tests.support.needs import unavailable

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not shutil.which("prlimit"):
        unavailable("prlimit is not installed")
    with capped_server(tmp_path_factory.mktemp("capped")) as running:
        assert running.process.rlimit(resource.RLIMIT_DATA) == (CAP_BYTES, CAP_BYTES)
        yield running


@pytest.fixture(scope="module")
def stored_at_first(server):
    return server.stored()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_input_past_a_limit_is_refused_by_name_and_changes_nothing(server, stored_at_first, case):
    sent = [(case.just_past, case.status, case.words)]
    if not case.is_bulky:
        sent.append((case.far_past, 400 if case.far_words else case.status, case.far_words or case.words))
    for size, status, words in sent:
        reply = case.send(server, size)
        assert (reply.status, words in reply.text) == (status, True), reply.text[:500]
    assert server.stored() == stored_at_first
    assert server.send("GET", "/health").status == 200
