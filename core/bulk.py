"""Moving many rows, or large ones, in and out of SQL, without model instances."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any

from django.db import connection, connections
from django.db.models import Model, QuerySet

ROWS_PER_STATEMENT = 500
SCANS_AT_ONCE = 2  # Each takes a core from the pages.


def insert_rows(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert rows of database-ready values. Call it inside a transaction."""
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            types = {
                field.column: str(field.db_type(connection)).split("(")[0] for field in model._meta.concrete_fields
            }
            with cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types([types[column] for column in columns])
                for row in rows:
                    copy.write_row(row)
            return
        # `executemany` gives up the GIL for each row, and so crawls, holding the write lock, beside any
        # busy thread. Statements of many rows do not, and are quicker besides.
        driver: sqlite3.Connection = connection.connection
        step = min(ROWS_PER_STATEMENT, driver.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // len(columns))
        places = f"({', '.join('?' * len(columns))})"
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            values = list(chain.from_iterable(some))
            driver.execute(f"INSERT INTO {target} VALUES {', '.join([places] * len(some))}", values)


@contextmanager
def write_behind() -> Iterator[Callable[[Callable[[], None]], None]]:
    """Gives a function that runs each write on another thread, while the caller prepares the next.

    One write is under way at a time. Its error is raised by the next call, or at the end of the block.
    """
    if connection.in_atomic_block:  # Another thread's connection would be outside this transaction.
        yield lambda write: write()
        return
    with ThreadPoolExecutor(1) as thread:
        under_way = thread.submit(lambda: None)

        def hand_over(write: Callable[[], None]) -> None:
            nonlocal under_way
            under_way.result()
            under_way = thread.submit(write)

        try:
            yield hand_over
            under_way.result()
        finally:
            thread.submit(connections.close_all)


def select_tuples(rows: QuerySet[Any], columns: Sequence[str]) -> list[tuple[Any, ...]]:
    """The driver's own values for these columns, unconverted."""
    return select_sql(*rows.values_list(*columns).query.sql_with_params())


def select_sql(sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            from psycopg import Cursor

            # Django's own cursor has the server print every float and byte as text.
            with Cursor(connection.connection) as binary:
                return binary.execute(sql.encode(), parameters, binary=True).fetchall()
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


def select_side_by_side(queries: Sequence[tuple[str, Sequence[Any]]]) -> list[list[tuple[Any, ...]]]:
    """The rows of several long scans. Neither database would share one among cores."""
    if len(queries) < 2 or connection.in_atomic_block:
        return [select_sql(*query) for query in queries]

    def select(query: tuple[str, Sequence[Any]]) -> list[tuple[Any, ...]]:
        with closing(connection):
            return select_sql(*query)

    with ThreadPoolExecutor(SCANS_AT_ONCE) as threads:
        return list(threads.map(select, queries))
