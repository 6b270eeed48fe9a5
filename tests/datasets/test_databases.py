"""A SQLite source when the tests run on SQLite, and a PostgreSQL one when they run on that."""

import pytest
import sqlalchemy
from django.conf import settings
from django.db import connection as own_connection

from core.errors import Refusal
from datasets.connections import save_connection
from datasets.models import Connection, Dataset
from datasets.readers.query import is_one_select
from projects.models import Role
from tests.conftest import POSTGRES
from tests.support.inline import command, rows_of, work


class Source:
    def __init__(self, address):
        self.address = address
        self.engine = sqlalchemy.create_engine(
            address.replace("postgresql:", "postgresql+psycopg:"), poolclass=sqlalchemy.NullPool
        )

    def run(self, statement):
        with self.engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None


@pytest.fixture
def source(request, tmp_path, project):
    server = request.config.stash.get(POSTGRES, None)
    source = Source(server.new_database() if server else f"sqlite:///{tmp_path}/my logs.db")
    source.run('CREATE TABLE "Logs" (id bigint, question text, answer text, cost numeric, asked timestamp)')
    source.run("""INSERT INTO "Logs" VALUES (812345678901234567, 'a: 5', '007', 0.25, '2026-03-01 08:30:00')""")
    return source


@pytest.mark.parametrize("query", ["logs", """SELECT * FROM "Logs" WHERE question LIKE 'a:%' OR answer = ':x';"""])
def test_a_table_or_a_query_becomes_a_dataset(source, query):
    report = command("import_dataset", source.address, "--query", query)
    ((key, outputs, metadata),) = rows_of(Dataset.objects.get().current, "key", "outputs", "metadata")
    assert (key, outputs, float(metadata["cost"])) == ("812345678901234567", {"answer": "007"}, 0.25)
    assert [column["type"] for column in report["columns"][-2:]] == ["number", "date"]


@pytest.mark.parametrize(
    "statement",
    [
        'DELETE FROM "Logs"',
        'DELETE FROM "Logs" RETURNING *',
        'SELECT 1; COMMIT; DELETE FROM "Logs"',
        'WITH gone AS (DELETE FROM "Logs" RETURNING *) SELECT * FROM gone',
        "VACUUM INTO '{folder}/copy.db'",
        "ATTACH '{folder}/copy.db' AS other",
        "SELECT nothing FROM nowhere",
    ],
)
def test_nothing_is_ever_written(source, tmp_path, statement):
    with pytest.raises(Refusal, match="The database said"):
        command("import_dataset", source.address, "--query", statement.format(folder=tmp_path))
    assert (len(source.run('SELECT * FROM "Logs"')), (tmp_path / "copy.db").exists()) == (1, False)
    assert not Dataset.objects.exists()


def test_values_that_python_has_no_type_for_keep_their_text(source):
    if source.engine.dialect.name == "postgresql":
        query, options, wanted = (
            """SELECT 'infinity'::timestamptz AS question, '1.50'::jsonb AS answer""",
            [],
            ("infinity", "1.50"),
        )
    else:
        query, options, wanted = (
            "SELECT CAST(x'61ff' AS TEXT) AS question, 1 AS answer",
            ["--skip-bad-rows"],
            ("a\ufffd", "1"),
        )
    command("import_dataset", source.address, "--query", query, *options)
    assert rows_of(Dataset.objects.get().current, "inputs", "outputs") == [
        ({"question": wanted[0]}, {"answer": wanted[1]})
    ]


def test_other_databases_get_only_a_select():
    statements = [
        "SELECT a FROM t UNION SELECT 1",
        "SELECT 1; DROP TABLE t",
        "SELECT * INTO u FROM t",
        "CALL p()",
        "SELEC",
    ]
    assert [is_one_select(each, "mssql") for each in statements] == [True, False, False, False, False]


def test_hives_own_database_is_refused_by_any_address(project, source):
    source.run("CREATE TABLE projects_apikey (hash text)")
    own = own_connection.settings_dict
    address = f"sqlite:///{settings.DATA_DIR}/../{settings.DATA_DIR.name}/hive.sqlite3"
    if own_connection.vendor == "postgresql":
        address = "postgresql://{USER}:{PASSWORD}@localhost:{PORT}/{NAME}".format(**own)
    for each in (address, source.address):
        with pytest.raises(Refusal, match="Hive's own database"):
            save_connection(project, "own", each)


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://me:s3cret@/logs?host={folder}", "The database said"),
        ("postgresql://me:s3cret@s3cret@x/logs", "%40"),
        ("postgresql:/me:s3cret@x/logs", "not a database's address"),
        ("oracle://me:s3cret@/logs", "needs the Python package"),
        ("nonsense://me:s3cret@/logs", "no driver"),
        ("sqlite:///{folder}/missing.db", "no SQLite file"),
    ],
)
def test_a_bad_address_is_named_without_its_password(project, tmp_path, address, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        command("import_dataset", address.format(folder=tmp_path), "--query=logs")
    assert ("s3cret" in str(refusal.value), list(tmp_path.iterdir())) == (False, [])


def test_the_site_admin_connects_and_an_editor_queries_and_fetches_again(project, sign_in, source):
    admin, editor = sign_in(site_admin=True), sign_in(Role.EDITOR)
    secret = source.engine.url.password or "s3cret"
    address = f"{source.address}?password={secret}"
    admin.post("/p/default/connections/new/", {"name": "Warehouse", "address": address})
    connection = Connection.objects.get()
    page = editor.get("/p/default/query/")
    assert (secret in f"{vars(connection)}{page.text}", page.context["tables"]) == (False, ["Logs"])
    preview = editor.post("/p/default/query/", {"connection": connection.id, "query": "Logs"}).url
    editor.post(preview, {"import_only": "", "role-3": "ignore"})
    work()
    source.run("""INSERT INTO "Logs" VALUES (2, 'b', 'x', 1, NULL)""")
    fetching = editor.post(f"{Dataset.objects.get().get_absolute_url()}fetch/").url
    work()
    assert "1 row added" in editor.get(fetching, follow=True).text
    assert rows_of(Dataset.objects.get(name="Logs").current, "metadata")[1] == {"asked": None}
    source.run('ALTER TABLE "Logs" RENAME question TO prompt')
    fetching = editor.post(f"{Dataset.objects.get().get_absolute_url()}fetch/").url
    work()
    assert ("no longer has the column question" in editor.get(fetching).text, Dataset.objects.get().current.number) == (
        True,
        2,
    )
    admin.post(f"/p/default/connections/{connection.id}/delete/")
    assert "has been deleted" in editor.post(f"{Dataset.objects.get().get_absolute_url()}fetch/", follow=True).text
