"""The mistakes that an analyst might make, against files and listeners that these tests own."""

import os
import socket
import threading
from textwrap import dedent

import pytest
from django.conf import settings

from core.errors import Refusal
from core.exposure import listening
from evaluators.actions import save_evaluator
from evaluators.library import templates
from evaluators.models import EvaluatorVersion
from evaluators.sandbox import limits, policy
from hive_sdk import Datapoint
from hive_sdk.outcomes import OWN, Failure
from tests.support.evaluators import python
from tests.support.needs import unavailable


@pytest.fixture
def confined():
    if fault := policy.confinement_fault():
        unavailable(f"evaluators cannot be confined here: {fault}")


def attempt(body, version_id=None, **inputs):
    """What these lines return, or why they failed."""
    source = body if version_id else f"import os, socket\ndef f(inputs):\n    {body}"
    with policy.open_session(source, version_id) as session:
        ((_, value, _),) = session.score("f", [(0, Datapoint(inputs))]).outcomes[OWN]
    return value.reason if isinstance(value, Failure) else value


@pytest.mark.parametrize(
    "body",
    [
        "return open(inputs['data'] + '/secret-key').read()",
        "return str(os.listdir(inputs['data']))",
        "return open(inputs['code'] + '/hive/settings.py').read()",
        "return open(f\"/proc/{inputs['server']}/environ\").read()",
        "open(inputs['file'], 'w').write('changed')",
        "os.truncate(inputs['file'], 0)",
        "os.remove(inputs['file'])",
        "open(inputs['file'] + '.new', 'w')",
        "os.kill(inputs['server'], 0)",
        "os.fork()",
        "import subprocess; subprocess.run(['true'])",
        "socket.create_connection(('127.0.0.1', inputs['port']))",
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', inputs['port']))",
        "socket.socket(socket.AF_UNIX).connect(inputs['file'])",
        "import requests; requests.get(f\"http://127.0.0.1:{inputs['port']}\", timeout=2)",
    ],
)
def test_it_is_refused_and_told_why(confined, tmp_path, body):
    (file := tmp_path / "mine.txt").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        places = {"data": str(settings.DATA_DIR), "code": str(settings.BASE_DIR), "file": str(file)}
        reason = attempt(body, server=os.getpid(), port=listener.getsockname()[1], **places)
    assert (reason.startswith("Line 3: "), "Evaluators are confined" in reason) == (True, True), reason
    assert (file.read_text(), list(tmp_path.iterdir())) == ("mine", [file])


def test_it_sees_no_environment_and_changes_no_permissions(confined, tmp_path):
    (file := tmp_path / "mine.txt").touch(mode=0o600)
    assert "HIVE" not in attempt("os.chmod(inputs['file'], 0o777); return str(dict(os.environ))", file=str(file))
    assert file.stat().st_mode & 0o777 == 0o600
    assert "No module named 'datasets'" in attempt("import datasets")


@pytest.mark.parametrize(
    "body",
    [
        "import shutil; open('a', 'w').write('x'); shutil.copy('a', 'b'); return open('b').read() == 'x'",
        "import tempfile, sqlite3; return bool(sqlite3.connect(tempfile.mktemp()).execute('create table t(a)'))",
        "from concurrent.futures import ThreadPoolExecutor as T; return sum(T(8).map(abs, range(9))) == 36",
        "import numpy, pandas; return pandas.DataFrame({'a': numpy.ones(3)}).a.sum() == 3",
        "from sklearn.cluster import KMeans; return KMeans(2).fit([[0], [1], [9]]).inertia_ == 0.5",
        "import jsonschema, sqlglot; jsonschema.validate(1, {}); return bool(sqlglot.parse_one('select 1'))",
        "import zoneinfo; return bool(zoneinfo.ZoneInfo('Europe/Oslo'))",
        "import asyncio; return asyncio.run(asyncio.sleep(0, True))",
    ],
)
def test_ordinary_work_is_allowed(confined, body):
    assert attempt(body) is True


def test_each_child_draws_its_own_random_numbers(confined):
    assert len({attempt("import numpy, random; return numpy.random.rand() + random.random()") for _ in range(2)}) == 2


def test_memory_and_the_scratch_folder_are_limited(confined, monkeypatch):
    assert "may use 1 GB" in attempt("return len(bytearray(10 * 2**30))")
    monkeypatch.setattr(limits, "SCRATCH_BYTES", 2**20)
    assert "filled its scratch" in attempt("import time; open('a', 'wb').write(bytes(2**21)); time.sleep(5)")


def test_the_network_opens_for_the_allowed_version_only(confined, project, sign_in):
    source = dedent("""
        import socket
        def f(inputs):
            return socket.create_connection(("127.0.0.1", inputs["port"])).recv(5).decode()
    """)
    version = save_evaluator(project, None, python(source))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert "confined" in attempt(source, version.id, port=port)
        sign_in(site_admin=True).post(f"{version.evaluator.get_absolute_url()}versions/1/network/", {"allow": ""})
        assert "confined" in attempt(source + "# edited", version.id, port=port)
        threading.Thread(target=lambda: listener.accept()[0].send(b"hello"), daemon=True).start()
        assert attempt(source, version.id, port=port) == "hello"
    save_evaluator(project, None, python(source + "# edited"), version.evaluator, 1)
    assert list(EvaluatorVersion.objects.order_by("number").values_list("network_allowed", flat=True)) == [True, False]


def test_the_self_test_notices_a_readable_data_folder(confined, monkeypatch):
    monkeypatch.setattr(settings, "DATA_DIR", os.path.dirname(pytest.__file__))  # noqa: PTH120
    assert "could still read" in policy.confinement_fault.__wrapped__()


class TestWithoutConfinement:
    @pytest.fixture(autouse=True)
    def _forced(self, monkeypatch):
        monkeypatch.setattr(policy, "confinement_fault", lambda: "the kernel is too old")

    def test_one_person_on_loopback_still_gets_a_child_without_secrets(self, editor):
        with listening("127.0.0.1", 1):
            assert attempt("return os.getpid()") not in (os.getpid(), None)
            assert attempt("return 'HIVE_DATA_DIR' in os.environ") is False
            assert "with status 3" in attempt("os._exit(3)")

    def test_a_second_account_ends_that_but_not_the_templates(self, editor, sign_in):
        sign_in()
        with pytest.raises(Refusal, match=r"the kernel is too old.*one account"):
            attempt("return 1")
        template = templates()["sentence_count"].text
        assert python(template).name == "sentence_count"
        with pytest.raises(Refusal, match="cannot be confined"):
            python(template + "\nimport os")

    def test_so_does_listening_beyond_loopback(self, editor):
        with listening("0.0.0.0", 1), pytest.raises(Refusal, match="loopback"):  # Only recorded: nothing is bound.
            attempt("return 1")
        assert attempt("return 1") == 1
