"""A table or a query of another database, through SQLAlchemy. It is read as it arrives, and nothing is written."""

import io
import json
import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy
import sqlglot
from django.conf import settings
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from core.errors import Refusal
from core.text import shorten, storable
from datasets.columns import WrittenNumber, same_name
from datasets.readers.base import BadRow, ReadOptions, Source
from datasets.readers.typed_rows import TypedReader

CONNECT_SECONDS = 10
PREVIEW_SECONDS, FETCH_SECONDS = 60, 1800  # For the database to come up with the next rows.
MOST_TABLES = 500
EXAMPLES = "Write it like postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:////path/to/file.db."
OWN_DATABASE = (
    "That is Hive's own database, or another Hive's. It holds every project's data, so it cannot be a source."
)

_HIVE_TABLES = "('datasets_datapoint', 'projects_apikey')"
_SQLITE_READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_TABLE_NAME = re.compile(r"[\w$ -]+(\.[\w$ -]+)?")


class QueryReader(TypedReader):
    format = "a query"

    def __init__(self, address: str, query: str, options: ReadOptions, seconds: int = FETCH_SECONDS) -> None:
        self.address, self.query, self.seconds = address, storable(query).strip().rstrip("; \n"), seconds
        if not self.query:
            raise Refusal("Name a table, or write a query (in a command, --query).")
        super().__init__(Source(source_name(address, self.query), io.BytesIO(), 0), options)

    def share_read(self) -> float:
        return 0  # Counting the rows first would run the query twice.

    def tables(self) -> Iterator[tuple[Sequence[str], Sequence[Sequence[Any]]]]:
        with _connected(self.address) as connection:
            statement = _statement(connection, self.query)
            asked_at = time.monotonic()
            _confine(connection, statement, self.seconds, lambda: time.monotonic() - asked_at)
            _take_odd_values(connection, mends=self.options.skip_bad_rows)
            result = connection.execution_options(stream_results=True, no_parameters=True).exec_driver_sql(statement)
            if not result.returns_rows:
                raise Refusal("That statement gives no rows. Write a SELECT.")
            while rows := result.fetchmany(self.rows_wanted()):
                yield list(result.keys()), rows
                asked_at = time.monotonic()


def source_name(address: str, query: str) -> str:
    return query if _is_table_name(query) else f"Query of {Path(_parsed(address).database or 'a database').stem}"


def without_secrets(address: str) -> str:
    url = _parsed(address)
    return sqlalchemy.URL.create(
        url.get_backend_name(), url.username, None, url.host, url.port, url.database
    ).render_as_string()


def table_names(address: str) -> list[str]:
    """Also the test of whether an address works."""
    with _connected(address) as connection:
        inspector = sqlalchemy.inspect(connection)
        return sorted([*inspector.get_table_names(), *inspector.get_view_names()])[:MOST_TABLES]


def _parsed(address: str) -> sqlalchemy.URL:
    try:
        url = sqlalchemy.make_url(address.strip())
    except ArgumentError, ValueError:
        raise Refusal(f"That is not a database's address. {EXAMPLES}") from None
    if "@" in (url.host or ""):  # The rest of the password would be shown as a part of the host's name.
        raise Refusal("The password in that address has an @, which must be written as %40.")
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url


@contextmanager
def _connected(address: str) -> Iterator[sqlalchemy.Connection]:
    """Its transaction is never committed, and its errors are refusals that hold no password."""
    url = _parsed(address)
    try:
        with _engine(url).connect() as connection:
            if _is_a_hive(connection):
                raise Refusal(OWN_DATABASE)
            yield connection
    except SQLAlchemyError as error:
        cause = str(error.orig if isinstance(error, DBAPIError) else error).strip().partition("\n")[0]
        for secret in filter(None, (url.password, url.query.get("password"))):
            cause = cause.replace(str(secret), "***")
        known = {"not authorized": "Hive only reads, so write a SELECT", "interrupted": "it took too long"}
        if cause.startswith("Could not decode"):
            raise BadRow(f"The database said: {shorten(storable(cause), 300)}.") from None
        raise Refusal(f"The database said: {shorten(known.get(cause, cause), 300).rstrip('.')}.") from None


def _engine(url: sqlalchemy.URL) -> sqlalchemy.Engine:
    options: dict[str, Any] = {"poolclass": sqlalchemy.NullPool}
    if url.get_backend_name() == "sqlite":
        path = Path((url.database or "").removeprefix("file:")).expanduser().resolve()
        if path.is_relative_to(Path(settings.DATA_DIR).resolve()):
            raise Refusal(OWN_DATABASE)
        if not path.is_file():
            raise Refusal(f"There is no SQLite file at {storable(str(path))}. A whole path follows four slashes.")
        options["creator"] = lambda: sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)
        url = sqlalchemy.make_url("sqlite://")
    elif url.get_backend_name() == "postgresql":
        options |= {
            "connect_args": {"connect_timeout": CONNECT_SECONDS},
            "execution_options": {"postgresql_readonly": True},
            "json_deserializer": partial(json.loads, parse_float=WrittenNumber),
        }
    try:
        return sqlalchemy.create_engine(url, **options)
    except ImportError as error:
        raise Refusal(
            f"Reading {url.get_backend_name()} needs the Python package {error.name}. Install it beside Hive."
        ) from None
    except ArgumentError:
        raise Refusal(f"SQLAlchemy has no driver for {storable(url.drivername)}. {EXAMPLES}") from None


def _is_a_hive(connection: sqlalchemy.Connection) -> bool:
    """By its tables, since a database has many addresses."""
    catalogues = {"postgresql": "pg_catalog.pg_class WHERE relname", "sqlite": "sqlite_master WHERE name"}
    catalogue = catalogues.get(connection.dialect.name)
    return bool(catalogue and connection.exec_driver_sql(f"SELECT 1 FROM {catalogue} IN {_HIVE_TABLES}").first())


def _is_table_name(query: str) -> bool:
    return bool(_TABLE_NAME.fullmatch(query)) and not re.match(r"(select|with|values|table)\s", query, re.IGNORECASE)


def _statement(connection: sqlalchemy.Connection, query: str) -> str:
    if _is_table_name(query):
        *schema, table = query.split(".")
        inspector = sqlalchemy.inspect(connection)
        if stored := same_name(table, [*inspector.get_table_names(*schema), *inspector.get_view_names(*schema)]):
            return "SELECT * FROM " + ".".join(map(connection.dialect.identifier_preparer.quote, (*schema, stored)))
        if " " not in query:
            return f"SELECT * FROM {query}"
    return query


def _confine(connection: sqlalchemy.Connection, statement: str, seconds: int, waited: Callable[[], float]) -> None:
    """Allow only reading, and only so long a wait for the next rows."""
    if connection.dialect.name == "sqlite":
        # Opening the file read-only would still allow ATTACH, and VACUUM INTO.
        driver: Any = connection.connection.driver_connection
        driver.execute("SELECT * FROM json_each('[]'), json_tree('[]')")  # Their first use reads like a write.
        driver.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _SQLITE_READS else sqlite3.SQLITE_DENY)
        driver.set_progress_handler(lambda: waited() > seconds, 100_000)
    elif connection.dialect.name == "postgresql":
        # The transaction is read-only, and a cursor takes one SELECT and no more.
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{seconds:d}s'")
    elif not is_one_select(statement, connection.dialect.name):
        raise Refusal("Hive only reads, so write one SELECT.")


def _take_odd_values(connection: sqlalchemy.Connection, *, mends: bool) -> None:
    driver: Any = connection.connection.driver_connection
    if connection.dialect.driver == "psycopg":  # Python has no date for 'infinity'.
        from psycopg.types.string import TextLoader

        connection.exec_driver_sql("SET LOCAL DateStyle = ISO")
        for name in ("date", "timestamp", "timestamptz"):
            driver.adapters.register_loader(name, TextLoader)
    elif connection.dialect.name == "sqlite" and mends:
        driver.text_factory = lambda content: content.decode(errors="replace")


def is_one_select(statement: str, dialect: str) -> bool:
    """For databases that Hive cannot make read-only."""
    known = {"mssql": "tsql", "mariadb": "mysql"}.get(dialect, dialect)
    try:
        parsed = sqlglot.parse(statement, known if sqlglot.Dialect.get(known) else None)
    except sqlglot.errors.SqlglotError:
        return False
    writes = (sqlglot.exp.Insert, sqlglot.exp.Update, sqlglot.exp.Delete, sqlglot.exp.Merge, sqlglot.exp.Into)
    return len(parsed) == 1 and isinstance(parsed[0], sqlglot.exp.Query) and not parsed[0].find(*writes)
