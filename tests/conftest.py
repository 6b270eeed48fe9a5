"""Chooses the database, and gives Hive a data folder of its own, before Django loads."""

import os
import shutil
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

import django
import pytest
from django.db.backends.signals import connection_created
from hypothesis import HealthCheck, settings

from benchmarks import postgres
from benchmarks.provider import ScriptedProvider
from tests.support.needs import unavailable
from tests.support.processes import Hive

pytest.register_assert_rewrite("tests.support.workload", "tests.support.api", "tests.support.everything")

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

POSTGRES = pytest.StashKey[postgres.Server]()
# These try a browser, a client or the manual. Other tests make the same queries on PostgreSQL, and sooner.
OF_CLIENTS = ("tests/browser/", "tests/sdk/test_delivery.py", "tests/test_docs.py::test_the_manuals_commands_run")
# These are nearest to the SQL, so they run on PostgreSQL too without --all.
OF_STORAGE = (
    "tests/api/",
    "tests/datasets/",
    "tests/runs/test_exploring.py",
    "tests/runs/test_lifecycle.py",
    "tests/runs/test_scoring.py",
    "tests/traces/test_ingest.py",
)


def pytest_addoption(parser):
    parser.addoption("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.addoption("--all", action="store_true", help="also run the long tests, as CI does")
    parser.addoption("--kills", type=int, default=3, help="how many times tests/faults/test_kills.py kills Hive")
    parser.addoption("--seed", type=int, default=1, help="for the moments of faults")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it, and so would its children.
    resources = ExitStack()
    config.add_cleanup(resources.close)
    os.environ["HIVE_DATA_DIR"] = resources.enter_context(tempfile.TemporaryDirectory(prefix="hive-tests-"))
    os.environ["HIVE_DATABASE_URL"] = ""
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_"))]:
        del os.environ[name]  # No test may spend a contributor's money.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every process would compile Hive anew.
    os.environ["HIVE_UNSENT_DIR"] = os.environ["HIVE_DATA_DIR"] + "/unsent"
    os.environ["DJANGO_SETTINGS_MODULE"] = "hive.settings"
    if config.getoption("database") == "postgresql" and (binaries := postgres.find_binaries()):
        config.stash[POSTGRES] = resources.enter_context(postgres.throwaway_server(binaries, durable=False))
        os.environ["HIVE_DATABASE_URL"] = config.stash[POSTGRES].new_database()
    django.setup()
    django.conf.settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    # Each test client would list every static file, and start an event loop for each request. Real servers keep it.
    django.conf.settings.MIDDLEWARE.remove("servestatic.middleware.ServeStaticMiddleware")
    connection_created.connect(unsettle_order)


def unsettle_order(connection, **_):
    """PostgreSQL gives the rows of a query with no ORDER BY in any order, but seldom shows it on a test's few rows."""
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA reverse_unordered_selects = ON")


def pytest_collection_modifyitems(config, items):
    """Tests that touch no database have nothing to add on the second one. One that is asked for by its path runs."""
    is_second = config.getoption("database") == "postgresql"
    if config.args_source != pytest.Config.ArgsSource.ARGS:
        left_out = [item for item in items if is_left_out(item, is_second, config.getoption("all"))]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]
    if is_second:
        items[:] = [
            item
            for item in items
            if {"db", "transactional_db", "hive", "shared_server", "postgres_server"} & set(item.fixturenames)
        ]
    else:
        items[:] = [item for item in items if "postgres_server" not in item.fixturenames]


def is_left_out(item, is_second, with_long):
    marks = {mark.name for mark in item.iter_markers()}
    if is_second and item.nodeid.startswith(OF_CLIENTS) and "both" not in marks:
        return True
    starts_processes = bool({"hive", "shared_server"} & set(item.fixturenames))
    is_long_on_second = starts_processes or not item.nodeid.startswith(OF_STORAGE)
    return not with_long and ("long" in marks or (is_second and is_long_on_second))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.config.getoption("database") == "postgresql" and POSTGRES not in item.config.stash:
        unavailable("PostgreSQL's server programs (initdb, pg_ctl) are not installed")


@pytest.fixture
def postgres_server(request):
    """For what only PostgreSQL can do."""
    return request.config.stash[POSTGRES]


@pytest.fixture(scope="session")
def migrated(request, tmp_path_factory):
    server = request.config.stash.get(POSTGRES, None)
    installation = Hive(tmp_path_factory.mktemp("migrated"), server.new_database() if server else "")
    installation.run("migrate", "--skip-checks")
    return installation


@pytest.fixture
def hive(request, tmp_path, migrated):
    """A new installation, used through real processes. Its empty tables are copied, which is quicker than migrating."""
    url = migrated.env["HIVE_DATABASE_URL"]
    with Hive(
        tmp_path, url and request.config.stash[POSTGRES].new_database(f"TEMPLATE {url.rsplit('/', 1)[1]}")
    ) as installation:
        installation.data.mkdir()
        if not url:
            shutil.copy(migrated.data / "hive.sqlite3", installation.data)
        yield installation


@pytest.fixture(scope="session")
def shared_server(request, tmp_path_factory):
    """One running Hive, with a `key`, for the tests that only talk to it."""
    server = request.config.stash.get(POSTGRES, None)
    with Hive(tmp_path_factory.mktemp("shared"), server.new_database() if server else "") as installation:
        key, running = installation.run("create_key").stdout.strip(), installation.serve("--workers", 1)
        running.key = key
        yield running
        assert "Traceback" not in running.output()


@pytest.fixture
def sdk(shared_server, monkeypatch, tmp_path):
    """The SDK's client, with the environment that `evaluate` reads."""
    from hive_sdk import Client

    monkeypatch.setenv("HIVE_URL", shared_server.url)
    monkeypatch.setenv("HIVE_API_KEY", shared_server.key)
    monkeypatch.setenv("HIVE_UNSENT_DIR", str(tmp_path / "unsent"))
    return Client()


@pytest.fixture
def api(project):
    from tests.support.api import Api

    return Api(project)


@pytest.fixture
def provider():
    with ScriptedProvider().serving() as serving:
        yield serving


@pytest.fixture
def public_data():
    if not (folder := os.environ.get("HIVE_PUBLIC_DATA")):
        pytest.skip("HIVE_PUBLIC_DATA does not name a folder of public data sets")
    return Path(folder)


@pytest.fixture
def project(db):
    from projects.actions import create_project

    return create_project("default")


@pytest.fixture
def sign_in(project):
    """Makes a test client for a new member with a role, or for the site admin."""
    from django.test import Client

    from projects.models import User

    def client_for(role=None, *, site_admin=False, of=project):
        user = User.objects.create(email=f"person{User.objects.count()}@example.com", is_site_admin=site_admin)
        if role:
            user.memberships.create(project=of, role=role)
        client = Client()
        client.force_login(user)
        client.user = user
        return client

    return client_for


@pytest.fixture
def editor(sign_in):
    from projects.models import Role

    return sign_in(Role.EDITOR)
